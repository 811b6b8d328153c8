"""The numbers that the thesis reports, from data/thesis_results.csv."""

from collections.abc import Collection

import pandas as pd

from sgga_core import resources


def as_runs(numbers: Collection[str]) -> pd.DataFrame:
    """Some of Tables 5.1 to 5.6, in the columns of our runs. Table 5.1 ends with the instance "average"."""
    rows = pd.read_csv(resources.DATA / "thesis_results.csv", dtype={"table": str})
    return rows[rows.table.isin(numbers)].reset_index(drop=True)


def beside(ours: pd.DataFrame, number: str) -> pd.DataFrame:
    """Our table, with the thesis's energy and time in the rows whose instance is the thesis's own."""
    theirs = as_runs([number]).set_index(["instance", "method"])[["energy", "seconds"]].add_prefix("thesis_")
    return ours.join(theirs, on=["instance", "method"]).dropna(axis="columns", how="all")


def beside_another_instance(ours: pd.DataFrame, number: str) -> pd.DataFrame:
    """Our table, with the thesis's numbers on an instance that we lack. Only the ranking can be compared."""
    theirs = as_runs([number]).set_index("method")
    theirs["above_sgga_percent"] = 100 * (theirs.energy / theirs.energy["sgga"] - 1)
    columns = theirs[["instance", "energy", "above_sgga_percent", "seconds"]].add_prefix("thesis_")
    return ours.join(columns, on="method")

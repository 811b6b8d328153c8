"""The thesis's tables from the runs: in numbers for a CSV, and as text for a reader."""

import numpy as np
import pandas as pd

from sgga_core.lab import tables
from sgga_core.lab.comparison import half_width, summary
from sgga_suite.thesis.contenders import name_of
from sgga_suite.thesis.evidence import difference, interval, percent_above

_COLUMNS: tables.Columns = {
    **{name: tables.COLUMNS[name] for name in ("instance", "method", "energy", "energy_ci")},
    "against_sgga": ("Above SGGA, %", str),
    "equal_time": ("At equal time, %", str),
    "gap_percent": ("Above bound, %", "{:.3f}".format),
    **{name: tables.COLUMNS[name] for name in ("error_percent", "rms_error", "seconds")},
    "thesis_energy": ("Thesis: energy", tables.energy),
    "thesis_above_sgga_percent": ("Thesis: above SGGA, %", "{:+.2f}".format),
    "thesis_seconds": ("Thesis: s", tables.seconds),
}


def summarised(runs: pd.DataFrame, *settings: str) -> pd.DataFrame:
    """A row for each instance and method, with its distance from SGGA if that ran. `settings` are kept."""
    drawn = "draw" in runs and runs.draw.nunique() > 1
    if drawn:  # each draw has a bound of its own
        runs = runs.drop(columns=["lower_bound", "known_bound"], errors="ignore")
    table = summary(runs, ("instance", "method", *settings, "budget"))
    instances = dict(list(runs.groupby("instance")))
    if drawn:  # seeds that share a draw are not independent
        means = runs.groupby(["instance", "method", "draw"]).energy.mean().groupby(["instance", "method"])
        table["energy_ci"] = table.join(means.agg(half_width).rename("ci"), on=["instance", "method"]).ci
    table = _with_gaps(table, runs)
    for name, column in {"above_sgga": "energy", "above_sgga_equal_time": "energy_equal_time"}.items():
        if column in runs and (runs.method == "sgga").any():
            found = [
                percent_above(instances[row.instance], row.method, "sgga", column)
                for row in table.itertuples()
            ]
            others = table.method != "sgga"
            table[f"{name}_percent"] = pd.Series([each.mean for each in found]).where(others)
            table[f"{name}_ci"] = pd.Series([each.reach() for each in found]).where(others)
    return table.assign(budget=table.pop("budget"))


def _with_gaps(table: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """To the optimum where that is proved, and else to the highest bound that is known or was found."""
    bounds = runs.reindex(columns=["lower_bound", "known_bound"]).astype(float)
    best = bounds.known_bound.where(runs.proved, bounds.max(axis=1))
    bound = table.instance.map(best.groupby(runs.instance.to_numpy()).max())
    if bound.isna().all():
        return table
    gap = (100 * (table.energy - bound) / bound.abs()).clip(lower=0).where(bound * table.energy > 0)
    proved = table.instance.map(runs.groupby("instance").proved.all())
    return table.assign(lower_bound=bound, gap_percent=gap, proved=proved)


def gap_title(table: pd.DataFrame) -> str:
    if "proved" not in table or not table.proved.any():
        return "Above bound, %"
    return "Above optimum, %" if table.proved.all() else "Above optimum or bound, %"


def gaps_in_words(table: pd.DataFrame) -> str:
    """For a caption: what each instance's gaps are measured from."""
    if "proved" not in table:
        return ""
    sources = [
        f"{'the proved optimum' if row.proved else 'the best lower bound'} of {row.instance}, "
        f"{tables.energy(row.lower_bound)}"
        for row in table.drop_duplicates("instance").itertuples()
    ]
    return f"Gaps are from {', and from '.join(sources)}."


def by_method(table: pd.DataFrame, without: tuple[str, ...] = ()) -> pd.DataFrame:
    """Text: a row for each method, the lowest energy of each instance first."""
    table = table.assign(
        against_sgga=_intervals(table, "above_sgga"), equal_time=_intervals(table, "above_sgga_equal_time")
    )
    columns = {**_COLUMNS, "gap_percent": (gap_title(table), "{:.3f}".format)}
    return tables.by_method(table.drop(columns=list(without), errors="ignore"), columns)


def by_instance(table: pd.DataFrame, runs: pd.DataFrame, thesis: pd.DataFrame | None = None) -> pd.DataFrame:
    """Text: a row for each image, with SGGA's energy in millions and the others' excess; then their means.

    thesis: its Table 5.1, whose means follow ours.
    """
    cells = table.assign(text=_intervals(table, "above_sgga"))
    own = cells.method == "sgga"
    cells.loc[own, "text"] = [
        f"{r.energy / 1e6:.4f} ± {r.energy_ci / 1e6:.4f}" for r in cells[own].itertuples()
    ]
    text = cells.pivot_table("text", "instance", "method", aggfunc="first", sort=False)
    text.index = text.index.str.replace("_", " ")
    means = table.groupby("method").mean(numeric_only=True)
    text.loc["Mean, %"] = means.above_sgga_percent.map("{:+.2f}".format, na_action="ignore")
    text.loc["Wrong, %"] = means.error_percent.map("{:.3f}".format)
    others = text.columns.drop("sgga")
    text.loc["Wrong, less SGGA's"] = {
        m: difference(runs, m, "sgga", "error_percent").text("") for m in others
    }
    text.loc["Seconds"] = means.seconds.map(tables.seconds)
    if thesis is not None:
        theirs = thesis.groupby("method").mean(numeric_only=True)
        text.loc["Thesis: mean energy, millions"] = (theirs.energy / 1e6).map("{:.2f}".format)
        text.loc["Thesis: wrong, %"] = theirs.error_percent.map("{:.2f}".format)
        text.loc["Thesis: seconds"] = theirs.seconds.map(tables.seconds)
    text = text.fillna("").replace(" ± nan", "", regex=True)
    return text.rename(columns=name_of).rename_axis("Image").reset_index()


def _intervals(table: pd.DataFrame, name: str) -> list[str | None]:
    if f"{name}_percent" not in table:
        return [None] * len(table)
    pairs = zip(table[f"{name}_percent"], table[f"{name}_ci"], strict=True)
    return [None if np.isnan(mean) else interval(mean, ci) if mean or ci else "tie" for mean, ci in pairs]

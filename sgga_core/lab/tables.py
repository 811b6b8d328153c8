"""A comparison's table as a reader wants it, in a notebook, a report and LaTeX alike."""

import math
import re
from collections.abc import Callable, Mapping

import pandas as pd

from sgga_core.lab.style import look

Columns = Mapping[str, tuple[str, Callable]]  # for a column of the table: its title, and a value as text


def energy(value: float, like: float = 0) -> str:
    """To at least six figures of itself, or of `like` if that is larger."""
    size = max(abs(value), abs(like))
    decimals = 0 if size >= 1e5 else max(3, 5 - math.floor(math.log10(size))) if size > 0 else 3
    return f"{value:,.{decimals}f}"


def seconds(value: float) -> str:
    decimals = 0 if value >= 100 else 2 if value >= 0.1 else 3 if value >= 0.001 else 5
    return f"{value:.{decimals}f}"


COLUMNS: Columns = {
    "instance": ("Instance", str),
    "method": ("Method", lambda method: look(method).name),
    "energy": ("Energy", energy),
    "energy_ci": ("± (95%)", str),
    "gap_percent": ("Above bound, %", "{:.3f}".format),
    "error_percent": ("Wrong, %", "{:.2f}".format),
    "rms_error": ("RMS error", "{:.2f}".format),
    "seconds": ("Seconds", seconds),
    "runs": ("Runs", str),
    "failure": ("Failure", str),
}

# For `lab.compare`, which measures from the best known energy: the distance from a weak bound says little.
RACE_COLUMNS: Columns = {
    **{name: COLUMNS[name] for name in ("instance", "method", "energy", "energy_ci")},
    "excess": ("Gap", str),
    "excess_percent": ("Gap, %", "{:,.3f}".format),
    "is_optimum": ("Gap to", lambda is_optimum: "optimum" if is_optimum else "best known"),
    "lower_bound": ("Lower bound", energy),
    **{name: COLUMNS[name] for name in ("error_percent", "rms_error", "seconds", "runs", "failure")},
}


def lowest_first(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of each instance, in order of their energies."""
    groups = table.groupby("instance", sort=False)
    return pd.concat([group.sort_values("energy", kind="stable") for _, group in groups], ignore_index=True)


def by_method(table: pd.DataFrame, columns: Columns = COLUMNS) -> pd.DataFrame:
    """Formatted text: a row for each method, the lowest energy of each instance first."""
    rows = lowest_first(table)
    return formatted(rows if rows.instance.nunique() > 1 else rows.drop(columns="instance"), columns)


def formatted(rows: pd.DataFrame, columns: Columns = COLUMNS) -> pd.DataFrame:
    """The columns that a reader needs, as text under their titles."""
    for column in ("energy_ci", "excess"):  # to as many decimals as their energy
        if column in rows:
            pairs = zip(rows[column], rows.energy, strict=True)
            texts = [energy(value, like=size) if pd.notna(value) else None for value, size in pairs]
            rows = rows.assign(**{column: texts})
    return pd.DataFrame(
        {
            title: rows[column].map(text, na_action="ignore").fillna("")
            for column, (title, text) in columns.items()
            if column in rows and rows[column].notna().any()
        }
    )


def is_numeric(cells: pd.Series) -> bool:
    """Whether a column of text holds numbers, or the words that stand in for one."""
    return bool(cells.str.fullmatch(r"[-+\d.,± ]*(e[-+]\d+)?|-?inf|failed|(a )?tie").all() and any(cells))


def markdown(text: pd.DataFrame) -> str:
    """A table of text in Markdown, with its columns of numbers set to the right."""
    cells = text.astype(str)
    rows = [[plain(cell) for cell in row] for row in [cells.columns, *cells.to_numpy()]]
    rows.insert(1, ["--:" if is_numeric(column) else ":--" for _, column in cells.items()])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def plain(text: object) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[\\`*|<\[$]|\b_|_\b", r"\\\g<0>", " ".join(str(text).split()))

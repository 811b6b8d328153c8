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


def by_method(table: pd.DataFrame, columns: Columns = COLUMNS) -> pd.DataFrame:
    """Formatted text: a row for each method, the lowest energy of each instance first."""
    groups = [
        group.sort_values("energy", kind="stable") for _, group in table.groupby("instance", sort=False)
    ]
    rows = pd.concat(groups) if len(groups) > 1 else groups[0].drop(columns="instance")
    return formatted(rows.reset_index(drop=True), columns)


def formatted(rows: pd.DataFrame, columns: Columns = COLUMNS) -> pd.DataFrame:
    """The columns that a reader needs, as text under their titles."""
    if "energy_ci" in rows:  # to as many decimals as its energy
        pairs = zip(rows.energy_ci, rows.energy, strict=True)
        rows = rows.assign(energy_ci=[energy(ci, like=e) if pd.notna(ci) else None for ci, e in pairs])
    return pd.DataFrame(
        {
            title: rows[column].map(text, na_action="ignore").fillna("")
            for column, (title, text) in columns.items()
            if column in rows and rows[column].notna().any()
        }
    )


def markdown(text: pd.DataFrame) -> str:
    """A table of text in Markdown, with its columns of numbers set to the right."""
    cells = text.astype(str)
    numeric = [
        cells[column].str.fullmatch(r"[-+\d.,± ]*|(a )?tie").all() and any(cells[column]) for column in cells
    ]
    rows = [[plain(cell) for cell in row] for row in [cells.columns, *cells.to_numpy()]]
    rows.insert(1, ["--:" if right else ":--" for right in numeric])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def plain(text: object) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[\\`*|<\[$]|\b_|_\b", r"\\\g<0>", " ".join(str(text).split()))

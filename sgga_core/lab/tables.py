"""A comparison's table as a reader wants it, in a notebook, the report and LaTeX alike."""

import re
from collections.abc import Callable

import pandas as pd

from sgga_core.lab.style import METHOD_NAMES


def energy(value: float, like: float = 0) -> str:
    return f"{value:,.0f}" if max(abs(value), abs(like)) >= 1e5 else f"{value:,.3f}"


def seconds(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.2f}" if value >= 0.1 else f"{value:.3f}"


_COLUMNS: dict[str, tuple[str, Callable]] = {
    "instance": ("Instance", str),
    "method": ("Method", lambda method: METHOD_NAMES.get(method, method)),
    "order": ("Order", str),
    "energy": ("Energy", energy),
    "energy_spread": ("Spread", str),
    "gap_percent": ("Above bound, %", "{:.3f}".format),
    "error_percent": ("Wrong, %", "{:.2f}".format),
    "rms_error": ("RMS error", "{:.2f}".format),
    "seconds": ("CPU s", seconds),
    "thesis_energy": ("Thesis: energy", energy),
    "thesis_seconds": ("Thesis: s", seconds),
}


def by_method(table: pd.DataFrame) -> pd.DataFrame:
    """Formatted text: a row for each method, the lowest energy of each instance first."""
    groups = [
        group.sort_values("energy", kind="stable") for _, group in table.groupby("instance", sort=False)
    ]
    return formatted(pd.concat(groups) if len(groups) > 1 else groups[0].drop(columns="instance"))


def formatted(rows: pd.DataFrame) -> pd.DataFrame:
    """The columns that a reader needs, as text under their titles."""
    if "energy_spread" in rows:  # to as many decimals as its energy
        pairs = zip(rows.energy_spread, rows.energy, strict=True)
        rows = rows.assign(energy_spread=[energy(s, like=e) if pd.notna(s) else None for s, e in pairs])
    return pd.DataFrame(
        {
            title: rows[column].map(text, na_action="ignore").fillna("")
            for column, (title, text) in _COLUMNS.items()
            if column in rows and rows[column].notna().any()
        }
    )


def by_instance(table: pd.DataFrame, unit: float, means: bool = True) -> pd.DataFrame:
    """Formatted text: a row of energies for each instance, then each method's means."""
    text = (table.pivot_table("energy", "instance", "method", sort=False) / unit).map("{:.3f}".format)
    if means:
        spread = (100 * (table.energy_high - table.energy_low) / table.energy).where(table.runs > 1)
        mean = table.assign(spread=spread).groupby("method").mean(numeric_only=True)
        text.loc["Mean spread, %"] = mean.spread.map("{:.2f}".format, na_action="ignore").fillna("")
        text.loc["Mean wrong, %"] = mean.error_percent.map("{:.2f}".format)
        text.loc["Mean CPU s"] = mean.seconds.map(seconds)
    return text.rename(columns=METHOD_NAMES).rename_axis("Image").reset_index()


def markdown(text: pd.DataFrame) -> str:
    """A table of text in Markdown, with its columns of numbers set to the right."""
    cells = text.astype(str)
    numeric = [cells[column].str.fullmatch(r"[-+\d.,]*").all() and any(cells[column]) for column in cells]
    rows = [[plain(cell) for cell in row] for row in [cells.columns, *cells.to_numpy()]]
    rows.insert(1, ["--:" if right else ":--" for right in numeric])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def plain(text: object) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[\\`*|<\[$]|\b_|_\b", r"\\\g<0>", " ".join(str(text).split()))

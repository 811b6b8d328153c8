"""Sentences computed from a comparison's table, so that the prose cannot disagree with the numbers."""

import pandas as pd

from sgga_core.lab import tables
from sgga_core.lab.style import METHOD_NAMES
from sgga_suite.thesis.claims import below, percent_above


def standing(table: pd.DataFrame) -> str:
    """Who has the lowest energy on one instance, and where SGGA stands."""
    rows = table.set_index("method")
    lowest = rows.energy.min()
    winners = [method for method, energy in rows.energy.items() if not below(lowest, energy)]
    text = f"The lowest energy, {tables.energy(lowest)}, is reached by {_listed(winners)}."
    if "sgga" not in winners:
        ahead = [
            name for name, energy in rows.energy.sort_values().items() if below(energy, rows.energy.sgga)
        ]
        text += f" SGGA is {percent_above(rows.energy.sgga, lowest):.3f}% above it, behind {_listed(ahead)}."
    if "gap_percent" in rows and rows.gap_percent.notna().any():
        text += f" The bound says that no labeling is below {tables.energy(rows.lower_bound.max())}."
    return text


def graduation(table: pd.DataFrame) -> str:
    """SGGA against its two controls on one instance."""
    energy = table.set_index("method").energy
    return (
        f"Without the graduation, block ICM ends {_relative(energy.block_icm, energy.sgga)} SGGA, "
        f"and ρ = 0 ends {_relative(energy.sgga_rho0, energy.sgga)} it."
    )


def accuracy(table: pd.DataFrame, column: str, name: str) -> str:
    rows = table.set_index("method")
    error, best = rows[column], rows.energy.idxmin()
    text = f"The lowest {name} is {error.min():.2f}, by {_listed([error.idxmin()])}."
    if error[best] > error.min():
        text += f" The best minimum has {error[best]:.2f}: a lower energy need not look better."
    return text


def against_thesis(table: pd.DataFrame) -> str:
    if "thesis_energy" not in table:
        return "This is not the thesis's instance, so its numbers are not shown."
    rows = table.dropna(subset="thesis_energy")
    parts = [
        f"{METHOD_NAMES[row.method]} {round(percent_above(row.energy, row.thesis_energy), 1) + 0:+.1f}%"
        for row in rows.itertuples()
    ]
    return f"Our energies relative to the thesis's: {', '.join(parts)}."


def stuck_at_start(table: pd.DataFrame) -> str:
    """Which methods returned the starting labeling, since nothing that they found was lower."""
    stuck = table[table.energy_low >= table.start_energy].method.value_counts()
    if stuck.empty:
        return "Every method improved on the start, on every image."
    total = table.instance.nunique()
    counts = ", ".join(f"{METHOD_NAMES[method]} on {n} of {total} images" for method, n in stuck.items())
    return f"A method that never gets below the start is shown with the start: {counts}."


def _relative(a: float, b: float) -> str:
    if below(a, b) or below(b, a):
        return f"{abs(percent_above(a, b)):.3f}% {'below' if a < b else 'above'}"
    return "level with"


def _listed(methods: list[str]) -> str:
    *first, last = (METHOD_NAMES[method].replace(", ρ", " at ρ") for method in methods)
    return f"{', '.join(first)} and {last}" if first else last

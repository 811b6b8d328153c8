"""Sentences computed from the runs, so that the prose cannot disagree with the numbers."""

from collections.abc import Iterable

import pandas as pd

from sgga_suite.thesis.contenders import CONTROLS, name_of
from sgga_suite.thesis.evidence import percent_above


def listed(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def called(method: str) -> str:
    """A method's name inside a sentence."""
    name = name_of(method).replace(", ρ", " at ρ").replace(", product split", " under the product split")
    return name[0].lower() + name[1:] if name[1:2].islower() else name


def relative(runs: pd.DataFrame, a: str, b: str, column: str = "energy") -> str:
    """Where method a ends, seen from b: "is 1.2 ± 0.1% above", to be followed by b's name."""
    found = percent_above(runs, a, b, column)
    if not found.sign:
        return f"is indistinguishable ({found.text()}) from" if found.error else "ties with"
    return f"is {found.text()[1:]} {'above' if found.sign > 0 else 'below'}"


def standing(runs: pd.DataFrame, column: str = "energy") -> str:
    """Who is below SGGA on one instance, level with it, or too close to tell."""
    others = runs[runs.method != "sgga"].groupby("method")[column].mean().dropna().sort_values().index
    groups: dict[str, list[str]] = {"below SGGA": [], "tied with SGGA": [], "too close to SGGA to tell": []}
    for method in others:
        found = percent_above(runs, method, "sgga", column)
        if found.sign < 0:
            groups["below SGGA"].append(f"{called(method)} ({found.text()})")
        elif not found.sign and found.error:
            groups["too close to SGGA to tell"].append(f"{called(method)} ({found.text()})")
        elif not found.sign:
            groups["tied with SGGA"].append(called(method))
    parts = [
        f"{listed(names)} {'are' if names[1:] else 'is'} {where}" for where, names in groups.items() if names
    ]
    if sum(map(len, groups.values())) < len(others):
        parts.append("the rest are above it" if parts else "every other method is above SGGA")
    return "; ".join(parts)


def overview(runs: pd.DataFrame) -> str:
    """SGGA's place on one instance: at the end, at equal time, and beside the controls."""
    at_end, on_time = standing(runs), standing(runs, "energy_equal_time")
    controls = listed(f"{called(m)} ({percent_above(runs, m, 'sgga').text()})" for m in CONTROLS)
    return (
        f"At each method's own end, {at_end}. With the budgets for equal time, "
        f"{'the same holds' if on_time == at_end else on_time}. The controls are {controls}."
    )


def accuracy(runs: pd.DataFrame, column: str, name: str) -> str:
    means = runs.groupby("method")[[column, "energy"]].mean()
    error, best = means[column], means.energy.idxmin()
    closest = listed(map(called, error.index[error.round(2) == round(error.min(), 2)]))
    text = f"The lowest mean {name} is {error.min():.2f}, by {closest}; SGGA's is {error.sgga:.2f}."
    if round(error[best], 2) > round(error.min(), 2):
        text += f" The lowest energy comes with {error[best]:.2f}: a lower energy need not look better."
    return text


def time_ratio(runs: pd.DataFrame, a: str, b: str) -> str:
    seconds = runs.groupby("method").seconds.mean()
    ratio = seconds[a] / seconds[b]
    return f"{ratio:.1f} times" if ratio >= 0.95 else f"{ratio:.0%} of"


def annealing(runs: pd.DataFrame, slow: str = "annealing") -> str:
    parts = [
        f"{relative(runs, method, 'sgga')} SGGA in {time_ratio(runs, method, 'sgga')} its time"
        for method in ("annealing_fast", slow)
    ]
    return f"Annealing {', and '.join(parts)}."


def with_descent(runs: pd.DataFrame, method: str) -> pd.DataFrame:
    """The runs, with this method's energies as they are after its descent."""
    return runs.assign(energy=runs.energy_after_descent.where(runs.method == method, runs.energy))


def after_descent(runs: pd.DataFrame, method: str, descent: str) -> str:
    """How much of a method's distance from SGGA is left once `descent` has gone on from its labelings."""
    descended = with_descent(runs, method)
    return (
        f"{name_of(method)} {relative(runs, method, 'sgga')} SGGA. Followed by {called(descent)}, it "
        f"{relative(descended, method, 'sgga')} SGGA."
    )


def against_thesis(table: pd.DataFrame) -> str:
    if "thesis_energy" not in table:
        return "This is not the thesis's instance, so its numbers are not shown."
    parts = [
        f"{called(row.method)} {round(100 * (row.energy / row.thesis_energy - 1), 1) + 0:+.1f}%"
        for row in table.dropna(subset="thesis_energy").itertuples()
    ]
    return f"Our energies relative to the thesis's: {', '.join(parts)}."


def above_the_start(runs: pd.DataFrame) -> str:
    """Which methods found nothing as low as the labeling that they were given."""
    worse = runs[runs.energy > runs.start_energy].groupby("method").instance.nunique()
    if worse.empty:
        return "No method ends above the start."
    total = runs.instance.nunique()
    counts = listed(f"{called(method)} on {count} of {total} images" for method, count in worse.items())
    return f"A method is shown by its own best labeling even if the start is lower, as it is for {counts}."

"""The energy from which a comparison measures its gaps: a model's optimum, or else the lowest known."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sgga_core.datasets import Dataset
from sgga_core.driver.proof import OPTIMAL
from sgga_core.driver.results import Result

# A stated optimum may be off by this share, as one printed to six figures is. More would hide a wrong one.
STATED_ROUNDING = 5e-6


class BestKnown(NamedTuple):
    energy: float
    is_optimum: bool
    contradiction: str = ""  # why the stated optimum cannot be right


def best_known(data: Dataset, results: Sequence[Result]) -> BestKnown:
    """The lowest energy that the dataset states or a run has seen. What the runs prove comes first."""
    seen = [energy for result in results for energy in (result.energy, result.trace.energy[0])]
    lowest = float(min(seen, default=np.inf))
    bound = max((result.lower_bound for result in results if result.lower_bound is not None), default=-np.inf)
    is_proved = bound >= lowest or any(result.stopped == "optimal" for result in results)
    stated = data.best_known
    if stated is None:
        return BestKnown(lowest, is_proved)

    is_stated_optimum = stated == data.lower_bound
    rounding = STATED_ROUNDING * abs(stated)
    if bound > stated + rounding:
        return BestKnown(lowest, is_proved, f"{stated:.10g} is below the proved lower bound {bound:.10g}")
    if is_stated_optimum and lowest < stated - rounding:
        return BestKnown(lowest, is_proved, f"{stated:.10g} is above {lowest:.10g}, which a run reached")
    if is_proved:
        return BestKnown(lowest, True)
    return BestKnown(min(lowest, stated), is_stated_optimum)


def excess(energy: np.ndarray | pd.Series, best: np.ndarray | pd.Series | float) -> np.ndarray:
    """How far each energy is above the best. A difference that is only rounding counts as 0."""
    with np.errstate(invalid="ignore"):  # both are infinite if no feasible labeling is known
        difference = np.asarray(energy - best, float)
    return np.where(np.abs(difference) < OPTIMAL * np.abs(best), 0.0, difference)


def excess_percent(energy: np.ndarray | pd.Series, best: np.ndarray | pd.Series | float) -> np.ndarray:
    """The excess as a percentage of |best|. Any excess over a best of 0 is infinite."""
    difference = excess(energy, best)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(difference == 0, 0.0, 100 * difference / np.abs(np.asarray(best)))


def checked_optimum(value: object, name: str) -> float:
    if not isinstance(value, int | float | np.integer | np.floating) or not math.isfinite(value):
        raise ValueError(f"the optimum of {name} must be a finite number, not {value!r}")
    return float(value)

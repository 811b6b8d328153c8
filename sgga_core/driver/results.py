"""What a run reports."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from sgga_core.display import Summarised, counted, number, percent, sides

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WHY_STOPPED = {
    "optimal": "there is no lower labeling",
    "infeasible": "no labeling has finite energy",
    "converged": "the method had nothing more to try, or its tolerance was met",
    "iterations": "it had done the iterations that were asked for",
    "time_limit": "the time was up",
    "interrupted": "by Ctrl-C",
}


@dataclass(frozen=True, eq=False)
class Trace:
    """Energy against time: one entry for the start and one for each iteration."""

    seconds: np.ndarray
    energy: np.ndarray  # of the labeling at that moment
    best_energy: np.ndarray
    lower_bound: np.ndarray  # the best so far; NaN while there is none

    def __len__(self) -> int:
        return len(self.seconds)


@dataclass(frozen=True, eq=False)
class State:
    """A run after one of its iterations."""

    iteration: int
    labels: np.ndarray = field(repr=False)
    energy: float
    best_labels: np.ndarray = field(repr=False)
    best_energy: float
    lower_bound: float | None
    seconds: float


@dataclass(frozen=True, eq=False, repr=False)
class Result(Summarised):
    """The best labeling that a run saw.

    labels: shaped like the model.
    energy, lower_bound, gap: no labeling lies below the bound. The last two are None if the method has none.
    seconds: the solver's own wall time, without compiling or scoring.
    stopped: "optimal" (the bound met the energy), "infeasible" (it proved that no labeling is finite),
        "converged" (the method ended by itself), "iterations", "time_limit" or "interrupted".
    path: what ran, in order: the kernels, and the stages of "auto" that had a turn.
    """

    method: str
    labels: np.ndarray = field(repr=False)
    energy: float
    lower_bound: float | None
    seconds: float
    iterations: int
    stopped: str
    trace: Trace = field(repr=False)
    path: str = ""

    @property
    def feasible(self) -> bool:
        """Whether the labeling avoids every infinite cost."""
        return self.energy < np.inf

    @property
    def gap(self) -> float | None:
        """The most by which the energy can exceed the optimum."""
        if self.lower_bound is None:
            return None
        return self.energy - self.lower_bound if self.feasible else np.inf

    def summary(self) -> tuple[str, dict[str, str]]:
        return f"Result of {self.method}", {
            "energy": number(self.energy),
            "optimum": self._distance_from_optimum(),
            "stopped": f"{self.stopped}: {WHY_STOPPED.get(self.stopped, '')}",
            "took": f"{self.seconds:.2g} s, {counted(self.iterations, 'iteration')}",
            "labels": sides(self.labels.shape),
        }

    def _distance_from_optimum(self) -> str:
        if self.stopped == "optimal":
            return "this labeling, which is proved"
        if self.stopped == "infeasible":
            return "infinite, which is proved"
        if self.lower_bound is None or self.gap is None:
            return "unknown, since the run gave no lower bound"
        within = f", so at most {number(float(f'{self.gap:.3g}'))} lower" if self.feasible else ""
        share = f" ({percent(self.gap / abs(self.energy))})" if self.feasible and self.energy else ""
        return f"at least {number(self.lower_bound)}{within}{share}"

    def plot(self) -> "Figure":
        """The labels, and the energy and the bound against time. It needs matplotlib."""
        from sgga_core.driver.plotting import plot_run

        return plot_run(self.labels, self.trace.seconds, self.trace.best_energy, self.trace.lower_bound)

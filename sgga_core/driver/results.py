"""What a run reports."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from sgga_core.display import Summarised, counted, number, percent, rounded_up, sides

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
    """A result's energy against time. Each array has one entry for the start and one for each iteration.

    Attributes
    ----------
    seconds : array
    energy, best_energy : array
        Of the labeling at that moment, and of the best so far.
    lower_bound : array
        The best so far; NaN while there is none.

    Examples
    --------
    >>> import sgga_core as sg
    >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
    >>> sg.solve(chain, "icm", init=[1, 0, 1], iterations=2).trace.energy.tolist()
    [7.0, 2.0, 1.0]
    """

    seconds: np.ndarray
    energy: np.ndarray  # of the labeling at that moment
    best_energy: np.ndarray
    lower_bound: np.ndarray  # the best so far; NaN while there is none

    def __len__(self) -> int:
        return len(self.seconds)


@dataclass(frozen=True, eq=False)
class State:
    """A run after one of its iterations, as `iterate` yields it and a `callback` gets it.

    Attributes
    ----------
    iteration : int
    labels, energy
        The labeling at this moment, and its energy.
    best_labels, best_energy
        The best so far.
    lower_bound : float or None
        The best so far, or None while there is none.
    seconds : float
        The solver's own time so far.

    Examples
    --------
    >>> import sgga_core as sg
    >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
    >>> state = next(sg.iterate(chain, "icm", init=[1, 0, 1]))
    >>> state.iteration, state.best_energy
    (1, 2.0)
    """

    iteration: int
    labels: np.ndarray = field(repr=False)
    energy: float
    best_labels: np.ndarray = field(repr=False)
    best_energy: float
    lower_bound: float | None
    seconds: float


@dataclass(frozen=True, eq=False, repr=False)
class Result(Summarised):
    """What `solve` returns: the best labeling that a run saw. `print(result)` sums it up.

    Attributes
    ----------
    labels : array of int
        Shaped like the model.
    energy : float
    lower_bound, gap : float or None
        No labeling lies below the bound, and the gap is the energy minus it. None if the method has none.
    stopped : str
        "optimal" (the bound met the energy), "infeasible" (it proved that no labeling is finite),
        "converged" (the method ended by itself), "iterations", "time_limit" or "interrupted".
    method, iterations, seconds
        `seconds` is the solver's own wall time, without compiling or scoring.
    trace : Trace
        The energy and the bound against time, which `plot` draws.
    path : str
        What ran, in order: the kernels, and the stages of "auto" that had a turn.

    Examples
    --------
    >>> import sgga_core as sg
    >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
    >>> result = sg.solve(chain)
    >>> result.energy, result.gap, result.feasible
    (1.0, 0.0, True)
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
        words = f"at least {number(self.lower_bound)}"
        if self.feasible:
            words += f", so at most {rounded_up(self.gap)} lower"
        if self.feasible and self.energy != 0:
            words += f" ({percent(self.gap / abs(self.energy))})"
        return words

    def plot(self) -> "Figure":
        """Draw the labels, and the energy and the bound against time. It needs matplotlib.

        Returns
        -------
        matplotlib Figure
            A notebook shows it. In a script, call its `savefig`, or `matplotlib.pyplot.show()`.

        Examples
        --------
        >>> import sgga_core as sg
        >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
        >>> figure = sg.solve(chain).plot()
        >>> [axes.get_title() for axes in figure.axes]
        ['Labels', 'Progress']
        """
        from sgga_core.driver.plotting import plot_run

        return plot_run(self.labels, self.trace.seconds, self.trace.best_energy, self.trace.lower_bound)

"""What a run reports."""

from dataclasses import dataclass, field

import numpy as np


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


@dataclass(frozen=True, eq=False)
class Result:
    """The best labeling that a run saw.

    seconds: the solver's own wall time, without compiling or scoring.
    stopped: "optimal" (the bound met the energy), "infeasible" (it proved that no labeling is finite),
        "converged" (the method ended by itself), "iterations", "time_limit" or "interrupted".
    path: what ran, in order: the kernels, and the methods that "auto" chose.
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

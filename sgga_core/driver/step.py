"""What a solver is, and the bookkeeping that several of them need.

A solver is a generator function `(model, labels, rng, *, options)`. Its model has only finite costs (see
`model/preparation.py`), and `labels` is its own flat copy of the start. It yields labels or a `Step` after
each iteration, may go on changing the array that it yielded, and returns when it has nothing more to try.
The clock, the trace and the limits are the driver's. Within a long iteration it calls `checkpoint`.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sgga_core.model.base import Labels, Model
from sgga_core.runtime.context import current


class Step(NamedTuple):
    """What a solver of your own yields if it has a lower bound as well as a labeling.

    Parameters
    ----------
    labels : array of int
        Flat, or shaped like the model.
    lower_bound : float, optional
        An energy below which the solver has proved that there is no labeling.

    Examples
    --------
    >>> import sgga_core as sg
    >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
    >>> def all_zeros(mrf, labels, rng):
    ...     yield sg.Step(0 * labels, lower_bound=0.0)  # the chain has no negative cost
    >>> sg.solve(chain, all_zeros).gap
    1.0
    """

    labels: Labels
    lower_bound: float | None = None


Steps = Iterator[Labels | Step]
Solver = Callable[..., Steps]


def as_step(yielded: Labels | Step) -> Step:
    return yielded if isinstance(yielded, Step) else Step(yielded)


def score(model: Model, labels: Labels) -> float:
    """The energy of valid, flat labels. It is free for those that were scored last, as by the driver."""
    last_scored = current().last_scored
    kept, energy = last_scored.get(model) or (np.empty_like(labels), np.nan)
    if np.isnan(energy) or not np.array_equal(kept, labels):
        energy = model.unchecked_energy(labels)
        kept[:] = labels  # fresh memory would be slower
        last_scored[model] = kept, energy
    return energy


class Best:
    """The lowest of the labelings that it was offered, and the latest on a tie."""

    def __init__(self, model: Model, labels: Labels | None = None) -> None:
        self.model = model
        self.labels = np.zeros(model.n_nodes, np.int32)
        self.energy = np.inf
        if labels is not None:
            self.offer(labels)

    def offer(self, labels: Labels) -> None:
        energy = score(self.model, labels)
        if energy <= self.energy:
            self.labels[:] = labels
            self.energy = energy

    def watch(self, steps: Iterable[Labels | Step]) -> Iterator[Step]:
        """Pass a solver's steps on, and note each."""
        for step in map(as_step, steps):
            yield step
            self.offer(step.labels)


def exhaust(steps: Steps) -> None:
    """Run a solver that works in place, as a part of another."""
    for _ in steps:
        pass


def best_of(model: Model, steps: Iterable[Labels | Step]) -> Labels:
    """Run a solver as a part of another, and return its best labeling."""
    best = Best(model)
    for step in steps:
        best.offer(as_step(step).labels)
    return best.labels


def until_stalled(
    model: Model, steps: Iterable[Labels | Step], patience: int, least_gain: float = 0
) -> Steps:
    """End after `patience` steps in a row that lower neither the best energy nor its gap to the bound.

    least_gain: a gain counts if it is this share of the energy's size.
    """
    best = Best(model)
    last_gap = np.inf
    n_idle = 0
    for step in map(as_step, steps):
        yield step
        best.offer(step.labels)
        gap = best.energy - (step.lower_bound or 0)
        needed = least_gain * model.analysis.size(best.labels) if least_gain else 0
        if gap < last_gap - needed:
            last_gap = gap
            n_idle = 0
        else:
            n_idle += 1
        if n_idle >= patience:
            return

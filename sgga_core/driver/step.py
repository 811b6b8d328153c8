"""What a solver is, and the bookkeeping that several of them need.

A solver is a generator function `(mrf, labels, rng, *, options)`. Its model has only finite costs (see
`model.conditioning`), and `labels` is its own flat copy of the start. It yields labels or a `Step` after each
iteration, may go on changing the array that it yielded, and returns when it has nothing more to try. The
clock, the trace and the limits are the driver's. Within a long iteration it calls `context.checkpoint`.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sgga_core.model.mrf import MRF, Labels
from sgga_core.model.scale import size_of
from sgga_core.runtime import context


class Step(NamedTuple):
    """A labeling, and an energy below which the solver has proved that there is none."""

    labels: Labels
    lower_bound: float | None = None


Steps = Iterator[Labels | Step]
Solver = Callable[..., Steps]


def as_step(yielded: Labels | Step) -> Step:
    return yielded if isinstance(yielded, Step) else Step(yielded)


def score(mrf: MRF, labels: Labels) -> float:
    """The energy of valid, flat labels. It is free for those that the driver has just scored."""
    scored = context.current().last_scored
    if mrf not in scored or not np.array_equal(scored[mrf][0], labels):
        kept = scored.pop(mrf)[0] if mrf in scored else np.empty_like(labels)  # fresh memory is slow
        kept[:] = labels
        scored[mrf] = kept, mrf.unchecked_energy(labels)
    return scored[mrf][1]


class Best:
    """The lowest of the labelings that it was shown, and the latest on a tie."""

    def __init__(self, mrf: MRF, labels: Labels | None = None) -> None:
        self.mrf, self.labels, self.energy = mrf, np.zeros(mrf.n_nodes, np.int32), np.inf
        if labels is not None:
            self.offer(labels)

    def offer(self, labels: Labels) -> None:
        if (offered := score(self.mrf, labels)) <= self.energy:
            self.labels[:], self.energy = labels, offered

    def watch(self, steps: Iterable[Labels | Step]) -> Iterator[Step]:
        for step in map(as_step, steps):
            yield step
            self.offer(step.labels)


def exhaust(steps: Steps) -> None:
    """Run a solver that works in place as a part of another."""
    for _ in steps:
        pass


def best_of(mrf: MRF, steps: Iterable[Labels | Step]) -> Labels:
    """Run a solver as a part of another."""
    best = Best(mrf)
    for step in steps:
        best.offer(as_step(step).labels)
    return best.labels


def until_stalled(mrf: MRF, steps: Iterable[Labels | Step], patience: int, least_gain: float = 0) -> Steps:
    """End after `patience` steps in a row that lower neither the best energy nor its gap to the bound.

    least_gain: a gain counts if it is this share of the energy's size.
    """
    best, last_gap, idle = Best(mrf), np.inf, 0
    for step in map(as_step, steps):
        yield step
        best.offer(step.labels)
        gap, idle = best.energy - (step.lower_bound or 0), idle + 1
        if gap < last_gap - (least_gain and least_gain * size_of(mrf, best.labels)):
            last_gap, idle = gap, 0
        if idle >= patience:
            return

"""What a solver and the driver say to each other.

A solver is a generator function `(mrf, labels, rng, *, options)`. Its model has only finite costs
(see `penalties`), and `labels` is its own copy of the start. It yields a `Step` after each iteration,
may go on changing the array that it yielded, and returns when it has nothing more to try. The clock,
the trace and the limits are the driver's.
"""

from collections.abc import Generator
from typing import NamedTuple

from sgga_core.model.mrf import MRF, Labels


class Step(NamedTuple):
    labels: Labels
    lower_bound: float | None = None
    # Part of an iteration: a chance to stop on time. It is scored only if the run does stop there.
    partial: bool = False


class Standing(NamedTuple):
    """The driver's answer to a step: `standing = yield Step(labels)`."""

    energy: float  # of the last step that was scored
    best_labels: Labels  # the driver's own array: copy it before changing it
    best_energy: float
    seconds_left: float  # of wall time; inf without a time limit


Steps = Generator[Step, Standing, None]


def size_of(energy: float, mrf: MRF) -> float:
    """What tolerances are shares of: the energy, or its part above the nodes' cheapest costs if that is less.

    So a large constant does not make a gap look small. The last term allows for rounding.
    """
    floor = mrf.constant + float(mrf.cheapest_costs.sum())
    return min(abs(energy), abs(energy - floor)) + 1e-7 * (abs(energy) + abs(floor))

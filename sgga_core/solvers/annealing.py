"""Simulated annealing with the Gibbs sampler (Geman and Geman 1984)."""

import sys

from numpy.random import Generator

from sgga_core import checks
from sgga_core.driver.step import Step, Steps
from sgga_core.model.mrf import MRF, Labels
from sgga_core.moves.sampler import Sampler, cooled, temperature_range
from sgga_core.solvers.icm import icm


def annealing(
    mrf: MRF,
    labels: Labels,
    rng: Generator,
    *,
    sweeps: int = 500,
    hot: float | None = None,
    cold: float | None = None,
) -> Steps:
    """Sample ever colder Gibbs distributions, then descend by ICM. An iteration is one sweep.

    hot, cold: the first and last temperature; by default they follow from the model's costs.
    """
    sweeps, (first, last) = checks.count(sweeps, "sweeps"), temperature_range(mrf)
    first = first if hot is None else checks.number(hot, "hot", 0, sys.float_info.max)
    last = min(first, last) if cold is None else checks.number(cold, "cold", 0, first)
    chain = Sampler(mrf, labels)
    for sweep in range(sweeps):
        chain.sweep(cooled(first, last, sweep / max(1, sweeps - 1)), rng)
        standing = yield Step(labels)
    yield from icm(mrf, standing.best_labels.copy(), rng)

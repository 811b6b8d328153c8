"""Simulated annealing with the Gibbs sampler (Geman and Geman 1984)."""

import sys

import numpy as np
from numpy.random import Generator

from sgga_core import checks
from sgga_core.driver.step import Best, Steps
from sgga_core.local.icm import icm
from sgga_core.local.sampler import Sampler, cooled, sampling_rows, temperature_ranges
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF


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
    sweeps, ranges = checks.count(sweeps, "sweeps"), temperature_ranges(mrf)
    if hot is not None or cold is not None:
        first = ranges[0][0] if hot is None else checks.number(hot, "hot", 0, sys.float_info.max)
        ranges = [
            (first, min(first, ranges[-1][1]) if cold is None else checks.number(cold, "cold", 0, first))
        ]
    sampler, best = Sampler(sampling_rows(mrf), labels), Best(mrf, labels)
    for (first, last), part in zip(ranges, np.array_split(range(sweeps), len(ranges)), strict=True):
        for progress in np.linspace(0, 1, len(part)):
            sampler.sweep(cooled(first, last, progress), rng)
            yield labels
            best.offer(labels)
    labels[:] = best.labels
    yield from icm(mrf, labels, rng)

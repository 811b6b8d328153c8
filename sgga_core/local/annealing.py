"""Simulated annealing with the Gibbs sampler (Geman and Geman 1984)."""

import sys
from collections.abc import Iterator

from numpy.random import Generator

from sgga_core import checks
from sgga_core.driver.step import Best, Steps
from sgga_core.local.heat_bath import Chain, HeatBath
from sgga_core.local.icm import icm
from sgga_core.local.temperatures import cooled, temperature_ranges
from sgga_core.model.base import Labels, Model


def annealing(
    model: Model,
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
    temperatures = _schedule(model, checks.count(sweeps, "sweeps"), hot, cold)
    chain = Chain(HeatBath(model), labels)
    best = Best(model, labels)
    for temperature in temperatures:
        chain.sweep(temperature, rng)
        yield labels
        best.offer(labels)
    labels[:] = best.labels
    yield from icm(model, labels, rng)


def _schedule(model: Model, sweeps: int, hot: float | None, cold: float | None) -> Iterator[float]:
    """The temperature of each sweep. Two ranges share the sweeps equally."""
    ranges = temperature_ranges(model)
    if hot is not None or cold is not None:
        hot = ranges[0][0] if hot is None else checks.number(hot, "hot", 0, sys.float_info.max)
        cold = min(hot, ranges[-1][1]) if cold is None else checks.number(cold, "cold", 0, hot)
        ranges = [(hot, cold)]
    for number, (first, last) in enumerate(ranges):
        count = len(range(number, sweeps, len(ranges)))
        for done in range(count):
            yield cooled(first, last, done / max(1, count - 1))

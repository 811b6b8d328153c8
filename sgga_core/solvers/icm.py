"""Iterated conditional modes (Besag 1986)."""

from numpy.random import Generator

from sgga_core.driver.step import Step, Steps
from sgga_core.model.mrf import MRF, Labels
from sgga_core.moves.sampler import Sampler

# A node moves only to gain, but a gain can be a rounding error, and those could go round in a circle.
MAX_IDLE_SWEEPS = 10


def icm(mrf: MRF, labels: Labels, rng: Generator) -> Steps:
    """Give each node in turn its cheapest label, given its neighbours, until none changes."""
    chain, lowest, idle = Sampler(mrf, labels), float("inf"), 0
    while idle < MAX_IDLE_SWEEPS:
        n_changes = chain.sweep(0, rng)
        standing = yield Step(labels)
        if n_changes == 0:
            return
        lowest, idle = min(lowest, standing.energy), 0 if standing.energy < lowest else idle + 1

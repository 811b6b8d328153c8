"""Iterated conditional modes (Besag 1986)."""

from numpy.random import Generator

from sgga_core.driver.step import Steps, until_stalled
from sgga_core.model.mrf import MRF, Labels
from sgga_core.moves.sampler import Sampler

# A node moves only to gain, but a gain can be a rounding error, and those could go round in a circle.
MAX_IDLE_SWEEPS = 10


def icm(mrf: MRF, labels: Labels, rng: Generator) -> Steps:
    """Give each node in turn its cheapest label, given its neighbours, until none changes."""

    def sweeps() -> Steps:
        sampler, n_changes = Sampler(mrf, labels), 1
        while n_changes:
            n_changes = sampler.sweep(0, rng)
            yield labels

    yield from until_stalled(mrf, sweeps(), MAX_IDLE_SWEEPS)

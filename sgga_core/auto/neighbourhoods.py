"""Large neighbourhood search (Shaw 1998): solve one random region after another exactly, given the rest."""

import numpy as np
from numpy.random import Generator

from sgga_core.exact.elimination import minimise_region
from sgga_core.model.base import Labels, Model
from sgga_core.model.factors import Factors, Incidence, links_to_factors, slots_of
from sgga_core.runtime.context import checkpoint
from sgga_core.runtime.jit import kernel

FIRST_SIZE = 16  # nodes
# A region grows by this factor after one that was solved, and shrinks by its square after one that would have
# cost too much. More finds the right size sooner, and keeps to it less well.
GROWTH = 1.15


class Regions:
    """It learns how large a region of this model can be, and still be solved within a budget."""

    def __init__(self, model: Model, rng: Generator) -> None:
        self.model = model
        self.rng = rng
        self.size = float(FIRST_SIZE)
        self.is_taken = np.zeros(model.n_nodes, bool)
        self.found = np.empty(model.n_nodes, np.int64)

    def improve(self, labels: Labels, count: int, budget: float) -> None:
        """Solve so many regions, each in at most `budget` operations, and change `labels` in place."""
        model = self.model
        for centre in self._centres(labels, count):
            checkpoint()
            draws = self.rng.random(min(round(self.size), model.n_nodes))
            size = _grow(model.factor_terms, model.incidence, centre, draws, self.is_taken, self.found)
            region = self.found[:size].copy()
            if minimise_region(model, region, labels, budget) is None:
                self.size = max(1.0, self.size / GROWTH**2)
            else:
                self.size = min(model.n_nodes, self.size * GROWTH)

    def _centres(self, labels: Labels, count: int) -> np.ndarray:
        """Nodes, each as likely as the labeling pays there above the least costs."""
        factors = self.model.factor_terms
        on_nodes, on_factors = self.model.analysis.excesses(labels)
        running_total = np.cumsum(np.concatenate([on_nodes, on_factors]))
        terms = np.searchsorted(running_total, self.rng.random(count) * running_total[-1])
        node_of_term = np.concatenate([np.arange(len(labels)), factors.nodes[factors.first_slot[:-1]]])
        return node_of_term[terms]


@kernel
def _grow(
    factors: Factors,
    incidence: Incidence,
    centre: int,
    draws: np.ndarray,
    is_taken: np.ndarray,
    found: np.ndarray,
) -> int:
    """Grow a connected set of up to len(draws) nodes around `centre`. Each joins at random from its fringe.

    draws: uniform numbers. is_taken: (n,) bool, all false before and after.
    found: (n,) gets the region, and after it the fringe. Returns the size of the region.
    """
    found[0] = centre
    is_taken[centre] = True
    n_found = 1
    size = 0
    while size < min(len(draws), n_found):
        chosen = size + int(draws[size] * (n_found - size))
        node = found[chosen]
        found[chosen] = found[size]
        found[size] = node
        size += 1
        for link in links_to_factors(incidence, node):
            for slot in slots_of(factors, incidence.factor[link]):
                other = factors.nodes[slot]
                if not is_taken[other]:
                    is_taken[other] = True
                    found[n_found] = other
                    n_found += 1
    for at in range(n_found):
        is_taken[found[at]] = False
    return size

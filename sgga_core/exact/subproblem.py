"""Some nodes that can be minimised on their own, with their best labeling and their bound so far."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from sgga_core.exact import ascent
from sgga_core.exact.restriction import Restriction, Source, components, restricted
from sgga_core.model.base import Labels
from sgga_core.model.factors import Incidence, incidence_of, total_cost
from sgga_core.runtime.context import CALL, SLICE

# A generator that yields the operations of each step before it takes it. So its caller can stop between any
# two steps, and go on later.
Work = Iterator[float]

WHOLE_GAP = 0.999  # with whole costs, a gap of this much is none. The rest of 1 is for rounding.
STALLED = 2e-3  # of the gap: sweeps end once they gain less. Less would prune a little more, and later.
# The tables are copied afresh once this share of the labels is left. More would copy more often.
SHRUNK = 0.9


class Subproblem:
    """Its energies are `offset` + the costs in the restriction's tables, none of which is negative.

    nodes, old_labels: the model's own number for each node, and for each label as in `Restriction`.
    resolution: a labeling counts as lower only if it is lower by more than this.
    """

    def __init__(
        self, restriction: Restriction, nodes: np.ndarray, old_labels: np.ndarray, resolution: float
    ) -> None:
        self.restriction = restriction
        self.factors = restriction.factors
        self.counts = self.factors.n_labels.astype(np.int64)
        self.nodes = nodes
        self.old_labels = old_labels
        self.resolution = resolution
        self.offset = restriction.constant
        self.lower = self.offset
        self.upper = np.inf  # the energy of `labels`
        self.labels = np.zeros(len(nodes), np.int32)
        self.sweep_work = ascent.sweep_work(self.factors)
        self._is_connected = False  # as far as is known

    @cached_property
    def incidence(self) -> Incidence:
        return incidence_of(self.factors)

    @property
    def cutoff(self) -> float:
        """Only labelings below this are of interest."""
        return self.upper - self.resolution

    @property
    def is_solved(self) -> bool:
        return self.lower >= self.cutoff

    @property
    def bound(self) -> float:
        return self.upper if self.is_solved else self.lower

    def raise_bound(self, bound: float) -> None:
        self.lower = max(self.lower, bound)

    def offer(self, labels: Labels) -> None:
        energy = self.offset + total_cost(self.factors, labels)
        if energy < self.upper:
            self.labels = labels.copy()
            self.upper = energy

    def offer_from_model(self, labels: Labels) -> None:
        """A labeling of the whole model. A node keeps its label if the offered one was pruned."""
        owner = np.repeat(np.arange(len(self.nodes)), self.counts)
        matches = np.flatnonzero(self.old_labels == labels[self.nodes][owner])
        own_labels = self.labels.copy()
        own_labels[owner[matches]] = matches - self.factors.first_cost[owner[matches]]
        self.offer(own_labels)

    def write_to_model(self, labels: Labels) -> None:
        if self.upper < np.inf:
            labels[self.nodes] = self.old_labels[self.factors.first_cost[:-1] + self.labels]

    def ascend(self, effort: float) -> Work:
        """Sweep back and forth, until the bound stalls or about `effort` operations are spent."""
        ranges = np.array_split(np.arange(len(self.nodes)), 1 + self.sweep_work // SLICE)
        arrays = self.factors, self.incidence, self.restriction.costs, self.restriction.values
        first_offset = self.offset
        for _ in range(1 + int(effort / (2 * (self.sweep_work + CALL)))):
            before = self.offset
            for direction in (1, -1):
                for nodes in ranges[::direction]:
                    yield CALL + self.sweep_work / len(ranges)
                    gap = self.cutoff - self.offset
                    self.offset += ascent.sweep(
                        *arrays, nodes[::direction].copy(), direction, gap, self.labels
                    )
                    self.raise_bound(self.offset)
                    if self.is_solved:
                        return
            # Without a finite labeling there is no gap, so a gain is compared with all gains so far.
            scale = self.upper - self.offset if self.upper < np.inf else self.offset - first_offset
            if self.offset - before <= STALLED * scale:
                return

    def split(self) -> "list[Subproblem] | None":
        """Independent pieces without the pruned labels, whose energies add up to this one's.

        The first has the nodes with one label left, and is solved. None if all that would change too little.
        """
        factors = self.factors
        counts = np.add.reduceat(factors.costs < np.inf, factors.first_cost[:-1], dtype=np.int64)
        has_shrunk = counts.min() == 1 or counts.sum() <= SHRUNK * len(factors.costs)
        if self._is_connected and not has_shrunk:
            return None
        (decided, *groups), position = components(factors, counts > 1, np.log2(counts))
        self._is_connected = len(groups) == 1
        if self._is_connected and not has_shrunk:
            return None

        source = Source(factors, np.full(len(counts), np.inf), np.full(len(factors.start), np.inf))
        pieces = [self._piece(source, nodes, chosen, position) for nodes, chosen in groups]
        nodes, chosen = decided
        position[nodes] = np.arange(len(nodes))
        return [self._piece(source, nodes, chosen, position, self.offset), *pieces]

    def _piece(
        self, source: Source, nodes: np.ndarray, chosen: np.ndarray, position: np.ndarray, offset: float = 0
    ) -> "Subproblem":
        restriction = restricted(source, nodes, chosen, position, offset)
        first_cost = self.factors.first_cost[nodes]
        places = np.repeat(first_cost, restriction.factors.n_labels) + restriction.old_labels
        # Each piece's energies are whole if the sum's are. An allowance for rounding must be shared out.
        share = 1 if self.resolution == WHOLE_GAP else len(nodes) / len(self.nodes)
        piece = Subproblem(restriction, self.nodes[nodes], self.old_labels[places], share * self.resolution)
        piece._is_connected = True
        labels = np.searchsorted(places, first_cost + self.labels[nodes]) - piece.factors.first_cost[:-1]
        piece.offer(np.minimum(labels, piece.counts - 1).astype(np.int32))
        return piece

"""The messages of belief propagation, and the order in which they are sent."""

import numpy as np

from sgga_core.messages import propagation_kernels as propagation
from sgga_core.messages.propagation_kernels import BACKWARD_TURNS, EVERY_TURN, Mail, Scratch
from sgga_core.model.base import Labels
from sgga_core.model.label_rows import LabelRows
from sgga_core.model.mrf import MRF
from sgga_core.runtime import context


class Propagation:
    """An iteration sends every message once, but passes over the nodes that have heard nothing new.

    order: of the nodes; by default that of their numbers.
    by_axis: pass both ways along the rows of a lattice, then along its columns, then across its slices.
    """

    def __init__(self, costs: LabelRows, order: np.ndarray | None = None, by_axis: bool = False) -> None:
        self.costs, mrf, rows = costs, costs.mrf, costs.rows
        self.order, backward = np.arange(mrf.n_nodes, dtype=np.int32), costs.descends
        if order is not None:
            rank = np.argsort(order)
            self.order, backward = order.astype(np.int32), rank[rows.neighbour] < rank[costs.node]
        self.reverse = self.order[::-1].copy()
        axis = _axes(mrf)[mrf.adjacency.edge] if by_axis else np.uint8(0)
        turn = ((rows.weight != 0).astype(np.uint8) << (2 * axis + ~backward)).astype(np.uint8)
        self.turns = [1 << bit for bit in range(2 + 2 * int(axis.max(initial=0)))]

        sizes = mrf.n_labels[costs.node]
        places = np.r_[0, np.cumsum(sizes, dtype=np.int64)]
        end, place_of_end = 2 * mrf.adjacency.edge + costs.descends, np.empty(len(sizes), np.int64)
        place_of_end[end] = places[:-1]
        stale = np.full(mrf.n_nodes, EVERY_TURN, np.uint8)
        self.mail = Mail(costs.spare(places[-1]), places[rows.first], place_of_end[end ^ 1], turn, stale)
        self.scratch = Scratch(*(costs.spare(mrf.max_labels) for _ in Scratch._fields))

    def iterate(self, damping: float, tolerance: float, summing: bool = False) -> None:
        """A message keeps the share `damping` of its old value, or stays if within `tolerance` of the new."""
        model = (self.costs.rows, self.costs.tables, self.mail, self.scratch)
        for turn in self.turns:
            order = self.reverse if turn & BACKWARD_TURNS else self.order
            for first, last in context.slices(0, len(order), self.costs.work):
                propagation.send(*model, order[first:last], turn, damping, tolerance, summing or None)

    @property
    def unrest(self) -> float:
        """The share of the nodes that have something new to say; 0 at a fixed point."""
        return np.count_nonzero(self.mail.stale & sum(self.turns)) / len(self.order)

    def read_labels(self) -> tuple[Labels, Labels]:
        """Node after node, given the labels so far; and each node from its belief alone."""
        in_turn, alone = np.empty((2, len(self.order)), np.int32)
        model = (self.costs.rows, self.costs.tables, self.mail)
        for first, last in context.slices(0, len(self.order), self.costs.work):
            propagation.read_labels(*model, self.order[first:last], in_turn, alone)
        return in_turn, alone

    def probabilities(self) -> np.ndarray:
        """Laid out like the model's costs."""
        return self._read_beliefs()[1]

    def marginals(self) -> tuple[np.ndarray, float]:
        """The probabilities and Bethe's log Z, which is -inf if the messages leave some node no label."""
        costs, (beliefs, probabilities, free_energy) = self.costs, self._read_beliefs()
        if free_energy < np.inf:
            model = (costs.rows, costs.tables, self.mail, self.scratch)
            free_energy += propagation.edges_free_energy(*model, beliefs, True)
        return probabilities, -float(costs.offset + free_energy)

    def _read_beliefs(self) -> tuple[np.ndarray, np.ndarray, float]:
        costs, n_costs = self.costs, len(self.costs.mrf.costs)
        beliefs, probabilities = costs.spare(n_costs), costs.spare(n_costs)
        free_energy = propagation.read_beliefs(
            costs.rows, self.mail, self.scratch.belief, beliefs, probabilities
        )
        return beliefs, probabilities[:n_costs], free_energy


def _axes(mrf: MRF) -> np.ndarray:
    """For each edge of a lattice: 0 if it stays in its row, 1 if in its slice, else 2."""
    assert mrf.lattice is not None
    axes = np.zeros(mrf.n_edges + 1, np.uint8)  # the last is for "no edge"
    for offset, edges in zip(mrf.lattice.offsets, mrf.lattice.edge_at, strict=True):
        axes[edges] = len(offset) - 1 - np.flatnonzero(offset)[0]
    return axes[:-1]

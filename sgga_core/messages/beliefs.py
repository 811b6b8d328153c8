"""What belief propagation's messages say: labelings, probabilities, and Bethe's estimate of log Z.

Bethe's free energy (Yedidia, Freeman and Weiss 2005) is the sum of the free energies of all edges' joint
beliefs, less that of each node's belief for every edge but one that has counted it.
"""

from typing import Any

import numpy as np

from sgga_core.messages.log_sum import Bands, log_sum_message
from sgga_core.messages.propagation import (
    BACKWARD_PASSES,
    Buffers,
    Inboxes,
    Propagation,
    fill_cavity,
    gather_belief,
    without,
)
from sgga_core.model.base import Labels
from sgga_core.model.rows import (
    Rows,
    first_lanes,
    least_of_lanes,
    least_of_row,
    link_costs,
    row_links,
    to_probabilities,
    with_spare_lanes,
)
from sgga_core.runtime.context import slices
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.lanes import if_less, lane_numbers, least_lane, load, minimum, splat, store
from sgga_core.runtime.short_loops import unsigned, vectors


def decode(state: Propagation) -> tuple[Labels, Labels]:
    """Two labelings. In the second, each node takes the best label of its belief.

    In the first, it puts the labels of the nodes before it in place of their messages. That breaks ties well.
    """
    in_turn = np.empty(len(state.order), np.int32)
    alone = np.empty(len(state.order), np.int32)
    for start, stop in slices(0, len(state.order), state.node_work):
        _decode(state.rows, state.inboxes, state.order[start:stop], in_turn, alone)
    return in_turn, alone


class Beliefs:
    """The beliefs of sum-product's messages as they are now. Ask before they change."""

    def __init__(self, state: Propagation) -> None:
        self.state = state
        n_costs = len(state.mrf.costs)
        dtype = state.rows.unary.dtype
        self._costs = with_spare_lanes(n_costs, dtype)
        probabilities = with_spare_lanes(n_costs, dtype)
        self._nodes_free_energy = _node_beliefs(
            state.rows, state.inboxes, state.buffers.belief, self._costs, probabilities
        )
        self.probabilities = probabilities[:n_costs]  # laid out like the model's costs

    def free_energy(self) -> float:
        """Bethe's, of the costs in `Rows`. It is inf if the messages leave some node no label."""
        if self._nodes_free_energy == np.inf:
            return np.inf
        state = self.state
        of_edges = _edges_free_energy(
            state.rows, state.bands, state.inboxes, state.buffers, state.scratch.given, self._costs
        )
        return float(self._nodes_free_energy + of_edges)

    def edge_probabilities(self) -> np.ndarray:
        """Each edge's joint belief, back to back. Each is laid out like `mrf.edge_table`, row by row."""
        state = self.state
        mrf = state.mrf
        sizes = mrf.n_labels[mrf.edges].prod(axis=1, dtype=np.int64)
        start = np.cumsum(sizes) - sizes
        joint = np.empty(sizes.sum())
        _edge_beliefs(state.rows, state.inboxes, mrf.adjacency.edge, self._costs, start, joint)
        return joint


@inline
def _first_least(costs: Any, labels: Any) -> float:
    """The lowest of the labels in the lanes of least cost."""
    return least_of_lanes(if_less(least_lane(costs), costs, np.inf, labels))


@kernel
def _decode(rows: Rows, inboxes: Inboxes, order: np.ndarray, in_turn: np.ndarray, alone: np.ndarray) -> None:
    for visit in range(len(order)):
        node = np.uint32(order[visit])
        size = np.int64(rows.n_labels[node])
        # Each lane keeps the least cost and the least belief that it has met, with their labels.
        least_cost = splat(rows.unary, np.inf)
        least_belief = least_cost
        cheapest = lane_numbers(least_cost)
        likeliest = cheapest
        for at in vectors(0, size):
            costs = load(rows.unary, rows.first_cost[node] + at)
            belief = costs
            incoming = inboxes.first_message[node] + at
            for link in row_links(rows, node):
                message = load(inboxes.messages, incoming)
                incoming += size
                is_decoded = inboxes.sends_in[link] & BACKWARD_PASSES
                costs = costs + (link_costs(rows, link, in_turn, at) if is_decoded else message)
                belief = belief + message
            costs = first_lanes(costs, size - at, np.inf)
            belief = first_lanes(belief, size - at, np.inf)
            labels = lane_numbers(costs) + at
            cheapest = if_less(costs, least_cost, labels, cheapest)
            likeliest = if_less(belief, least_belief, labels, likeliest)
            least_cost = minimum(costs, least_cost)
            least_belief = minimum(belief, least_belief)
        in_turn[node] = _first_least(least_cost, cheapest)
        alone[node] = _first_least(least_belief, likeliest)


@kernel
def _node_beliefs(
    rows: Rows, inboxes: Inboxes, belief: np.ndarray, beliefs: np.ndarray, probabilities: np.ndarray
) -> float:
    """Fill `beliefs`, as costs, and `probabilities`. Returns the nodes' part of Bethe's free energy."""
    free_energy = 0.0
    for node in range(len(rows.n_labels)):
        size = np.int64(rows.n_labels[node])
        first = rows.first_cost[node]
        gather_belief(rows, inboxes, node, belief)
        if least_of_row(belief, size) == np.inf:
            return np.inf
        degree = 0
        for link in row_links(rows, node):
            degree += inboxes.sends_in[link] > 0
        for at in vectors(0, size):  # the next node overwrites the spare lanes
            store(beliefs, first + at, load(belief, at))
        free_energy += (1 - degree) * to_probabilities(belief, size)
        for at in vectors(0, size):
            store(probabilities, first + at, load(belief, at))
    return free_energy


@kernel
def _edges_free_energy(
    rows: Rows, bands: Bands, inboxes: Inboxes, buffers: Buffers, cavity: np.ndarray, beliefs: np.ndarray
) -> float:
    """To sum an edge's joint belief, send one end's cavity through it, and add the other end's."""
    free_energy = 0.0
    joint = buffers.fresh
    for node in range(len(rows.n_labels)):
        gather_belief(rows, inboxes, node, buffers.belief)
        size = np.int64(rows.n_labels[node])
        incoming = inboxes.first_message[node] - size
        for link in row_links(rows, node):
            incoming += size
            if not inboxes.sends_in[link] & BACKWARD_PASSES:  # so that each edge counts once
                continue
            other = rows.neighbour[link]
            far_size = np.int64(rows.n_labels[other])
            least = fill_cavity(buffers.belief, inboxes.messages, incoming, size, cavity)
            log_sum_message(rows, bands, link, cavity, (size, far_size), buffers.chances, joint)
            for at in vectors(0, far_size):
                far_belief = load(beliefs, rows.first_cost[other] + at)
                far_cavity = without(far_belief, load(inboxes.messages, inboxes.address[link] + at))
                store(joint, at, first_lanes(far_cavity + load(joint, at), far_size - at, np.inf))
            if least_of_row(joint, far_size) == np.inf:
                return np.inf
            free_energy += least + to_probabilities(joint, far_size)
    return free_energy


@inline
def _cavity_cost(beliefs: np.ndarray, first: int, messages: np.ndarray, incoming: int, label: int) -> float:
    belief = np.float64(beliefs[unsigned(first + label)])
    return belief - messages[unsigned(incoming + label)] if belief < np.inf else np.inf


@kernel
def _edge_beliefs(
    rows: Rows, inboxes: Inboxes, link_edge: np.ndarray, beliefs: np.ndarray, start: np.ndarray, out: Any
) -> None:
    """An edge's joint belief, as costs, is its table plus the cavities of both its ends.

    link_edge: (2m,) the edge of each link. start: (m,) where each edge's probabilities begin in `out`.
    """
    messages = inboxes.messages
    for node in range(len(rows.n_labels)):
        size = np.int64(rows.n_labels[node])
        incoming = inboxes.first_message[node] - size
        for link in row_links(rows, node):
            incoming += size
            other = rows.neighbour[link]
            if other < node:
                continue
            view = rows.views[rows.link_view[link]]
            far_size = rows.n_labels[other]
            joint = out[start[link_edge[link]] :][: size * far_size]
            for a in range(size):
                own = _cavity_cost(beliefs, rows.first_cost[node], messages, incoming, a)
                for b in range(far_size):
                    far = _cavity_cost(beliefs, rows.first_cost[other], messages, inboxes.address[link], b)
                    joint[a * far_size + b] = own + far
                    if rows.weight[link] > 0:  # not 0 * inf
                        entry = rows.entries[unsigned(view.start + a * view.stride + b)]
                        joint[a * far_size + b] += rows.weight[link] * entry
            least = joint.min()
            for entry_number in range(len(joint)):
                joint[entry_number] = np.exp(least - joint[entry_number])
            whole = joint.sum()
            for entry_number in range(len(joint)):
                joint[entry_number] /= whole

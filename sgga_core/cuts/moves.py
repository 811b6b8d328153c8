"""Moves in which every node chooses between two labels, as flow networks."""

from typing import NamedTuple

import numpy as np

from sgga_core.cuts.maxflow import SOURCE, Network
from sgga_core.cuts.qpbo import UNDECIDED
from sgga_core.model.adjacency import Adjacency, follow, links_of
from sgga_core.model.terms import Terms, arc_cost, node_cost
from sgga_core.runtime.jit import inline, kernel

ROUNDING = 1e-14  # a gain below this share of the costs that changed may be a rounding error


class Choice(NamedTuple):
    """Two labelings. Where they agree, they must agree with the current one too."""

    zero: np.ndarray
    one: np.ndarray  # taken on the source side of the cut


@kernel
def two_viable(terms: Terms, links: Adjacency, floors: np.ndarray, widest: float, choice: Choice) -> bool:
    """List each node's labels that cost no more than its edges, of the `widest` spread, could ever save.

    False if a node has more than two.
    """
    for node in range(len(floors)):
        count, most = 0, widest * (links.first[node + 1] - links.first[node])
        for label in range(terms.n_labels[node]):
            if node_cost(terms, node, label) - floors[node] <= most:
                choice.zero[node], choice.one[node] = choice.zero[node] if count else label, label
                count += 1
        if count > 2:
            return False
    return True


@kernel
def differing(choice: Choice, nodes: np.ndarray) -> int:
    """List the nodes that have a choice, and count them."""
    count = 0
    for node in range(len(choice.zero)):
        nodes[np.uint64(count)] = node
        count += choice.zero[node] != choice.one[node]
    return count


@kernel
def charge(terms: Terms, network: Network, nodes: np.ndarray, choice: Choice) -> None:
    """Begin the network of a move, with the nodes' own costs."""
    state, (zero, one) = network.state, choice
    for node in nodes:
        state[node].excess = node_cost(terms, node, zero[node]) - node_cost(terms, node, one[node])


@kernel
def build(
    terms: Terms, links: Adjacency, network: Network, nodes: np.ndarray, choice: Choice, flows: np.ndarray
) -> int:
    """Add these nodes' edges to later ones, with `flows` (if not empty) already pushed as far as they fit.

    Returns the number of non-submodular edges, which are stored as `qpbo` describes.
    """
    residual, state, (zero, one), n_products = network.residual, network.state, choice, 0
    for node in nodes:
        p0, p1, excess = zero[node], one[node], state[node].excess
        for link in links_of(links, node):
            other, arc = follow(links, link, node, 0)
            edge, q0, q1 = np.uint32(arc >> 1), zero[other], one[other]
            if q0 == q1 or terms.weights[edge] == 0:  # an absent edge may lead into another thread's block
                excess += arc_cost(terms, edge, arc, p0, q0) - arc_cost(terms, edge, arc, p1, q0)
                residual[arc] = residual[np.uint32(arc ^ 1)] = 0
            elif other > node:
                e00, e01 = arc_cost(terms, edge, 0, p0, q0), arc_cost(terms, edge, 0, p0, q1)
                e10, e11 = arc_cost(terms, edge, 0, p1, q0), arc_cost(terms, edge, 0, p1, q1)
                room = (e01 - e00) + (e10 - e11)
                # Any split of the room between the two arcs gives the same energy.
                forth = max(0.0, min(room, room / 2 - (flows[edge] if len(flows) else 0.0)))
                back = max(0.0, room - forth)
                excess += e00 - e10 + forth
                state[other].excess += e00 - e01 + back
                if room < 0:
                    forth, back, n_products = room, room, n_products + 1
                residual[arc], residual[np.uint32(arc + 1)] = forth, back
        state[node].excess = excess
    return n_products


@inline
def _chosen(state: np.ndarray, choice: Choice, labels: np.ndarray, node: int) -> int:
    tree = state[node].tree
    return choice.one[node] if tree == SOURCE else labels[node] if tree == UNDECIDED else choice.zero[node]


@kernel
def accept(
    terms: Terms, links: Adjacency, network: Network, nodes: np.ndarray, choice: Choice, labels: np.ndarray
) -> float:
    """Write the cut into `labels` if that lowers the energy, and return by how much."""
    state, changed = network.state, network.active
    gain = size = 0.0
    count = 0
    for node in nodes:
        old, new = labels[node], _chosen(state, choice, labels, node)
        if new == old:
            continue
        changed[count], count = node, count + 1
        difference = node_cost(terms, node, old) - node_cost(terms, node, new)
        gain, size = gain + difference, size + abs(difference)
        for link in links_of(links, node):
            other, arc = follow(links, link, node, 0)
            edge, other_new = np.uint32(arc >> 1), _chosen(state, choice, labels, other)
            if other > node or other_new == labels[other]:
                before = arc_cost(terms, edge, arc, old, labels[other])
                difference = before - arc_cost(terms, edge, arc, new, other_new)
                gain, size = gain + difference, size + abs(difference)
    if not gain > ROUNDING * size:
        return 0.0
    for at in range(count):
        labels[changed[at]] = _chosen(state, choice, labels, changed[at])
    return gain


@kernel
def record_flows(residual: np.ndarray, flows: np.ndarray) -> None:
    for edge in range(len(flows)):
        flows[edge] = (residual[2 * edge + 1] - residual[2 * edge]) / 2

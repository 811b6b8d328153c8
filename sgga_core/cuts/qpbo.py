"""QPBO (Kolmogorov and Rother 2007), on the few nodes that a minimum cut leaves in doubt.

A binary energy is f(x) + the sum of c x_p x_q over its non-submodular edges, where f is submodular and
c > 0. Such an edge has the residual -c both ways, so a maximum flow minimises f alone. Setting the nodes
outside its sink side to 0 raises neither f nor the sum, so they are settled. A node on the sink side is
settled at 1 if no residual path leads to it from a non-submodular edge.

The rest enter a doubled graph, with one node for x_p and a mirror node for 1 - x_p. There every edge is
submodular. Where a minimum cut puts the two on different sides, some minimum of the energy agrees with it.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.cuts.graph import Graph, arcs_of, from_edges, preflow
from sgga_core.cuts.maxflow import minimum_cut
from sgga_core.runtime.jit import kernel

ZERO, ONE, DOUBTFUL = 0, 1, 2  # what is known of a node
UNRANKED, LOWEST_RANK = 0, 1
EXACT_BITS = 52  # whole numbers of so many bits add up exactly in float64


class Decision(NamedTuple):
    """Lists of nodes, uint32. All others are 0."""

    ones: np.ndarray
    undecided: np.ndarray


def decide(graph: Graph, sink_side: np.ndarray) -> Decision:
    """After a maximum flow, take the non-submodular edges into account. The graph is left as it is."""
    state = np.full(len(graph.excess), ZERO, np.uint8)
    state[sink_side] = ONE
    doubtful = np.sort(_mark_doubtful(graph, sink_side, state))
    if len(doubtful) == 0:
        return Decision(sink_side, doubtful)
    edges, capacities = _doubled_edges(graph, doubtful, state)
    excess = np.outer(graph.excess[doubtful], [1, -1]).ravel()
    doubled, _ = from_edges(edges, capacities, excess)
    _round_to_whole_numbers(doubled)
    nodes = np.arange(len(excess), dtype=np.uint32)
    preflow(doubled, nodes)
    reach_a_deficit = minimum_cut(doubled, nodes)

    # Rank the nodes so that no residual arc leads to a higher rank. Whichever of x and 1 - x ranks higher
    # can then join the sink side at no cost. That adds the weak persistencies to the strong ones.
    rank = np.full(len(nodes), UNRANKED, np.int32)
    rank[reach_a_deficit ^ 1] = LOWEST_RANK
    rank[reach_a_deficit] = LOWEST_RANK + len(nodes) + 1
    _rank_components(doubled, rank)
    own, mirror = rank.reshape(-1, 2).T
    settled = sink_side[state[sink_side] == ONE]
    return Decision(np.concatenate([settled, doubtful[own > mirror]]), doubtful[own == mirror])


def submodular_part(graph: Graph, undecided: np.ndarray) -> np.ndarray:
    """Some of these nodes, of which no two share a non-submodular edge. The keenest to take 1 come first."""
    return _independent_set(graph, undecided[np.argsort(graph.excess[undecided], kind="stable")])


@kernel
def _independent_set(graph: Graph, candidates: np.ndarray) -> np.ndarray:
    """An (n,) mask."""
    is_chosen = np.zeros(len(graph.excess), np.bool_)
    for node in candidates:
        is_chosen[node] = True
        for arc in arcs_of(graph, node):
            if graph.residual[arc] < 0 and is_chosen[graph.head[arc]]:
                is_chosen[node] = False
                break
    return is_chosen


def _round_to_whole_numbers(graph: Graph) -> None:
    """Scale up and drop the last bits, so that flows add up exactly and the two halves stay mirrored."""
    greatest_inflow = 2 * np.diff(graph.first).max() * graph.residual.max()
    _, exponent = np.frexp(graph.excess.max() + greatest_inflow)
    for array in (graph.residual, graph.excess):
        np.rint(np.ldexp(array, EXACT_BITS - exponent), out=array)


@kernel
def _mark_doubtful(graph: Graph, sink_side: np.ndarray, state: np.ndarray) -> np.ndarray:
    """List the ends of the non-submodular edges within the sink side, and all that they reach there."""
    found = np.empty(len(sink_side), np.uint32)
    n_found = 0
    for node in sink_side:
        for arc in arcs_of(graph, node):
            if graph.residual[arc] < 0 and state[graph.head[arc]] != ZERO:
                state[node] = DOUBTFUL
                found[n_found] = node
                n_found += 1
                break
    n_done = 0
    while n_done < n_found:
        for arc in arcs_of(graph, found[n_done]):
            other = graph.head[arc]
            if graph.residual[arc] > 0 and state[other] == ONE:
                state[other] = DOUBTFUL
                found[n_found] = other
                n_found += 1
        n_done += 1
    return found[:n_found]


@kernel
def _doubled_edges(graph: Graph, doubtful: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Edges and capacities for `from_edges`. Node 2i stands for x of doubtful[i], and 2i + 1 for 1 - x."""
    number = np.empty(len(state), np.int32)
    n_arcs = 0
    for at, node in enumerate(doubtful):
        number[node] = 2 * at
        n_arcs += graph.first[node + 1] - graph.first[node]
    edges = np.empty((n_arcs, 2), np.int32)
    capacities = np.empty((n_arcs, 2))
    n_edges = 0
    for node in doubtful:
        for arc in arcs_of(graph, node):
            other = graph.head[arc]
            forward = graph.residual[arc]
            backward = graph.residual[graph.reverse[arc]]
            if other < node or state[other] != DOUBTFUL or forward + backward == 0:
                continue
            tail = number[node]
            if forward < 0:  # c x_p x_q is the cost of an arc from 1 - x_p to x_q
                tail += 1
                forward = -forward
                backward = 0.0
            for mirror in range(2):  # between the mirror nodes, the arcs point the other way
                edges[n_edges, 0] = tail ^ mirror
                edges[n_edges, 1] = number[other] ^ mirror
                capacities[n_edges, mirror] = forward
                capacities[n_edges, 1 - mirror] = backward
                n_edges += 1
    return edges[:n_edges], capacities[:n_edges]


@kernel
def _rank_components(graph: Graph, rank: np.ndarray) -> None:
    """Rank the strong components of the UNRANKED nodes in the order that they close (Tarjan 1972).

    Until its component closes, a node is on the `stack`, and its rank is minus its place there, from 1.
    """
    n_nodes = len(rank)
    path = np.empty(n_nodes, np.uint32)  # of the depth-first search
    stack = np.empty(n_nodes + 1, np.uint32)
    lowest = np.empty(n_nodes, np.int32)  # the lowest place on the stack that a node is known to reach
    next_arc = graph.first.copy()
    n_stacked = 0
    next_rank = LOWEST_RANK + 1
    for root in range(n_nodes):
        path[0] = root
        depth = 0 if rank[root] == UNRANKED else -1
        while depth >= 0:
            node = path[depth]
            if rank[node] == UNRANKED:
                n_stacked += 1
                stack[n_stacked] = node
                rank[node] = -n_stacked
                lowest[node] = n_stacked
            arc = next_arc[node]
            if arc < graph.first[node + 1]:
                other = graph.head[arc]
                if graph.residual[arc] > 0 and rank[other] == UNRANKED:
                    depth += 1
                    path[depth] = other
                    continue
                if graph.residual[arc] > 0 and rank[other] < 0:
                    lowest[node] = min(lowest[node], lowest[other])
                next_arc[node] += 1
                continue
            depth -= 1
            if lowest[node] == -rank[node]:
                while n_stacked >= lowest[node]:
                    rank[stack[n_stacked]] = next_rank
                    n_stacked -= 1
                next_rank += 1

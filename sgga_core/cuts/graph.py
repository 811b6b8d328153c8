"""The residual graph: what a max-flow algorithm is given, and what it leaves.

The source and the sink are not nodes here. A node's *excess* is the capacity that is left on its arc from the
source. A negative excess is a *deficit*: capacity that is left on its arc to the sink. With x = 1 for the
nodes on the sink side, a cut costs

    constant + sum over nodes p of excess[p] x_p + sum over arcs p -> q of residual[arc] (1 - x_p) x_q.

Sending flow along an arc changes two residuals and two excesses, and the cost of no cut. So any flow may be
sent first, as a guess, and a graph that has changed a little can go on from the flow that it had (Kohli and
Torr 2007). The flow is maximal when no residual path leads from an excess to a deficit. The nodes that can
still reach a deficit are then the smallest sink side of any minimum cut.
"""

from typing import NamedTuple, Self

import numpy as np

from sgga_core.model.adjacency import Adjacency, adjacency
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.short_loops import few, unsigned

# Where no more than this share of the nodes has an excess or a deficit, the flow has far to go.
SPARSE = 0.1


class Graph(NamedTuple):
    """n nodes, and two opposite arcs for each of m edges. Arc i is link i of the edges' `Adjacency`."""

    first: np.ndarray  # (n + 1,) int64: the arcs that leave node p are first[p] to first[p + 1] - 1
    head: np.ndarray  # (2m,) uint32: the node that an arc enters
    reverse: np.ndarray  # (2m,) uint32: the opposite arc
    residual: np.ndarray  # (2m,) float64: the capacity that is left. Where it is negative, no flow passes.
    excess: np.ndarray  # (n,) float64

    @classmethod
    def empty(cls, links: Adjacency, edges: np.ndarray) -> Self:
        """Without any capacity. edges: (m, 2) int32, those that `links` lists."""
        reverse = np.empty(edges.size, np.uint32)
        _pair_arcs(edges, links.first[:-1].astype(np.uint32), reverse)
        head = links.neighbour.view(np.uint32)
        return cls(links.first, head, reverse, np.zeros(edges.size), np.zeros(len(links.first) - 1))

    def emptied(self) -> Self:
        """Another graph on the same arcs, without any capacity."""
        return self._replace(residual=np.zeros(len(self.residual)), excess=np.zeros(len(self.excess)))


def from_edges(edges: np.ndarray, capacities: np.ndarray, excess: np.ndarray) -> tuple[Graph, np.ndarray]:
    """A graph, and the (m,) arcs that lead from each edge's first node to its second.

    edges: (m, 2) int32, with no loops. capacities: (m, 2), in that direction and back.
    """
    links = adjacency(len(excess), edges)
    graph = Graph.empty(links, edges)
    is_forward = links.neighbour == edges[links.edge, 1]
    forward = np.empty(len(edges), np.int64)
    forward[links.edge[is_forward]] = np.flatnonzero(is_forward)
    graph.residual[forward] = capacities[:, 0]
    graph.residual[graph.reverse[forward]] = capacities[:, 1]
    graph.excess[:] = excess
    return graph, forward


@kernel
def _pair_arcs(edges: np.ndarray, next_arc: np.ndarray, reverse: np.ndarray) -> None:
    """A node's arcs are in the order of their edges, so each edge takes the next one at both of its ends."""
    for edge in range(len(edges)):
        one = unsigned(edges[edge, 0])
        other = unsigned(edges[edge, 1])
        reverse[next_arc[one]] = next_arc[other]
        reverse[next_arc[other]] = next_arc[one]
        next_arc[one] += 1
        next_arc[other] += 1


@inline
def arcs_of(graph: Graph, node: int) -> range:
    return few(graph.first[node], graph.first[node + 1])


@inline
def is_sparse(graph: Graph, nodes: np.ndarray) -> bool:
    n_unbalanced = 0
    for node in nodes:
        n_unbalanced += graph.excess[node] != 0
        if n_unbalanced > SPARSE * len(nodes):
            return False
    return True


@kernel
def transpose(graph: Graph, nodes: np.ndarray) -> None:
    """Exchange the source with the sink, and turn the arcs among `nodes` around. The cuts stay the same."""
    residual = graph.residual
    for node in nodes:
        graph.excess[node] = -graph.excess[node]
        for arc in arcs_of(graph, node):
            back = graph.reverse[arc]
            if arc < back and residual[arc] != residual[back]:
                residual[arc], residual[back] = residual[back], residual[arc]


@kernel
def preflow(graph: Graph, nodes: np.ndarray) -> None:
    """Pass each node's excess or deficit on to later neighbours as far as it fits, then back to earlier ones.

    The two cancel where they meet. That does most short paths for a fraction of a search's cost. Where
    they are sparse, it would only lead them astray.
    """
    if is_sparse(graph, nodes):
        return
    residual = graph.residual
    for turn in range(2 * len(nodes)):
        is_forward = turn < len(nodes)
        node = nodes[turn if is_forward else 2 * len(nodes) - 1 - turn]
        excess = graph.excess[node]
        if excess == 0:
            continue
        for arc in arcs_of(graph, node):
            other = graph.head[arc]
            back = graph.reverse[arc]
            if (other > node) == is_forward and residual[arc] + residual[back] > 0:
                flow = max(min(excess, residual[arc]), -residual[back])
                residual[arc] -= flow
                residual[back] += flow
                excess -= flow
                graph.excess[other] += flow
        graph.excess[node] = excess

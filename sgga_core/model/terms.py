"""An MRF's costs as kernels read them, exactly and in float64.

`rows.py` has a copy of the costs that is laid out for vector instructions.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.model.adjacency import Adjacency, links_of
from sgga_core.runtime.jit import inline, lazy_kernel
from sgga_core.runtime.short_loops import unsigned

TERM_WORK = 16  # about the operations that it takes to look up one cost


class Terms(NamedTuple):
    """Every cost of a model of n nodes, m edges and T tables, but its constant."""

    costs: np.ndarray  # float64: the nodes' costs, back to back
    first_cost: np.ndarray  # (n + 1,) int64: where each node's costs begin
    max_labels: int
    n_labels: np.ndarray  # (n,) int32
    edges: np.ndarray  # (m, 2) int32, the lower node first. No pair of nodes has two edges.
    weights: np.ndarray  # (m,) float64, of either sign
    table_index: np.ndarray  # (m,) int32
    values: np.ndarray  # float64: all tables back to back, each [label of the lower node, of the upper one]
    start: np.ndarray  # (T,) int64: where each table begins in `values`
    columns: np.ndarray  # (T,) int32: each table's row length


@inline
def node_cost(terms: Terms, node: int, label: int) -> float:
    return terms.costs[unsigned(terms.first_cost[node] + label)]


@inline
def arc_cost(terms: Terms, edge: int, arc: int, own_label: int, other_label: int) -> float:
    """An edge's cost, as seen from the node that `arc` leaves. The tables must be finite."""
    table = unsigned(terms.table_index[edge])
    leaves_upper_node = arc & 1
    row = other_label if leaves_upper_node else own_label
    column = own_label if leaves_upper_node else other_label
    entry = terms.start[table] + row * terms.columns[table] + column
    return terms.weights[edge] * terms.values[unsigned(entry)]


@inline
def pair_cost(terms: Terms, edge: int, lower_label: int, upper_label: int) -> float:
    """An edge's cost, given the labels of its lower and its upper node. Its table may be infinite."""
    if terms.weights[edge] == 0:  # not 0 * inf
        return 0.0
    return arc_cost(terms, edge, 0, lower_label, upper_label)


@inline
def table_walk(terms: Terms, edge: int, node: int) -> tuple[int, int, int]:
    """(origin, own, other): with label a at `node` and b at the far end, the edge's entry in `terms.values`
    is origin + own * a + other * b."""
    table = unsigned(terms.table_index[edge])
    columns = int(terms.columns[table])
    if terms.edges[edge, 0] == node:
        return terms.start[table], columns, 1
    return terms.start[table], 1, columns


@inline
def add_edge_costs(terms: Terms, edge: int, node: int, other_label: int, costs: np.ndarray) -> None:
    """Add to each of `node`'s labels what the edge costs when its far end has `other_label`."""
    origin, own, other = table_walk(terms, edge, node)
    weight = terms.weights[edge]
    for label in range(terms.n_labels[node]):
        costs[label] += weight * terms.values[unsigned(origin + own * label + other * other_label)]


@inline
def conditional_costs(terms: Terms, links: Adjacency, node: int, labels: np.ndarray, out: np.ndarray) -> None:
    """What each of a node's labels costs, given its neighbours' `labels` (eq. 4.6).

    A neighbour whose label is -1 is left out, with its edge.
    """
    for label in range(terms.n_labels[node]):
        out[label] = node_cost(terms, node, label)
    for link in links_of(links, node):
        edge = unsigned(links.edge[link])
        other_label = labels[unsigned(links.neighbour[link])]
        if other_label >= 0 and terms.weights[edge] != 0:
            add_edge_costs(terms, edge, node, other_label, out)


@lazy_kernel
def partial_energy(terms: Terms, labels: np.ndarray, start: int, stop: int) -> float:
    """What the nodes from `start` to `stop` cost, and a like share of the edges."""
    on_nodes = 0.0
    for node in range(unsigned(start), unsigned(stop)):
        on_nodes += node_cost(terms, node, labels[node])

    on_edges = 0.0
    n_nodes = len(labels)
    n_edges = len(terms.edges)
    has_one_table = len(terms.start) == 1  # the loop is compiled apart for this case, which needs no look-up
    columns = terms.columns[0] if has_one_table else 0
    for edge in range(unsigned(n_edges * start // n_nodes), unsigned(n_edges * stop // n_nodes)):
        lower_label = labels[unsigned(terms.edges[edge, 0])]
        upper_label = labels[unsigned(terms.edges[edge, 1])]
        if not has_one_table:
            on_edges += pair_cost(terms, edge, lower_label, upper_label)
        elif terms.weights[edge] != 0:
            on_edges += terms.weights[edge] * terms.values[unsigned(lower_label * columns + upper_label)]
    return on_nodes + on_edges

"""A model as kernels see it, and its energy.

Here and in other hot loops, an unsigned index spares numba's test for a negative one.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.kernels.jit import inline, kernel
from sgga_core.kernels.short_loops import few


class Terms(NamedTuple):
    """Every cost of a model but its constant. Each pair of nodes has at most one edge."""

    costs: np.ndarray  # float64: the nodes' costs back to back
    first_cost: np.ndarray  # (n + 1,) int64: where each node's costs begin
    max_labels: int
    n_labels: np.ndarray  # (n,) int32
    edges: np.ndarray  # (m, 2) int32, the lower node first
    weights: np.ndarray  # (m,) float64, of either sign
    table_index: np.ndarray  # (m,) int32
    values: np.ndarray  # float64: all tables back to back, row by row
    start: np.ndarray  # (T,) int64: where each table begins in `values`
    columns: np.ndarray  # (T,) int32: each table's row length


class Adjacency(NamedTuple):
    """Node p's links are first[p] .. first[p + 1] - 1, in the order of their edges."""

    first: np.ndarray  # (n + 1,) int64
    neighbour: np.ndarray  # (2m,) int32
    edge: np.ndarray  # (2m,) int32


@inline
def node_cost(terms: Terms, node: int, label: int) -> float:
    return terms.costs[np.uint64(terms.first_cost[node] + label)]


@inline
def pair_cost(terms: Terms, edge: int, lower_label: int, upper_label: int) -> float:
    """The cost of an edge, given the labels of its lower and its upper node."""
    weight, table = terms.weights[edge], np.uint32(terms.table_index[edge])
    if weight == 0:  # not 0 * inf
        return 0.0
    entry = terms.start[table] + lower_label * terms.columns[table] + upper_label
    return weight * terms.values[np.uint64(entry)]


@inline
def table_walk(terms: Terms, edge: int, node: int) -> tuple[int, int, int]:
    """(origin, own, other): with label a at `node`, the entry is values[origin + own * a + other * b]."""
    table = terms.table_index[edge]
    columns = np.int64(terms.columns[table])
    if terms.edges[edge, 0] == node:
        return terms.start[table], columns, 1  # type: ignore[return-value]
    return terms.start[table], 1, columns  # type: ignore[return-value]


@kernel
def energy(terms: Terms, labels: np.ndarray, start: int, stop: int) -> float:
    """What these nodes cost, and a like share of the edges."""
    unary_sum = pair_sum = 0.0
    for node in range(np.uint64(start), np.uint64(stop)):
        unary_sum += node_cost(terms, node, labels[node])
    shared = len(terms.start) == 1  # the loop is compiled apart for one table, which needs no look-ups
    columns = terms.columns[0] if shared else 0
    n, m = len(labels), len(terms.edges)
    for edge in range(np.uint64(m * start // n), np.uint64(m * stop // n)):
        lower, upper = labels[np.uint32(terms.edges[edge, 0])], labels[np.uint32(terms.edges[edge, 1])]
        if shared and terms.weights[edge] != 0:
            pair_sum += terms.weights[edge] * terms.values[np.uint64(lower * columns + upper)]
        elif not shared:
            pair_sum += pair_cost(terms, edge, lower, upper)
    return unary_sum + pair_sum


@kernel
def find_cheapest(
    costs: np.ndarray, first_cost: np.ndarray, labels: np.ndarray, least: np.ndarray, start: int, stop: int
) -> None:
    """These nodes' cheapest labels, the lowest on ties, and their costs."""
    for node in range(start, stop):
        first, best = first_cost[node], 0
        lowest = costs[np.uint64(first)]
        for label in range(1, first_cost[node + 1] - first):
            cost = costs[np.uint64(first + label)]
            best, lowest = label if cost < lowest else best, min(cost, lowest)
        labels[node], least[node] = best, lowest


@kernel
def copy_tables(
    values: np.ndarray, start: np.ndarray, shapes: np.ndarray, transposed: np.ndarray, out: np.ndarray
) -> None:
    """Write the tables that begin at `start` back to back. `shapes` are those of the copies."""
    at = 0
    for table in range(len(start)):
        rows, columns = np.int64(shapes[table, 0]), np.int64(shapes[table, 1])
        down, right = (1, rows) if transposed[table] else (columns, 1)
        for row in range(rows):
            for column in few(0, columns):
                out[np.uint64(at)] = values[np.uint64(start[table] + row * down + np.int64(column) * right)]
                at += 1


@kernel
def link(edges: np.ndarray, first: np.ndarray, neighbour: np.ndarray, edge_of_link: np.ndarray) -> None:
    """Fill an adjacency list. `first` comes as n + 2 zeros, of which the last is working room."""
    for edge in range(len(edges)):
        for end in range(2):
            first[np.uint32(edges[edge, end] + 2)] += 1
    begun = 0
    for node in range(len(first)):
        begun += first[node]
        first[node] = begun
    for edge in range(len(edges)):
        for end in range(2):
            cursor = np.uint32(edges[edge, end] + 1)
            at = np.uint64(first[cursor])
            neighbour[at], edge_of_link[at] = edges[edge, 1 - end], edge
            first[cursor] += 1


def adjacency(n_nodes: int, edges: np.ndarray) -> Adjacency:
    first = np.zeros(n_nodes + 2, np.int64)
    links = Adjacency(first[:-1], np.empty(edges.size, np.int32), np.empty(edges.size, np.int32))
    link(edges, first, links.neighbour, links.edge)
    return links


@kernel
def bandwidth(edges: np.ndarray, weights: np.ndarray) -> int:
    widest = 0
    for edge in range(len(edges)):
        widest = max(widest, (edges[edge, 1] - edges[edge, 0]) * (weights[edge] != 0))
    return widest


@kernel
def find_repeats(edges: np.ndarray, head: np.ndarray, seen: np.ndarray, original: np.ndarray) -> int:
    """Count the edges whose pair came before; original[e] becomes the pair's first edge, or else -1.

    Lower nodes come first. `head` and `seen` come as a -1 for each node. In place of a sort, the edges of
    each lower node are chained together through `original`.
    """
    for edge in range(len(edges) - 1, -1, -1):
        lower = np.uint32(edges[np.uint64(edge), 0])
        original[np.uint64(edge)], head[lower] = head[lower], edge
    count = 0
    for node in range(len(head)):
        following = head[node]
        while following >= 0:
            at = np.uint32(following)
            following, upper = original[at], np.uint32(edges[at, 1])
            if seen[upper] >= 0 and edges[np.uint32(seen[upper]), 0] == node:
                original[at], count = seen[upper], count + 1
            else:
                original[at], seen[upper] = -1, at
    return count


@kernel
def place_edges(edges: np.ndarray, place: np.ndarray, slot: np.ndarray, edge_at: np.ndarray) -> bool:
    """Sort edges by their step, place[upper] - place[lower]. False if one lies beyond `slot`.

    With an empty `edge_at`, set slot[step] to 1. Otherwise enter each edge at edge_at[slot[step], lower].
    """
    for edge in range(len(edges)):
        lower = np.uint32(edges[edge, 0])
        step = np.uint64(place[np.uint32(edges[edge, 1])] - place[lower])
        if step >= np.uint64(len(slot)):
            return False
        if len(edge_at):
            edge_at[slot[step], lower] = edge
        else:
            slot[step] = 1
    return True

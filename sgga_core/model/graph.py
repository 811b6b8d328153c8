"""A model as kernels see it, and its energy.

Here and in other hot loops, an unsigned index spares numba's test for a negative one.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.short_loops import few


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
def link(edges: np.ndarray, links: Adjacency, start: int, stop: int) -> None:
    """List these nodes' links. `first` comes as zeros, and first[p + 1] is node p's working room."""
    first, count, begun = links.first[start + 1 :], np.uint64(stop - start), 0
    ends = edges.reshape(-1)
    for end in range(np.uint64(len(ends))):
        cursor = np.uint64(ends[end] - start)
        if cursor < count:
            first[cursor] += 1
    for end in range(len(ends) if start else 0):
        begun += ends[end] < start
    for node in range(stop - start):
        first[node], begun = begun, begun + first[node]
    for end in range(np.uint64(len(ends))):
        cursor = np.uint64(ends[end] - start)
        if cursor < count:
            at = first[cursor]
            first[cursor] = at + 1
            links.neighbour[np.uint64(at)] = ends[end ^ np.uint64(1)]
            links.edge[np.uint64(at)] = end >> np.uint64(1)


@kernel
def survey(edges: np.ndarray, weights: np.ndarray, start: int, stop: int) -> tuple[int, int, float, float]:
    """`edges.Survey`, of these edges."""
    count, widest, least, most = 0, 0, 0.0, 0.0
    for edge in range(np.uint64(start), np.uint64(stop)):
        weight = weights[edge]
        count, widest = count + (weight != 0), max(widest, (edges[edge, 1] - edges[edge, 0]) * (weight != 0))
        if not least <= weight <= most:
            least, most = min(least, weight), max(most, weight)
    return count, widest, least, most


@kernel
def find_repeats(edges: np.ndarray, head: np.ndarray, seen: np.ndarray, original: np.ndarray) -> int:
    """Count the edges whose pair came before. If any, original[e] becomes the pair's first edge, or -1.

    Lower nodes come first. `head` and `seen` come as a -1 for each node. In place of a sort, the edges of
    each lower node are chained together through `original`.
    """
    rise = fall = True
    for edge in range(len(edges) - 1, -1, -1):
        lower, end = np.uint32(edges[np.uint64(edge), 0]), edges[np.uint64(edge), 1]
        following, head[lower] = head[lower], edge
        original[np.uint64(edge)] = following
        if following >= 0:
            step = edges[np.uint32(following), 1] - end
            rise, fall = rise & (step > 0), fall & (step < 0)
    if rise or fall:  # as in most lists: all chains are sorted
        return 0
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

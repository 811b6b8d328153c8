"""Tell what every labeling pays from what one labeling pays."""

from typing import NamedTuple

import numpy as np

from sgga_core.model.graph import Terms, node_cost, pair_cost
from sgga_core.runtime.jit import kernel

ROUNDING = 4 * np.finfo(float).eps  # of an entry: a rest below it is what the subtractions left


class Offsets(NamedTuple):
    """An entry is the sum of its table's `floor`, its row's and its column's `values`, and its `rest`."""

    values: np.ndarray
    start: np.ndarray  # (T,): where a table's rows begin in `values`; its columns follow
    rest: np.ndarray  # laid out like the tables
    spread: np.ndarray  # (T,): how much a table's rows' and columns' offsets differ
    rest_spread: np.ndarray  # (T,): its largest finite rest
    floor: np.ndarray  # (T,): its least entry


def split_tables(values: np.ndarray, start: np.ndarray, shapes: np.ndarray) -> Offsets:
    sides, count = shapes.sum(axis=1, dtype=np.int64), len(start)
    offsets = Offsets(np.empty(sides.sum()), np.cumsum(sides) - sides, values.copy(), *np.zeros((3, count)))
    _split(start.copy(), shapes.astype(np.int64), offsets)
    return offsets


@kernel
def _split(start: np.ndarray, shapes: np.ndarray, offsets: Offsets) -> None:
    rest = offsets.rest
    for table in range(len(start)):
        rows, columns, at, spread = shapes[table, 0], shapes[table, 1], offsets.start[table], 0.0
        for n_lines, step, length, stride in ((rows, columns, columns, 1), (columns, 1, rows, columns)):
            low, high = np.inf, -np.inf
            for line in range(n_lines):
                first, least = start[table] + line * step, np.inf
                for entry in range(first, first + length * stride, stride):
                    least = min(least, rest[entry])
                offsets.values[at], at = least, at + 1
                if least < np.inf:
                    low, high = min(low, least), max(high, least)
                    for entry in range(first, first + length * stride, stride):
                        rest[entry] -= least
            spread += max(0.0, high - low)
        widest, at = 0.0, offsets.start[table]
        for a in range(rows):
            for b in range(columns):
                entry, row, column = start[table] + a * columns + b, at + a, at + rows + b
                if rest[entry] < np.inf:
                    if rest[entry] <= ROUNDING * (abs(offsets.values[row]) + offsets.values[column]):
                        rest[entry] = 0
                    widest = max(widest, rest[entry])
        offsets.spread[table], offsets.rest_spread[table] = spread, widest
        offsets.floor[table] = np.inf
        for row in range(at, at + rows):
            offsets.floor[table] = min(offsets.floor[table], offsets.values[row])
        if offsets.floor[table] == np.inf:
            offsets.floor[table] = 0
        for row in range(at, at + rows):
            offsets.values[row] -= offsets.floor[table]


@kernel
def add_offsets(
    terms: Terms, shapes: np.ndarray, offsets: Offsets, moved: np.ndarray, costs: np.ndarray
) -> None:
    """Add the offsets of the `moved` tables to the nodes' `costs`."""
    for edge in range(len(terms.edges)):
        table, weight = terms.table_index[edge], terms.weights[edge]
        for end in range(2 if moved[table] and weight != 0 else 0):
            node, at = terms.edges[edge, end], offsets.start[table] + end * shapes[table, 0]
            for label in range(terms.n_labels[node]):
                costs[terms.first_cost[node] + label] += weight * offsets.values[at + label]


@kernel
def add_costs_paid(
    terms: Terms,
    labels: np.ndarray,
    nodes: np.ndarray,
    edges: np.ndarray,
    on_nodes: np.ndarray,
    on_edges: np.ndarray,
) -> None:
    for at, node in enumerate(nodes):
        on_nodes[at] += node_cost(terms, node, labels[node])
    for at, edge in enumerate(edges):
        on_edges[at] += pair_cost(terms, edge, labels[terms.edges[edge, 0]], labels[terms.edges[edge, 1]])

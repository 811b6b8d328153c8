"""Mean field: each node's distribution answers the costs that it expects from its neighbours'."""

from typing import Any

import numpy as np

from sgga_core.model.label_rows_kernels import (
    ATTRACTS,
    SAFE_COST,
    Rows,
    Tables,
    least,
    links,
    own,
    to_probabilities,
)
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.lane_math import logarithm
from sgga_core.runtime.lanes import if_less, load, magnitude, minimum, splat, store, total
from sgga_core.runtime.short_loops import vectors


@inline
def _field(rows: Rows, tables: Tables, probabilities: np.ndarray, node: int, at: int) -> Any:
    """The expected cost of a node's edges, for its labels from `at` on."""
    field = splat(probabilities, 0)
    for link in links(rows, node):
        other, table, weight = rows.neighbour[link], rows.inward[link], rows.weight[link]
        if weight == 0:
            continue
        first, size, cost = rows.first_cost[other], rows.n_labels[other], weight * tables.cap[table]
        if tables.potts[table] and size == rows.n_labels[node] and cost <= SAFE_COST:
            equal = load(probabilities, first + at)
            field = field + (splat(equal, 1) - equal if tables.potts[table] == ATTRACTS else equal) * cost
            continue
        for label in range(size):
            chance = probabilities[np.uint64(first + label)]
            if chance > 0:  # not 0 * inf
                row = load(tables.values, tables.start[table] + label * tables.columns[table] + at)
                field = field + row * chance * weight
    return field


@kernel
def sweep(
    rows: Rows,
    tables: Tables,
    probabilities: np.ndarray,
    stale: np.ndarray,
    costs: np.ndarray,
    tolerance: float,
) -> None:
    """Update each stale node. If it moves by more than `tolerance`, its neighbours become stale."""
    for node in range(len(stale)):
        if not stale[node]:
            continue
        size, first, stale[node] = np.int64(rows.n_labels[node]), rows.first_cost[node], False
        for at in vectors(0, size):
            expected = load(rows.unary, first + at) + _field(rows, tables, probabilities, node, at)
            store(costs, at, own(expected, size - at, np.inf))
        to_probabilities(costs, size)
        slack = splat(costs, 0)
        for at in vectors(0, size):
            old = load(probabilities, first + at)
            new = own(load(costs, at), size - at, old)
            store(probabilities, first + at, new)
            slack = minimum(slack, splat(costs, tolerance) - magnitude(new - old))
        if least(slack) < 0:
            for link in links(rows, node):
                stale[rows.neighbour[link]] = True


@kernel
def free_energy(rows: Rows, tables: Tables, probabilities: np.ndarray) -> float:
    """The expected energy less the entropy. It is never below -log Z."""
    result = 0.0
    for node in range(len(rows.n_labels)):
        size, first = np.int64(rows.n_labels[node]), rows.first_cost[node]
        for at in vectors(0, size):
            chance = own(load(probabilities, first + at), size - at, 0)
            costs = load(rows.unary, first + at) + _field(rows, tables, probabilities, node, at) * 0.5
            result += total(if_less(splat(chance, 0), chance, chance * (costs + logarithm(chance)), 0))
    return result

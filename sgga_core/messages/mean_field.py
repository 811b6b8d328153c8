"""Mean field: the independent nodes that come closest to the model. Their log Z is a lower bound.

Each node in turn takes the Boltzmann distribution of the costs that it expects, given its neighbours'
distributions. No such update can raise the free energy, so the bound holds wherever the run stops.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from sgga_core.driver.marginals import FindStart, Marginals, iteration_limit, reason_to_stop
from sgga_core.messages.log_sum import SAFE_COST, is_gentle_potts, widest_cost
from sgga_core.model.mrf import MRF
from sgga_core.model.rows import (
    Rows,
    first_lanes,
    lay_out_rows,
    least_of_lanes,
    row_links,
    to_probabilities,
    with_spare_lanes,
)
from sgga_core.runtime.context import Context
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.lane_math import logarithm
from sgga_core.runtime.lanes import if_less, load, magnitude, minimum, splat, store, total
from sgga_core.runtime.short_loops import unsigned, vectors

ITERATIONS = 1000  # by default. Near a phase transition, more would gain little.


def mean_field(
    mrf: MRF, temperature: float, run: Context, rng: Generator, find_start: FindStart, tolerance: float = 1e-4
) -> Marginals:
    rows = lay_out_rows(mrf, np.float64, 1 / temperature)
    probabilities = with_spare_lanes(len(mrf.costs), np.float64)
    scratch = with_spare_lanes(mrf.max_labels, np.float64)
    if widest_cost(mrf, temperature) > SAFE_COST:  # beside an undecided neighbour, no label might be left
        probabilities[mrf.first_cost[:-1] + find_start(mrf, run, rng)] = 1
    else:  # each node starts from its own costs alone
        no_edges = rows._replace(weight=np.zeros_like(rows.weight))
        _sweep(no_edges, probabilities, np.ones(mrf.n_nodes, bool), scratch, tolerance)

    is_active = np.ones(mrf.n_nodes, bool)
    n_sweeps = 0
    stopped = ""
    while not stopped:
        _sweep(rows, probabilities, is_active, scratch, tolerance)
        n_sweeps += 1
        stopped = reason_to_stop(run, not is_active.any(), n_sweeps >= iteration_limit(run, ITERATIONS))

    log_z = -(mrf.constant + mrf.analysis.least_energy) / temperature - _free_energy(rows, probabilities)
    flat = probabilities[: len(mrf.costs)]
    return Marginals("mean_field", flat, "estimate", log_z, "lower bound", stopped, n_sweeps, mrf)


@inline
def _field(rows: Rows, probabilities: np.ndarray, node: int, at: int) -> Any:
    """The expected cost of a node's edges, for its labels from `at` on."""
    field = splat(probabilities, 0)
    for link in row_links(rows, node):
        weight = rows.weight[link]
        if weight == 0:
            continue
        other = rows.neighbour[link]
        first = rows.first_cost[other]
        view = rows.views[unsigned(rows.link_view[link] ^ 1)]  # a row for each of the neighbour's labels
        if rows.n_labels[other] == rows.n_labels[node] and is_gentle_potts(view, weight):
            chance_equal = load(probabilities, first + at)
            chance_paid = splat(field, 1) - chance_equal if view.unit > 0 else chance_equal
            field = field + chance_paid * (weight * view.cap)
            continue
        for label in range(rows.n_labels[other]):
            chance = probabilities[unsigned(first + label)]
            if chance > 0:  # not 0 * inf
                field = field + load(rows.entries, view.start + label * view.stride + at) * chance * weight
    return field


@kernel
def _sweep(
    rows: Rows, probabilities: np.ndarray, is_active: np.ndarray, scratch: np.ndarray, tolerance: float
) -> None:
    """Update each active node. If it moves by more than `tolerance`, its neighbours become active.

    probabilities: laid out like `rows.unary`. is_active: (n,) bool. scratch: room for one node.
    """
    for node in range(len(is_active)):
        if not is_active[node]:
            continue
        is_active[node] = False
        size = np.int64(rows.n_labels[node])
        first = rows.first_cost[node]
        for at in vectors(0, size):
            expected = load(rows.unary, first + at) + _field(rows, probabilities, node, at)
            store(scratch, at, first_lanes(expected, size - at, np.inf))
        to_probabilities(scratch, size)

        slack = splat(scratch, 0)
        for at in vectors(0, size):
            old = load(probabilities, first + at)
            new = first_lanes(load(scratch, at), size - at, old)
            store(probabilities, first + at, new)
            slack = minimum(slack, splat(scratch, tolerance) - magnitude(new - old))
        if least_of_lanes(slack) < 0:
            for link in row_links(rows, node):
                is_active[rows.neighbour[link]] = True


@kernel
def _free_energy(rows: Rows, probabilities: np.ndarray) -> float:
    """The expected energy less the entropy. It is never below -log Z."""
    result = 0.0
    for node in range(len(rows.n_labels)):
        size = np.int64(rows.n_labels[node])
        first = rows.first_cost[node]
        for at in vectors(0, size):
            chance = first_lanes(load(probabilities, first + at), size - at, 0)
            # Each edge is met from both its ends.
            costs = load(rows.unary, first + at) + _field(rows, probabilities, node, at) * 0.5
            result += total(if_less(splat(chance, 0), chance, chance * (costs + logarithm(chance)), 0))
    return result

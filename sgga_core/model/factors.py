"""Any model's costs as the kernels for factors of any order read them. An MRF's factors are its edges."""

from typing import NamedTuple

import numpy as np

from sgga_core.runtime.jit import inline, lazy_kernel
from sgga_core.runtime.short_loops import few, unsigned


class Factors(NamedTuple):
    """Every cost of a model of n nodes and F factors of two or more nodes, but its constant.

    Factor f has the slots first_slot[f] to first_slot[f + 1] - 1, one for each node of its scope. It costs

        weights[f] * values[start[f] + the sum over its slots of strides[slot] * labels[nodes[slot]]],

    or nothing if its weight is 0. Factors share a table by having the same start.
    """

    costs: np.ndarray  # float64: the nodes' own costs, back to back
    first_cost: np.ndarray  # (n + 1,) int64: where each node's costs begin
    n_labels: np.ndarray  # (n,) int32
    first_slot: np.ndarray  # (F + 1,) int64
    nodes: np.ndarray  # (slots,) int32
    strides: np.ndarray  # (slots,) int64
    start: np.ndarray  # (F,) int64
    weights: np.ndarray  # (F,) float64
    values: np.ndarray  # float64: all tables back to back


def frozen(factors: Factors) -> Factors:
    """With every array read-only. To numba that is part of the type, so all models then share one kernel."""
    for array in factors:
        array.flags.writeable = False
    return factors


@inline
def slots_of(factors: Factors, factor: int) -> range:
    return few(factors.first_slot[factor], factors.first_slot[factor + 1])


@inline
def factor_entry(factors: Factors, factor: int, labels: np.ndarray) -> int:
    """Where a labeling's cost at a factor lies in `factors.values`."""
    entry = factors.start[factor]
    for slot in slots_of(factors, factor):
        entry += factors.strides[slot] * labels[unsigned(factors.nodes[slot])]
    return entry


@inline
def factor_cost(factors: Factors, factor: int, labels: np.ndarray) -> float:
    if factors.weights[factor] == 0:  # not 0 * inf
        return 0.0
    return factors.weights[factor] * factors.values[unsigned(factor_entry(factors, factor, labels))]


@lazy_kernel
def factor_costs(factors: Factors, chosen: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """What a labeling pays at each of the `chosen` factors."""
    costs = np.empty(len(chosen))
    for at in range(len(chosen)):
        costs[at] = factor_cost(factors, chosen[at], labels)
    return costs


def total_cost(factors: Factors, labels: np.ndarray) -> float:
    """A labeling's energy, without the model's constant."""
    on_nodes = factors.costs[factors.first_cost[:-1] + labels]
    on_factors = factor_costs(factors, np.arange(len(factors.start)), labels)
    return float(on_nodes.sum() + on_factors.sum())


class Incidence(NamedTuple):
    """The factors that each node is in. Node p's are factor[first[p] : first[p + 1]], in ascending order.

    Factors of weight 0 are left out.
    """

    first: np.ndarray  # (n + 1,) int64
    factor: np.ndarray  # int32


def incidence_of(factors: Factors) -> Incidence:
    incidence = Incidence(
        np.zeros(len(factors.n_labels) + 1, np.int64), np.empty(len(factors.nodes), np.int32)
    )
    _list_factors(factors, incidence)
    return incidence


@lazy_kernel
def _list_factors(factors: Factors, incidence: Incidence) -> None:
    """A counting sort. first[p] counts node p's factors, points past them, and then moves back over them."""
    first = incidence.first
    for factor in range(len(factors.start)):
        if factors.weights[factor] != 0:
            for slot in slots_of(factors, factor):
                first[unsigned(factors.nodes[slot])] += 1
    for node in range(1, len(first)):
        first[node] += first[node - 1]
    for factor in range(len(factors.start) - 1, -1, -1):
        if factors.weights[factor] != 0:
            for slot in slots_of(factors, factor):
                node = unsigned(factors.nodes[slot])
                first[node] -= 1
                incidence.factor[unsigned(first[node])] = factor


@inline
def links_to_factors(incidence: Incidence, node: int) -> range:
    """Where a node's factors are in `incidence.factor`."""
    return few(incidence.first[node], incidence.first[node + 1])

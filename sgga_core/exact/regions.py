"""Cut some nodes out of a model, given the labels of the rest. The work is in proportion to the region."""

import numpy as np

from sgga_core.model.base import Labels
from sgga_core.model.factors import Factors, Incidence, frozen, links_to_factors, slots_of
from sgga_core.runtime.jit import inline, lazy_kernel

OUTSIDE = -1


def region_factors(factors: Factors, incidence: Incidence, region: np.ndarray, labels: Labels) -> Factors:
    """All the terms that touch the region, as a model whose node i is region[i]. It shares their tables.

    region: int64, ascending, with no node twice. labels: of all nodes; only those outside the region are
    read.
    """
    fields = *_cut_out(factors, incidence, region, labels), factors.values
    return frozen(Factors(*fields))


@inline
def _position_in(region: np.ndarray, node: int) -> int:
    """By bisection, which needs no array as large as the model."""
    low = 0
    high = len(region) - 1
    while low < high:
        middle = (low + high) // 2
        if region[middle] < node:
            low = middle + 1
        else:
            high = middle
    return low if region[low] == node else OUTSIDE


@inline
def _has_earlier_node(factors: Factors, factor: int, region: np.ndarray, position: int) -> bool:
    for slot in slots_of(factors, factor):  # noqa: SIM110, since numba has no `any`
        if factors.nodes[slot] < region[position] and _position_in(region, factors.nodes[slot]) != OUTSIDE:
            return True
    return False


@lazy_kernel
def _cut_out(
    factors: Factors, incidence: Incidence, region: np.ndarray, labels: Labels
) -> tuple[np.ndarray, ...]:
    """The fields of the region's `Factors`, but for the values."""
    n_labels = np.empty(len(region), np.int32)
    first_cost = np.zeros(len(region) + 1, np.int64)
    most_slots = 0
    for position in range(len(region)):
        n_labels[position] = factors.n_labels[region[position]]
        first_cost[position + 1] = first_cost[position] + n_labels[position]
        most_slots += incidence.first[region[position] + 1] - incidence.first[region[position]]

    costs = np.empty(first_cost[-1])
    first_slot = np.zeros(most_slots + 1, np.int64)
    nodes = np.empty(most_slots, np.int32)
    strides = np.empty(most_slots, np.int64)
    start = np.empty(most_slots, np.int64)
    weights = np.empty(most_slots)
    n_kept = 0
    for position in range(len(region)):
        node = region[position]
        own_costs = costs[first_cost[position] : first_cost[position + 1]]
        for label in range(len(own_costs)):
            own_costs[label] = factors.costs[factors.first_cost[node] + label]

        for link in links_to_factors(incidence, node):
            factor = incidence.factor[link]
            if _has_earlier_node(factors, factor, region, position):  # it was taken there
                continue
            entry = factors.start[factor]
            first = first_slot[n_kept]
            end = first
            for slot in slots_of(factors, factor):
                other = _position_in(region, factors.nodes[slot])
                if other == OUTSIDE:
                    entry += factors.strides[slot] * labels[factors.nodes[slot]]
                else:
                    nodes[end] = other
                    strides[end] = factors.strides[slot]
                    end += 1
            if end == first + 1:
                for label in range(len(own_costs)):
                    own_costs[label] += (
                        factors.weights[factor] * factors.values[entry + strides[first] * label]
                    )
            else:
                start[n_kept] = entry
                weights[n_kept] = factors.weights[factor]
                n_kept += 1
                first_slot[n_kept] = end

    n_slots = first_slot[n_kept]
    of_slots = first_slot[: n_kept + 1], nodes[:n_slots], strides[:n_slots]
    return (costs, first_cost, n_labels, *of_slots, start[:n_kept], weights[:n_kept])

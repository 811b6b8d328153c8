"""Strike out labels that no labeling of finite energy has, by generalised arc consistency (Mackworth, 1977).

A label goes if its own cost forbids it, as evidence does, or if some factor forbids it whatever the other
nodes do. A node with one label left is *fixed*. It joins no others, so the graph gets thinner.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.model.factors import Factors, Incidence, links_to_factors, slots_of
from sgga_core.runtime.jit import inline, lazy_kernel, subroutine

# Pruning ends after reading so many entries of tables, about a second's worth. What it leaves is still right.
MOST_ENTRIES = 2**28


class Domains(NamedTuple):
    """The labels that each node may still take. A *digit* is a position in a node's list of them."""

    counts: np.ndarray  # (n,) int64
    labels: np.ndarray  # int32, laid out like the nodes' costs: each node's list comes first in its place


@inline
def label_at(factors: Factors, domains: Domains, node: int, digit: int) -> int:
    return domains.labels[factors.first_cost[node] + digit]


def pruned(
    factors: Factors, incidence: Incidence, big_m: float, spared: np.ndarray | None = None
) -> Domains | None:
    """The labels that are left, or None if a node has none, so that no labeling is finite.

    big_m: a cost that is this far above its term's least forbids, as an infinite one does.
    spared: (n,) int32, a labeling whose labels stay whatever they cost.
    """
    n_nodes = len(factors.n_labels)
    domains = Domains(np.empty(n_nodes, np.int64), np.empty(len(factors.costs), np.int32))
    if spared is None:
        spared = np.full(n_nodes, -1, np.int32)
    return domains if _prune(factors, incidence, float(big_m), spared, domains) else None


@lazy_kernel
def _prune(
    factors: Factors, incidence: Incidence, big_m: float, spared: np.ndarray, domains: Domains
) -> bool:
    """Fill in `domains`. Returns whether each node has a label left."""
    for node in range(len(domains.counts)):
        if not _keep_allowed_labels(factors, node, big_m, spared[node], domains):
            return False

    n_factors = len(factors.start)
    thresholds = np.empty(n_factors)
    is_hard = np.zeros(n_factors, np.bool_)
    _find_hard_factors(factors, big_m, thresholds, is_hard)

    # The factors that wait to be revised, on a stack.
    is_waiting = is_hard.copy()
    waiting = np.empty(n_factors, np.int64)
    n_waiting = 0
    for factor in range(n_factors):
        waiting[n_waiting] = factor
        n_waiting += is_hard[factor]

    digits = np.zeros(len(domains.counts), np.int64)
    is_supported = np.zeros(len(factors.costs), np.bool_)
    n_read = 0
    while n_waiting > 0 and n_read < MOST_ENTRIES:
        n_waiting -= 1
        factor = waiting[n_waiting]
        n_read += _mark_supports(factors, factor, thresholds[factor], domains, digits, is_supported)
        for slot in slots_of(factors, factor):
            node = factors.nodes[slot]
            if not _drop_unsupported(factors, node, spared[node], domains, is_supported):
                continue
            if domains.counts[node] == 0:
                return False
            for link in links_to_factors(incidence, node):
                other = incidence.factor[link]
                if is_hard[other] and not is_waiting[other]:
                    is_waiting[other] = True
                    waiting[n_waiting] = other
                    n_waiting += 1
        is_waiting[factor] = False
    return True


@inline
def _keep_allowed_labels(factors: Factors, node: int, big_m: float, spared: int, domains: Domains) -> bool:
    """List the labels that a node's own costs allow. Returns whether there are any."""
    first = factors.first_cost[node]
    costs = factors.costs[first : factors.first_cost[node + 1]]
    least = np.inf
    for cost in costs:
        least = min(least, cost)
    count = 0
    for label in range(len(costs)):
        if costs[label] - least < big_m or label == spared:
            domains.labels[first + count] = label
            count += 1
    domains.counts[node] = count
    return count > 0


@subroutine
def _find_hard_factors(factors: Factors, big_m: float, thresholds: np.ndarray, is_hard: np.ndarray) -> None:
    """Enter the cost from which each factor forbids, and whether it has such a cost. Both are (F,)."""
    last_span = (-1, -1)  # factors in a row that share a table read it once
    least = 0.0
    greatest = 0.0
    for factor in range(len(factors.start)):
        weight = factors.weights[factor]
        if weight == 0:
            continue
        start = factors.start[factor]
        stop = start + 1
        for slot in slots_of(factors, factor):
            stop += factors.strides[slot] * (factors.n_labels[factors.nodes[slot]] - 1)
        if (start, stop) != last_span:
            last_span = (start, stop)
            least = np.inf
            greatest = -np.inf
            for value in factors.values[start:stop]:
                least = min(least, value)
                greatest = max(greatest, value)
        thresholds[factor] = min(weight * least, weight * greatest) + big_m
        is_hard[factor] = max(weight * least, weight * greatest) >= thresholds[factor]


@subroutine
def _mark_supports(
    factors: Factors,
    factor: int,
    threshold: float,
    domains: Domains,
    digits: np.ndarray,
    is_supported: np.ndarray,
) -> int:
    """Mark the digits that occur in a combination which the factor allows. Returns the number of all of them.

    digits: (n,), all 0 before and after. is_supported: laid out like `domains.labels`.
    """
    n_combinations = 0
    is_done = False
    while not is_done:
        n_combinations += 1
        entry = factors.start[factor]
        for slot in slots_of(factors, factor):
            node = factors.nodes[slot]
            entry += factors.strides[slot] * label_at(factors, domains, node, digits[node])
        if factors.weights[factor] * factors.values[entry] < threshold:
            for slot in slots_of(factors, factor):
                node = factors.nodes[slot]
                is_supported[factors.first_cost[node] + digits[node]] = True

        is_done = True  # unless the digits can count on, as an odometer does
        for slot in slots_of(factors, factor):
            node = factors.nodes[slot]
            digits[node] += 1
            if digits[node] < domains.counts[node]:
                is_done = False
                break
            digits[node] = 0
    return n_combinations


@inline
def _drop_unsupported(
    factors: Factors, node: int, spared: int, domains: Domains, is_supported: np.ndarray
) -> bool:
    """Keep a node's marked labels, and clear the marks. Returns whether any label went."""
    first = factors.first_cost[node]
    n_before = domains.counts[node]
    n_kept = 0
    for at in range(first, first + n_before):
        if is_supported[at] or domains.labels[at] == spared:
            domains.labels[first + n_kept] = domains.labels[at]
            n_kept += 1
        is_supported[at] = False
    domains.counts[node] = n_kept
    return n_kept < n_before

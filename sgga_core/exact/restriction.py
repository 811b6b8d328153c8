"""Copy some nodes of a model, with their allowed labels only, into tables that a search may change."""

from typing import NamedTuple

import numpy as np

from sgga_core.model.base import Model
from sgga_core.model.factors import Factors, frozen, slots_of
from sgga_core.runtime.jit import inline, kernel, subroutine
from sgga_core.runtime.short_loops import unsigned

OUTSIDE = -1
FREE = -1
# Components with at most 2^TINY_BITS labelings share a group, which saves the calls for each. More could put
# hard ones together.
TINY_BITS = 16
COPY_WORK = 16  # about the operations that it takes to copy one cost

_NO_MESSAGES = np.empty(0)
_NO_STARTS = np.empty(0, np.int64)
_NO_LABELS = np.empty(0, np.int32)


class Source(NamedTuple):
    """What is copied from. Each message, if there are any, moves from its factor to its node."""

    factors: Factors
    node_limit: np.ndarray  # (n,) the cost from which a label is forbidden
    factor_limit: np.ndarray  # (F,) the same for an entry of a table
    messages: np.ndarray = _NO_MESSAGES
    message_start: np.ndarray = _NO_STARTS  # (slots,) where the message into each slot's node begins
    held: np.ndarray = _NO_LABELS  # (n,) the only label that each node may take, or FREE


class Restriction(NamedTuple):
    """Each factor has a table of its own, of weight 1. Each term's least cost is 0, and inf forbids."""

    factors: Factors  # its costs and values are read-only views of the next two
    costs: np.ndarray
    values: np.ndarray
    old_labels: np.ndarray  # int32, laid out like `costs`: what each label was called in the source
    constant: float  # what was taken out of the terms. It is inf if one of them forbids everything.


def source_of(model: Model) -> Source:
    """A big M turns back into infinity."""
    least_of_factors, _ = model.analysis.factor_ranges(slice(None))
    return Source(model.factor_terms, model.least_costs + model.big_m, least_of_factors + model.big_m)


def table_sizes(factors: Factors, counts: np.ndarray) -> np.ndarray:
    """(F,) float64: the entries of each factor's table, if each node has `counts` labels."""
    return np.multiply.reduceat(counts[factors.nodes], factors.first_slot[:-1], dtype=float)


def restricted(
    source: Source, nodes: np.ndarray, chosen: np.ndarray, position: np.ndarray, constant: float = 0
) -> Restriction:
    """The model of these nodes and the `chosen` factors. Each factor takes its least over any other nodes.

    If those have one allowed label, that is exact. Otherwise it is a relaxation: no cost is above the truth.
    position: (n,) where each node of the chosen factors is in `nodes`, or OUTSIDE.
    """
    taken_out, old_labels, fields = _copy(source, nodes, chosen, position)
    factors = frozen(Factors(*(field.view() for field in fields)))
    return Restriction(factors, fields[0], fields[-1], old_labels, constant + taken_out)


@inline
def _is_allowed(source: Source, node: int, label: int) -> bool:
    if len(source.held) and source.held[node] != FREE:
        return label == source.held[node]
    return source.factors.costs[source.factors.first_cost[node] + label] < source.node_limit[node]


@inline
def _message(source: Source, slot: int, label: int) -> float:
    return source.messages[source.message_start[slot] + label] if len(source.messages) else 0.0


@subroutine
def _lower_to_zero(costs: np.ndarray) -> float:
    """Subtract the least cost from all, and return it."""
    least = np.inf
    for cost in costs:
        least = min(least, cost)
    if least < np.inf:
        for at in range(len(costs)):
            costs[at] -= least
    return least


@kernel
def _copy(
    source: Source, nodes: np.ndarray, chosen: np.ndarray, position: np.ndarray
) -> tuple[float, np.ndarray, tuple[np.ndarray, ...]]:
    """The constant, the old labels, and the fields of the new `Factors`."""
    old = source.factors
    n_labels = np.zeros(len(nodes), np.int32)
    first_cost = np.zeros(len(nodes) + 1, np.int64)
    for new in range(len(nodes)):
        for label in range(old.n_labels[nodes[new]]):
            n_labels[new] += _is_allowed(source, nodes[new], label)
        first_cost[new + 1] = first_cost[new] + n_labels[new]

    costs = np.empty(first_cost[-1])
    old_labels = np.empty(first_cost[-1], np.int32)
    at = 0
    for node in nodes:
        for label in range(old.n_labels[node]):
            if _is_allowed(source, node, label):
                costs[at] = old.costs[old.first_cost[node] + label]
                old_labels[at] = label
                at += 1

    most_slots = 0
    most_values = 0
    for factor in chosen:
        size = 1
        for slot in slots_of(old, factor):
            most_slots += 1
            if position[old.nodes[slot]] != OUTSIDE:
                size *= n_labels[position[old.nodes[slot]]]
        most_values += size

    first_slot = np.zeros(len(chosen) + 1, np.int64)
    scopes = np.empty(most_slots, np.int32)
    strides = np.empty(most_slots, np.int64)
    start = np.zeros(len(chosen) + 1, np.int64)
    values = np.full(most_values, np.inf)
    labels = np.zeros(most_slots, np.int64)
    steps = np.zeros(most_slots, np.int64)
    constant = 0.0
    n_kept = 0
    for factor in chosen:
        first = first_slot[n_kept]
        end = first
        size = 1
        for axis in range(old.first_slot[factor + 1] - old.first_slot[factor]):
            slot = old.first_slot[factor] + axis
            new = position[old.nodes[slot]]
            steps[axis] = 0
            if new != OUTSIDE:
                for at in range(first_cost[new], first_cost[new + 1]):
                    costs[at] += _message(source, slot, old_labels[at])
                scopes[end] = new
                strides[end] = size
                steps[axis] = size
                size *= n_labels[new]
                end += 1

        table = values[start[n_kept] : start[n_kept] + size]
        _fill_table(source, factor, steps, labels, table)
        constant += _lower_to_zero(table)
        if end - first >= 2:
            n_kept += 1
            first_slot[n_kept] = end
            start[n_kept] = start[n_kept - 1] + size
            continue
        for at in range(size):  # the table is no factor any more, so the next takes its place
            if end > first:
                costs[first_cost[scopes[first]] + at] += table[at]
            table[at] = np.inf

    for new in range(len(nodes)):
        constant += _lower_to_zero(costs[first_cost[new] : first_cost[new + 1]])
    n_slots = first_slot[n_kept]
    of_slots = first_slot[: n_kept + 1], scopes[:n_slots], strides[:n_slots]
    of_factors = start[:n_kept], np.full(n_kept, 1.0), values[: start[n_kept]]
    return constant, old_labels, (costs, first_cost, n_labels, *of_slots, *of_factors)


@subroutine
def _fill_table(
    source: Source, factor: int, steps: np.ndarray, labels: np.ndarray, table: np.ndarray
) -> None:
    """Lower each entry of the new table to the old entries that belong to it, a row of those at a time.

    steps: each axis's stride in the new table, or 0. labels: scratch, all 0 before and after.
    """
    old = source.factors
    first = old.first_slot[factor]
    order = old.first_slot[factor + 1] - first
    target = 0  # of the row in the new table. It counts only allowed labels.
    is_done = False
    while not is_done:
        origin = old.start[factor]
        moved = 0.0
        is_allowed = True
        for axis in range(1, order):
            origin += old.strides[first + axis] * labels[axis]
            moved += _message(source, first + axis, labels[axis])
            is_allowed &= _is_allowed(source, old.nodes[first + axis], labels[axis])

        at = target
        for label in range(old.n_labels[old.nodes[first]] if is_allowed else 0):
            if _is_allowed(source, old.nodes[first], label):
                cost = old.weights[factor] * old.values[unsigned(origin + old.strides[first] * label)]
                if cost < source.factor_limit[factor]:
                    table[at] = min(table[at], cost - moved - _message(source, first, label))
                at += steps[0]

        is_done = True  # unless the labels can count on, as an odometer does
        for axis in range(1, order):
            node = old.nodes[first + axis]
            target += steps[axis] * _is_allowed(source, node, labels[axis])
            labels[axis] += 1
            if labels[axis] < old.n_labels[node]:
                is_done = False
                break
            labels[axis] = 0
            for label in range(old.n_labels[node]):
                target -= steps[axis] * _is_allowed(source, node, label)


def components(
    factors: Factors, is_free: np.ndarray, bits: np.ndarray
) -> tuple[list[tuple[np.ndarray, np.ndarray]], np.ndarray]:
    """Group the free nodes so that no factor joins two groups. Returns (nodes, factors) for each group.

    The first group has all other nodes, and the factors with no free node. Also returns the `position` that
    `restricted` takes. bits: (n,) the base-2 logarithm of each node's label count.
    """
    group_of_node, group_of_factor = _find_groups(factors, is_free, bits)
    n_groups = group_of_node.max() + 1
    nodes = _grouped(group_of_node, n_groups)
    position = np.full(len(is_free), OUTSIDE)
    for members in nodes[1:]:
        position[members] = np.arange(len(members))
    return list(zip(nodes, _grouped(group_of_factor, n_groups), strict=True)), position


def _grouped(groups: np.ndarray, n_groups: int) -> list[np.ndarray]:
    ends = np.bincount(groups, minlength=n_groups).cumsum()
    return np.split(np.argsort(groups, kind="stable"), ends[:-1])


@inline
def _root_of(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def _find_groups(factors: Factors, is_free: np.ndarray, bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's group and each factor's, by union-find."""
    n_nodes = len(is_free)
    parent = np.arange(n_nodes)
    member = np.full(len(factors.start), OUTSIDE)  # a free node of each factor
    for factor in range(len(factors.start)):
        for slot in slots_of(factors, factor):
            node = factors.nodes[slot]
            if is_free[node] and factors.weights[factor] != 0:
                if member[factor] != OUTSIDE:
                    parent[_root_of(parent, node)] = _root_of(parent, member[factor])
                member[factor] = node

    total_bits = np.zeros(n_nodes)
    for node in range(n_nodes):
        total_bits[_root_of(parent, node)] += bits[node]
    group_of_node = np.zeros(n_nodes, np.int64)
    n_groups = 1
    group_of_tiny = 0
    for node in range(n_nodes):
        if is_free[node] and parent[node] == node:
            is_tiny = total_bits[node] <= TINY_BITS
            if is_tiny and group_of_tiny:
                group_of_node[node] = group_of_tiny
                continue
            group_of_node[node] = n_groups
            group_of_tiny = n_groups if is_tiny else group_of_tiny
            n_groups += 1
    for node in range(n_nodes):
        group_of_node[node] = group_of_node[_root_of(parent, node)]
    group_of_factor = np.zeros(len(member), np.int64)
    for factor in range(len(member)):
        if member[factor] != OUTSIDE:
            group_of_factor[factor] = group_of_node[member[factor]]
    return group_of_node, group_of_factor

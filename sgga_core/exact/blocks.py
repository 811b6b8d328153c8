"""Make one block of a bucket's table by adding up its inputs, and reduce it over the labels of its node.

An *input* is a factor or a message, numbered as in `Tree.inputs`. `buckets.py` says what a block is.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from sgga_core.exact.buckets import (
    CONTIGUOUS,
    REPEATED,
    SCATTERED,
    UNIFORM,
    Layout,
    Tree,
    input_numbers,
    separator_slots,
)
from sgga_core.exact.pruning import Domains, label_at
from sgga_core.model.factors import Factors, slots_of
from sgga_core.runtime.jit import inline, subroutine
from sgga_core.runtime.lane_math import logarithm, odds
from sgga_core.runtime.lanes import LANES, load, store
from sgga_core.runtime.short_loops import unsigned


class Tables(NamedTuple):
    """A model's costs and its buckets' messages, and a current labeling at which to read them."""

    factors: Factors
    domains: Domains
    tree: Tree
    layout: Layout
    scale: float  # multiplies the model's costs: 1 / temperature
    messages: np.ndarray
    digits: np.ndarray  # (n,) int64: each node's label, as a position in its domain. All 0 between buckets.


class Scratch(NamedTuple):
    """A block has a row for each label of the bucket's node. Each array has LANES entries to spare."""

    repeated: np.ndarray  # a block: the node's own costs, and the repeated inputs
    block: np.ndarray
    least: np.ndarray  # a row
    sums: np.ndarray  # a row
    offsets: np.ndarray  # int64: a row for any repeated input, then one for each scattered input


@inline
def entry_of(tables: Tables, table: int) -> int:
    """Where an input's cost at the current digits lies: in the factors' values, or in the messages."""
    factors = tables.factors
    bucket = table - len(factors.start)
    if bucket >= 0:
        entry = tables.layout.message_start[bucket]
        for slot in separator_slots(tables.tree, bucket):
            entry += tables.layout.strides[slot] * tables.digits[unsigned(tables.tree.separator[slot])]
        return entry
    entry = factors.start[table]
    for slot in slots_of(factors, table):
        node = factors.nodes[slot]
        entry += factors.strides[slot] * label_at(factors, tables.domains, node, tables.digits[node])
    return entry


@inline
def cost_of(tables: Tables, table: int) -> float:
    """An input's cost at the current digits."""
    entry = unsigned(entry_of(tables, table))
    if table >= len(tables.factors.start):
        return tables.messages[entry]
    return tables.scale * tables.factors.weights[table] * tables.factors.values[entry]


@inline
def own_cost_place(tables: Tables, node: int, digit: int) -> int:
    return tables.factors.first_cost[node] + label_at(tables.factors, tables.domains, node, digit)


@inline
def set_outer_digits(tables: Tables, bucket: int, block: int) -> None:
    for slot in range(tables.layout.first_inner[bucket] - 1, tables.tree.first_slot[bucket] - 1, -1):
        node = tables.tree.separator[slot]
        tables.digits[node] = block % tables.domains.counts[node]
        block //= tables.domains.counts[node]


@subroutine
def list_offsets(tables: Tables, bucket: int, table: int, offsets: np.ndarray) -> None:
    """How far each entry of a row lies in an input from the row's first entry."""
    origin = entry_of(tables, table)
    offsets[0] = 0
    n_listed = 1
    for slot in range(tables.tree.first_slot[bucket + 1] - 1, tables.layout.first_inner[bucket] - 1, -1):
        node = tables.tree.separator[slot]
        for digit in range(1, tables.domains.counts[node]):
            tables.digits[node] = digit
            step = entry_of(tables, table) - origin
            for at in range(n_listed):
                offsets[unsigned(digit * n_listed + at)] = offsets[at] + step
        tables.digits[node] = 0
        n_listed *= tables.domains.counts[node]


@inline
def _add_scattered(tables: Tables, table: int, offsets: np.ndarray, costs: np.ndarray) -> None:
    """Add an input to a row of costs."""
    origin = entry_of(tables, table)
    if table >= len(tables.factors.start):
        for at in range(len(costs)):
            costs[at] += tables.messages[unsigned(origin + offsets[at])]
    else:
        weight = tables.scale * tables.factors.weights[table]
        for at in range(len(costs)):
            costs[at] += weight * tables.factors.values[unsigned(origin + offsets[at])]


@subroutine
def begin_bucket(tables: Tables, scratch: Scratch, bucket: int) -> None:
    """Add up what all of a bucket's blocks have in common, and list the offsets of its scattered inputs."""
    node = tables.tree.order[bucket]
    row = tables.layout.row[bucket]
    for digit in range(tables.domains.counts[node]):
        own_cost = tables.scale * tables.factors.costs[own_cost_place(tables, node, digit)]
        for at in range(row):
            scratch.repeated[unsigned(digit * row + at)] = own_cost

    n_scattered = 0
    for number in input_numbers(tables.tree, bucket):
        table = tables.tree.inputs[number]
        if tables.layout.kinds[number] == SCATTERED:
            n_scattered += 1
            list_offsets(tables, bucket, table, scratch.offsets[n_scattered * row :])
        elif tables.layout.kinds[number] == REPEATED:
            list_offsets(tables, bucket, table, scratch.offsets)
            for digit in range(tables.domains.counts[node]):
                tables.digits[node] = digit
                _add_scattered(
                    tables, table, scratch.offsets, scratch.repeated[digit * row : (digit + 1) * row]
                )
            tables.digits[node] = 0


@subroutine
def make_block(tables: Tables, scratch: Scratch, bucket: int, block: int) -> None:
    """Add up a bucket's inputs over one block."""
    node = tables.tree.order[bucket]
    row = tables.layout.row[bucket]
    set_outer_digits(tables, bucket, block)
    for digit in range(tables.domains.counts[node]):
        tables.digits[node] = digit
        uniform_cost = 0.0
        for number in input_numbers(tables.tree, bucket):
            if tables.layout.kinds[number] == UNIFORM:
                uniform_cost += cost_of(tables, tables.tree.inputs[number])
        costs = scratch.block[digit * row : (digit + 1) * row]
        repeated = scratch.repeated[digit * row :]
        for at in range(row):
            costs[at] = repeated[at] + uniform_cost

        n_scattered = 0
        for number in input_numbers(tables.tree, bucket):
            table = tables.tree.inputs[number]
            if tables.layout.kinds[number] == CONTIGUOUS:
                message = tables.messages[entry_of(tables, table) :]
                for at in range(row):
                    costs[at] += message[at]
            elif tables.layout.kinds[number] == SCATTERED:
                n_scattered += 1
                _add_scattered(tables, table, scratch.offsets[n_scattered * row :], costs)
    tables.digits[node] = 0
    set_outer_digits(tables, bucket, 0)


@subroutine
def find_least(scratch: Scratch, n_labels: int, row: int) -> None:
    """The minimum of the block's rows."""
    least = scratch.least
    for at in range(row):
        least[at] = scratch.block[at]
    for digit in range(1, n_labels):
        costs = scratch.block[digit * row :]
        for at in range(row):
            least[at] = costs[at] if costs[at] < least[at] else least[at]


@subroutine
def turn_into_odds(scratch: Scratch, n_labels: int, row: int) -> None:
    """Replace the block's costs by exp(least - cost), and sum its rows."""
    for digit in range(n_labels):
        costs = scratch.block[digit * row :]
        for at in range(row):
            costs[at] -= scratch.least[at]
    _take_odds(scratch.block, n_labels * row)
    for at in range(row):
        scratch.sums[at] = scratch.block[at]
    for digit in range(1, n_labels):
        chances = scratch.block[digit * row :]
        for at in range(row):
            scratch.sums[at] += chances[at]


@subroutine
def take_off_log_sums(scratch: Scratch, message: np.ndarray, row: int) -> None:
    """Turn a row of minima into soft minima, after `turn_into_odds`."""
    _take_logarithms(scratch.sums, row)
    for at in range(row):
        message[at] -= scratch.sums[at]


# The interpreter takes exp and log from numpy. Compiled code takes them LANES at a time, and so runs on past
# `count`. Both give odds of 0 for the NaN of inf - inf, and a finite logarithm of 0.
_NO_ALLOCATION: Any = {"_nrt": False}  # as in a subroutine


def _take_odds(costs: np.ndarray, count: int) -> None:
    costs[:count] = np.fmax(np.exp(-costs[:count]), 0)


def _take_logarithms(sums: np.ndarray, count: int) -> None:
    sums[:count] = np.log(np.maximum(sums[:count], 1))


@overload(_take_odds, jit_options=_NO_ALLOCATION)
def _take_odds_in_lanes(costs: Any, count: Any) -> Any:
    def take(costs: Any, count: Any) -> None:
        for at in range(0, count, LANES):
            store(costs, at, odds(load(costs, at)))

    return take


@overload(_take_logarithms, jit_options=_NO_ALLOCATION)
def _take_logarithms_in_lanes(sums: Any, count: Any) -> Any:
    def take(sums: Any, count: Any) -> None:
        for at in range(0, count, LANES):
            store(sums, at, logarithm(load(sums, at)))

    return take

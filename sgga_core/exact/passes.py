"""The two passes over the buckets.

The *upward* pass makes each bucket's message: the minimum of its table over its own node's labels, or the
soft minimum, -log sum exp(-cost). Tables hold costs in both cases, so nothing underflows at any temperature.

The *downward* pass follows a summing one, in reverse. A bucket's table gives the probability of its node
given its separator. Times the probability of the separator, which its parent has left in place of the
message, that is the joint probability of all its nodes. Summed onto each input, it is the probability of that
input's nodes.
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
from sgga_core.runtime.jit import inline, lazy_kernel, subroutine
from sgga_core.runtime.lane_math import logarithm, odds
from sgga_core.runtime.lanes import LANES, load, store
from sgga_core.runtime.short_loops import unsigned

UNWANTED = -1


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


class Probabilities(NamedTuple):
    """What the downward pass adds to."""

    nodes: np.ndarray  # laid out like the nodes' costs
    # First the messages that the current bucket received, all 0 between buckets. Then a table for each
    # factor, with the strides of its costs, if those are wanted.
    inputs: np.ndarray
    factor_start: np.ndarray  # (F,), in `inputs`; or empty
    total: np.ndarray  # the sum of the current bucket's blocks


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


@lazy_kernel
def pass_upward(
    tables: Tables, scratch: Scratch, summing: bool, buckets: tuple[int, int], blocks: tuple[int, int]
) -> None:
    """Make the messages of a range of buckets, as far as they lie within a range of blocks."""
    layout = tables.layout
    for bucket in range(buckets[0], buckets[1]):
        n_labels = tables.domains.counts[tables.tree.order[bucket]]
        row = layout.row[bucket]
        _begin_bucket(tables, scratch, bucket)
        for block in _blocks_within(layout, bucket, blocks):
            _make_block(tables, scratch, bucket, block)
            _find_least(scratch, n_labels, row)
            message = tables.messages[layout.message_start[bucket] + block * row :]
            for at in range(row):
                message[at] = scratch.least[at]
            if summing:
                _turn_into_odds(scratch, n_labels, row)
                _take_logarithms(scratch.sums, row)
                for at in range(row):
                    message[at] -= scratch.sums[at]


@lazy_kernel
def pass_downward(
    tables: Tables, scratch: Scratch, found: Probabilities, buckets: tuple[int, int], blocks: tuple[int, int]
) -> None:
    """The same ranges in reverse. A bucket's first block must come in the last call that includes it."""
    layout = tables.layout
    for bucket in range(buckets[1] - 1, buckets[0] - 1, -1):
        n_labels = tables.domains.counts[tables.tree.order[bucket]]
        row = layout.row[bucket]
        _begin_bucket(tables, scratch, bucket)
        first_received, n_received = _received_by(tables, bucket)
        for block in _blocks_within(layout, bucket, blocks):
            _make_block(tables, scratch, bucket, block)
            _find_least(scratch, n_labels, row)
            _turn_into_odds(scratch, n_labels, row)
            of_separator = tables.messages[layout.message_start[bucket] + block * row :]
            for at in range(row):  # a sum is at least 1, unless no label is possible
                scratch.sums[at] = of_separator[at] / max(scratch.sums[at], 1.0)
            for digit in range(n_labels):
                joint = scratch.block[digit * row :]
                total = found.total[digit * row :]
                for at in range(row):
                    joint[at] *= scratch.sums[at]
                    total[at] += joint[at]
            _sum_onto_varying_inputs(tables, scratch, found, bucket, block, first_received)

        if blocks[0] <= layout.first_block[bucket]:
            _sum_onto_repeated_inputs(tables, scratch, found, bucket, first_received)
            messages = tables.messages[first_received:]
            for at in range(n_received):
                messages[at] = found.inputs[at]
                found.inputs[at] = 0


@inline
def _blocks_within(layout: Layout, bucket: int, blocks: tuple[int, int]) -> range:
    """A bucket's blocks, numbered from 0, that lie within a range of all blocks."""
    first = layout.first_block[bucket]
    return range(max(blocks[0] - first, 0), min(blocks[1], layout.first_block[bucket + 1]) - first)


@inline
def _set_outer_digits(tables: Tables, bucket: int, block: int) -> None:
    for slot in range(tables.layout.first_inner[bucket] - 1, tables.tree.first_slot[bucket] - 1, -1):
        node = tables.tree.separator[slot]
        tables.digits[node] = block % tables.domains.counts[node]
        block //= tables.domains.counts[node]


@subroutine
def _list_offsets(tables: Tables, bucket: int, table: int, offsets: np.ndarray) -> None:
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
def _begin_bucket(tables: Tables, scratch: Scratch, bucket: int) -> None:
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
            _list_offsets(tables, bucket, table, scratch.offsets[n_scattered * row :])
        elif tables.layout.kinds[number] == REPEATED:
            _list_offsets(tables, bucket, table, scratch.offsets)
            for digit in range(tables.domains.counts[node]):
                tables.digits[node] = digit
                _add_scattered(
                    tables, table, scratch.offsets, scratch.repeated[digit * row : (digit + 1) * row]
                )
            tables.digits[node] = 0


@subroutine
def _make_block(tables: Tables, scratch: Scratch, bucket: int, block: int) -> None:
    """Add up a bucket's inputs over one block."""
    node = tables.tree.order[bucket]
    row = tables.layout.row[bucket]
    _set_outer_digits(tables, bucket, block)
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
    _set_outer_digits(tables, bucket, 0)


@subroutine
def _find_least(scratch: Scratch, n_labels: int, row: int) -> None:
    """The minimum of the block's rows."""
    least = scratch.least
    for at in range(row):
        least[at] = scratch.block[at]
    for digit in range(1, n_labels):
        costs = scratch.block[digit * row :]
        for at in range(row):
            least[at] = costs[at] if costs[at] < least[at] else least[at]


@subroutine
def _turn_into_odds(scratch: Scratch, n_labels: int, row: int) -> None:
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


@inline
def _received_by(tables: Tables, bucket: int) -> tuple[int, int]:
    """Where the messages that a bucket received begin, and how many entries they have."""
    layout = tables.layout
    first = len(tables.messages)
    count = 0
    for number in input_numbers(tables.tree, bucket):
        child = tables.tree.inputs[number] - len(tables.factors.start)
        if child >= 0:
            first = min(first, layout.message_start[child])
            count += layout.row[child] * (layout.first_block[child + 1] - layout.first_block[child])
    return first, count


@inline
def _probability_entry(tables: Tables, found: Probabilities, table: int, first_received: int) -> int:
    """Where an input's probability at the current digits lies in `found.inputs`."""
    if table >= len(tables.factors.start):
        return entry_of(tables, table) - first_received
    if len(found.factor_start) == 0:
        return UNWANTED
    return found.factor_start[table] + entry_of(tables, table) - tables.factors.start[table]


@inline
def _sum(values: np.ndarray) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@subroutine
def _sum_onto_varying_inputs(
    tables: Tables, scratch: Scratch, found: Probabilities, bucket: int, block: int, first_received: int
) -> None:
    """Add the probabilities in `scratch.block` to those of each input that is not repeated."""
    node = tables.tree.order[bucket]
    row = tables.layout.row[bucket]
    _set_outer_digits(tables, bucket, block)
    for digit in range(tables.domains.counts[node]):
        tables.digits[node] = digit
        joint = scratch.block[digit * row : (digit + 1) * row]
        row_sum = -1.0  # until it is needed
        n_scattered = 0
        for number in input_numbers(tables.tree, bucket):
            kind = tables.layout.kinds[number]
            n_scattered += kind == SCATTERED
            if kind == REPEATED:
                continue
            entry = _probability_entry(tables, found, tables.tree.inputs[number], first_received)
            if entry == UNWANTED:
                continue
            target = found.inputs[entry:]
            if kind == UNIFORM:
                row_sum = _sum(joint) if row_sum < 0 else row_sum
                target[0] += row_sum
            elif kind == CONTIGUOUS:
                for at in range(row):
                    target[at] += joint[at]
            else:
                offsets = scratch.offsets[n_scattered * row :]
                for at in range(row):
                    target[unsigned(offsets[at])] += joint[at]
    tables.digits[node] = 0
    _set_outer_digits(tables, bucket, 0)


@subroutine
def _sum_onto_repeated_inputs(
    tables: Tables, scratch: Scratch, found: Probabilities, bucket: int, first_received: int
) -> None:
    """Add `found.total` to the probabilities of the repeated inputs and of the node, and clear it."""
    node = tables.tree.order[bucket]
    row = tables.layout.row[bucket]
    for number in input_numbers(tables.tree, bucket):
        if tables.layout.kinds[number] != REPEATED:
            continue
        table = tables.tree.inputs[number]
        _list_offsets(tables, bucket, table, scratch.offsets)
        for digit in range(tables.domains.counts[node]):
            tables.digits[node] = digit
            entry = _probability_entry(tables, found, table, first_received)
            for at in range(0 if entry == UNWANTED else row):
                found.inputs[unsigned(entry + scratch.offsets[at])] += found.total[unsigned(digit * row + at)]
        tables.digits[node] = 0

    for digit in range(tables.domains.counts[node]):
        total = found.total[digit * row : (digit + 1) * row]
        found.nodes[own_cost_place(tables, node, digit)] += _sum(total)
        for at in range(row):
            total[at] = 0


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

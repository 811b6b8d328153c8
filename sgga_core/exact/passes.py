"""The two passes over the buckets.

The *upward* pass makes each bucket's message: the minimum of its table over its own node's labels, or the
soft minimum, -log sum exp(-cost). Tables hold costs in both cases, so nothing underflows at any temperature.

The *downward* pass follows a summing one, in reverse. A bucket's table gives the probability of its node
given its separator. Times the probability of the separator, which its parent has left in place of the
message, that is the joint probability of all its nodes. Summed onto each input, it is the probability of that
input's nodes.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.exact.blocks import (
    Scratch,
    Tables,
    begin_bucket,
    entry_of,
    find_least,
    list_offsets,
    make_block,
    own_cost_place,
    set_outer_digits,
    take_off_log_sums,
    turn_into_odds,
)
from sgga_core.exact.buckets import (
    CONTIGUOUS,
    REPEATED,
    SCATTERED,
    UNIFORM,
    Layout,
    input_numbers,
)
from sgga_core.runtime.jit import inline, lazy_kernel, subroutine
from sgga_core.runtime.short_loops import unsigned

UNWANTED = -1


class Probabilities(NamedTuple):
    """What the downward pass adds to."""

    nodes: np.ndarray  # laid out like the nodes' costs
    # First the messages that the current bucket received, all 0 between buckets. Then a table for each
    # factor, with the strides of its costs, if those are wanted.
    inputs: np.ndarray
    factor_start: np.ndarray  # (F,), in `inputs`; or empty
    total: np.ndarray  # the sum of the current bucket's blocks


@lazy_kernel
def pass_upward(
    tables: Tables, scratch: Scratch, summing: bool, buckets: tuple[int, int], blocks: tuple[int, int]
) -> None:
    """Make the messages of a range of buckets, as far as they lie within a range of blocks."""
    layout = tables.layout
    for bucket in range(buckets[0], buckets[1]):
        n_labels = tables.domains.counts[tables.tree.order[bucket]]
        row = layout.row[bucket]
        begin_bucket(tables, scratch, bucket)
        for block in _blocks_within(layout, bucket, blocks):
            make_block(tables, scratch, bucket, block)
            find_least(scratch, n_labels, row)
            message = tables.messages[layout.message_start[bucket] + block * row :]
            for at in range(row):
                message[at] = scratch.least[at]
            if summing:
                turn_into_odds(scratch, n_labels, row)
                take_off_log_sums(scratch, message, row)


@lazy_kernel
def pass_downward(
    tables: Tables, scratch: Scratch, found: Probabilities, buckets: tuple[int, int], blocks: tuple[int, int]
) -> None:
    """The same ranges in reverse. A bucket's first block must come in the last call that includes it."""
    layout = tables.layout
    for bucket in range(buckets[1] - 1, buckets[0] - 1, -1):
        n_labels = tables.domains.counts[tables.tree.order[bucket]]
        row = layout.row[bucket]
        begin_bucket(tables, scratch, bucket)
        first_received, n_received = _received_by(tables, bucket)
        for block in _blocks_within(layout, bucket, blocks):
            make_block(tables, scratch, bucket, block)
            find_least(scratch, n_labels, row)
            turn_into_odds(scratch, n_labels, row)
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
    set_outer_digits(tables, bucket, block)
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
    set_outer_digits(tables, bucket, 0)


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
        list_offsets(tables, bucket, table, scratch.offsets)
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

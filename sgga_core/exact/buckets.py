"""The tables that an order of elimination makes. No cost is read, so time and memory are known beforehand.

A bucket's table has an axis for its own node, and one for each node of its *separator*: the later nodes that
its inputs mention. That table is never stored whole. It is made a *block* at a time, which fits in the cache.
Within a block the bucket's own node and the separator's last nodes vary, the *inner* ones, and the *outer*
ones stand still. Every message has its axes in the order of elimination, and the last runs fastest.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.model.factors import Factors, slots_of
from sgga_core.runtime.jit import inline, lazy_kernel
from sgga_core.runtime.short_loops import few

ROW = 512  # the most entries of a block for one label: more would spill from the cache, fewer add overhead
LARGEST = 2.0**60  # entries of all buckets together. Up to here they can be counted in integers.
FIXED = -1  # as the place of a node
NONE = -1

# How an input lies in its bucket's blocks. It is...
REPEATED = 0  # ...the same in every block, since it has no outer node;
UNIFORM = 1  # ...one number for each label, since it has no inner node;
CONTIGUOUS = 2  # ...a run of a message that has all the inner nodes;
SCATTERED = 3  # ...or none of these, and is read through a list of offsets.

# The operations that finding the minimum takes: for a bucket, for each input, for each entry of a bucket's
# table, and for each entry that is read from a contiguous or a scattered input.
BUCKET_WORK = 512
INPUT_WORK = 128
ENTRY_WORK = 2.0
CONTIGUOUS_WORK = 0.5
SCATTERED_WORK = 1.0


class Tree(NamedTuple):
    """Which tables go into each of k buckets, for a model of n nodes and F factors."""

    order: np.ndarray  # (k,) each bucket's node
    place: np.ndarray  # (n,) each node's bucket, or FIXED if it has one label
    first_input: np.ndarray  # (k + 1,)
    inputs: np.ndarray  # a factor's number, or F + b for the message of bucket b
    first_slot: np.ndarray  # (k + 1,)
    separator: np.ndarray  # (slots,) the nodes of each bucket's message, in the order of elimination


class Layout(NamedTuple):
    """Where the messages lie in one array, and how the buckets are cut into blocks."""

    strides: np.ndarray  # (slots,) of the messages
    message_start: np.ndarray  # (k,) those for one bucket lie together, and those with no axis come last
    first_inner: np.ndarray  # (k,) the slot of each bucket's first inner node
    row: np.ndarray  # (k,) a block's entries for one label
    kinds: np.ndarray  # of the inputs: REPEATED, UNIFORM, CONTIGUOUS or SCATTERED
    first_block: np.ndarray  # (k + 1,) the blocks of all buckets are numbered in turn
    work_before: np.ndarray  # (k + 1,) float64: the operations that all earlier buckets take


class Sizes(NamedTuple):
    """In entries."""

    messages: int  # all of them
    roots: int  # the messages that have no axis: one for each part of the model
    block: int  # the largest
    offsets: int  # the most that one bucket's scattered inputs need
    received: int  # the most that one bucket gets in messages


class Buckets(NamedTuple):
    tree: Tree
    layout: Layout
    sizes: Sizes

    @property
    def work(self) -> float:
        """The operations that it takes to find the minimum."""
        return float(self.layout.work_before[-1])

    @property
    def bytes(self) -> int:
        """The memory for both passes, with five blocks of scratch."""
        sizes = self.sizes
        return 8 * (sizes.messages + sizes.received + sizes.offsets + 5 * sizes.block)


def message_sizes(buckets: Buckets) -> np.ndarray:
    """(k,) float64: the entries of each bucket's message."""
    return buckets.layout.row * np.diff(buckets.layout.first_block).astype(float)


@inline
def separator_slots(tree: Tree, bucket: int) -> range:
    return few(tree.first_slot[bucket], tree.first_slot[bucket + 1])


@inline
def input_numbers(tree: Tree, bucket: int) -> range:
    return few(tree.first_input[bucket], tree.first_input[bucket + 1])


def buckets_for(
    factors: Factors, counts: np.ndarray, order: np.ndarray, chosen: np.ndarray, most_work: float = np.inf
) -> Buckets | None:
    """The buckets of the nodes in `order`, or None as soon as they are seen to take over `most_work`.

    counts: (n,) int64, as in `Domains`. chosen: the factors to take, whose free nodes are all in `order`.
    """
    is_whole, arrays = _grow_tree(factors, counts, order, chosen, min(most_work / ENTRY_WORK, LARGEST))
    if not is_whole:
        return None
    tree = Tree(*arrays)
    layout, sizes = _lay_out(factors, counts, tree)
    buckets = Buckets(tree, Layout(*layout), Sizes(*map(int, sizes)))
    return buckets if buckets.work <= most_work else None


@inline
def _scope_slots(factors: Factors, first_slot: np.ndarray, table: int) -> tuple[int, int]:
    """The range of an input's nodes: in `factors.nodes`, or for a message in the separators."""
    bucket = table - len(factors.start)
    if bucket >= 0:
        return first_slot[bucket], first_slot[bucket + 1]
    return factors.first_slot[table], factors.first_slot[table + 1]


@lazy_kernel
def _grow_tree(
    factors: Factors, counts: np.ndarray, order: np.ndarray, chosen: np.ndarray, most_entries: float
) -> tuple[bool, tuple[np.ndarray, ...]]:
    """Whether the buckets have at most so many entries together, and if so the fields of their `Tree`."""
    n_buckets = len(order)
    n_factors = len(factors.start)
    place = np.full(len(counts), FIXED)
    for bucket in range(n_buckets):
        if counts[order[bucket]] > 1:
            place[order[bucket]] = bucket

    # A table waits in a linked list for the bucket of its earliest node. Bucket 0 takes those with none.
    first_waiting = np.full(n_buckets, NONE)
    next_waiting = np.empty(n_factors + n_buckets, np.int64)
    for factor in chosen:
        earliest = n_buckets
        for slot in slots_of(factors, factor):
            if place[factors.nodes[slot]] != FIXED:
                earliest = min(earliest, place[factors.nodes[slot]])
        earliest %= n_buckets
        next_waiting[factor] = first_waiting[earliest]
        first_waiting[earliest] = factor

    first_input = np.zeros(n_buckets + 1, np.int64)
    inputs = np.empty(len(chosen) + n_buckets, np.int64)
    first_slot = np.zeros(n_buckets + 1, np.int64)
    separator = np.empty(2 * n_buckets, np.int32)
    last_listed_by = np.full(len(counts), NONE)
    n_entries = 0.0
    for bucket in range(n_buckets):
        first = first_slot[bucket]
        if first + n_buckets > len(separator):
            longer = np.empty(2 * len(separator), np.int32)
            for slot in range(first):
                longer[slot] = separator[slot]
            separator = longer

        end = first
        size = float(counts[order[bucket]])
        n_inputs = first_input[bucket]
        table = first_waiting[bucket]
        while table != NONE and n_entries + size <= most_entries:
            inputs[n_inputs] = table
            n_inputs += 1
            start, stop = _scope_slots(factors, first_slot, table)
            for at in range(start, stop):
                node = factors.nodes[at] if table < n_factors else separator[at]
                if place[node] > bucket and last_listed_by[node] != bucket:
                    last_listed_by[node] = bucket
                    _insert_in_order(separator, first, end, node, place)
                    end += 1
                    size *= counts[node]
            table = next_waiting[table]
        first_input[bucket + 1] = n_inputs
        first_slot[bucket + 1] = end
        n_entries += size
        if n_entries > most_entries:
            break
        if end > first:
            parent = place[separator[first]]
            next_waiting[n_factors + bucket] = first_waiting[parent]
            first_waiting[parent] = n_factors + bucket
    return n_entries <= most_entries, (order, place, first_input, inputs, first_slot, separator)


@inline
def _insert_in_order(nodes: np.ndarray, first: int, end: int, node: int, place: np.ndarray) -> None:
    at = end
    while at > first and place[nodes[at - 1]] > place[node]:
        nodes[at] = nodes[at - 1]
        at -= 1
    nodes[at] = node


@lazy_kernel
def _lay_out(
    factors: Factors, counts: np.ndarray, tree: Tree
) -> tuple[tuple[np.ndarray, ...], tuple[int, ...]]:
    """The fields of the `Layout` and of the `Sizes`."""
    n_buckets = len(tree.order)
    strides = np.empty(tree.first_slot[n_buckets], np.int64)
    message_start = np.empty(n_buckets, np.int64)
    message_size = np.empty(n_buckets, np.int64)
    first_inner = np.empty(n_buckets, np.int64)
    row = np.empty(n_buckets, np.int64)
    kinds = np.empty(len(tree.inputs), np.int64)
    first_block = np.zeros(n_buckets + 1, np.int64)
    work_before = np.zeros(n_buckets + 1)
    n_stored = 0
    largest_block = 0
    most_offsets = 0
    most_received = 0
    for bucket in range(n_buckets):
        end = tree.first_slot[bucket + 1]
        first_inner[bucket] = end
        row[bucket] = 1
        size = 1
        for slot in range(end - 1, tree.first_slot[bucket] - 1, -1):
            strides[slot] = size
            size *= counts[tree.separator[slot]]
            if size <= ROW or slot == end - 1:
                first_inner[bucket] = slot
                row[bucket] = size
        message_size[bucket] = size
        first_block[bucket + 1] = first_block[bucket] + size // row[bucket]

        block_size = counts[tree.order[bucket]] * row[bucket]
        n_entries = counts[tree.order[bucket]] * size
        work = BUCKET_WORK + ENTRY_WORK * n_entries
        n_offsets = row[bucket]  # one list serves all the repeated inputs in turn
        n_received = 0
        for number in input_numbers(tree, bucket):
            kinds[number] = _kind(factors, tree, tree.inputs[number], bucket, first_inner[bucket])
            work += INPUT_WORK + SCATTERED_WORK * block_size
            if kinds[number] == CONTIGUOUS:
                work += CONTIGUOUS_WORK * n_entries
            elif kinds[number] == SCATTERED:
                work += SCATTERED_WORK * n_entries
                n_offsets += row[bucket]
            child = tree.inputs[number] - len(factors.start)
            if child >= 0:
                message_start[child] = n_stored + n_received
                n_received += message_size[child]
        work_before[bucket + 1] = work_before[bucket] + work
        n_stored += n_received
        largest_block = max(largest_block, block_size)
        most_offsets = max(most_offsets, n_offsets)
        most_received = max(most_received, n_received)

    n_roots = 0
    for bucket in range(n_buckets):
        if message_size[bucket] == 1:
            message_start[bucket] = n_stored + n_roots
            n_roots += 1
    layout = strides, message_start, first_inner, row, kinds, first_block, work_before
    return layout, (n_stored + n_roots, n_roots, largest_block, most_offsets, most_received)


@inline
def _kind(factors: Factors, tree: Tree, table: int, bucket: int, first_inner: int) -> int:
    if first_inner == tree.first_slot[bucket]:
        return REPEATED
    inner_place = tree.place[tree.separator[first_inner]]
    n_inner = 0
    n_outer = 0
    is_message = table >= len(factors.start)
    start, stop = _scope_slots(factors, tree.first_slot, table)
    for at in range(start, stop):
        node = tree.separator[at] if is_message else factors.nodes[at]
        if tree.place[node] >= inner_place:
            n_inner += 1
        elif tree.place[node] > bucket:
            n_outer += 1
    if n_outer == 0:
        return REPEATED
    if n_inner == 0:
        return UNIFORM
    return CONTIGUOUS if is_message and n_inner == tree.first_slot[bucket + 1] - first_inner else SCATTERED

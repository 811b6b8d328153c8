"""Elimination within a limit on the size of tables, which gives a lower bound (Dechter and Rish, 2003).

A bucket whose table would be too large is split into *mini-buckets*, and each minimises over the node as if
the others did not. Before that they are made to agree on the least cost of each labeling of the nodes that
they share. This *moment matching* (Ihler, Flerova, Dechter and Otten, 2012) loses far less of the bound.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sgga_core.model.factors import Factors, Incidence, links_to_factors, slots_of
from sgga_core.runtime.context import CALL, SLICE
from sgga_core.runtime.jit import inline, kernel, subroutine
from sgga_core.runtime.short_loops import few, unsigned

NONE = -1
ROW = 64  # entries of a table that are walked as one row: more would spend longer on listing their offsets
# About the operations for each entry of a mini-bucket's table: to add an input, and for all the rest.
INPUT_WORK = 1.5
ENTRY_WORK = 6
TABLE_WORK = 512  # and those for each input, whatever its size
PLAN_WORK = 256  # to make a plan, for each node of each factor


class MiniBuckets(NamedTuple):
    """T tables: the n nodes' own costs, the F factors, and then the message of each mini-bucket."""

    n_labels: np.ndarray  # (n,)
    order: np.ndarray  # (n,) each bucket's node
    n_axes: np.ndarray  # (T,)
    scope: np.ndarray  # (T, most axes) each table's nodes
    strides: np.ndarray  # (T, most axes)
    start: np.ndarray  # (T + 1,) where each table begins among the values
    first_input: np.ndarray  # (n + 1,) of each bucket
    inputs: np.ndarray  # tables
    target: np.ndarray  # (T,) the message that each input goes into, or NONE for a table with no axis
    first_message: np.ndarray  # (n + 1,) of each bucket
    work_before: np.ndarray  # (n + 1,) float64: the operations that all earlier buckets take


@inline
def inputs_of(plan: MiniBuckets, bucket: int) -> slice:
    return slice(plan.first_input[bucket], plan.first_input[bucket + 1])


def plan_mini_buckets(factors: Factors, order: np.ndarray, most_entries: int) -> MiniBuckets:
    """No cost is read. Each node must have at least two labels."""
    most_axes = max(most_entries.bit_length(), int(np.diff(factors.first_slot).max(initial=1)))
    return MiniBuckets(
        factors.n_labels.astype(np.int64), order, *_plan(factors, order, most_entries, most_axes)
    )


def new_values(plan: MiniBuckets, factors: Factors) -> np.ndarray:
    """All tables back to back. The messages are not yet filled in."""
    values = np.empty(plan.start[-1])
    np.concatenate([factors.costs, factors.values], out=values[: len(factors.costs) + len(factors.values)])
    return values


def fill_messages(plan: MiniBuckets, values: np.ndarray) -> Iterator[float]:
    """Yields the operations of each step before it is taken."""
    sizes = np.diff(plan.start[plan.first_message]) * plan.n_labels[plan.order]
    scratch = np.empty((3, int(sizes.max())))
    offsets = np.empty((2, int(sizes.max())), np.int64)
    first = 0
    while first < len(plan.order):
        end = min(int(np.searchsorted(plan.work_before, plan.work_before[first] + SLICE)), len(plan.order))
        yield CALL + plan.work_before[end] - plan.work_before[first]
        _fill(plan, values, first, end, scratch, offsets)
        first = end


def lower_bound(plan: MiniBuckets, values: np.ndarray) -> float:
    return float(values[plan.start[:-1][plan.n_axes == 0]].sum())


@kernel
def subtrees_together(factors: Factors, incidence: Incidence, order: np.ndarray) -> np.ndarray:
    """An order with the same buckets, which finishes each subtree before the next, and the largest first.

    A bucket's parent is the one that gets its message. It is found as in Liu's elimination tree (1986).
    """
    n_nodes = len(order)
    parent = np.full(n_nodes, n_nodes)  # a root's is an extra bucket
    ancestor = np.full(n_nodes, n_nodes)
    last_bucket = np.full(len(factors.start), n_nodes)
    for bucket in range(n_nodes):
        for link in links_to_factors(incidence, order[bucket]):
            below = last_bucket[incidence.factor[link]]
            last_bucket[incidence.factor[link]] = bucket
            while below < bucket:
                above = ancestor[below]
                ancestor[below] = bucket
                if above == n_nodes:
                    parent[below] = bucket
                below = above

    size = np.full(n_nodes + 1, 1)
    largest_child = np.full(n_nodes + 1, NONE)
    for bucket in range(n_nodes):
        above = parent[bucket]
        size[above] += size[bucket]
        if largest_child[above] == NONE or size[bucket] > size[largest_child[above]]:
            largest_child[above] = bucket

    # Each subtree gets a range of places, with its root last. Its children fill the range from both ends.
    first = np.zeros(n_nodes + 1, np.int64)
    end = np.full(n_nodes + 1, n_nodes)
    new_order = np.empty(n_nodes, np.int64)
    for bucket in range(n_nodes - 1, -1, -1):
        above = parent[bucket]
        if bucket == largest_child[above]:
            first[bucket] = first[above]
        else:
            end[above] -= size[bucket]
            first[bucket] = end[above]
        end[bucket] = first[bucket] + size[bucket] - 1
        new_order[end[bucket]] = order[bucket]
    return new_order


@inline
def _has_node(scope: np.ndarray, n_axes: int, node: int) -> bool:
    has_node = False
    for axis in few(0, n_axes):
        has_node |= scope[axis] == node
    return has_node


@kernel
def _plan(factors: Factors, order: np.ndarray, most_entries: int, most_axes: int) -> tuple[np.ndarray, ...]:
    """The fields of `MiniBuckets` from `n_axes` on."""
    n_nodes = len(order)
    n_labels = factors.n_labels
    n_given = n_nodes + len(factors.start)
    most_tables = n_given + n_nodes + len(factors.nodes)
    n_axes = np.zeros(most_tables, np.int64)
    scope = np.empty((most_tables, most_axes), np.int32)
    strides = np.empty((most_tables, most_axes), np.int64)
    start = np.zeros(most_tables + 1, np.int64)
    place = np.empty(n_nodes, np.int64)
    for node in range(n_nodes):
        place[order[node]] = node
        n_axes[node] = 1
        scope[node, 0] = node
        strides[node, 0] = 1
        start[node] = factors.first_cost[node]
    for factor in range(len(factors.start)):
        table = n_nodes + factor
        start[table] = len(factors.costs) + factors.start[factor]
        for slot in slots_of(factors, factor):
            scope[table, n_axes[table]] = factors.nodes[slot]
            strides[table, n_axes[table]] = factors.strides[slot]
            n_axes[table] += 1
    start[n_given] = len(factors.costs) + len(factors.values)

    first_input = np.zeros(n_nodes + 1, np.int64)
    inputs = np.empty(most_tables, np.int64)
    target = np.full(most_tables, NONE)
    first_message = np.full(n_nodes + 1, n_given)
    work_before = np.zeros(n_nodes + 1)
    sizes = np.empty(most_tables, np.int64)  # of each message
    # A table waits in a linked list for the bucket of its earliest node.
    first_waiting = np.full(n_nodes, NONE)
    next_waiting = np.empty(most_tables, np.int64)
    n_queued = 0
    n_tables = n_given
    for bucket in range(n_nodes):
        node = order[bucket]
        for table in range(n_queued, n_tables):
            earliest = n_nodes
            for axis in few(0, n_axes[table]):
                earliest = min(earliest, place[scope[table, axis]])
            if earliest < n_nodes:
                next_waiting[table] = first_waiting[earliest]
                first_waiting[earliest] = table
        n_queued = n_tables

        # Sort the inputs by insertion, those with the most axes first.
        end = first_input[bucket]
        table = first_waiting[bucket]
        while table != NONE:
            at = end
            while at > first_input[bucket] and n_axes[inputs[at - 1]] < n_axes[table]:
                inputs[at] = inputs[at - 1]
                at -= 1
            inputs[at] = table
            end += 1
            table = next_waiting[table]
        first_input[bucket + 1] = end

        # Each joins the mini-bucket that it enlarges least, or else opens a new one.
        for table in inputs[first_input[bucket] : end]:
            chosen = n_tables
            least_growth = np.inf
            for message in range(first_message[bucket], n_tables):
                growth = 1.0
                for other in scope[table, : n_axes[table]]:
                    if other != node and not _has_node(scope[message], n_axes[message], other):
                        growth *= n_labels[other]
                fits = growth == 1 or growth * sizes[message] * n_labels[node] <= most_entries
                if fits and growth < least_growth:
                    chosen = message
                    least_growth = growth
            if chosen == n_tables:
                sizes[chosen] = 1
                n_tables += 1
            target[table] = chosen
            for other in scope[table, : n_axes[table]]:
                if other != node and not _has_node(scope[chosen], n_axes[chosen], other):
                    scope[chosen, n_axes[chosen]] = other
                    strides[chosen, n_axes[chosen]] = sizes[chosen]
                    n_axes[chosen] += 1
                    sizes[chosen] *= n_labels[other]
        first_message[bucket + 1] = n_tables

        work = work_before[bucket]
        for table in inputs[first_input[bucket] : end]:
            work += TABLE_WORK + INPUT_WORK * sizes[target[table]] * n_labels[node]
        for message in range(first_message[bucket], n_tables):
            start[message + 1] = start[message] + sizes[message]
            work += ENTRY_WORK * sizes[message] * n_labels[node]
        work_before[bucket + 1] = work

    of_tables = n_axes[:n_tables], scope, strides, start[: n_tables + 1]
    return (*of_tables, first_input, inputs, target, first_message, work_before)


@inline
def _place_of(plan: MiniBuckets, bucket: int, message: int) -> slice:
    """A mini-bucket's place among its bucket's tables. It has the message's axes, and then the node's."""
    n_labels = plan.n_labels[plan.order[bucket]]
    origin = plan.start[plan.first_message[bucket]]
    return slice((plan.start[message] - origin) * n_labels, (plan.start[message + 1] - origin) * n_labels)


@subroutine
def _list_offsets(
    plan: MiniBuckets, message: int, node: int, stride_of: np.ndarray, offsets: np.ndarray
) -> tuple[int, int]:
    """How to walk a mini-bucket's table beside a smaller one, whose stride for each node is `stride_of`.

    Entry i of row r belongs to the smaller one's offsets[0, i] + offsets[1, r]. Returns how many i and r
    there are.
    """
    length = 1
    n_rows = 1
    offsets[0, 0] = 0
    offsets[1, 0] = 0
    for axis in range(plan.n_axes[message] + 1):
        other = plan.scope[message, axis] if axis < plan.n_axes[message] else node
        is_in_row = length < ROW
        listed = offsets[0] if is_in_row else offsets[1]
        count = length if is_in_row else n_rows
        for at in range(count, count * plan.n_labels[other]):
            listed[unsigned(at)] = listed[unsigned(at - count)] + stride_of[other]
        if is_in_row:
            length *= plan.n_labels[other]
        else:
            n_rows *= plan.n_labels[other]
    return length, n_rows


@subroutine
def _add_to(table: np.ndarray, smaller: np.ndarray, offsets: np.ndarray, shape: tuple[int, int]) -> None:
    length, n_rows = shape
    for row in range(n_rows):
        origin = offsets[1, row]
        for at in range(length):
            table[unsigned(row * length + at)] += smaller[unsigned(origin + offsets[0, at])]


@subroutine
def _project(table: np.ndarray, smaller: np.ndarray, offsets: np.ndarray, shape: tuple[int, int]) -> None:
    """Give each entry of `smaller` the least of the table's entries that belong to it."""
    length, n_rows = shape
    for at in range(len(smaller)):
        smaller[at] = np.inf
    for row in range(n_rows):
        origin = offsets[1, row]
        for at in range(length):
            entry = unsigned(origin + offsets[0, at])
            smaller[entry] = min(smaller[entry], table[unsigned(row * length + at)])


@subroutine
def _match_moments(
    plan: MiniBuckets, bucket: int, scratch: np.ndarray, stride_of: np.ndarray, offsets: np.ndarray
) -> None:
    """Give all mini-buckets the same least costs on their shared nodes. Their sum stays as it is."""
    node = plan.order[bucket]
    first = plan.first_message[bucket]
    end = plan.first_message[bucket + 1]
    stride_of[node] = 1
    size = plan.n_labels[node]
    for other in plan.scope[first, : plan.n_axes[first]]:
        is_shared = True
        for message in range(first + 1, end):
            is_shared &= _has_node(plan.scope[message], plan.n_axes[message], other)
        if is_shared:
            stride_of[other] = size
            size *= plan.n_labels[other]

    mean = scratch[2, :size]
    for at in range(size):
        mean[at] = 0.0
    for message in range(first, end):
        least = scratch[1, (message - first) * size :][:size]
        shape = _list_offsets(plan, message, node, stride_of, offsets)
        _project(scratch[0][_place_of(plan, bucket, message)], least, offsets, shape)
        for at in range(size):
            mean[at] += least[at] / (end - first)
    for message in range(first, end):
        shift = scratch[1, (message - first) * size :][:size]
        for at in range(size):
            shift[at] = mean[at] - shift[at] if mean[at] < np.inf else np.inf
        shape = _list_offsets(plan, message, node, stride_of, offsets)
        _add_to(scratch[0][_place_of(plan, bucket, message)], shift, offsets, shape)

    stride_of[node] = 0
    for other in plan.scope[first, : plan.n_axes[first]]:
        stride_of[other] = 0


@kernel
def _fill(
    plan: MiniBuckets, values: np.ndarray, first: int, end: int, scratch: np.ndarray, offsets: np.ndarray
) -> None:
    """Compute the messages of the buckets from `first` to `end`."""
    stride_of = np.zeros(len(plan.order), np.int64)
    for bucket in range(first, end):
        node = plan.order[bucket]
        messages = range(plan.first_message[bucket], plan.first_message[bucket + 1])
        for message in messages:
            scratch[0][_place_of(plan, bucket, message)] = 0.0
        for table in plan.inputs[inputs_of(plan, bucket)]:
            for axis in range(plan.n_axes[table]):
                stride_of[plan.scope[table, axis]] = plan.strides[table, axis]
            message = plan.target[table]
            shape = _list_offsets(plan, message, node, stride_of, offsets)
            _add_to(scratch[0][_place_of(plan, bucket, message)], values[plan.start[table] :], offsets, shape)
            for axis in range(plan.n_axes[table]):
                stride_of[plan.scope[table, axis]] = 0

        if len(messages) > 1:
            _match_moments(plan, bucket, scratch, stride_of, offsets)
        for message in messages:
            sums = scratch[0][_place_of(plan, bucket, message)]
            least = values[plan.start[message] : plan.start[message + 1]]
            least[:] = np.inf
            for label in range(plan.n_labels[node]):
                for at in range(len(least)):
                    least[at] = min(least[at], sums[unsigned(label * len(least) + at)])

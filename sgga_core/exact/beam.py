"""Branch and bound, breadth first, with the mini-buckets' messages as the bound.

The nodes get their labels in the reverse order of elimination. A *state* is a labeling of the nodes so far,
and its *estimate* is a lower bound on all labelings that extend it. Three things keep the states few:

- one whose estimate reaches the cutoff is pruned;
- two that agree on the nodes which later buckets read have the same future, so only the lower stays;
- only the `width` lowest go on, which makes this a beam search. The least estimate that was dropped is then
  still a lower bound. If none was, the search is a proof.

Where no bucket was split the messages are exact, so those nodes need no search.
"""

from collections.abc import Iterator

import numpy as np

from sgga_core.exact.mini_buckets import NONE, MiniBuckets, inputs_of
from sgga_core.runtime.context import CALL, SLICE
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.short_loops import few, unsigned

LABELS_A_WORD = 4  # a state is a row of uint16, which is copied and compared as uint64
HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio
# About the operations for each state: to read one table for it, and to select it and store it.
READ_WORK = 48
STATE_WORK = 160
CHILD_BYTES = 48  # for its estimate, and to select it


class Beam:
    """plan, values: mini-buckets whose messages are filled in."""

    def __init__(self, plan: MiniBuckets, values: np.ndarray) -> None:
        self.plan = plan
        self.values = values
        self.is_searched, self.last_reader, self.column = _lay_out_states(plan)
        self.buckets = np.flatnonzero(self.is_searched)[::-1].tolist()
        self.n_words = int(self.column.max()) // LABELS_A_WORD + 1
        # What the last search left.
        self.labels: np.ndarray | None = None  # the best labeling that it found below the cutoff
        self.least_dropped = np.inf
        self.work = 1.0  # the operations that it took, of those that grow with the width

    def widest(self, most_bytes: float) -> int:
        """The memory goes to two layers of states, to their children, and to each layer's way back."""
        a_state = 16 * self.n_words + CHILD_BYTES * int(self.plan.n_labels.max()) + 4 * len(self.buckets)
        return max(1, int(min(most_bytes, 2**32) / a_state))  # so children can be numbered in int32

    def search(self, bound: float, cutoff: float, width: int) -> Iterator[float]:
        """Look for the best labeling below the cutoff.

        bound: that of the mini-buckets. Yields the operations of each step before it is taken.
        """
        plan = self.plan
        states = np.zeros((1, self.n_words * LABELS_A_WORD), np.uint16)
        estimates = np.array([bound])
        self.labels = None
        self.least_dropped = np.inf
        self.work = 1.0
        ways_back = []  # for each state of each layer: its parent times the node's label count + its label
        for bucket in self.buckets:
            children = np.empty((len(states), plan.n_labels[plan.order[bucket]]))
            n_tables = plan.first_input[bucket + 1] - plan.first_input[bucket] + 1
            state_work = STATE_WORK + 2 * self.n_words + int(n_tables) * (READ_WORK + children.shape[1])
            self.work += state_work * len(states)
            step = SLICE // state_work + 1
            for first in range(0, len(states), step):
                some = slice(first, first + step)
                yield CALL + state_work * len(states[some])
                _estimate(
                    plan, self.values, bucket, self.column, states[some], estimates[some], children[some]
                )

            flat = children.ravel()
            kept = np.flatnonzero(flat < cutoff)
            if len(kept) == 0:
                return
            if len(kept) > width:
                ranks = np.argpartition(flat[kept], width)
                self.least_dropped = min(self.least_dropped, flat[kept[ranks[width]]])
                kept = np.sort(kept[ranks[:width]])
            states, kept = _merge(plan, bucket, self.column, self.last_reader, states, flat, kept)
            estimates = flat[kept]
            ways_back.append(kept)

        labels = np.zeros(len(plan.order), np.int32)
        state = 0  # no bucket is left to read a node, so all states have merged
        for bucket, way_back in zip(reversed(self.buckets), reversed(ways_back), strict=True):
            node = plan.order[bucket]
            state, labels[node] = divmod(int(way_back[state]), int(plan.n_labels[node]))
        _complete(plan, self.values, self.is_searched, labels)
        self.labels = labels


@kernel
def _lay_out_states(plan: MiniBuckets) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whether each bucket is searched; the last of those to read each node; and its column in a state."""
    n_nodes = len(plan.order)
    is_searched = np.zeros(n_nodes, np.bool_)
    is_inexact = np.zeros(len(plan.n_axes), np.bool_)
    last_reader = np.full(n_nodes, NONE)
    for bucket in range(n_nodes):
        is_searched[bucket] = plan.first_message[bucket + 1] - plan.first_message[bucket] > 1
        for table in plan.inputs[inputs_of(plan, bucket)]:
            is_searched[bucket] |= is_inexact[table]
        if is_searched[bucket]:
            is_inexact[plan.first_message[bucket] : plan.first_message[bucket + 1]] = True
            for table in plan.inputs[inputs_of(plan, bucket)]:
                for node in plan.scope[table, : plan.n_axes[table]]:
                    if last_reader[node] == NONE:
                        last_reader[node] = bucket

    # A node takes the first column whose last holder is no longer read.
    column = np.zeros(n_nodes, np.int64)
    held_until = np.full(n_nodes, n_nodes)
    for bucket in range(n_nodes - 1, -1, -1):
        node = plan.order[bucket]
        if is_searched[bucket]:
            while held_until[column[node]] <= bucket:
                column[node] += 1
            held_until[column[node]] = last_reader[node]
    return is_searched, last_reader, column


@inline
def _own_stride(plan: MiniBuckets, table: int, node: int) -> int:
    stride = 0
    for axis in few(0, plan.n_axes[table]):
        if plan.scope[table, axis] == node:
            stride = plan.strides[table, axis]
    return stride


@kernel
def _estimate(
    plan: MiniBuckets,
    values: np.ndarray,
    bucket: int,
    column: np.ndarray,
    states: np.ndarray,
    estimates: np.ndarray,
    children: np.ndarray,
) -> None:
    """Fill in `children`, (states, labels): a bucket's inputs take the place of its messages.

    The bucket's own column is 0 in every state.
    """
    node = plan.order[bucket]
    n_states, n_labels = children.shape
    for state in range(n_states):
        for label in few(0, n_labels):
            children[state, label] = estimates[state]

    columns = np.empty(plan.scope.shape[1], np.int64)
    entries = np.empty(n_states, np.int64)
    inputs = plan.inputs[inputs_of(plan, bucket)]
    n_messages = plan.first_message[bucket + 1] - plan.first_message[bucket]
    for at in range(n_messages + len(inputs)):
        is_message = at < n_messages
        table = plan.first_message[bucket] + at if is_message else inputs[at - n_messages]
        n_axes = plan.n_axes[table]
        strides = plan.strides[table]
        for axis in range(n_axes):
            columns[axis] = column[plan.scope[table, axis]]
        for state in range(n_states):
            entry = plan.start[table]
            for axis in few(0, n_axes):
                entry += strides[axis] * states[state, unsigned(columns[axis])]
            entries[state] = entry

        sign = -1.0 if is_message else 1.0
        stride = _own_stride(plan, table, node)
        for state in range(n_states):
            for label in range(n_labels):
                children[state, label] += sign * values[unsigned(entries[state] + stride * label)]


@kernel
def _merge(
    plan: MiniBuckets,
    bucket: int,
    column: np.ndarray,
    last_reader: np.ndarray,
    parents: np.ndarray,
    estimates: np.ndarray,
    children: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct states of these children, and the lowest child with each, by a hash table."""
    node = plan.order[bucket]
    mask = np.full(parents.shape[1], 0xFFFF, np.uint16)  # clears the nodes that are never read again
    for table in plan.inputs[inputs_of(plan, bucket)]:
        for other in plan.scope[table, : plan.n_axes[table]]:
            if last_reader[other] == bucket:
                mask[column[other]] = 0
    mask_words = mask.view(np.uint64)
    parent_words = parents.view(np.uint64)
    n_words = len(mask_words)
    own_word = column[node] // LABELS_A_WORD
    one = np.zeros(LABELS_A_WORD, np.uint16)
    one[column[node] % LABELS_A_WORD] = mask[column[node]] & 1
    label_unit = one.view(np.uint64)[0]

    n_bits = 1
    while 1 << n_bits < 2 * len(children):
        n_bits += 1
    hashed = np.full(1 << n_bits, NONE, np.int32)
    states = np.empty((len(children), parents.shape[1]), np.uint16)
    words = states.view(np.uint64)
    lowest = np.empty(len(children), np.int32)
    n_states = 0
    for child in children:
        parent, label = divmod(child, plan.n_labels[node])
        for word in few(0, n_words):
            words[n_states, word] = parent_words[parent, word] & mask_words[word]
        words[n_states, own_word] += label_unit * np.uint64(label)
        code = np.uint64(0)
        for word in few(0, n_words):
            code = (code ^ (code >> np.uint64(29)) ^ words[n_states, word]) * HASH_FACTOR

        at = np.int64(code >> np.uint64(64 - n_bits))
        while hashed[at] != NONE and not _are_equal(words, hashed[at], n_states):
            at = (at + 1) & (len(hashed) - 1)
        if hashed[at] == NONE:
            hashed[at] = n_states
            lowest[n_states] = child
            n_states += 1
        elif estimates[child] < estimates[lowest[hashed[at]]]:
            lowest[hashed[at]] = child
    return states[:n_states], lowest[:n_states]


@inline
def _are_equal(words: np.ndarray, one: int, other: int) -> bool:
    are_equal = True
    for word in few(0, words.shape[1]):
        are_equal &= words[unsigned(one), word] == words[unsigned(other), word]
    return are_equal


@kernel
def _complete(plan: MiniBuckets, values: np.ndarray, is_searched: np.ndarray, labels: np.ndarray) -> None:
    """Give each node that was not searched its best label, given the later nodes'."""
    for bucket in range(len(plan.order) - 1, -1, -1):
        if is_searched[bucket]:
            continue
        node = plan.order[bucket]
        best = 0
        least = np.inf
        for label in range(plan.n_labels[node]):
            labels[node] = label
            cost = 0.0
            for table in plan.inputs[inputs_of(plan, bucket)]:
                entry = plan.start[table]
                for axis in few(0, plan.n_axes[table]):
                    entry += plan.strides[table, axis] * labels[plan.scope[table, axis]]
                cost += values[entry]
            if cost < least:
                best = label
                least = cost
        labels[node] = best

"""Read labelings from the messages of an upward pass.

Go through the buckets from the last to the first. When a node's turn comes, its separator has labels, and its
bucket says what each of its own labels costs, with all the earlier nodes minimised or summed out.
"""

import heapq

import numpy as np
from numpy.random import Generator

from sgga_core.exact.blocks import Tables, cost_of, own_cost_place
from sgga_core.exact.buckets import INPUT_WORK, input_numbers
from sgga_core.exact.pruning import label_at
from sgga_core.runtime.context import checkpoint, slices
from sgga_core.runtime.jit import lazy_kernel, subroutine

NO_PARENT = -1


def best_labeling(tables: Tables, labels: np.ndarray) -> None:
    """Enter the best labels of the buckets' nodes in `labels`, (n,) int32."""
    _decode(tables, len(tables.tree.order), labels, np.empty(len(tables.factors.costs)))


def draw_labelings(tables: Tables, samples: np.ndarray, rows: np.ndarray, rng: Generator) -> None:
    """After a summing pass, enter a sample of the buckets' nodes in each of these rows of `samples`."""
    n_buckets = len(tables.tree.order)
    scratch = np.empty(tables.domains.counts.max())
    work = INPUT_WORK * n_buckets * len(scratch)
    for start, stop in slices(0, len(rows), work):
        _draw(tables, samples, rows[start:stop], rng.random((stop - start, n_buckets)), scratch)


def lowest_labelings(tables: Tables, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` finite labelings in order, with 0 outside the buckets, and their energies above the best.

    A labeling's energy is the best plus the excesses of its nodes' digits, given their separators. So each
    labeling but the best has one *parent*: the same, with its last choice of a digit that is not the best
    undone. The next best labeling is always a child of one that is known (Lawler, 1972; Nilsson, 1998).
    """
    order = tables.tree.order
    first_cost = tables.factors.first_cost
    counts = tables.domains.counts[order]
    # Every choice of a digit, bucket by bucket, and where its excess will be.
    n_choices_before = np.concatenate([[0], counts.cumsum()])
    bucket_of = np.repeat(np.arange(len(order)), counts)
    digit_of = np.arange(len(bucket_of)) - n_choices_before[bucket_of]
    node_of = order[bucket_of]
    place_of = first_cost[node_of] + digit_of

    excesses = np.empty(len(tables.factors.costs))
    labelings: list[np.ndarray] = []
    known_digits: list[np.ndarray] = []
    energies: list[float] = []
    candidates = [(0.0, NO_PARENT, 0)]  # a heap of (energy, parent, choice)
    while candidates and len(labelings) < count:
        energy, parent, choice = heapq.heappop(candidates)
        n_open = len(order)
        if parent != NO_PARENT:
            checkpoint()
            tables.digits[:] = known_digits[parent]
            tables.digits[node_of[choice]] = digit_of[choice]
            n_open = int(bucket_of[choice])
        labelings.append(np.zeros(len(tables.digits), np.int32))
        _decode(tables, n_open, labelings[-1], excesses)
        known_digits.append(tables.digits.astype(np.int32))
        energies.append(energy)

        n_choices = n_choices_before[n_open]
        rises = excesses[place_of[:n_choices]]
        rises[digit_of[:n_choices] == tables.digits[node_of[:n_choices]]] = np.inf
        for child in np.argsort(rises, kind="stable")[: count - len(labelings)].tolist():
            if rises[child] < np.inf:
                heapq.heappush(candidates, (energy + float(rises[child]), len(labelings) - 1, child))
        if len(candidates) > 2 * count:  # the rest cannot be among the lowest
            candidates = heapq.nsmallest(count, candidates)
    return np.array(labelings), np.array(energies)


@subroutine
def _cost_labels(tables: Tables, bucket: int, excesses: np.ndarray) -> int:
    """Enter what each digit of a node costs above the best, given its separator. Returns the best."""
    node = tables.tree.order[bucket]
    best = 0
    for digit in range(tables.domains.counts[node]):
        tables.digits[node] = digit
        excesses[digit] = tables.scale * tables.factors.costs[own_cost_place(tables, node, digit)]
        for number in input_numbers(tables.tree, bucket):
            excesses[digit] += cost_of(tables, tables.tree.inputs[number])
        if excesses[digit] < excesses[best]:
            best = digit
    least = excesses[best]
    for digit in range(tables.domains.counts[node]):
        excesses[digit] -= least
    return best


@lazy_kernel
def _decode(tables: Tables, n_open: int, labels: np.ndarray, excesses: np.ndarray) -> None:
    """Give the nodes of the first `n_open` buckets their best digits. The others keep theirs.

    labels: (n,) takes the labeling. excesses: laid out like `domains.labels`, takes those of the open nodes.
    """
    for bucket in range(len(tables.tree.order) - 1, -1, -1):
        node = tables.tree.order[bucket]
        if bucket < n_open:
            tables.digits[node] = _cost_labels(tables, bucket, excesses[tables.factors.first_cost[node] :])
        labels[node] = label_at(tables.factors, tables.domains, node, tables.digits[node])


@lazy_kernel
def _draw(tables: Tables, samples: np.ndarray, rows: np.ndarray, draws: np.ndarray, odds: np.ndarray) -> None:
    """draws: (rows, buckets), uniform from 0 to below 1. odds: scratch for one node."""
    for at in range(len(rows)):
        for bucket in range(len(tables.tree.order) - 1, -1, -1):
            node = tables.tree.order[bucket]
            chosen = _cost_labels(tables, bucket, odds)
            total = 0.0
            for digit in range(tables.domains.counts[node]):
                odds[digit] = np.exp(-odds[digit])
                total += odds[digit]
            left = draws[at, bucket] * total
            for digit in range(tables.domains.counts[node]):
                left -= odds[digit]
                if left < 0:  # if rounding leaves none, the likeliest stands
                    chosen = digit
                    break
            tables.digits[node] = chosen
            samples[rows[at], node] = label_at(tables.factors, tables.domains, node, chosen)

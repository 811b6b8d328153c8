"""Fit buckets into memory: take the model's unconnected parts in turn, and condition on a few nodes.

To *condition* on some nodes, a *cutset*, is to eliminate the rest once for each of their joint labelings, its
*cases*. No table has an axis for those nodes, so that trades memory for time (Pearl, 1988).
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sgga_core.exact.buckets import Buckets, buckets_for, message_sizes
from sgga_core.exact.pruning import Domains
from sgga_core.model.factors import Factors


class Part(NamedTuple):
    """Some nodes that share no factor with the others."""

    buckets: Buckets  # in which the nodes of the cutset are fixed
    cutset: tuple[int, ...] = ()
    n_cases: int = 1

    @property
    def work(self) -> float:
        return self.n_cases * self.buckets.work


def cases(part: Part, factors: Factors, domains: Domains) -> Iterator[Domains]:
    """The domains of each case in turn."""
    choices = []
    for node in part.cutset:
        first = factors.first_cost[node]
        choices.append(domains.labels[first : first + domains.counts[node]])
    for labels in itertools.product(*choices):
        yield with_fixed(factors, domains, list(part.cutset), np.array(labels)) if labels else domains


def with_fixed(
    factors: Factors, domains: Domains, nodes: np.ndarray | list[int], labels: np.ndarray
) -> Domains:
    fixed = Domains(domains.counts.copy(), domains.labels.copy())
    fixed.counts[nodes] = 1
    fixed.labels[factors.first_cost[nodes]] = labels
    return fixed


def parts_within(
    factors: Factors, counts: np.ndarray, whole: Buckets, most_bytes: float, most_work: float
) -> list[Part] | None:
    """Parts of at most so many bytes each; None if together they would take over `most_work` operations."""
    if whole.bytes <= most_bytes:
        return [Part(whole)]
    parts: list[Part] = []
    for order, chosen in _groups(factors, whole, most_bytes):
        part = _conditioned(factors, counts, order, chosen, most_bytes, most_work)
        if part is None:
            return None
        parts.append(part)
        most_work -= part.work
    return parts


def _groups(factors: Factors, whole: Buckets, most_bytes: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The order and the factors of each part. Small ones stay together, as long as they fit."""
    tree = whole.tree
    n_buckets = len(tree.order)
    inputs = tree.inputs[: tree.first_input[-1]]
    receivers = np.repeat(np.arange(n_buckets), np.diff(tree.first_input))
    is_message = inputs >= len(factors.start)
    links = receivers[is_message], inputs[is_message] - len(factors.start)
    graph = sparse.coo_array((np.ones(len(links[0])), links), shape=(n_buckets, n_buckets))
    n_components, component = sparse.csgraph.connected_components(graph, directed=False)

    group = np.empty(n_components, np.int64)
    n_groups = 0
    room = -1.0
    for number, entries in enumerate(np.bincount(component, message_sizes(whole))):
        needed = 16 * entries  # a bucket can receive nearly all messages, and then needs as much again
        if needed > room:
            n_groups += 1
            room = most_bytes
        room -= needed
        group[number] = n_groups - 1

    for number in range(n_groups):
        is_member = group[component] == number
        yield tree.order[is_member], inputs[is_member[receivers] & ~is_message]


def _conditioned(
    factors: Factors,
    counts: np.ndarray,
    order: np.ndarray,
    chosen: np.ndarray,
    most_bytes: float,
    most_work: float,
) -> Part | None:
    """Move the node that is in the most entries of messages into the cutset, until the rest fits."""
    counts_left = counts.copy()
    cutset: list[int] = []
    while True:
        n_cases = math.prod(counts[cutset].tolist())
        buckets = buckets_for(factors, counts_left, order, chosen, most_work / n_cases)
        if buckets is None:
            return None
        if buckets.bytes <= most_bytes:
            return Part(buckets, tuple(cutset), n_cases)
        entries = entries_by_node(buckets)
        if not entries.any():
            return None
        cutset.append(int(entries.argmax()))
        counts_left[cutset[-1]] = 1


def entries_by_node(buckets: Buckets) -> np.ndarray:
    """(n,): the entries of all the messages that have an axis for each node."""
    tree = buckets.tree
    sizes = np.repeat(message_sizes(buckets), np.diff(tree.first_slot))
    return np.bincount(tree.separator[: len(sizes)], sizes, minlength=len(tree.place))

"""Raise a lower bound by moving costs between factors and nodes, and prune labels on the way.

This is TRW-S for factors of any order (Kolmogorov, "A new look at reweighted message passing", 2015), done
in the tables themselves. A node collects what each of its labels must pay in each of its factors. Whatever
all its labels pay goes to the bound. What is left of a label's cost is its *reduced cost*: since no cost is
negative, a labeling with that label lies at least so far above the bound. If that is the whole gap, the
label is pruned. The node then shares the reduced costs among the factors that the sweep has yet to finish.
"""

import numpy as np

from sgga_core.model.factors import Factors, Incidence, links_to_factors, slots_of
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.short_loops import few, unsigned

ENTRY_WORK = 8  # about the operations of a sweep for each entry of a table and each of its nodes
SLOT_WORK = 96  # and for each node of a factor


def sweep_work(factors: Factors) -> int:
    """The operations of a sweep over the factors of a `Restriction`."""
    sizes = np.diff(factors.start, append=len(factors.values))
    n_reads = int(sizes @ np.diff(factors.first_slot)) + len(factors.costs)
    return ENTRY_WORK * n_reads + SLOT_WORK * (len(factors.nodes) + len(factors.n_labels))


@kernel
def sweep(
    factors: Factors,
    incidence: Incidence,
    costs: np.ndarray,
    values: np.ndarray,
    nodes: np.ndarray,
    direction: int,
    gap: float,
    spared: np.ndarray,
) -> float:
    """Visit these nodes. Returns how much the bound rose, which is inf if a node has no label left.

    costs, values: those of a `Restriction`, changed in place. A pruned label costs inf.
    direction: 1 if the nodes ascend, and else -1. spared: (n,) a labeling whose labels are not pruned.
    """
    rise = 0.0
    for node in nodes:
        own = costs[factors.first_cost[node] : factors.first_cost[node + 1]]
        n_ahead = 0
        n_behind = 0
        for link in links_to_factors(incidence, node):
            factor = incidence.factor[link]
            _collect(factors, factor, node, values, own)
            n_ahead += _reaches(factors, factor, node, direction)
            n_behind += _reaches(factors, factor, node, -direction)

        least = np.inf
        for cost in own:
            least = min(least, cost)
        rise += least
        if least == np.inf:
            return rise
        for label in range(len(own)):
            own[label] -= least
            if own[label] >= gap - rise and label != spared[node]:
                own[label] = np.inf

        n_shares = max(n_ahead, n_behind, 1)
        for link in links_to_factors(incidence, node):
            factor = incidence.factor[link]
            if _reaches(factors, factor, node, direction):
                _hand_out(factors, factor, node, values, own, 1 / n_shares)
        for label in range(len(own)):
            if own[label] < np.inf:
                own[label] *= (n_shares - n_ahead) / n_shares
    return rise


@inline
def _reaches(factors: Factors, factor: int, node: int, direction: int) -> bool:
    """Whether a factor has a node beyond this one."""
    reaches = False
    for slot in slots_of(factors, factor):
        reaches |= (factors.nodes[slot] - node) * direction > 0
    return reaches


@inline
def _axis_of(factors: Factors, factor: int, node: int) -> tuple[int, int]:
    """A node's stride in a factor's table, and where that table ends."""
    stride = 0
    size = 1
    for slot in slots_of(factors, factor):
        size *= factors.n_labels[unsigned(factors.nodes[slot])]
        if factors.nodes[slot] == node:
            stride = factors.strides[slot]
    return stride, factors.start[factor] + size


@inline
def _collect(factors: Factors, factor: int, node: int, values: np.ndarray, own: np.ndarray) -> None:
    """Move each label's least entry from the table into `own`."""
    stride, end = _axis_of(factors, factor, node)
    for label in range(len(own)):
        first = factors.start[factor] + stride * label
        least = np.inf
        run = first
        while run < end:
            for entry in few(run, run + stride):
                least = min(least, values[entry])
            run += stride * len(own)
        own[label] += least
        if 0 < least < np.inf:
            _add(values, first, end, stride, len(own), -least)


@inline
def _hand_out(
    factors: Factors, factor: int, node: int, values: np.ndarray, own: np.ndarray, share: float
) -> None:
    stride, end = _axis_of(factors, factor, node)
    for label in range(len(own)):
        if own[label] > 0:
            _add(values, factors.start[factor] + stride * label, end, stride, len(own), share * own[label])


@inline
def _add(values: np.ndarray, first: int, end: int, stride: int, n_labels: int, amount: float) -> None:
    """Add to one label's entries. They lie in runs of the length `stride`, from `first` on."""
    run = first
    while run < end:
        for entry in few(run, run + stride):
            values[entry] += amount
        run += stride * n_labels

"""A part of a model as a model of its own; or all of it, with its nodes in a better order."""

import copy
from collections.abc import Callable
from functools import partial

import numpy as np

from sgga_core.driver.step import Step, Steps, as_step
from sgga_core.model import ordering
from sgga_core.model.edges import Edges
from sgga_core.model.mrf import MRF, TERM_WORK, Labels
from sgga_core.runtime.context import Stop, in_parallel, in_pieces, note

LOCAL = 8  # nodes are in a good order if no edge spans more than one part in so many


def part_of(mrf: MRF, nodes: np.ndarray, labels: Labels | None) -> MRF:
    """The model of these nodes, in this order, given the others' labels, or else without their edges.

    It lacks what the others pay.
    """
    labels = np.empty(0, np.int32) if labels is None else labels
    nodes, number = nodes.astype(np.int32), np.full(mrf.n_nodes, -1, np.int32)
    number[nodes], n_labels = np.arange(len(nodes)), mrf.n_labels[nodes]
    links, work = mrf.adjacency, TERM_WORK * (len(mrf.costs) + 4 * mrf.n_edges) / mrf.n_nodes

    def count(start: int, stop: int) -> tuple[int, int, int]:
        inner = ordering.count_inner(links, mrf.weights, nodes[start:stop], number)
        return start, n_labels[start:stop].sum(), inner

    starts, *sizes = np.array(in_pieces(count, len(nodes), work)).T
    (*first_costs, n_costs), (*first_edges, n_edges) = ([0, *size.cumsum()] for size in sizes)
    costs = np.empty(n_costs)
    inner = np.empty((n_edges, 2), np.int32), np.empty(n_edges), np.empty(n_edges, np.int32)

    def cut_out(piece: tuple[np.ndarray, int, int]) -> None:
        some, at, edge = piece
        ordering.cut_out(mrf.terms, links, some, number, labels, costs[at:], inner, edge)

    in_parallel(cut_out, list(zip(np.split(nodes, starts[1:]), first_costs, first_edges, strict=True)))
    return MRF.from_parts(costs, n_labels, Edges(*inner, mrf.tables), mrf.constant)


def share(mask: np.ndarray) -> float:
    """`mask.mean()`, ten times as fast."""
    return int(np.count_nonzero(mask)) / len(mask)


def nearest(mrf: MRF, nodes: np.ndarray, count: int) -> np.ndarray:
    """Up to so many nodes, by their distance from the given ones."""
    order, seen = np.empty(min(count, mrf.n_nodes), np.int32), np.zeros(mrf.n_nodes, bool)
    return order[
        : ordering.breadth_first(mrf.adjacency, mrf.weights, nodes.astype(np.int32), True, seen, order)
    ]


def around(mrf: MRF, marked: np.ndarray) -> np.ndarray:
    """The marked nodes and their neighbours, as a mask."""
    wider = marked.copy()
    in_pieces(partial(ordering.spread, mrf.adjacency, marked, wider), mrf.n_nodes, TERM_WORK)
    return wider


def could_be_forest(mrf: MRF) -> bool:
    return mrf.survey.n_edges < mrf.n_nodes


def is_forest(mrf: MRF) -> bool:
    """Whether no node has two earlier neighbours."""
    return could_be_forest(mrf) and bool(np.bincount(mrf.edges[mrf.weights != 0, 1]).max(initial=0) <= 1)


def in_local_order(mrf: MRF, labels: Labels, solver: Callable[[MRF, Labels], Steps]) -> Steps:
    """Run a solver with the nodes in the order of a breadth-first search, unless theirs is as good.

    That keeps neighbours close in memory, lets a pass carry news right across the graph, and gives each
    node of a forest a single earlier neighbour.
    """
    is_local = mrf.survey.bandwidth * LOCAL <= mrf.n_nodes or mrf.lattice is not None
    if is_local and not could_be_forest(mrf):
        yield from solver(mrf, labels)
        return
    order, renumbered = _renumbered(copy.copy(mrf))  # on a copy, whose links are then let go
    note("renumbered")
    local = labels[order]
    try:
        for step in map(as_step, solver(renumbered, local)):
            labels[order] = local = step.labels
            yield Step(labels, step.lower_bound)
    except Stop:
        labels[order] = local
        raise


def _renumbered(mrf: MRF) -> tuple[np.ndarray, MRF]:
    order = np.arange(mrf.n_nodes, dtype=np.int32)
    for _ in range(2):  # the second search starts where the first ended, at the rim
        roots, seen = order[::-1].copy(), np.zeros(mrf.n_nodes, bool)
        ordering.breadth_first(mrf.adjacency, mrf.weights, roots, False, seen, order)
    return order, part_of(mrf, order, None)

"""Breakout (Morris 1993): single-node descent that, when stuck, makes each broken constraint cost more."""

from typing import NamedTuple

import numpy as np

from sgga_core.model.adjacency import Adjacency, follow, links_of
from sgga_core.model.terms import Terms, arc_cost, node_cost, pair_cost
from sgga_core.runtime.jit import inline, kernel


class Constraints(NamedTuple):
    """A cost of `hard` or more above its term's floor breaks a constraint."""

    hard: float
    node_floors: np.ndarray
    edge_floors: np.ndarray
    pressure: np.ndarray  # what breaking each edge's constraint costs for now


class Agenda(NamedTuple):
    waiting: np.ndarray  # (n + 1,): a circular queue of nodes
    is_waiting: np.ndarray
    broken: np.ndarray  # (m,): edges that were broken when they were listed
    is_listed: np.ndarray
    costs: np.ndarray  # (L,)


@inline
def _call(agenda: Agenda, node: int, tail: int) -> int:
    if agenda.is_waiting[node]:
        return tail
    agenda.waiting[tail], agenda.is_waiting[node] = node, True
    return (tail + 1) % len(agenda.waiting)


@inline
def _best_label(
    terms: Terms, links: Adjacency, rules: Constraints, labels: np.ndarray, node: int, costs: np.ndarray
) -> int:
    size, best = terms.n_labels[node], labels[node]
    for label in range(size):
        cost = node_cost(terms, node, label) - rules.node_floors[node]
        costs[label] = cost if cost < rules.hard else np.inf
    for link in links_of(links, node):
        other, arc = follow(links, link, node, 0)
        edge = np.uint32(arc >> 1)
        for label in range(size):
            cost = arc_cost(terms, edge, arc, label, labels[other]) - rules.edge_floors[edge]
            costs[label] += cost if cost < rules.hard else rules.pressure[edge]
    for label in range(size):
        best = label if costs[label] < costs[best] else best
    return best


@kernel
def break_out(
    terms: Terms,
    links: Adjacency,
    rules: Constraints,
    agenda: Agenda,
    labels: np.ndarray,
    raises: np.ndarray,
    visits: int,
) -> tuple[int, int]:
    """Go on until no constraint is broken and no node can gain, or for about so many visits to nodes.

    raises: what is added to a pressure, in turn. Returns how many may still be broken, and the visits left.
    """
    head = tail = turn = count = 0
    for node in range(len(labels)):
        agenda.is_waiting[node] = False
        tail = _call(agenda, node, tail)
    for edge in range(len(terms.edges)):
        agenda.broken[edge], agenda.is_listed[edge], count = edge, True, count + 1
    while count and visits > 0:
        while head != tail and visits > 0:
            node, head, visits = agenda.waiting[head], (head + 1) % len(agenda.waiting), visits - 1
            agenda.is_waiting[node] = False
            best = _best_label(terms, links, rules, labels, node, agenda.costs)
            if best == labels[node]:
                continue
            labels[node] = best
            for link in links_of(links, node):
                tail, edge = _call(agenda, links.neighbour[link], tail), links.edge[link]
                if not agenda.is_listed[edge]:
                    agenda.broken[count], agenda.is_listed[edge], count = edge, True, count + 1
        listed, count = count, 0
        for at in range(listed):
            edge = agenda.broken[at]
            lower, upper = terms.edges[edge, 0], terms.edges[edge, 1]
            cost = pair_cost(terms, edge, labels[lower], labels[upper]) - rules.edge_floors[edge]
            agenda.is_listed[edge] = cost >= rules.hard
            if agenda.is_listed[edge]:
                agenda.broken[count], count, turn = edge, count + 1, (turn + 1) % len(raises)
                rules.pressure[edge] += raises[turn]
                tail = _call(agenda, upper, _call(agenda, lower, tail))
    return count, visits

"""Backtracking with forward checking, for a labeling that breaks no constraint. It suits puzzles."""

from typing import NamedTuple

import numpy as np

from sgga_core.local.breakout import Constraints
from sgga_core.model.adjacency import Adjacency, follow, links_of
from sgga_core.model.terms import Terms, arc_cost
from sgga_core.runtime.jit import inline, kernel


class Trail(NamedTuple):
    """A search in progress. `nodes` begins with those that have a label, in the order that they got it."""

    nodes: np.ndarray
    tried: np.ndarray  # for each of those places, how many labels its node has had
    labels: np.ndarray  # -1 for none yet
    objections: np.ndarray  # like `Terms.costs`: how many constraints rule a label out
    choices: np.ndarray  # for each node, how many labels have no objection
    failures: np.ndarray  # for each node, 1 + how often it had none left


@inline
def _tell_neighbours(
    terms: Terms, links: Adjacency, rules: Constraints, trail: Trail, node: int, sign: int
) -> None:
    for link in links_of(links, node):
        other, arc = follow(links, link, node, 0)
        edge = np.uint32(arc >> 1)
        for label in range(terms.n_labels[other] if trail.labels[other] < 0 else 0):
            if arc_cost(terms, edge, arc, trail.labels[node], label) - rules.edge_floors[edge] >= rules.hard:
                at = terms.first_cost[other] + label
                trail.choices[other] -= sign * (trail.objections[at] == (sign < 0))
                trail.objections[at] += sign


@kernel
def backtrack(
    terms: Terms,
    links: Adjacency,
    rules: Constraints,
    trail: Trail,
    wanted: np.ndarray,
    depth: int,
    steps: int,
) -> int:
    """Take so many steps, with the `wanted` labels first. Returns the depth: n if solved, -1 if none is."""
    nodes, n = trail.nodes, len(trail.nodes)
    while 0 <= depth < n and steps:
        steps -= 1
        if trail.tried[depth] == 0:  # take the node with the fewest choices for its failures
            best = depth
            for at in range(depth, n):
                one, other = nodes[at], nodes[best]
                is_tighter = (
                    trail.choices[one] * trail.failures[other] < trail.choices[other] * trail.failures[one]
                )
                best = at if is_tighter else best
            nodes[depth], nodes[best] = nodes[best], nodes[depth]
        node = nodes[depth]
        if trail.labels[node] >= 0:
            _tell_neighbours(terms, links, rules, trail, node, -1)
            trail.labels[node] = -1
        while trail.tried[depth] < terms.n_labels[node] and trail.labels[node] < 0:
            label = (wanted[node] + trail.tried[depth]) % terms.n_labels[node]
            trail.tried[depth] += 1
            if trail.objections[terms.first_cost[node] + label] == 0:
                trail.labels[node] = label
        if trail.labels[node] >= 0:
            _tell_neighbours(terms, links, rules, trail, node, 1)
            depth += 1
        else:
            trail.failures[node] += trail.choices[node] == 0
            trail.tried[depth], depth = 0, depth - 1
    return depth

"""Scanline steps on any graph, one line at a time. There a scanline is an induced path."""

from typing import NamedTuple

import numpy as np

from sgga_core.messages.convolution import cheapest, min_convolve
from sgga_core.model.adjacency import Adjacency
from sgga_core.model.forms import Forms
from sgga_core.model.terms import Terms, add_edge_costs, node_cost
from sgga_core.runtime.jit import kernel
from sgga_core.sgga.subgraph import Subgraph, held_back, is_kept


class Paths(NamedTuple):
    """Path i is nodes[first[i]:first[i + 1]]. No edge joins two of its nodes that are not consecutive."""

    nodes: np.ndarray
    first: np.ndarray
    line: np.ndarray  # (n,): an edge between nodes of one line is never dropped


class Guide(NamedTuple):
    """The message into an edge's lower (0) or upper (1) node begins at values[start[edge, 0 or 1]]."""

    values: np.ndarray
    start: np.ndarray


NO_GUIDE = Guide(np.empty(0), np.empty((0, 2), np.int64))


@kernel
def sweep_paths(
    terms: Terms,
    links: Adjacency,
    forms: Forms,
    paths: Paths,
    guide: Guide,
    drawn: Subgraph,
    turns: np.ndarray,
    settle: bool,
    labels: np.ndarray,
    cumulative: np.ndarray,
) -> None:
    """Minimise these paths in turn (eq. 4.5 to 4.8). A dropped edge adds its message from `guide`, if any.

    To `settle`, a tie keeps the current label. `cumulative` has room for a path's costs.
    """
    width, (key, threshold, handicaps) = terms.max_labels, drawn
    message, work, chain = np.empty(width), np.empty(3 * width), np.empty(len(labels), np.int64)
    for path in turns:
        nodes, at, before = paths.nodes[paths.first[path] : paths.first[path + 1]], 0, 0
        for i in range(len(nodes)):
            node, costs, chain[i] = np.int64(nodes[i]), cumulative[at:], -1
            size = terms.n_labels[node]
            for label in range(size):
                costs[label] = node_cost(terms, node, label)
            for link in range(links.first[node], links.first[node + 1]):
                other, edge = np.int64(links.neighbour[link]), np.int64(links.edge[link])
                if i > 0 and other == nodes[i - 1]:
                    min_convolve(terms, forms, edge, other, cumulative[before:], message, work)
                    floor = message[cheapest(message, size)]
                    for label in range(size):
                        costs[label] += message[label] - floor
                elif i + 1 < len(nodes) and other == nodes[i + 1]:
                    chain[i] = edge
                elif paths.line[other] == paths.line[node] or is_kept(
                    edge, key, held_back(threshold, handicaps, edge)
                ):
                    add_edge_costs(terms, edge, node, labels[other], costs)
                elif len(guide.values):
                    start = guide.start[edge, int(node > other)]
                    for label in range(size):
                        costs[label] += guide.values[start + label]
            at, before = at + size, at
        for i in range(len(nodes) - 1, -1, -1):
            node, at = np.int64(nodes[i]), at - terms.n_labels[nodes[i]]
            costs = cumulative[at:]
            if chain[i] >= 0:
                add_edge_costs(terms, chain[i], node, labels[nodes[i + 1]], costs)
            best = cheapest(costs, terms.n_labels[node])
            if not settle or costs[best] < costs[labels[node]]:
                labels[node] = best


@kernel
def cover_with_paths(links: Adjacency, priority: np.ndarray, seeds: np.ndarray, paths: Paths) -> int:
    """Grow induced paths from the seeds, at both ends, along edges of high priority. Returns how many."""
    n_nodes, filled, count = len(seeds), 0, 0
    path_of, strand = paths.line, np.empty(2 * n_nodes + 1, np.int32)
    path_of[:] = -1
    for seed in seeds:
        if path_of[seed] >= 0:
            continue
        strand[n_nodes], path_of[seed], low, high = seed, count, n_nodes, n_nodes
        for side in range(2):
            while True:
                end, best, best_priority = strand[low if side else high], -1, -np.inf
                for link in range(links.first[end], links.first[end + 1]):
                    other = links.neighbour[link]
                    if path_of[other] < 0 and priority[links.edge[link]] > best_priority:
                        touches = 0
                        for onward in range(links.first[other], links.first[other + 1]):
                            touches += path_of[links.neighbour[onward]] == count
                        if touches == 1:
                            best, best_priority = other, priority[links.edge[link]]
                if best < 0:
                    break
                low, high = low - side, high + 1 - side
                strand[low if side else high], path_of[best] = best, count
        for at in range(low, high + 1):
            paths.nodes[filled] = strand[at]
            filled += 1
        count += 1
        paths.first[count] = filled
    return count

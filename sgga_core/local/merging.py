"""Where a labeling can be bettered without a graph cut: by parts of another, or at single nodes."""

import numpy as np

from sgga_core.model.arcs import links_of
from sgga_core.model.forms import least
from sgga_core.model.graph import Adjacency, Terms, node_cost, pair_cost
from sgga_core.runtime.jit import kernel
from sgga_core.runtime.short_loops import few


@kernel
def adopt_better_parts(
    terms: Terms,
    links: Adjacency,
    labels: np.ndarray,
    rival: np.ndarray,
    differs: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Where two labelings differ, take the better one in each connected part. No edge joins two parts.

    Only parts that lie among these nodes are settled, and then leave the mask `differs`. So threads can
    take a range each.
    """
    seen, members = np.zeros(stop - start, np.bool_), np.empty(stop - start, np.uint32)
    for seed in range(start, stop):
        if not differs[np.uint64(seed)] or seen[seed - start]:
            continue
        members[0], seen[seed - start], done, count, change, is_whole = seed, True, 0, 1, 0.0, True
        while done < count:
            node, done = members[np.uint64(done)], done + 1
            change += node_cost(terms, node, rival[node]) - node_cost(terms, node, labels[node])
            for link in links_of(links, node):
                other, edge = np.uint32(links.neighbour[link]), np.uint32(links.edge[link])
                if differs[other] and not start <= other < stop:
                    is_whole = False
                elif differs[other] and not seen[other - start]:
                    members[np.uint64(count)], seen[other - start], count = other, True, count + 1
                if node < other or not differs[other]:
                    low, high = min(node, other), max(node, other)
                    before = pair_cost(terms, edge, labels[low], labels[high])
                    change += pair_cost(terms, edge, rival[low], rival[high]) - before
        for member in few(0, count if is_whole else 0):
            node = members[member]
            labels[node], differs[node] = rival[node] if change < 0 else labels[node], False


@kernel
def find_discontent(
    terms: Terms, links: Adjacency, labels: np.ndarray, marked: np.ndarray, start: int, stop: int
) -> None:
    """Mark those of these nodes that would gain by another label, given all others'."""
    costs = np.empty(terms.max_labels)
    for node in range(start, stop):
        size = terms.n_labels[node]
        for label in few(0, size):
            costs[label] = node_cost(terms, node, np.int64(label))
        for link in links_of(links, node):
            edge, other = np.uint32(links.edge[link]), np.uint32(links.neighbour[link])
            table, weight = (
                np.uint32(terms.table_index[edge] if len(terms.start) > 1 else 0),
                terms.weights[edge],
            )
            columns = np.int64(terms.columns[table])
            step, at = (columns, np.int64(labels[other])) if node < other else (1, columns * labels[other])
            at += terms.start[table]
            for label in few(0, size):
                costs[label] += weight * terms.values[np.uint64(at)]
                at += step
        marked[node] = least(costs, size) < costs[labels[node]]

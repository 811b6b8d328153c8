"""Number a graph's nodes so that neighbours lie close, and cut a part out of a model."""

import numpy as np

from sgga_core.model.arcs import arc_cost, follow, links_of
from sgga_core.model.graph import Adjacency, Terms, node_cost
from sgga_core.runtime.jit import kernel


@kernel
def breadth_first(
    links: Adjacency,
    weights: np.ndarray,
    roots: np.ndarray,
    together: bool,
    seen: np.ndarray,
    order: np.ndarray,
) -> int:
    """Fill `order` by a search from all roots together, or from each in turn that is not yet `seen`.

    Returns how many nodes it found room for.
    """
    done = count = 0
    for turn, root in enumerate(roots):
        if not seen[root] and count < len(order):
            order[count], seen[root], count = root, True, count + 1
        while done < count < len(order) and (not together or turn == len(roots) - 1):
            node, done = order[done], done + 1
            for link in links_of(links, node):
                other = np.uint32(links.neighbour[link])
                if not seen[other] and weights[np.uint32(links.edge[link])] != 0 and count < len(order):
                    order[count], seen[other], count = other, True, count + 1
    return count


@kernel
def spread(links: Adjacency, marked: np.ndarray, wider: np.ndarray, start: int, stop: int) -> None:
    """Mark the neighbours of those of these nodes that are marked."""
    for node in range(start, stop):
        if marked[node]:
            for link in links_of(links, node):
                wider[np.uint32(links.neighbour[link])] = True


@kernel
def count_inner(links: Adjacency, weights: np.ndarray, nodes: np.ndarray, number: np.ndarray) -> int:
    """How many edges `cut_out` lists for these nodes."""
    count = 0
    for node in nodes:
        own = number[node]
        for link in links_of(links, node):
            is_later = number[np.uint32(links.neighbour[link])] > own
            count += is_later & (weights[np.uint32(links.edge[link])] != 0)
    return count


@kernel
def cut_out(
    terms: Terms,
    links: Adjacency,
    nodes: np.ndarray,
    number: np.ndarray,
    labels: np.ndarray,
    costs: np.ndarray,
    inner: tuple[np.ndarray, np.ndarray, np.ndarray],
    count: int,
) -> None:
    """Fill the `costs` of `nodes`, with those of their edges to all others at their `labels`, if any.

    `number` is each node's place in the part, or -1. The edges to later nodes of the part have their ends,
    weights and tables listed in `inner`, after the first `count`.
    """
    ends, weights, table_index = inner
    at = 0
    for node in nodes:
        size = terms.n_labels[node]
        for label in range(size):
            costs[np.uint64(at + label)] = node_cost(terms, node, label)
        for link in links_of(links, node):
            other, arc = follow(links, link, node, 0)
            edge = np.uint32(arc >> 1)
            if terms.weights[edge] == 0:
                continue
            if number[other] < 0:
                for label in range(size if len(labels) else 0):
                    costs[np.uint64(at + label)] += arc_cost(terms, edge, arc, label, labels[other])
            elif number[other] > number[node]:
                ends[count, arc & 1], ends[count, 1 - (arc & 1)] = number[node], number[other]
                weights[count], table_index[count] = terms.weights[edge], terms.table_index[edge]
                count += 1
        at += size

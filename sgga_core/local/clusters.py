"""Metropolis moves that take whole clusters of nodes to an anchor's labels."""

import numpy as np

from sgga_core.model.adjacency import Adjacency, follow, links_of
from sgga_core.model.terms import Terms, arc_cost, node_cost
from sgga_core.runtime.jit import kernel
from sgga_core.sgga.subgraph import is_kept


@kernel
def pull_clusters(
    terms: Terms,
    links: Adjacency,
    labels: np.ndarray,
    anchor: np.ndarray,
    bonds: tuple[int, int],
    allowed: np.ndarray,
    unrest: np.ndarray,
) -> None:
    """Join the nodes that differ from the anchor by the random subgraph `bonds`, and offer each cluster.

    A cluster moves if the energy rises by less than `allowed` at its first node. `unrest` is `gibbs_sweep`'s.
    """
    n, (key, threshold) = len(labels), bonds
    cluster, members = np.full(n, -1, np.int32), np.empty(n, np.uint32)
    for seed in range(n):
        if labels[seed] == anchor[seed] or cluster[seed] >= 0:
            continue
        cluster[seed], members[0], size, done, rise = seed, seed, 1, 0, 0.0
        while done < size:
            node, done = members[done], done + 1
            for link in links_of(links, node):
                other, arc = follow(links, link, node, 0)
                free = labels[other] != anchor[other] and cluster[other] < 0
                if free and is_kept(np.int64(arc >> 1), key, threshold):
                    cluster[other], members[size], size = seed, other, size + 1
        for node in members[:size]:
            rise += node_cost(terms, node, anchor[node]) - node_cost(terms, node, labels[node])
            for link in links_of(links, node):
                other, arc = follow(links, link, node, 0)
                edge, inside = np.uint32(arc >> 1), cluster[other] == seed
                after = arc_cost(terms, edge, arc, anchor[node], anchor[other] if inside else labels[other])
                before = arc_cost(terms, edge, arc, labels[node], labels[other])
                rise += (after - before) * (0.5 if inside else 1.0)  # an inner edge comes up twice
        if rise < allowed[seed]:
            for node in members[:size]:
                labels[node], unrest[node] = anchor[node], 1
                for link in links_of(links, node):
                    unrest[np.uint32(links.neighbour[link])] = 1

"""QPBO (Kolmogorov and Rother 2007), on the few nodes that a minimum cut leaves in doubt.

A binary energy is f(x) + the sum of c x_p x_q over its non-submodular edges, where f is submodular and
c > 0. Such an edge has the residual -c both ways, so a maximum flow minimises f alone, with x = 1 on the
source side. Setting all other nodes to 0 raises neither f nor the products, so they are settled. So is a
source-side node with no residual path to a product. Only the rest enter the doubled graph.
"""

import numpy as np

from sgga_core.cuts.maxflow import SOURCE, Network
from sgga_core.model.adjacency import Adjacency, follow, links_of
from sgga_core.runtime.jit import kernel

UNDECIDED = 3  # in place of a tree


@kernel
def mark_doubtful(links: Adjacency, network: Network, nodes: np.ndarray) -> tuple[int, int]:
    """Mark them UNDECIDED and list them in `network.active`. Returns how many, and their total degree."""
    residual, state, found = network.residual, network.state, network.active
    count = done = n_links = 0
    for node in nodes:
        if state[node].tree == SOURCE:
            for link in links_of(links, node):
                other, arc = follow(links, link, node, 0)
                if residual[arc] < 0 and (state[other].tree == SOURCE or state[other].tree == UNDECIDED):
                    state[node].tree, found[count], count = UNDECIDED, node, count + 1
                    break
    while done < count:
        node, done = found[done], done + 1
        for link in links_of(links, node):
            other, arc = follow(links, link, node, 1)
            n_links += 1
            if residual[arc] > 0 and state[other].tree == SOURCE:
                state[other].tree, found[count], count = UNDECIDED, other, count + 1
    return count, n_links


@kernel
def double(links: Adjacency, network: Network, nodes: np.ndarray, ends: np.ndarray, double: Network) -> int:
    """Node 2i stands for x of the node stamped i, and 2i + 1 for 1 - x. Returns the number of edges."""
    residual, state, edge = network.residual, network.state, 0
    for node in nodes:
        p = 2 * state[node].stamp
        double.state[p].excess, double.state[p + 1].excess = state[node].excess, -state[node].excess
        for link in links_of(links, node):
            other, arc = follow(links, link, node, 0)
            forth, back = residual[arc], residual[arc ^ 1]
            if other < node or state[other].tree != UNDECIDED or (forth == 0 and back == 0):
                continue
            q = 2 * state[other].stamp
            if forth < 0:  # c x_p x_q is cut where p is on the source side and 1 - x_q is not
                q, forth, back = q + 1, -forth, 0.0
            for mirror in range(2):
                ends[edge, 0], ends[edge, 1] = p ^ mirror, q ^ mirror
                double.residual[2 * edge + mirror], double.residual[2 * edge + 1 - mirror] = forth, back
                edge += 1
    return edge


@kernel
def rank_components(links: Adjacency, network: Network, rank: np.ndarray) -> None:
    """Tarjan's strong components of the nodes with rank 0, ranked from 2 up in the order that they close."""
    state, path, unclosed = network.state, network.active, network.orphans
    # While a node is open, rank is minus its place in `unclosed`, stamp the lowest place that it reaches,
    # and depth the number of its links that were followed.
    n_open, next_rank = 0, 2
    for root in range(len(rank)):
        top = 0 if rank[root] == 0 else -1
        path[0] = root
        while top >= 0:
            node = path[top]
            here = state[node]
            if rank[node] == 0:
                n_open += 1
                unclosed[n_open], rank[node], here.stamp, here.depth = node, -n_open, n_open, 0
            link = links.first[node] + here.depth
            if link < links.first[node + 1]:
                other, arc = follow(links, np.uint64(link), node, 0)
                if network.residual[arc] > 0:
                    if rank[other] == 0:
                        top += 1
                        path[top] = other
                        continue
                    if rank[other] < 0:
                        here.stamp = min(here.stamp, state[other].stamp)
                here.depth += 1
                continue
            top -= 1
            if here.stamp == -rank[node]:
                while n_open >= here.stamp:
                    rank[unclosed[n_open]], n_open = next_rank, n_open - 1
                next_rank += 1

"""Partition crossover (Whitley, Hains and Howe 2009): the best mixture of two labelings, part by part.

The nodes at which two labelings differ fall into connected parts. No edge joins two parts, so each can take
the better labeling on its own. It is a fusion move that needs no cut.
"""

import numpy as np

from sgga_core.model.adjacency import Adjacency, links_of
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.model.terms import Terms, node_cost, pair_cost
from sgga_core.runtime.jit import kernel
from sgga_core.runtime.short_loops import few, unsigned
from sgga_core.runtime.threads import in_pieces

NODE_WORK = 512  # about the operations that it spends on a node where the labelings differ


def crossover(mrf: MRF, labels: Labels, rival: Labels) -> None:
    """Change `labels` in place, to those of `rival` in each part where that lowers the energy."""
    differs = labels != rival

    def adopt(start: int, stop: int) -> None:
        seen = np.zeros(stop - start, bool)
        members = np.empty(stop - start, np.uint32)
        _adopt_better_parts(mrf.terms, mrf.adjacency, labels, rival, differs, seen, members, start, stop)

    in_pieces(adopt, mrf.n_nodes, NODE_WORK * np.count_nonzero(differs) / mrf.n_nodes)
    if differs.any():  # the parts that reach from one thread's nodes into another's
        adopt(0, mrf.n_nodes)


@kernel
def _adopt_better_parts(
    terms: Terms,
    links: Adjacency,
    labels: np.ndarray,
    rival: np.ndarray,
    differs: np.ndarray,
    seen: np.ndarray,
    members: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Settle the parts that lie wholly between the nodes `start` and `stop`, and clear them in `differs`.

    seen, members: scratch, with an entry for each of those nodes. `seen` comes all False.
    """
    for seed in range(start, stop):
        if not differs[unsigned(seed)] or seen[seed - start]:
            continue
        # Search the part from its seed, and add up how the energy would change.
        members[0] = seed
        seen[seed - start] = True
        n_members = 1
        n_done = 0
        change = 0.0
        is_whole = True
        while n_done < n_members:
            node = members[unsigned(n_done)]
            n_done += 1
            change += node_cost(terms, node, rival[node]) - node_cost(terms, node, labels[node])
            for link in links_of(links, node):
                other = np.uint32(links.neighbour[link])
                if differs[other] and not start <= other < stop:
                    is_whole = False
                elif differs[other] and not seen[other - start]:
                    seen[other - start] = True
                    members[unsigned(n_members)] = other
                    n_members += 1
                if node < other or not differs[other]:  # an edge within the part counts once
                    edge = unsigned(links.edge[link])
                    lower = min(node, other)
                    upper = max(node, other)
                    before = pair_cost(terms, edge, labels[lower], labels[upper])
                    change += pair_cost(terms, edge, rival[lower], rival[upper]) - before
        if is_whole:
            for member in few(0, n_members):
                node = members[member]
                differs[node] = False
                if change < 0:
                    labels[node] = rival[node]

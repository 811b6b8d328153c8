"""Stochastic Tree-based Graph Approximation: the thesis's Algorithm 2, which is SGGA on random trees.

As written, it minimises one random tree an iteration while the other nodes wait, and stops when the graph is
whole: that is `as_written=True`. By default a sweep goes on growing trees among the remaining nodes, so that
like a sweep of SGGA it visits every node once, and a descent follows.
"""

import numpy as np
from numpy.random import Generator

from sgga_core import checks
from sgga_core.driver.step import Best, Steps, score
from sgga_core.model.adjacency import Adjacency, links_of
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import checkpoint
from sgga_core.runtime.jit import inline, kernel
from sgga_core.sgga.schedule import kept_shares
from sgga_core.sgga.subgraph import Subgraph, draw
from sgga_core.sgga.trees import NO_EDGE, Forest, TreeSolver

# The descent ends with an iteration that brings no more than this share of its gain so far. Less would end a
# little lower, and later: fresh random trees nearly always find something.
STALLED = 0.02
UNTOUCHED = -1  # in `Forest.tree`: a node that is in no tree, and next to none


def stga(
    mrf: MRF, labels: Labels, rng: Generator, *, rho: float = 0.9, sweeps: int = 1, as_written: bool = False
) -> Steps:
    """Minimise random trees exactly, keeping ever more of the edges between them, then descend with all.

    rho: iteration t = 0, 1, ... keeps the share 1 - rho^t of the edges between the trees.
    sweeps: in each iteration. SGGA makes 4.
    as_written: a sweep is one tree, and there is no descent.
    """
    sweeps = checks.count(sweeps, "sweeps")
    solver = TreeSolver(mrf)
    best = Best(mrf, labels)

    def iteration(kept: float) -> Labels:
        for _ in range(sweeps):
            checkpoint()
            forest = random_forest(mrf, rng, one_tree=as_written)
            subgraph = Subgraph(*draw(kept, rng))
            # Ties are kept, or a small tree with no data and no kept edge would fall back to label 0.
            solver.sweep(forest, subgraph, labels, keep_ties=True)
        return labels

    yield from best.watch(map(iteration, kept_shares(rho)))
    if as_written:
        return

    labels[:] = best.labels
    energy = best.energy
    while True:
        yield iteration(kept=1)
        before = energy
        energy = score(mrf, labels)
        if not before - energy > STALLED * abs(best.energy - energy):
            return


def random_tree(mrf: MRF, rng: Generator) -> np.ndarray:
    """The nodes of one tree of Algorithm 2, which is the first of a sweep, in the order that they joined."""
    forest = random_forest(mrf, rng, one_tree=True)
    return forest.nodes[: forest.first[1]].astype(np.int64)


def random_forest(mrf: MRF, rng: Generator, one_tree: bool = False) -> Forest:
    """Random induced trees that cover the nodes, or only the first of them."""
    n_nodes = mrf.n_nodes
    tree = np.full(n_nodes, UNTOUCHED, np.int32)
    forest = Forest(
        nodes=np.empty(n_nodes, np.uint32),
        first=np.zeros(n_nodes + 1, np.int64),
        in_memory_order=np.empty(n_nodes, np.uint32),
        place=np.empty(n_nodes, np.uint32),
        tree=tree,
        line=tree,
        parent=np.empty(n_nodes, np.uint32),
        edge=np.empty(n_nodes, np.int32),
    )
    roots = np.roll(np.arange(n_nodes), -rng.integers(n_nodes))
    n_trees = _grow_forest(mrf.adjacency, roots[:1] if one_tree else roots, rng.random(n_nodes), forest)
    return forest._replace(first=forest.first[: n_trees + 1])


@kernel
def _grow_forest(links: Adjacency, roots: np.ndarray, draws: np.ndarray, forest: Forest) -> int:
    """Grow a tree from each root that is still free, as far as it goes. Returns the number of trees.

    A tree's *fringe* is the free nodes that it touches exactly once: a second contact would close a cycle.
    It takes a random one of them, until there is none. draws: (n,) uniform numbers from 0 to below 1.
    """
    n_nodes = len(draws)
    fringe = np.empty(n_nodes, np.uint32)
    slot = np.empty(n_nodes, np.int32)  # where a touched node is in `fringe`, or -1 once it has left
    n_trees = 0
    n_placed = 0
    for root in roots:
        if forest.tree[root] >= 0:
            continue
        touched = UNTOUCHED - 1 - n_trees  # in `forest.tree`, marks the free nodes that this tree has met
        forest.edge[root] = NO_EDGE
        fringe[0] = root
        slot[root] = 0
        size = 1
        while size:
            node = fringe[np.uint32(draws[n_placed] * size)]
            size = _remove(fringe, slot, size, node)
            forest.nodes[n_placed] = node
            forest.place[node] = n_placed
            forest.tree[node] = n_trees
            for link in links_of(links, node):
                other = np.uint32(links.neighbour[link])
                if forest.tree[other] >= 0:
                    continue
                if forest.tree[other] != touched:
                    forest.tree[other] = touched
                    forest.parent[other] = n_placed
                    forest.edge[other] = links.edge[link]
                    fringe[size] = other
                    slot[other] = size
                    size += 1
                elif slot[other] >= 0:
                    size = _remove(fringe, slot, size, other)
            n_placed += 1
        n_trees += 1
        forest.first[n_trees] = n_placed
    _sort_each_tree(forest, n_trees, fringe)
    return n_trees


@inline
def _remove(fringe: np.ndarray, slot: np.ndarray, size: int, node: int) -> int:
    """Take a node out of the fringe, and put the last one in its slot. Returns the new size."""
    last = fringe[np.uint32(size - 1)]
    fringe[np.uint32(slot[node])] = last
    slot[last] = slot[node]
    slot[node] = -1
    return size - 1


@inline
def _sort_each_tree(forest: Forest, n_trees: int, cursor: np.ndarray) -> None:
    """Fill `in_memory_order`, by a counting sort. cursor: scratch, with an entry for each tree."""
    for tree in range(n_trees):
        cursor[tree] = forest.first[tree]
    for node in range(len(forest.tree)):
        tree = forest.tree[node]
        if tree >= 0:
            forest.in_memory_order[cursor[tree]] = node
            cursor[tree] += 1

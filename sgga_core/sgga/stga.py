"""Stochastic Tree-based Graph Approximation: the thesis's Algorithm 2.

As written, it minimises one random tree an iteration while the other nodes wait, and stops when the graph is
whole: that is `as_written=True`. By default a sweep goes on growing trees among the remaining nodes, so that
like a sweep of SGGA it visits every node once, and a descent follows.
"""

import numpy as np
from numpy.random import Generator

from sgga_core import checks
from sgga_core.driver.step import Best, Steps, score
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import checkpoint, slices
from sgga_core.sgga.schedule import kept_shares
from sgga_core.sgga.subgraph import draw
from sgga_core.sgga.trees import FEW, Forest, grow_forest, sweep_trees, table_rows

STALLED = 0.02  # the descent ends with an iteration that brings no more than this share of its gain


def random_forest(mrf: MRF, rng: Generator, one_tree: bool = False) -> Forest:
    n = mrf.n_nodes
    nodes, ascending, place, parent, edge = np.empty((5, n), np.uint32)
    forest = Forest(nodes, np.empty(n + 1, np.int64), ascending, place, np.empty(n, np.int32), parent, edge)
    roots = np.roll(np.arange(n), -rng.integers(n))
    count = grow_forest(mrf.adjacency, roots[:1] if one_tree else roots, rng.random(n), forest)
    return forest._replace(first=forest.first[: count + 1])


def random_tree(mrf: MRF, rng: Generator) -> np.ndarray:
    """The nodes of one tree of Algorithm 2, which is the first of a sweep, in the order that they joined."""
    forest = random_forest(mrf, rng, one_tree=True)
    return forest.nodes[: forest.first[1]].astype(np.int64)


def stga(
    mrf: MRF, labels: Labels, rng: Generator, *, rho: float = 0.9, sweeps: int = 1, as_written: bool = False
) -> Steps:
    """Minimise random trees exactly, keeping ever more of the edges between them, then descend with all.

    sweeps: in each iteration. SGGA makes 4.
    as_written: a sweep is one tree, and there is no descent.
    """
    sweeps, width = checks.count(sweeps, "sweeps"), mrf.max_labels
    graph = (mrf.terms, mrf.adjacency, table_rows(mrf), mrf.analysis.forms)
    work = (np.zeros(len(mrf.costs) + FEW * mrf.n_nodes), np.empty(width), np.empty(3 * width))

    best, rows = Best(mrf, labels), 0 if graph[3].power.all() else len(mrf.costs) / mrf.n_nodes
    node_work = 4 * (mrf.analysis.sweep_work + len(mrf.costs) * rows) / mrf.n_nodes

    def iteration(kept: float) -> Labels:
        for _ in range(sweeps):
            checkpoint()
            forest, subgraph = random_forest(mrf, rng, as_written), draw(kept, rng)
            for part in slices(0, int(forest.first[-1]), node_work):
                sweep_trees(graph, forest, subgraph, labels, work, *part)
        return labels

    yield from best.watch(map(iteration, kept_shares(rho)))
    if as_written:
        return
    labels[:], energies = best.labels, [best.energy]
    while len(energies) < 2 or energies[-2] - energies[-1] > STALLED * abs(energies[0] - energies[-1]):
        yield iteration(1)
        energies.append(score(mrf, labels))

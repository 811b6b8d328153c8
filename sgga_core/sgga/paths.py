"""Scanlines on any graph, minimised strictly one after another.

Here a scanline is an *induced* path: no edge joins two of its nodes that are not consecutive. Otherwise it
would have a cycle, and dynamic programming would not be exact. A path is a tree, so `trees.py` minimises it.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sgga_core.messages.edge_messages import Held
from sgga_core.model.adjacency import Adjacency, links_of
from sgga_core.model.base import Labels
from sgga_core.model.lattice import Lattice
from sgga_core.model.mrf import MRF
from sgga_core.runtime.jit import inline, kernel
from sgga_core.sgga.subgraph import Subgraph
from sgga_core.sgga.trees import NO_EDGE, Forest, TreeSolver

FREE = -1  # in `Cover.line`: a node that no path has taken yet


class Cover(NamedTuple):
    """Induced paths that hold every node once."""

    nodes: np.ndarray  # (n,) int32: path after path
    first: np.ndarray  # int64: path i is nodes[first[i]:first[i + 1]]
    line: np.ndarray  # (n,) int32: each node's line, which is its path unless `grid_lines` had to split it


class Paths:
    """One family of lines."""

    def __init__(self, mrf: MRF, solver: TreeSolver, cover: Cover) -> None:
        self.mrf = mrf
        self.solver = solver
        self.line = cover.line
        self.forwards = as_forest(mrf, cover, backwards=False)
        self.backwards = as_forest(mrf, cover, backwards=True)

    def sweep(self, labels: Labels, subgraph: Subgraph, backwards: bool, is_whole: bool) -> None:
        """Minimise every line in turn, in place. On the whole graph, a line moves only to gain."""
        forest = self.backwards if backwards else self.forwards
        self.solver.sweep(forest, subgraph, labels, keep_ties=is_whole)

    def cross_edges(self) -> np.ndarray:
        ends = self.line[self.mrf.edges]
        return np.flatnonzero(ends[:, 0] != ends[:, 1])

    def receive(self, held: Held) -> None:
        self.solver.receive(held)


def as_forest(mrf: MRF, cover: Cover, backwards: bool) -> Forest:
    """Each path as a tree whose root is its last node. backwards: the last path comes first."""
    n_nodes = len(cover.nodes)
    places = np.arange(n_nodes)
    lengths = np.diff(cover.first)
    if backwards:
        nodes = cover.nodes[::-1]
        lengths = lengths[::-1]
    else:
        mirrored = np.repeat(cover.first[:-1] + cover.first[1:] - 1, lengths) - places
        nodes = cover.nodes[mirrored]
    nodes = nodes.astype(np.uint32)
    place = np.empty(n_nodes, np.uint32)
    place[nodes] = places
    tree = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)[place]

    # The paths are induced, so any edge within one leads from a node to its parent.
    lower, upper = mrf.edges.T
    inner = np.flatnonzero(tree[lower] == tree[upper])
    children = nodes[np.maximum(place[lower[inner]], place[upper[inner]])]
    edge = np.full(n_nodes, NO_EDGE, np.int32)
    edge[children] = inner
    first = np.r_[0, np.cumsum(lengths)]
    return Forest(nodes, first, nodes, place, tree, cover.line, parent=place - 1, edge=edge)


def grid_lines(lattice: Lattice, axis: int) -> Cover:
    """The lines along an axis. If edges along it are up to k pixels long, a path takes every k-th pixel."""
    pixels = np.arange(np.prod(lattice.shape), dtype=np.int32).reshape(lattice.shape)
    lines = np.moveaxis(pixels, axis, -1).reshape(-1, lattice.shape[axis])
    line = np.empty(pixels.size, np.int32)
    line[lines] = np.arange(len(lines))[:, None]

    steps_along = [offset[axis] for offset in lattice.offsets if np.count_nonzero(offset) == 1]
    stride = max([1, *steps_along])
    parts = [lines[:, start::stride] for start in range(stride)]
    lengths = np.tile([part.shape[1] for part in parts], len(lines))
    return Cover(np.hstack(parts).ravel(), np.r_[0, np.cumsum(lengths)], line)


def random_lines(mrf: MRF, rng: Generator) -> list[Cover]:
    """Two random covers. The second prefers the edges that the first left out, as columns do after rows."""
    n_nodes = mrf.n_nodes
    preference = rng.random(mrf.n_edges)
    covers = []
    for _ in range(2):
        cover = Cover(
            nodes=np.empty(n_nodes, np.int32),
            first=np.zeros(n_nodes + 1, np.int64),
            line=np.full(n_nodes, FREE, np.int32),
        )
        n_paths = _grow_paths(mrf.adjacency, preference, rng.permutation(n_nodes), cover)
        covers.append(cover._replace(first=cover.first[: n_paths + 1]))
        is_used = cover.line[mrf.edges[:, 0]] == cover.line[mrf.edges[:, 1]]
        preference -= is_used
    return covers


@kernel
def _grow_paths(links: Adjacency, preference: np.ndarray, seeds: np.ndarray, cover: Cover) -> int:
    """Grow a path from each seed that is still free, as far as it goes at both ends. Returns how many."""
    n_paths = 0
    n_listed = 0
    for seed in seeds:
        if cover.line[seed] != FREE:
            continue
        cover.line[seed] = n_paths
        cover.nodes[n_listed] = seed
        n_listed += 1
        for _ in range(2):
            while True:
                node = _extension(links, preference, cover.line, cover.nodes[n_listed - 1])
                if node < 0:
                    break
                cover.line[node] = n_paths
                cover.nodes[n_listed] = node
                n_listed += 1
            _reverse(cover.nodes, cover.first[n_paths], n_listed - 1)  # so that the other end comes last
        n_paths += 1
        cover.first[n_paths] = n_listed
    return n_paths


@inline
def _extension(links: Adjacency, preference: np.ndarray, line: np.ndarray, end: int) -> int:
    """The most preferred free neighbour of a path's end that touches the path nowhere else; or -1."""
    best = -1
    best_preference = -np.inf
    for link in links_of(links, end):
        other = links.neighbour[link]
        if line[other] == FREE and preference[links.edge[link]] > best_preference:
            n_contacts = 0
            for onward in links_of(links, other):
                n_contacts += line[links.neighbour[onward]] == line[end]
            if n_contacts == 1:
                best = other
                best_preference = preference[links.edge[link]]
    return best


@inline
def _reverse(nodes: np.ndarray, first: int, last: int) -> None:
    while first < last:
        nodes[first], nodes[last] = nodes[last], nodes[first]
        first += 1
        last -= 1

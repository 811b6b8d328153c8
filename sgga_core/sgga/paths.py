"""Scanlines for the scalar kernel, which takes them strictly in order: a grid's, or any graph's."""

import numpy as np

from sgga_core.messages.trws_messages import Held
from sgga_core.model.base import Labels
from sgga_core.model.lattice import Lattice
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import slices
from sgga_core.sgga.packing import copy_messages
from sgga_core.sgga.path_sweep import NO_GUIDE, Guide, Paths, cover_with_paths, sweep_paths
from sgga_core.sgga.subgraph import Subgraph


class PathLines:
    def __init__(self, mrf: MRF, paths: Paths) -> None:
        self.mrf, self.paths, self.forms, self.guide = mrf, paths, mrf.analysis.forms, NO_GUIDE
        self.cumulative = np.empty(
            np.add.reduceat(mrf.n_labels[paths.nodes], paths.first[:-1], dtype=int).max()
        )
        rows = 1 if self.forms.power.all() else len(mrf.costs) / mrf.n_nodes
        self.work = 4 * len(mrf.costs) * (rows + 2 * mrf.n_edges / mrf.n_nodes)

    def edge_numbers(self) -> np.ndarray:
        return np.arange(self.mrf.n_edges)

    def cross_edges(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.paths.line[self.mrf.edges]))

    def receive(self, held: Held) -> None:
        sizes = self.mrf.n_labels[self.mrf.edges]
        if self.guide is NO_GUIDE:
            self.guide = Guide(np.zeros(sizes.sum()), np.cumsum(sizes, dtype=np.int64).reshape(-1, 2) - sizes)
        ends = self.edge_numbers(), held.into_upper.astype(int)
        routes = held.start, self.guide.start[ends], sizes[ends]
        copy_messages(held.values, 1 / held.scale, routes, self.guide.values, 1)

    def sweep(self, labels: Labels, backwards: bool, drawn: Subgraph, whole: bool, guided: bool) -> None:
        graph = self.mrf.terms, self.mrf.adjacency, self.forms, self.paths, self.guide if guided else NO_GUIDE
        turns = np.arange(len(self.paths.first) - 1)[:: -1 if backwards else 1].copy()
        for start, stop in slices(0, len(turns), self.work / len(turns)):
            sweep_paths(*graph, drawn, turns[start:stop], whole, labels, self.cumulative)


def grid_paths(lattice: Lattice, axis: int) -> Paths:
    """Whole lines; or, where edges skip along a line, strided parts of it, which are induced paths."""
    nodes = np.arange(np.prod(lattice.shape), dtype=np.int32).reshape(lattice.shape)
    lines = np.moveaxis(nodes, axis, -1).reshape(-1, lattice.shape[axis])
    line = np.empty(nodes.size, np.int32)
    line[lines] = np.arange(len(lines))[:, None]
    stride = max([1, *(offset[axis] for offset in lattice.offsets if np.count_nonzero(offset) == 1)])
    parts = [lines[:, start::stride] for start in range(stride)]
    first = np.r_[0, np.cumsum(np.tile([part.shape[1] for part in parts], len(lines)))]
    return Paths(np.hstack(parts).ravel(), first, line)


def path_covers(mrf: MRF, rng: np.random.Generator) -> list[Paths]:
    """Two random covers. The second prefers the edges that the first left out, as columns do after rows."""
    priority, covers = rng.random(mrf.n_edges), []
    for _ in range(2):
        paths = Paths(
            np.empty(mrf.n_nodes, np.int32),
            np.zeros(mrf.n_nodes + 1, np.int64),
            np.empty(mrf.n_nodes, np.int32),
        )
        count = cover_with_paths(mrf.adjacency, priority, rng.permutation(mrf.n_nodes), paths)
        covers.append(paths._replace(first=paths.first[: count + 1]))
        priority -= paths.line[mrf.edges[:, 0]] == paths.line[mrf.edges[:, 1]]
    return covers

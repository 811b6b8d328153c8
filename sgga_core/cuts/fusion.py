"""The fusion move (Lempitsky et al. 2010): every node keeps its label or takes a proposed one.

That is a binary model, with 0 for "keep" and 1 for "take". `moves.py` writes its costs on a graph, so that
each cut of the graph costs what one such labeling does. The nodes on the sink side of a minimum cut move.
"""

from collections.abc import Hashable

import numpy as np

from sgga_core.cuts.crossover import crossover
from sgga_core.cuts.graph import Graph
from sgga_core.cuts.moves import Choice, Move, accept
from sgga_core.cuts.qpbo import submodular_part
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import checkpoint

# For the graphs of recurring moves, at 16 bytes an edge and as many a node. More would speed up the later
# cycles on large models with many labels.
KEPT_BYTES = 2**29
# One graph is kept for each label of an average node, and so many more, for moves of other kinds.
SPARE_GRAPHS = 8


class Fusion:
    """Makes fusion moves on one model, whose costs must be finite.

    A move is the best possible if it is submodular. Otherwise QPBO may leave nodes undecided.
    qpbo_only: those nodes stay put, as in the textbook. By default two more moves are tried on them.
    """

    def __init__(self, mrf: MRF, qpbo_only: bool = False) -> None:
        self.mrf = mrf
        self.qpbo_only = qpbo_only
        self.graph = Graph.empty(mrf.adjacency, mrf.edges)
        self.scratch = np.zeros(mrf.n_nodes, bool)
        self.passing = Move(mrf, self.graph)  # for all the moves that are not kept
        self.kept: dict[Hashable, Move] = {}
        n_fitting = KEPT_BYTES // (16 * (mrf.n_edges + mrf.n_nodes))
        self.most_kept = min(n_fitting, len(mrf.costs) // mrf.n_nodes + SPARE_GRAPHS)

    def fuse(self, labels: Labels, proposal: Labels, key: Hashable = None) -> float:
        """Move `labels` towards `proposal` in place, and return the fall in energy; with 0, nothing moved.

        key: names a move that recurs, such as ("constant", 3) or ("shifted", -1). Its graph and flow are
            kept, so the next move of that name works only near what has changed since.
        """
        checkpoint()
        move = self._move_for(key)
        decision = move.solve(Choice(labels, proposal), keep_flow=move is not self.passing)
        gain = self._accept(labels, proposal, decision.ones)
        if len(decision.undecided) and not self.qpbo_only:
            gain += self._try_whole_parts(labels, proposal, np.concatenate(decision))
            gain += self._try_submodular_part(labels, proposal, move.graph, decision.undecided)
        return gain

    def _try_whole_parts(self, labels: Labels, proposal: Labels, nodes: np.ndarray) -> float:
        """Move each connected part of these nodes as one. The result is then no worse than the proposal."""
        rival = labels.copy()
        rival[nodes] = proposal[nodes]
        mixture = labels.copy()
        crossover(self.mrf, mixture, rival)
        return self._accept(labels, proposal, nodes[mixture[nodes] != labels[nodes]])

    def _try_submodular_part(
        self, labels: Labels, proposal: Labels, graph: Graph, nodes: np.ndarray
    ) -> float:
        """Hold one end of each non-submodular edge. One cut then finds the best move of the other nodes."""
        is_free = submodular_part(graph, nodes[labels[nodes] != proposal[nodes]])
        decision = self.passing.solve(Choice(labels, np.where(is_free, proposal, labels)), keep_flow=False)
        return self._accept(labels, proposal, decision.ones)

    def _accept(self, labels: Labels, proposal: Labels, nodes: np.ndarray) -> float:
        return accept(self.mrf.terms, self.mrf.adjacency, labels, proposal, nodes, self.scratch)

    def _move_for(self, key: Hashable) -> Move:
        if key is not None and key not in self.kept and len(self.kept) < self.most_kept:
            self.kept[key] = Move(self.mrf, self.graph.emptied())
        return self.kept.get(key, self.passing)

"""The fusion move (Lempitsky et al. 2010): every node keeps its label or takes a proposed one.

That is a binary model, with 0 for "keep" and 1 for "take". `moves.py` writes its costs on a graph, so that
each cut of the graph costs what one such labeling does. The nodes on the sink side of a minimum cut move.
"""

from collections.abc import Hashable

import numpy as np

from sgga_core.cuts.graph import Graph
from sgga_core.cuts.moves import Choice, Move, accept
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import checkpoint

# For the graphs of recurring moves, at 16 bytes an edge and as many a node. More would speed up the later
# cycles on large models with many labels.
KEPT_BYTES = 2**29
# One graph is kept for each label of an average node, and so many more, for moves of other kinds.
SPARE_GRAPHS = 8


class Fusion:
    """Makes fusion moves on one model, whose costs must be finite."""

    def __init__(self, mrf: MRF) -> None:
        self.mrf = mrf
        self.graph = Graph.empty(mrf.adjacency, mrf.edges)
        self.scratch = np.zeros(mrf.n_nodes, bool)
        self.passing = Move(mrf, self.graph)  # for all the moves that are not kept
        self.kept: dict[Hashable, Move] = {}
        n_fitting = KEPT_BYTES // (16 * (mrf.n_edges + mrf.n_nodes))
        self.most_kept = min(n_fitting, len(mrf.costs) // mrf.n_nodes + SPARE_GRAPHS)

    def fuse(self, labels: Labels, proposal: Labels, key: Hashable = None) -> float:
        """Move `labels` towards `proposal` in place, and return the fall in energy; with 0, nothing moved.

        The move is the best possible if it is submodular. Otherwise nodes that QPBO leaves open stay put.
        key: names a move that recurs, such as ("constant", 3) or ("shifted", -1). Its graph and flow are
            kept, so the next move of that name works only near what has changed since.
        """
        checkpoint()
        move = self._move_for(key)
        decision = move.solve(Choice(labels, proposal), keep_flow=move is not self.passing)
        return accept(self.mrf.terms, self.mrf.adjacency, labels, proposal, decision.ones, self.scratch)

    def _move_for(self, key: Hashable) -> Move:
        if key is not None and key not in self.kept and len(self.kept) < self.most_kept:
            self.kept[key] = Move(self.mrf, self.graph.emptied())
        return self.kept.get(key, self.passing)

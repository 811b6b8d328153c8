"""Alpha-beta swap (Boykov, Veksler and Zabih 2001), with QPBO for moves that are not submodular."""

import numpy as np

from sgga_core.kernels.swap import swap_with
from sgga_core.model import MRF, Labels
from sgga_core.solvers.fusion import Fusion
from sgga_core.solvers.step import Step, Steps


def swap(mrf: MRF, labels: Labels, rng: np.random.Generator) -> Steps:
    """Share out the nodes of two labels anew, until no pair helps. An iteration tries every pair."""
    fusion, every = Fusion(mrf), np.arange(mrf.max_labels)
    stale = np.ones(mrf.max_labels, bool)  # labels in or beside which something changed
    while stale.any():
        start, moved = labels.copy(), np.zeros(mrf.n_nodes, bool)
        for alpha in range(mrf.max_labels - 1):
            before, pending = labels.copy(), (every > alpha) & (stale | stale[alpha])
            swap_with(*fusion.graph, labels, alpha, pending)
            for beta in np.flatnonzero(pending).tolist():
                movable = ((labels == alpha) | (labels == beta)) & (beta < mrf.n_labels)
                fusion.fuse(labels, np.where(movable, alpha + beta - labels, labels))
                yield Step(labels, partial=True)
            moved |= labels != before
            yield Step(labels, partial=True)
        yield Step(labels)
        moved[mrf.edges[moved[mrf.edges[:, 0]] | moved[mrf.edges[:, 1]]]] = True
        stale[:] = False
        stale[start[moved]] = stale[labels[moved]] = True

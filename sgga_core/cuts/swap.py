"""Alpha-beta swap (Boykov, Veksler and Zabih 2001), with QPBO for moves that are not submodular."""

import numpy as np

from sgga_core.cuts.fusion import Fusion
from sgga_core.cuts.proposals import coarse_to_fine
from sgga_core.cuts.swap_kernels import swap_with
from sgga_core.driver.step import Steps
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import checkpoint


def swap(mrf: MRF, labels: Labels, rng: np.random.Generator) -> Steps:
    """Share out the nodes of two labels anew, until no pair helps. An iteration tries every pair.

    A swap cannot join up the fragments of a noisy start, so one label everywhere replaces a start that
    is worse than that.
    """
    shared = range(mrf.n_labels.min())
    commonest = int(np.argmin([mrf.costs[mrf.first_cost[:-1] + label].sum() for label in shared]))
    labels[:] = min(labels, np.full_like(labels, commonest), key=mrf.energy)
    fusion, order = Fusion(mrf), (commonest + np.array(coarse_to_fine(mrf.max_labels))) % mrf.max_labels
    stale = np.ones(mrf.max_labels, bool)  # labels in or beside which something changed
    while stale.any():
        start, moved = labels.copy(), np.zeros(mrf.n_nodes, bool)
        for turn, alpha in enumerate(order.tolist()):
            before, later = labels.copy(), order[turn + 1 :]
            betas = later[stale[later] | stale[alpha]]
            while len(betas := betas[swap_with(*fusion.graph, labels, alpha, betas) :]):
                beta, betas = int(betas[0]), betas[1:]
                movable = ((labels == alpha) | (labels == beta)) & (max(alpha, beta) < mrf.n_labels)
                fusion.fuse(labels, np.where(movable, alpha + beta - labels, labels))
            moved |= labels != before
            checkpoint()
        yield labels
        moved[mrf.edges[moved[mrf.edges[:, 0]] | moved[mrf.edges[:, 1]]]] = True
        stale[:] = False
        stale[start[moved]] = stale[labels[moved]] = True

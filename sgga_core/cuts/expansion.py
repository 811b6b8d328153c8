"""Alpha-expansion (Boykov, Veksler and Zabih 2001).

In the move for a label alpha, every node keeps its label or takes alpha. That is a fusion move with a
constant proposal, so one minimum cut finds the best of all these 2^n labelings. If the tables are no metric,
the move may not be submodular, and QPBO decides what it can.
"""

import numpy as np

from sgga_core.cuts import proposals
from sgga_core.cuts.fusion import Fusion
from sgga_core.driver.step import Steps
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF


def expansion(mrf: MRF, labels: Labels, rng: np.random.Generator) -> Steps:
    """Offer each label in turn to all nodes at once, until none helps. An iteration offers every label."""
    yield from expand(Fusion(mrf, qpbo_only=True), labels)


def expand(fusion: Fusion, labels: Labels) -> Steps:
    """The same, in place, for a caller who makes other moves with the graphs that `fusion` keeps."""
    mrf = fusion.mrf
    n_untried = mrf.max_labels  # since the labeling last changed
    while n_untried:
        for alpha in proposals.coarse_to_fine(mrf.max_labels):
            proposal = proposals.constant(mrf, labels, alpha)
            gain = fusion.fuse(labels, proposal, key=("constant", alpha))
            n_untried = mrf.max_labels - 1 if gain else n_untried - 1
            if not n_untried:
                break
        yield labels

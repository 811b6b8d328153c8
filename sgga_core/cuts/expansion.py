"""Alpha-expansion (Boykov, Veksler and Zabih 2001), with QPBO for moves that are not submodular."""

import numpy as np

from sgga_core.cuts.flows import NO_FLOWS
from sgga_core.cuts.fusion import Fusion
from sgga_core.driver.step import Steps
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF

MAX_SAVED_FLOWS = 2**27  # 512 MB


def coarse_to_fine(n_labels: int) -> np.ndarray:
    """The labels in bit-reversed order: 0, 4, 2, 6, 1, ... Where labels are a scale, this ends lower."""
    return np.array(sorted(range(n_labels), key=lambda label: f"{label:032b}"[::-1]))


def offer(mrf: MRF, labels: Labels, alpha: int) -> Labels:
    """The label for every node that has it."""
    return np.where(alpha < mrf.n_labels, np.int32(alpha), labels)


def expansion(mrf: MRF, labels: Labels, rng: np.random.Generator) -> Steps:
    """Offer each label in turn to all nodes at once, until none helps. An iteration offers every label."""
    fusion, n_labels = Fusion(mrf), mrf.max_labels
    # A label's next move differs little from its last, so it starts from that one's flow.
    shared = int(mrf.n_labels.min())
    flows = np.zeros((shared, mrf.n_edges if shared * mrf.n_edges <= MAX_SAVED_FLOWS else 0), np.float32)
    untried = n_labels  # since the labeling last changed
    while untried:
        for alpha in coarse_to_fine(n_labels).tolist():
            gain = fusion.fuse(
                labels, offer(mrf, labels, alpha), flows[alpha] if alpha < shared else NO_FLOWS
            )
            untried = n_labels - 1 if gain else untried - 1
            if not untried:
                break
        yield labels

"""Labelings to offer to a fusion move. A node that lacks the proposed label is offered its own."""

import numpy as np

from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF


def constant(mrf: MRF, labels: Labels, alpha: int) -> Labels:
    """One label for all nodes. Fusing with it is an expansion move."""
    return np.where(alpha < mrf.n_labels, np.int32(alpha), labels)


def shifted(mrf: MRF, labels: Labels, step: int) -> Labels:
    """Each node's label plus `step`, of either sign. Fusing with it is a jump move (Veksler 1999).

    Where labels are a scale, it lifts a whole slope at once, which no constant proposal can.
    """
    moved = labels + np.int32(step)
    return np.where((moved >= 0) & (moved < mrf.n_labels), moved, labels)


def coarse_to_fine(n_labels: int) -> list[int]:
    """The labels in bit-reversed order: 0, 4, 2, 6, 1, ... Where labels are a scale, this ends lower."""
    return sorted(range(n_labels), key=lambda label: f"{label:032b}"[::-1])

"""Sequential tree-reweighted message passing (Kolmogorov 2006)."""

import numpy as np
from numpy.random import Generator

from sgga_core.driver.step import Step, Steps, size_of
from sgga_core.layouts.messages import messages_for
from sgga_core.model.mrf import MRF, Labels

PATIENCE = 100  # iterations
STALLED = 1e-6  # of the energy's size


def trws(mrf: MRF, labels: Labels, rng: Generator) -> Steps:
    """Raise a lower bound and read a labeling off the messages, until neither has improved for a while."""
    messages = messages_for(mrf, reweighted=True)
    last_gap, idle = np.inf, 0
    while idle < PATIENCE:
        messages.inward()
        bound = messages.outward(labels)
        standing = yield Step(labels, bound)
        gap, idle = standing.best_energy - bound, idle + 1
        if gap < last_gap - STALLED * size_of(standing.best_energy, mrf):
            last_gap, idle = gap, 0

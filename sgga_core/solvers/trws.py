"""Sequential tree-reweighted message passing (Kolmogorov 2006)."""

import numpy as np
from numpy.random import Generator

from sgga_core.layouts.messages import messages_for
from sgga_core.model import MRF, Labels
from sgga_core.solvers.step import Step, Steps

PATIENCE = 100  # iterations
STALLED = 1e-6  # of the distance from the nodes' cheapest costs to the best energy


def trws(mrf: MRF, labels: Labels, rng: Generator) -> Steps:
    """Raise a lower bound and read a labeling off the messages, until neither has improved for a while."""
    messages, floor = messages_for(mrf, reweighted=True), mrf.constant + mrf.cheapest_costs.sum()
    last_gap, idle = np.inf, 0
    while idle < PATIENCE:
        messages.inward()
        bound = messages.outward(labels)
        standing = yield Step(labels, bound)
        gap, idle = standing.best_energy - bound, idle + 1
        if gap < last_gap - STALLED * abs(standing.best_energy - floor) - 1e-12 * abs(bound):
            last_gap, idle = gap, 0

"""Loopy min-sum belief propagation, with TRW-S's sequential schedule."""

import numpy as np
from numpy.random import Generator

from sgga_core.driver.step import Step, Steps
from sgga_core.layouts.messages import messages_for
from sgga_core.model.mrf import MRF, Labels

PATIENCE = 50  # iterations; on a graph with cycles the messages need never settle


def bp(mrf: MRF, labels: Labels, rng: Generator) -> Steps:
    """Pass messages forward and back, until the labeling read off them has not improved for a while."""
    messages = messages_for(mrf, reweighted=False)
    lowest, idle = np.inf, 0
    while idle < PATIENCE:
        messages.inward()
        messages.outward(labels)
        standing = yield Step(labels)
        lowest, idle = min(lowest, standing.energy), 0 if standing.energy < lowest else idle + 1

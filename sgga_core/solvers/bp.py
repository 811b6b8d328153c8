"""Loopy min-sum belief propagation, with TRW-S's sequential schedule."""

from numpy.random import Generator

from sgga_core.driver.step import Steps, until_stalled
from sgga_core.layouts.messages import messages_for
from sgga_core.model.mrf import MRF, Labels

PATIENCE = 50  # iterations; on a graph with cycles the messages need never settle


def bp(mrf: MRF, labels: Labels, rng: Generator) -> Steps:
    """Pass messages forward and back, until the labeling read off them has not improved for a while."""
    messages = messages_for(mrf, reweighted=False)

    def iterations() -> Steps:
        while True:
            messages.inward()
            messages.outward(labels)
            yield labels

    yield from until_stalled(mrf, iterations(), PATIENCE)

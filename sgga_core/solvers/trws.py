"""Sequential tree-reweighted message passing (Kolmogorov 2006)."""

from numpy.random import Generator

from sgga_core.driver.step import Step, Steps, until_stalled
from sgga_core.layouts.messages import messages_for
from sgga_core.model.mrf import MRF, Labels

PATIENCE = 100  # iterations
STALLED = 1e-6  # of the energy's size


def trws(mrf: MRF, labels: Labels, rng: Generator) -> Steps:
    """Raise a lower bound and read a labeling off the messages, until neither has improved for a while."""
    messages = messages_for(mrf, reweighted=True)

    def iterations() -> Steps:
        while True:
            messages.inward()
            yield Step(labels, messages.outward(labels))

    yield from until_stalled(mrf, iterations(), PATIENCE, STALLED)

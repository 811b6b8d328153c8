"""Sequential tree-reweighted message passing (Kolmogorov 2006)."""

from numpy.random import Generator

from sgga_core.driver.renumbering import in_local_order
from sgga_core.driver.step import Step, Steps, until_stalled
from sgga_core.messages.trws_messages import Messages
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF

PATIENCE = 100  # iterations
STALLED = 1e-6  # of the energy's size


def trws(mrf: MRF, labels: Labels, rng: Generator) -> Steps:
    """Raise a lower bound and read a labeling off the messages, until neither has improved for a while."""

    def iterations(mrf: MRF, labels: Labels) -> Steps:
        messages = Messages(mrf)
        while True:
            bound = messages.iterate_with_bound(labels)
            yield Step(labels, bound)

    yield from until_stalled(mrf, in_local_order(mrf, labels, iterations), PATIENCE, STALLED)

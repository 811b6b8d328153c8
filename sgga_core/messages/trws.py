"""Sequential tree-reweighted message passing, TRW-S (Kolmogorov 2006, figure 3).

An iteration is a backward pass over the nodes and then a forward pass. In a pass, each node p in turn

1. adds its costs and all messages into it, which gives its *belief*;
2. sends a message to each neighbour q that the pass has not yet reached:

       m_pq(b) = min over a of  gamma_p * belief(a) - m_qp(a) + cost_pq(a, b)

3. lowers that message by a constant, so that its entries stay small.

With gamma = 1 this would be belief propagation. TRW-S takes gamma_p = 1 / the number of p's earlier or of its
later neighbours, whichever is more, so that p never hands out more than its whole belief. A pass then only
moves costs between terms. The constants of step 3, plus the least of what each node keeps, add up to a lower
bound on the energy, and further passes raise it.

An edge stores just one message. Node p is the last to need m_qp, so it writes m_pq in its place. Each pass
thus leaves the messages that the next one, in the other direction, needs.

The forward pass also *decodes* a labeling: each node takes its cheapest label, given the labels of its
earlier neighbours and the messages of its later ones. short_pass.py has all this as code.
"""

from numpy.random import Generator

from sgga_core.driver.renumbering import in_local_order
from sgga_core.driver.step import Step, Steps, until_stalled
from sgga_core.messages.trws_messages import Messages
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF

# A run ends after PATIENCE iterations that gain less than STALLED. More patience would rarely end lower.
PATIENCE = 100
STALLED = 1e-6  # of the energy's size


def trws(mrf: MRF, labels: Labels, rng: Generator) -> Steps:
    """Raise a lower bound and decode a labeling from the messages, until neither has improved for a while."""

    def iterations(mrf: MRF, labels: Labels) -> Steps:
        messages = Messages(mrf)
        while True:
            lower_bound = messages.iterate_with_bound(labels)
            yield Step(labels, lower_bound)

    yield from until_stalled(mrf, in_local_order(mrf, labels, iterations), PATIENCE, STALLED)

"""TRW-S's messages as other solvers read them: edge by edge, whatever the order of the passes."""

from typing import NamedTuple

import numpy as np

from sgga_core.model.mrf import MRF
from sgga_core.model.terms import Terms
from sgga_core.runtime.jit import kernel
from sgga_core.runtime.short_loops import unsigned


class Held(NamedTuple):
    """The one message that each edge holds after a pass. It is no copy, so the next pass changes it."""

    values: np.ndarray  # float32 or float64: `scale` times the messages
    start: np.ndarray  # (m,): where each edge's message begins in `values`
    into_upper: np.ndarray  # (m,) bool: whether it goes into the edge's upper node
    scale: float


class Reparametrisation(NamedTuple):
    """Messages into both ends of every edge, in float64 and in the model's own units.

    Add each message to the costs of the node that it goes into, and subtract it from its edge's costs. That
    changes no labeling's energy, whatever the messages are. So the model's constant, plus the least new cost
    of each node and of each edge, is a lower bound.
    """

    messages: np.ndarray  # back to back, each with an entry for every label of the node that it goes into
    start: np.ndarray  # (m, 2) int64: where the message into node `mrf.edges[e, end]` begins


def empty_reparametrisation(mrf: MRF) -> Reparametrisation:
    sizes = mrf.n_labels[mrf.edges].astype(np.int64)
    start = np.cumsum(sizes).reshape(-1, 2) - sizes
    return Reparametrisation(np.zeros(sizes.sum()), start)


@kernel
def copy_held(terms: Terms, held: Held, out: Reparametrisation) -> None:
    """Write each held message to its place in `out`."""
    for edge in range(len(terms.edges)):
        end = int(held.into_upper[edge])
        for label in range(terms.n_labels[terms.edges[edge, end]]):
            message = held.values[unsigned(held.start[edge] + label)]
            out.messages[unsigned(out.start[edge, end] + label)] = message / held.scale


@kernel
def move_beliefs_to_edges(
    terms: Terms, is_link: np.ndarray, upper_sends: np.ndarray, gamma: np.ndarray, out: Reparametrisation
) -> None:
    """A node that sends along an edge hands it the share gamma of its belief. Enter that in `out`.

    is_link, upper_sends: (m,) bool, whether an edge carries messages, and which end sent. gamma: (n,).
    """
    beliefs = terms.costs.copy()
    for edge in range(len(terms.edges)):
        for end in range(2):
            node = terms.edges[edge, end]
            for label in range(terms.n_labels[node]):
                message = out.messages[unsigned(out.start[edge, end] + label)]
                beliefs[unsigned(terms.first_cost[node] + label)] += message
    for node in range(len(terms.n_labels)):
        belief = beliefs[terms.first_cost[node] : terms.first_cost[node + 1]]
        least = np.inf  # numpy's `min` takes longer to compile than all the rest
        for cost in belief:
            least = min(least, cost)
        for label in range(len(belief)):
            belief[label] -= least
    for edge in range(len(terms.edges)):
        end = int(upper_sends[edge])
        node = terms.edges[edge, end]
        if is_link[edge]:
            for label in range(terms.n_labels[node]):
                share = gamma[node] * beliefs[unsigned(terms.first_cost[node] + label)]
                out.messages[unsigned(out.start[edge, end] + label)] -= share

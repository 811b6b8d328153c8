"""Close the gap that message passing leaves on an MRF, by solving only the places where it arises.

After a reparametrisation, the gap is the sum of what the best labeling *pays* at each term above that term's
least cost. On a picture it pays almost nowhere. A *core* is a connected set of nodes around terms that pay.
It is minimised twice, together with the edges that leave it:

- with the far end of each such edge free to take any label. That minimum adds to the bound;
- with the far ends held at their labels. That gives a better labeling.

If the two differ, the core grows where the first has changed labels on its rim. Once they agree in all cores,
the gap is closed. This follows CombiLP (Savchynskyy, Kappes, Swoboda and Schnörr, 2013).
"""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from sgga_core import limits
from sgga_core.exact.payments import payments
from sgga_core.exact.restriction import (
    COPY_WORK,
    FREE,
    Source,
    components,
    restricted,
    source_of,
    table_sizes,
)
from sgga_core.exact.subproblem import Work
from sgga_core.exact.turns import Agenda
from sgga_core.messages.edge_messages import Reparametrisation
from sgga_core.model.adjacency import dilated
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import CALL

# Layers of nodes around what pays. Each growth adds as many more as the last one did, and MORE_LAYERS. More
# would take fewer rounds, each with larger cores.
FIRST_LAYERS = 3
MORE_LAYERS = 2
GROUPING_WORK = 32  # about the operations for each node and each edge, to find the cores
ENTRY_BYTES = 32  # that a search takes for each entry of its tables, with their copies


def most_entries() -> float:
    """Of all the tables that are searched at one time."""
    return limits.ELIMINATION_BYTES / ENTRY_BYTES


class _Outcome(NamedTuple):
    gain: float  # what a core adds to the bound
    gap: float  # between its two minima
    changed_rim: np.ndarray  # nodes


class Cores:
    """allowance: how much of the gap may stay.

    `labels` is a copy, which the cores improve. `bound` is without the model's constant.
    """

    def __init__(self, mrf: MRF, messages: Reparametrisation, labels: Labels, allowance: float) -> None:
        self.mrf = mrf
        self.labels = labels.copy()
        self._allowance = allowance
        self._source = source_of(mrf)._replace(
            messages=messages.messages, message_start=messages.start.ravel()
        )
        self._sizes = table_sizes(mrf.factor_terms, mrf.n_labels)

        self._least_of_nodes, self._least_of_edges, paid = payments(mrf, messages, labels)
        least = np.concatenate([self._least_of_nodes, self._least_of_edges])
        self._first_bound = float(least.sum() - np.finfo(float).eps * np.abs(least).sum())
        self.bound = self._first_bound

        paying = np.flatnonzero(paid > 0)
        paying = paying[np.argsort(paid[paying])]
        paying = paying[paid[paying].cumsum() > allowance / 4]  # the least payments are forgiven
        is_paying = np.zeros(mrf.n_nodes, bool)
        is_paying[paying[paying < mrf.n_nodes]] = True
        is_paying[mrf.edges[paying[paying >= mrf.n_nodes] - mrf.n_nodes]] = True
        self.is_inside = self._around(is_paying, FIRST_LAYERS)

    def steps(self, most_inside: float = 1.0) -> Work:
        """Solve the cores, the smallest first, and grow them, until none grows or they are too large.

        most_inside: the share of the nodes that they may have.
        """
        mrf = self.mrf
        given = self.labels.copy()
        outcomes: dict[bytes, _Outcome] = {}  # by a core's nodes. Many do not change from round to round.
        n_layers = FIRST_LAYERS
        while self.is_inside.mean() <= most_inside:
            yield 8 * CALL + GROUPING_WORK * (mrf.n_nodes + mrf.n_edges)
            (_, *cores), position = components(mrf.factor_terms, self.is_inside, np.ones(mrf.n_nodes))
            is_on_a_rim = self.is_inside & dilated(mrf.adjacency, ~self.is_inside)
            held = self._source._replace(held=np.where(self.is_inside, FREE, given).astype(np.int32))
            must_grow = np.zeros(mrf.n_nodes, bool)
            bound = self._first_bound
            for nodes, edges in sorted(cores, key=lambda core: len(core[0])):
                if self._sizes[edges].sum() > most_entries():
                    return
                key = nodes.tobytes()
                if key not in outcomes:
                    labels = given.copy()
                    relaxed = yield from self._minimise(self._source, nodes, edges, position, labels)
                    changed_rim = nodes[is_on_a_rim[nodes] & (labels[nodes] != given[nodes])]
                    if len(changed_rim):
                        attained = yield from self._minimise(held, nodes, edges, position, self.labels)
                    else:
                        attained = relaxed
                        self.labels[nodes] = labels[nodes]
                    least = self._least_of_nodes[nodes].sum() + self._least_of_edges[edges].sum()
                    gap = attained - relaxed if relaxed < np.inf else 0.0
                    outcomes[key] = _Outcome(relaxed - least, gap, changed_rim)
                outcome = outcomes[key]
                bound += outcome.gain
                self.bound = max(self.bound, bound)
                must_grow[outcome.changed_rim] = outcome.gap > self._allowance / 2 / len(cores)

            if not must_grow.any() or bound == np.inf:
                return
            n_layers += MORE_LAYERS
            self.is_inside |= self._around(must_grow, n_layers)

    def _minimise(
        self, source: Source, nodes: np.ndarray, edges: np.ndarray, position: np.ndarray, labels: Labels
    ) -> Generator[float, None, float]:
        """Returns a core's least energy, and writes the labels that have it."""
        yield 8 * CALL + COPY_WORK * self._sizes[edges].sum()
        resolution = self._allowance / 8 * len(nodes) / self.mrf.n_nodes
        agenda = Agenda(restricted(source, nodes, edges, position), nodes, labels, resolution)
        agenda.offer(self.labels)
        yield from agenda.steps()
        return agenda.bound - resolution

    def _around(self, marked: np.ndarray, n_layers: int) -> np.ndarray:
        for _ in range(n_layers):
            marked = dilated(self.mrf.adjacency, marked)
        return marked

"""The default's sampler: annealing that needs no settings, and that can pass through hard constraints."""

from functools import cached_property, partial

import numpy as np
from numpy.random import Generator

from sgga_core.cuts.crossover import crossover
from sgga_core.local.conditionals import AnyRows
from sgga_core.local.cooling import cool
from sgga_core.local.landscape import Landscape, landscape
from sgga_core.local.temperatures import least_constraint
from sgga_core.model.base import Labels, Model
from sgga_core.model.mrf import MRF
from sgga_core.runtime.threads import in_parallel

# Where only constraints are paid, penalties start from this share of their true cost. More leaves them less
# room to grow.
FIRST_PENALTY = 1 / 64


class Sampler:
    """Looks for better labelings of an MRF or a factor graph, whose costs must be finite.

    `labels` is the best labeling of the latest turn, even if a deadline cut that turn short. It is never
    worse than the one that the turn was given.
    """

    labels: Labels

    def __init__(self, model: Model, rows: AnyRows, rng: Generator) -> None:
        """rows: the model laid out in float64."""
        self.model = model
        self.rows = rows
        self.rng = rng

    def improve(self, labels: Labels, work: float) -> Labels:
        """Take a turn of about `work` operations, and return `self.labels`. The argument is not changed.

        Two chains share the work, on two threads if the run has them. Each is heated and cooled once, so a
        turn finds most near its end, and one long turn finds more than several short ones.
        """
        self.labels = labels.copy()
        start = self._without_forbidden_labels(labels)
        paid = np.concatenate(self.model.analysis.excesses(start))
        # The second chain is bolder. It starts from random labels, and hot enough to change the dearest cost
        # that is paid. If that is a constraint, it may be beyond mending, so this chain takes the true costs.
        dearest = float(paid.max())
        land = self._with_penalties
        bold_land = self._with_true_costs if dearest >= land.hard else land
        random_labels = self.rng.integers(self.model.n_labels, dtype=np.int32)
        found = [start, self._without_forbidden_labels(random_labels)]
        rngs = self.rng.spawn(2)
        share = max(work / 2, 1)
        chains = [
            partial(cool, land, found[0], _typical(land, paid), 0, share, rngs[0]),
            partial(cool, bold_land, found[1], _typical(bold_land, paid), dearest, share, rngs[1]),
        ]
        try:
            in_parallel(lambda chain: chain(), chains)
        finally:
            for rival in found:
                self._merge(rival)
        return self.labels

    @cached_property
    def _with_penalties(self) -> Landscape:
        return landscape(self.model, self.rows, least_constraint(self.model))

    @cached_property
    def _with_true_costs(self) -> Landscape:
        return landscape(self.model, self.rows, np.inf)

    def _without_forbidden_labels(self, labels: Labels) -> Labels:
        is_allowed = self._with_penalties.unary[self.model.first_cost[:-1] + labels] < np.inf
        return np.where(is_allowed, labels, self.model.cheapest_labels().ravel())

    def _merge(self, rival: Labels) -> None:
        model = self.model
        if isinstance(model, MRF):
            crossover(model, self.labels, rival)
        elif model.unchecked_energy(rival) < model.unchecked_energy(self.labels):
            self.labels[:] = rival


def _typical(land: Landscape, paid: np.ndarray) -> float:
    """The mean of the excesses that a labeling pays, but for constraints."""
    ordinary = paid[(paid > 0) & (paid < land.hard)]
    return float(ordinary.mean()) if len(ordinary) else FIRST_PENALTY * land.hottest

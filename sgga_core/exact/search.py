"""Search among orders for the one whose buckets take the least work."""

import numpy as np
from numpy.random import Generator

from sgga_core.exact.buckets import BUCKET_WORK, ENTRY_WORK, INPUT_WORK, Buckets, buckets_for
from sgga_core.exact.orders import MinFill, breadth_first, sweep_order
from sgga_core.model.factors import Factors, Incidence
from sgga_core.runtime.context import CALL, checkpoint

# The search may take this share of what the best order so far would take, or of the budget. More finds better
# orders, and wastes more on a model that is out of reach.
SEARCH_SHARE = 0.5
TRY_WORK = 4 * CALL  # the operations that Python adds to each try
LONGEST_TRY = 2**32  # operations. A try cannot be interrupted.
# Min-fill is dropped if its best order is so many times too dear, since restarts seldom gain that much. The
# factor falls from the first of these to the last over the first tries.
FIRST_HOPE = 2**18
LAST_HOPE = 2**6
FIRST_TRIES = 8
# It also ends once it has gone without a clear gain for so many tries, and for as many as came before them.
PATIENCE = 64
CLEAR_GAIN = 0.9  # the work after a gain, as a share
# A try multiplies each node's fill by a random bias. Larger values explore more, and smaller ones are greedy.
NOISE = 0.5  # the most that a fresh try adds at random, as a share
SLOPE = 4.0  # the most by which a fresh try's log bias rises along a sweep
MUTATED = 0.1  # the share of the nodes whose bias a try changes, if it starts from the best so far


def best_buckets(
    factors: Factors,
    incidence: Incidence,
    counts: np.ndarray,
    budget: float,
    *,
    allowance: float = 0,
    most_effort: float = np.inf,
) -> Buckets | None:
    """The buckets of the best order that is found, if they take at most `budget` operations.

    counts: (n,) int64, as in `Domains`. allowance: what a sweep may take beyond the budget.
    most_effort: a further limit on the operations of the search.
    """
    chosen = np.flatnonzero(factors.weights != 0)
    best = buckets_for(factors, counts, sweep_order(factors, incidence, counts), chosen, budget + allowance)
    unavoidable = BUCKET_WORK * len(counts) + INPUT_WORK * len(chosen)

    tries: Tries | None = None
    while True:
        to_beat = min(best.work, budget) if best else budget
        if tries and not tries.may_beat(to_beat):
            return best
        effort_left = min(SEARCH_SHARE * (to_beat - unavoidable), most_effort) - (
            tries.effort if tries else 0
        )
        if effort_left < TRY_WORK:
            return best
        checkpoint()
        tries = tries or Tries(factors, incidence, counts, chosen)
        found = tries.try_again(FIRST_HOPE * to_beat, min(effort_left, LONGEST_TRY))
        if found and found.work <= to_beat:
            best = found


class Tries:
    """Restarts of min-fill. They take turns at a fresh bias, and at a small change to the best so far."""

    def __init__(
        self, factors: Factors, incidence: Incidence, counts: np.ndarray, chosen: np.ndarray
    ) -> None:
        self.factors = factors
        self.incidence = incidence
        self.counts = counts
        self.chosen = chosen
        self.min_fill = MinFill(factors, counts)
        self.rng: Generator = np.random.default_rng(0)
        self.count = 0
        self.last_gain = 0  # the try that made it
        self.best_work = np.inf
        self.best_bias = np.ones(len(counts))

    @property
    def effort(self) -> float:
        return self.min_fill.effort + TRY_WORK * self.count

    def may_beat(self, work: float) -> bool:
        hope = FIRST_HOPE * (LAST_HOPE / FIRST_HOPE) ** min(1, self.count / FIRST_TRIES)
        return self.best_work < hope * work and self.count < 2 * self.last_gain + PATIENCE

    def try_again(self, most_work: float, most_effort: float) -> Buckets | None:
        """The buckets of a new order, if it is the best that min-fill has found."""
        most_work = min(most_work, self.best_work)
        bias = self._next_bias()
        self.count += 1
        order = self.min_fill.try_order(bias, most_work / ENTRY_WORK, most_effort)
        found = (
            None if order is None else buckets_for(self.factors, self.counts, order, self.chosen, most_work)
        )
        if found:
            if found.work < CLEAR_GAIN * self.best_work:
                self.last_gain = self.count
            self.best_work = found.work
            self.best_bias = bias
        return found

    def _next_bias(self) -> np.ndarray:
        rng = self.rng
        n_nodes = len(self.counts)
        if self.count == 0:
            return self.best_bias
        if self.count > FIRST_TRIES and self.count % 2:
            is_mutated = rng.random(n_nodes) < MUTATED
            return self.best_bias * np.exp(NOISE * rng.normal(size=n_nodes) * is_mutated)
        # Leaning towards a sweep keeps min-fill from opening many fronts that meet in one large table.
        sweep = breadth_first(self.factors, self.incidence, self.counts, rng.permutation(n_nodes), n_nodes)
        along = np.empty(n_nodes)
        along[sweep] = np.linspace(1, 0, n_nodes)
        return np.exp(SLOPE * rng.random() * along) * (1 + NOISE * rng.random() * rng.random(n_nodes))

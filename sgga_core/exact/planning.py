"""Find a way to eliminate a model within a budget of work, or give up at a small share of that budget."""

from typing import NamedTuple

import numpy as np

from sgga_core import limits
from sgga_core.exact.buckets import BUCKET_WORK, ENTRY_WORK, INPUT_WORK, Buckets, buckets_for
from sgga_core.exact.orders import MinFill, breadth_first, sweep_order
from sgga_core.exact.pruning import Domains, pruned
from sgga_core.exact.regions import region_factors
from sgga_core.model.base import Model
from sgga_core.model.factors import Factors, Incidence, incidence_of
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import CALL, checkpoint

# The search for an order may take this share of what the best order so far would take, or of the budget.
# More finds better orders, and wastes more on a model that is out of reach.
SEARCH_SHARE = 0.5
TRY_WORK = 2 * CALL  # the operations that Python adds to each try
LONGEST_TRY = 2**32  # operations. A try cannot be interrupted.
# Min-fill is dropped if its first tries are all this many times too dear. Restarts seldom gain so much.
FIRST_TRIES = 3
HOPELESS = 2**10
NOISE = 0.5  # the most by which a restart raises a node's fill, as a share: more explores, less is greedy
# Before a large model is planned, a piece of so many nodes is. A picture then fails at once.
PROBE = 4096
FOREST_WORK = 16  # operations for each cost of a forest, at the most


class Plan(NamedTuple):
    """How to eliminate a model. It has no buckets if pruning has shown that no labeling is finite."""

    factors: Factors
    domains: Domains | None
    buckets: Buckets | None
    constant: float = 0.0

    @property
    def work(self) -> float:
        """The operations that `minimise` takes."""
        return self.buckets.work if self.buckets else 0.0


def plan_elimination(model: Model, budget: float) -> Plan | None:
    """A plan that takes at most `budget` operations and `limits.ELIMINATION_BYTES`; None if none was found.

    A forest always has one, since eliminating it takes only one pass over its tables.
    """
    may_be_forest = _count_joins(model) < model.n_nodes
    if not may_be_forest and _least_work(model) > budget:
        return None
    if not may_be_forest and model.n_nodes > 2 * PROBE and not _probe_fits(model, budget):
        return None
    plan = plan_for_factors(
        model.factor_terms, model.incidence, budget, model.big_m, may_be_forest=may_be_forest
    )
    return plan and plan._replace(constant=model.constant)


def plan_for_factors(
    factors: Factors,
    incidence: Incidence,
    budget: float,
    big_m: float,
    spared: np.ndarray | None = None,
    may_be_forest: bool = False,
) -> Plan | None:
    """The same for any `Factors`. `big_m` and `spared` are as in `pruned`."""
    domains = pruned(factors, incidence, big_m, spared)
    if domains is None:
        return Plan(factors, None, None)
    buckets = best_buckets(factors, incidence, domains.counts, budget, may_be_forest)
    if buckets is None or 8 * buckets.sizes.messages > limits.ELIMINATION_BYTES:
        return None
    return Plan(factors, domains, buckets)


def best_buckets(
    factors: Factors, incidence: Incidence, counts: np.ndarray, budget: float, may_be_forest: bool
) -> Buckets | None:
    """The buckets of the best order that is found, if they are within the budget."""
    chosen = np.flatnonzero(factors.weights)
    sweep = sweep_order(factors, incidence, counts)
    allowance = _forest_work(factors, counts, chosen) if may_be_forest else 0
    best = buckets_for(factors, counts, sweep, chosen, budget + allowance)

    min_fill = MinFill(factors, counts)
    n_tries = 0
    has_hope = False
    while has_hope or n_tries < FIRST_TRIES:
        to_beat = min(best.work, budget) if best else budget
        # No order avoids the work of visiting each bucket and each factor.
        avoidable = to_beat - BUCKET_WORK * len(counts) - INPUT_WORK * len(chosen)
        effort_left = SEARCH_SHARE * avoidable - min_fill.effort - TRY_WORK * (n_tries + 1)
        if effort_left < 0:
            break
        checkpoint()
        weights, noise = _preferences(counts, n_tries)
        most_entries = to_beat / ENTRY_WORK * (1 if has_hope else HOPELESS)
        order = min_fill.try_order(weights, noise, most_entries, min(effort_left, LONGEST_TRY))
        n_tries += 1
        if order is not None:
            has_hope = True
            best = buckets_for(factors, counts, order, chosen, to_beat) or best
    return best


def _preferences(counts: np.ndarray, n_tries: int) -> tuple[np.ndarray, np.ndarray]:
    """Min-fill's weights and noise. Every other try weighs the nodes by their labels."""
    weights = (
        np.ones(len(counts), np.int64) if n_tries % 2 else np.rint(1 + 4 * np.log2(counts)).astype(np.int64)
    )
    rng = np.random.default_rng(n_tries)
    return weights, 1 + NOISE * rng.random() * rng.random(len(counts))


def _count_joins(model: Model) -> int:
    """A factor of k nodes makes k - 1 joins. A forest has fewer joins than nodes."""
    if isinstance(model, MRF):
        return model.analysis.survey.n_edges
    return len(model.factor_terms.nodes) - len(model.factor_terms.start)


def _least_work(model: Model) -> float:
    n_factors = model.analysis.survey.n_edges if isinstance(model, MRF) else len(model.factor_terms.start)
    return BUCKET_WORK * model.n_nodes + INPUT_WORK * n_factors


def _forest_work(factors: Factors, counts: np.ndarray, chosen: np.ndarray) -> float:
    """The most that a sweep takes if the model is a forest. Each bucket then lies within one factor."""
    entries = np.multiply.reduceat(counts[factors.nodes], factors.first_slot[:-1], dtype=float)
    return (BUCKET_WORK + 2 * INPUT_WORK) * len(counts) + FOREST_WORK * float(
        entries[chosen].sum() + counts.sum()
    )


def _probe_fits(model: Model, budget: float) -> bool:
    """Whether the nodes around the middle factor can be eliminated. If not, nor can the whole model."""
    factors = model.factor_terms
    present = np.flatnonzero(factors.weights)
    centre = factors.nodes[factors.first_slot[present[len(present) // 2]]]
    counts = model.n_labels.astype(np.int64)
    region = np.sort(breadth_first(factors, model.incidence, counts, np.array([centre], np.int64), PROBE))
    piece = region_factors(factors, model.incidence, region, model.cheapest_labels().ravel())
    return plan_for_factors(piece, incidence_of(piece), budget, model.big_m) is not None

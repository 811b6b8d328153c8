"""Find a way to eliminate a model within a budget of work, or give up at a small share of that budget."""

import math
from typing import NamedTuple

import numpy as np

from sgga_core import limits
from sgga_core.exact.buckets import BUCKET_WORK, INPUT_WORK, LARGEST, Buckets
from sgga_core.exact.orders import breadth_first
from sgga_core.exact.parts import Part, parts_within
from sgga_core.exact.pruning import Domains, pruned
from sgga_core.exact.regions import region_factors
from sgga_core.exact.search import best_buckets
from sgga_core.model.base import Model
from sgga_core.model.factors import Factors, Incidence, incidence_of
from sgga_core.model.mrf import MRF

GLANCE = 2**24  # the operations of a brief search for an order: about one try on a few thousand nodes
FOREST_WORK = 16  # operations for each cost of a forest, at the most


class Plan(NamedTuple):
    """How to eliminate a model. It has no parts if pruning has shown that no labeling is finite."""

    factors: Factors
    domains: Domains
    parts: list[Part]
    constant: float = 0.0

    @property
    def work(self) -> float:
        """The operations that `minimise` takes."""
        return sum(part.work for part in self.parts)

    @property
    def bytes(self) -> int:
        """The most memory that the tables take at one time."""
        return max((part.buckets.bytes for part in self.parts), default=0)


def plan_elimination(model: Model, budget: float) -> Plan | None:
    """A plan that takes at most `budget` operations and `limits.ELIMINATION_BYTES`; None if none was found.

    A forest always has one, since eliminating it takes only one pass over its tables.
    """
    if isinstance(model, MRF):  # without its `factor_terms`, which take a picture some time to make
        n_factors = model.analysis.survey.n_edges
        n_slots = 2 * n_factors
    else:
        n_factors = len(model.factor_terms.start)
        n_slots = len(model.factor_terms.nodes)
    may_be_forest = n_slots - n_factors < model.n_nodes
    if not may_be_forest:
        if BUCKET_WORK * model.n_nodes + INPUT_WORK * n_factors > budget:
            return None
        if _has_a_wide_piece(model, budget):
            return None
    plan = plan_for_factors(model.factor_terms, model.incidence, budget, model.big_m, None, may_be_forest)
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
        return Plan(factors, Domains(np.empty(0, np.int64), np.empty(0, np.int32)), [])
    allowance = _forest_work(factors, domains.counts) if may_be_forest else 0
    whole = best_buckets(factors, incidence, domains.counts, budget, allowance=allowance)
    if whole is None:
        return None
    parts = parts_within(factors, domains.counts, whole, limits.ELIMINATION_BYTES, budget + allowance)
    return None if parts is None else Plan(factors, domains, parts)


def buckets_at_a_glance(factors: Factors, incidence: Incidence, counts: np.ndarray) -> Buckets | None:
    """The best buckets of a brief search, whatever they would take; None if they are too large to count."""
    return best_buckets(factors, incidence, counts, LARGEST, most_effort=GLANCE)


def _forest_work(factors: Factors, counts: np.ndarray) -> float:
    """The most that a sweep takes if the model is a forest. Each bucket then lies within one factor."""
    entries = np.multiply.reduceat(counts[factors.nodes], factors.first_slot[:-1], dtype=float)
    n_costs = float(entries[factors.weights != 0].sum() + counts.sum())
    return (BUCKET_WORK + 2 * INPUT_WORK) * len(counts) + FOREST_WORK * n_costs


def central_nodes(model: Model, count: int) -> np.ndarray:
    """Up to so many nodes around the middle factor, in ascending order. The model must have a factor."""
    factors = model.factor_terms
    present = np.flatnonzero(factors.weights != 0)
    centre = factors.nodes[factors.first_slot[present[len(present) // 2]]]
    counts = model.n_labels.astype(np.int64)
    return np.sort(breadth_first(factors, model.incidence, counts, np.array([centre], np.int64), count))


def _has_a_wide_piece(model: Model, budget: float) -> bool:
    """Whether a piece of a large model is over the budget by itself. So a picture fails at once.

    The piece is just large enough to fail on a grid, where 2 r^2 nodes around one need tables of r nodes.
    """
    labels_a_node = max(2, len(model.costs) / model.n_nodes)
    radius = 2 + math.ceil(math.log(min(budget, LARGEST), labels_a_node))
    size = 2 * radius**2
    if model.n_nodes < 2 * size:
        return False
    region = central_nodes(model, size)
    piece = region_factors(model.factor_terms, model.incidence, region, model.cheapest_labels().ravel())
    incidence = incidence_of(piece)
    domains = pruned(piece, incidence, model.big_m)
    return domains is not None and best_buckets(piece, incidence, domains.counts, budget) is None

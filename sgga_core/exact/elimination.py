"""Carry out a plan."""

from collections.abc import Iterator

import numpy as np

from sgga_core.exact.buckets import Buckets
from sgga_core.exact.decoding import best_labeling
from sgga_core.exact.passes import Scratch, Tables, pass_upward
from sgga_core.exact.planning import Plan, plan_for_factors
from sgga_core.exact.pruning import Domains
from sgga_core.exact.regions import region_factors
from sgga_core.model.base import Labels, Model
from sgga_core.model.factors import Factors, incidence_of, total_cost
from sgga_core.runtime.context import SLICE, checkpoint
from sgga_core.runtime.lanes import LANES

Range = tuple[int, int]


def minimise(plan: Plan) -> tuple[Labels, float]:
    """The best labeling, and its energy. That is inf, or pays a big M, if no labeling is finite."""
    labels = np.zeros(len(plan.factors.n_labels), np.int32)
    if plan.domains is None or plan.buckets is None:
        return labels, np.inf
    elimination = Elimination(plan.factors, plan.domains, plan.buckets)
    energy = elimination.upward(summing=False)
    best_labeling(elimination.tables, labels)
    return labels, plan.constant + energy


def minimise_region(model: Model, region: np.ndarray, labels: Labels, budget: float) -> float | None:
    """Give the nodes of `region` their best labels, given the others' `labels`, in place.

    Returns how much the energy fell; None, with no change, if that would take over `budget` operations.
    The work is in proportion to the region, once the model has made its `factor_terms` and `incidence`.
    """
    region = np.unique(region).astype(np.int64)
    if len(region) == 0:
        return 0.0
    factors = region_factors(model.factor_terms, model.incidence, region, labels)
    before = labels[region]
    # Sparing the present labels leaves an answer, and none worse, even where a constraint must be broken.
    plan = plan_for_factors(factors, incidence_of(factors), budget, model.big_m, spared=before)
    if plan is None:
        return None
    after, _ = minimise(plan)
    gain = total_cost(factors, before) - total_cost(factors, after)
    if not gain > 0:
        return 0.0
    labels[region] = after
    return gain


class Elimination:
    """The memory for some buckets, and the passes over them."""

    def __init__(
        self, factors: Factors, domains: Domains, buckets: Buckets, temperature: float = 1.0
    ) -> None:
        self.buckets = buckets
        sizes = buckets.sizes
        messages = np.empty(sizes.messages)
        digits = np.zeros(len(domains.counts), np.int64)
        self.tables = Tables(
            factors, domains, buckets.tree, buckets.layout, 1 / temperature, messages, digits
        )
        repeated, block, least, sums = np.zeros((4, sizes.block + LANES))
        self.scratch = Scratch(repeated, block, least, sums, np.empty(sizes.offsets, np.int64))

    def upward(self, summing: bool) -> float:
        """The least energy over the temperature; or if summing, -log Z."""
        self.tables.digits.fill(0)
        for buckets, blocks in self._slices():
            pass_upward(self.tables, self.scratch, summing, buckets, blocks)
        return float(self.tables.messages[-self.buckets.sizes.roots :].sum())

    def _slices(self, backwards: bool = False) -> Iterator[tuple[Range, Range]]:
        """Cut a pass into ranges of buckets and of their blocks, with checkpoints between."""
        layout = self.buckets.layout
        n_blocks = int(layout.first_block[-1])
        if self.buckets.work <= SLICE:
            yield (0, len(layout.row)), (0, n_blocks)
            return
        inner_cuts = np.interp(np.arange(0, self.buckets.work, SLICE), layout.work_before, layout.first_block)
        cuts = np.unique([*inner_cuts.astype(np.int64), n_blocks])
        first_buckets = np.searchsorted(layout.first_block, cuts[:-1], side="right") - 1
        end_buckets = np.searchsorted(layout.first_block, cuts[1:])
        for at in reversed(range(len(cuts) - 1)) if backwards else range(len(cuts) - 1):
            checkpoint()
            yield (int(first_buckets[at]), int(end_buckets[at])), (int(cuts[at]), int(cuts[at + 1]))

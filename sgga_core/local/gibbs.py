"""Gibbs sampling with several chains, whose burn-in gives log Z by annealed importance sampling.

The burn-in brings in the edges by degrees, from independent nodes, whose log Z is known. A rising ceiling on
each edge's cost does that for infinite costs too. A cold model's nodes are heated as well, or all its chains
would freeze alike and seem to agree.
"""

import math
from typing import Literal

import numpy as np
from numpy.random import Generator

from sgga_core.driver.marginals import Marginals, iteration_limit, reason_to_stop
from sgga_core.local.chains import run_chain
from sgga_core.messages.starts import finite_labeling, without_edges
from sgga_core.model.label_rows import LabelRows
from sgga_core.runtime.context import Context
from sgga_core.runtime.lanes import LANES

CHAINS = 4, 32  # the fewest and the most: more of them miss fewer modes, but each is shorter...
SUMS = 2**18  # ...so between them they hold about this many costs
WORK = 2**27  # vector operations in a run of default length: a few seconds
SWEEPS = 24, 20_000  # the fewest and the most in such a run
BURN_IN = 0.25  # of the sweeps or the time: more improves log Z, and leaves fewer samples
BATCH = 2**16  # vector operations in one call of the kernel; fewer would look at the clock more often
LEAST_SAMPLES = 100  # sweeps: chains that agree after fewer may not have had the time to differ
THAWED = 4.0  # a typical cost at the start is at most this; less spreads the chains more, and blurs log Z
STRONG = 0.9  # this share of the edges keep their proportions; the rest, perhaps penalties, meet the ceiling
UNLIKELY = 20.0  # a hard constraint is brought in up to this cost above all that would gain by breaking it
TRUE_MODEL = 1.0, 1.0, np.inf  # as a stage


class _Chains:
    def __init__(self, costs: LabelRows, count: int, rng: Generator) -> None:
        self.costs, self.rng, self.scratch = costs, rng, costs.spare(costs.mrf.max_labels)
        self.labels = np.zeros((count, costs.mrf.n_nodes), np.int32)
        self.sums = np.zeros((count, len(costs.mrf.costs) + LANES))
        self.first_scale = THAWED / max(THAWED, costs.mrf.analysis.typical_cost / costs.temperature)
        self.work, self.stage = np.zeros(count), np.array([self.first_scale, 1, 0])

    def advance(self, stages: np.ndarray, sweeping: bool = True) -> None:
        """Go to each of these stages in turn, with a sweep at each."""
        path, model = np.vstack([self.stage, stages]), (self.costs.rows, self.costs.tables)
        for chain, (labels, sums) in enumerate(zip(self.labels, self.sums, strict=True)):
            draws = self.rng.random((len(stages) * sweeping, len(labels)))
            self.work[chain] += run_chain(*model, labels, path, draws, self.scratch, sums)
        self.stage = path[-1]


def gibbs(costs: LabelRows, run: Context, rng: Generator, tolerance: float = 0.002) -> Marginals:
    """An iteration is one sweep of every chain. Converged means that the chains agree."""
    mrf, n_costs = costs.mrf, len(costs.mrf.costs)
    count = int(np.clip(SUMS // n_costs, *CHAINS))
    sweep_work = (mrf.n_nodes + mrf.n_edges) * math.ceil(n_costs / mrf.n_nodes / LANES)
    usual = int(np.clip(WORK // (count * sweep_work), *SWEEPS))
    limit, batch = iteration_limit(run, usual), max(1, BATCH // sweep_work)
    chains = _Chains(costs, count, rng)
    done = _burn_in(chains, run, int(BURN_IN * (SWEEPS[1] if limit == np.inf else limit)), batch)

    finite = chains.work < np.inf
    if finite.any():
        least = chains.work.min()
        log_z = without_edges(costs, chains.first_scale)[1] - costs.offset
        log_z += np.log(np.exp(least - chains.work).mean()) - least
        chains.labels[~finite] = rng.choice(chains.labels[finite], count - finite.sum())
    else:  # all that is known of Z is one of its terms
        chains.labels[:] = finite_labeling(mrf, run, rng)
        log_z = -mrf.energy(chains.labels[0]) / costs.temperature

    n_samples, stopped = 0, ""
    while not stopped:
        sweeps = int(np.clip(limit - done, 1, min(batch, max(LEAST_SAMPLES, n_samples))))
        chains.advance(np.tile(TRUE_MODEL, (sweeps, 1)))
        done, n_samples = done + sweeps, n_samples + sweeps
        # Chains that were copied from one another would agree even if they were stuck.
        judged = n_samples >= LEAST_SAMPLES and 2 * finite.sum() >= count
        agree = judged and chains.sums.std(axis=0, ddof=1).max() <= tolerance * n_samples * np.sqrt(count)
        stopped = reason_to_stop(run, agree, done >= limit)
    probabilities = chains.sums[:, :n_costs].mean(axis=0) / n_samples
    kind: Literal["estimate", "lower bound"] = "estimate" if finite.any() else "lower bound"
    return Marginals("gibbs", probabilities, "estimate", float(log_z), kind, stopped, done, mrf)


def _burn_in(chains: _Chains, run: Context, steps: int, batch: int) -> int:
    """Lift the ceiling to infinity in so many steps, or in fewer if time is short. Returns their number."""
    ranges, unary = chains.costs.ranges, chains.costs.rows.unary
    finite = ranges[(ranges > 0) & (ranges < np.inf)]
    top, strong = np.quantile(finite, [1, STRONG], method="lower") if len(finite) else (1.0, 1.0)
    if np.isinf(ranges).any():
        top += unary.max(initial=0, where=unary < np.inf) + UNLIKELY
    chains.advance(chains.stage[None])
    done, progress = 0, 0.0
    while done < steps and progress < 1 and not run.reason_to_stop:
        progress = max(progress, (1 - run.seconds_left / run.time_limit) / BURN_IN if run.timed else 0)
        ahead = np.minimum(progress + np.arange(1, 1 + min(batch, steps - done)) / steps, 1)
        scales, ceilings = chains.first_scale ** (1 - ahead), np.expm1(ahead * np.log1p(top))
        chains.advance(np.c_[scales, np.minimum(scales, ceilings / strong), ceilings])
        done, progress = done + len(ahead), ahead[-1]
    chains.advance(np.array([TRUE_MODEL]), sweeping=False)
    return done

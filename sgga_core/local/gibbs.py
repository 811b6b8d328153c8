"""Gibbs sampling with several chains: marginals, log Z, the factors' joint probabilities, and samples.

The model may be an MRF or a factor graph, and its costs may be infinite. `gibbs_chains.py` has the sweeps.
"""

import math
from typing import Literal

import numpy as np
from numpy.random import Generator

from sgga_core.driver.marginals import FindStart, Marginals, iteration_limit, reason_to_stop
from sgga_core.local.gibbs_chains import TRUE_MODEL, Chains
from sgga_core.model.base import Model
from sgga_core.runtime.context import Context
from sgga_core.runtime.lanes import LANES

# More chains miss fewer modes, but each is shorter. Within these limits, they hold about SUMS costs in all.
FEWEST_CHAINS = 4
MOST_CHAINS = 32
SUMS = 2**18
# A run of default length has WORK vector operations, which take a few seconds, within these limits.
FEWEST_SWEEPS = 24
MOST_SWEEPS = 20_000
WORK = 2**27
BURN_IN = 0.25  # of the sweeps or the time: more improves log Z, and leaves fewer samples
BATCH = 2**16  # vector operations in one call of the kernel: fewer would look at the clock more often
LEAST_SAMPLES = 100  # sweeps: chains that agree after fewer may not have had the time to differ
LEAST_SPACING = 4  # sweeps between two samples of one chain: more makes them less alike, and takes longer
# This share of the factors keep their proportions; the rest, perhaps penalties, meet the ceiling
STRONG = 0.9
UNLIKELY = 20.0  # a hard constraint is brought in up to this cost above all that would gain by breaking it
TOLERANCE = 0.002  # the default for the largest standard error: less takes more sweeps


def gibbs(
    model: Model,
    temperature: float,
    run: Context,
    rng: Generator,
    find_start: FindStart,
    tolerance: float = TOLERANCE,
) -> Marginals:
    """An iteration is one sweep of every chain. Converged means that the chains agree."""
    return _Sampling(model, temperature, run, rng, find_start).marginals(tolerance)


def gibbs_with_factors(
    model: Model,
    temperature: float,
    run: Context,
    rng: Generator,
    find_start: FindStart,
    tolerance: float = TOLERANCE,
) -> tuple[Marginals, list[np.ndarray]]:
    """`gibbs`, and how often its chains met each joint labeling of each factor of `model.factor_terms`."""
    sampling = _Sampling(model, temperature, run, rng, find_start, joint=True)
    marginals = sampling.marginals(tolerance)
    chains = sampling.chains
    factors = model.factor_terms
    tables = []
    for factor in range(len(factors.start)):
        scope = factors.nodes[factors.first_slot[factor] : factors.first_slot[factor + 1]]
        counts = chains.counts[chains.first_count[factor] : chains.first_count[factor + 1]]
        tables.append((counts / counts.sum()).reshape(model.n_labels[scope]))
    return marginals, tables


def gibbs_samples(
    model: Model, temperature: float, run: Context, rng: Generator, find_start: FindStart, n: int
) -> np.ndarray:
    """(n, n_nodes) int32 labelings, from the chains in turn, and spread over a run of the usual length.

    Once the run has a reason to stop, the rest are taken one sweep apart.
    """
    sampling = _Sampling(model, temperature, run, rng, find_start)
    chains = sampling.chains
    count = len(chains.labels)
    n_rounds = max(1, math.ceil(n / count))
    spacing = max(LEAST_SPACING, (sampling.usual_sweeps - sampling.n_sweeps) // n_rounds)
    samples = np.empty((n, model.n_nodes), np.int32)
    for first in range(0, n, count):
        chains.sample(1)
        for done in range(1, spacing, sampling.batch):
            if run.reason_to_stop:
                break
            chains.sample(min(sampling.batch, spacing - done))
        samples[first : first + count] = chains.labels[: n - first]
    return samples


class _Sampling:
    """Chains that have had their burn-in, and the estimate of log Z that it gave."""

    def __init__(
        self,
        model: Model,
        temperature: float,
        run: Context,
        rng: Generator,
        find_start: FindStart,
        joint: bool = False,
    ) -> None:
        n_costs = len(model.costs)
        count = int(np.clip(SUMS // n_costs, FEWEST_CHAINS, MOST_CHAINS))
        n_terms = model.n_nodes + len(model.factor_terms.nodes) // 2
        sweep_work = n_terms * math.ceil(n_costs / model.n_nodes / LANES)
        self.run = run
        self.usual_sweeps = int(np.clip(WORK // (count * sweep_work), FEWEST_SWEEPS, MOST_SWEEPS))
        self.limit = iteration_limit(run, self.usual_sweeps)
        self.batch = max(1, BATCH // sweep_work)  # sweeps in one call
        self.n_sweeps = 0
        self.chains = chains = Chains(model, temperature, count, rng, joint)
        self._burn_in(int(BURN_IN * (MOST_SWEEPS if self.limit == np.inf else self.limit)))

        # A chain that breaks a hard constraint has a weight of 0, and starts again as a copy of another.
        is_finite = chains.rises < np.inf
        self.n_survivors = int(is_finite.sum())
        if self.n_survivors:
            least = chains.rises.min()
            log_mean_weight = np.log(np.exp(least - chains.rises).mean()) - least
            self.log_z = float(chains.log_z_without_factors() + log_mean_weight)
            chains.labels[~is_finite] = rng.choice(chains.labels[is_finite], count - self.n_survivors)
        else:  # all that is known of Z is one of its terms
            chains.labels[:] = find_start(model, run, rng)
            self.log_z = -model.energy(chains.labels[0]) / temperature

    def marginals(self, tolerance: float) -> Marginals:
        """Sample until the chains agree, or a limit is reached."""
        chains = self.chains
        count = len(chains.labels)
        n_samples = 0
        stopped = ""
        while not stopped:
            most = min(self.batch, max(LEAST_SAMPLES, n_samples))
            sweeps = int(np.clip(self.limit - self.n_sweeps, 1, most))
            chains.sample(sweeps)
            self.n_sweeps += sweeps
            n_samples += sweeps
            # Chains that were copied from one another would agree even if they were stuck.
            can_tell = n_samples >= LEAST_SAMPLES and 2 * self.n_survivors >= count
            agree = can_tell and chains.sums.std(axis=0, ddof=1).max() <= tolerance * n_samples * count**0.5
            stopped = reason_to_stop(self.run, agree, self.n_sweeps >= self.limit)

        model = chains.model
        probabilities = chains.sums[:, : len(model.costs)].mean(axis=0) / n_samples
        kind: Literal["estimate", "lower bound"] = "estimate" if self.n_survivors else "lower bound"
        return Marginals("gibbs", probabilities, "estimate", self.log_z, kind, stopped, self.n_sweeps, model)

    def _burn_in(self, sweeps: int) -> None:
        """Lift the ceiling to infinity in so many sweeps, or in fewer if time is short."""
        chains = self.chains
        run = self.run
        top, strong = self._factor_spreads()
        chains.advance(chains.softening[None])  # an exact sample, since the nodes are independent
        progress = 0.0
        while self.n_sweeps < sweeps and progress < 1 and not run.reason_to_stop:
            if run.timed:
                progress = max(progress, (1 - run.seconds_left / run.time_limit) / BURN_IN)
            n_ahead = min(self.batch, sweeps - self.n_sweeps)
            ahead = np.minimum(progress + np.arange(1, n_ahead + 1) / sweeps, 1)
            on_nodes = chains.first_multiplier ** (1 - ahead)
            ceilings = np.expm1(ahead * np.log1p(top))
            on_factors = np.minimum(on_nodes, ceilings / strong)
            chains.advance(np.column_stack([on_nodes, on_factors, ceilings]))
            self.n_sweeps += n_ahead
            progress = ahead[-1]
        chains.advance(np.array([TRUE_MODEL]), sweeping=False)

    def _factor_spreads(self) -> tuple[float, float]:
        """In temperatures: the last finite ceiling, and how much a strong factor's costs vary."""
        chains = self.chains
        with np.errstate(over="ignore"):
            spreads = (chains.greatest - chains.least) / chains.temperature
        finite = spreads[(spreads > 0) & (spreads < np.inf)]
        top, strong = np.quantile(finite, [1, STRONG], method="lower") if len(finite) else (1.0, 1.0)
        if np.isinf(spreads).any() or np.isinf(chains.model.factor_terms.values).any():
            unary = chains.rows.unary
            top += unary.max(initial=0, where=unary < np.inf) + UNLIKELY
        return top, strong

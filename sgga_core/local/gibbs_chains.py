"""The chains of `gibbs.py`. Unlike annealing's they take infinite costs, and can run on a softened model.

A *softening* is three numbers: a multiplier of the nodes' costs, one of the factors' costs, and a ceiling on
each factor's cost. The burn-in leads from a ceiling of 0, where the nodes are independent and log Z is known,
to the true model. That is annealed importance sampling (Neal 2001), and estimates the model's log Z. The
ceiling brings in infinite costs by degrees too.
"""

import numpy as np
from numpy.random import Generator

from sgga_core.local.conditionals import AnyRows, lay_out, softened_given_the_rest
from sgga_core.local.heat_bath import pick
from sgga_core.model.base import Model
from sgga_core.model.factors import Factors, factor_cost, slots_of
from sgga_core.model.rows import to_probabilities, with_spare_lanes
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.lanes import LANES, load, store
from sgga_core.runtime.short_loops import few, unsigned, vectors

TRUE_MODEL = (1.0, 1.0, np.inf)  # as a softening
# A cold model is heated at first, until a typical cost is this many temperatures. Otherwise all its chains
# would freeze alike, and seem to agree. Less spreads the chains more, and blurs log Z.
THAWED = 4.0


class Chains:
    """Several chains on one model, which pass through the same softenings."""

    def __init__(self, model: Model, temperature: float, count: int, rng: Generator, joint: bool) -> None:
        """joint: whether to count the joint labels of each factor."""
        self.model = model
        self.temperature = temperature
        self.rng = rng
        self.rows = lay_out(model, np.float64, 1 / temperature)
        self.least, self.greatest = model.analysis.factor_ranges(slice(None))
        self.first_multiplier = THAWED / max(THAWED, model.analysis.typical_cost / temperature)
        self.softening = np.array([self.first_multiplier, 1, 0])
        self.labels = np.zeros((count, model.n_nodes), np.int32)
        # For each chain, how much the changes of softening have raised its energy: -log of its weight.
        self.rises = np.zeros(count)
        # For each chain, the sum of the true model's distributions that its labels were drawn from.
        self.sums = np.zeros((count, len(model.costs) + LANES))
        # For all chains together, how often each entry of each factor was met. Both are empty unless `joint`.
        self.first_count = np.zeros(0, np.int64)
        self.counts = np.zeros(0)
        if joint:
            factors = model.factor_terms
            sizes = np.multiply.reduceat(model.n_labels[factors.nodes], factors.first_slot[:-1], dtype=int)
            self.first_count = np.concatenate([[0], np.cumsum(sizes)])
            self.counts = np.zeros(self.first_count[-1])

    def log_z_without_factors(self) -> float:
        """Of the first softening, and with every term's least cost put back."""
        model = self.model
        odds = np.exp(-self.first_multiplier * self.rows.unary[: len(model.costs)])
        log_z = np.log(np.add.reduceat(odds, model.first_cost[:-1])).sum()
        return float(log_z - (model.constant + model.analysis.least_energy) / self.temperature)

    def advance(self, softenings: np.ndarray, sweeping: bool = True) -> None:
        """Go to each of these (k, 3) softenings in turn, with a sweep at each."""
        path = np.vstack([self.softening, softenings])
        self.softening = path[-1]
        model = self.rows, self.model.factor_terms, self.least, 1 / self.temperature
        scratch = with_spare_lanes(self.model.max_labels, np.float64)
        for chain, labels in enumerate(self.labels):
            draws = self.rng.random((len(softenings) if sweeping else 0, len(labels)))
            tallies = self.sums[chain], self.first_count, self.counts
            self.rises[chain] += _advance(*model, labels, path, draws, scratch, *tallies)

    def sample(self, sweeps: int) -> None:
        self.advance(np.tile(TRUE_MODEL, (sweeps, 1)))


@kernel
def _advance(
    rows: AnyRows,
    factors: Factors,
    least: np.ndarray,
    beta: float,
    labels: np.ndarray,
    path: np.ndarray,
    draws: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
    first_count: np.ndarray,
    counts: np.ndarray,
) -> float:
    """Take one chain from the softening path[0] through the others. Returns the rise of its energy.

    least: (F,), each factor's least cost. beta: 1 / temperature.
    draws: (k, n) uniform numbers, a row for each sweep. With no rows, only the softening changes.
    """
    rise = 0.0
    for step in range(len(path) - 1):
        old = (path[step, 0], path[step, 1], path[step, 2])
        new = (path[step + 1, 0], path[step + 1, 1], path[step + 1, 2])
        if new != old:
            rise += _rise(rows, factors, least, beta, labels, old, new)
        if step == len(draws):
            break
        is_true_model = new[2] == np.inf
        for node in few(0, len(labels)):
            size = int(rows.n_labels[node])
            softened_given_the_rest(rows, node, labels, scratch, new)
            to_probabilities(scratch, size)
            labels[node] = pick(scratch, 0, size, 1, draws[step, node])[0]
            if is_true_model:
                first = rows.first_cost[node]
                for at in vectors(0, size):  # the spare lanes add 0
                    store(sums, first + at, load(sums, first + at) + load(scratch, at))
        if is_true_model:
            for factor in range(len(first_count) - 1):
                place = 0  # not its entry in the table, which may be larger than these nodes need
                for slot in slots_of(factors, factor):
                    place = place * factors.n_labels[factors.nodes[slot]] + labels[factors.nodes[slot]]
                counts[first_count[factor] + place] += 1
    return rise


@inline
def _rise(
    rows: AnyRows,
    factors: Factors,
    least: np.ndarray,
    beta: float,
    labels: np.ndarray,
    old: tuple[float, float, float],
    new: tuple[float, float, float],
) -> float:
    """How much the energy of a labeling grows from one softening to the next."""
    rise = 0.0
    for node in few(0, len(labels)):
        rise += (new[0] - old[0]) * rows.unary[unsigned(rows.first_cost[node] + labels[node])]
    for factor in range(len(least)):
        excess = beta * (factor_cost(factors, factor, labels) - least[factor])
        rise += min(new[1] * excess, new[2]) - min(old[1] * excess, old[2])
    return rise

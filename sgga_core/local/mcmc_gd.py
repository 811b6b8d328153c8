"""A reconstruction of MCMC-GD (Kim and Lee 2011) from its outline. It is not the authors' algorithm.

The outline gives a population of tempered chains, moves of clusters towards anchors, static anchors from
deterministic solvers, and dynamic ones, at rate 0.1, from a deterministic move on a chain's own state.
The rest is our choice. The moves have no Hastings correction: the chains optimise, and do not sample.
"""

from itertools import islice

import numpy as np
from numpy.random import Generator

from sgga_core import checks
from sgga_core.cuts.expansion import expansion
from sgga_core.cuts.fusion import Fusion
from sgga_core.driver.step import Best, Steps, best_of
from sgga_core.local.clusters import pull_clusters
from sgga_core.local.icm import icm
from sgga_core.local.sampler import Sampler, cooled, sampling_rows, temperature_ranges
from sgga_core.messages.bp import bp
from sgga_core.messages.trws import trws
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.sgga.subgraph import draw


def mcmc_gd(
    mrf: MRF,
    labels: Labels,
    rng: Generator,
    *,
    rounds: int = 50,
    chains: int = 4,
    anchor_iterations: int = 10,
    dynamic_rate: float = 0.1,
) -> Steps:
    """A reconstruction of MCMC-GD. An iteration is one anchor, or one round, or one sweep of the final ICM.

    rounds: in each, every chain makes one Gibbs sweep and one pass of cluster moves.
    anchor_iterations: the most that expansion, TRW-S and BP each get to make a static anchor.
    """
    rounds, chains = checks.count(rounds, "rounds"), checks.count(chains, "chains")
    anchor_iterations = checks.count(anchor_iterations, "anchor_iterations")
    dynamic_rate = checks.number(dynamic_rate, "dynamic_rate", 0, 1)
    anchors, best = [], Best(mrf, labels)
    for solver in (expansion, trws, bp):
        anchors.append(best_of(mrf, islice(solver(mrf, labels.copy(), rng), anchor_iterations)))
        yield from best.watch(anchors[-1:])

    (hot, cold), rows, fusion = temperature_ranges(mrf)[0], sampling_rows(mrf), Fusion(mrf)
    starts = [*sorted(anchors, key=mrf.energy), labels]
    population = [Sampler(rows, starts[rung % len(starts)].copy()) for rung in range(chains)]
    ladder = [cooled(cold, hot, (rung + 1) / (chains + 1)) for rung in range(chains)]
    degree = max(2, 2 * mrf.n_edges / mrf.n_nodes)
    for done in range(rounds):
        temperatures = [cooled(top, cold, (done + 1) / rounds) for top in ladder]
        for chain, temperature in zip(population, temperatures, strict=True):
            anchor = anchors[rng.integers(len(anchors))]
            if rng.random() < dynamic_rate:  # one expansion move
                alpha, anchor = np.int32(rng.integers(mrf.max_labels)), chain.labels.copy()
                fusion.fuse(anchor, np.where(alpha < mrf.n_labels, alpha, anchor))
            bonds = draw(degree ** -rng.random(), rng)  # from single nodes to whole regions
            allowed = temperature * rng.standard_exponential(mrf.n_nodes)  # Metropolis's rule
            pull_clusters(mrf.terms, mrf.adjacency, chain.labels, anchor, bonds, allowed, chain.unrest)
            chain.sweep(temperature, rng)
        yield from best.watch([_exchange(mrf, population, temperatures, rng)])
    yield from icm(mrf, best.labels, rng)


def _exchange(mrf: MRF, population: list[Sampler], temperatures: list[float], rng: Generator) -> Labels:
    """Let neighbours on the ladder trade places, as in parallel tempering. Returns the best labeling."""
    energy = {chain: mrf.energy(chain.labels) for chain in population}
    for rung in range(len(population) - 1, 0, -1):
        (colder, hotter), (low, high) = population[rung - 1 : rung + 1], temperatures[rung - 1 : rung + 1]
        if (energy[hotter] - energy[colder]) * (high - low) < low * high * rng.standard_exponential():
            population[rung - 1 : rung + 1] = hotter, colder
    return min(population, key=energy.__getitem__).labels

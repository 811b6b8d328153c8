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
from sgga_core.local.heat_bath import Chain, HeatBath
from sgga_core.local.icm import icm
from sgga_core.local.temperatures import cooled, temperature_ranges
from sgga_core.messages.bp import bp
from sgga_core.messages.trws import trws
from sgga_core.model.adjacency import Adjacency, follow, links_of
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.model.terms import Terms, arc_cost, node_cost
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.short_loops import unsigned
from sgga_core.sgga.subgraph import draw, is_kept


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
    rounds = checks.count(rounds, "rounds")
    chains = checks.count(chains, "chains")
    anchor_iterations = checks.count(anchor_iterations, "anchor_iterations")
    dynamic_rate = checks.number(dynamic_rate, "dynamic_rate", 0, 1)

    best = Best(mrf, labels)
    anchors = []
    for solver in (expansion, trws, bp):
        anchor = best_of(mrf, islice(solver(mrf, labels.copy(), rng), anchor_iterations))
        anchors.append(anchor)
        yield from best.watch([anchor])

    # The chains stand on a ladder of temperatures, the coldest first. All its rungs sink as the run goes on.
    hot, cold = temperature_ranges(mrf)[0]
    ladder = [cooled(cold, hot, (rung + 1) / (chains + 1)) for rung in range(chains)]
    starts = [*sorted(anchors, key=mrf.energy), labels]
    bath = HeatBath(mrf)
    population = [Chain(bath, starts[rung % len(starts)].copy()) for rung in range(chains)]
    fusion = Fusion(mrf, qpbo_only=True)
    for done in range(rounds):
        temperatures = [cooled(first, cold, (done + 1) / rounds) for first in ladder]
        for chain, temperature in zip(population, temperatures, strict=True):
            anchor = anchors[rng.integers(len(anchors))]
            if rng.random() < dynamic_rate:
                anchor = _after_one_expansion(mrf, fusion, chain.labels, rng)
            _move_clusters(mrf, chain, anchor, temperature, rng)
            chain.sweep(temperature, rng)
        yield from best.watch([_exchange(mrf, population, temperatures, rng)])
    yield from icm(mrf, best.labels, rng)


def _after_one_expansion(mrf: MRF, fusion: Fusion, labels: Labels, rng: Generator) -> Labels:
    alpha = np.int32(rng.integers(mrf.max_labels))
    anchor = labels.copy()
    fusion.fuse(anchor, np.where(alpha < mrf.n_labels, alpha, anchor))
    return anchor


def _move_clusters(mrf: MRF, chain: Chain, anchor: Labels, temperature: float, rng: Generator) -> None:
    degree = max(2, 2 * mrf.n_edges / mrf.n_nodes)
    bonds = draw(degree ** -rng.random(), rng)  # the clusters range from single nodes to whole regions
    allowed = temperature * rng.standard_exponential(mrf.n_nodes)  # Metropolis's rule
    pull_clusters(mrf.terms, mrf.adjacency, chain.labels, anchor, bonds, allowed, chain.leave_bounds)


def _exchange(mrf: MRF, population: list[Chain], temperatures: list[float], rng: Generator) -> Labels:
    """Let neighbours on the ladder trade places, as in parallel tempering. Returns the best labeling."""
    energy = {chain: mrf.energy(chain.labels) for chain in population}
    for rung in range(len(population) - 1, 0, -1):
        colder, hotter = population[rung - 1 : rung + 1]
        low, high = temperatures[rung - 1 : rung + 1]
        # Metropolis's rule, multiplied by both temperatures, since they may be 0.
        if (energy[hotter] - energy[colder]) * (high - low) < low * high * rng.standard_exponential():
            population[rung - 1 : rung + 1] = hotter, colder
    return min(population, key=energy.__getitem__).labels


@kernel
def pull_clusters(
    terms: Terms,
    links: Adjacency,
    labels: np.ndarray,
    anchor: np.ndarray,
    bonds: tuple[int, int],
    allowed: np.ndarray,
    leave_bounds: np.ndarray,
) -> None:
    """Join the nodes that differ from the anchor into clusters, and offer each the anchor's labels.

    bonds: the random subgraph whose edges join nodes.
    allowed: (n,). A cluster moves if the energy rises by less than the entry of its first node.
    leave_bounds: those of the `Chain`.
    """
    key, threshold = bonds
    cluster = np.full(len(labels), -1, np.int32)  # each is named after its first node
    members = np.empty(len(labels), np.uint32)
    for seed in range(len(labels)):
        if labels[seed] == anchor[seed] or cluster[seed] >= 0:
            continue
        cluster[seed] = seed
        members[0] = seed
        n_members = 1
        n_done = 0
        while n_done < n_members:
            for link in links_of(links, members[n_done]):
                other = unsigned(links.neighbour[link])
                is_free = labels[other] != anchor[other] and cluster[other] < 0
                if is_free and is_kept(np.int64(links.edge[link]), key, threshold):
                    cluster[other] = seed
                    members[n_members] = other
                    n_members += 1
            n_done += 1

        if _rise(terms, links, labels, anchor, cluster, members[:n_members]) < allowed[seed]:
            for node in members[:n_members]:
                labels[node] = anchor[node]
                leave_bounds[node] = 1
                for link in links_of(links, node):
                    leave_bounds[unsigned(links.neighbour[link])] = 1


@inline
def _rise(
    terms: Terms,
    links: Adjacency,
    labels: np.ndarray,
    anchor: np.ndarray,
    cluster: np.ndarray,
    members: np.ndarray,
) -> float:
    """How much the energy would rise if the members of one cluster took the anchor's labels."""
    rise = 0.0
    for node in members:
        rise += node_cost(terms, node, anchor[node]) - node_cost(terms, node, labels[node])
        for link in links_of(links, node):
            other, arc = follow(links, link, node, 0)
            edge = unsigned(links.edge[link])
            is_inner = cluster[other] == cluster[node]
            before = arc_cost(terms, edge, arc, labels[node], labels[other])
            after = arc_cost(terms, edge, arc, anchor[node], anchor[other] if is_inner else labels[other])
            rise += (after - before) * (0.5 if is_inner else 1.0)  # an inner edge comes up twice
    return rise

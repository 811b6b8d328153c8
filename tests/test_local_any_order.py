"""ICM, annealing and Gibbs sampling on factor graphs, and Gibbs's samples and joint probabilities."""

import itertools

import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core.inference.starts import finite_labeling
from sgga_core.local.gibbs import gibbs_samples, gibbs_with_factors
from sgga_core.model.factor_graph import FactorGraph
from sgga_core.runtime.context import Context

pytestmark = pytest.mark.kernels


def random_graph(seed, infinite=0.0, n_nodes=5):
    rng = np.random.default_rng(seed)
    n_labels = rng.integers(2, 4, n_nodes)
    factors = []
    for order in (1, 1, 2, 3, 3, 4):
        scope = rng.choice(n_nodes, order, replace=False)
        costs = rng.normal(size=n_labels[scope])
        costs.flat[1:] += np.where(rng.random(costs.size - 1) < infinite, np.inf, 0)
        factors.append((scope, costs))
    return FactorGraph(n_labels, factors, constant=3)


def all_energies(model):
    labelings = itertools.product(*map(range, model.n_labels))
    return np.reshape([model.energy(np.array(labels)) for labels in labelings], model.n_labels)


def test_icm_on_a_factor_graph_equals_the_obvious_loop():
    for seed in range(10):
        graph = random_graph(seed, n_nodes=7)
        labels = graph.cheapest_labels()
        for _ in range(10):
            for node, count in enumerate(graph.n_labels):
                trials = [graph.energy(np.where(np.arange(7) == node, x, labels)) for x in range(count)]
                if min(trials) < trials[labels[node]]:
                    labels[node] = np.argmin(trials)
        assert np.array_equal(sg.solve(graph, "icm").labels, labels)


def test_annealing_finds_the_optimum_of_a_small_factor_graph():
    for seed in range(10):
        graph = random_graph(seed)
        assert sg.solve(graph, "annealing").energy == pytest.approx(all_energies(graph).min())


@pytest.mark.parametrize("infinite", [0, 0.05])
@pytest.mark.parametrize("build", [random_graph, naive.random_model])
def test_gibbs_gives_log_z_joint_probabilities_and_samples(build, infinite):
    for seed in range(4):
        model = build(seed, infinite=infinite)
        temperature = 2 if build is random_graph else 6
        odds = np.exp(-all_energies(model) / temperature)
        truth = odds / odds.sum()
        nodes = range(model.n_nodes)
        rng = np.random.default_rng(seed)

        found, tables = gibbs_with_factors(
            model, temperature, Context(iterations=2000), rng, finite_labeling, tolerance=0
        )
        assert found.log_z == pytest.approx(np.log(odds.sum()), abs=0.1)
        of_nodes = np.concatenate([np.einsum(truth, nodes, [node]) for node in nodes])
        assert found.flat == pytest.approx(of_nodes, abs=0.02)
        factors = model.factor_terms
        for table, (first, stop) in zip(tables, itertools.pairwise(factors.first_slot), strict=True):
            assert table == pytest.approx(
                np.einsum(truth, nodes, factors.nodes[first:stop].tolist()), abs=0.02
            )

        samples = gibbs_samples(model, temperature, Context(iterations=400), rng, finite_labeling, 3001)
        seen = np.zeros_like(truth)
        np.add.at(seen, tuple(samples.T), 1 / 3001)
        assert not seen[truth == 0].any()
        assert seen == pytest.approx(truth, abs=0.03)

"""STGA: its random trees, and the exact step on them."""

import itertools

import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core.sgga.stga import random_forest, random_tree
from sgga_core.sgga.subgraph import ALL, Subgraph
from sgga_core.sgga.trees import TreeSolver

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize("seed", range(20))
def test_trees_are_induced_maximal_and_cover_the_nodes(seed):
    for mrf in (naive.random_model(seed, max_nodes=12), naive.random_grid(seed, (7, 9), sg.potts(2), 8)):
        forest = random_forest(mrf, np.random.default_rng(seed))
        assert sorted(forest.nodes) == list(range(mrf.n_nodes))
        for start, end in itertools.pairwise(forest.first):
            children = forest.nodes[start + 1 : end]
            inner = np.isin(mrf.edges, forest.nodes[start:end]).all(axis=1)
            assert sorted(forest.edge[children]) == np.flatnonzero(inner).tolist()
        tree = random_tree(mrf, np.random.default_rng(seed))
        assert np.array_equal(tree, forest.nodes[: forest.first[1]])
        inside = np.isin(mrf.edges, tree)
        assert 1 not in np.bincount(mrf.edges[~inside & inside[:, ::-1]])  # else that node could join


def test_the_first_stga_iteration_minimises_each_tree_alone():
    for seed in range(30):
        mrf = naive.random_model(seed)
        tree = random_forest(mrf, np.random.default_rng(seed)).tree
        inner = tree[mrf.edges[:, 0]] == tree[mrf.edges[:, 1]]
        trees = mrf.with_costs(mrf.costs, mrf.weights * inner, mrf.tables.values)
        assert trees.energy(next(sg.iterate(mrf, "stga", seed)).labels) == pytest.approx(naive.optimum(trees))


def test_algorithm_2_as_written_moves_one_tree_an_iteration_and_stops_with_the_schedule():
    for seed in range(30):
        mrf = naive.random_model(seed)
        tree = random_tree(mrf, np.random.default_rng(seed))
        start = mrf.cheapest_labels()
        states = list(sg.iterate(mrf, "stga", seed, rho=0.5, as_written=True))
        assert len(states) == 10  # 0.5^10 is the first dropped share below a thousandth
        assert np.array_equal(np.delete(states[0].labels, tree), np.delete(start, tree))
        inner = np.isin(mrf.edges, tree).all(axis=1)
        alone = mrf.with_costs(mrf.costs, mrf.weights * inner, mrf.tables.values)
        assert alone.energy(states[0].labels) == pytest.approx(naive.optimum(alone))


@pytest.mark.parametrize(("option", "value"), [("rho", 1.5), ("sweeps", 0.5)])
def test_bad_options_are_named(option, value):
    with pytest.raises(ValueError, match=f"{option} must be"):
        sg.solve(naive.random_grid(0, (3, 3), sg.potts(2)), "stga", **{option: value})


@pytest.mark.parametrize("seed", range(10))
def test_a_tree_is_minimised_exactly_given_the_labels_around_it(seed):
    mrf = naive.random_model(seed)
    rng = np.random.default_rng(seed)
    forest = random_forest(mrf, rng, one_tree=True)
    labels = rng.integers(mrf.n_labels, dtype=np.int32)
    given = tuple(
        slice(None) if tree == 0 else label for tree, label in zip(forest.tree, labels, strict=True)
    )
    TreeSolver(mrf).sweep(forest, Subgraph(0, ALL), labels, keep_ties=True)
    assert mrf.energy(labels) == pytest.approx(naive.all_energies(mrf)[given].min())

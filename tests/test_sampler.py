"""The default's sampler: its bookkeeping against the true energy, and its results against known optima."""

import itertools

import naive
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from test_local_any_order import all_energies, random_graph

import sgga_core as sg
from sgga_core.local import cooling
from sgga_core.local.conditionals import lay_out
from sgga_core.local.sampler import Sampler
from sgga_core.model.factor_graph import FactorGraph
from sgga_core.model.preparation import prepare
from sgga_core.runtime.context import Context, Stop

pytestmark = pytest.mark.kernels


def sampled(model, work, seed=0):
    finite = prepare(model).finite
    sampler = Sampler(finite, lay_out(finite, np.float64, 1), np.random.default_rng(seed))
    return sampler.improve(model.cheapest_labels().ravel(), work)


def spin_glass(side, field=0.0):
    """Each node's signs are flipped at random, which hides that all couplings can be satisfied."""
    rng = np.random.default_rng(0)
    spins = rng.choice([-1, 1], (side, side))
    weights = [9 * spins[:, 1:] * spins[:, :-1], 9 * spins[1:] * spins[:-1]]
    mrf = sg.MRF.grid(field * rng.normal(size=(side, side, 2)), sg.potts(2), weights)
    return mrf, mrf.energy((spins > 0).astype(int))


@pytest.mark.parametrize("infinite", [0, 0.2])
@pytest.mark.parametrize("build", [random_graph, naive.random_model])
def test_it_finds_the_optimum_of_small_models(build, infinite):
    for seed in range(25):
        model = build(seed, infinite=infinite)
        assert model.energy(sampled(model, 2**21)) == pytest.approx(all_energies(model).min())


def many_labels(seed, infinite):
    rng = np.random.default_rng(seed)
    sizes = [2, 7, 19, 33]
    edges = list(itertools.permutations(range(4), 2))[seed % 3 :: 3]
    tables = [rng.random((sizes[p], sizes[q])) for p, q in edges]
    tables[0][tables[0] < infinite] = np.inf
    return sg.MRF([rng.random(size) for size in sizes], edges, tables, [2, -1, 0.5, 3])


@pytest.mark.parametrize("build", [random_graph, naive.random_model, many_labels])
def test_a_walker_keeps_its_conditional_costs_right(build, monkeypatch):
    made = []

    def new_walker(land, *arguments):
        made.append((land, original(land, *arguments)))
        return made[-1][1]

    original = cooling.new_walker
    monkeypatch.setattr(cooling, "new_walker", new_walker)
    for seed in range(10):
        sampled(build(seed, infinite=0.2), 2**18)
    for land, walker in made:
        factors = land.factors
        expected = land.unary.copy()
        for factor, (first, stop) in enumerate(itertools.pairwise(factors.first_slot)):
            scope = factors.nodes[first:stop]
            for node in scope:
                for label in range(factors.n_labels[node]):
                    joint = np.where(scope == node, label, walker.labels[scope])
                    entry = factors.start[factor] + joint @ factors.strides[first:stop]
                    cost = factors.weights[factor] * factors.values[entry] - land.least[factor]
                    soft = cost if cost < land.hard else walker.penalties[factor]
                    expected[factors.first_cost[node] + label] += soft
        for first, stop in itertools.pairwise(factors.first_cost):
            is_allowed = expected[first:stop] < np.inf
            errors = walker.costs[first:stop][is_allowed] - expected[first:stop][is_allowed]
            assert np.ptp(errors) < 1e-6  # only the differences between a node's labels matter


@pytest.mark.parametrize("field", [0, 1e-6])  # beside a weak field, the couplings look like constraints
def test_it_finds_the_hidden_order_of_a_spin_glass(field):
    mrf, least = spin_glass(16, field)
    assert mrf.energy(sampled(mrf, 2**26)) == pytest.approx(least, abs=1e-3)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_it_solves_an_assignment_at_any_scale(scale):
    costs = scale * np.random.default_rng(0).random((20, 20))
    mrf = sg.MRF(costs, list(itertools.combinations(range(20), 2)), np.where(np.eye(20), np.inf, 0))
    assert mrf.energy(sampled(mrf, 2**27)) <= 1.02 * costs[linear_sum_assignment(costs)].sum()


def test_it_relabels_whole_regions():
    """No single node can leave its block, and only the sum over a block tells which label is best."""
    unary = np.random.default_rng(0).random((12, 12, 20))
    inside = np.tile(np.arange(11) % 4 < 3, (12, 1))
    mrf = sg.MRF.grid(unary, sg.potts(20), [20 * inside, 20 * inside.T])
    least = unary.reshape(3, 4, 3, 4, 20).sum(axis=(1, 3)).min(axis=2).sum()
    assert mrf.energy(sampled(mrf, 2**28)) == pytest.approx(least)


def test_it_opens_and_closes_facilities():
    """Each point takes a site, which must then be open, at a price."""
    rng = np.random.default_rng(0)
    distances = np.linalg.norm(rng.normal(size=(100, 1, 2)) - rng.normal(size=(8, 2)), axis=2)
    needs = np.zeros((8, 8, 2))
    needs[range(8), range(8), 0] = np.inf
    edges = [(point, 100 + site) for site in range(8) for point in range(100)]
    mrf = sg.MRF([*distances, *[[0, 9]] * 8], edges, list(needs), table_index=np.arange(8).repeat(100))
    choices = (np.flatnonzero(is_open) for is_open in np.ndindex((2,) * 8) if any(is_open))
    least = min(distances[:, sites].min(axis=1).sum() + 9 * len(sites) for sites in choices)
    assert mrf.energy(sampled(mrf, 2**27)) == pytest.approx(least)


def test_it_colours_a_grid():
    unary = np.random.default_rng(0).random((20, 20, 4))
    mrf = sg.MRF.grid(unary, np.where(np.eye(4), np.inf, 0), connectivity=8)
    assert mrf.energy(sampled(mrf, 2**27)) < 200


def test_it_satisfies_a_planted_formula():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=150)
    clauses = []
    while len(clauses) < 600:
        scope = rng.choice(150, 3, replace=False)
        costs = np.zeros((2, 2, 2))
        costs[tuple(rng.integers(2, size=3))] = np.inf
        if costs[tuple(truth[scope])] == 0:
            clauses.append((scope, costs))
    graph = FactorGraph([2] * 150, clauses)
    assert graph.energy(sampled(graph, 2**25)) == 0


@pytest.mark.parametrize(
    "mrf",
    [
        sg.MRF([[0.0]], [], [[0]]),
        sg.MRF([[3.0, 1, 2]], [], sg.potts(3)),
        sg.MRF(np.zeros((2, 2)), [(0, 1)], np.zeros((2, 2))),
    ],
)
@pytest.mark.parametrize("work", [0, 2**16])
def test_a_trivial_model_or_budget_keeps_the_optimum(mrf, work):
    assert mrf.energy(sampled(mrf, work)) == naive.optimum(mrf)


def test_the_threads_change_nothing():
    rng = np.random.default_rng(0)
    weights = [rng.normal(size=shape) for shape in ((20, 19), (19, 20))]
    mrf = sg.MRF.grid(np.zeros((20, 20, 5)), sg.potts(5), weights)
    alone = sampled(mrf, 2**22)
    context = Context(threads=2)
    with context.entered():
        assert np.array_equal(sampled(mrf, 2**22), alone)
    context.end_threads()
    assert not np.array_equal(sampled(mrf, 2**22, seed=1), alone)


def test_a_deadline_leaves_what_was_found(monkeypatch):
    looks = itertools.count()

    def checkpoint():
        if next(looks):
            raise Stop

    monkeypatch.setattr(cooling, "checkpoint", checkpoint)
    mrf, _ = spin_glass(16)
    start = np.zeros(mrf.n_nodes, np.int32)
    sampler = Sampler(mrf, lay_out(mrf, np.float64, 1), np.random.default_rng(0))
    with pytest.raises(Stop):
        sampler.improve(start, 2**40)
    assert mrf.energy(sampler.labels) < mrf.energy(start) == 0

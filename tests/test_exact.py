"""The method "exact" against enumeration and elimination, with each of its searches on its own too."""

import itertools

import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core.exact import cores, prover, turns
from sgga_core.exact.elimination import minimise
from sgga_core.exact.planning import plan_elimination
from sgga_core.exact.prover import Prover
from sgga_core.messages.trws_messages import Messages

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore:exact proved that there is no")]


def nothing(*_):
    return iter(())


@pytest.fixture(params=["all", "breadth first", "depth first"])
def means(request, monkeypatch):
    """Leaves only one search, with tables and turns so small that even a tiny model needs it."""
    if request.param == "all":
        return
    monkeypatch.setattr(turns, "ELIMINATION_SHARE", 0)
    monkeypatch.setattr(turns, "ASCENT_SHARE", 0)
    monkeypatch.setattr(turns, "MOST_ENTRIES", 4)
    monkeypatch.setattr(turns, "FIRST_WIDTH", 1)
    monkeypatch.setattr(prover, "FIRST_ELIMINATION", -1)
    other = "_search_depth_first" if request.param == "breadth first" else "_search_breadth_first"
    monkeypatch.setattr(turns.Turns, other, nothing)


def frustrated(seed, order, infinite=0.0, whole=False):
    """So dense that message passing leaves a gap. Some have two parts."""
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 5, 9) if seed % 2 else np.full(11, 2)
    halves = np.array_split(np.arange(len(counts)), 1 + (seed % 5 == 0))
    factors = {}
    for _ in range(30):
        nodes = halves[rng.integers(len(halves))]
        scope = tuple(rng.permutation(nodes)[: rng.integers(2, order + 1)])
        costs = rng.normal(size=counts[list(scope)])
        costs = np.rint(2 * costs) if whole else costs
        factors[scope] = np.where(rng.random(costs.shape) < infinite, np.inf, costs)
    return sg.FactorGraph(counts, factors.items(), constant=3)


def spin_glass(height, width, seed):
    rng = np.random.default_rng(seed)
    weights = rng.normal(size=(height, width - 1)), rng.normal(size=(height - 1, width))
    return sg.MRF.grid(0.3 * rng.normal(size=(height, width, 3)), rng.normal(size=(3, 3)), weights)


def with_frustrated_spots(seed, whole):
    """A strip on which message passing is right but for a few places."""
    rng = np.random.default_rng(seed)
    costs = 30 * rng.random((120, 5, 3))
    for row in range(10, 120, 30):
        costs[row : row + 4] /= 30
    weights = rng.normal(size=(120, 4)) * 3, rng.normal(size=(119, 5)) * 3
    if whole:
        return sg.MRF.grid(np.rint(costs), sg.potts(3), tuple(map(np.rint, weights)))
    return sg.MRF.grid(costs, sg.potts(3), weights)


def eliminated(model):
    return minimise(plan_elimination(model, 2**32))[1]


def assert_proves(model, optimum):
    result = sg.solve(model, "exact")
    assert result.stopped == ("optimal" if optimum < np.inf else "infeasible")
    assert model.energy(result.labels) == pytest.approx(optimum, rel=1e-9)


def bounds_in_instalments(model, budget):
    """Unlike the driver, it does not clamp the bound."""
    search = Prover(model)
    labels = model.cheapest_labels().ravel()
    bounds = []
    while not search.is_finished:
        search.advance(labels, budget)
        bounds.append(search.bound)
    return np.array(bounds), model.energy(search.labels)


@pytest.mark.parametrize("infinite", [0, 0.3])
def test_the_optimum_is_that_of_enumeration(means, infinite):
    for seed in range(25):
        for model in (
            naive.random_model(seed, infinite=infinite),
            naive.random_factor_graph(seed, infinite=infinite, feasible=seed % 2),
        ):
            assert_proves(model, naive.optimum(model))


@pytest.mark.parametrize(("order", "infinite"), [(2, 0), (2, 0.04), (5, 0), (5, 0.1)])
def test_frustrated_models_are_proved_or_found_infeasible(means, order, infinite):
    models = [frustrated(seed, order, infinite, whole=seed % 3 == 0) for seed in range(20)]
    optima = [naive.optimum(model) for model in models]
    assert not infinite or 0 < np.isinf(optima).sum() < len(models)
    for model, optimum in zip(models, optima, strict=True):
        assert_proves(model, optimum)


def test_the_bound_is_true_wherever_the_search_is_cut_short(means, monkeypatch):
    monkeypatch.setattr(prover, "FIRST_ELIMINATION", -1)
    models = [naive.soften(frustrated(seed, 4, 0.03 * (seed % 2), whole=seed % 3 == 0)) for seed in range(12)]
    n_open = 0
    for model in models + [spin_glass(3, 4, seed) for seed in range(6)]:
        optimum = naive.optimum(model)
        bounds, energy = bounds_in_instalments(model, 2**17)
        assert bounds.max() <= optimum + 1e-9
        assert energy == pytest.approx(optimum) or optimum > model.big_m
        n_open += ((-np.inf < bounds) & (bounds < optimum - 1e-3)).any()
    assert n_open > 5


def test_mini_buckets_prove_a_grid_without_elimination(monkeypatch):
    monkeypatch.setattr(turns, "ELIMINATION_SHARE", 0)
    monkeypatch.setattr(turns, "MOST_ENTRIES", 81)
    monkeypatch.setattr(prover, "FIRST_ELIMINATION", -1)
    for seed in range(4):
        model = spin_glass(9, 12, seed)
        bounds, energy = bounds_in_instalments(model, 2**20)
        assert energy == pytest.approx(eliminated(model))
        assert bounds.max() <= energy + 1e-9


@pytest.mark.parametrize("whole", [False, True])
def test_cores_prove_a_model_that_is_too_large_to_search_whole(monkeypatch, whole):
    monkeypatch.setattr(prover, "FIRST_ELIMINATION", -1)
    monkeypatch.setattr(Prover, "_search_whole", None)
    monkeypatch.setattr(prover, "MOST_IN_CORES", 1)
    n_with_gap = 0
    for seed in range(6):
        model = with_frustrated_spots(seed, whole)
        optimum = eliminated(model)
        bounds, energy = bounds_in_instalments(model, 2**20)
        assert energy == pytest.approx(optimum)
        assert optimum - 1 < bounds.max() <= optimum + 1e-8
        n_with_gap += sg.solve(model, "trws").stopped != "optimal"
    assert n_with_gap >= 3


def test_cores_give_a_true_bound_from_poor_messages_and_labels():
    for seed in range(4):
        model = with_frustrated_spots(seed, whole=False)
        search = cores.Cores(
            model, Messages(model).reparametrisation(), model.cheapest_labels().ravel(), 1e-7
        )
        list(search.steps())
        assert search.bound == pytest.approx(eliminated(model), abs=1e-6)
        assert model.energy(search.labels) == pytest.approx(search.bound, abs=1e-6)


def test_a_labeling_from_outside_is_taken_up_midway():
    model = naive.soften(frustrated(3, 5))
    energies = naive.all_energies(model)
    best = np.array(np.unravel_index(energies.argmin(), energies.shape), np.int32)
    search = Prover(model)
    search.advance(model.cheapest_labels().ravel(), 2**20)
    search.advance(best, 0)
    assert np.array_equal(search.labels, best)
    search.advance(best, 2**30)
    assert search.is_finished
    assert search.bound == pytest.approx(energies.min())


def test_a_small_budget_leaves_a_large_picture_alone(monkeypatch):
    monkeypatch.setattr(prover, "Messages", None)
    model = sg.MRF.grid(np.random.default_rng(0).random((300, 300, 8)), sg.potts(8))
    search = Prover(model)
    search.advance(model.cheapest_labels().ravel(), 2**22)
    assert search.bound == -np.inf
    assert "factor_terms" not in vars(model)


def all_different(n_labels, pairs, penalty, clues):
    costs = np.where((clues[:, None] < 0) | (clues[:, None] == np.arange(n_labels)), 0, penalty)
    return sg.MRF(costs, np.array(pairs), np.where(np.eye(n_labels), penalty, 0))


@pytest.mark.parametrize("penalty", [np.inf, 1])
def test_a_small_budget_solves_a_sudoku(penalty):
    """The clues are those of a shuffled solution. So few of them leave much to search for."""
    row, column = np.divmod(np.arange(81), 9)
    box = row // 3 * 3 + column // 3
    pairs = [
        (p, q)
        for p, q in itertools.combinations(range(81), 2)
        if any(of[p] == of[q] for of in (row, column, box))
    ]
    for seed in range(3):
        rng = np.random.default_rng(seed)
        solution = rng.permutation(9)[(3 * row + row // 3 + column) % 9]
        model = naive.soften(all_different(9, pairs, penalty, np.where(rng.random(81) < 0.3, solution, -1)))
        search = Prover(model)
        search.advance(model.cheapest_labels().ravel(), 2**27)
        assert model.energy(search.labels) == 0


def test_more_pigeons_than_holes_is_proved_infeasible(means):
    model = all_different(5, list(itertools.combinations(range(6), 2)), np.inf, np.full(6, -1))
    assert_proves(model, np.inf)

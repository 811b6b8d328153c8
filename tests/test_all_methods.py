"""What every method must do, checked on small random models against brute force."""

import copy
from functools import cache

import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core.solving import METHODS

pytestmark = pytest.mark.kernels
every_method = pytest.mark.parametrize("method", METHODS)
# Shorter schedules, for the tests that solve many models.
BRIEF = {"sgga": {"rho": 0.5}, "stga": {"rho": 0.5}, "annealing": {"sweeps": 20}, "mcmc_gd": {"rounds": 3}}


@cache
def small_models(**options):
    models = [naive.random_model(seed, **options) for seed in range(40)]
    return [(mrf, naive.optimum(mrf)) for mrf in models]


def grid(seed=0, scale=1.0, shape=(18, 21)):
    mrf = naive.random_grid(seed, shape, sg.truncated_quadratic(6, weight=3, truncation=7))
    return mrf.with_costs(scale * mrf.unary, mrf.weights, scale * mrf.tables.values)


def check_result(mrf, result):
    assert result.labels.shape == mrf.shape
    assert ((result.labels.ravel() >= 0) & (result.labels.ravel() < mrf.n_labels)).all()
    assert result.energy == pytest.approx(naive.energy(mrf, result.labels))
    assert result.energy <= result.trace.energy[0]


@every_method
@pytest.mark.parametrize("infinite", [0, 0.2])
@pytest.mark.filterwarnings("ignore:.*found no labeling of finite energy")
def test_labels_are_valid_energy_is_true_and_bound_holds(method, infinite):
    n_optimal = n_hard = 0
    for mrf, optimum in small_models(infinite=infinite):
        result = sg.solve(mrf, method, **BRIEF.get(method, {}))
        check_result(mrf, result)
        assert result.lower_bound is None or result.lower_bound <= optimum + 1e-6
        assert result.stopped in ("converged", "optimal")
        if mrf.energy(mrf.cheapest_labels()) != pytest.approx(optimum):  # else doing nothing would be right
            n_optimal, n_hard = n_optimal + (result.energy == pytest.approx(optimum)), n_hard + 1
    assert n_hard >= 15 and n_optimal >= n_hard / 2


@every_method
@pytest.mark.parametrize(
    ("shape", "n_labels"), [((1, 1), 3), ((1, 9), 3), ((9, 1), 3), ((3, 4), 1), ((2, 3), 70)]
)
def test_awkward_grids_with_an_asymmetric_table(method, shape, n_labels):
    mrf = naive.random_grid(0, shape, np.random.default_rng(0).integers(0, 30, (n_labels, n_labels)))
    dearest = mrf.unary.argmax(axis=1)
    result = sg.solve(mrf, method, init=dearest, **BRIEF.get(method, {}))
    check_result(mrf, result)
    assert result.energy < mrf.energy(dearest) or n_labels == 1


@every_method
def test_no_edges_or_no_costs(method):
    unary = np.random.default_rng(0).normal(size=(5, 4))
    result = sg.solve(sg.MRF(unary, [], sg.potts(4)), method, init=unary.argmax(axis=1))
    assert result.labels.tolist() == unary.argmin(axis=1).tolist()
    assert sg.solve(sg.MRF.grid(np.zeros((3, 3, 2)), np.zeros((2, 2))), method).energy == 0


@every_method
def test_a_model_with_no_finite_labeling_says_so(method):
    mrf = sg.MRF(np.zeros((3, 2)), [(0, 1), (1, 2), (0, 2)], [[np.inf, 0], [0, np.inf]])
    with pytest.warns(RuntimeWarning, match="no labeling of finite energy"):
        assert sg.solve(mrf, method, **BRIEF.get(method, {})).energy == np.inf


@pytest.mark.parametrize("method", ["trws", "bp", "stga"])
@pytest.mark.parametrize("infinite", [0, 0.2])
def test_exact_on_trees(method, infinite):
    for mrf, optimum in small_models(tree=True, infinite=infinite):
        assert sg.solve(mrf, method, **BRIEF.get(method, {})).energy == pytest.approx(optimum)


@pytest.mark.parametrize("method", ["expansion", "swap"])
def test_exact_on_binary_submodular_models(method):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        edges = [rng.choice(11, 2, replace=False) for _ in range(25)]
        tables = rng.normal(size=(25, 2, 2))
        tables[:, 0, 1] = tables[:, 0, 0] + tables[:, 1, 1] - tables[:, 1, 0] + rng.exponential(size=25)
        tables[:, 0, 1][rng.random(25) < 0.1] = np.inf
        mrf = sg.MRF(rng.normal(size=(11, 2)), edges, tables)
        result = sg.solve(mrf, method, init=rng.integers(2, size=11))
        assert result.energy == pytest.approx(naive.optimum(mrf))


@every_method
def test_a_seed_repeats_and_iterate_is_the_same_run(method):
    mrf, options = grid(), BRIEF.get(method, {})
    result, states = sg.solve(mrf, method, 5, **options), list(sg.iterate(mrf, method, 5, **options))
    assert np.array_equal(result.labels, states[-1].best_labels)
    assert result.energy < result.trace.energy[0]
    assert result.trace.energy[1:].tolist() == [state.energy for state in states]


@pytest.mark.parametrize("method", BRIEF)
def test_another_seed_takes_another_path(method):
    one, other = (sg.solve(grid(), method, seed, **BRIEF[method]).trace.energy for seed in (0, 1))
    assert not np.array_equal(one, other)


@every_method
@pytest.mark.parametrize(
    ("limit", "steps"), [({"iterations": 0}, 0), ({"iterations": 1}, 1), ({"time_limit": 0}, 1)]
)
def test_limits_stop_a_run_with_a_valid_result(method, limit, steps):
    mrf = grid()
    result = sg.solve(mrf, method, **limit)
    check_result(mrf, result)
    assert result.stopped in limit and result.iterations <= steps


@every_method
def test_the_scale_of_the_costs_changes_no_quality(method):
    """With default settings. Rounding can break a tie the other way, and a run then takes another path."""
    plain = sg.solve(grid(), method).energy
    assert plain < 0.8 * grid().energy(grid().cheapest_labels())
    for scale in (1000, 0.001):
        assert sg.solve(grid(scale=scale), method).energy / scale == pytest.approx(plain, rel=0.01)


@every_method
def test_arguments_are_unchanged_and_a_good_start_is_not_lost(method):
    mrf = grid()
    init = sg.solve(mrf, "trws").labels.astype(np.int32)
    terms, start = copy.deepcopy(mrf.terms), init.copy()
    assert sg.solve(mrf, method, init=init, **BRIEF.get(method, {})).energy <= mrf.energy(start)
    assert np.array_equal(init, start)
    assert all(map(np.array_equal, mrf.terms, terms))


@every_method
def test_an_unknown_option_is_refused(method):
    with pytest.raises(ValueError, match="unknown option 'temperature'"):
        sg.solve(grid(), method, temperature=1)

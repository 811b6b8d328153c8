"""Exact inference against enumeration, and what the default does where that is out of reach."""

import itertools
import os
import pickle
import signal
import subprocess
import sys

import naive
import numpy as np
import pytest
from scipy import stats

import sgga_core as sg
from sgga_core import limits
from sgga_core.exact import eliminator
from sgga_core.exact.elimination import minimise
from sgga_core.exact.planning import plan_elimination
from sgga_core.inference import estimates, exactly, queries

pytestmark = pytest.mark.kernels


def small_models(count, infinite):
    for seed in range(count):
        yield naive.random_model(seed, infinite=infinite)
        yield naive.random_factor_graph(seed, infinite=infinite)


def scopes(model):
    return model.edges if isinstance(model, sg.MRF) else model.scopes


def assert_exact(model, temperature=1):
    found = sg.marginals(model, temperature=temperature)
    probabilities, log_z = naive.marginals(model, temperature)
    assert (found.probabilities_are, found.log_z_is, found.converged) == ("exact", "exact", True)
    np.testing.assert_allclose(found.probabilities.reshape(model.n_nodes, -1), probabilities, atol=1e-9)
    assert found.log_z == pytest.approx(log_z, rel=1e-11, abs=1e-11)
    joint, _ = naive.distribution(model, temperature)
    for scope, table in zip(scopes(model), found.factors, strict=True):
        np.testing.assert_allclose(table, naive.summed_onto(joint, scope), atol=1e-9, strict=True)


def assert_samples_fit(model, temperature, seed):
    """A chi-squared test on whole labelings, with the rare ones pooled."""
    samples = sg.sample(model, 4000, temperature, seed)
    joint, _ = naive.distribution(model, temperature)
    drawn = np.bincount(np.ravel_multi_index(samples.T, joint.shape), minlength=joint.size)
    assert not drawn[naive.all_energies(model).ravel() == np.inf].any()
    expected = 4000 * joint.ravel()
    pool = np.ceil(np.cumsum(expected) / 20 - 1e-6).astype(int)
    drawn = np.bincount(pool, drawn)
    expected = np.bincount(pool, expected)
    is_common = expected > 5
    chi_squared = ((drawn - expected)[is_common] ** 2 / expected[is_common]).sum()
    assert stats.chi2.sf(chi_squared, is_common.sum()) > 1e-5


def assert_best_are_lowest(model, m):
    best = sg.best_labelings(model, m)
    energies = np.sort(naive.all_energies(model), axis=None)[:m]
    assert [model.energy(labels) for labels in best] == pytest.approx(energies[energies < np.inf])
    assert len(np.unique(best, axis=0)) == len(best)


@pytest.mark.parametrize("temperature", [1e-3, 1, 1e3])
@pytest.mark.parametrize("infinite", [0, 0.3])
def test_marginals_joints_and_log_z_are_those_of_enumeration(infinite, temperature):
    for model in small_models(50, infinite):
        assert_exact(model, temperature)


@pytest.mark.parametrize("temperature", [1e-3, 3, 1e3])
def test_samples_follow_the_distribution(temperature):
    for seed, model in enumerate(small_models(15, infinite=0.2)):
        assert_samples_fit(model, temperature, seed)


@pytest.mark.parametrize("m", [1, 7, 100])
def test_the_best_labelings_are_the_lowest(m):
    for model in small_models(30, infinite=0.2):
        assert_best_are_lowest(model, m)
    assert_best_are_lowest(sg.MRF.grid(np.zeros((2, 3, 2)), sg.potts(2)), m)  # many ties


def test_tables_of_many_blocks_in_many_slices(monkeypatch):
    monkeypatch.setattr(eliminator, "SLICE", 5000)
    for seed in range(6):
        assert_exact(naive.wide_factor_graph(seed), temperature=[1, 1e-3][seed % 2])


def two_cliques(seed):
    rng = np.random.default_rng(seed)
    pairs = [*itertools.combinations(range(7), 2), *itertools.combinations(range(7, 13), 2)]
    counts = rng.permutation([2] * 10 + [3] * 3 + [1, 2])
    tables = [rng.normal(size=counts[list(pair)]) for pair in pairs]
    tables = [np.where(table > 1.9, np.inf, table) for table in tables]
    return sg.FactorGraph(counts, zip(pairs, tables, strict=True), constant=1)


def test_parts_and_conditioning_give_the_same_answers_in_less_memory(monkeypatch):
    monkeypatch.setattr(limits, "ELIMINATION_BYTES", 1000)
    for seed in range(4):
        model = two_cliques(seed)
        plan = plan_elimination(model, 2**30)
        assert plan.bytes <= 1000 and len(plan.parts) > 1 and any(part.cutset for part in plan.parts)
        labels, energy = minimise(plan)
        assert energy == pytest.approx(naive.optimum(model)) == model.energy(labels)
        assert_exact(model)
        assert_samples_fit(model, 1, seed)
        assert_best_are_lowest(model, 20)


def test_an_edge_with_part_of_a_shared_table_has_its_own_joint():
    rng = np.random.default_rng(0)
    unary = [rng.random(count) for count in (4, 2, 3)]
    assert_exact(sg.MRF(unary, [(0, 1), (2, 1), (0, 2)], rng.random((4, 4))))


def test_a_masked_picture_has_exact_joints():
    mask = np.array([[1, 1, 0], [1, 1, 1], [0, 1, 1]], bool)
    assert_exact(sg.MRF.grid(np.random.default_rng(0).random((3, 3, 2)), sg.potts(2), mask=mask))


def test_a_large_forest_goes_to_belief_propagation_and_stays_exact(monkeypatch):
    monkeypatch.setattr(queries, "LARGE_FOREST", 0)
    rng = np.random.default_rng(0)
    for n_edges in (3, 4):  # the fourth has weight 0, and so closes no cycle
        edges = [(0, 1), (1, 2), (2, 3), (0, 3)][:n_edges]
        model = sg.MRF(rng.random((4, 3)), edges, rng.random((3, 3)), [1, 2, 3, 0][:n_edges])
        assert sg.marginals(model).method == "bp"
        assert_exact(model)


def test_costs_that_cancel_or_stand_for_infinity_leave_the_answer_exact():
    for seed in range(20):
        plain = naive.random_model(seed, infinite=0.2)
        tables = [plain.edge_table(edge) for edge in range(plain.n_edges)]
        unary = np.split(plain.costs.copy(), plain.first_cost[1:-1])
        for (node, _), table in zip(plain.edges, tables, strict=True):
            shift = 1e7 * np.arange(len(table))
            table += shift[:, None]
            unary[node] -= shift
        odd = sg.MRF(unary, plain.edges, [np.minimum(table, 1e20) for table in tables])
        np.testing.assert_allclose(sg.marginals(odd).probabilities, naive.marginals(plain)[0], atol=1e-6)


def test_a_huge_constant_does_not_drown_the_other_costs():
    plain = sg.FactorGraph([2, 2], [((0, 1), [[0, 1], [2, 0.5]])])
    lifted = sg.FactorGraph([2, 2], [((0, 1), [[0, 1], [2, 0.5]]), ((0,), [1e20, 1e20])])
    np.testing.assert_allclose(sg.marginals(lifted).flat, sg.marginals(plain).flat)


@pytest.mark.parametrize("ask", [sg.marginals, lambda m: sg.sample(m, 1), lambda m: sg.best_labelings(m, 1)])
def test_a_model_that_pruning_cannot_refute_is_still_an_error(ask):
    triangle = sg.MRF(np.zeros((3, 2)), [(0, 1), (1, 2), (0, 2)], np.where(np.eye(2), np.inf, 0))
    with pytest.raises(ValueError, match="no labeling of finite energy"):
        ask(triangle)


@pytest.mark.parametrize("ask", [lambda m: sg.marginals(m, "exact"), lambda m: sg.best_labelings(m, 2)])
@pytest.mark.parametrize("side", [32, 100])
def test_a_wide_model_is_refused_with_the_memory_that_it_would_need(ask, side):
    with pytest.raises(ValueError, match=r"would need ([\d,]+|billions of) GiB"):
        ask(naive.spin_glass(side, side))


def test_a_time_limit_decides_what_is_in_reach():
    model = naive.spin_glass(18, 18, strength=0.2)
    assert sg.marginals(model, time_limit=60).method == "exact"
    with pytest.raises(ValueError, match="out of reach"):
        sg.marginals(model, "exact", time_limit=0.01)


def test_a_machine_that_is_too_slow_or_ctrl_c_ends_an_elimination(monkeypatch):
    model = naive.spin_glass(12, 12, strength=0.2)
    monkeypatch.setattr(eliminator, "SLICE", 5000)
    with pytest.raises(TimeoutError):
        sg.marginals(model, "exact", time_limit=0)
    with pytest.warns(RuntimeWarning, match="not converged"):
        assert sg.marginals(model, time_limit=0).probabilities_are == "estimate"

    monkeypatch.setattr(eliminator, "pass_upward", lambda *_: signal.raise_signal(signal.SIGINT))
    assert sg.marginals(model).stopped == "interrupted"
    with pytest.raises(KeyboardInterrupt):
        sg.marginals(model, "exact")


@pytest.fixture
def nothing_is_in_reach(monkeypatch):
    monkeypatch.setattr(exactly, "plan_elimination", lambda *_: None)


@pytest.mark.filterwarnings("error")
def test_out_of_reach_the_default_takes_sound_belief_propagation(nothing_is_in_reach):
    model = naive.spin_glass(4, 4, strength=0.5)
    found = sg.marginals(model)
    assert (found.method, found.probabilities_are, found.converged) == ("bp", "estimate", True)
    np.testing.assert_allclose(found.flat, naive.marginals(model)[0].ravel(), atol=0.01)


def two_modes():
    """Sum-product settles on one of them, and is sure of it."""
    unary = np.zeros((4, 2))
    unary[0, 1] = 0.1
    return sg.MRF(unary, list(itertools.combinations(range(4), 2)), sg.potts(2, 2))


def test_where_two_starts_disagree_the_default_samples(nothing_is_in_reach):
    truth = naive.marginals(two_modes())[0]
    assert np.abs(sg.marginals(two_modes(), "bp").probabilities - truth).max() > 0.4
    found = sg.marginals(two_modes(), tolerance=0.02)
    assert found.method == "gibbs" and found.converged
    np.testing.assert_allclose(found.probabilities, truth, atol=0.06)


def test_a_large_model_keeps_doubtful_belief_propagation_and_warns(nothing_is_in_reach, monkeypatch):
    monkeypatch.setattr(estimates, "SMALL", 0)
    with pytest.warns(RuntimeWarning, match="two starts"):
        found = sg.marginals(two_modes())
    assert found.method == "bp" and not found.converged


def test_out_of_reach_samples_come_with_a_warning(nothing_is_in_reach):
    model = naive.spin_glass(2, 3)
    with pytest.warns(RuntimeWarning, match="Gibbs"):
        samples = sg.sample(model, 3000)
    np.testing.assert_allclose(samples.mean(axis=0).ravel(), naive.marginals(model)[0][:, 1], atol=0.04)


@pytest.mark.parametrize("method", ["exact", "bp", "mean_field", "gibbs"])
def test_every_method_gives_joints_also_after_pickling(method):
    rng = np.random.default_rng(0)
    model = sg.MRF(
        [rng.random(count) for count in (3, 2, 3)], [(0, 1), (2, 1), (0, 2)], rng.random((3, 3)) / 4
    )
    found = pickle.loads(pickle.dumps(sg.marginals(model, method, tolerance=1e-4, iterations=1000)))
    joint, _ = naive.distribution(model)
    for scope, table in zip(model.edges, found.factors, strict=True):
        np.testing.assert_allclose(table, naive.summed_onto(joint, scope), atol=0.02)


@pytest.mark.parametrize("method", ["bp", "mean_field"])
def test_a_method_that_needs_pairs_says_so(method):
    with pytest.raises(ValueError, match="needs a pairwise model"):
        sg.marginals(naive.random_factor_graph(0), method)


TINY_MODELS = """
import itertools, numpy as np, sgga_core as sg
from numba.core import event
rng = np.random.default_rng(0)
with event.install_recorder("numba:compile") as compiled:
    grid = sg.MRF.grid(rng.random((2, 3, 2)), sg.potts(2))
    chain = sg.MRF(rng.random((10, 3)), [(p, p + 1) for p in range(9)], sg.potts(3))
    clique = sg.MRF(rng.random((6, 3)), list(itertools.combinations(range(6), 2)), rng.random((3, 3)))
    network = sg.FactorGraph([2, 3, 2], [((0, 1, 2), rng.random((2, 3, 2)))]).fixed([-1, 1, -1])
    for model in (grid, grid.fixed([[0, -1, -1], [-1, -1, 1]]), chain, clique, network):
        assert sg.solve(model).stopped == "optimal"
        assert len(sg.marginals(model).factors) and len(sg.sample(model, 5)) and len(sg.best_labelings(model,
        3))
print([event.data["dispatcher"].py_func.__name__ for _, event in compiled.buffer])
"""


def test_tiny_models_compile_nothing(tmp_path):
    script = "import sgga_core.runtime.jit as jit; jit.INTERPRETED_SECONDS = 99" + TINY_MODELS
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout.strip() == "[]", done.stderr

"""The parts of annealing and MCMC-GD."""

import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core.local.heat_bath import Chain, HeatBath
from sgga_core.local.mcmc_gd import pull_clusters
from sgga_core.local.temperatures import temperature_ranges
from sgga_core.sgga.subgraph import draw, is_kept

pytestmark = pytest.mark.kernels


def test_a_chain_samples_the_gibbs_distribution():
    rng, copies = np.random.default_rng(0), 20_000
    unary, table = rng.normal(size=(3, 3)), rng.normal(size=(3, 3))
    edges = np.array([(0, 1), (2, 1), (0, 2)])
    many = sg.MRF(
        np.tile(unary, (copies, 1)), (edges + 3 * np.arange(copies)[:, None, None]).reshape(-1, 2), table
    )
    chain = Chain(HeatBath(many), np.zeros(many.n_nodes, np.int32))
    for temperature in (2, 0.7, 1.5):  # draws are skipped on the strength of the last temperature's odds
        for _ in range(40):
            chain.sweep(temperature, rng)
        odds = np.exp(-naive.all_energies(sg.MRF(unary, edges, table)).ravel() / temperature)
        seen = np.bincount(chain.labels.reshape(-1, 3) @ [9, 3, 1], minlength=27)
        assert seen / copies == pytest.approx(odds / odds.sum(), abs=0.01)


@pytest.mark.parametrize("scale", [1, 1e15])  # float32 and float64
@pytest.mark.parametrize("sizes", [(40, 40), (37, 3), (1, 17)])
def test_so_it_does_with_labels_in_several_vectors(sizes, scale):
    rng, copies = np.random.default_rng(0), 20_000
    unary, table = [scale * rng.normal(size=size) for size in sizes], scale * rng.normal(size=sizes)
    many = sg.MRF(unary * copies, np.arange(2 * copies).reshape(-1, 2), [table], table_index=[0] * copies)
    chain = Chain(HeatBath(many), np.zeros(many.n_nodes, np.int32))
    for _ in range(20):
        chain.sweep(scale, rng)
    odds = np.exp(-(unary[0][:, None] + unary[1] + table) / scale)
    for end, size in enumerate(sizes):
        seen = np.bincount(chain.labels[end::2], minlength=size) / copies
        assert seen == pytest.approx(odds.sum(axis=1 - end) / odds.sum(), abs=0.01)


def test_skipped_draws_change_no_label():
    mrf = naive.random_grid(0, (15, 15), sg.truncated_linear(7, weight=5))
    lazy, eager = (Chain(HeatBath(mrf), mrf.cheapest_labels().ravel()) for _ in range(2))
    for seed, temperature in enumerate(np.linspace(20, 0, 60)):
        eager.leave_bounds[:] = 1
        for chain in (lazy, eager):
            chain.sweep(temperature, np.random.default_rng(seed))
        assert np.array_equal(lazy.labels, eager.labels)


def test_temperatures_ignore_penalties():
    table = sg.truncated_linear(6, weight=4, truncation=2)
    plain = temperature_ranges(naive.random_grid(0, (12, 12), table))
    table[np.abs(np.subtract.outer(range(6), range(6))) > 2] = np.inf
    assert temperature_ranges(naive.soften(naive.random_grid(0, (12, 12), table))) == plain
    hot, cold = temperature_ranges(naive.soften(naive.random_grid(0, (8, 8), sg.potts(6, np.inf))))[-1]
    assert 0 < cold < hot < 60  # the unary costs' range


@pytest.mark.parametrize("field", [1e-6, 1e-2])
@pytest.mark.parametrize(
    "couplings", [lambda rng, size: rng.choice([-9, 9], size), np.random.Generator.normal]
)
def test_annealing_melts_a_spin_glass_whose_field_is_weak(field, couplings):
    rng = np.random.default_rng(0)
    weights = [couplings(rng, size=size) for size in ((16, 15), (15, 16))]
    mrf = sg.MRF.grid(field * rng.normal(size=(16, 16, 2)), [[-1, 1], [1, -1]], weights)
    assert sg.solve(mrf, "annealing").energy < 1.05 * sg.solve(mrf, "icm").energy < 0


def test_slower_annealing_ends_lower():
    mrf = naive.random_grid(0, (30, 30), sg.potts(5, 15))
    energies = [sg.solve(mrf, "annealing", sweeps=sweeps).energy for sweeps in (5, 50, 1000)]
    assert energies[0] > energies[1] > energies[2]
    assert energies[2] < 1.02 * sg.solve(mrf, "trws").energy < sg.solve(mrf, "icm").energy


@pytest.mark.filterwarnings("ignore:overflow")  # the hash of `is_kept` wraps round
@pytest.mark.parametrize("allowed", [0.0, 2.0])
def test_a_cluster_moves_if_the_rise_is_allowed(allowed):
    for seed in range(60):
        mrf, rng = naive.random_model(seed), np.random.default_rng(seed)
        labels, anchor = rng.integers(mrf.n_labels, size=(2, mrf.n_nodes), dtype=np.int32)
        bonds, cluster, expected = draw(0.7, rng), np.arange(mrf.n_nodes), labels.copy()
        for edge, (p, q) in enumerate(mrf.edges):
            if (labels != anchor)[[p, q]].all() and is_kept.py_func(edge, *bonds):
                cluster[np.isin(cluster, cluster[[p, q]])] = cluster[[p, q]].min()
        for name in np.unique(cluster):
            moved = np.where(cluster == name, anchor, expected)
            expected = moved if mrf.energy(moved) - mrf.energy(expected) < allowed else expected
        limits, leave_bounds = np.full(mrf.n_nodes, allowed), np.zeros(mrf.n_nodes)
        pull_clusters(mrf.terms, mrf.adjacency, labels, anchor, bonds, limits, leave_bounds)
        assert np.array_equal(labels, expected)


def test_mcmc_gd_is_no_worse_than_its_anchors():
    mrf = naive.random_grid(0, (20, 20), 20 * np.random.default_rng(0).random((4, 4)), 8)
    anchors = [sg.solve(mrf, method, iterations=10).energy for method in ("expansion", "trws", "bp")]
    result = sg.solve(mrf, "mcmc_gd")
    assert result.trace.energy[1:4].tolist() == anchors
    assert result.energy <= min(anchors)


@pytest.mark.parametrize(
    ("method", "option", "value"),
    [
        ("annealing", "sweeps", 0),
        ("annealing", "hot", np.inf),
        ("annealing", "cold", -1),
        ("mcmc_gd", "rounds", 0),
        ("mcmc_gd", "chains", 0),
        ("mcmc_gd", "anchor_iterations", 0),
        ("mcmc_gd", "dynamic_rate", 2),
    ],
)
def test_bad_options_are_named(method, option, value):
    with pytest.raises(ValueError, match=f"{option} must be"):
        sg.solve(naive.random_grid(0, (3, 3), sg.potts(2)), method, **{option: value})

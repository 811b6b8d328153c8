"""ICM, expansion and swap end where none of their moves helps, and never go uphill on the way."""

import itertools

import naive
import numpy as np
import pytest

import sgga_core as sg

pytestmark = pytest.mark.kernels


def best_among(energies, options):
    return energies[np.ix_(*options)].min()


def metric_grid(seed):
    return naive.random_grid(seed, (2, 4), sg.truncated_linear(4, weight=9, truncation=2), connectivity=8)


@pytest.mark.parametrize("seed", range(30))
def test_no_expansion_helps_at_the_end(seed):
    for mrf in (metric_grid(seed), naive.random_model(seed, tree=True)):  # QPBO is exact on trees
        result, energies = sg.solve(mrf, "expansion"), naive.all_energies(mrf)
        for alpha in range(mrf.max_labels):
            options = [
                [x, alpha][: 1 + (alpha < n)] for x, n in zip(result.labels.flat, mrf.n_labels, strict=True)
            ]
            assert best_among(energies, options) == pytest.approx(result.energy)


@pytest.mark.parametrize("seed", range(30))
def test_no_swap_helps_at_the_end(seed):
    for mrf in (metric_grid(seed), naive.random_model(seed, tree=True)):
        result, energies = sg.solve(mrf, "swap"), naive.all_energies(mrf)
        for pair in itertools.combinations(range(mrf.max_labels), 2):
            nodes = zip(result.labels.flat, mrf.n_labels, strict=True)
            options = [pair if x in pair and pair[1] < n else [x] for x, n in nodes]
            assert best_among(energies, options) == pytest.approx(result.energy)


@pytest.mark.parametrize("n_labels", [3, 4, 5, 11])
def test_icm_equals_the_obvious_loop(n_labels):
    mrf = naive.random_grid(0, (6, 7), np.random.default_rng(0).integers(0, 30, (n_labels, n_labels)))
    labels = mrf.cheapest_labels().ravel()
    for state in sg.iterate(mrf, "icm"):
        before = labels.copy()
        for node in range(mrf.n_nodes):
            trials = [mrf.energy(np.where(np.arange(42) == node, x, labels)) for x in range(n_labels)]
            if min(trials) < trials[labels[node]]:
                labels[node] = np.argmin(trials)
        assert np.array_equal(state.labels.ravel(), labels)
    assert np.array_equal(before, labels)


@pytest.mark.parametrize("method", ["icm", "expansion", "swap"])
def test_no_table_raises_the_energy(method):
    for seed in range(10):
        mrf = naive.random_grid(seed, (12, 15), 30 * np.random.default_rng(seed).normal(size=(5, 5)), 8)
        energies = sg.solve(mrf, method).trace.energy
        assert (np.diff(energies) <= 0).all() and energies[-1] < energies[0]

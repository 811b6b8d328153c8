"""The default solver, guided SGGA, and their parts."""

import itertools

import naive
import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import sgga_core as sg
from sgga_core.cuts.crossover import crossover
from sgga_core.driver.options import PARTS
from sgga_core.messages.trws_messages import Messages
from sgga_core.model import blocks
from sgga_core.runtime import threads

pytestmark = pytest.mark.kernels


def parts(mrf, joined):
    """The node sets that the chosen edges connect."""
    p, q = mrf.edges[joined].T
    count, part = connected_components(
        coo_array((np.ones(len(p)), (p, q)), (mrf.n_nodes,) * 2), directed=False
    )
    return [np.flatnonzero(part == i) for i in range(count)]


def wedges(seed, size=48, count=5):
    """Potts inpainting of a disc inside a ring of colours, on which line moves stall."""
    y, x = np.indices((size, size)) - (size - 1) / 2
    borders = np.sort(np.random.default_rng(seed).uniform(-np.pi, np.pi, count))
    unary = 1 - np.eye(count)[np.searchsorted(borders, np.arctan2(y, x)) % count]
    unary[np.hypot(y, x) < 0.35 * size] = 0
    return sg.MRF.grid(unary, sg.potts(count), (1, 1, 0.7, 0.7), connectivity=8)


def test_the_default_finds_the_optimum_of_small_models():
    models = [naive.random_model(seed, max_nodes=10, infinite=0.15 * (seed % 2)) for seed in range(200)]
    results = [sg.solve(mrf) for mrf in models]
    assert {result.method for result in results} == {"auto"}
    exact = [
        result.energy == pytest.approx(naive.optimum(mrf))
        for mrf, result in zip(models, results, strict=True)
    ]
    assert np.mean(exact) >= 0.99


@pytest.mark.parametrize("seed", range(20))
def test_it_proves_the_optimum_of_a_tree_at_once(seed):
    mrf = naive.random_model(seed, max_nodes=9, tree=True, infinite=0.2 * (seed % 2))
    result = sg.solve(mrf)
    assert (result.energy, result.iterations, result.stopped) == (
        pytest.approx(naive.optimum(mrf)),
        1,
        "optimal",
    )


@pytest.mark.parametrize("method", ["auto", "guided"])
def test_it_closes_the_gap_on_the_ring(method):
    result = sg.solve(sg.datasets.load("ring").mrf, method, tolerance=0)
    assert (result.energy, result.stopped) == (pytest.approx(484.590667), "optimal")


@pytest.mark.parametrize("seed", range(4))
def test_it_ends_no_worse_than_expansion_on_inpainting(seed):
    mrf = wedges(seed)
    assert sg.solve(mrf).energy <= sg.solve(mrf, "expansion").energy + 1e-9


@pytest.mark.parametrize("method", ["auto", "guided"])
@pytest.mark.parametrize("part", PARTS)
def test_it_runs_without_any_one_part(part, method):
    mrf = wedges(0, size=24)
    result = sg.solve(mrf, method, without=[part], iterations=30)
    assert result.lower_bound <= result.energy == mrf.energy(result.labels) < result.trace.energy[0]


def test_a_message_goes_into_the_end_that_held_names(monkeypatch):
    monkeypatch.setattr(blocks, "LEAST_WORK", 1)
    unary = np.zeros((60, 2, 2))
    unary[:, :, 0] = 100
    mrf = sg.MRF.grid(unary, [[0, 1], [3, 0]])
    messages = Messages(mrf)
    assert messages.seams
    messages.backward_pass()
    held = messages.held(forward=False)
    # The sender is sure of label 1, so label 0 costs 3 at the upper end and 1 at the lower.
    assert np.array_equal(held.values[held.start] / held.scale, np.where(held.into_upper, 3, 1))


@pytest.mark.parametrize("seed", range(30))
def test_merging_takes_the_best_choice_of_parts(seed, monkeypatch):
    mrf, rng = naive.random_model(seed, max_nodes=9), np.random.default_rng(seed)
    labels, rival = (rng.integers(mrf.n_labels, dtype=np.int32) for _ in range(2))
    groups = parts(mrf, (labels != rival)[mrf.edges].all(axis=1))
    mixtures = (
        np.where(np.isin(range(mrf.n_nodes), [node for group in chosen for node in group]), rival, labels)
        for count in range(len(groups) + 1)
        for chosen in itertools.combinations(groups, count)
    )
    expected = min(map(mrf.energy, mixtures))
    monkeypatch.setattr(threads, "PIECE", 200)  # so that some parts reach across two pieces
    crossover(mrf, labels, rival)
    assert mrf.energy(labels) == pytest.approx(expected)

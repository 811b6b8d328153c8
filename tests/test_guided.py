"""Guided SGGA and its parts."""

import itertools

import naive
import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import sgga_core as sg
from sgga_core.kernels.merging import adopt_better_parts
from sgga_core.layouts.guide import Guide
from sgga_core.solvers.guided import PARTS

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


def test_it_is_the_default_and_finds_the_optimum_of_small_models():
    models = [naive.random_model(seed, max_nodes=10, infinite=0.15 * (seed % 2)) for seed in range(200)]
    results = [sg.solve(mrf) for mrf in models]
    assert {result.method for result in results} == {"guided"}
    exact = [
        result.energy == pytest.approx(naive.optimum(mrf))
        for mrf, result in zip(models, results, strict=True)
    ]
    assert np.mean(exact) >= 0.95


@pytest.mark.parametrize("seed", range(20))
def test_it_proves_the_optimum_of_a_tree_at_once(seed):
    mrf = naive.random_model(seed, max_nodes=9, tree=True, infinite=0.2 * (seed % 2))
    result = sg.solve(mrf)
    assert (result.energy, result.iterations, result.stopped) == (
        pytest.approx(naive.optimum(mrf)),
        1,
        "optimal",
    )


def test_it_closes_the_gap_on_the_ring():
    result = sg.solve(sg.datasets.load("ring").mrf)
    assert (result.energy, result.stopped) == (pytest.approx(484.590667), "optimal")


@pytest.mark.parametrize("seed", range(4))
def test_it_ends_no_worse_than_expansion_on_inpainting(seed):
    mrf = wedges(seed)
    assert sg.solve(mrf).energy <= sg.solve(mrf, "expansion").energy + 1e-9


@pytest.mark.parametrize("part", PARTS)
def test_it_runs_without_any_one_part(part):
    mrf = wedges(0, size=24)
    result = sg.solve(mrf, without=[part], iterations=30)
    assert result.lower_bound <= result.energy == mrf.energy(result.labels) < result.trace.energy[0]


@pytest.mark.parametrize("connectivity", [4, 8])
def test_dropped_edges_contribute_their_messages(connectivity):
    """The vector sweep with no cross edge solves each line of the energy that the messages define."""
    mrf, rng = naive.random_grid(0, (35, 9), sg.potts(10, 20), connectivity), np.random.default_rng(0)
    guide, received = Guide(mrf, rng), {}
    for inward, run_pass in ((True, guide.messages.inward), (False, guide.messages.outward)):
        run_pass()
        guide.hand_over(inward)
        for k, offset in enumerate(guide.costs.offsets):
            halves = np.hstack([part.astype(np.uint32) << 16 for _, part in guide.messages.stored(k)])
            received[offset] = received.get(offset, 0) + halves.view(np.float32) / guide.costs.scale
    for direction, along in (("down", (0, 1)), ("right", (1, 0))):
        unary = mrf.unary + sum(message for offset, message in received.items() if offset != along)
        in_line = np.diff(mrf.edges)[:, 0] == along[0] * 9 + along[1]
        chains = sg.MRF(unary, mrf.edges[in_line], mrf.tables[0], mrf.weights[in_line])
        labels = mrf.cheapest_labels().ravel()
        guide.lines().sweep(labels, direction, 0, rng, guided=True)
        assert chains.energy(labels) == pytest.approx(sg.solve(chains, "trws").energy)
        assert not np.allclose(unary, mrf.unary)


@pytest.mark.parametrize("seed", range(30))
def test_merging_takes_the_best_choice_of_parts(seed):
    mrf, rng = naive.random_model(seed, max_nodes=9), np.random.default_rng(seed)
    labels, rival = (rng.integers(mrf.n_labels, dtype=np.int32) for _ in range(2))
    groups = parts(mrf, (labels != rival)[mrf.edges].all(axis=1))
    mixtures = (
        np.where(np.isin(range(mrf.n_nodes), [node for group in chosen for node in group]), rival, labels)
        for count in range(len(groups) + 1)
        for chosen in itertools.combinations(groups, count)
    )
    expected = min(map(mrf.energy, mixtures))
    adopt_better_parts(mrf.terms, mrf.adjacency, labels, rival)
    assert mrf.energy(labels) == pytest.approx(expected)

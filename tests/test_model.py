"""The model's normal form keeps the energy that the user wrote down."""

import itertools
import pickle

import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core.model.preparation import prepare


@pytest.mark.parametrize("seed", range(25))
def test_repeated_and_reversed_edges_add_up(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 4, 3)
    unary = [rng.random(count) for count in counts]
    edges = [rng.permutation(3)[:2] for _ in range(7)]
    shared = rng.random((counts.max(), counts.max()))
    tables = [rng.random(counts[edge]) for edge in edges] if seed % 2 else [shared] * 7
    weights = rng.integers(-1, 3, 7)
    mrf = sg.MRF(unary, edges, tables if seed % 2 else shared, weights, constant=2)
    assert mrf.n_edges <= 3
    for x in itertools.product(*map(range, counts)):
        pairs = sum(w * table[x[p], x[q]] for (p, q), table, w in zip(edges, tables, weights, strict=True))
        assert mrf.energy(x) == pytest.approx(2 + sum(map(np.take, unary, x)) + pairs)


def test_a_grid_is_the_energy_of_its_four_directions():
    rng = np.random.default_rng(0)
    unary, table, x = rng.random((4, 5, 3)), rng.random((3, 3)), rng.integers(3, size=(4, 5))
    ends = [(x[:, :-1], x[:, 1:]), (x[:-1], x[1:]), (x[:-1, :-1], x[1:, 1:]), (x[:-1, 1:], x[1:, :-1])]
    weights = [rng.random(first.shape) for first, _ in ends]
    pairs = sum((w * table[pair]).sum() for w, pair in zip(weights, ends, strict=True))
    expected = np.take_along_axis(unary, x[..., None], 2).sum() + pairs
    assert sg.MRF.grid(unary, table, weights, connectivity=8).energy(x) == pytest.approx(expected)


def test_zero_times_infinity_costs_nothing():
    assert sg.MRF([[0, 0], [0, 0]], [(0, 1)], sg.potts(2, np.inf), [0]).energy([0, 1]) == 0
    hard = sg.MRF([[0, 0], [0, 0]], [(0, 1)], sg.potts(2), [np.inf])
    assert (hard.energy([1, 1]), hard.energy([0, 1])) == (0, np.inf)


@pytest.mark.parametrize("connectivity", [4, 8])
def test_a_grid_is_recognised_from_shuffled_edges_and_a_near_miss_is_not(connectivity):
    grid = naive.random_grid(0, (4, 6), sg.potts(2), connectivity)
    edges = np.random.default_rng(0).permutation(grid.edges)[:, ::-1]
    lattice = sg.MRF(grid.unary, edges, sg.potts(2)).lattice
    assert (lattice.shape, lattice.offsets) == ((4, 6), grid.lattice.offsets)
    assert sg.MRF(grid.unary, edges[1:], sg.potts(2)).lattice is None
    assert sg.MRF(grid.unary, [*edges[1:], (5, 6)], sg.potts(2)).lattice is None


def test_a_model_is_its_own_frozen_copy_also_when_pickled():
    unary = np.zeros((2, 2, 2))
    mrf = sg.MRF.grid(unary, sg.potts(2))
    unary[:] = 5
    for model in (mrf, pickle.loads(pickle.dumps(mrf))):
        assert model.energy([[0, 1], [0, 1]]) == 2
        assert not model.unary.flags.writeable


@pytest.mark.parametrize("forbidden", [np.inf, 1e20])
@pytest.mark.parametrize("seed", range(30))
def test_softening_lowers_no_ordinary_labeling_and_keeps_the_minimiser(seed, forbidden):
    mrf = naive.random_model(seed, infinite=0.25)
    mrf = mrf.with_costs(
        np.minimum(mrf.costs, forbidden), mrf.weights, np.minimum(mrf.tables.values, forbidden)
    )
    models = prepare(mrf)
    true, soft = naive.all_energies(mrf), models.offset + naive.all_energies(models.finite)
    assert np.isfinite(soft).all()
    assert (soft <= true + 1e-12).all()
    assert soft[true < 1e9] == pytest.approx(true[true < 1e9], abs=1e-12)
    assert true.flat[soft.argmin()] == true.min()

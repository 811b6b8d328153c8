"""Volumes, masks, fixed labels, probabilities and matrices give the energy that the user means."""

import itertools
import pickle
import tracemalloc

import naive
import numpy as np
import pytest
from scipy import sparse

import sgga_core as sg
from sgga_core.model.lattice import NEIGHBOURHOODS, edges_shape

pytestmark = pytest.mark.kernels
GRIDS = [((4, 5), 4), ((4, 5), 8), ((3, 4, 5), 6), ((3, 4, 5), 18), ((3, 4, 5), 26)]


def neighbours(shape, connectivity):
    """Every pair of neighbours, the earlier first."""
    most_axes = {4: 1, 8: 2, 6: 1, 18: 2, 26: 3}[connectivity]
    for p, q in itertools.combinations(np.ndindex(shape), 2):
        if np.abs(step := np.subtract(q, p)).max() == 1 and np.count_nonzero(step) <= most_axes:
            yield p, q, tuple(step.tolist())


def same_model(one, other):
    assert one.shape == other.shape
    for name in ("costs", "edges", "weights"):
        np.testing.assert_allclose(getattr(one, name), getattr(other, name))


@pytest.mark.parametrize(("shape", "connectivity"), [*GRIDS, ((2, 2, 2), 26), ((1, 3, 4), 26), ((3, 1), 8)])
def test_a_masked_anisotropic_grid_is_the_sum_over_its_pixels_and_neighbours(shape, connectivity):
    rng = np.random.default_rng(connectivity)
    unary, table, x = rng.random((*shape, 3)), rng.random((3, 3)), rng.integers(3, size=shape)
    mask, spacing = rng.random(shape) < 0.7, rng.uniform(0.5, 3, len(shape))
    weights = {step: rng.random(edges_shape(shape, step)) for step in NEIGHBOURHOODS[connectivity]}
    unary[~mask] = np.nan
    expected = sum(unary[p][x[p]] for p in np.ndindex(shape) if mask[p])
    for p, q, step in neighbours(shape, connectivity):
        weight = weights[step][tuple(np.minimum(p, q))] / np.linalg.norm(spacing * step)
        expected += mask[p] * mask[q] * weight * table[x[p], x[q]]
    mrf = sg.MRF.grid(unary, table, list(weights.values()), connectivity, mask=mask, spacing=spacing)
    assert mrf.energy(x) == pytest.approx(expected)
    assert mrf.lattice is not None


def test_connectivity_defaults_to_the_axes_and_may_count_them():
    volume = np.zeros((3, 3, 3, 2))
    counts = [len(sg.MRF.grid(volume, sg.potts(2), connectivity=c).lattice.offsets) for c in (None, 1, 2, 3)]
    assert counts == [3, 3, 9, 13]


@pytest.mark.parametrize(("shape", "connectivity"), GRIDS)
def test_a_lattice_is_found_from_the_shape_or_from_shuffled_edges(shape, connectivity):
    grid = sg.MRF.grid(np.zeros((*shape, 2)), sg.potts(2), connectivity=connectivity)
    edges = np.random.default_rng(0).permutation(grid.edges)[:, ::-1]
    for mrf in (grid, pickle.loads(pickle.dumps(grid)), sg.MRF(grid.unary, edges, sg.potts(2))):
        lattice = mrf.lattice
        assert (lattice.shape, lattice.offsets) == (shape, tuple(sorted(NEIGHBOURHOODS[connectivity])))
        assert np.count_nonzero(lattice.edge_at >= 0) == mrf.n_edges
        for p, q, step in neighbours(shape, connectivity):
            edge = lattice.edge_at[lattice.offsets.index(step)][p]
            assert mrf.edges[edge].tolist() == [np.ravel_multi_index(end, shape) for end in (p, q)]
    assert sg.MRF(grid.unary, edges[1:], sg.potts(2)).lattice is None


@pytest.mark.parametrize("far", [(0, 19), (0, 399), (19, 20)])
def test_one_long_edge_makes_a_general_graph(far):
    grid = sg.MRF.grid(np.zeros((20, 20, 2)), sg.potts(2))
    assert sg.MRF(grid.unary, [*grid.edges, far], sg.potts(2), shape=(20, 20)).lattice is None


def test_a_masked_volume_is_solved_to_its_optimum():
    rng = np.random.default_rng(0)
    mrf = sg.MRF.grid(rng.random((2, 2, 3, 2)), sg.potts(2, 0.3), mask=rng.random((2, 2, 3)) < 0.8)
    assert mrf.energy(mrf.cheapest_labels()) > naive.optimum(mrf) + 0.01
    assert sg.solve(mrf).energy == pytest.approx(naive.optimum(mrf))


@pytest.mark.parametrize("seed", range(20))
def test_fixing_labels_forbids_exactly_the_labelings_that_disagree(seed):
    mrf, rng = naive.random_model(seed), np.random.default_rng(seed)
    labels, before = rng.integers(-1, mrf.n_labels), naive.all_energies(mrf)
    agreeing, expected = tuple(slice(None) if x < 0 else x for x in labels), np.full_like(before, np.inf)
    expected[agreeing] = before[agreeing]
    fixed = mrf.fixed(labels)
    assert np.array_equal(naive.all_energies(fixed), expected)
    assert np.array_equal(naive.all_energies(mrf), before)
    assert fixed.adjacency is mrf.adjacency
    same_model(mrf.fixed(np.ma.array(labels.astype(np.uint8), mask=labels < 0)), fixed)


def test_masked_arrays_are_honoured():
    rng = np.random.default_rng(0)
    values, inside, table = rng.random((4, 5, 3)), rng.random((4, 5)) < 0.7, sg.potts(3)
    masked = np.ma.masked_invalid(np.where(inside[..., None], values, np.nan))
    grid = sg.MRF.grid(values, table, mask=inside)
    same_model(sg.MRF.grid(masked, table), grid)
    same_model(sg.MRF.grid(values, table, mask=np.ma.array(np.ones((4, 5)), mask=~inside)), grid)
    for rows in (masked.reshape(20, 3), list(masked.reshape(20, 3))):
        same_model(sg.MRF(rows, grid.edges, table, shape=(4, 5)), grid)
    same_model(sg.MRF.from_probabilities(masked, table), sg.MRF.grid(-np.log(values), table, mask=inside))

    one_label = sg.MRF(np.ma.masked_equal([[0, 1], [2, 3]], 0), [(0, 1)], sg.potts(2), np.ma.masked_all(1))
    assert (one_label.costs.tolist(), one_label.weights.tolist()) == ([np.inf, 1, 2, 3], [0])


def test_probabilities_in_any_layout_give_one_model():
    p = np.random.default_rng(0).uniform(0.1, 0.9, (4, 5))
    both, table = np.stack([1 - p, p], axis=-1), sg.potts(2)
    expected = sg.MRF.grid(-np.log(both), table)
    for values, axis in [(both, -1), (np.moveaxis(both, -1, 0), 0), (p[..., None], -1), (p[None], 0)]:
        same_model(sg.MRF.from_probabilities(values, table, channel_axis=axis), expected)
    same_model(sg.MRF.from_probabilities(p, table), expected)
    same_model(
        sg.MRF.from_probabilities(p.ravel(), table, expected.edges, channel_axis=None, shape=(4, 5)), expected
    )
    assert sg.MRF.from_probabilities(np.stack([p] * 3), table, channel_axis=None).shape == (3, 4, 5)
    both[1, 2] = 0
    assert not sg.MRF.from_probabilities(both, table, mask=both.any(axis=-1)).unary[7].any()


@pytest.mark.parametrize(
    "form", [np.array, np.ndarray.tolist, sparse.csr_matrix, sparse.coo_array, sparse.lil_array]
)
def test_a_matrix_gives_one_edge_a_pair(form):
    matrix, table = np.array([[9, 2, 0, 1], [2, 0, 0, 0], [0, -3, 0, 0], [4, 0, 0, 0]]), [[0, 1], [5, 0]]
    found = sg.MRF.from_adjacency(np.eye(4, 2), form(matrix), table)
    expected = sg.MRF(np.eye(4, 2), [(0, 1), (2, 1), (0, 3)], table, [2, -3, 2.5])
    assert np.array_equal(naive.all_energies(found), naive.all_energies(expected))
    assert sg.MRF.from_adjacency(np.eye(4, 2), form(np.eye(4)), table).n_edges == 0


@pytest.mark.parametrize(("shape", "connectivity"), GRIDS)
@pytest.mark.parametrize("channels", [(), (3,)])
def test_contrast_weights_follow_their_formula_and_fit_the_grid(shape, connectivity, channels):
    rng = np.random.default_rng(0)
    image, mask = rng.integers(256, size=shape + channels, dtype=np.uint8), rng.random(shape) < 0.8
    squares = {
        tuple(np.ravel_multi_index(end, shape) for end in (p, q)): np.sum((1.0 * image[p] - image[q]) ** 2)
        for p, q, _ in neighbours(shape, connectivity)
        if mask[p] and mask[q]
    }
    weights = sg.contrast_weights(image, connectivity, mask=mask)
    mrf = sg.MRF.grid(np.zeros((*shape, 2)), sg.potts(2), weights, connectivity, mask=mask)
    found = [squares.get(tuple(edge), np.inf) for edge in mrf.edges]
    np.testing.assert_allclose(mrf.weights, np.exp(-np.array(found) / 2 / np.mean(list(squares.values()))))


def test_contrast_weights_ignore_units_and_layout_and_survive_a_flat_picture():
    image = np.random.default_rng(0).random((4, 5, 3))
    other = sg.contrast_weights(255 * np.moveaxis(image, -1, 0), channel_axis=0)
    for one, two in zip(sg.contrast_weights(image), other, strict=True):
        np.testing.assert_allclose(one, two)
    assert all((weights == 1).all() for weights in sg.contrast_weights(np.zeros((3, 3))))


FIRST = np.moveaxis(np.random.default_rng(0).dirichlet(np.ones(3), (5, 3)), -1, 0)
EMPTY_PIXEL = np.ones((4, 5, 2)) * (np.arange(20).reshape(4, 5, 1) != 7)
PAIR = sg.MRF([[0, np.inf], [0, 0]], [(0, 1)], sg.potts(2))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sg.MRF.from_probabilities(np.ones((3, 4, 5)), sg.potts(3)), "channel_axis=0"),
        (lambda: sg.MRF.from_probabilities(FIRST, sg.potts(3)), "sum to 1.*channel_axis=0"),
        (lambda: sg.MRF.from_probabilities(np.ones((3, 4, 5)), sg.potts(2)), "channel_axis=None"),
        (lambda: sg.MRF.from_probabilities(np.ones((4, 5, 1)), sg.potts(1)), "2 labels"),
        (lambda: sg.MRF.from_probabilities(np.full((4, 5, 1), 255), sg.potts(2)), "255.*from 0 to 1"),
        (lambda: sg.MRF.from_probabilities(-np.ones((4, 5, 2)), sg.potts(2)), "logits"),
        (lambda: sg.MRF.from_probabilities(EMPTY_PIXEL, sg.potts(2)), r"pixel \[1, 2\] are all 0"),
        (lambda: sg.MRF.from_probabilities(EMPTY_PIXEL, sg.potts(2), channel_axis=3), "channel_axis"),
        (lambda: sg.MRF.grid(np.ones((3, 4, 5)), sg.potts(3)), "labels seem to come first"),
        (lambda: sg.MRF.grid(EMPTY_PIXEL, sg.potts(2), mask=np.ones((5, 4))), r"mask has shape \(5, 4\)"),
        (lambda: sg.MRF.grid(EMPTY_PIXEL, sg.potts(2), spacing=(1, 0)), "spacing"),
        (lambda: sg.MRF.grid(EMPTY_PIXEL, sg.potts(2), spacing=(1, 1, 1)), "spacing must be 2"),
        (lambda: sg.MRF.grid(EMPTY_PIXEL[None], sg.potts(2), connectivity=4), "6, 18 or 26"),
        (lambda: sg.MRF.grid(EMPTY_PIXEL, np.ma.masked_equal(sg.potts(2), 1)), "pairwise is masked"),
        (lambda: sg.MRF.grid(list(np.ma.masked_equal(EMPTY_PIXEL, 0)), sg.potts(2)), "np.ma.stack"),
        (lambda: sg.MRF(PAIR.unary, np.ma.masked_equal([(0, 1)], 1), sg.potts(2)), "edges is masked"),
        (lambda: PAIR.energy(np.ma.masked_equal([0, 1], 1)), "labels is masked"),
        (lambda: PAIR.fixed([-2, 0]), "-1 frees it"),
        (lambda: PAIR.fixed([1, -1]), r"labels\[0\] is 1, which the model forbids"),
        (lambda: sg.MRF.from_adjacency(PAIR.unary, np.eye(3), sg.potts(2)), r"expected \(2, 2\)"),
        (lambda: sg.MRF.from_adjacency(PAIR.unary, [[0, np.nan], [0, 0]], sg.potts(2)), r"nan at \[0, 1\]"),
        (lambda: sg.contrast_weights([[0, np.nan]]), r"pixel \[0, 1\]"),
        (lambda: sg.contrast_weights(np.ones(5)), "a picture or a volume"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize("name", ["model.h5", "model.LG"])
def test_memory_follows_the_real_costs_of_a_model_with_one_large_node(tmp_path, name):
    n, rng = 5000, np.random.default_rng(0)
    unary = [rng.random(4000), *rng.random((n, 2))]
    edges, tables = np.c_[np.arange(n), np.arange(1, n + 1)], [rng.random((4000, 2)), sg.potts(2)]
    sg.save(PAIR, tmp_path / name)  # imports are not what is measured
    tracemalloc.start()
    mrf = sg.MRF(unary, edges, tables, table_index=np.arange(n) > 0)
    sg.save(mrf, tmp_path / name)
    loaded = sg.load(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n * 4000 / 10
    assert np.array_equal(loaded.costs, mrf.costs)

"""The kinds of input on which users of other MRF tools report crashes and silently wrong answers."""

import naive
import numpy as np
import pytest
from test_all_methods import BRIEF

import sgga_core as sg
from sgga_core.solving import METHODS

INF = np.inf
PAIR, CHAIN = [(0, 1)], [(0, 1), (1, 2)]
SCORES = np.array([[0.9, 0.1, 0.5], [0.4, 0.6, 0.2], [0.1, 0.7, 0.3]])
ISLAND = [[0, 2], [1, 0], [0, 2]]

# name: model, its one best labeling, and that energy
CASES = {
    "no pair costs": (sg.MRF(SCORES, CHAIN, np.zeros((3, 3))), [1, 2, 0], 0.4),
    "weak smoothing": (sg.MRF(ISLAND, CHAIN, sg.potts(2, 0.25)), [0, 1, 0], 0.5),
    "strong smoothing": (sg.MRF(ISLAND, CHAIN, sg.potts(2, 10)), [0, 0, 0], 1),
    "negative costs": (sg.MRF.grid(-np.eye(4).reshape(2, 2, 4), np.zeros((4, 4))), [[0, 1], [2, 3]], -4),
    "edge weights": (sg.MRF.grid([[[0, 5], [1, 1], [5, 0]]], sg.potts(2), ([[3, 1]], [])), [[0, 0, 1]], 2),
    "non-metric": (sg.MRF([[0, 9, 9], [9, 9, 0]], PAIR, sg.truncated_quadratic(3)), [0, 2], 4),
    "tiny": (sg.MRF([[2e-7, 1e-7]] * 2, PAIR, sg.potts(2)), [1, 1], 2e-7),
    "huge beside small": (sg.MRF([[1e9, 0, 1e9], [0.3, 0.2, 0.1]], PAIR, sg.potts(3, 0.01)), [1, 2], 0.11),
    "fractions": (sg.MRF([[0.9, 0.4]], [], []), [1], 0.4),
    **{
        f"forbidden by {cost:g}": (sg.MRF([[cost, 0], [0, 1]], PAIR, sg.potts(2, 2)), [1, 1], 1)
        for cost in (2**32, 1e20, 1e300, INF)
    },
}


@pytest.mark.parametrize("as_grid", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_the_default_method_is_right(name, as_grid):
    mrf, labels, energy = CASES[name]
    if as_grid:
        mrf, labels = mrf.reshaped(np.atleast_2d(labels).shape), np.atleast_2d(labels).tolist()
    result = sg.solve(mrf)
    assert result.labels.tolist() == labels
    assert result.energy == pytest.approx(energy, rel=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_a_finite_labeling_and_leaves_the_worst(method):
    n_optimal = 0
    for mrf, _, energy in CASES.values():
        worst = np.unravel_index(naive.all_energies(mrf).argmax(), mrf.n_labels)
        result = sg.solve(mrf, method, init=worst, **BRIEF.get(method, {}))
        assert result.energy == mrf.energy(result.labels) < mrf.energy(worst)
        assert result.lower_bound is None or result.lower_bound <= energy + 1e-6 * abs(energy)
        n_optimal += result.energy == pytest.approx(energy, rel=1e-12)
    assert n_optimal >= len(CASES) - 2


@pytest.mark.parametrize(
    ("table", "weight", "energy"), [(100 * np.eye(2), 1, 100), (sg.potts(2), -100, -200)]
)
def test_a_frustrated_triangle(table, weight, energy):
    assert sg.solve(sg.MRF(np.zeros((3, 2)), [*CHAIN, (0, 2)], table, [weight] * 3)).energy == energy


def small_grid(seed):
    """Unaries, a table that is neither symmetric nor metric, and weights."""
    rng = np.random.default_rng(seed)
    return (
        rng.integers(0, 40, (2, 3, 3)),
        rng.integers(0, 20, (3, 3)),
        rng.integers(0, 3, (2, 2)),
        rng.integers(0, 3, (1, 3)),
    )


@pytest.mark.parametrize("scale", [1e-300, 1e-40, 1e-9, 1, 1e9, 1e15, 1e40, 1e250])
def test_costs_of_any_magnitude(scale):
    for seed in range(4):
        unary, table, *weights = small_grid(seed)
        mrf = sg.MRF.grid(unary * float(scale), table * float(scale), weights)
        assert sg.solve(mrf).energy == pytest.approx(naive.optimum(mrf), rel=1e-12, abs=0)


@pytest.mark.parametrize("offset", [-1e12, 1e9, 1e14])
def test_small_differences_between_huge_costs(offset):
    unary, table, *weights = small_grid(0)
    mrf = sg.MRF.grid(unary + offset, table, weights)
    assert sg.solve(mrf).energy == naive.optimum(mrf)


@pytest.mark.parametrize("forbidden", [1e9, 1e20, INF])
def test_forbidden_labels_and_pairs(forbidden):
    for seed in range(4):
        unary, table, *weights = small_grid(seed)
        unary, table = unary / 64, table / 64
        unary[0, :, 0] = unary[1, 1, 2] = table[0, 2] = table[2, 1] = forbidden
        mrf = sg.MRF.grid(unary, table, weights)
        assert sg.solve(mrf).energy == naive.optimum(mrf)


def read_only(array):
    return np.broadcast_to(array, array.shape)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda array: array.repeat(2, axis=-1)[..., ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "read-only": read_only,
    "lists": np.ndarray.tolist,
    **{
        dtype: lambda array, dtype=dtype: array.astype(dtype)
        for dtype in ("u1", "i1", "i4", "u8", "f2", "f4", "f8", ">f8", ">i4", "longdouble", "object")
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_or_dtype(layout):
    given, arrays = LAYOUTS[layout], small_grid(0)
    unary, table, *weights = inputs = [given(array) for array in arrays]
    start = np.array([[2, 1, 0], [0, 1, 1]])
    expected = sg.solve(sg.MRF.grid(*arrays[:2], arrays[2:]), init=start)
    result = sg.solve(sg.MRF.grid(unary, table, weights), init=given(start))
    assert (result.labels.tolist(), result.energy) == (expected.labels.tolist(), expected.energy)
    assert all(map(np.array_equal, inputs, small_grid(0)))

    unweighted = sg.MRF(given(SCORES * 10), given(np.array(CHAIN)), given(sg.potts(3)), given(np.zeros(2)))
    assert sg.solve(unweighted).labels.tolist() == [1, 2, 0]


def test_probabilities_have_their_own_constructor():
    mrf = sg.MRF.from_probabilities(np.eye(4).reshape(2, 2, 4), sg.potts(4))
    assert sg.solve(mrf).labels.tolist() == [[0, 1], [2, 3]]


def test_labels_come_last():
    assert sg.solve(sg.MRF.grid(np.zeros((3, 5, 4)), sg.potts(4))).labels.shape == (3, 5)
    with pytest.raises(ValueError, match="labels seem to come first"):
        sg.MRF.grid(np.zeros((4, 3, 5)), sg.potts(4))


def test_weight_and_truncation_cannot_be_confused():
    assert sg.truncated_linear(5, weight=3, truncation=2)[0, [1, 4]].tolist() == [3, 6]
    with pytest.raises(TypeError):
        sg.truncated_linear(5, 3, 2)

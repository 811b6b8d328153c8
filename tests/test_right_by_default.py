"""The default's answers and certificates on costs that every labeling pays, cuts, and hard constraints."""

import itertools

import naive
import numpy as np
import pytest
from test_uai import public_file

import sgga_core as sg
from sgga_core.model import blocks

pytestmark = pytest.mark.kernels
INF = np.inf
UNARY, TABLE = np.random.default_rng(0).random((30, 40, 4)), sg.potts(4, 0.3)
BASE = sg.MRF.grid(UNARY, TABLE)


def with_unary(at, costs, weights=None):
    unary = UNARY.copy()
    unary[at] = costs
    return sg.MRF.grid(unary, TABLE, weights)


def with_separate_pair(penalty):
    unary = np.r_[BASE.unary, [[0, INF, INF, INF], [INF, 0, INF, INF]]]
    return sg.MRF(unary, [*BASE.edges, (1200, 1201)], TABLE, [*BASE.weights, penalty])


def forced_apart(weight):
    across = np.ones((30, 39))
    across[5, 5] = weight
    return with_unary((5, slice(5, 7)), np.where(np.eye(2, 4), 0, INF), (across, 1))


def reparametrised(mrf, size, seed):
    """The same energy, with huge constants in each table's rows and columns, which the nodes undo."""
    shifts = np.rint(size * np.random.default_rng(seed).normal(size=(mrf.n_edges, 2, mrf.max_labels)))
    unary, tables = mrf.unary.copy(), np.array([mrf.edge_table(edge) for edge in range(mrf.n_edges)])
    np.subtract.at(unary, mrf.edges, shifts)
    return sg.MRF(unary, mrf.edges, tables + shifts[:, 0, :, None] + shifts[:, 1, None, :], shape=mrf.shape)


# name: a model, and one without the constant whose best labelings are the same
SHIFTED = {
    "table": (sg.MRF.grid(UNARY, TABLE + 1e6), BASE),
    "rows and columns": (reparametrised(BASE, 1e7, 0), BASE),
    "one node": (with_unary((3, 3), 1e20), with_unary((3, 3), 0)),
    "one label": (with_unary((3, 3, 1), -1e30), with_unary((3, 3), [9, 0, 9, 9])),
    "constant": (sg.MRF(BASE.unary, BASE.edges, TABLE, constant=-1e15), BASE),
    "separate pair": (with_separate_pair(1e9), BASE),
    "forced apart": (forced_apart(1e9), forced_apart(0)),
    "forced apart by more than float64 can add to": (forced_apart(1e20), forced_apart(0)),
}


@pytest.mark.parametrize("method", ["auto", "trws", "guided"])
@pytest.mark.parametrize("name", SHIFTED)
def test_a_cost_that_every_labeling_pays_loosens_nothing(name, method):
    mrf, plain = SHIFTED[name]
    result, expected = (
        sg.solve(mrf, method),
        sg.solve(plain, method, tolerance=0) if method == "auto" else sg.solve(plain, method),
    )
    energy = plain.energy(result.labels.ravel()[:1200])
    assert energy < expected.energy + 0.5  # the start is 230 higher, and one iteration 30
    assert result.lower_bound - result.energy <= expected.energy - energy + 1e-9 + 1e-15 * abs(result.energy)
    assert result.stopped != "optimal" or energy < expected.energy + 1e-3


def ladder_optimum(mrf):
    """Exact dynamic programming over the columns of a grid of three rows."""
    states = np.array(list(itertools.product(range(mrf.max_labels), repeat=3)))
    (row, column), width = np.divmod(mrf.edges, mrf.shape[1]), mrf.shape[1]
    own = mrf.unary.reshape(3, width, -1)[range(3), :, states].sum(axis=1).T
    steps = np.zeros((width, len(states), len(states)))
    for edge, ((r, s), (c, d)) in enumerate(zip(row, column, strict=True)):
        table = mrf.edge_table(edge)
        if c == d:
            own[c] += table[states[:, r], states[:, s]]
        else:
            steps[d] += table[np.ix_(states[:, r], states[:, s])]
    least = own[0]
    for at in range(1, width):
        least = own[at] + (least[:, None] + steps[at]).min(axis=0)
    return mrf.constant + least.min()


def ladder(seed, dtype):
    rng = np.random.default_rng(seed)
    tables = [sg.potts(4, 0.4), sg.truncated_quadratic(4, weight=0.2, truncation=5), rng.random((4, 4))]
    weights = [rng.uniform(0, 2, shape) for shape in ((3, 59), (2, 60))]
    if dtype == "float64":
        weights[0][rng.random((3, 59)) < 0.03] *= 1e7
    return sg.MRF.grid(rng.random((3, 60, 4)), tables[seed % 3] - tables[seed % 3].min(), weights)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("seed", range(12))
def test_certificates_and_quality_against_dynamic_programming(seed, dtype):
    mrf = ladder(seed, dtype)
    optimum, start = ladder_optimum(mrf), mrf.energy(mrf.cheapest_labels())
    for method in ("auto", "trws", "guided"):
        result = sg.solve(mrf, method)
        assert result.trace.lower_bound[-1] <= optimum + 1e-9
        assert result.stopped != "optimal" or result.energy < optimum * (1 + 1e-6)
        assert result.energy < optimum * (1.001 if method == "auto" else 1.02) < start
    shifted = sg.solve(reparametrised(mrf, 1e8, seed))
    assert shifted.lower_bound <= optimum + 1e-4  # the shifted costs are themselves rounded
    assert mrf.energy(shifted.labels) < optimum * (1 + 1e-5 if shifted.stopped == "optimal" else 1.001)


@pytest.mark.parametrize("paid", [1, 2])
def test_the_largest_float_leaves_the_bound_a_number(paid):
    unary = UNARY[:4, :4].copy()
    unary[0, :paid] = np.finfo(float).max
    with np.errstate(over="ignore"), pytest.warns(RuntimeWarning) if paid == 2 else np.errstate():
        result = sg.solve(sg.MRF.grid(unary, TABLE))
    assert result.lower_bound == result.energy >= np.finfo(float).max


def minimum_cut(mrf, zero=0, one=1):
    """By scipy, for integer Potts costs."""
    from scipy.sparse import csgraph, csr_array

    n, (p, q), weights = mrf.n_nodes, mrf.edges.T, mrf.weights * mrf.tables[0][zero, one]
    tails, heads = np.r_[p, q, [n] * n, range(n)], np.r_[q, p, range(n), [n + 1] * n]
    room = np.r_[weights, weights, mrf.unary[:, zero], mrf.unary[:, one]].clip(0, 10**6).astype(np.int32)
    return csgraph.maximum_flow(csr_array((room, (tails, heads)), (n + 2, n + 2)), n, n + 1).flow_value


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("shape", "connectivity"), [((120, 20), 4), ((110, 9), 8), ((30, 6, 5), 6)])
@pytest.mark.parametrize("seeds_only", [False, True])
def test_one_cut_is_exact_and_says_so(shape, connectivity, seeds_only, threads, monkeypatch):
    monkeypatch.setattr(blocks, "LEAST_WORK", 1)
    rng = np.random.default_rng(0)
    unary = rng.integers(0, 100, (*shape, 2)) * (1.0 - seeds_only)
    unary[0, ..., 0] = unary[-1, ..., 1] = INF
    mrf = sg.MRF.grid(unary, sg.potts(2), connectivity=connectivity)
    mrf = sg.MRF(mrf.unary, mrf.edges, sg.potts(2), rng.integers(0, 80, mrf.n_edges), shape=shape)
    result = sg.solve(mrf, threads=threads)
    assert (result.energy, result.stopped, result.iterations) == (minimum_cut(mrf), "optimal", 1)


def test_one_cut_also_solves_a_model_whose_other_labels_are_forbidden():
    unary = np.random.default_rng(0).integers(0, 100, (40, 30, 4)).astype(float)
    unary[..., 0], unary[..., 2] = INF, 1e5
    mrf = sg.MRF.grid(unary, sg.potts(4, 50))
    result = sg.solve(mrf)
    assert (result.energy, result.stopped) == (minimum_cut(mrf, 1, 3), "optimal")


def test_one_cut_solves_a_model_that_is_submodular_once_some_labels_are_swapped():
    mrf = naive.random_grid(0, (30, 30), sg.potts(2, 20))
    odd = np.indices((30, 30)).sum(axis=0).ravel() % 2 == 1
    swapped = sg.MRF(
        np.where(odd[:, None], mrf.unary[:, ::-1], mrf.unary), mrf.edges, 20 * np.eye(2), mrf.weights
    )
    result = sg.solve(swapped)
    assert (result.energy, result.stopped) == (minimum_cut(mrf), "optimal")


@pytest.mark.parametrize("broken", [INF, 1e4])
@pytest.mark.parametrize("seed", range(2))
def test_a_grid_is_coloured(seed, broken):
    unary = np.random.default_rng(seed).random((30, 30, 4))
    assert sg.solve(sg.MRF.grid(unary, np.where(np.eye(4), broken, 0), connectivity=8)).energy < 900


def sudoku(seed, n_givens):
    """A full grid from a pattern with its rows, columns and digits shuffled, and some of its cells."""
    rng = np.random.default_rng(seed)
    rows, columns = (
        [3 * band + k for band in rng.permutation(3) for k in rng.permutation(3)] for _ in range(2)
    )
    digits = rng.permutation(9)[[(3 * (r % 3) + r // 3 + c) % 9 for r in rows for c in columns]]
    return np.where(rng.permutation(81) < n_givens, digits, -1)


@pytest.mark.parametrize("broken", [INF, 1e6])
@pytest.mark.parametrize(("seed", "n_givens"), [(0, 36), (1, 30), (2, 26), (3, 24), (4, 20)])
def test_a_sudoku_is_solved(seed, n_givens, broken):
    row, column = np.divmod(np.arange(81), 9)
    meet = sum(group[:, None] == group for group in (row, column, row // 3 * 3 + column // 3))
    mrf = sg.MRF(np.zeros((81, 9)), np.argwhere(np.triu(meet, 1)), np.where(np.eye(9), broken, 0))
    result = sg.solve(mrf.fixed(sudoku(seed, n_givens)))
    assert (result.energy, result.stopped) == (0, "optimal")


@pytest.mark.parametrize(("name", "most"), [("wcsp_13.uai.xz", 0.489002), ("wcsp_18.uai.xz", 0.3)])
def test_no_constraint_of_a_public_problem_is_broken(name, most):
    assert sg.solve(sg.load(public_file(name))).energy < most


def test_annealing_melts_the_public_spin_glass():
    assert sg.solve(sg.load(public_file("Grids_30.uai.xz")), "annealing").energy < -2900


def test_deconvolution_with_many_levels_ends_below_the_descent_from_the_rounded_input():
    from scipy import ndimage

    rng, kernel, levels = (
        np.random.default_rng(0),
        sg.problems.gaussian_kernel(7, 1.5),
        np.linspace(0, 255, 32),
    )
    picture = 128 + 400 * ndimage.gaussian_filter(rng.normal(size=(20, 20)), 2)
    observed = ndimage.convolve(picture.clip(0, 255), kernel) + rng.normal(0, 2, (20, 20))
    mrf, rounded = (
        sg.problems.deconvolution(observed, kernel, levels, 4),
        np.abs(observed[..., None] - levels).argmin(2),
    )
    assert sg.solve(mrf, iterations=3).energy < mrf.energy(rounded)
    assert sg.solve(mrf).energy < sg.solve(mrf, "icm", init=rounded).energy


def test_the_default_is_no_worse_than_sgga_on_deconvolution():
    mrf = sg.datasets.blurred("cat", noise=100, size=48).mrf
    assert sg.solve(mrf).energy <= sg.solve(mrf, "sgga").energy


def scan(shape=(40, 30, 20)):
    rng = np.random.default_rng(0)
    truth = np.indices(shape)[0] * 3 // shape[0]
    return sg.MRF.grid(((truth + rng.normal(0, 0.7, shape))[..., None] - np.arange(3)) ** 2, sg.potts(3, 0.8))


def test_the_order_of_the_nodes_changes_no_quality():
    mrf = scan()
    order = np.random.default_rng(0).permutation(mrf.n_nodes)
    shuffled = sg.MRF(mrf.unary[order], np.argsort(order)[mrf.edges], mrf.tables[0])
    result = sg.solve(shuffled)
    assert result.energy == shuffled.energy(result.labels)
    assert result.energy < sg.solve(mrf, "expansion").energy * 1.0001


def strokes_only(n_labels):
    rng, unary = np.random.default_rng(0), np.zeros((110, 120, n_labels))
    for label, (row, column) in enumerate(rng.integers(100, size=(8, 2))):
        unary[row, column : column + 20] = 1e4 * (np.arange(n_labels) != label)
    weights = rng.integers(1, 100, (110, 119)), rng.integers(1, 100, (109, 120))
    return sg.MRF.grid(unary, sg.potts(n_labels), weights)


def test_strokes_of_many_labels_end_as_low_as_expansion():
    result = sg.solve(mrf := strokes_only(20))
    assert result.energy <= sg.solve(mrf, "expansion").energy


def few_samples(table):
    rng, levels = np.random.default_rng(1), np.arange(len(table))
    picture = rng.uniform(0, levels[-1], (6, 6)).repeat(16, 0).repeat(16, 1) + rng.normal(size=(96, 96))
    return sg.MRF.grid(8 * abs(picture[..., None] - levels) * (rng.random((96, 96, 1)) < 0.03), table)


def test_expansion_is_not_trusted_on_a_quadratic_table():
    mrf = few_samples(sg.truncated_quadratic(16, weight=0.5, truncation=9))
    assert sg.solve(mrf).energy < 0.97 * sg.solve(mrf, "expansion").energy

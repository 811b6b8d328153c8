"""The scanline step: against brute force, and the vector kernel against plain code."""

import itertools

import naive
import numba
import numpy as np
import pytest

import sgga_core as sg
from sgga_core.messages.convolution import min_convolve
from sgga_core.model.lattice import grid_edges
from sgga_core.sgga import scanlines, subgraph
from sgga_core.sgga.band_edges import BandEdges, main_form
from sgga_core.sgga.bands import Bands, thin
from sgga_core.sgga.paths import Paths, grid_lines, random_lines
from sgga_core.sgga.scanlines import Scanlines
from sgga_core.sgga.sgga import sgga_work
from sgga_core.sgga.subgraph import Priority, Subgraph
from sgga_core.sgga.trees import TreeSolver, sweep_trees

pytestmark = pytest.mark.kernels

TABLES = {
    "potts": lambda size: sg.potts(size, 7),
    "repulsive": lambda size: sg.potts(size, -7),
    "short linear": lambda size: sg.truncated_linear(size, weight=5, truncation=2),
    "linear": lambda size: sg.truncated_linear(size, weight=2, truncation=5.5) + 3,
    "short quadratic": lambda size: sg.truncated_quadratic(size, weight=3, truncation=7),
    "quadratic": lambda size: sg.truncated_quadratic(size, weight=1, truncation=30),
    "untruncated quadratic": lambda size: sg.truncated_quadratic(size, weight=1 / 16),
    "asymmetric": lambda size: np.random.default_rng(size).integers(-9, 30, (size, size)),
}
SIZES = [((1, 1), 3), ((1, 23), 4), ((23, 1), 4), ((5, 7), 9), ((37, 18), 6), ((6, 5), 1), ((3, 4), 350)]


def plain_line_step(mrf, labels, nodes, kept):
    """Eq. 4.5 to 4.8 with whole tables, in place. Ties go to the lowest label."""
    costs = [mrf.unary[node].copy() for node in nodes]
    chain = {}
    for i, node in enumerate(nodes):
        for edge in np.flatnonzero((mrf.edges == node).any(axis=1)):
            p, q = mrf.edges[edge]
            table, other = (mrf.edge_table(edge), q) if p == node else (mrf.edge_table(edge).T, p)
            if i and other == nodes[i - 1]:
                chain[i] = table
                costs[i] += (table + costs[i - 1]).min(axis=1)
            elif other not in nodes and kept[edge]:
                costs[i] += table[:, labels[other]]
    for i in reversed(range(len(nodes))):
        labels[nodes[i]] = (costs[i] + (chain[i + 1][labels[nodes[i + 1]]] if i + 1 in chain else 0)).argmin()


@numba.njit
def min_convolve_from_python(terms, forms, source, costs, out):
    min_convolve(terms, forms, 0, source, costs, out, np.empty(3 * len(costs)))


def kept_edges(mrf, drawn):
    """Which edges a subgraph keeps, where the hash is of their own numbers, as on paths."""
    edges = np.arange(mrf.n_edges, dtype=np.int32)
    kept = np.empty(mrf.n_edges, np.float32)
    thin(np.ones_like(kept), edges, edges[None], np.arange(1), drawn, kept)
    return kept > 0


def kept_in_bands(bands, drawn):
    edges = bands.edges.ravel()
    slots = np.ones(len(edges), np.float32)
    thin(slots.copy(), bands.pixels.ravel(), bands.edges, bands.cross_offsets, drawn, slots)
    return np.isin(np.arange(bands.mrf.n_edges), edges[slots > 0])


def best_with_free_nodes(mrf, labels, nodes):
    trial = labels.copy()
    lowest = np.inf
    for choice in itertools.product(*(range(mrf.n_labels[node]) for node in nodes)):
        trial[nodes] = choice
        lowest = min(lowest, mrf.energy(trial))
    return lowest


def wide_grid(seed, shape, n_labels, reach):
    """A grid on which every pixel touches all within `reach`, each edge with its own asymmetric table."""
    rng = np.random.default_rng(seed)
    offsets = [o for o in itertools.product(range(reach + 1), range(-reach, reach + 1)) if o > (0, 0)]
    edges = np.concatenate([grid_edges(shape, offset).reshape(-1, 2) for offset in offsets])
    tables = rng.integers(0, 9, (len(edges), n_labels, n_labels))
    weights = rng.integers(-1, 3, len(edges))
    return sg.MRF(rng.integers(0, 30, (np.prod(shape), n_labels)), edges, tables, weights, shape=shape)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("size", [1, 2, 5, 60])
def test_a_message_equals_the_minimum_over_the_table(name, size):
    mrf = sg.MRF(np.zeros((2, size)), [(0, 1)], TABLES[name](size), [1.5])
    costs = np.random.default_rng(0).uniform(0, 50, size)
    out = np.empty(size)
    for source, table in enumerate([mrf.edge_table(0), mrf.edge_table(0).T]):
        min_convolve_from_python(mrf.terms, mrf.analysis.forms, source, costs, out)
        assert out == pytest.approx((costs[:, None] + table).min(axis=0))


@pytest.mark.parametrize(
    ("table", "power", "truncation"),
    [
        (sg.potts(6, 0.3) + 2, 2, 1),
        (sg.truncated_linear(9, weight=2, truncation=3.5), 1, 3.5),
        (sg.truncated_quadratic(9, weight=0.1, truncation=20).astype(np.float32), 2, 20),
        (sg.truncated_quadratic(9), 2, 64),
        (sg.potts(4, -1), 2, 1),
        (-sg.truncated_linear(4), 0, 1),
        (sg.potts(4) + 1e-4 * np.tri(4, k=-2), 0, 1),
    ],
)
def test_forms_are_recognised_from_the_values(table, power, truncation):
    forms = sg.MRF(np.zeros((2, len(table))), [(0, 1)], table).analysis.forms
    assert (forms.power[0], forms.truncation[0]) == (power, pytest.approx(truncation))


def check_sweeps(mrf, dtype=np.float32):
    """Both layouts along each axis, on half of the cross edges, against plain code."""
    edges = BandEdges(mrf)
    assert edges.dtype == dtype
    shape = mrf.shape
    half = Subgraph(5, subgraph.ALL // 2)
    start = np.random.default_rng(2).integers(mrf.max_labels, size=mrf.n_nodes, dtype=np.int32)

    def check(family, lines, kept, backwards):
        labels = start.copy()
        family.sweep(labels, half, backwards, is_whole=False)
        expected = start.copy()
        for line in lines[::-1] if backwards else lines:
            plain_line_step(mrf, expected, list(line), kept)
        assert np.array_equal(labels, expected)

    pixels = np.arange(mrf.n_nodes).reshape(shape)
    for axis, backwards in ((len(shape) - 1, False), (0, True), (len(shape) - 2, False)):
        paths = Paths(mrf, TreeSolver(mrf), grid_lines(mrf.lattice, axis))
        lines = np.moveaxis(pixels, axis, -1).reshape(-1, shape[axis])
        check(paths, lines, kept_edges(mrf, half), backwards)

        bands = Bands(mrf, edges, axis, 16)
        lines = pixels.transpose(bands.axes).reshape(-1, shape[axis])
        by_step = np.argsort(np.arange(len(lines)) % bands.depth)
        check(bands, lines[by_step], kept_in_bands(bands, half), backwards)


@pytest.mark.parametrize("name", [name for name in TABLES if name not in ("repulsive", "asymmetric")])
@pytest.mark.parametrize("n_labels", [4, 9])
def test_odd_edges_are_exact_and_leave_the_others_their_form(name, n_labels):
    grid = naive.random_grid(1, (37, 12), TABLES[name](n_labels))
    odd = np.random.default_rng(0).choice(grid.n_edges, 10, replace=False)
    weights = grid.weights.copy()
    weights[odd] = [-9] * 5 + [9] * 5
    index = np.isin(np.arange(grid.n_edges), odd[3:]).astype(int)
    tables = [TABLES[name](n_labels), TABLES["asymmetric"](n_labels)]
    mrf = sg.MRF(grid.unary, grid.edges, tables, weights, table_index=index, shape=grid.shape)
    form, is_odd = main_form(mrf)
    assert form == main_form(grid)[0]
    assert np.count_nonzero(is_odd) == len(odd)
    check_sweeps(mrf)


def test_a_quadratic_of_many_labels_with_an_odd_edge():
    grid = naive.random_grid(1, (20, 4), TABLES["untruncated quadratic"](60))
    weights = np.where(np.arange(grid.n_edges) == 7, -1.0, grid.weights)
    check_sweeps(grid.with_costs(grid.costs, weights, grid.tables.values))


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(("shape", "n_labels"), SIZES)
def test_a_sweep_agrees_with_plain_code(name, shape, n_labels):
    check_sweeps(naive.random_grid(1, shape, TABLES[name](n_labels), 8 if n_labels == 9 else 4))


@pytest.mark.parametrize("name", TABLES)
def test_a_sweep_in_float64_agrees_with_plain_code(name):
    mrf = naive.random_grid(1, (37, 9), TABLES[name](6))
    weights = np.where(np.arange(mrf.n_edges) % 50, mrf.weights, 2.0**30)
    check_sweeps(mrf.with_costs(mrf.costs, weights, mrf.tables.values), np.float64)


@pytest.mark.parametrize(("shape", "connectivity"), [((18, 3, 4), 6), ((2, 9, 7), 18), ((5, 4, 19), 26)])
@pytest.mark.parametrize("name", ["short linear", "asymmetric"])
def test_a_sweep_of_a_volume_agrees_with_plain_code(name, shape, connectivity):
    unary = np.random.default_rng(0).integers(0, 200, (*shape, 4))
    mrf = sg.MRF.grid(unary, TABLES[name](4), connectivity=connectivity)
    check_sweeps(mrf)
    result = sg.solve(mrf, "sgga", rho=0.5)
    for axis in range(3):
        for line in np.moveaxis(np.arange(mrf.n_nodes).reshape(shape), axis, -1).reshape(-1, shape[axis])[
            ::7
        ]:
            labels = result.labels.ravel().copy()
            plain_line_step(mrf, labels, list(line), np.ones(mrf.n_edges))
            assert mrf.energy(labels) == result.energy


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_priority_keeps_the_asked_share_and_higher_edges_sooner(share):
    mrf = naive.random_grid(0, (90, 90), sg.potts(2))
    rng = np.random.default_rng(0)
    priority = rng.exponential(size=mrf.n_edges)
    cross = np.flatnonzero(np.diff(mrf.edges) > 1)
    kept = kept_edges(mrf, Priority(priority, cross).draw(share, rng))[cross]
    assert kept.mean() == pytest.approx(share, abs=0.02)
    low, middle, high = (part.mean() for part in np.array_split(kept[priority[cross].argsort()], 3))
    assert low <= middle <= high and high > low + 0.25


@pytest.mark.parametrize("vector", [False, True])
def test_only_the_edges_of_highest_priority_act_at_first(vector, monkeypatch):
    """A pixel keeps the label of the top row only if its cross edges are kept."""
    unary = np.zeros((40, 2, 2))
    unary[0, :, 0] = 1000
    unary[1:, :, 1] = 0.01
    mrf = sg.MRF.grid(unary, sg.potts(2), (0.0, 1))
    if not vector:
        monkeypatch.setattr(scanlines, "why_no_bands", lambda *_: "this is a test")
    for column in (0, 1):
        lines = Scanlines(mrf, None, priority=mrf.edges[:, 0] % 2 == column)
        labels = np.ones(80, np.int32)
        lines.sweep(labels, "down", 0.5, np.random.default_rng(0))
        assert labels[column::2].all() and not labels[3 - column :: 2].any()


def test_equal_priorities_change_nothing():
    mrf = naive.random_grid(0, (20, 20), sg.potts(4, 15))
    plain, level = (sg.solve(mrf, "sgga", priority=p).trace.energy for p in (None, np.ones(mrf.n_edges)))
    assert np.array_equal(plain, level)


def test_bands_are_never_ignored():
    mrf = wide_grid(0, (9, 9), 3, 3)
    assert sg.solve(mrf, "block_icm", bands=1).energy == sg.solve(mrf, "block_icm").energy
    with pytest.raises(ValueError, match="bands=8 cannot be had, since the model has edges 3 pixels long"):
        sg.solve(mrf, "sgga", bands=8)


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_a_subgraph_keeps_the_asked_share_anew_each_time(share):
    mrf = naive.random_grid(0, (100, 100), sg.potts(2))
    rng = np.random.default_rng(0)
    first, second = (kept_edges(mrf, Subgraph(*subgraph.draw(share, rng))) for _ in range(2))
    tolerance = 0.015 if 0 < share < 1 else 0
    assert first.mean() == pytest.approx(share, abs=tolerance)
    assert (first & second).mean() == pytest.approx(share**2, abs=tolerance)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("reach", [1, 2])
def test_one_line_is_solved_exactly(seed, reach):
    shape = [(1, 7), (7, 1), (1, 2)][seed % 3]
    mrf = wide_grid(seed, shape, 2 + seed % 2, reach)
    labels = np.zeros(mrf.n_nodes, np.int32)
    rng = np.random.default_rng(0)
    Scanlines(mrf, rng).sweep(labels, "down" if shape[0] == 1 else "right", 1, rng)
    assert mrf.energy(labels) == naive.optimum(mrf)


@pytest.mark.parametrize(("reach", "bands"), [*itertools.product([1, 2], [1, 3, 16]), (3, None)])
def test_no_sweep_of_the_whole_graph_raises_the_energy(reach, bands):
    mrf = wide_grid(reach, (53, 11), 3, reach)
    rng = np.random.default_rng(0)
    lines = Scanlines(mrf, rng, bands)
    labels = mrf.cheapest_labels().ravel()
    energies = [mrf.energy(labels)]
    for direction in lines.directions * 3:
        lines.sweep(labels, direction, 1, rng)
        energies.append(mrf.energy(labels))
    assert (np.diff(energies) <= 0).all()
    assert energies[-1] < energies[0]


@pytest.mark.parametrize("method", ["sgga", "block_icm"])
@pytest.mark.parametrize("reach", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_no_row_or_column_improves_the_result(method, reach, seed):
    mrf = wide_grid(seed, (5, 4), 3, reach)
    result = sg.solve(mrf, method, seed=seed)
    nodes = np.arange(20).reshape(5, 4)
    for line in [*nodes, *nodes.T]:
        assert best_with_free_nodes(mrf, result.labels.ravel(), line) == result.energy


def test_skipping_settled_lines_leaves_none_to_improve():
    mrf = naive.random_grid(3, (70, 40), sg.potts(4, 15))
    result = sg.solve(mrf, "block_icm")
    nodes = np.arange(mrf.n_nodes).reshape(mrf.shape)
    for line in [*nodes, *nodes.T]:
        labels = result.labels.ravel().copy()
        plain_line_step(mrf, labels, list(line), np.ones(mrf.n_edges))
        assert mrf.energy(labels) == result.energy


@pytest.mark.parametrize("seed", range(30))
def test_paths_cover_any_graph_and_each_is_solved_exactly(seed):
    mrf = naive.soften(naive.random_model(seed, infinite=0.2 * (seed % 2)))
    cover = random_lines(mrf, np.random.default_rng(seed))[seed % 2]
    assert sorted(cover.nodes) == list(range(mrf.n_nodes))
    solver = TreeSolver(mrf)
    forest = Paths(mrf, solver, cover).forwards
    labels = mrf.cheapest_labels().ravel()
    whole = Subgraph(0, subgraph.ALL)
    for first, end in itertools.pairwise(cover.first.tolist()):
        expected = best_with_free_nodes(mrf, labels, cover.nodes[first:end])
        for step in range(first, end):  # a sweep may be cut anywhere
            sweep_trees(
                solver.graph, forest, whole, solver.guide, True, labels, solver.scratch, step, step + 1
            )
        assert mrf.energy(labels) == pytest.approx(expected)


def test_the_first_iteration_forgets_the_start():
    mrf = naive.random_grid(0, (20, 20), sg.potts(3, 9))
    one, other = (next(sg.iterate(mrf, "sgga", init=np.full((20, 20), label))).labels for label in (0, 2))
    assert np.array_equal(one, other)


def test_precision_follows_the_range_of_the_costs():
    unary = np.random.default_rng(0).random((6, 6, 3))
    seeded = np.where(unary > 0.9, np.inf, unary)
    for factor in (1e-50, 1, 1e50):
        assert BandEdges(naive.soften(sg.MRF.grid(factor * seeded, sg.potts(3, factor)))).dtype == np.float32
    assert BandEdges(sg.MRF.grid(unary, sg.potts(3, 1e7))).dtype == np.float64
    ordered = np.where(np.tri(3, k=-1), np.inf, sg.potts(3, 0.3))
    assert BandEdges(naive.soften(sg.MRF.grid(np.tile(unary, (20, 20, 1)), ordered))).dtype == np.float64


def test_the_estimate_of_work_follows_what_makes_a_run_slow():
    def grid(side, table):
        return sg.MRF.grid(np.zeros((side, side, len(table))), table)

    potts = grid(64, sg.potts(32))
    work = sgga_work(potts)
    assert 3 * work < sgga_work(grid(128, sg.potts(32))) <= 4 * work
    assert sgga_work(grid(64, TABLES["asymmetric"](32))) > 2 * work
    assert sgga_work(sg.MRF(potts.unary, potts.edges[1:], sg.potts(32))) > 3 * work  # no grid, so no bands
    assert sgga_work(potts, rho=0.5) < work / 3

"""The scanline step: against brute force, and the vector kernel against plain code."""

import itertools

import naive
import numba
import numpy as np
import pytest

import sgga_core as sg
from sgga_core.kernels import subgraph
from sgga_core.kernels.forms import min_convolve, recognise_forms
from sgga_core.layouts.bands import Bands
from sgga_core.layouts.grid import GridCosts
from sgga_core.layouts.scanlines import DIRECTIONS, PathLines, Scanlines, _grid_paths, _path_covers
from sgga_core.model.lattice import grid_edges

pytestmark = pytest.mark.kernels

TABLES = {
    "potts": lambda size: sg.potts(size, 7),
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
    costs, chain = [mrf.unary[node].copy() for node in nodes], {}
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


def kept_edges(mrf, key, threshold):
    kept = np.empty(mrf.n_edges, np.float32)
    subgraph.thin(
        np.arange(mrf.n_edges, dtype=np.int32), np.ones_like(kept), np.arange(1), key, threshold, kept
    )
    return kept > 0


def best_with_free_nodes(mrf, labels, nodes):
    trial, lowest = labels.copy(), np.inf
    for choice in itertools.product(*(range(mrf.n_labels[node]) for node in nodes)):
        trial[nodes] = choice
        lowest = min(lowest, mrf.energy(trial))
    return lowest


def wide_grid(seed, shape, n_labels, reach):
    """A grid on which every pixel touches all within `reach`, each edge with its own asymmetric table."""
    rng = np.random.default_rng(seed)
    offsets = [o for o in itertools.product(range(reach + 1), range(-reach, reach + 1)) if o > (0, 0)]
    edges = np.concatenate([grid_edges(shape, offset).reshape(-1, 2) for offset in offsets])
    tables, weights = rng.integers(0, 9, (len(edges), n_labels, n_labels)), rng.integers(-1, 3, len(edges))
    return sg.MRF(rng.integers(0, 30, (np.prod(shape), n_labels)), edges, tables, weights, shape=shape)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("size", [1, 2, 5, 60])
def test_a_message_equals_the_minimum_over_the_table(name, size):
    mrf = sg.MRF(np.zeros((2, size)), [(0, 1)], TABLES[name](size), [1.5])
    costs, out = np.random.default_rng(0).uniform(0, 50, size), np.empty(size)
    for source, table in enumerate([mrf.edge_table(0), mrf.edge_table(0).T]):
        min_convolve_from_python(mrf.terms, recognise_forms(mrf.terms), source, costs, out)
        assert out == pytest.approx((costs[:, None] + table).min(axis=0))


@pytest.mark.parametrize(
    ("table", "power", "truncation"),
    [
        (sg.potts(6, 0.3) + 2, 2, 1),
        (sg.truncated_linear(9, weight=2, truncation=3.5), 1, 3.5),
        (sg.truncated_quadratic(9, weight=0.1, truncation=20).astype(np.float32), 2, 20),
        (sg.truncated_quadratic(9), 2, 64),
        (sg.potts(4, -1), 0, 1),
        (sg.potts(4) + 1e-4 * np.tri(4, k=-2), 0, 1),
    ],
)
def test_forms_are_recognised_from_the_values(table, power, truncation):
    forms = recognise_forms(sg.MRF(np.zeros((2, len(table))), [(0, 1)], table).terms)
    assert (forms.power[0], forms.truncation[0]) == (power, pytest.approx(truncation))


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(("shape", "n_labels"), SIZES)
def test_a_sweep_agrees_with_plain_code(name, shape, n_labels):
    connectivity = 8 if n_labels == 9 else 4
    mrf = naive.random_grid(1, shape, TABLES[name](n_labels), connectivity)
    costs, kept = GridCosts(mrf), kept_edges(mrf, 5, 2**31)
    edge_at = np.reshape(costs.edge_at, (-1, mrf.n_nodes))
    drawn, kept_in_bands = np.ones(edge_at.shape, np.float32), kept.copy()
    subgraph.thin(
        np.arange(mrf.n_nodes, dtype=np.int32),
        drawn.flatten(),
        np.arange(len(drawn)),
        5,
        2**31,
        drawn.ravel(),
    )
    kept_in_bands[edge_at[edge_at >= 0]] = drawn[edge_at >= 0]
    for columns, backwards in ((False, False), (True, True), (True, False)):
        lines = np.arange(mrf.n_nodes).reshape(shape)
        lines = lines.T if columns else lines
        bands = Bands(costs, columns, 16)
        for family, depth in ((bands, bands.depth), (PathLines(mrf, _grid_paths(mrf, columns)), len(lines))):
            labels = np.random.default_rng(2).integers(n_labels, size=mrf.n_nodes, dtype=np.int32)
            expected = labels.copy()
            family.sweep(labels, backwards, 5, 2**31, False)
            for line in sorted(range(len(lines)), key=lambda i: i % depth, reverse=backwards):  # noqa: B023
                plain_line_step(mrf, expected, list(lines[line]), kept_in_bands if family is bands else kept)
            assert np.array_equal(labels, expected)


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_a_subgraph_keeps_the_asked_share_anew_each_time(share):
    mrf, rng = naive.random_grid(0, (100, 100), sg.potts(2)), np.random.default_rng(0)
    first, second = (kept_edges(mrf, *subgraph.draw(share, rng)) for _ in range(2))
    tolerance = 0.015 if 0 < share < 1 else 0
    assert first.mean() == pytest.approx(share, abs=tolerance)
    assert (first & second).mean() == pytest.approx(share**2, abs=tolerance)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("reach", [1, 2])
def test_one_line_is_solved_exactly(seed, reach):
    shape = [(1, 7), (7, 1), (1, 2)][seed % 3]
    mrf = wide_grid(seed, shape, 2 + seed % 2, reach)
    labels, rng = np.zeros(mrf.n_nodes, np.int32), np.random.default_rng(0)
    Scanlines(mrf, rng).sweep(labels, "down" if shape[0] == 1 else "right", 1, rng)
    assert mrf.energy(labels) == naive.optimum(mrf)


@pytest.mark.parametrize("bands", [1, 3, 16])
@pytest.mark.parametrize("reach", [1, 2, 3])
def test_no_sweep_of_the_whole_graph_raises_the_energy(reach, bands):
    mrf, rng = wide_grid(reach, (53, 11), 3, reach), np.random.default_rng(0)
    lines, labels = Scanlines(mrf, rng, bands), mrf.cheapest_labels().ravel()
    energies = [mrf.energy(labels)]
    for direction in DIRECTIONS * 3:
        lines.sweep(labels, direction, 1, rng)
        energies.append(mrf.energy(labels))
    assert (np.diff(energies) <= 0).all()
    assert energies[-1] < energies[0]


@pytest.mark.parametrize("method", ["sgga", "block_icm"])
@pytest.mark.parametrize("reach", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_no_row_or_column_improves_the_result(method, reach, seed):
    mrf = wide_grid(seed, (5, 4), 3, reach)
    result, nodes = sg.solve(mrf, method, seed=seed), np.arange(20).reshape(5, 4)
    for line in [*nodes, *nodes.T]:
        assert best_with_free_nodes(mrf, result.labels.ravel(), line) == result.energy


def test_skipping_settled_lines_leaves_none_to_improve():
    mrf = naive.random_grid(3, (70, 40), sg.potts(4, 15))
    result, nodes = sg.solve(mrf, "block_icm"), np.arange(mrf.n_nodes).reshape(mrf.shape)
    for line in [*nodes, *nodes.T]:
        labels = result.labels.ravel().copy()
        plain_line_step(mrf, labels, list(line), np.ones(mrf.n_edges))
        assert mrf.energy(labels) == result.energy


@pytest.mark.parametrize("seed", range(30))
def test_paths_cover_any_graph_and_each_is_solved_exactly(seed):
    mrf, rng = naive.soften(naive.random_model(seed, infinite=0.2 * (seed % 2))), np.random.default_rng(seed)
    family = PathLines(mrf, _path_covers(mrf, rng)[seed % 2])
    assert sorted(family.paths.nodes) == list(range(mrf.n_nodes))
    labels = mrf.cheapest_labels().ravel()
    paths = family.paths
    for first, end in itertools.pairwise(paths.first):
        expected = best_with_free_nodes(mrf, labels, paths.nodes[first:end])
        family.paths = paths._replace(first=np.array([first, end]))
        family.sweep(labels, False, 0, subgraph.ALL, False)
        assert mrf.energy(labels) == pytest.approx(expected)


def test_the_first_iteration_forgets_the_start():
    mrf = naive.random_grid(0, (20, 20), sg.potts(3, 9))
    one, other = (next(sg.iterate(mrf, "sgga", init=np.full((20, 20), label))).labels for label in (0, 2))
    assert np.array_equal(one, other)


def test_precision_follows_the_range_of_the_costs():
    unary = np.random.default_rng(0).random((6, 6, 3))
    seeded = np.where(unary > 0.9, np.inf, unary)
    for factor in (1e-50, 1, 1e50):
        assert GridCosts(naive.soften(sg.MRF.grid(factor * seeded, sg.potts(3, factor)))).dtype == np.float32
    assert GridCosts(sg.MRF.grid(unary, sg.potts(3, 1e7))).dtype == np.float64
    ordered = np.where(np.tri(3, k=-1), np.inf, sg.potts(3, 0.3))
    assert GridCosts(naive.soften(sg.MRF.grid(np.tile(unary, (20, 20, 1)), ordered))).dtype == np.float64

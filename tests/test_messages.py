"""TRW-S and belief propagation: both kernels against plain code."""

import naive
import numpy as np
import pytest
from test_scanlines import SIZES, TABLES, wide_grid

import sgga_core as sg
from sgga_core.layouts.grid import GridCosts
from sgga_core.layouts.messages import GraphMessages, GridMessages

pytestmark = pytest.mark.kernels


def plain_trws(mrf, iterations, reweighted=True):
    """The bound of each pass, and the labeling of the last."""
    tables = {}
    for edge in np.flatnonzero(mrf.weights):
        p, q = mrf.edges[edge]
        tables.setdefault(p, {})[q], tables.setdefault(q, {})[p] = (
            mrf.edge_table(edge),
            mrf.edge_table(edge).T,
        )
    messages = {(p, q): np.zeros(mrf.max_labels) for p in tables for q in tables[p]}
    bounds, labels = [], np.zeros(mrf.n_nodes, int)
    for sign in [-1, 1] * iterations:
        bound = mrf.constant
        for p in range(mrf.n_nodes)[::sign]:
            around = tables.get(p, {})
            later = [q for q in around if sign * q > sign * p]
            known = (messages[q, p] if q in later else around[q][:, labels[q]] for q in around)
            labels[p] = (mrf.unary[p] + sum(known)).argmin()
            belief = mrf.unary[p] + sum(messages[q, p] for q in around)
            bound += belief.min()
            share = 1 / max(len(later), len(around) - len(later), 1) if reweighted else 1
            for q in later:
                message = ((share * (belief - belief.min()) - messages[q, p])[:, None] + around[q]).min(
                    axis=0
                )
                messages[p, q], bound = message - message.min(), bound + message.min()
        bounds.append(bound)
    return bounds, labels


def run(messages, mrf, iterations):
    bounds, labels = [], np.zeros(mrf.n_nodes, np.int32)
    for _ in range(iterations):
        messages.inward()
        bounds.append(messages.outward(labels))
    return bounds, labels


def without_ties(mrf):
    """Costs too gentle for the kernels to cut off a label, and with no two labelings alike."""
    unary = np.random.default_rng(0).uniform(0, 3, mrf.unary.shape)
    return mrf.with_costs(unary, mrf.weights / 8, mrf.tables.values)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(("shape", "n_labels"), SIZES)
def test_the_vector_kernel_keeps_raster_order(name, shape, n_labels):
    mrf = without_ties(naive.random_grid(1, shape, TABLES[name](n_labels), 8 if n_labels == 6 else 4))
    bounds, labels = run(GridMessages(GridCosts(mrf), True), mrf, 2)
    expected_bounds, expected_labels = plain_trws(mrf, 2)
    assert bounds == pytest.approx(expected_bounds[1::2], rel=1e-5, abs=1e-4)
    assert mrf.energy(labels) == pytest.approx(mrf.energy(expected_labels))


@pytest.mark.parametrize("reweighted", [True, False])
@pytest.mark.parametrize("reach", [1, 2, 3])
def test_both_kernels_on_wide_neighbourhoods(reach, reweighted):
    mrf = without_ties(wide_grid(reach, (35, 6), 3, reach))
    mrf = mrf.with_costs(mrf.unary, np.where(mrf.weights == 0, 0.1, mrf.weights), mrf.tables.values)
    expected_bounds, expected_labels = plain_trws(mrf, 1 + reweighted, reweighted)
    for first, messages in enumerate(
        [GraphMessages(mrf, reweighted), GridMessages(GridCosts(mrf), reweighted)]
    ):
        bounds, labels = run(messages, mrf, 1 + reweighted)
        assert bounds == pytest.approx(expected_bounds[first::2], rel=1e-4)
        assert np.array_equal(labels, expected_labels)


@pytest.mark.parametrize("method", ["trws", "bp"])
@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (3, 3)])
def test_one_iteration_solves_a_grid_that_is_a_forest(method, shape):
    unary = np.random.default_rng(0).integers(0, 9, (*shape, 3))
    mrf = sg.MRF.grid(unary, TABLES["asymmetric"](3), (1, 0 if shape == (3, 3) else 1))
    assert sg.solve(mrf, method, iterations=1).energy == naive.optimum(mrf)


@pytest.mark.parametrize("seed", range(20))
def test_the_bound_rises_and_stays_below_the_optimum_on_grids(seed):
    rng = np.random.default_rng(seed)
    table = np.where(rng.random((3, 3)) < 0.2 * (seed % 2) * (1 - np.eye(3)), np.inf, rng.random((3, 3)))
    mrf = sg.MRF.grid(rng.random((3, 3, 3)), table, connectivity=4 + 4 * (seed % 3 == 0))
    result = sg.solve(mrf, "trws")
    assert result.lower_bound <= naive.optimum(mrf) + 1e-12
    assert result.lower_bound > 0.5 * naive.optimum(mrf)

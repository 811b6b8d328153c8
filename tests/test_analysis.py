"""What the analysis says of a model, and the layouts that are made from it, against the tables themselves."""

import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core.model.factors import factor_costs
from sgga_core.model.forms import GENERAL, LINEAR, QUADRATIC
from sgga_core.model.rows import lay_out_rows
from sgga_core.model.table_layout import edge_views, lay_out_tables
from sgga_core.model.tables import TablePool
from sgga_core.runtime import jit

pytestmark = pytest.mark.kernels
INF = np.inf
NEAR_POTTS = sg.potts(4) + np.diag([0, 0.001, 0], 1)
TABLES = {  # each with its power, scale and truncation, and whether it is a metric
    "potts": (sg.potts(4, 2) + 1, (QUADRATIC, 2, 1), True),
    "repelling": (sg.potts(4, -2), (QUADRATIC, -2, 1), False),
    "all equal": (sg.potts(4, INF), (QUADRATIC, INF, 1), True),
    "all different": (np.where(np.eye(4), INF, 0), (QUADRATIC, -INF, 1), False),
    "linear": (sg.truncated_linear(4, weight=3, truncation=2.5), (LINEAR, 3, 2.5), True),
    "quadratic": (sg.truncated_quadratic(4, truncation=5), (QUADRATIC, 1, 5), False),
    "root": (np.sqrt(sg.truncated_linear(4)), (GENERAL, 0, 1), True),
    "near potts": (NEAR_POTTS, (GENERAL, 0, 1), True),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_recognised(name):
    table, form, is_metric = TABLES[name]
    pool = TablePool.of([np.zeros((2, 3)), table])
    assert tuple(part[1] for part in pool.forms[:3]) == form
    assert pool.is_metric(1) == is_metric
    assert pool.forms.is_symmetric.tolist() == [False, name != "near potts"]
    assert pool.forms.has_infinity[1] == np.isinf(table).any()


def formed_model(seed):
    rng, tables = np.random.default_rng(seed), [table for table, *_ in TABLES.values()]
    index = rng.integers(len(tables), size=9)
    weights = np.where([np.isinf(tables[t]).any() for t in index], 1, rng.integers(-2, 3, 9))
    edges = [(node, node + 1) for node in range(9)]
    return sg.MRF(rng.random((10, 4)), edges, tables, weights, table_index=index)


@pytest.mark.parametrize("row_multiple", [1, 16])
@pytest.mark.parametrize("seed", range(20))
def test_views_hold_the_edges_costs(seed, row_multiple):
    mrf = formed_model(seed) if seed % 2 else naive.random_model(seed, infinite=0.05 * (seed % 4))
    layout = lay_out_tables(mrf, np.float64, 0.5, row_multiple)
    least, _ = mrf.analysis.factor_ranges(slice(None))
    for edge, (first, weight) in enumerate(zip(*edge_views(layout, mrf), strict=True)):
        expected = 0.5 * (mrf.edge_table(edge) - least[edge])
        assert weight >= 0
        for view, table in zip(layout.views[first : first + 2], (expected, expected.T), strict=True):
            a, b = np.indices(table.shape)
            entries = layout.entries[view["start"] + a * view["stride"] + b] if weight else 0 * a
            assert weight * entries == pytest.approx(table)
            if weight and view["power"] != GENERAL and view["unit"] > 0 and view["cap"] < INF:
                assert entries == pytest.approx(
                    np.minimum(view["unit"] * abs(a - b) ** view["power"], view["cap"])
                )
            elif weight and view["power"] != GENERAL:
                assert np.array_equal(entries, np.where((a == b) == (view["unit"] < 0), view["cap"], 0))


@pytest.mark.parametrize("seed", range(10))
def test_rows_and_factors_hold_the_energy(seed):
    mrf, rng = naive.random_model(seed), np.random.default_rng(seed)
    labels, rows = rng.integers(mrf.n_labels, dtype=np.int32), lay_out_rows(mrf, np.float64, 2)
    views, nodes = rows.views[rows.link_view], np.arange(mrf.n_nodes).repeat(np.diff(rows.first_link))
    on_links = (
        rows.weight * rows.entries[views["start"] + labels[nodes] * views["stride"] + labels[rows.neighbour]]
    )
    excess = (rows.unary[mrf.first_cost[:-1] + labels].sum() + on_links.sum() / 2) / 2
    assert mrf.constant + mrf.analysis.least_energy + excess == pytest.approx(naive.energy(mrf, labels))
    expected = [mrf.edge_table(e)[labels[p], labels[q]] for e, (p, q) in enumerate(mrf.edges)]
    assert factor_costs(mrf.factor_terms, np.arange(mrf.n_edges), labels) == pytest.approx(expected)


def test_only_costs_far_above_the_others_are_constraints():
    unary = np.random.default_rng(0).random((30, 30, 3))
    plain = sg.MRF.grid(unary, sg.potts(3, 5))
    assert plain.analysis.constraint_cost > 5
    assert 1 < sg.MRF.grid(unary, sg.potts(3, 1000)).analysis.constraint_cost < 1000
    labels = np.zeros(900, np.int32)
    unary[7, 7, 0] = 1e6
    broken = sg.MRF.grid(unary, sg.potts(3, 5))
    assert broken.analysis.size(labels) == pytest.approx(plain.analysis.size(labels), abs=1)


@pytest.mark.parametrize("seed", range(20))
def test_a_forest_is_ordered_and_a_cycle_is_not(seed):
    mrf = naive.random_model(seed, max_nodes=9, tree=seed % 2)
    edges = mrf.edges[mrf.weights != 0]
    incidence = np.eye(mrf.n_nodes)[edges[:, 0]] - np.eye(mrf.n_nodes)[edges[:, 1]]
    has_cycle = len(edges) > 0 and np.linalg.matrix_rank(incidence) < len(edges)
    order = mrf.analysis.forest_order
    assert (order is None) == has_cycle
    if order is not None:
        children = np.argsort(order)[edges].max(axis=1)
        assert sorted(order) == list(range(mrf.n_nodes)) and len(set(children)) == len(edges)


def test_a_lazy_kernel_is_interpreted_until_its_input_is_large(monkeypatch):
    monkeypatch.setattr(jit, "INTERPRETED_SECONDS", np.inf)

    @jit.lazy_kernel
    def total(values):
        return values.sum()

    total.compiled._cache.disable()
    assert total(np.ones(3)) == 3 and not total.compiled.overloads
    assert total(np.ones(10**5)) == 10**5 and total.compiled.overloads

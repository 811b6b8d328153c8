"""TRW-S: both kernels against plain code, and its bound against exact optima."""

import naive
import numpy as np
import pytest
from test_scanlines import SIZES, TABLES, wide_grid

import sgga_core as sg
from sgga_core.messages import wiring
from sgga_core.messages.trws_messages import Messages
from sgga_core.model import blocks
from sgga_core.model.diagonals import diagonals_of
from sgga_core.model.preparation import prepare
from sgga_core.model.submodels import condition
from sgga_core.runtime.context import Context

pytestmark = pytest.mark.kernels


def plain_trws(mrf, iterations, order=None, boost=1):
    """The bound of each pass, which holds for the inward ones, and the labeling of the last."""
    tables = {}
    for edge in np.flatnonzero(mrf.weights):
        p, q = mrf.edges[edge]
        tables.setdefault(p, {})[q] = mrf.edge_table(edge)
        tables.setdefault(q, {})[p] = mrf.edge_table(edge).T
    messages = {(p, q): np.zeros(mrf.n_labels[q]) for p in tables for q in tables[p]}
    bounds, labels = [], np.zeros(mrf.n_nodes, int)
    order = np.arange(mrf.n_nodes) if order is None else order
    place = np.argsort(order)
    for sign in [-1, 1] * iterations:
        bound = mrf.constant
        for p in order[::sign]:
            around, own = tables.get(p, {}), mrf.unary[p, : mrf.n_labels[p]]
            later = [q for q in around if sign * place[q] > sign * place[p]]
            known = (messages[q, p] if q in later else around[q][:, labels[q]] for q in around)
            labels[p] = (own + sum(known)).argmin()
            belief = own + sum(messages[q, p] for q in around)
            bound += belief.min()
            n_lower, proves = sum(q < p for q in around), sign < 0 and boost == 1
            share = min(1, boost / max(n_lower, len(around) - n_lower, len(later) * proves, 1))
            for q in later:
                message = ((share * (belief - belief.min()) - messages[q, p])[:, None] + around[q]).min(
                    axis=0
                )
                messages[p, q], bound = message - message.min(), bound + message.min()
        bounds.append(bound)
    return bounds, labels


def check_against_plain_code(mrf, dtype=np.float32, boost=1):
    messages = Messages(mrf)
    labels = np.zeros(mrf.n_nodes, np.int32)
    bounds = []
    assert messages.is_forest or messages.values.dtype == dtype
    for _ in range(2):
        bounds.append(messages.iterate_with_bound(labels) if boost == 1 else messages.iterate(labels, boost))
    order = np.concatenate([np.arange(block.start, block.stop) for block in messages.wide + messages.seams])
    expected_bounds, expected_labels = plain_trws(mrf, 2, order, boost)
    assert mrf.energy(labels) == pytest.approx(mrf.energy(expected_labels))
    if boost == 1 and not messages.is_forest:
        allowance = 2 * float(np.finfo(dtype).eps) / messages.scale  # for rounding beside the widest edge
        assert bounds == pytest.approx(
            expected_bounds[::2], rel=1e-5 if dtype == np.float32 else 1e-11, abs=1e-4 + allowance
        )


def without_ties(mrf):
    """Gentle costs, with no two labelings alike."""
    unary = np.random.default_rng(0).uniform(0, 3, len(mrf.costs))
    return mrf.with_costs(unary, mrf.weights / 8, mrf.tables.values)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    ("shape", "n_labels"), [*SIZES, ((4, 5), 16), ((4, 5), 21), ((4, 5), 32), ((4, 5), 70)]
)
def test_a_pass_agrees_with_plain_code(name, shape, n_labels):
    check_against_plain_code(
        without_ties(naive.random_grid(1, shape, TABLES[name](n_labels), 8 if n_labels == 6 else 4))
    )


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("n_labels", [3, 40])
def test_a_pass_in_float64_agrees_with_plain_code(name, n_labels):
    mrf = without_ties(naive.random_grid(1, (6, 7), TABLES[name](n_labels)))
    weights = np.where(np.arange(mrf.n_edges) % 20, mrf.weights, 1e6)
    check_against_plain_code(mrf.with_costs(mrf.costs, weights, mrf.tables.values), np.float64)


def steps(*shape):
    """[axis, a, b]: from label b to label a, where labels are the points of a grid."""
    points = np.indices(shape).reshape(len(shape), -1)
    return points[:, :, None] - points[:, None]


@pytest.mark.parametrize(
    "table",
    [
        np.minimum(np.hypot(*steps(7, 7)), 4),
        sg.truncated_linear(70, weight=0.2),
        -sg.truncated_linear(40, truncation=3),
    ],
    ids=["metric", "wide linear", "negative linear"],
)
@pytest.mark.parametrize("signs", [1, -1])
def test_shortcuts_for_many_labels(table, signs):
    mrf = without_ties(naive.random_grid(1, (7, 8), table))
    check_against_plain_code(
        mrf.with_costs(mrf.costs, mrf.weights * float(signs) ** np.arange(mrf.n_edges), mrf.tables.values)
    )


BANDED = {  # with the number of diagonals in each stage
    "flow": (np.minimum(abs(steps(7, 9)).sum(0), 4), [7, 7]),
    "quadratic, in float32": (np.float32(0.3) * np.minimum((steps(7, 7) ** 2).sum(0), 6).astype("f"), [5, 5]),
    "three axes, no cap": ((abs(steps(4, 5, 3)).T * [1, 2, 0.7]).sum(2), [5, 9, 7]),
    "lopsided": (np.minimum(np.maximum(steps(6, 8), -2 * steps(6, 8)).sum(0), 4) + 3, [5, 5]),
    "linear, wide": (np.minimum(abs(steps(70)[0]), 40) / 10, [3] * 6),
    "linear on a long grid": (abs(steps(2, 20)).sum(0) / 5, [3] * 6),
    "two penalties": (np.array([0, 1, 8])[np.minimum(abs(steps(50)[0]), 2)], [3]),
    "angles": (np.minimum(np.minimum(steps(36)[0] % 36, -steps(36)[0] % 36), 3), [9]),
    "a cost for staying": (np.array([2, 0, 5])[np.minimum(abs(steps(33)[0]), 2)], [3]),
    "too wide": (np.minimum(np.hypot(*steps(7, 7)), 4), []),
}


@pytest.mark.parametrize("name", BANDED)
@pytest.mark.parametrize("signs", [1, -1])
def test_messages_along_diagonals(name, signs):
    table, counts = BANDED[name]
    assert [len(stage.offsets) for stage in diagonals_of((table - table.min()).astype(float))] == counts
    mrf = without_ties(naive.random_grid(1, (9, 10), table))
    weights = mrf.weights * float(signs) ** np.arange(mrf.n_edges)
    check_against_plain_code(mrf.with_costs(mrf.costs, weights, mrf.tables.values))


def test_each_edge_finds_the_diagonals_of_its_own_table():
    grid, rng = without_ties(naive.random_grid(1, (6, 7), sg.potts(48))), np.random.default_rng(0)
    tables = [sg.potts(48), BANDED["lopsided"][0], rng.random((48, 48)), BANDED["two penalties"][0][:48, :48]]
    index = rng.integers(4, size=grid.n_edges)
    check_against_plain_code(sg.MRF(grid.unary, grid.edges, tables, grid.weights, table_index=index))


@pytest.mark.parametrize("name", ["flow", "two penalties"])
@pytest.mark.parametrize("n_labels", [7, 40])
def test_a_part_whose_nodes_use_a_corner_of_the_table(name, n_labels):
    table, rng = BANDED[name][0], np.random.default_rng(0)
    grid = without_ties(naive.random_grid(1, (9, 10), table))
    unary = [rng.uniform(0, 3, n_labels if node else len(table)) for node in range(90)]
    mrf = sg.MRF(unary, grid.edges, table, grid.weights)
    check_against_plain_code(condition(mrf, np.arange(1, 90), None))


@pytest.mark.parametrize("boost", [1, 1.7])
@pytest.mark.parametrize("reach", [1, 2, 3])
def test_wide_neighbourhoods_with_a_table_for_each_edge(reach, boost):
    check_against_plain_code(without_ties(wide_grid(reach, (12, 6), 3, reach)), boost=boost)


@pytest.mark.parametrize("seed", range(10))
def test_mixed_label_counts(seed):
    check_against_plain_code(naive.random_model(seed, max_nodes=12, max_labels=40))


def with_odd_nodes(table, n_labels, odd, shape=(12, 3)):
    """A grid whose nodes use a corner of the table. odd: the label counts of some of them."""
    rng = np.random.default_rng(0)
    edges = sg.MRF.grid(np.zeros((*shape, 2)), sg.potts(2)).edges
    unary = [rng.uniform(0, 3, odd.get(node, n_labels)) for node in range(np.prod(shape))]
    return sg.MRF(unary, edges, table, rng.choice([-0.3, 0.4, 1, 1.5], len(edges)))


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("n_labels", [3, 21])
def test_a_few_nodes_with_other_label_counts(name, n_labels, monkeypatch):
    monkeypatch.setattr(wiring, "SHORTEST_RUN", 4)
    mrf = with_odd_nodes(TABLES[name](70) / 8, n_labels, {0: 70, 7: 1, 19: 40, 20: 70, 28: 2})
    _, runs = wiring.width_and_runs(mrf)
    assert sum(run.stop - run.start for run in runs if run.is_short) > mrf.n_nodes / 2
    check_against_plain_code(mrf)


def test_one_node_with_many_labels_takes_only_its_own_memory():
    plain = with_odd_nodes(sg.potts(4), 4, {}, (40, 40))
    odd = with_odd_nodes(sg.potts(1000), 4, {820: 1000}, (40, 40))
    assert len(Messages(odd).values) < 1.25 * (len(Messages(plain).values) + 4 * 1000)  # it has four edges


@pytest.mark.parametrize("n_labels", [4, 8, 21, 32])
@pytest.mark.parametrize(("entries", "cost"), [(([1, 2], [2, 1]), 1.5), ((0, -1), 0.2), ((-1, -1), 3)])
def test_potts_with_a_few_entries_changed(n_labels, entries, cost):
    table = sg.potts(n_labels).astype(float)
    table[entries] = cost
    check_against_plain_code(with_odd_nodes(table, n_labels, {5: 2}, (9, 8)))


def test_float64_closes_the_gap_that_float32_leaves():
    assert sg.solve(sg.datasets.load("ring").mrf, "trws").stopped == "optimal"


@pytest.mark.parametrize(
    "table", [sg.truncated_quadratic(150, truncation=900), sg.truncated_linear(150, truncation=9)]
)
def test_few_of_many_labels_are_worth_sending(table):
    rng = np.random.default_rng(0)
    unary = 40 * np.abs(np.arange(150) - rng.uniform(0, 150, (2, 5, 6, 1))).min(axis=0) ** 1.5
    check_against_plain_code(sg.MRF.grid(unary, table))


@pytest.mark.parametrize("seed", range(6))
def test_a_part_goes_on_from_the_messages_of_the_whole(seed):
    own = (
        naive.random_model(seed, max_nodes=12, max_labels=40)
        if seed
        else naive.random_grid(0, (5, 6), sg.potts(5))
    )
    rows = [np.zeros(3)] * 2 + [own.unary[node, :size] for node, size in enumerate(own.n_labels)]
    tables = [100 * sg.potts(3), *map(own.edge_table, range(own.n_edges))]
    mrf, nodes = (
        sg.MRF(rows, np.r_[[[0, 1]], own.edges + 2], tables),
        np.arange(own.n_nodes, dtype=np.int32) + 2,
    )
    whole, part, alone = (
        Messages(mrf),
        Messages(condition(mrf, nodes, None)),
        Messages(condition(mrf, nodes, None)),
    )
    for messages in whole, alone:
        messages.iterate()
    part.inherit(whole, nodes)
    assert part.iterate_with_bound() == pytest.approx(alone.iterate_with_bound(), rel=1e-5, abs=1e-3)


def test_seams_hardly_slow_the_bound_and_leave_it_true(monkeypatch):
    mrf, bounds = naive.random_grid(1, (140, 3), sg.potts(4, 60)), []
    for least_work in (np.inf, 1):
        monkeypatch.setattr(blocks, "LEAST_WORK", least_work)
        messages = Messages(mrf)
        for _ in range(20):
            messages.iterate()
        bounds.append(messages.iterate_with_bound())
    assert messages.seams and bounds[1] == pytest.approx(bounds[0], rel=1e-3)
    assert bounds[1] <= sg.solve(mrf, time_limit=0.2).energy


def test_momentum_raises_the_bound_sooner():
    mrf = sg.MRF.grid(np.random.default_rng(0).random((60, 60, 5)), sg.potts(5, 0.4))
    highest = sg.solve(mrf, "trws").lower_bound  # after hundreds of iterations
    plain = Messages(mrf)
    for _ in range(35):
        plain.iterate()
    hurried = Messages(mrf)
    bounds = [*hurried.ascend(36), hurried.iterate_with_bound()]
    assert len(bounds) == 6
    assert highest - max(bounds) < (highest - plain.iterate_with_bound()) / 1.5


@pytest.mark.parametrize("seed", range(20))
def test_momentum_leaves_every_bound_true(seed):
    mrf = prepare(naive.random_model(seed, max_nodes=7, max_labels=4)).finite
    messages = Messages(mrf)
    bounds = [*messages.ascend(30), messages.iterate_with_bound()]
    assert Messages(mrf).iterate_with_bound() - 1e-3 <= max(bounds) <= naive.optimum(mrf) + 1e-9


@pytest.mark.parametrize("threads", [1, 3])
def test_blocks_are_one_more_order_of_the_nodes(threads, monkeypatch):
    monkeypatch.setattr(blocks, "LEAST_WORK", 1)
    mrf = without_ties(naive.random_grid(1, (140, 3), TABLES["asymmetric"](3), 8))
    assert (len(Messages(mrf).wide), len(Messages(mrf).seams)) == (4, 3)
    with Context(threads=threads).entered():
        check_against_plain_code(mrf)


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


@pytest.mark.parametrize("seed", range(8))
def test_the_least_costs_of_the_reparametrisation_add_up_to_the_bound(seed, monkeypatch):
    monkeypatch.setattr(blocks, "LEAST_WORK", 1)
    if seed < 2:
        mrf = without_ties(naive.random_grid(seed, (60, 3), TABLES["asymmetric"](3), 8))
    else:
        mrf = naive.random_model(seed, max_nodes=12, max_labels=40)
    messages = Messages(mrf)
    twin = Messages(mrf)
    messages.iterate()
    twin.iterate()
    values, start = messages.reparametrisation()
    unary = [mrf.unary[node, :size].copy() for node, size in enumerate(mrf.n_labels)]
    bound = mrf.constant
    for edge, (p, q) in enumerate(mrf.edges):
        into_p = values[start[edge, 0] :][: mrf.n_labels[p]]
        into_q = values[start[edge, 1] :][: mrf.n_labels[q]]
        unary[p] += into_p
        unary[q] += into_q
        bound += (mrf.edge_table(edge) - into_p[:, None] - into_q).min()
    bound += sum(costs.min() for costs in unary)
    assert bound == pytest.approx(twin.iterate_with_bound(), rel=1e-5, abs=1e-3)

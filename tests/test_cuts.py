"""Max-flow against scipy, and QPBO and fusion against brute force and the LP relaxation."""

import itertools

import naive
import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

import sgga_core as sg
from sgga_core.cuts import proposals
from sgga_core.cuts.binary import as_binary, roof_dual
from sgga_core.cuts.fusion import Fusion
from sgga_core.model import blocks

pytestmark = pytest.mark.kernels


def random_network(seed):
    """With repeated edges, loops, and edges into the source and out of the sink."""
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 80)
    edges = rng.integers(0, n, (rng.integers(0, 8 * n), 2))
    edges[rng.random(len(edges)) < 0.15, 0] = 0
    edges[rng.random(len(edges)) < 0.15, 1] = n - 1
    return edges, rng.integers(0, 20, len(edges)), n


@pytest.mark.parametrize("scale", [1, 0.1, 1e-30, np.pi * 1e30])
def test_max_flow_equals_scipy_and_its_cut_proves_it(scale):
    for seed in range(100):
        edges, whole, n = random_network(seed)
        expected = maximum_flow(csr_array((whole, tuple(edges.T)), shape=(n, n)), 0, n - 1).flow_value
        value, side, flows = sg.max_flow(edges, whole * scale, 0, n - 1)
        assert value / scale == pytest.approx(expected, abs=1e-9)
        assert side[0] and not side[-1]
        assert whole[side[edges[:, 0]] & ~side[edges[:, 1]]].sum() == expected
        assert ((flows >= 0) & (flows <= whole * scale)).all()
        balance = np.bincount(edges[:, 0], flows, n) - np.bincount(edges[:, 1], flows, n)
        assert balance / scale == pytest.approx(np.r_[expected, np.zeros(n - 2), -expected], abs=1e-9)


@pytest.mark.parametrize("large", [np.inf, 1e20])
def test_max_flow_beside_unlimited_edges(large):
    edges = [(0, 1), (1, 2), (2, 3), (3, 4), (1, 4), (0, 3)]
    flow = sg.max_flow(edges, [large, large, 0.25, large, 2, 1], 0, 4)
    assert flow.value == 3.25
    assert flow.flows.tolist() == [2.25, 0.25, 0.25, 1.25, 2, 1]
    assert flow.source_side.tolist() == [True, True, True, False, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([(0, 1)], [-1], 0, 1), "capacity -1"),
        (([(0, 1)], [np.nan], 0, 1), "capacity nan"),
        (([(0, 1)], [1, 2], 0, 1), "one for each edge"),
        (([(0, 1, 2)], [1], 0, 1), r"expected \(m, 2\)"),
        (([(0, -1)], [1], 0, 1), "out of range"),
        (([(0, 10**12)], [1], 0, 1), "out of range"),
        (([(0, 1)], [1], 1, 1), "both node 1"),
        (([(0, 1)], [1], 0.5, 1), "source must be an integer"),
        (([(0, 2), (2, 1)], [np.inf, np.inf], 0, 1), "unbounded"),
    ],
)
def test_max_flow_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        sg.max_flow(*arguments)


def tied_model(seed, scale=1.0, n=9):
    """Small whole costs make many ties, where weak persistencies and rounding matter."""
    rng = np.random.default_rng(seed)
    edges = [pair for pair in itertools.combinations(range(n), 2) if rng.random() < 0.4]
    unary = rng.integers(0, 2, (n, 2)) * rng.integers(2)
    return sg.MRF(scale * unary, edges, scale * rng.integers(0, 3, (len(edges), 2, 2)))


def relaxation(mrf):
    """The optimum of the LP over the local polytope: one variable a node, and one for x_p x_q an edge."""
    n, m = mrf.n_nodes, mrf.n_edges
    cost, constant = np.r_[mrf.unary[:, 1] - mrf.unary[:, 0], np.zeros(m)], mrf.unary[:, 0].sum()
    rows = np.zeros((m, 3, n + m))
    for edge, (p, q) in enumerate(mrf.edges):
        (a, b), (c, d) = mrf.edge_table(edge)
        constant += a
        cost[[p, q, n + edge]] += c - a, b - a, a + d - b - c
        rows[edge][:, [p, q, n + edge]] = [(-1, 0, 1), (0, -1, 1), (1, 1, -1)]
    return constant + linprog(cost, rows.reshape(-1, n + m), np.tile([0, 0, 1], m), bounds=(0, 1)).fun


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: naive.random_model(seed, max_nodes=12, max_labels=2),
        lambda seed: naive.random_model(seed, max_nodes=12, max_labels=2, infinite=0.1),
        tied_model,
        lambda seed: tied_model(seed, 0.1),
    ],
)
def test_qpbo_labels_never_raise_the_energy_of_any_labeling(make):
    for seed in range(200):
        mrf = make(seed)
        labels, bound = sg.qpbo(mrf)
        energies = naive.all_energies(mrf)
        overwritten = energies[tuple(slice(None) if x < 0 else slice(x, x + 1) for x in labels)]
        assert (overwritten <= energies + 1e-9).all()
        assert bound <= energies.min() + 1e-9


def test_qpbo_bound_is_the_lp_relaxation():
    partial = 0
    for seed in range(60):
        mrf = tied_model(seed, n=14)
        labels, bound = sg.qpbo(mrf)
        assert bound == pytest.approx(relaxation(mrf))
        partial += 0 < (labels < 0).sum() < mrf.n_nodes
    assert partial > 10


def test_qpbo_labels_everything_when_its_bound_is_tight():
    """Only weak persistencies can do so where there are several minimisers."""
    tight = [mrf for mrf in map(tied_model, range(200)) if sg.qpbo(mrf).lower_bound == naive.optimum(mrf)]
    assert len(tight) > 50
    for mrf in tight:
        assert mrf.energy(sg.qpbo(mrf).labels) == naive.optimum(mrf)


def test_qpbo_leaves_a_frustrated_triangle_open():
    labels, bound = sg.qpbo(sg.MRF(np.zeros((3, 2)), [(0, 1), (1, 2), (0, 2)], np.eye(2)))
    assert labels.tolist() == [-1, -1, -1] and bound == 0


@pytest.mark.parametrize("large", [np.inf, 1e20])
def test_small_costs_count_beside_forbidding_ones(large):
    mrf = sg.MRF([[0, 0.5], [0, 0.25], [0.5, 0]], [(0, 1), (1, 2)], [[large, 0], [0, large]])
    labels, bound = sg.qpbo(mrf)
    assert labels.tolist() == [1, 0, 1] and bound == 0.5
    assert sg.fuse(mrf, [0, 0, 0], [1, 1, 1]).tolist() == [1, 0, 1]


@pytest.mark.parametrize("infinite", [0, 0.15])
@pytest.mark.parametrize("tree", [False, True])
def test_fusion_beats_both_and_is_exact_on_trees(infinite, tree):
    for seed in range(150):
        mrf, rng = naive.random_model(seed, tree=tree, infinite=infinite), np.random.default_rng(seed)
        a, b = rng.integers(mrf.n_labels), rng.integers(mrf.n_labels)
        fused = sg.fuse(mrf, a, b)
        assert ((fused == a) | (fused == b)).all()
        assert mrf.energy(fused) <= min(mrf.energy(a), mrf.energy(b))
        if tree:
            assert mrf.energy(fused) == pytest.approx(naive.all_energies(mrf)[np.ix_(*np.c_[a, b])].min())


@pytest.mark.parametrize("table", [9 * sg.potts(6), sg.truncated_linear(6, weight=4)])
def test_a_kept_graph_gives_the_same_moves_as_a_new_one(table):
    mrf = naive.random_grid(0, (20, 25), table)
    rng = np.random.default_rng(0)
    fusion = Fusion(mrf)
    labels = mrf.cheapest_labels().ravel()
    total = 0
    for turn, alpha in enumerate([*range(6)] * 4):
        disturbed = rng.integers(mrf.n_nodes, size=5)
        labels[disturbed] = rng.integers(6, size=5)
        proposal = proposals.constant(mrf, labels, alpha)
        before = mrf.energy(labels)
        expected = labels.copy()
        Fusion(mrf).fuse(expected, proposal)
        gain = fusion.fuse(labels, proposal, key=alpha if turn % 5 else None)
        assert np.array_equal(labels, expected)
        assert gain == before - mrf.energy(labels)
        total += gain
    assert total > 0


def test_fusion_on_any_tables_reports_its_gain_and_ends_below_both():
    n_beyond_qpbo = 0
    for seed in range(100):
        mrf = tied_model(seed, n=30)
        rng = np.random.default_rng(seed)
        fusion = Fusion(mrf)
        for _ in range(3):
            labels, proposal = rng.integers(2, size=(2, mrf.n_nodes), dtype=np.int32)
            before = mrf.energy(labels)
            plain_gain = Fusion(mrf, qpbo_only=True).fuse(labels.copy(), proposal)
            gain = fusion.fuse(labels, proposal, key="rival")
            assert gain == before - mrf.energy(labels) >= plain_gain
            assert mrf.energy(labels) <= mrf.energy(proposal)
            n_beyond_qpbo += gain > plain_gain
    assert n_beyond_qpbo > 5


def test_fusion_cuts_a_frustrated_graph_on_which_qpbo_decides_nothing():
    mrf = sg.MRF(np.zeros((5, 2)), [(p, (p + 1) % 5) for p in range(5)], np.eye(2))
    labels = np.zeros(5, np.int32)
    assert Fusion(mrf, qpbo_only=True).fuse(labels, 1 - labels) == 0
    assert Fusion(mrf).fuse(labels, 1 - labels) == 4


def test_shifted_proposals_minimise_a_convex_model():
    rng = np.random.default_rng(0)
    levels = np.arange(5)
    edges = list(itertools.combinations(range(6), 2))
    for _ in range(10):
        offsets = rng.normal(0, 2, (len(edges), 1, 1))
        unary = (levels - rng.uniform(0, 4, (6, 1))) ** 2
        mrf = sg.MRF(unary, edges, (levels[:, None] - levels - offsets) ** 2)
        fusion = Fusion(mrf)
        labels = np.zeros(6, np.int32)
        while any(fusion.fuse(labels, proposals.shifted(mrf, labels, step), step) for step in (1, -1)):
            pass
        assert mrf.energy(labels) == pytest.approx(naive.optimum(mrf))


@pytest.mark.parametrize("n_seeds", [(3, 40), (40, 3), (2000, 2000)])
def test_a_cut_in_blocks_equals_scipy_on_any_number_of_threads(n_seeds, monkeypatch):
    """The seeds of either label may be the fewer, which decides the direction of the search."""
    monkeypatch.setattr(blocks, "LEAST_WORK", 1)
    rng = np.random.default_rng(0)
    unary = np.zeros((150, 30, 2), int)
    for label, count in enumerate(n_seeds):
        unary[rng.integers(150, size=count), rng.integers(30, size=count), label] = 50
    mrf = sg.MRF.grid(unary, sg.potts(2), [rng.integers(9, size=shape) for shape in ((150, 29), (149, 30))])
    n = mrf.n_nodes
    nodes = np.arange(n)
    arcs = np.r_[mrf.edges, mrf.edges[:, ::-1], np.c_[np.full(n, n), nodes], np.c_[nodes, np.full(n, n + 1)]]
    capacities = np.r_[mrf.weights, mrf.weights, mrf.unary[:, 1], mrf.unary[:, 0]].astype(int)
    expected = maximum_flow(csr_array((capacities, tuple(arcs.T)), shape=(n + 2, n + 2)), n, n + 1).flow_value

    def one_cut(mrf, labels, rng):
        yield roof_dual(mrf, as_binary(mrf))[0]

    one, two = (sg.solve(mrf, one_cut, threads=threads) for threads in (1, 2))
    assert one.energy == expected
    assert np.array_equal(one.labels, two.labels)


def test_a_label_that_no_edge_can_pay_for_is_not_viable():
    mrf = sg.MRF([[0, 1, 1.5], [9, 0, 0.5]], [(0, 1)], sg.potts(3))
    assert np.array_equal(as_binary(mrf), [[0, 1], [1, 2]])
    assert as_binary(sg.MRF(mrf.unary, [(0, 1)], 2 * sg.potts(3))) is None


def test_bad_models_and_labelings_are_refused():
    mrf = sg.MRF(np.zeros((2, 3)), [(0, 1)], sg.potts(3))
    with pytest.raises(ValueError, match="binary"):
        sg.qpbo(mrf)
    with pytest.raises(ValueError, match="expected an MRF"):
        sg.qpbo(np.zeros((2, 2)))
    with pytest.raises(ValueError, match=r"b\[1\] is 3"):
        sg.fuse(mrf, [0, 0], [0, 3])

"""Belief propagation against plain code and brute force."""

import itertools

import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core.messages.beliefs import Beliefs, decode
from sgga_core.messages.propagation import Propagation
from sgga_core.messages.sum_product import propagate
from sgga_core.model.rows import lay_out_rows
from sgga_core.runtime.context import Context

pytestmark = pytest.mark.kernels
TABLES = {
    "potts": sg.potts,
    "repelling": lambda n: sg.potts(n, -1),
    "band": lambda n: sg.truncated_quadratic(n, weight=0.1, truncation=9),
    "wide band": lambda n: sg.truncated_linear(n, weight=0.1, truncation=30),
    "dense": lambda n: np.random.default_rng(n).random((n, n)),
}


def plain_beliefs(mrf, by_axis, damping, iterations):
    tables = {(p, q): mrf.edge_table(e) for e, (p, q) in enumerate(mrf.edges)}
    tables |= {(q, p): table.T for (p, q), table in tables.items()}
    messages = {link: np.zeros(mrf.max_labels) for link in tables}

    def belief(p):
        return mrf.unary[p] + sum(message for (_, to), message in messages.items() if to == p)

    def turn(link):
        steps = np.subtract(*(np.unravel_index(end, mrf.shape) for end in link))
        return -np.flatnonzero(steps)[0] * by_axis, link[0] < link[1], link[0] * np.sign(link[1] - link[0])

    for p, q in sorted(tables, key=turn) * iterations:
        fresh = ((belief(p) - messages[q, p])[:, None] + tables[p, q]).min(axis=0)
        messages[p, q] = damping * messages[p, q] + (1 - damping) * (fresh - fresh.min())
    return np.array([belief(p) for p in range(mrf.n_nodes)])


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(("by_axis", "damping"), [(False, 0.0), (True, 0.0), (True, 0.6)])
@pytest.mark.parametrize(("shape", "connectivity"), [((3, 4, 3), 8), ((3, 3, 40), 4), ((2, 2, 3, 17), 6)])
def test_beliefs_are_those_of_plain_code(name, by_axis, damping, shape, connectivity):
    rng = np.random.default_rng(0)
    mrf = sg.MRF.grid(4 * rng.random(shape), TABLES[name](shape[-1]), connectivity=connectivity)
    mrf = mrf.with_costs(mrf.costs, rng.choice([-0.5, 0, 1, 2], mrf.n_edges), mrf.tables.values)
    messages = Propagation(mrf, lay_out_rows(mrf, np.float64, 1), summing=False, by_axis=by_axis)
    for _ in range(3):
        messages.iterate(damping, 0.0)
    expected = plain_beliefs(mrf, by_axis, damping, 3)
    odds = np.exp(-expected)
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(Beliefs(messages).probabilities, probabilities.ravel())
    assert decode(messages)[1].tolist() == expected.argmin(axis=1).tolist()


@pytest.mark.parametrize("seed", range(6))
def test_the_edge_beliefs_of_a_tree_are_exact(seed):
    rng = np.random.default_rng(seed)
    sizes = [2, 18, 3, 3, 1]
    edges = [(1, 0), (1, 2), (2, 3), (2, 4), (0, 3)]  # the last has weight 0
    tables = [rng.random((sizes[p], sizes[q])) for p, q in edges]
    tables[1][:9, 0] = np.inf
    tables[2] = sg.potts(3)
    mrf = sg.MRF([rng.random(size) for size in sizes], edges, tables, [-1, 2, (-1) ** seed, 1, 0])
    labelings = np.array(list(itertools.product(*map(range, sizes))))
    odds = np.exp([-mrf.energy(labels) / 0.7 for labels in labelings])
    expected = []
    for edge, ends in enumerate(mrf.edges):
        joint = np.zeros(mrf.n_labels[ends])
        np.add.at(joint, tuple(labelings[:, ends].T), odds / odds.sum())
        if mrf.weights[edge] == 0:  # to BP that is no edge, so its ends count as independent
            joint = np.outer(joint.sum(axis=1), joint.sum(axis=0))
        expected.append(joint.ravel())
    _, beliefs = propagate(mrf, 0.7, Context())
    np.testing.assert_allclose(beliefs.edge_probabilities(), np.concatenate(expected), atol=1e-12)


@pytest.mark.parametrize(("coupling", "agree"), [(0.3, True), (3, False), (np.inf, False)])
def test_two_starts_disagree_only_under_strong_coupling(coupling, agree):
    mrf = sg.MRF.grid(np.zeros((6, 6, 2)), [[0, coupling], [coupling, 0]])
    starts = [np.full(36, label, np.int32) for label in (0, 1)]
    first, second = (propagate(mrf, 1, Context(), start=start)[0].probabilities[..., 0] for start in starts)
    assert first == pytest.approx(0.5 if agree else 1, abs=0.01)
    assert second == pytest.approx(0.5 if agree else 0, abs=0.01)


def test_ties_on_a_tree_are_broken_together():
    chain = sg.MRF(np.zeros((50, 2)), np.c_[np.arange(49), np.arange(1, 50)], np.eye(2))
    result = sg.solve(chain, "bp")
    assert (result.energy, result.iterations) == (0, 1)


def test_the_default_finds_the_damping_that_a_blur_needs():
    mrf = sg.datasets.blurred("white_rook", size=32).mrf
    undamped, damped, default = (sg.solve(mrf, "bp", damping=damping) for damping in (0, 0.9, None))
    assert default.energy <= damped.energy < 0.8 * undamped.energy


def test_rows_and_columns_come_first_and_solve_the_ring_at_once():
    mrf = sg.datasets.load("ring").mrf
    energies = [
        sg.solve(mrf, "bp", iterations=3, schedule=s).energy for s in (None, "rows_and_columns", "sequential")
    ]
    assert energies[0] == energies[1] == pytest.approx(484.590667)
    assert energies[2] > energies[1] + 1


@pytest.mark.parametrize(
    "bad", [{"damping": 1}, {"damping": -1}, {"schedule": "rows"}, {"schedule": "rows_and_columns"}]
)
def test_bad_options_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        sg.solve(naive.random_model(1), "bp", **bad)


@pytest.mark.parametrize("seed", range(4))
def test_the_default_tries_both_schedules(seed):
    mrf = naive.random_grid(seed, (12, 14), sg.truncated_quadratic(8, weight=6, truncation=9))
    default = sg.solve(mrf, "bp")
    for schedule in ("sequential", "rows_and_columns"):
        assert default.energy <= sg.solve(mrf, "bp", iterations=15, schedule=schedule, damping=0).energy
        assert f"{schedule} BP with damping 0," in default.path


@pytest.mark.parametrize("name", TABLES)
def test_a_chain_whose_nodes_use_corners_of_one_table(name):
    rng = np.random.default_rng(0)
    sizes = [70, 3, 70, 70, 17, 40, 1, 16, 5, 33]
    edges = np.c_[np.arange(9), np.arange(1, 10)]
    mrf = sg.MRF([3 * rng.random(size) for size in sizes], edges, TABLES[name](70), rng.choice([-1, 1, 2], 9))
    costs = mrf.unary[0]
    for edge, size in enumerate(sizes[1:]):
        costs = (costs[:, None] + mrf.edge_table(edge)).min(axis=0) + mrf.unary[edge + 1, :size]
    assert sg.solve(mrf, "bp").energy == pytest.approx(costs.min())

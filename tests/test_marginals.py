"""The estimates of marginals and log Z against enumeration."""

import sys

import naive
import numpy as np
import pytest
from scipy.special import logsumexp

import sgga_core as sg
from sgga_core.inference import METHODS

pytestmark = pytest.mark.kernels
every_method = pytest.mark.parametrize("method", METHODS)
TABLES = {
    "potts": lambda n: sg.potts(n, 2),
    "repelling": lambda n: sg.potts(n, -2),
    "equal": lambda n: sg.potts(n, np.inf),
    "unequal": lambda n: np.where(np.eye(n), np.inf, 0),
    "huge": lambda n: sg.potts(n, 1e20),
    "band": lambda n: sg.truncated_quadratic(n, weight=0.5, truncation=9),
    "hard band": lambda n: np.where(sg.truncated_linear(n) > 2, np.inf, 0),
    "dense": lambda n: np.random.default_rng(n).normal(size=(n, n)),
}


def assert_exact(mrf, temperature):
    found = sg.marginals(mrf, "bp", temperature)
    probabilities, log_z = naive.marginals(mrf, temperature)
    assert (found.probabilities_are, found.log_z_is, found.converged) == ("exact", "exact", True)
    np.testing.assert_allclose(found.probabilities, probabilities, atol=1e-10)
    assert found.log_z == pytest.approx(log_z, rel=1e-11, abs=1e-11)


@pytest.mark.parametrize("temperature", [1, 30, 1e-3])
@pytest.mark.parametrize("infinite", [0, 0.3])
def test_sum_product_is_exact_on_forests(infinite, temperature):
    for seed in range(40):
        assert_exact(naive.random_model(seed, tree=True, infinite=infinite), temperature)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("counts", [(2, 2, 2), (16, 16, 16), (21, 21, 21), (35, 35, 35), (35, 3, 17)])
def test_sum_product_is_exact_with_every_kind_of_table(name, counts):
    rng = np.random.default_rng(0)
    for unary in ([3 * rng.random(n) for n in counts], [rng.integers(2, size=n) for n in counts]):
        mrf = sg.MRF(unary, [(0, 1), (2, 1)], TABLES[name](max(counts)), [1, 0.3])
        for temperature in (1, 1e-2, 1e-3):
            assert_exact(mrf, temperature)


def plain_sum_product(mrf):
    tables = {(p, q): np.exp(-mrf.edge_table(e)) for e, (p, q) in enumerate(mrf.edges)}
    tables |= {(q, p): table.T for (p, q), table in tables.items()}
    messages = {link: np.ones(mrf.max_labels) for link in tables}

    def belief(p, without=None):
        odds = np.exp(-mrf.unary[p]) * np.prod(
            [m for (q, r), m in messages.items() if r == p and q != without], 0
        )
        return odds / odds.sum()

    for _ in range(60):
        for (p, q), table in tables.items():
            messages[p, q] = belief(p, q) @ table
    beliefs = np.array([belief(p) for p in range(mrf.n_nodes)])
    log_z = -(beliefs * (mrf.unary + np.log(beliefs))).sum()
    for p, q in mrf.edges:
        pair = np.outer(belief(p, q), belief(q, p)) * tables[p, q]
        pair /= pair.sum()
        log_z += (pair * np.log(tables[p, q] * np.outer(beliefs[p], beliefs[q]) / pair)).sum()
    return beliefs, log_z


@pytest.mark.parametrize("name", ["potts", "repelling", "dense"])
def test_on_cycles_sum_product_finds_the_bethe_approximation(name):
    mrf = sg.MRF.grid(np.random.default_rng(0).random((3, 3, 3)), TABLES[name](3) / 3)
    found, (beliefs, log_z) = sg.marginals(mrf, "bp", tolerance=1e-10), plain_sum_product(mrf)
    assert (found.probabilities_are, found.log_z_is, found.converged) == ("estimate", "estimate", True)
    np.testing.assert_allclose(found.probabilities, beliefs.reshape(3, 3, 3), atol=1e-8)
    assert found.log_z == pytest.approx(log_z)


@pytest.mark.parametrize("name", ["potts", "repelling", "band"])
def test_the_float32_of_large_models_agrees_with_float64(name, monkeypatch):
    mrf = sg.MRF.grid(9 * np.random.default_rng(0).random((9, 9, 21)), TABLES[name](21) / 3)
    fine = sg.marginals(mrf, "bp", tolerance=1e-9)
    monkeypatch.setattr(sys.modules["sgga_core.messages.sum_product"], "LARGE", 0)
    coarse = sg.marginals(mrf, "bp")
    assert coarse.converged and coarse.log_z == pytest.approx(fine.log_z, abs=1e-3)
    np.testing.assert_allclose(coarse.probabilities, fine.probabilities, atol=2e-4)
    np.testing.assert_allclose(coarse.probabilities.sum(axis=-1), 1, rtol=1e-12)


def test_messages_that_grow_for_ever_still_converge():
    mrf = sg.MRF.grid(np.random.default_rng(0).random((3, 3, 2)), sg.potts(2, np.inf))
    found = sg.marginals(mrf, "bp")
    assert found.converged and found.iterations < 50
    assert (found.probabilities.argmax(axis=-1) == mrf.unary.sum(axis=0).argmin()).all()


@pytest.mark.parametrize("infinite", [0, 0.2])
def test_mean_field_gives_a_lower_bound_at_a_fixed_point(infinite):
    for seed in range(25):
        mrf = naive.random_model(seed, infinite=infinite)
        found, energies = sg.marginals(mrf, "mean_field", 2, tolerance=1e-9), naive.all_energies(mrf) / 2
        assert found.converged and found.log_z_is == "lower bound"
        assert -np.inf < found.log_z <= naive.marginals(mrf, 2)[1] + 1e-10
        nodes = np.ix_(*np.split(found.flat, mrf.first_cost[1:-1]))
        joint = np.prod(np.broadcast_arrays(*nodes), axis=0)
        possible = joint > 0
        assert found.log_z == pytest.approx(-joint[possible] @ (energies[possible] + np.log(joint[possible])))
        if not infinite:
            expected = (joint * energies).reshape(mrf.n_labels[0], -1).sum(axis=1) / nodes[0].ravel()
            np.testing.assert_allclose(nodes[0].ravel(), np.exp(-expected - logsumexp(-expected)), atol=1e-6)


@pytest.mark.parametrize("name", ["potts", "repelling", "band"])
def test_mean_field_is_close_where_the_coupling_is_weak(name):
    mrf = sg.MRF(
        3 * np.random.default_rng(0).random((3, 21)), [(0, 1), (1, 2), (0, 2)], TABLES[name](21) / 20
    )
    found, (probabilities, log_z) = sg.marginals(mrf, "mean_field"), naive.marginals(mrf)
    np.testing.assert_allclose(found.probabilities, probabilities, atol=3e-4)
    assert log_z - 0.01 < found.log_z < log_z


@pytest.mark.parametrize("infinite", [0, 0.1])
def test_gibbs_agrees_with_enumeration_where_it_says_it_converged(infinite):
    n_converged = 0
    for seed in range(15):
        mrf = naive.random_model(seed, infinite=infinite)
        found, (probabilities, log_z) = (
            sg.marginals(mrf, "gibbs", 3, iterations=4000),
            naive.marginals(mrf, 3),
        )
        assert found.log_z == pytest.approx(log_z, abs=0.1)
        assert not found.probabilities[probabilities == 0].any()
        if found.converged:
            np.testing.assert_allclose(found.probabilities, probabilities, atol=0.01)
            n_converged += 1
    assert n_converged >= 10


def test_gibbs_repeats_with_its_seed_and_knows_when_its_chains_are_stuck():
    mrf = sg.MRF.grid(np.zeros((3, 3, 2)), sg.potts(2, np.inf))
    one, again, other = (sg.marginals(mrf, "gibbs", iterations=1000, seed=seed) for seed in (0, 0, 1))
    assert one.log_z == again.log_z != other.log_z
    assert one.log_z == pytest.approx(np.log(2), abs=0.2)
    assert (one.converged, one.stopped, one.iterations) == (False, "iterations", 1000)


def test_gibbs_heats_a_cold_model_and_does_not_take_frozen_chains_for_converged():
    rng = np.random.default_rng(0)
    small, large = (sg.MRF.grid(rng.random((side, side, 3)), sg.potts(3, 0.3)) for side in (3, 12))
    log_z = sg.marginals(small, "gibbs", 0.01, iterations=4000).log_z
    assert log_z == pytest.approx(naive.marginals(small, 0.01)[1], abs=0.3)
    assert not sg.marginals(large, "gibbs", 1e-6, iterations=200).converged


@every_method
def test_masks_and_fixed_labels_agree_with_enumeration(method):
    rng, labels = np.random.default_rng(0), np.full((2, 2, 2), -1)
    labels[0, 0, 0] = 2
    mrf = sg.MRF.grid(rng.random((2, 2, 2, 3)), sg.potts(3, 0.2), mask=np.arange(8).reshape(2, 2, 2) != 5)
    found, (probabilities, log_z) = (
        sg.marginals(mrf.fixed(labels), method),
        naive.marginals(mrf.fixed(labels)),
    )
    np.testing.assert_allclose(found.probabilities, probabilities.reshape(2, 2, 2, 3), atol=0.01)
    assert found.log_z == pytest.approx(log_z, abs=0.05)


@pytest.mark.parametrize("method", ["bp", "mean_field", "gibbs"])
@pytest.mark.parametrize("limit", [{"iterations": 1}, {"time_limit": 0}])
def test_a_limit_leaves_distributions_and_is_named(method, limit):
    found = sg.marginals(
        sg.MRF.grid(np.random.default_rng(0).random((9, 9, 3)), sg.potts(3)), method, **limit
    )
    assert found.stopped in limit and not found.converged and np.isfinite(found.log_z)
    np.testing.assert_allclose(found.probabilities.sum(axis=-1), 1)


@every_method
@pytest.mark.parametrize("unary", [[[0, np.inf], [np.inf, 0]], [[0, 0], [np.inf, np.inf]]])
def test_a_model_without_a_finite_labeling_is_refused(method, unary):
    with pytest.raises(ValueError, match="no labeling of finite energy"):
        sg.marginals(sg.MRF(unary, [(0, 1)], sg.potts(2, np.inf)), method, iterations=5)


@pytest.mark.parametrize(
    "bad", [{"method": "trws"}, {"temperature": 0}, {"temperature": -1}, {"iterations": 0}, {"tolerance": -1}]
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        sg.marginals(sg.MRF([[0, 1]], [], sg.potts(2)), **bad)

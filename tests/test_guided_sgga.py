"""Guided SGGA: what the messages and the crossover each give."""

import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core.messages.trws_messages import Messages
from sgga_core.model import blocks
from sgga_core.sgga import scanlines

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize("vector", [True, False])
@pytest.mark.parametrize("connectivity", [4, 8])
def test_dropped_edges_contribute_their_messages(connectivity, vector, monkeypatch):
    """A sweep with no cross edge solves each line of the energy that the messages define."""
    monkeypatch.setattr(blocks, "LEAST_WORK", 1)
    if not vector:
        monkeypatch.setattr(scanlines, "why_no_bands", lambda *_: "this is a test")
    mrf = naive.random_grid(0, (35, 9), sg.potts(10, 20), connectivity)
    rng = np.random.default_rng(0)
    messages = Messages(mrf)
    lines = scanlines.Scanlines(mrf, rng)
    received = np.zeros((mrf.n_edges, 2, 10))  # [edge, into its lower or upper node, label]

    def hand_over(held):
        lines.receive(held)
        sent = held.values[held.start[:, None] + np.arange(10)] / held.scale
        received[np.arange(mrf.n_edges), held.into_upper.astype(int)] = sent

    messages.backward_pass()
    hand_over(messages.held(forward=False))
    messages.forward_pass(np.zeros(mrf.n_nodes, np.int32))
    hand_over(messages.held(forward=True))

    for direction, step in (("down", 1), ("right", 9)):
        in_line = np.diff(mrf.edges)[:, 0] == step
        unary = mrf.unary.copy()
        np.add.at(unary, mrf.edges[~in_line], received[~in_line])
        chains = sg.MRF(unary, mrf.edges[in_line], mrf.tables[0], mrf.weights[in_line])
        labels = mrf.cheapest_labels().ravel()
        lines.sweep(labels, direction, 0, rng)
        assert chains.energy(labels) == pytest.approx(sg.solve(chains, "trws").energy)
        assert not np.allclose(unary, mrf.unary)


def spin_glass(seed):
    """TRW-S and the sweeps are each better in some places here, so merging has work to do."""
    rng = np.random.default_rng(seed)
    couplings = [rng.normal(size=shape) for shape in ((40, 39), (39, 40))]
    return sg.MRF.grid(rng.normal(size=(40, 40, 2)), [[-1, 1], [1, -1]], couplings)


def first_round(mrf, without):
    """The energy after two steps: the messages' own labeling, and the sweeps'."""
    return sg.solve(mrf, "guided", without=without, iterations=2).energy


def test_guidance_brings_the_first_round_lower():
    models = [naive.random_grid(seed, (30, 30), sg.potts(5, 15)) for seed in range(4)]
    guided = sum(first_round(mrf, without=[]) for mrf in models)
    unguided = sum(first_round(mrf, without=["guidance"]) for mrf in models)
    assert guided < unguided


@pytest.mark.parametrize("seed", range(3))
def test_merging_ends_below_the_better_of_the_trials(seed):
    """Both runs make the same trial labelings. Without merging, the better one is taken whole."""
    mrf = spin_glass(seed)
    assert first_round(mrf, without=[]) < first_round(mrf, without=["merging"])


@pytest.mark.parametrize("without", [[], ["guidance"], ["merging"]])
def test_the_bound_and_the_energy_enclose_the_optimum(without):
    n_optimal = 0
    for seed in range(20):
        mrf = naive.random_model(seed)
        result = sg.solve(mrf, "guided", without=without, tolerance=0)
        optimum = naive.optimum(mrf)
        assert result.lower_bound <= optimum + 1e-9
        n_optimal += result.energy == pytest.approx(optimum)
    assert n_optimal >= 18

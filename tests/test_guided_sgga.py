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
    mrf, rng = naive.random_grid(0, (35, 9), sg.potts(10, 20), connectivity), np.random.default_rng(0)
    messages, lines, received = Messages(mrf), scanlines.Scanlines(mrf, rng), np.zeros((mrf.n_edges, 2, 10))
    for outward in (False, True):
        messages.outward(np.zeros(mrf.n_nodes, np.int32)) if outward else messages.inward()
        lines.receive(held := messages.held(outward))
        sent = held.values[held.start[:, None] + np.arange(10)] / held.scale
        received[np.arange(mrf.n_edges), held.into_upper.astype(int)] = sent
    for direction, step in (("down", 1), ("right", 9)):
        in_line, unary = np.diff(mrf.edges)[:, 0] == step, mrf.unary.copy()
        np.add.at(unary, mrf.edges[~in_line], received[~in_line])
        chains = sg.MRF(unary, mrf.edges[in_line], mrf.tables[0], mrf.weights[in_line])
        labels = mrf.cheapest_labels().ravel()
        lines.sweep(labels, direction, 0, rng, guided=True)
        assert chains.energy(labels) == pytest.approx(sg.solve(chains, "trws").energy)
        assert not np.allclose(unary, mrf.unary)

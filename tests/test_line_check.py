"""The report's check that no row or column can improve a labeling, against brute force."""

from itertools import product

import numpy as np
import pytest

import sgga_core as sg
from sgga_core.model.lattice import grid_edges
from sgga_suite.thesis.line_check import best_line_gain

NEIGHBOURHOODS = {
    "none": [(9, 9)],
    "four": [(0, 1), (1, 0)],
    "eight": [(0, 1), (1, 0), (1, 1), (1, -1)],
    "reach two": [(0, 1), (0, 2), (1, 0), (2, 0), (1, -2), (2, 2)],
    "reach three": [(0, 1), (0, 3), (3, 0)],
}


def random_grid(rng, shape, offsets):
    edges = np.concatenate([grid_edges(shape, offset).reshape(-1, 2) for offset in offsets])
    unary = rng.normal(size=(shape[0] * shape[1], 3))
    tables = rng.normal(size=(2, 3, 3))
    weights = rng.choice([1, 1, 1, -2], len(edges))
    index = rng.choice([0, 0, 0, 1], len(edges))
    return sg.MRF(unary, edges, tables, weights, table_index=index, shape=shape)


def gain_by_brute_force(mrf, labels):
    height, width = labels.shape
    lowest = np.inf
    for line in [np.s_[y, :] for y in range(height)] + [np.s_[:, x] for x in range(width)]:
        trial = labels.copy()
        for values in product(range(3), repeat=labels[line].size):
            trial[line] = values
            lowest = min(lowest, mrf.energy(trial))
    return mrf.energy(labels) - lowest


@pytest.mark.parametrize("shape", [(4, 5), (1, 4), (4, 1), (2, 2)])
@pytest.mark.parametrize("neighbourhood", NEIGHBOURHOODS)
def test_the_gain_equals_brute_force(neighbourhood, shape):
    rng = np.random.default_rng(0)
    for _ in range(3):
        mrf = random_grid(rng, shape, NEIGHBOURHOODS[neighbourhood])
        labels = rng.integers(0, 3, shape)
        assert best_line_gain(mrf, labels) == pytest.approx(gain_by_brute_force(mrf, labels), abs=1e-9)


def test_it_tells_a_finished_run_from_an_unfinished_one():
    mrf = sg.datasets.blurred("white_rook", size=24).mrf
    assert best_line_gain(mrf, sg.solve(mrf, "sgga").labels) < 1e-3
    assert best_line_gain(mrf, sg.solve(mrf, "sgga", iterations=2).labels) > 1


def test_a_model_without_rows_is_refused():
    with pytest.raises(ValueError, match="rows and columns"):
        best_line_gain(sg.MRF(np.zeros((2, 2)), [(0, 1)], sg.potts(2)), np.zeros(2, int))

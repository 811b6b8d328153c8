"""Bad input to the model and the driver raises a ValueError that names its cause."""

import numpy as np
import pytest

import sgga_core as sg
from sgga_core.solving import METHODS

NAN, INF = np.nan, np.inf
GRAPH = {"unary": np.zeros((3, 2)), "edges": [(0, 1), (1, 2)], "pairwise": sg.potts(2)}
GRID = {"unary": np.zeros((2, 3, 2)), "pairwise": sg.potts(2)}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"unary": [[0, 0], [0, NAN], [0, 0]]}, r"unary holds NaN at \[1, 1\]"),
        ({"unary": np.full((3, 2), -INF)}, "unary holds minus infinity"),
        ({"unary": np.zeros(3)}, "unary has shape"),
        ({"unary": np.zeros((3, 1, 2))}, "MRF.grid"),
        ({"unary": np.zeros((3, 2), complex)}, "real numbers"),
        ({"unary": [[0, 0], [], [0, 0]]}, "row 1 is empty"),
        ({"unary": [["a", "b"]] * 3}, "unary"),
        ({"unary": []}, "at least one node"),
        ({"unary": None}, "unary"),
        ({"edges": [(0, 1), (0, 3)]}, r"edge 1 \(0, 3\) is out of range"),
        ({"edges": [(-1, 1)]}, "out of range"),
        ({"edges": np.array([(0, 2**32 + 1)])}, "out of range"),
        ({"edges": np.array([(0, 2**64 - 1)], np.uint64)}, "out of range"),
        ({"edges": [(1, 1)]}, "self-loop"),
        ({"edges": [(0, 1.5)]}, "integers"),
        ({"edges": [(0, 1, 2)]}, r"expected \(m, 2\)"),
        ({"pairwise": [[0, NAN], [0, 0]]}, "NaN"),
        ({"pairwise": [[0, -INF], [0, 0]]}, "minus infinity"),
        ({"pairwise": sg.potts(3)}, r"expected \(2, 2\)"),
        ({"pairwise": [sg.potts(2)] * 3}, "3 tables for 2 edges"),
        ({"pairwise": [0, 1]}, "pairwise"),
        ({"pairwise": 1.0}, "pairwise"),
        ({"weights": [1]}, "weights has shape"),
        ({"weights": [1, NAN]}, "weights holds NaN"),
        ({"weights": [1, -1], "pairwise": sg.potts(2, INF)}, "minus infinity"),
        ({"table_index": [0, 1]}, "table_index"),
        ({"constant": NAN}, "constant"),
        ({"shape": (2, 2)}, "shape"),
    ],
)
def test_graph(change, cause):
    with pytest.raises(ValueError, match=cause):
        sg.MRF(**GRAPH | change)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"unary": np.zeros((2, 3))}, r"expected \(H, W, L\)"),
        ({"unary": np.zeros((0, 3, 2))}, "none of them 0"),
        ({"unary": np.full((2, 3, 2), NAN)}, "NaN"),
        ({"pairwise": np.zeros((2, 3))}, r"expected \(2, 2\)"),
        ({"weights": (np.ones((1, 3)), np.ones((2, 2)))}, r"horizontal weights have shape \(1, 3\)"),
        ({"weights": (1, NAN)}, "vertical weights holds NaN"),
        ({"weights": 3}, "2 arrays"),
        ({"weights": (1, 1), "connectivity": 8}, "4 arrays"),
        ({"connectivity": 6}, "4 or 8"),
    ],
)
def test_grid(change, cause):
    with pytest.raises(ValueError, match=cause):
        sg.MRF.grid(**GRID | change)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (np.full((2, 3), 2), "out of range"),
        (np.full((2, 3), -1), "out of range"),
        (np.full((2, 3), 2**32), "out of range"),
        (np.full((2, 3), 0.5), "integers"),
        (np.full((2, 3), NAN), "integers"),
        (np.zeros((3, 2), int), r"expected \(2, 3\)"),
    ],
)
def test_labels(labels, cause):
    mrf = sg.MRF.grid(**GRID)
    with pytest.raises(ValueError, match=cause):
        mrf.energy(labels)
    with pytest.raises(ValueError, match=f"init.*{cause}"):
        sg.solve(mrf, init=labels)


@pytest.mark.parametrize("run", [sg.solve, sg.iterate])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"mrf": "model.h5"}, "expected an MRF"),
        ({"method": "magic"}, "unknown method.*sgga"),
        ({"method": "sgga", "roh": 0.5}, "unknown option 'roh'.*rho"),
        ({"method": "sgga", "rho": 1}, "iterations"),
        ({"seed": -1}, "seed"),
        ({"iterations": 2.5}, "iterations"),
        ({"time_limit": NAN}, "time_limit"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_solve(run, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        run(**{"mrf": sg.MRF.grid(**GRID)} | arguments)


@pytest.mark.parametrize(
    "option", [{"rho": 1.5}, {"rho": NAN}, {"bands": 0}, {"schedule": [2]}, {"order": ["in"]}]
)
def test_sgga_options(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        sg.solve(sg.MRF.grid(**GRID), "sgga", **option)


@pytest.mark.parametrize("method", METHODS)
def test_a_model_without_a_finite_labeling_says_so(method):
    odd_cycle = sg.MRF(np.zeros((3, 2)), [(0, 1), (1, 2), (0, 2)], [[INF, 0], [0, INF]])
    for mrf in (odd_cycle, sg.MRF.grid(np.full((2, 2, 2), INF), sg.potts(2))):
        with pytest.warns(RuntimeWarning, match="no labeling of finite energy"):
            result = sg.solve(mrf, method, iterations=3)
        assert not result.feasible and result.energy == INF

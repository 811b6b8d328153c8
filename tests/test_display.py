"""What a user sees of a model and of a result."""

import matplotlib
import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core import solving


def test_an_mrf_prints_its_sizes():
    grid = sg.MRF.grid(np.zeros((30, 40, 3)), sg.potts(3))
    assert str(grid).splitlines() == [
        "MRF",
        "  nodes   1,200, shaped 30 x 40",
        "  labels  3 at each node",
        "  edges   2,330, with 1 table of costs",
    ]
    assert "\n" not in repr([grid, grid])
    loose = sg.MRF([[0, 1], [0, 1, 2]], np.empty((0, 2), int), sg.potts(3), constant=-2.5)
    assert loose.summary()[1] == {
        "nodes": "2",
        "labels": "2 to 3 at each node",
        "edges": "none",
        "constant": "-2.5",
    }


def test_a_factor_graph_prints_its_factors():
    pair = sg.potts(2)
    factors = [((0,), [0, 1]), ((0, 1), pair), ((1, 2), pair), ((0, 1, 2), np.ones((2, 2, 2)))]
    assert "3, joining 2 to 3 nodes each, with 2 tables" in str(sg.FactorGraph([2, 2, 2], factors))
    assert "none that joins nodes" in str(sg.FactorGraph([2], factors[:1]))


def test_showing_a_model_works_nothing_out():
    """Whatever needs a kernel, such as the analysis or the lattice, would be kept as an attribute."""
    for model in (naive.random_grid(0, (3, 4), sg.potts(3)), sg.FactorGraph([2, 2], [((0, 1), sg.potts(2))])):
        before = set(vars(model))
        assert "nodes" in model._repr_html_()
        assert set(vars(model)) == before


def test_a_result_says_how_far_from_optimal_it_can_be():
    mrf = naive.random_grid(0, (30, 40), sg.potts(4, 20))
    result = sg.solve(mrf, "trws", iterations=1)
    assert f"at least {result.lower_bound:,.7g}, so at most" in str(result) and "30 x 40" in str(result)
    assert "no lower bound" in str(sg.solve(mrf, "icm"))
    assert "proved" in str(sg.solve(mrf, "exact")) and "proved" not in str(result)


@pytest.mark.parametrize(("energy", "gap"), [(23.713, "13.8"), (10.3, "0.3"), (12_351, "12,400")])
def test_the_gap_is_never_rounded_down(energy, gap):
    result = sg.Result("mine", np.zeros(1), energy, 10, seconds=0, iterations=1, stopped="", trace=None)
    assert f"at most {gap} lower" in str(result)


def test_a_solvers_name_stays_text_in_a_notebook():
    def solver(mrf, labels, rng):
        yield labels

    solver.__name__ = "<b>mine"
    assert "&lt;b&gt;mine" in sg.solve(naive.random_model(0), solver)._repr_html_()


def test_marginals_say_what_is_exact():
    assert "2 x 2 x 3, exact" in str(sg.marginals(naive.random_grid(0, (2, 2), sg.potts(3))))


@pytest.mark.parametrize("shape", [(12,), (3, 4), (2, 3, 2)])
def test_a_result_plots_its_labels_and_progress(shape):
    matplotlib.use("agg")
    result = sg.solve(naive.random_grid(0, (3, 4), sg.potts(3, 9)).reshaped(shape), "trws")
    labels, progress, *_ = result.plot().axes
    drawn = labels.images[0].get_array() if labels.images else labels.lines[0].get_ydata()
    assert np.array_equal(drawn, result.labels[1] if len(shape) == 3 else result.labels)
    assert [line.get_ydata()[-1] for line in progress.lines] == [result.energy, result.lower_bound]


def test_the_help_names_every_method():
    assert all(f'"{method}"' in sg.solve.__doc__ for method in solving.METHODS)

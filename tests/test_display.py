"""What a user sees of a result."""

import matplotlib
import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core import solving


def test_a_result_says_how_far_from_optimal_it_can_be():
    mrf = naive.random_grid(0, (30, 40), sg.potts(4, 20))
    result = sg.solve(mrf, "trws", iterations=1)
    assert f"at least {result.lower_bound:,.7g}, so at most" in str(result) and "30 x 40" in str(result)
    assert "no lower bound" in str(sg.solve(mrf, "icm"))
    assert "proved" in str(sg.solve(mrf, "exact")) and "proved" not in str(result)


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

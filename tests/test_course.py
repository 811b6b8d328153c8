"""The shape that every lesson keeps. Their claims are checked by running them."""

from pathlib import Path

import nbformat
import pytest

LESSONS = sorted((Path(__file__).parents[1] / "notebooks/course").glob("*.ipynb"))


@pytest.mark.parametrize("number", range(1, 9))
def test_a_lesson_has_a_slider_and_a_folded_checked_solution_for_each_exercise(number):
    cells = nbformat.read(LESSONS[number - 1], as_version=4).cells
    assert cells[0].source.startswith(f"# {number}. ")
    assert sum("lab.slider(" in cell.source for cell in cells) == 1

    solutions = [k for k, cell in enumerate(cells) if "hide-cell" in cell.metadata.get("tags", [])]
    assert len(solutions) in (2, 3)
    for exercise, k in enumerate(solutions, start=1):
        assert f"**{exercise}. " in cells[k - 1].source
        assert cells[k].metadata.jupyter.source_hidden and "assert " in cells[k].source
        # JupyterLab shows the first line of a folded cell, so that line must give nothing away.
        assert cells[k].source.startswith(f"# Solution {exercise}\n")

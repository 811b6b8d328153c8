"""The notebook's own SGGA is the library's, and a reader who changes it still gets to the race."""

import nbformat
import pytest

from sgga_core import lab, resources
from sgga_core.lab import plots

SWEEPS = "itertools.product([1, -1], [rows, columns])"


@pytest.mark.parametrize("sweeps", [SWEEPS, "itertools.product([-1, 1], [columns, rows])"])
def test_the_cells_before_the_race(sweeps, monkeypatch, capsys):
    monkeypatch.setattr(lab, "start", lambda **_: None)  # it would restyle the other tests' figures
    monkeypatch.setattr(plots, "show", lambda figure: None)
    cells = nbformat.read(resources.NOTEBOOKS / "beyond/write_a_solver.ipynb", as_version=4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    before_the_race = code[: code.index("race = lab.compare(")].replace("quick = False", "quick = True")
    variables = {}
    exec(before_the_race.replace(SWEEPS, sweeps), variables)
    assert capsys.readouterr().out.count(": 0 pixels differ") == (2 if sweeps == SWEEPS else 0)
    assert (variables["compiled"].labels == variables["plain"].best_labels).all()

"""The cells of an exercise: the one to work in, the check, and the solution.

A solution is a folded Markdown cell tagged `solution`, so that Run All cannot show what it prints.
The runner executes its Python blocks, followed by the check.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

TAG = "solution"
TRIAL_TAG = "solution-trial"  # of the cells that the runner adds, and removes again
_PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)

Cell = Mapping[str, Any]


def tagged(cell: Cell, tag: str) -> bool:
    return tag in cell["metadata"].get("tags", [])


def trials(cells: list[Cell]) -> dict[int, str]:
    """For the place of each solution that has code: that code, and then the check that it must pass."""
    found = {}
    check = ""
    for place, cell in enumerate(cells):
        if tagged(cell, "check"):
            check = cell["source"]
        elif tagged(cell, TAG) and (blocks := _PYTHON_BLOCK.findall(cell["source"])):
            found[place] = "\n".join([*blocks, check])
            check = ""
    return found


def unanswered(cell: Cell) -> str:
    """A cell's source before anyone typed in it. An exercise keeps that in its metadata, as `blank`."""
    return "".join(cell["metadata"].get("blank", cell["source"]))


def pristine(path: Path, with_solutions: bool) -> dict[str, Any]:
    """The notebook with blank exercises and no outputs, even if it was answered, run and saved."""
    notebook = json.loads(path.read_bytes())  # nbformat comes only with an extra
    notebook["metadata"].pop("widgets", None)  # the sliders' saved pictures
    if not with_solutions:
        notebook["cells"] = [cell for cell in notebook["cells"] if not tagged(cell, TAG)]
    for cell in notebook["cells"]:
        cell["source"] = unanswered(cell).splitlines(keepends=True)
        if cell["cell_type"] == "code":
            cell["outputs"] = []
            cell["execution_count"] = None
    return notebook


def as_file(notebook: dict[str, Any]) -> bytes:
    """The notebook as Jupyter would save it."""
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()

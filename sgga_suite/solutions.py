"""A solution is a folded Markdown cell tagged `solution`, so that Run All cannot show what it prints.

It follows the cell to work in and the cell tagged `check`. The runner executes its Python blocks.
"""

import re
from collections.abc import Mapping
from typing import Any

TAG = "solution"
TRIAL_TAG = "solution-trial"  # of the cells that the runner adds, and removes again
_PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)

Cell = Mapping[str, Any]


def tagged(cell: Cell, tag: str) -> bool:
    return tag in cell["metadata"].get("tags", [])


def trials(cells: list[Cell]) -> dict[int, str]:
    """By the place of each solution that has code: that code, and then the check that it must pass."""
    found, check = {}, ""
    for place, cell in enumerate(cells):
        if tagged(cell, "check"):
            check = cell["source"]
        elif tagged(cell, TAG) and (blocks := _PYTHON_BLOCK.findall(cell["source"])):
            found[place], check = "\n".join([*blocks, check]), ""
    return found

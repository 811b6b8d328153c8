"""The examples on the manual's pages about the library run, in order, and their assertions hold."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["api.md", "learning.md", "marginals.md", "own-solver.md"])
def test_the_examples_run(page):
    text = (Path(__file__).parents[1] / "docs" / page).read_text(encoding="utf-8")
    examples = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert examples
    exec("\n".join(examples), {})

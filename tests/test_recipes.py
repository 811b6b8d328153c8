"""The examples on the manual's pages of recipes run, in order, and print what the page shows below them."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLE_AND_OUTPUT = re.compile(r"(?ms)^```python\n(.*?)^```\n(?:\n(?:It prints:\n\n)?```text\n(.*?)^```)?")
PAGES = [
    "docs/comparing.md",
    "docs/files.md",
    "docs/learning.md",
    "docs/marginals.md",
    "docs/picture-files.md",
    "docs/pictures.md",
    "docs/refining.md",
    "data/README.md",
]


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    examples = EXAMPLE_AND_OUTPUT.findall((Path(__file__).parents[1] / page).read_text(encoding="utf-8"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SGGA_WORKERS", "1")
    assert examples
    names = {}
    for example, shown in examples:
        exec(example, names)
        printed = capsys.readouterr().out
        assert not shown or printed == shown
    plt.close("all")

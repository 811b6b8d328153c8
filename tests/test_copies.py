"""Copies of the notebooks for use away from the clone, and the wheel that the book offers with them."""

import io
import json
import re
import subprocess
import sys
import zipfile

import pytest

from sgga_suite import copies, suite, wheel

LINK = re.compile(r"\]\((?!https?:|#)([^)#\s]+)")


def prose(content, suffix=".ipynb"):
    if suffix == ".md":
        return re.sub(r"(?s)```.*?```|`.*?`", "", content.decode())
    cells = json.loads(content)["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")


@pytest.mark.parametrize("with_solutions", [True, False])
def test_every_link_in_the_copies_leads_to_a_file(tmp_path, with_solutions):
    copied, _ = copies.copy_to(tmp_path, with_solutions)
    pages = [path for path in copied if path.suffix in (".md", ".ipynb")]
    targets = {
        path.parent / link for path in pages for link in LINK.findall(prose(path.read_bytes(), path.suffix))
    }
    assert {tmp_path / "reference/figures/README.md", tmp_path / "reference/docs/api.md"} <= targets
    assert [target for target in targets if not target.exists()] == []
    assert copies.copy_to(tmp_path, with_solutions) == ([], [])


def test_a_handout_has_the_exercises_and_no_word_of_solutions():
    for name, content in copies.everything(with_solutions=False).items():
        if name.startswith(("course/", "00_index")):
            assert not re.search(rb"(?i)\bsolution", content), name
            assert content.count(b'"exercise"') == 3 * name.startswith("course/")


def test_a_handout_is_not_mixed_with_copies_that_have_solutions(tmp_path):
    copies.copy_to(tmp_path)
    with pytest.raises(FileExistsError, match="holds solutions"):
        copies.copy_to(tmp_path, with_solutions=False)


def test_a_notebook_on_its_own_links_to_no_file():
    assert [link for n in suite.everything() for link in LINK.findall(prose(copies.alone(n, True)))] == []


def test_the_packed_wheel_is_a_whole_package(tmp_path):
    zipfile.ZipFile(io.BytesIO(wheel.pack()[1])).extractall(tmp_path)
    code = """
from sgga_suite import copies, wheel
from sgga_core import datasets
datasets.blurred("cat", size=16)
print(wheel.__file__, len(copies.everything(True)), sep="\\n")
"""
    place, count = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).splitlines()
    assert place == str(tmp_path / "sgga_suite/wheel.py") and int(count) == len(copies.everything(True))

"""Copies of the notebooks for use away from the clone, handouts, and the wheel that goes with them."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest
from click.testing import CliRunner

from sgga_core import resources
from sgga_suite import commands, copies, solutions, suite, wheel

LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)")
LESSON = "course/01_markov_random_fields.ipynb"


def prose(content, suffix=".ipynb"):
    if suffix == ".md":
        return re.sub(r"(?s)```.*?```|`.*?`", "", content.decode())
    cells = json.loads(content)["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def answer_and_run(path):
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        if solutions.tagged(cell, "exercise"):
            cell.source = "temperature = 0.6"
        if cell.cell_type == "code":
            cell.execution_count = 1
            cell.outputs = [nbformat.v4.new_output("stream", text="✓ Right.")]
    nbformat.write(notebook, path)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    root = tmp_path / "clone"
    shutil.copytree(resources.NOTEBOOKS, root / "notebooks")
    (root / "run_all.sh").touch()
    monkeypatch.setattr(resources, "NOTEBOOKS", root / "notebooks")
    return root


@pytest.fixture
def open_lab(monkeypatch, tmp_path):
    """Runs `sgga lab` up to where JupyterLab would start. Returns the folder that it would show."""
    monkeypatch.setattr("jupyterlab.labapp.main", lambda options: None)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.chdir(tmp_path)

    def opened(*arguments):
        CliRunner().invoke(commands.lab, [*map(str, arguments)], catch_exceptions=False)
        return tmp_path.cwd()

    return opened


@pytest.mark.parametrize("with_solutions", [True, False])
def test_every_link_in_the_copies_leads_to_its_file_and_heading(tmp_path, with_solutions):
    copied, _ = copies.copy_to(tmp_path, with_solutions)
    targets = set()
    for page in copied:
        if page.suffix in (".md", ".ipynb"):
            for name, anchor in LINK.findall(prose(page.read_bytes(), page.suffix)):
                targets.add(((page.parent / name if name else page).resolve(), anchor))
    assert (tmp_path / "reference/figures/methods.md", "what-differs-from-the-thesis") in targets
    assert (tmp_path / "reference/docs/api.md", "") in targets
    for target, anchor in targets:
        assert target.exists()
        assert not anchor or f'<a id="{anchor}">' in target.read_text("utf-8"), (target, anchor)
    assert copies.copy_to(tmp_path, with_solutions) == ([], [])


def test_a_notebook_on_its_own_links_to_no_file():
    for notebook in suite.everything():
        assert LINK.findall(prose(copies.alone(notebook, with_solutions=True))) == []


def test_a_handout_has_its_package_and_no_word_of_solutions():
    handout = copies.everything(with_solutions=False)
    wheel_name = re.search(r'pip install "\./(.*)\[notebooks\]"', handout["README.md"].decode())[1]
    package = zipfile.ZipFile(io.BytesIO(handout[wheel_name]))
    files = handout | {name: package.read(name) for name in package.namelist()}
    lessons = [content for name, content in files.items() if "course/" in name]
    assert [lesson.count(b'"exercise"') for lesson in lessons] == [3] * 24
    for name, content in files.items():
        if re.search(r"course/|00_index|docs/(running|teaching)", name):
            assert not re.search(rb"(?i)\bsolution", content), name


def test_what_is_typed_in_the_lab_stays_out_of_the_clone(clone, open_lab):
    before = files_in(clone / "notebooks")
    answer_and_run(open_lab() / LESSON)
    assert files_in(clone / "notebooks") == before


@pytest.mark.parametrize("with_solutions", [True, False])
def test_answers_saved_in_the_clone_reach_no_copy_and_no_wheel(clone, with_solutions):
    before = copies.everything(with_solutions), wheel.build(with_solutions)
    answer_and_run(clone / "notebooks" / LESSON)
    (clone / "notebooks/my_answers.md").write_text("0.6")
    assert (copies.everything(with_solutions), wheel.build(with_solutions)) == before


@pytest.mark.parametrize("with_solutions", [True, False])
def test_a_handout_is_not_mixed_with_solutions_or_answers(clone, tmp_path, with_solutions):
    copies.copy_to(tmp_path / "mine", with_solutions)
    if not with_solutions:
        answer_and_run(tmp_path / "mine" / LESSON)
    with pytest.raises(FileExistsError, match="may hold answers or solutions"):
        copies.copy_to(tmp_path / "mine", with_solutions=False)


def test_a_pruned_handout_opens_as_it_is(clone, tmp_path, open_lab):
    handout = tmp_path / "handout"
    copies.copy_to(handout, with_solutions=False)
    for path in [handout / "00_index.ipynb", *sorted(handout.glob("course/*"))[4:]]:
        path.unlink()
    before = files_in(handout)
    assert open_lab("--dir", handout) == handout
    assert files_in(handout) == before


def test_the_wheel_is_a_whole_package_that_can_build_itself(tmp_path):
    package = zipfile.ZipFile(io.BytesIO(wheel.build(with_solutions=True)[1]))
    package.extractall(tmp_path)
    code = """
import pathlib
from sgga_core import datasets
from sgga_suite import wheel
datasets.blurred("cat", size=16)
pathlib.Path("again.whl").write_bytes(wheel.build(with_solutions=True)[1])
print(wheel.__file__)
"""
    place = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip()
    assert place == str(tmp_path / "sgga_suite/wheel.py")
    assert zipfile.ZipFile(tmp_path / "again.whl").namelist() == package.namelist()

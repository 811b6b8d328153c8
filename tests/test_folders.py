"""No command replaces a file that sgga did not write, and a refused one changes nothing."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from sgga_core.lab import Output, ledger
from sgga_suite import cli, folders, runner

FIGURES = Path(__file__).parents[1] / "figures"


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def executed(quick):
    return json.dumps({"metadata": {"sgga": {"source": "0", "quick": quick}}})


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """Runs a command that must be refused without a trace, and returns its message."""
    monkeypatch.setattr(runner, "_run_all", lambda *_: pytest.fail("a notebook ran"))
    monkeypatch.chdir(tmp_path)

    def state():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def run(*arguments):
        before, result = state(), CliRunner().invoke(cli.main, arguments, catch_exceptions=False)
        assert result.exit_code == 1 and state() == before
        return result.stderr

    return run


@pytest.mark.parametrize("name", ["README.md", "batch.csv", "fig_5_14_venus.pdf", "executed/00_index.ipynb"])
@pytest.mark.parametrize("used_before", [False, True])
@pytest.mark.parametrize("command", ["reproduce", "book"])
def test_a_users_file_among_the_results_is_kept(tmp_path, refusal, name, used_before, command):
    if used_before:
        folders.RESULTS.claim(tmp_path)
        Output(tmp_path).write(name, "ours")
    fill(tmp_path, {name: "mine"})
    assert str(tmp_path / name) in refusal(command, "--quick", "--out", ".")


@pytest.mark.parametrize("name", ["index.html", "search.html", "docs/api.html", "_static/basic.css"])
def test_a_users_page_in_the_site_is_kept(tmp_path, refusal, name):
    fill(tmp_path / "site", {name: "<title>Mine</title>"})
    assert str(tmp_path / "site" / name) in refusal("book", "--quick", "--out", "results", "--site", "site")


@pytest.mark.parametrize("command", ["reproduce", "book"])
def test_a_quick_run_leaves_full_results_alone(tmp_path, refusal, command):
    shutil.copytree(FIGURES, tmp_path / "all", ignore=shutil.ignore_patterns(".*", "executed"))
    fill(tmp_path / "lesson", {"executed/course/04_graph_cuts.ipynb": executed(quick=False)})
    for folder in ("all", "lesson"):
        assert "holds full-size results" in refusal(command, "--quick", "--out", folder)


def test_other_files_may_share_the_folder_and_are_guarded_too(tmp_path):
    folders.RESULTS.claim(fill(tmp_path, {"notes.csv": "mine", "paper.tex": "mine"}))
    for text in ("first", "second"):
        Output(tmp_path).write("README.md", text)
    folders.check_results(tmp_path, quick=True)
    with pytest.raises(FileExistsError, match="notes.csv"):
        Output(tmp_path).write("notes.csv", "ours")
    assert (tmp_path / "notes.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("layout", "files"),
    [
        (folders.RESULTS, {"executed/course/04_graph_cuts.ipynb": executed(quick=True)}),
        (folders.RESULTS, {"executed/beyond/own_problem.ipynb": executed(quick=True), "batch.csv": "file"}),
        (folders.RESULTS, {"README.md": (FIGURES / "README.md").read_text("utf-8")[:250]}),
        (
            folders.SITE,
            {
                "index.html": "<title>SGGA</title>",
                "notebooks/00_index.html": "<title>SGGA (quick run, small inputs)</title>",
                "docs/api.html": "<title>API - SGGA (quick run, small inputs)</title>",
                "_static/book.css": "",
            },
        ),
    ],
)
def test_a_folder_from_before_the_ledger_is_taken_over(tmp_path, layout, files):
    layout.claim(fill(tmp_path, files))
    assert ledger.unlisted(tmp_path, files) == []


def test_a_readme_put_beside_such_results_is_still_the_users(tmp_path, refusal):
    fill(tmp_path, {"executed/thesis/method.ipynb": executed(quick=True), "README.md": "# My notes"})
    assert "README.md" in refusal("reproduce", "--quick", "--out", ".")

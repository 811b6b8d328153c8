"""No command replaces a file that sgga did not write, and a refused one changes nothing."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from sgga_core.lab import Output, ledger
from sgga_suite import cli, folders, runner, suite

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


@pytest.mark.parametrize("name", ["README.md", "runs.csv", "fig_5_14_venus.pdf", "executed/00_index.ipynb"])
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
    untracked = shutil.ignore_patterns(".runs", ".sgga-written", "executed", "*.pdf", "*.tex")
    shutil.copytree(FIGURES, tmp_path / "all", ignore=untracked)
    fill(tmp_path / "lesson", {"executed/course/04_graph_cuts.ipynb": executed(quick=False)})
    for folder in ("all", "lesson"):
        assert "holds full-size results" in refusal(command, "--quick", "--out", folder)


def test_other_files_may_share_the_folder_and_are_never_lost(tmp_path):
    out = Output(fill(tmp_path, {"notes.csv": "mine", "paper.tex": "mine too"}))
    folders.RESULTS.claim(tmp_path)
    for text in ("first", "second"):
        out.write("README.md", text)
    folders.check_results(tmp_path, quick=True)
    out.write("notes.csv", "ours")
    fill(tmp_path, {"notes.csv": "edited"})
    out.write("notes.csv", "ours")
    out.remove("paper.tex")
    assert backed_up(tmp_path) == {b"mine", b"mine too", b"edited"}


def backed_up(folder):
    return {path.read_bytes() for path in (folder / ledger.BACKUP).rglob("*") if path.is_file()}


def first_release(folder):
    """As a full run left it, with a figure and a table in both of their formats."""
    shutil.copytree(Path(__file__).parent / "released_results", folder, dirs_exist_ok=True)
    files = {
        "README.md": "# Replication report\n\n`sgga reproduce` writes this page",
        "fig_5_16_ring.png": "a picture",
        "fig_5_16_ring.pdf": "%PDF /Creator (Matplotlib v3.10)",
        "table_5_5_ring.tex": "\\begin{tabular}{l}",
        "executed/thesis/inpainting.ipynb": executed(quick=False),
        "executed/beyond/guided.ipynb": executed(quick=False),
        "guided_race_venus.csv": "method,energy",
    }
    return fill(folder, files)


def test_the_first_releases_folder_is_taken_over_and_backed_up(tmp_path):
    before = {path.read_bytes() for path in first_release(tmp_path).rglob("*") if path.is_file()}
    folders.RESULTS.claim(tmp_path)
    assert backed_up(tmp_path) == before
    Output(tmp_path).remove("records/inpainting.ring.json")  # and then the run is interrupted
    assert folders.RESULTS.check(tmp_path) == []


@pytest.mark.parametrize(
    "name",
    [
        *("runs.csv", "README.md", "extra_notes.csv", "fig_5_14_venus.png", "fig_5_16_ring.pdf"),
        *("table_5_5_ring.tex", "records/inpainting.ring.csv", "write_a_solver_race.png"),
    ],
)
def test_no_file_is_taken_for_ours_because_of_its_neighbours(tmp_path, refusal, name):
    fill(first_release(tmp_path), {name: "mine", "records/monday.csv": "mine"})
    assert name in refusal("reproduce", "--out", ".")


@pytest.mark.parametrize("commit", ["5e7098d", "4a9561e"])
def test_the_figures_of_each_release_are_taken_over(tmp_path, commit):
    command = ["git", "-C", FIGURES.parent, "archive", "-o", tmp_path / "figures.zip", commit, "figures"]
    if not shutil.which("git") or subprocess.run(command).returncode:
        pytest.skip("the history is not at hand")
    shutil.unpack_archive(tmp_path / "figures.zip", tmp_path)
    folders.RESULTS.claim(tmp_path / "figures")
    assert ledger.unlisted(tmp_path / "figures", [path.name for path in tmp_path.glob("figures/[!.]*")]) == []


def test_a_clones_figures_are_ours_until_they_are_edited(tmp_path, refusal, monkeypatch):
    ignored = shutil.ignore_patterns(ledger.NAME, ledger.BACKUP, ".runs", "executed", "*.pdf", "*.tex")
    figures = shutil.copytree(FIGURES, fill(tmp_path, {"run_all.sh": ""}) / "figures", ignore=ignored)
    assert folders.RESULTS.check(figures) == []

    with monkeypatch.context() as patch:  # a new run, which is committed and cloned
        patch.setattr(runner, "_run_all", lambda *_: Output(figures).write("extra_new.csv", "new") and [])
        runner.reproduce(suite.select(("course/01",)), Output(figures))
    (figures / ledger.NAME).unlink()
    assert folders.RESULTS.check(figures) == []

    fill(figures, {"fig_5_16_ring.pdf": "%PDF /Creator (Matplotlib v3.10)"})  # left by an earlier release
    assert folders.RESULTS.check(figures) == ["fig_5_16_ring.pdf"]
    fill(figures, {"table_5_5_ring.csv": "edited"})
    assert "table_5_5_ring.csv" in refusal("reproduce", "--out", "figures")


def test_the_first_releases_site_is_taken_over(tmp_path):
    files = {
        "index.html": "<title>SGGA</title>",
        "notebooks/00_index.html": "<title>SGGA (quick run, small inputs)</title>",
        "docs/api.html": "<title>API - SGGA (quick run, small inputs)</title>",
        "_static/book.css": "edited",
    }
    folders.SITE.claim(fill(tmp_path, files))
    assert ledger.unlisted(tmp_path, files) == [] and b"edited" in backed_up(tmp_path)

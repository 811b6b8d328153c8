"""The notebook commands on a toy suite, and the conventions that the real notebooks keep."""

import _thread
import json
import os
import re
import subprocess
import sys
import threading
import time
import tomllib
from pathlib import Path

import nbformat
import pytest
import yaml
from browsing import browser_page, faults_in_book, needs_chromium
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from sgga_core import resources
from sgga_core.lab import Output
from sgga_suite import commands, runner, suite
from sgga_suite.exercises import fingerprint
from sgga_suite.thesis import report

ROOT = Path(__file__).parents[1]
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
REPORT = "# Report\n\n`sgga reproduce` writes this page."
WIDE = " + ".join([r"\sum_p D_p"] * 9)  # a formula too wide for a phone
SLIDER = """
import matplotlib.pyplot as plt
from sgga_core import lab
out = lab.start(quick=quick, out=out_dir)
out.note("a <b>stand-in</b> ran")
lab.slider(lambda n: plt.plot([0, 1 / n])[0].figure, n=lab.Range({low}, 3, value=2))
"""


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """An empty clone, at a path that papermill would take for a template."""
    root = tmp_path / "a {clone}"
    (root / "docs").mkdir(parents=True)
    (root / "run_all.sh").touch()
    monkeypatch.setattr(resources, "NOTEBOOKS", root / "notebooks")
    monkeypatch.setattr(report, "write", lambda out, since: Output(out).write("README.md", REPORT))
    monkeypatch.setattr(report, "missing", lambda out, since: [])
    return root


def add(clone, name, *code, text="", parameters="quick = False\nout_dir = None"):
    cells = [
        new_markdown_cell(f"# Title\n\n{text}"),
        new_code_cell(parameters, metadata={"tags": ["parameters"]}),
    ]
    path = clone / "notebooks" / f"{name}.ipynb"
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(
        new_notebook(cells=cells + [*map(new_code_cell, code)], metadata={"kernelspec": KERNEL}), path
    )


def run(command, *arguments):
    return CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False)


def test_settings_reach_a_kernel_of_this_python(clone, tmp_path, monkeypatch):
    impostor = tmp_path / "jupyter/kernels/python3/kernel.json"
    impostor.parent.mkdir(parents=True)
    impostor.write_text(json.dumps(KERNEL | {"argv": ["no-such-python"]}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.setenv("SGGA_DATA", "inputs")
    monkeypatch.setenv("SGGA_CACHE", "cache")
    monkeypatch.chdir(tmp_path)
    names = ["SGGA_WORKERS", "SGGA_SCHEDULER", "SGGA_DATA", "SGGA_CACHE", "MPLBACKEND"]
    seen = f"json.dumps([quick, sys.executable, *map(os.getenv, {names})])"
    add(clone, "thesis/a", "import json, os, sys", f"with open(out_dir + '/seen', 'w') as f: f.write({seen})")
    local = pytest.importorskip("distributed").LocalCluster
    with local(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        address = cluster.scheduler_address
        assert run(commands.reproduce, "--workers", 3, "--scheduler", address).exit_code == 0
    *settings, backend = json.loads((clone / "figures/seen").read_text())
    assert settings == [
        False,
        sys.executable,
        "3",
        address,
        str(tmp_path / "inputs"),
        str(tmp_path / "cache"),
    ]
    assert "inline" in backend


def test_failures_are_named_and_the_rest_still_runs(clone):
    add(clone, "course/dead", "import os; os._exit(1)")
    add(clone, "course/misspelt", parameters="quik = False\nout_dir = None")
    add(clone, "course/sound", SLIDER.format(low=1))
    add(clone, "course/wrong", "pass", SLIDER.format(low=0))
    result = run(commands.reproduce, "--quick", "--workers", 2)
    assert result.exit_code == 1
    assert re.search(r"course/dead failed in cell 3 .*the kernel died", result.stderr)
    assert "course/misspelt needs a cell tagged `parameters`" in result.stderr
    assert re.search(r"course/wrong failed in cell 4 \(`import matplotlib.*ZeroDivisionError", result.stderr)
    assert "slowest slider redraw" in result.stdout
    assert result.stdout.endswith("Note: a <b>stand-in</b> ran\n")
    assert [path.name for path in (clone / "build/quick").rglob("[!.]*.*")] == ["sound.ipynb"]
    assert not (clone / "figures").exists()


def test_only_a_run_of_everything_must_write_every_figure(clone, monkeypatch):
    monkeypatch.setattr(report, "missing", lambda out, since: ["fig_5_14_venus.png"])
    monkeypatch.setattr(runner, "_run_all", lambda *_: [])
    add(clone, "thesis/a")
    add(clone, "thesis/b")
    assert run(commands.reproduce, "thesis/a").exit_code == 0
    result = run(commands.reproduce)
    assert result.exit_code == 1 and "did not write fig_5_14_venus.png" in result.stderr


def test_ctrl_c_ends_the_kernel_before_it_saves_anything(clone):
    def interrupt_once_started():
        while not (clone / "figures/started").exists():
            time.sleep(0.05)
        _thread.interrupt_main()

    stubborn = """
import contextlib, pathlib, time
with contextlib.suppress(KeyboardInterrupt):
    pathlib.Path(out_dir, "started").touch()
    time.sleep(100)
pathlib.Path(out_dir, "saved").touch()
"""
    add(clone, "beyond/a", stubborn)
    add(clone, "beyond/b", stubborn)
    threading.Thread(target=interrupt_once_started, daemon=True).start()
    assert run(commands.reproduce).exit_code == 1
    assert [path.name for path in (clone / "figures").rglob("*") if path.is_file()] == ["started"]


def test_reused_runs_are_summed_and_fresh_reaches_the_kernels(clone):
    counts = "{'runs': 4, 'reused': 0 if os.getenv('SGGA_FRESH') else 3}"
    add(clone, "beyond/a", "import os", *[f"display('a race', metadata={{'sgga': {counts}}})"] * 2)
    assert "Re-used 6 of 8 runs." in run(commands.reproduce).stdout
    assert "Re-used 0 of 8 runs." in run(commands.reproduce, "--fresh").stdout


def test_solutions_are_tried_but_leave_no_output(clone):
    for name, answer in {"right": "6 * 7", "wrong": "6 + 7"}.items():
        add(clone, f"course/{name}", "from sgga_suite.exercises import check\nanswer = ...")
        path = clone / f"notebooks/course/{name}.ipynb"
        notebook = nbformat.read(path, as_version=4)
        notebook.cells += [
            new_code_cell(f"check(answer, {fingerprint(42)!r}, 'Multiply.')", metadata={"tags": ["check"]}),
            new_markdown_cell(
                f"```python\nanswer = {answer}\nprint(answer)\n```", metadata={"tags": ["solution"]}
            ),
        ]
        nbformat.write(notebook, path)
    result = run(commands.reproduce)
    assert result.stderr == "Error: course/wrong has a solution that does not pass its check: number 1\n"
    cells = nbformat.read(clone / "figures/executed/course/right.ipynb", as_version=4).cells
    assert [out.data["text/plain"] for cell in cells for out in cell.get("outputs", [])] == [
        "Not answered yet."
    ]


def test_names_choose_notebooks(clone):
    for name in ["00_index", "thesis/stereo_venus", "beyond/more_than_thesis", "course/01_a", "course/02_b"]:
        add(clone, name)

    def chosen(*names):
        return [notebook.name for notebook in suite.select(names)]

    assert len(chosen()) == 5
    assert chosen("thesis") == chosen("Venus") == chosen("stereo_venus.ipynb") == ["thesis/stereo_venus"]
    assert (
        chosen("02", "course/") == chosen(str(clone / "notebooks/course")) == ["course/01_a", "course/02_b"]
    )
    with pytest.raises(ValueError, match="no notebook matches 'mars'.*stereo_venus"):
        chosen("mars")


@pytest.mark.parametrize(
    "names, workers, at_a_time",
    [((), 1, 1), ((), 2, 2), ((), 3, 3), ((), 8, 2), (("deconvolution", "inpainting", "01_"), 2, 1)],
)
def test_experiments_run_last_and_side_by_side_unless_one_would_finish_alone(names, workers, at_a_time):
    chosen = suite.select(names)
    short, experiments = runner.batches(chosen, False, workers)
    assert sorted(short.notebooks + experiments.notebooks, key=chosen.index) == chosen
    assert experiments.notebooks[0].name == "thesis/deconvolution"
    assert experiments.at_a_time == at_a_time
    (together,) = runner.batches(chosen, True, workers)
    assert together.at_a_time == workers
    assert (together.notebooks[0].part, together.notebooks[-1].path.stem[:3]) == ("thesis", "01_")


def test_a_quick_kernel_collects_garbage_seldom_and_has_one_thread_for_blas(clone):
    check = "assert (gc.get_threshold()[0], os.environ['OPENBLAS_NUM_THREADS']) == (100_000, '1')"
    add(clone, "course/a", "import gc, os", check)
    assert run(commands.reproduce, "--quick").exit_code == 0


def test_every_notebook_that_the_runner_names_exists():
    assert set(runner.EXPERIMENTS) <= {notebook.name for notebook in suite.everything()}


def test_a_quick_run_may_not_replace_the_figures(clone):
    with pytest.raises(ValueError, match="may not replace"):
        run(commands.reproduce, "--quick", "--out", clone / "figures")


def test_copying_notebooks_keeps_edited_ones(clone, tmp_path):
    add(clone, "course/a")
    add(clone, "course/b")
    mine = tmp_path / "mine/course"
    run(commands.notebooks, mine.parent)
    (mine / "a.ipynb").write_text("edited")
    (mine / "b.ipynb").unlink()
    assert "Kept your" in run(commands.notebooks, mine.parent).stdout
    assert (mine / "a.ipynb").read_text() == "edited" and (mine / "b.ipynb").exists()


def test_a_missing_extra_gives_one_line(monkeypatch):
    monkeypatch.setattr(commands, "find_spec", lambda name: None)
    result = run(commands.reproduce)
    assert result.exit_code == 1 and result.output.count("\n") == 1 and ".[notebooks]" in result.output


def test_the_commands_import_no_extra():
    code = "import sys, sgga_suite.commands; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "pandas", "papermill", "IPython", "sphinx"} & set(loaded)


@needs_chromium
def test_the_book_works_offline_and_its_faults_are_found(clone):
    pytest.importorskip("myst_nb")
    add(clone, "00_index", text="[Lesson](course/a.ipynb), [manual](../docs/b.md#part)")
    (clone / "docs/b.md").write_text(
        "# Manual\n\n## Part\n\nTRW-S, [gone](gone.md), $\\nonsense$ and \\alpha"
    )
    add(clone, "thesis/c", r'display({"text/markdown": "| a | b |\n| :-- | --: |\n| 1 | 2 |"}, raw=True)')
    add(clone, "course/a", SLIDER.format(low=1), text=rf"One s, $\boldsymbol{{x}}$, ${WIDE}$ and $${WIDE}$$")
    lesson = nbformat.read(clone / "notebooks/course/a.ipynb", as_version=4)
    answered = {"tags": ["exercise"], "blank": "answer = ..."}
    lesson.cells.append(new_code_cell("print('my' + 'answer')", metadata=answered))
    nbformat.write(lesson, clone / "notebooks/course/a.ipynb")
    assert run(commands.book).exit_code == 0
    page = (clone / "build/book/notebooks/course/a.html").read_text("utf-8")
    assert "A still at n = 2" in page and "&lt;b&gt;stand-in" in page and str(clone) not in page
    assert "myanswer" not in page and ">print<" not in page
    kinds = [fault.split(": ")[:2] for fault in faults_in_book(clone / "build/book")]
    assert kinds == [["b.html", "raw LaTeX"], ["b.html", "bad maths"], ["b.html", "broken link"]]
    with browser_page() as browser:
        browser.goto((clone / "build/book/notebooks/course/a.html").as_uri())
        with browser.expect_download() as saving:
            browser.get_by_role("link", name="this notebook").click()
        assert saving.value.suggested_filename == "a.ipynb"
        assert "pip install" in nbformat.read(saving.value.path(), as_version=4).cells[1].source
        browser.goto((clone / "build/book/search.html").as_uri() + "?q=TRW-S")
        browser.get_by_text("Search finished").wait_for()
        assert browser.locator("ul.search li > a").all_inner_texts() == ["Manual"]
    add(clone, "thesis/c", "changed = True")
    assert "Running 1 of 3" in run(commands.book).stdout


def test_the_book_runs_a_notebook_again_once_the_package_has_changed(clone, tmp_path, monkeypatch):
    book = pytest.importorskip("sgga_suite.book")
    add(clone, "course/a")
    run(commands.reproduce)
    results = Output(clone / "figures")
    ran = (clone / "figures/executed/course/a.ipynb").stat().st_mtime
    monkeypatch.setattr(suite, "PACKAGES", [tmp_path])
    (tmp_path / "solver.py").touch()
    os.utime(tmp_path / "solver.py", (ran - 5, ran - 5))
    assert book.outdated(results) == []
    os.utime(tmp_path / "solver.py", (ran + 5, ran + 5))
    assert book.outdated(results) == suite.everything()


@pytest.mark.parametrize("notebook", suite.everything(), ids=lambda notebook: notebook.name)
def test_a_real_notebook_has_a_title_and_is_in_the_index(notebook):
    assert nbformat.read(notebook.path, as_version=4).cells[0].source.startswith("# ")
    assert not notebook.part or f"({notebook.name}.ipynb)" in suite.everything()[0].path.read_text("utf-8")


def test_the_pins_and_the_conda_list_cover_the_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    conda = yaml.safe_load((ROOT / "environment.yml").read_text("utf-8"))["dependencies"]
    pins = re.findall(r"(?m)^([\w-]+)==", (ROOT / "requirements.txt").read_text("utf-8"))

    def names(requirements):
        return {re.match(r"[\w-]+", str(line))[0].removesuffix("-base") for line in requirements} - {"sgga"}

    assert names(project["dependencies"] + extras["notebooks"]) <= names(conda[:-1])
    assert names(sum(extras.values(), project["dependencies"])) <= set(pins)

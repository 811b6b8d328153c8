"""`sgga lab` fills numba's cache in the background, and leaves nothing else behind."""

import os
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import nbformat
import psutil
import pytest
from click.testing import CliRunner

from sgga_suite import commands, warming

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs niceness")

KERNELS = """
from sgga_core.runtime.jit import lazy_kernel

@lazy_kernel
def doubled(x):
    return 2 * x
"""


@pytest.fixture
def lesson(tmp_path, monkeypatch):
    """Writes a lesson with these cells, which may import `kernels`. The cache starts empty."""
    (tmp_path / "kernels.py").write_text(KERNELS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(warming, "NICENESS", os.nice(0) + 1)  # a busy machine would starve the lowest

    def written(name, *cells):
        path = tmp_path / f"{name}.ipynb"
        nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))), path)
        return path

    return written


def warm(*lessons):
    with warming.in_background(list(lessons)) as process:
        assert process.wait() == 0


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.1)
    raise TimeoutError


def test_lessons_run_in_order_and_once_and_write_nothing_here(lesson, tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.chdir(home)
    log = tmp_path / "log"
    note = f"import os; print(name, os.nice(0), file=open({str(log)!r}, 'a'), flush=True)"
    first = lesson("first", "name = 'first'", note, "open('figure.png', 'w')")
    broken = lesson("broken", "name = 'broken'", note, "1 / 0")
    last = lesson("last", "name = 'last'", note)
    warm(first, broken, last)
    lesson("last", "name = 'changed'", note)
    warm(first, broken, last)
    ran = ["first", "broken", "last", "broken", "changed"]
    assert log.read_text().splitlines() == [f"{name} {min(warming.NICENESS, 19)}" for name in ran]
    assert list(home.iterdir()) == []


def test_a_later_process_finds_what_was_compiled(lesson):
    warm(lesson("whole numbers", "from kernels import doubled", "doubled(4)"))
    later = "from kernels import doubled; print(doubled(4), len(doubled.compiled.stats.cache_hits))"
    assert subprocess.check_output([sys.executable, "-c", later], text=True).split() == ["8", "1"]


@pytest.mark.parametrize("ending", ["", "os._exit(1)"], ids=["shut down", "killed"])
def test_it_ends_with_the_lab(lesson, tmp_path, ending):
    started = tmp_path / "started"
    endless = lesson(
        "endless", f"import os, time; os.symlink(os.getcwd(), {str(started)!r}); time.sleep(300)"
    )
    program = f"""
import os
from sgga_suite import warming
warming.NICENESS = os.nice(0)
with warming.in_background([{str(endless)!r}]) as process:
    print(process.pid, flush=True)
    input()
    {ending}
"""
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as lab:
        process = psutil.Process(int(lab.stdout.readline()))
        wait_until(started.exists)
        lab.communicate(b"\n")

    def has_ended():
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended)
    assert not started.readlink().exists()


def test_the_lab_warms_the_course_from_its_first_lesson(tmp_path, monkeypatch):
    given = []
    monkeypatch.setattr(warming, "in_background", lambda lessons: nullcontext(given.extend(lessons)))
    monkeypatch.setattr("jupyterlab.labapp.main", lambda options: None)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.chdir(tmp_path)
    CliRunner().invoke(commands.lab, ["--dir", "copies"], catch_exceptions=False)
    assert [path.name for path in given] == sorted(path.name for path in Path("course").glob("*.ipynb"))
    assert given[0].name.startswith("01_")

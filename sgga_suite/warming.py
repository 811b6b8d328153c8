"""Fill numba's cache while JupyterLab is open, so that a student's first Run All does not wait.

A process of the lowest priority runs the lessons' own cells, so it compiles just what they need.
"""

import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numba
from numba.core.caching import FunctionCache

from sgga_core.runtime import jit
from sgga_suite import solutions, suite

NICENESS = 19  # the most there is: the student's own kernels always come first


@contextmanager
def in_background(lessons: list[Path]) -> Iterator[subprocess.Popen[bytes]]:
    """Run the lessons in this order, in a scratch folder, until the block ends or this process dies."""
    settings = {"SGGA_OFFLINE": "1", "SGGA_WORKERS": "1", "SGGA_SCHEDULER": "", "MPLBACKEND": "agg"}
    with (
        tempfile.TemporaryDirectory(prefix="sgga-warming-") as scratch,
        subprocess.Popen(
            [sys.executable, "-m", __name__, scratch, *lessons],
            cwd=scratch,
            env=os.environ | settings,
            stdin=subprocess.PIPE,  # nothing is sent, but the pipe closes however this process ends
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,  # Ctrl-C only makes JupyterLab ask whether to stop
            creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),  # Windows has no niceness
        ) as process,
    ):
        try:
            if sys.platform != "win32":
                os.setpriority(os.PRIO_PROCESS, process.pid, NICENESS)
            yield process
        finally:
            process.kill()  # the cache takes no harm: numba writes each file whole, and then renames it


def _warm(lesson: Path) -> None:
    """Run a lesson, unless it has run with this code. The mark that says so lives and dies with the cache."""
    mark = Path(FunctionCache(_warm).cache_path) / f"{lesson.stem}.warm"
    version = _version(lesson)
    if mark.exists() and mark.read_text() == version:
        return
    variables = {"__name__": "__main__"}
    for cell in json.loads(lesson.read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec(solutions.unanswered(cell), variables)
    mark.write_text(version)


def _version(lesson: Path) -> str:
    """A digest of all that can outdate the cache. Two machines may share it, but not their machine code."""
    sources = sorted(path for package in suite.PACKAGES for path in package.rglob("[!.]*.py"))
    changed = [path.stat().st_mtime_ns for path in [lesson, *sources]]
    facts = [sys.version, numba.__version__, platform.node(), changed]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _end_with_the_lab(scratch: str) -> None:
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def _main(scratch: str, *lessons: str) -> None:
    threading.Thread(target=_end_with_the_lab, args=[scratch], daemon=True).start()
    # Once a later lesson has put a kernel on disk, an earlier one no longer interprets it.
    jit.INTERPRETED_SECONDS = 0
    for lesson in lessons:
        with suppress(Exception):  # whoever runs that lesson will see its error
            _warm(Path(lesson))


if __name__ == "__main__":
    _main(*sys.argv[1:])

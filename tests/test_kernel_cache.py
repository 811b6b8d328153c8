"""The cache of compiled kernels is never stale, and a damaged one costs only time."""

import subprocess
import sys

import pytest

FILES = {
    "constants.py": "STEP = 1\n",
    "callee.py": """
from constants import STEP
from sgga_core.runtime.jit import inline

@inline
def following(x):
    return x + STEP
""",
    "caller.py": """
from callee import following
from sgga_core.runtime.jit import kernel

@kernel
def doubled(x):
    return 2 * following(x)
""",
}


@pytest.fixture
def call(tmp_path, monkeypatch):
    """Calls the kernel in a new process, and returns its answer and whether it came from the cache."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def call(first=""):
        program = f"{first}\nfrom caller import doubled\nprint(doubled(10), len(doubled.stats.cache_hits))"
        answer, hits = subprocess.check_output([sys.executable, "-Bc", program], cwd=tmp_path).split()
        return int(answer), hits == b"1"

    return call


def test_a_change_in_another_file_misses_the_cache(call, tmp_path):
    assert [call(), call()] == [(22, False), (22, True)]
    (tmp_path / "constants.py").write_text("STEP = 2\n")
    assert call() == (24, False)
    (tmp_path / "callee.py").write_text(FILES["callee.py"].replace("x + STEP", "x - STEP"))
    assert call() == (16, False)


def test_two_processes_that_compile_at_once_do_not_mix_up_their_code(call):
    call()
    at_the_same_moment = """
from numba.core.caching import IndexDataCacheFile
from caller import doubled
IndexDataCacheFile._load_index = lambda self: {}  # as it was a moment ago
IndexDataCacheFile._save_index = lambda self, index: None  # and is overwritten a moment later
doubled(0.25)
raise SystemExit(print(0, 0))
"""
    call(at_the_same_moment)
    assert call() == (22, True)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_an_emptied_file_is_replaced(call, tmp_path, pattern):
    call()
    (damaged,) = tmp_path.rglob(pattern)
    damaged.write_bytes(b"")
    assert [call(), call()] == [(22, False), (22, True)]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_costs_only_time(call):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert [call(full), call()] == [(22, False), (22, False)]


def test_it_runs_where_no_folder_is_writable(call):
    assert call("from numba.core import caching; caching.CacheImpl._locator_classes = []") == (22, False)

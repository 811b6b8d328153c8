"""Independent runs on all cores, or on a Dask cluster.

SGGA_WORKERS sets the number of local processes, and SGGA_SCHEDULER names a Dask scheduler instead.
"""

import os
from collections.abc import Callable, Iterable
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config

Job = TypeVar("Job")
Answer = TypeVar("Answer")


def run_all(function: Callable[[Job], Answer], jobs: Iterable[Job]) -> list[Answer]:
    """`[function(job) for job in jobs]`, started in that order: put the long jobs first."""
    calls = [delayed(function)(job) for job in jobs]
    if not (address := scheduler()):
        # Batches would hand one worker several long jobs while another has none.
        return Parallel(n_jobs=workers(), batch_size=1, max_nbytes=None)(calls)
    try:
        from distributed import Client
    except ImportError:
        raise ImportError('a Dask scheduler needs Dask: pip install "dask[distributed]"') from None
    with Client(address), parallel_config(backend="dask"):
        return Parallel(n_jobs=-1, batch_size=1)(calls)


def workers() -> int:
    text = os.environ.get("SGGA_WORKERS", "").strip()
    if text and not (text.isdecimal() and int(text) > 0):
        raise ValueError(f"SGGA_WORKERS must be a whole number above 0, not {text!r}")
    return int(text) if text else cpu_count()


def scheduler() -> str:
    return os.environ.get("SGGA_SCHEDULER", "").strip()

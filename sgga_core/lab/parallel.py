"""Independent runs on all cores, or on a Dask cluster.

SGGA_WORKERS sets the number of local processes, and SGGA_SCHEDULER names a Dask scheduler instead.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.externals.loky import get_reusable_executor

Answer = TypeVar("Answer")


def as_finished(jobs: Mapping[int, Callable[[], Answer]], n_workers: int) -> Iterator[tuple[int, Answer]]:
    """Each job's number and answer. They start in the order given, so put the long ones first."""
    calls = [delayed(_numbered)(number, job) for number, job in jobs.items()]
    # Batches would hand one worker several long jobs while another has none.
    options = {"batch_size": 1, "return_as": "generator_unordered"}
    if not calls:
        return
    if not (address := scheduler()):
        yield from Parallel(n_jobs=n_workers, max_nbytes=None, **options)(calls)
        return
    try:
        from distributed import Client
    except ImportError:
        raise ImportError('a Dask scheduler needs Dask: pip install "dask[distributed]"') from None
    with Client(address), parallel_config(backend="dask"):
        yield from Parallel(n_jobs=-1, **options)(calls)


def dismiss() -> None:
    """End the local workers. They would otherwise serve the next call, with their old imports."""
    get_reusable_executor(reuse=True).shutdown()


def _numbered(number: int, job: Callable[[], Answer]) -> tuple[int, Answer]:
    return number, job()


def workers() -> int:
    text = os.environ.get("SGGA_WORKERS", "").strip()
    if text and not (text.isdecimal() and int(text) > 0):
        raise ValueError(f"SGGA_WORKERS must be a whole number above 0, not {text!r}")
    return int(text) if text else cpu_count()


def scheduler() -> str:
    return os.environ.get("SGGA_SCHEDULER", "").strip()

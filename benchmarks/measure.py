"""Timing, memory and tables for the benchmarks."""

import os
import time
import tracemalloc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

Value = TypeVar("Value")


def timed(call: Callable[[], Value], repeats: int = 3) -> tuple[Value, float]:
    """The value and the wall time of the median call."""
    runs = []
    for _ in range(repeats):
        began = time.perf_counter()
        value = call()
        runs.append((value, time.perf_counter() - began))
    return sorted(runs, key=lambda run: run[1])[repeats // 2]


@contextmanager
def one_core() -> Iterator[None]:
    """Linux only."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def peak_bytes(call: Callable[[], object]) -> int:
    """The most that numpy and numba held at once during the call."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)

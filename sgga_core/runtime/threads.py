"""Share work among the threads of a run. How it is cut never depends on their number, so nor does a result.

`in_parallel` is the one mechanism. `in_pieces` applies it to a range of numbers, and `in_rows` to arrays.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import TypeVar

import numpy as np

from sgga_core.runtime.context import Context, current, is_in_a_run

PIECE = 2**20  # operations that are worth waking a thread for: fewer would share out smaller loops
MOST_PIECES = 16  # of one loop: more would feed more cores, at a call each
ENTRY = 4  # the operations that numpy spends on an entry of a large array

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@contextmanager
def on_all_cores() -> Iterator[None]:
    """For work before a run, such as building a model. Inside a run, its own threads hold."""
    if is_in_a_run():
        yield
        return
    context = Context(threads=None)
    try:
        with context.entered():
            yield
    finally:
        context.end_threads(wait=True)


def in_parallel(work: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
    """`[work(item) for item in items]` on the run's threads. No item may depend on another.

    The caller works too, and waits only for items that a thread has begun. So busy cores cost little.
    """
    context = current()
    if len(items) <= 1 or context.threads == 1:
        return [work(item) for item in items]
    pending = iter(range(len(items)))
    answers = {}

    def work_off() -> None:
        for at in pending:
            answers[at] = work(items[at])

    helpers: list[Future[None]] = []
    with suppress(RuntimeError):  # once the main thread has ended, Python starts no more, so we work alone
        for _ in range(min(context.threads, len(items)) - 1):
            helpers.append(context.pool.submit(copy_context().run, work_off))
    try:
        work_off()
    finally:
        errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in filter(None, errors):
        raise error
    return [answers[at] for at in range(len(items))]


def n_pieces(count: int, cost: float) -> int:
    """The pieces that so many items of about `cost` operations are worth. An even number shares out best."""
    pairs = int(count * cost / PIECE / 2)
    return min(2 * pairs, MOST_PIECES, count) or 1


def in_pieces(work: Callable[[int, int], Answer], count: int, cost: float) -> list[Answer]:
    """Call `work(start, stop)` on ranges that cover `count` items of about `cost` operations each."""
    n = n_pieces(count, cost)
    if n == 1:
        return [work(0, count)]
    return in_parallel(lambda at: work(count * at // n, count * (at + 1) // n), range(n))


def in_rows(work: Callable[..., Answer], *arrays: np.ndarray) -> list[Answer]:
    """`in_pieces` for a step of numpy: `work` gets the same rows of each array."""
    if arrays[0].size * ENTRY < PIECE:
        return [work(*arrays)]

    def on_rows(start: int, stop: int) -> Answer:
        return work(*(array[start:stop] for array in arrays))

    return in_pieces(on_rows, len(arrays[0]), ENTRY * arrays[0][0].size)


def copied(array: np.ndarray, dtype: type) -> np.ndarray:
    """A copy in C order."""
    copy: np.ndarray = np.empty(array.shape, dtype)
    in_rows(partial(np.copyto, casting="unsafe"), copy, array)
    return copy

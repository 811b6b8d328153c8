"""What code deep inside a solver may ask of the run that it is part of: time, threads, and a hearing.

Outside a run there is no deadline and one thread, so a solver can also be called as a plain generator.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numba.core import event

from sgga_core.runtime.clock import Clock

# Operations between two looks at the clock, 5 to 50 ms: fewer would keep a deadline better, at more calls.
SLICE = 2**27
PIECE = 2**20  # operations that are worth waking a thread for: fewer would share out smaller loops
MOST_PIECES = 16  # of one loop: more would feed more cores, at a call each
CALL = 2**16  # the operations that a call from Python is worth
ENTRY = 4  # and those that numpy spends on an entry of a large array

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Stop(BaseException):
    """Unwinds a solver whose time is up, or that the user has interrupted."""


class Context:
    def __init__(self, time_limit: float = np.inf, iterations: float = np.inf, threads: int = 1) -> None:
        self.time_limit, self.iterations, self.threads = time_limit, iterations, threads
        self.clock, self.interrupted, self.solving = Clock(), False, False
        self.path: dict[str, None] = {}
        self.last_scored: WeakKeyDictionary[Any, tuple[np.ndarray, float]] = WeakKeyDictionary()  # by model
        self.on_compile: Callable[[], None] = lambda: None
        # Its threads start at first use and end with the run, so there are none for a fork to lose.
        self.pool = ThreadPoolExecutor(max(1, threads - 1), "sgga")

    @property
    def seconds_left(self) -> float:
        return self.time_limit - self.clock.now()

    @property
    def timed(self) -> bool:
        return self.time_limit < np.inf

    @property
    def reason_to_stop(self) -> str:
        return "interrupted" if self.interrupted else "time_limit" if self.seconds_left <= 0 else ""

    @contextmanager
    def entered(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Context | None] = ContextVar("sgga", default=None)


def current() -> Context:
    return _current.get() or Context()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def on_all_cores() -> Iterator[None]:
    """For work before a run. Inside one, its own threads hold."""
    if _current.get():
        yield
        return
    context = Context(threads=usable_cores())
    with context.entered(), context.pool:
        yield


def checkpoint() -> None:
    """End the run here if it is due. The driver then scores the solver's labels as they stand."""
    if (context := _current.get()) and context.solving and context.reason_to_stop:
        raise Stop


def slices(start: int, stop: int, cost: float, backwards: bool = False) -> Iterator[tuple[int, int]]:
    """Cut a range of items, of about `cost` operations each, into (start, stop) with checkpoints between."""
    step = max(1, int(SLICE / max(cost, 1)))
    for first in range(start, stop, step)[:: -1 if backwards else 1]:
        checkpoint()
        yield first, min(first + step, stop)


def note(part: str) -> None:
    """Add to `Result.path`."""
    current().path[part] = None


def in_parallel(work: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
    """`[work(item) for item in items]` on the run's threads. No item may depend on another.

    The caller works too, and waits only for items that a thread has begun. So busy cores cost little.
    """
    context, pending, answers = current(), iter(range(len(items))), {}
    if (count := min(context.threads, len(items)) - 1) <= 0:
        return [work(item) for item in items]

    def drain() -> None:
        for at in pending:
            answers[at] = work(items[at])

    helpers = [context.pool.submit(copy_context().run, drain) for _ in range(count)]
    try:
        drain()
    finally:
        errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in filter(None, errors):
        raise error
    return [answers[at] for at in range(len(items))]


def n_pieces(count: int, cost: float) -> int:
    """The pieces that so many items of about `cost` operations are worth. An even number shares out best."""
    return min(2 * int(count * cost / PIECE / 2), MOST_PIECES, count) or 1


def in_pieces(work: Callable[[int, int], Answer], count: int, cost: float) -> list[Answer]:
    """`work(start, stop)` on ranges of the items, whatever the threads."""
    if (n := n_pieces(count, cost)) == 1:
        return [work(0, count)]
    return in_parallel(lambda at: work(count * at // n, count * (at + 1) // n), range(n))


def in_rows(work: Callable[..., Answer], *arrays: np.ndarray) -> list[Answer]:
    """`in_pieces` for a step of numpy: `work` gets the same rows of each array."""
    if arrays[0].size * ENTRY < PIECE:
        return [work(*arrays)]
    cost = ENTRY * arrays[0][0].size
    return in_pieces(lambda start, stop: work(*(array[start:stop] for array in arrays)), len(arrays[0]), cost)


def copied(array: np.ndarray, dtype: type) -> np.ndarray:
    """A copy in C order."""
    copy: np.ndarray = np.empty(array.shape, dtype)
    in_rows(partial(np.copyto, casting="unsafe"), copy, array)
    return copy


class _Listener(event.Listener):
    """Passes numba's events to the run, if any, in whose thread they occur."""

    def __init__(self, start: Callable[[Context], Any], end: Callable[[Context], Any] = id) -> None:
        self.start, self.end = start, end

    def on_start(self, _: event.Event) -> None:
        if context := _current.get():
            self.start(context)

    def on_end(self, _: event.Event) -> None:
        if context := _current.get():
            self.end(context)


event.register(
    "numba:compiler_lock", _Listener(lambda run: run.clock.pause(), lambda run: run.clock.resume())
)
event.register("numba:compile", _Listener(lambda run: run.on_compile()))
# Between two of the compiler's passes it is safe to give up, which an exception from a signal is not.
event.register("numba:run_pass", _Listener(lambda run: checkpoint() if run.interrupted else None))

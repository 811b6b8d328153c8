"""What code deep inside a solver may ask of the run that it is part of: the time left, and its threads.

Outside a run there is no deadline and one thread, so a solver can also be called as a plain generator.

Work is counted in *operations*, never in seconds, so that a run repeats exactly. An operation is about one
addition or comparison of a cost.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import joblib
import numpy as np
from numba.core import event

from sgga_core.runtime.clock import Clock

SPEED = 2**31  # operations a second, roughly
# Operations between two looks at the clock, 5 to 50 ms: fewer would keep a deadline better, at more calls.
SLICE = 2**27
CALL = 2**16  # the operations that one call from Python is worth


class Stop(BaseException):
    """Unwinds a solver whose time is up, or that the user has interrupted."""


class Context:
    """The limits of one run, and what it has to report. threads: None for all usable cores."""

    def __init__(
        self, time_limit: float = np.inf, iterations: float = np.inf, threads: int | None = 1
    ) -> None:
        self.time_limit = time_limit
        self.iterations = iterations
        self._threads = threads
        self.clock = Clock()
        self.interrupted = False
        self.solving = False  # true while the solver runs; the driver's own work is never cut short
        self.path: dict[str, None] = {}  # the keys are `Result.path`
        self.last_scored: WeakKeyDictionary[Any, tuple[np.ndarray, float]] = WeakKeyDictionary()  # by model
        self.while_compiling: Callable[[Clock], None] = lambda clock: None

    @cached_property
    def threads(self) -> int:
        return self._threads or usable_cores()

    @cached_property
    def pool(self) -> ThreadPoolExecutor:
        """Its threads start at first use and end with the run, so there are none for a fork to lose."""
        return ThreadPoolExecutor(self.threads - 1, "sgga")

    def end_threads(self, wait: bool = False) -> None:
        if "pool" in vars(self):
            self.pool.shutdown(wait)

    @property
    def seconds_left(self) -> float:
        return self.time_limit - self.clock.now()

    @property
    def timed(self) -> bool:
        return self.time_limit < np.inf

    @property
    def reason_to_stop(self) -> str:
        """As in `Result.stopped`, or "" to go on."""
        if self.interrupted:
            return "interrupted"
        return "time_limit" if self.seconds_left <= 0 else ""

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


def is_in_a_run() -> bool:
    return _current.get() is not None


def usable_cores() -> int:
    """The cores that this process may use, which in a container can be far fewer than the host's."""
    return int(joblib.cpu_count())


def checkpoint() -> None:
    """End the run here if it is due. The driver then scores the solver's labels as they stand."""
    context = _current.get()
    if context and context.solving and context.reason_to_stop:
        raise Stop


def slices(start: int, stop: int, cost: float, backwards: bool = False) -> Iterator[tuple[int, int]]:
    """Cut a range of items, of about `cost` operations each, into (start, stop) with checkpoints between.

    A kernel cannot be interrupted, so a long loop is run as several calls.
    """
    step = max(1, int(SLICE / max(cost, 1)))
    firsts = range(start, stop, step)
    for first in reversed(firsts) if backwards else firsts:
        checkpoint()
        yield first, min(first + step, stop)


def note(part: str) -> None:
    """Add to `Result.path`."""
    current().path[part] = None


class _Listener(event.Listener):
    """Passes numba's events to the run, if any, in whose thread they occur."""

    def __init__(self, start: Callable[[Context], Any], end: Callable[[Context], Any] = id) -> None:
        self.start = start
        self.end = end

    def on_start(self, _: event.Event) -> None:
        if context := _current.get():
            self.start(context)

    def on_end(self, _: event.Event) -> None:
        if context := _current.get():
            self.end(context)


def _between_passes(context: Context) -> None:
    context.while_compiling(context.clock)
    if context.interrupted:  # here it is safe to give up, which an exception from a signal is not
        checkpoint()


event.register(
    "numba:compiler_lock", _Listener(lambda run: run.clock.pause(), lambda run: run.clock.resume())
)
event.register("numba:run_pass", _Listener(_between_passes))

"""A stopwatch for a solver's own CPU time."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class SolverClock(event.Listener):
    """Counts this thread's CPU time while `running`, less what numba spends compiling or loading."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._depth = 0
        self._thread = threading.get_ident()  # numba tells every listener of every thread's work

    @contextmanager
    def running(self) -> Iterator[None]:
        with event.install_listener("numba:compiler_lock", self):
            self.seconds -= time.thread_time()
            try:
                yield
            finally:
                self.seconds += time.thread_time()

    def on_start(self, _: event.Event) -> None:
        if threading.get_ident() != self._thread:
            return
        if self._depth == 0:
            self._compiling_since = time.thread_time()
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        if threading.get_ident() != self._thread:
            return
        self._depth -= 1
        if self._depth == 0:
            self.seconds -= time.thread_time() - self._compiling_since

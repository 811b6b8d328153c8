"""Wall time without what numba spends compiling or loading kernels."""

import threading
import time


class Clock:
    """Stands still from the first `pause` until the last `resume`, which may come from several threads."""

    def __init__(self) -> None:
        self._origin = self._paused_at = time.perf_counter()
        self._pauses, self._lock = 0, threading.Lock()

    def now(self) -> float:
        with self._lock:
            return (self._paused_at if self._pauses else time.perf_counter()) - self._origin

    def pause(self) -> None:
        with self._lock:
            if not self._pauses:
                self._paused_at = time.perf_counter()
            self._pauses += 1

    def resume(self) -> None:
        with self._lock:
            self._pauses -= 1
            if not self._pauses:
                self._origin += time.perf_counter() - self._paused_at

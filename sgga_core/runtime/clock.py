"""Wall time, without what numba spends compiling or loading kernels."""

import threading
import time


class Clock:
    """Stands still from the first `pause` until the last `resume`, which may come from several threads."""

    def __init__(self) -> None:
        self._origin = time.perf_counter()
        self._started = self._origin
        self._paused_at = self._origin
        self._n_pauses = 0
        self._lock = threading.Lock()

    def now(self) -> float:
        with self._lock:
            moment = self._paused_at if self._n_pauses else time.perf_counter()
            return moment - self._origin

    def seconds_paused(self) -> float:
        return time.perf_counter() - self._started - self.now()

    def pause(self) -> None:
        with self._lock:
            if self._n_pauses == 0:
                self._paused_at = time.perf_counter()
            self._n_pauses += 1

    def resume(self) -> None:
        with self._lock:
            self._n_pauses -= 1
            if self._n_pauses == 0:
                self._origin += time.perf_counter() - self._paused_at

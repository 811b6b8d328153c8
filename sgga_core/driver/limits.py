"""What a user may set for any run, and Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from sgga_core import checks
from sgga_core.driver.progress import explain_a_long_wait
from sgga_core.runtime.context import Context


def checked_context(iterations: int | None, time_limit: float | None, threads: int | None) -> Context:
    context = Context(
        np.inf if time_limit is None else checks.number(time_limit, "time_limit"),
        np.inf if iterations is None else checks.count(iterations, "iterations", least=0),
        None if threads is None else checks.count(threads, "threads"),
    )
    context.while_compiling = explain_a_long_wait
    return context


@contextmanager
def diverting_interrupts(context: Context) -> Iterator[None]:
    """Let Ctrl-C only tell the run: raised inside a kernel's return, it would surface as a SystemError."""

    def interrupt(*_: object) -> None:
        if context.interrupted:  # a solver that reaches no checkpoint yields to a second press
            raise KeyboardInterrupt
        context.interrupted = True

    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)

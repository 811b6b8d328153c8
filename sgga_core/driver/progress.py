"""A progress bar for whoever is watching, and a word on why they wait for the compiler."""

import sys
from functools import cache
from typing import Any

from tqdm import tqdm

from sgga_core.runtime.clock import Clock

DELAY = 2.0  # seconds: a shorter run shows no bar, and a shorter wait needs no word


def _notebook_kernel() -> Any:
    ipython = sys.modules.get("IPython")
    return getattr(ipython and ipython.get_ipython(), "kernel", None)


def in_live_notebook() -> bool:
    """Front ends with a person at them accept `input()`; papermill and nbconvert do not."""
    kernel = _notebook_kernel()
    return kernel is not None and bool(kernel.get_parent().get("content", {}).get("allow_stdin"))


def progress_bar(shown: bool | None, **options: Any) -> tqdm:
    """By default it shows on a terminal and in a live notebook, where standard error would be red."""
    live = in_live_notebook()
    hidden = (False if live else None) if shown is None else not shown
    return tqdm(delay=DELAY, leave=False, disable=hidden, file=sys.stdout if live else None, **options)


def explain_a_long_wait(clock: Clock) -> None:
    is_headless = _notebook_kernel() is not None and not in_live_notebook()
    if clock.seconds_paused() > DELAY and not is_headless:
        _explain_once()


@cache
def _explain_once() -> None:
    print(
        "sgga is compiling its code for this kind of model, once. No time limit counts that.",
        file=sys.stdout if in_live_notebook() else sys.stderr,
    )

"""A progress bar for whoever is watching."""

import sys
from typing import Any

from tqdm import tqdm

DELAY = 2.0  # seconds: a shorter run shows no bar


def in_live_notebook() -> bool:
    """Front ends with a person at them accept `input()`; papermill and nbconvert do not."""
    ipython = sys.modules.get("IPython")
    kernel = getattr(ipython and ipython.get_ipython(), "kernel", None)
    return kernel is not None and bool(kernel.get_parent().get("content", {}).get("allow_stdin"))


def progress_bar(shown: bool | None, **options: Any) -> tqdm:
    """By default it shows on a terminal and in a live notebook, where standard error would be red."""
    live = in_live_notebook()
    hidden = (False if live else None) if shown is None else not shown
    return tqdm(delay=DELAY, leave=False, disable=hidden, file=sys.stdout if live else None, **options)

"""No test, nor any process that one starts, may download; and each hears Ctrl-C."""

import contextlib
import io
import os
import signal

import pytest

from sgga_core.driver import progress

os.environ["SGGA_OFFLINE"] = "1"


@pytest.fixture(autouse=True)
def hearing_ctrl_c():
    """A shell starts its background jobs deaf to it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(autouse=True)
def told_of_the_compiler():
    """The user is told once in a process. What a test prints must not depend on which test that is."""
    with contextlib.redirect_stderr(io.StringIO()):
        progress._explain_once()

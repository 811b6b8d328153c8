"""No test, nor any process that one starts, may download; and each hears Ctrl-C."""

import os
import signal

import pytest

os.environ["SGGA_OFFLINE"] = "1"


@pytest.fixture(autouse=True)
def hearing_ctrl_c():
    """A shell starts its background jobs deaf to it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)

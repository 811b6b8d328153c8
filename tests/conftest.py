"""No test, nor any process that one starts, may download."""

import os

os.environ["SGGA_OFFLINE"] = "1"

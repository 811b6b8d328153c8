"""Block ICM on scanlines (section 4.1): minimise one whole line at a time, given all others."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from sgga_core.driver.step import Step, Steps
from sgga_core.kernels.lanes import LANES
from sgga_core.layouts.scanlines import DIRECTIONS, Scanlines
from sgga_core.model.mrf import MRF, Labels

# A line moves only to gain, but a gain can be a rounding error, and those could go round in a circle.
MAX_IDLE_ITERATIONS = 3


def block_icm(mrf: MRF, labels: Labels, rng: Generator, *, bands: int = LANES) -> Steps:
    yield from descend(Scanlines(mrf, rng, bands), labels, rng)


def descend(lines: Scanlines, labels: Labels, rng: Generator, order: Sequence[str] = DIRECTIONS) -> Steps:
    """Sweep the whole graph until no line can improve."""
    lowest, idle = np.inf, 0
    while idle < MAX_IDLE_ITERATIONS:
        before = labels.copy()
        for direction in order:
            lines.sweep(labels, direction, 1, rng)
            standing = yield Step(labels, partial=direction != order[-1])
        if np.array_equal(labels, before):
            return
        lowest, idle = min(lowest, standing.energy), 0 if standing.energy < lowest else idle + 1

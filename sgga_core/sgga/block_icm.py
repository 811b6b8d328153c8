"""Block ICM on scanlines (section 4.1): minimise one whole line at a time, given all others."""

import numpy as np
from numpy.random import Generator

from sgga_core.driver.step import Steps, until_stalled
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.sgga.scanlines import Scanlines

# A line moves only to gain, but a gain can be a rounding error, and those could go round in a circle.
MAX_IDLE_ITERATIONS = 3


def block_icm(mrf: MRF, labels: Labels, rng: Generator, *, bands: int | None = None) -> Steps:
    """Minimise one line at a time, given all others, until none improves."""
    yield from descend(Scanlines(mrf, rng, bands), labels, rng)


def descend(lines: Scanlines, labels: Labels, rng: Generator) -> Steps:
    """Sweep the whole graph until no line can improve."""

    def iterations() -> Steps:
        before = np.full_like(labels, -1)
        while not np.array_equal(labels, before):
            before[:] = labels
            for direction in lines.directions:
                lines.sweep(labels, direction, 1, rng)
            yield labels

    yield from until_stalled(lines.mrf, iterations(), MAX_IDLE_ITERATIONS)

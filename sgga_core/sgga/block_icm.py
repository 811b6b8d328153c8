"""Block ICM on scanlines (section 4.1): minimise one whole line at a time, given all others.

It is SGGA without the graduation: every sweep keeps every edge, so the energy never rises.
"""

import numpy as np
from numpy.random import Generator

from sgga_core.driver.step import Steps, until_stalled
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.sgga.scanlines import Scanlines

# A line moves only to gain, but a gain can be a rounding error, and those could go round in a circle.
# So a descent also ends after so many iterations without a gain. More would only take longer.
MAX_IDLE_ITERATIONS = 3


def block_icm(mrf: MRF, labels: Labels, rng: Generator, *, bands: int | None = None) -> Steps:
    """Minimise one line at a time, given all others, until none improves.

    bands: how many lines of a grid are minimised at once, by default 16; 1 is the thesis's strict order.
    """
    yield from descend(Scanlines(mrf, rng, bands), labels, rng)


def descend(lines: Scanlines, labels: Labels, rng: Generator) -> Steps:
    """Sweep the whole graph until no line can improve."""

    def iterations() -> Steps:
        before = np.full_like(labels, -1)
        while not np.array_equal(labels, before):
            before[:] = labels
            for direction in lines.directions:
                lines.sweep(labels, direction, kept=1, rng=rng)
            yield labels

    yield from until_stalled(lines.mrf, iterations(), MAX_IDLE_ITERATIONS)

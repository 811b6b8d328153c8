"""Stochastic Graduated Graph Approximation: the thesis's Algorithm 1.

The notebook beyond/write_a_solver.ipynb builds the same in plain Python, one step at a time.
"""

from collections.abc import Sequence

from numpy.random import Generator
from numpy.typing import ArrayLike

from sgga_core.driver.step import Best, Steps
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.sgga.block_icm import descend
from sgga_core.sgga.scanlines import Scanlines
from sgga_core.sgga.schedule import Schedule, kept_shares


def sgga(
    mrf: MRF,
    labels: Labels,
    rng: Generator,
    *,
    rho: float = 0.9,
    schedule: Schedule | None = None,
    priority: ArrayLike | None = None,
    bands: int | None = None,
    order: Sequence[str] | None = None,
) -> Steps:
    """Minimise ever denser random subgraphs, each from the last one's answer, then the whole graph.

    schedule: in place of rho's, the kept share of each iteration: a list, or a function of t = 0, 1, ...
    priority: a number for each of `mrf.edges`. Higher ones tend to be kept sooner.
    bands, order: see `Scanlines`.
    """
    shares = kept_shares(rho, schedule)  # eq. 3.2; an endless one is refused here, before the first step

    def iterations() -> Steps:
        lines, best = Scanlines(mrf, rng, bands, order, priority), Best(mrf, labels)
        for kept in shares:
            for direction in lines.directions:
                lines.sweep(labels, direction, kept, rng)
            yield labels
            best.offer(labels)
        labels[:] = best.labels
        yield from descend(lines, labels, rng)

    return iterations()

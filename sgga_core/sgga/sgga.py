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
from sgga_core.sgga.scanlines import Scanlines, iteration_work
from sgga_core.sgga.schedule import Schedule, kept_shares

DESCENT_ITERATIONS = 3  # about what the final descent is worth, in iterations that skip no line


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

    rho: iteration t = 0, 1, ... keeps the share 1 - rho^t of the edges between the lines.
    schedule: in place of rho's, the kept share of each iteration: a list, or a function of t.
    priority: a number for each of `mrf.edges`. Higher ones tend to be kept sooner.
    bands: how many lines of a grid are minimised at once, by default 16; 1 is the thesis's strict order.
    order: of the sweeps in an iteration; by default "down", "right", "up", "left".
    """
    shares = kept_shares(rho, schedule)  # eq. 3.2; an endless one is refused here, before the first step

    def iterations() -> Steps:
        lines = Scanlines(mrf, rng, bands, order, priority)
        best = Best(mrf, labels)
        for kept in shares:
            for direction in lines.directions:
                lines.sweep(labels, direction, kept, rng)
            yield labels
            best.offer(labels)

        # The thesis stops here. We go on from the best labeling, until no line of the whole graph improves.
        labels[:] = best.labels
        yield from descend(lines, labels, rng)

    return iterations()


def sgga_work(mrf: MRF, rho: float = 0.9) -> float:
    """About the operations that a run of `sgga` takes, for rho < 1. It lays nothing out."""
    n_iterations = sum(1 for _ in kept_shares(rho)) + DESCENT_ITERATIONS
    return n_iterations * iteration_work(mrf)

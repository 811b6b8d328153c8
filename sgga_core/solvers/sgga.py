"""Stochastic Graduated Graph Approximation: the thesis's Algorithm 1."""

from collections.abc import Iterable, Sequence

from numpy.random import Generator

from sgga_core import checks
from sgga_core.driver.step import Step, Steps
from sgga_core.kernels.lanes import LANES
from sgga_core.layouts.scanlines import DIRECTIONS, Scanlines
from sgga_core.model.mrf import MRF, Labels
from sgga_core.moves.graduation import kept_shares
from sgga_core.solvers.block_icm import descend


def sgga(
    mrf: MRF,
    labels: Labels,
    rng: Generator,
    *,
    rho: float = 0.9,
    schedule: Iterable[float] | None = None,
    bands: int = LANES,
    order: Sequence[str] = DIRECTIONS,
) -> Steps:
    """Minimise ever denser random subgraphs, each from the last one's answer, then the whole graph.

    schedule: the kept share of each iteration, in place of rho's.
    """
    if sorted(order) != sorted(DIRECTIONS):
        raise ValueError(f"order must be a permutation of {DIRECTIONS}, not {order!r}")
    lines, best = Scanlines(mrf, rng, bands), labels
    for share in kept_shares(rho) if schedule is None else schedule:
        kept = checks.number(share, "each share in schedule", 0, 1)
        for direction in order:
            lines.sweep(labels, direction, kept, rng)
            standing = yield Step(labels, partial=direction != order[-1])
        best = standing.best_labels
    yield from descend(lines, best.copy(), rng, order)

"""Guided SGGA, which is not in the thesis: each dropped edge contributes its TRW-S message.

To plain SGGA a dropped edge says nothing, so its early sweeps know only their own line. A message sums up
what the rest of the graph would say through that edge. So a few sweeps do the work of a long schedule, and
TRW-S gives a lower bound as well.
"""

import itertools
from collections.abc import Collection, Iterator

import numpy as np

from sgga_core.cuts.crossover import crossover
from sgga_core.driver.options import checked_parts, checked_tolerance
from sgga_core.driver.renumbering import in_local_order
from sgga_core.driver.step import Step, Steps, score, until_stalled
from sgga_core.messages.trws_messages import Messages
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.sgga.scanlines import Scanlines

# Each round's (iterations of TRW-S, sweeps on subgraphs). Longer first rounds would end lower, and later.
FIRST_ROUNDS = ((10, 8), (20, 16), (40, 16))
LATER_ROUND = (80, 32)
TOLERANCE = 1e-3  # of the energy's size: a gap that is closed. Less would prove more, and take longer.
# A run ends after PATIENCE steps, of which a round has two, that narrow the gap by less than the share
# STALLED of the energy's size. More patience, or a smaller share, would end a little lower, and later.
PATIENCE = 6
STALLED = 1e-5


def guided(
    mrf: MRF,
    labels: Labels,
    rng: np.random.Generator,
    *,
    tolerance: float | None = None,
    without: Collection[str] = (),
) -> Steps:
    """Each round passes messages, runs a short SGGA from their labeling, and merges that into the best.

    tolerance: stop once the gap is this share of the energy: by default 1e-3, or none under a time limit.
    without: "guidance" (dropped edges say nothing) or "merging" (the better labeling is taken whole).
    """
    closed_gap = checked_tolerance(tolerance, TOLERANCE)
    without = checked_parts(without)

    def merge(mrf: MRF, best: Labels, trial: Labels) -> None:
        if "merging" not in without:
            crossover(mrf, best, trial)
        elif score(mrf, best) > score(mrf, trial):
            best[:] = trial

    def rounds(mrf: MRF, best: Labels) -> Steps:
        trial = best.copy()
        messages = Messages(mrf)
        lines = Scanlines(mrf, rng)
        bound = -np.inf
        for n_iterations, n_sweeps in itertools.chain(FIRST_ROUNDS, itertools.repeat(LATER_ROUND)):
            for _ in range(n_iterations - 1):
                messages.iterate()
            # TRW-S keeps only an edge's latest message, so each pass gives those of one direction.
            bound = max(bound, messages.backward_pass())
            if "guidance" not in without:
                lines.receive(messages.held(forward=False))
            messages.forward_pass(trial)
            if "guidance" not in without:
                lines.receive(messages.held(forward=True))
            merge(mrf, best, trial)
            yield Step(best, bound)

            directions = itertools.cycle(lines.directions)
            for kept in _short_schedule(n_sweeps, len(lines.directions)):
                lines.sweep(trial, next(directions), kept, rng)
            merge(mrf, best, trial)
            yield Step(best, bound)
            if score(mrf, best) - bound <= closed_gap * mrf.analysis.size(best):
                return

    yield from until_stalled(mrf, in_local_order(mrf, labels, rounds), PATIENCE, STALLED)


def _short_schedule(n_sweeps: int, n_directions: int) -> Iterator[float]:
    """Each sweep's kept share: rising evenly from 0, and then the whole graph once in each direction."""
    for sweep in range(n_sweeps):
        yield sweep / n_sweeps
    yield from [1] * n_directions

"""Guided SGGA: a short graduation in which each dropped edge contributes its TRW-S message."""

import itertools
from collections.abc import Collection

import numpy as np

from sgga_core.cuts.crossover import crossover
from sgga_core.driver.options import checked_parts, checked_tolerance
from sgga_core.driver.renumbering import in_local_order
from sgga_core.driver.step import Step, Steps, score, until_stalled
from sgga_core.messages.trws_messages import Messages
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.sgga.scanlines import Scanlines

# (message iterations, guided sweeps); the last repeats. Longer first rounds would end lower, and later.
ROUNDS = ((10, 8), (20, 16), (40, 16), (80, 32))
TOLERANCE = 1e-3  # of the energy's size: a gap that is closed. Less would prove more, and take longer.
PATIENCE = 6  # steps, of which a round has two, that narrow the gap by less than...
STALLED = 1e-5  # ...this share of the energy's size


def guided(
    mrf: MRF,
    labels: Labels,
    rng: np.random.Generator,
    *,
    tolerance: float | None = None,
    without: Collection[str] = (),
) -> Steps:
    """Each round passes messages, graduates, and merges the answer into the best so far.

    tolerance: stop once the gap is this share of the energy: by default 1e-3, or none under a time limit.
    without: "guidance" or "merging", to see what each gives.
    """

    share = checked_tolerance(tolerance, TOLERANCE)
    without = checked_parts(without)

    def rounds(mrf: MRF, labels: Labels) -> Steps:
        trial = labels.copy()
        messages = Messages(mrf)
        lines = Scanlines(mrf, rng)
        bound = -np.inf

        def merge() -> Step:
            if "merging" not in without:
                crossover(mrf, labels, trial)
            elif score(mrf, labels) > score(mrf, trial):
                labels[:] = trial
            return Step(labels, bound)

        for n_iterations, n_sweeps in itertools.chain(ROUNDS, itertools.repeat(ROUNDS[-1])):
            for _ in range(n_iterations - 1):
                messages.iterate()
            bound = max(bound, messages.backward_pass())
            lines.receive(messages.held(forward=False))
            messages.forward_pass(trial)
            lines.receive(messages.held(forward=True))
            yield merge()

            shares = [*np.arange(n_sweeps) / n_sweeps, *[1] * len(lines.directions)]
            for kept, direction in zip(shares, itertools.cycle(lines.directions), strict=False):
                lines.sweep(trial, direction, kept, rng, guided="guidance" not in without)
            yield merge()
            if score(mrf, labels) - bound <= share * mrf.analysis.size(labels):
                return

    yield from until_stalled(mrf, in_local_order(mrf, labels, rounds), PATIENCE, STALLED)

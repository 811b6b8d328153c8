"""Guided SGGA: a short graduation in which each dropped edge contributes its TRW-S message.

Each round passes messages, graduates, and merges the answer into the best labeling so far. While the gap
to the bound keeps closing, that is all. Where it does not, the messages are a poor guide, and methods
that do without them are tried too.
"""

import itertools
import time
from collections.abc import Collection, Iterable

import numpy as np

from sgga_core import checks
from sgga_core.driver.context import checkpoint, current
from sgga_core.driver.step import Step, Steps, score
from sgga_core.kernels.merging import adopt_better_parts
from sgga_core.layouts.guide import Guide
from sgga_core.layouts.scanlines import DIRECTIONS
from sgga_core.model.mrf import MRF, Labels
from sgga_core.model.scale import size_of
from sgga_core.moves.fusion import Fusion
from sgga_core.moves.graduation import kept_shares
from sgga_core.solvers.expansion import expansion

PARTS = ("guidance", "merging", "restarts", "cuts")
ROUNDS = ((10, 8), (20, 16), (40, 16), (80, 32))  # (message iterations, guided sweeps); the last repeats
FINISHING_ITERATIONS = 20  # a first guess at what a graduation and its set-up cost, in message iterations
SLOW = 0.7  # a round is slow if it leaves more than this share of the gap
# Effort is counted in unary costs visited, so that a run repeats exactly. This much takes about 0.2 s on
# a large grid; below it, a model gets more patience and has to close its gap.
SMALL_EFFORT = 1e8
PATIENCE, SMALL_PATIENCE = 2, 12  # rounds without progress


def guided(
    mrf: MRF,
    labels: Labels,
    rng: np.random.Generator,
    *,
    tolerance: float = 1e-3,
    without: Collection[str] = (),
) -> Steps:
    """Stop when the gap closes or progress ends.

    tolerance: without a time limit, a large model also stops once the gap is this share of the energy.
    without: the PARTS to leave out, to see what each gives.
    """
    checks.number(tolerance, "tolerance")
    if not set(without) <= set(PARTS):
        raise ValueError(f"without must list some of {PARTS}, not {without!r}")
    search = _Search(mrf, labels, rng, without)
    yield from search.decode(hand_over=False)  # enough for a tree
    last_energy, last_gap, idle = np.inf, np.inf, 0
    for n_iterations, n_sweeps in itertools.chain(ROUNDS, itertools.repeat(ROUNDS[-1])):
        yield from search.guided_round(n_iterations, n_sweeps)
        size, gap = size_of(mrf, search.best), score(mrf, search.best) - search.bound
        small, timed = search.effort < SMALL_EFFORT, current().seconds_left < np.inf
        if gap <= tolerance * size and not (small or timed):
            return
        if gap > SLOW * last_gap and (small or gap > tolerance * size or idle):
            yield from search.do_without_messages()
        energy, gap = score(mrf, search.best), score(mrf, search.best) - search.bound
        least_gain = (1e-6 if small or timed else 0.1 * tolerance) * size
        progressed = last_energy - energy > least_gain or last_gap - gap > max(0.02 * gap, least_gain)
        last_energy, last_gap, idle = energy, min(gap, last_gap), 0 if progressed else idle + 1
        if idle >= (SMALL_PATIENCE if small or timed else PATIENCE):
            return


class _Search:
    """The best labeling so far, and the ways to find a rival for it."""

    def __init__(self, mrf: MRF, labels: Labels, rng: np.random.Generator, without: Collection[str]) -> None:
        self.mrf, self.rng, self.without = mrf, rng, without
        self.start, self.best, self.trial = labels.copy(), labels.copy(), labels
        self.guide, self.bound, self.effort = Guide(mrf, rng), -np.inf, 0
        self.finishing_seconds = 0.0  # what the last graduation took, with its set-up
        self.expanded: Labels | None = None  # where expansion last ended

    def decode(self, hand_over: bool) -> Steps:
        """One iteration of TRW-S that reads off a labeling."""
        self.guide.messages.inward()
        if hand_over:
            checkpoint()
            self.guide.hand_over(inward=True)
            checkpoint()
        self.bound = self.guide.messages.outward(self.trial)
        yield from self._merge()
        if hand_over:
            self.guide.hand_over(inward=False)

    def pass_messages(self, n_iterations: int) -> None:
        """Under a time limit, end early or late, so that the last graduation finishes just in time."""
        began = time.perf_counter()
        for done in itertools.count(1):
            self.guide.messages.inward()
            self.bound = self.guide.messages.outward()
            self.effort += self.mrf.unary.size
            checkpoint()
            needed = (
                1.3 * self.finishing_seconds or FINISHING_ITERATIONS * (time.perf_counter() - began) / done
            )
            if current().seconds_left < needed or (
                done >= n_iterations and current().seconds_left > 3 * needed
            ):
                return

    def guided_round(self, n_iterations: int, n_sweeps: int) -> Steps:
        self.pass_messages(n_iterations - 1)
        began, guided = time.perf_counter(), "guidance" not in self.without
        yield from self.decode(hand_over=guided)
        yield from self.graduate(np.arange(n_sweeps) / n_sweeps, guided)
        self.finishing_seconds = time.perf_counter() - began

    def graduate(self, shares: Iterable[float], guided: bool) -> Steps:
        """One sweep for each kept share, then four of the whole graph."""
        lines = self.guide.lines()
        for kept, direction in zip([*shares, 1, 1, 1, 1], itertools.cycle(DIRECTIONS), strict=False):
            lines.sweep(self.trial, direction, kept, self.rng, guided)
            self.effort += self.mrf.unary.size // 2
            checkpoint()
        yield from self._merge()

    def do_without_messages(self) -> Steps:
        """The thesis's own graduation, and expansion moves, which can shift what no line can."""
        if "restarts" not in self.without:
            yield from self.graduate(np.repeat(list(kept_shares(0.9)), len(DIRECTIONS)), guided=False)
            self._fuse()
        if "cuts" not in self.without:
            # First from the user's start, so that the result is no worse than expansion's own.
            self.trial[:] = self.start if self.expanded is None else self.best
            if self.expanded is None or not np.array_equal(self.best, self.expanded):
                yield from expansion(self.mrf, self.trial, self.rng)
                yield from self._merge()
                self._fuse()
                self.expanded = self.trial.copy()
        yield self.best

    def _merge(self) -> Steps:
        if "merging" not in self.without:
            adopt_better_parts(self.mrf.terms, self.mrf.adjacency, self.best, self.trial)
        elif self.mrf.energy(self.trial) < self.mrf.energy(self.best):
            self.best[:] = self.trial
        yield Step(self.best, self.bound)

    def _fuse(self) -> None:
        if not {"merging", "cuts"} & set(self.without):
            Fusion(self.mrf).fuse(self.best, self.trial)

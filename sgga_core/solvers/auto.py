"""The default: choose among the methods by a model's structure, and by how the run is going.

Work is counted in operations, never in seconds, so that a run repeats exactly. 2^30 take about half a second.
"""

import itertools
from collections.abc import Collection

import numpy as np
from numpy.random import Generator

from sgga_core.driver.context import current, note
from sgga_core.driver.step import Steps, exhaust
from sgga_core.layouts.messages import Messages
from sgga_core.layouts.parts import around, could_be_forest, in_local_order
from sgga_core.model.mrf import MRF, Labels
from sgga_core.model.scale import OPTIMAL, edge_floors, share_of_ties
from sgga_core.moves.search import Search
from sgga_core.moves.sharpening import in_doubt, sharpen
from sgga_core.solvers.portfolio import Portfolio

# Iterations of (TRW-S, sharpening) in each round; the last repeats. Longer first rounds end lower, and later.
ROUNDS = ((4, 20), (10, 20), (20, 30), (40, 40), (80, 60))
# A round gains a fraction of the last one's gain, so one that gains under so many tolerances is the last.
LAST_GAIN = 4
# Messages crawl through nodes that have no data of their own, and cuts do not. So cuts go first if this share
# of the nodes has none, unless there are so many labels that a cut for each costs more than the crawl.
NO_DATA, CUT_LABELS = 0.1, 16
# A start that the first messages change at no more than this share of the nodes, and that leaves no more than
# this gap, is only solved anew so far around the changes. More would spare more runs, and trust worse starts.
TOUCH_UP, TOUCH_UP_GAP, TOUCH_UP_REACH = 0.002, 0.25, 4
# Other methods are tried if this share of the energy's size is more than the bound promises to close.
OPEN = 0.01
# The tolerance grows to its full size over so much work, since a little more of it costs the user nothing.
# Where neighbours attract each other, the first answers are good and speed matters more.
PATIENCE, PATIENCE_IF_ATTRACTING = 2**32, 2**23


def auto(
    mrf: MRF, labels: Labels, rng: Generator, *, tolerance: float | None = None, without: Collection[str] = ()
) -> Steps:
    """Stop when the gap closes or more work gains nothing. Under a time limit, only the first will do.

    tolerance: the share of the energy at which the gap counts as closed; see `Search`.
    without: some of "guidance", "merging", "restarts" and "cuts", to see what each gives.
    """

    def run(mrf: MRF, labels: Labels) -> Steps:
        return _Policy(Search(mrf, labels, tolerance, without), rng, wants_gap=tolerance is not None).run()

    yield from in_local_order(mrf, labels, run)


class _Policy:
    def __init__(self, search: Search, rng: Generator, wants_gap: bool) -> None:
        self.search, self.others, self.wants_gap = search, Portfolio(search, rng), wants_gap
        self.patience = PATIENCE_IF_ATTRACTING if self.others.attracts else PATIENCE

    def run(self) -> Steps:
        search, mrf, others = self.search, self.search.mrf, self.others
        if not could_be_forest(mrf):  # which one iteration of messages solves
            if mrf.max_labels == 2:
                yield from others.cut()
            elif not others.attracts:
                search.prove(mrf.constant + mrf.cheapest_costs.sum() + edge_floors(mrf).sum())
                yield from others.descend()
            elif mrf.max_labels <= CUT_LABELS and share_of_ties(mrf) > NO_DATA:
                yield from others.expand()
        if self.is_closed():
            return
        self.messages, before = Messages(mrf), search.labels.copy()
        self.pass_messages(1)
        yield search.step()
        if self.needs_only_a_touch_up(changed := search.labels != before):
            yield from self.touch_up(changed)
        else:
            yield from self.rounds()

    @property
    def tolerance(self) -> float:
        grown = 1 if self.wants_gap else min(1, self.search.work / self.patience)
        return max(OPTIMAL, self.search.tolerance * grown)

    def is_closed(self) -> bool:
        return self.search.gap <= self.tolerance * self.search.size

    def needs_only_a_touch_up(self, changed: np.ndarray) -> bool:
        search = self.search
        may_stop = self.others.attracts and not (self.wants_gap or current().timed)
        is_worth_sparing = search.work + ROUNDS[1][0] * self.messages.work >= self.patience
        return bool(
            may_stop
            and is_worth_sparing
            and changed.mean() <= TOUCH_UP
            and search.gap <= TOUCH_UP_GAP * search.size
        )

    def touch_up(self, changed: np.ndarray) -> Steps:
        """Solve around the changes, and further out for as long as that changes more."""
        search, done = self.search, np.zeros_like(changed)
        while (changed & ~done).any():
            note("touch-up")
            before, done = search.labels.copy(), done | around(search.mrf, changed, TOUCH_UP_REACH)
            yield from sharpen(search, self.messages, around(search.mrf, done, TOUCH_UP_REACH), ROUNDS[0][1])
            changed = search.labels != before

    def rounds(self) -> Steps:
        search, others = self.search, self.others
        for n_plain, n_sharp in itertools.chain(ROUNDS, itertools.repeat(ROUNDS[-1])):
            if self.is_closed():
                return
            energy, bound = search.energy, search.bound
            read, margins = self.pass_messages(n_plain)
            yield search.step()
            doubtful = in_doubt(search, read, margins)
            if "guidance" not in search.without and not self.is_closed():
                yield from sharpen(search, self.messages, doubtful, n_sharp)
            yield from others.mend()
            # A bound that converges like 1 / t rises as much again as it did while t doubled.
            rise, least_gain = search.bound - bound, LAST_GAIN * self.tolerance * search.size
            is_open = search.gap - rise > OPEN * search.size
            is_hopeless = is_open and (search.gap > 2 * rise or search.energy == energy)
            if current().timed:
                if is_hopeless or search.gap > 2 * rise:
                    yield from others.restart(times=3 if is_hopeless else 1)
            elif is_hopeless or self.has_stalled(energy - search.energy, rise, least_gain):
                if (is_open or self.wants_gap or search.work < self.patience) and not self.is_closed():
                    yield from self.try_others(None if is_open else doubtful)
                return

    def try_others(self, doubtful: np.ndarray | None) -> Steps:
        if doubtful is None or not doubtful.any():
            yield from self.others.until_idle()
            return
        with self.search.within(doubtful) as part:
            part.prove(part.energy - self.search.gap)
            exhaust(Portfolio(part, self.others.rng).until_idle())
        yield self.search.step()

    def has_stalled(self, gain: float, rise: float, least_gain: float) -> bool:
        if self.wants_gap:
            return max(gain, rise) <= self.search.gap / 100
        return max(gain, rise if self.search.work < self.patience else 0) <= least_gain

    def pass_messages(self, n_iterations: int) -> tuple[Labels, np.ndarray]:
        """Iterations of TRW-S. Returns the labeling that the last one reads off, and its margins."""
        search, messages = self.search, self.messages
        read, margins = (
            np.empty_like(search.labels),
            np.empty(search.mrf.n_nodes * (n_iterations > 1), np.float32),
        )
        for _ in range(n_iterations - 1):
            search.prove(messages.inward())
            messages.outward()
        search.prove(messages.inward())
        messages.outward(read, margins=margins)
        search.merge(read)
        search.spend(messages.work, n_iterations)
        return read, margins

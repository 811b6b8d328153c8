"""The default: choose among the methods by a model's structure, and by how the run is going.

Work is counted in operations, never in seconds, so that a run repeats exactly. 2^30 take about half a second.
"""

import itertools
from collections.abc import Collection

import numpy as np
from numpy.random import Generator

from sgga_core.auto.portfolio import Portfolio
from sgga_core.auto.sharpening import in_doubt, sharpen
from sgga_core.auto.touch_up import discontent, is_nearly_solved, touch_up
from sgga_core.cuts.direct import as_binary
from sgga_core.driver.step import Steps, exhaust, score
from sgga_core.local.search import Search
from sgga_core.messages.trws_messages import Messages
from sgga_core.model.mrf import MRF, Labels
from sgga_core.model.parts import in_local_order, is_forest, share
from sgga_core.model.scale import OPTIMAL, WIDE, least_energy, share_of_ties, typical_cost, widest_edge
from sgga_core.runtime.context import current

# Iterations of (TRW-S, sharpening) in each round; the last repeats. Longer first rounds end lower, and later.
ROUNDS = ((5, 16), (8, 28), (20, 30), (40, 40), (80, 60))
# A round gains a fraction of the last one's gain, so one that gains under so many tolerances is the last.
LAST_GAIN = 4
# The bound is not expected to rise again by more than so many times its last rise. Less gives up sooner.
HOPELESS = 4
HOPELESS_RESTARTS = 3  # for each round, under a time limit, where the messages get nowhere
# Messages crawl through nodes that have no data of their own, and cuts do not. So on a metric, cuts go first
# if this share of the nodes has none, unless there are so many labels that a cut for each costs more.
NO_DATA, CUT_LABELS = 0.1, 16
# A reading that is lower than the best labeling, and differs from it at this share of the nodes, just
# replaces it. Merging the two would gain a little, and take as long as several iterations.
UNLIKE = 0.03
# Up to this much work an iteration, all nodes are sharpened: that ends lower, and a part would save no time.
WHOLE = 2**19
# Messages that took so much work, for each edge and label, leave large regions in doubt. Then each label gets
# one cut, which adds up to two thirds to the time. Less would end lower on more models, and add more.
SLOW = 512
# Other methods are tried if this share of the energy's size is more than the bound promises to close.
OPEN = 0.01
# The tolerance grows to its full size over so much work, since a little more of it costs the user nothing.
# Where neighbours attract each other, the first answers are good and speed matters more.
PATIENCE, PATIENCE_IF_ATTRACTING = 2**32, 2**22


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
        self.bounds: list[float] = []  # of each iteration
        self.patience = PATIENCE_IF_ATTRACTING if self.others.attracts else PATIENCE
        self.is_hurried = self.others.attracts and not (wants_gap or current().timed)

    def run(self) -> Steps:
        search, mrf, others = self.search, self.search.mrf, self.others
        if is_forest(mrf):
            pass  # which one iteration of messages solves
        elif "cuts" not in search.without and (choice := as_binary(mrf)):
            yield from others.cut(choice)
        elif not others.attracts:
            search.prove(least_energy(mrf))
            yield from others.descend()
        elif others.is_metric and mrf.max_labels <= CUT_LABELS and share_of_ties(mrf) > NO_DATA:
            yield from others.expand()
        elif self.is_hurried and (changed := self.few_changes()) is not None:
            search.prove(least_energy(mrf))
            yield from touch_up(search, changed)
            return
        if self.is_closed():
            return
        self.messages = Messages(mrf)
        self.pass_messages(1)
        yield search.step()
        if not self.cuts_suffice(0):
            yield from self.rounds()

    def cuts_suffice(self, share: float) -> bool:
        """Messages that add no more than this share to the cuts would take long only to confirm them."""
        search, expanded = self.search, self.others.expanded
        if not (self.is_hurried and self.others.is_metric and len(expanded) and search.work >= self.patience):
            return False
        return score(search.mrf, expanded) - search.energy <= share * search.size

    def few_changes(self) -> np.ndarray | None:
        """Where to mend a start that solved a model much like this one; None for any other start."""
        mrf, labels = self.search.mrf, self.search.labels
        if widest_edge(mrf) > WIDE * typical_cost(mrf):  # a constraint can carry a change any distance
            return None
        is_given = not np.array_equal(labels, mrf.cheapest_labels().ravel())
        return (
            discontent(mrf, labels) if is_given and is_nearly_solved(mrf, labels, self.others.rng) else None
        )

    @property
    def tolerance(self) -> float:
        grown = 1 if self.wants_gap else min(1, self.search.work / self.patience)
        return max(OPTIMAL, self.search.tolerance * grown)

    def is_closed(self) -> bool:
        return self.search.gap <= self.tolerance * self.search.size

    def rounds(self) -> Steps:
        search, others = self.search, self.others
        for n_plain, n_sharp in itertools.chain(ROUNDS, itertools.repeat(ROUNDS[-1])):
            if self.is_closed():
                return
            energy = search.energy
            read, margins, rise = self.pass_messages(n_plain)
            yield search.step()
            doubtful = in_doubt(search, read, margins)
            # Sharpening is cheap where little is in doubt, so only a gap that was asked for spares it.
            if "guidance" not in search.without and not (self.wants_gap and self.is_closed()):
                is_worth_a_part = self.messages.work > WHOLE
                yield from sharpen(search, self.messages, doubtful if is_worth_a_part else None, n_sharp)
            yield from others.mend()
            if self.is_hurried and self.is_hopeless(rise):
                yield from others.expand()
                if self.cuts_suffice(self.tolerance):
                    return
            if current().timed:
                if search.gap > HOPELESS * rise:
                    yield from others.restart(times=HOPELESS_RESTARTS if self.is_hopeless(rise) else 1)
            elif self.is_hopeless(rise) and not self.is_hurried:
                yield from others.until_idle()
                if self.is_hopeless(rise):  # else the labeling was at fault, and not the bound
                    return
            elif self.has_stalled(energy - search.energy, rise):
                is_open = self.stays_open(rise)
                if self.is_closed():
                    return
                if is_open or self.wants_gap or search.work < self.patience:
                    yield from self.try_others(None if is_open else doubtful)
                elif search.work >= SLOW * search.mrf.max_labels * search.mrf.n_edges:
                    yield from others.polish()
                return

    def is_hopeless(self, rise: float) -> bool:
        return self.search.gap > HOPELESS * max(rise, OPEN * self.search.size)

    def stays_open(self, rise: float) -> bool:
        return self.search.gap - HOPELESS * rise > OPEN * self.search.size

    def has_stalled(self, gain: float, rise: float) -> bool:
        """Whether another round would gain the user nothing.

        A bound that converges like 1 / t will rise as much again as it did while t doubled.
        """
        search = self.search
        if self.wants_gap:
            wanted = self.tolerance * search.size
            return search.gap - HOPELESS * rise > wanted and gain <= search.gap / HOPELESS
        least_gain = LAST_GAIN * self.tolerance * search.size
        if search.work < self.patience:
            return max(gain, rise) <= least_gain
        if search.gap <= OPEN * search.size:
            return search.gap <= rise or gain <= least_gain
        return self.stays_open(rise) and gain <= least_gain

    def try_others(self, doubtful: np.ndarray | None) -> Steps:
        if doubtful is None or not doubtful.any():
            yield from self.others.until_idle()
            return
        with self.search.within(np.flatnonzero(doubtful)) as part:
            part.prove(part.energy - self.search.gap)
            exhaust(Portfolio(part, self.others.rng).until_idle())
        yield self.search.step()

    def pass_messages(self, n_iterations: int) -> tuple[Labels, np.ndarray, float]:
        """TRW-S. Returns the last labeling and margins, and the bound's rise in the later half of the run."""
        search, messages = self.search, self.messages
        read = np.empty_like(search.labels)
        margins = np.empty(search.mrf.n_nodes * (n_iterations > 1), np.float32)
        for left in reversed(range(n_iterations)):
            if left == 0:
                search.prove(messages.prove(read, margins))
            elif left == (n_iterations + 1) // 2:
                search.prove(messages.prove())
            else:
                messages.iterate()
            self.bounds.append(search.bound)
        if share(read != search.labels) > UNLIKE and search.energy > score(search.mrf, read):
            search.labels[:] = read
        else:
            search.merge(read)
        search.spend(messages.work, n_iterations)
        return read, margins, self.bounds[-1] - self.bounds[(len(self.bounds) - 1) // 2]

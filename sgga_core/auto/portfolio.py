"""What `auto` turns to where messages do not do: cuts, breakout, and restarts of SGGA and annealing."""

import itertools
from functools import cached_property

import numpy as np
from numpy.random import Generator

from sgga_core.cuts.direct import roof_dual
from sgga_core.cuts.expansion import expansion, offer
from sgga_core.cuts.fusion import Fusion
from sgga_core.cuts.moves import Choice
from sgga_core.driver.step import Steps, best_of, exhaust
from sgga_core.local.constraints import backtracking, breakout
from sgga_core.local.icm import icm
from sgga_core.local.link_rows import sweep_work
from sgga_core.local.sampler import reheated, sampling_rows
from sgga_core.local.search import Search
from sgga_core.model.forms import recognise_forms
from sgga_core.model.label_rows import LabelRows
from sgga_core.model.scale import paid, penalty_paid
from sgga_core.runtime.context import note
from sgga_core.sgga.scanlines import why_no_bands
from sgga_core.sgga.sgga import sgga

# Of the shortest restart's annealing, and of the longest. They come as 1, 2, 1, 4, 1, 2, 1, 8, ..., so that
# each length gets the same work.
SWEEPS, MOST_SWEEPS = 100, 3200
SCALAR_SGGA = 2**19  # the most work in a sweep for which SGGA is worth a try off the vector path
SGGA_SWEEPS = 64  # of the sampler: about the work of one run of SGGA
# Restarts are luck. So they end after a run of idle ones that is about this much work, or this many. To
# count, a gain must grow with the work spent on them.
IDLE_WORK, MOST_IDLE = 2**28, 16
ENCOURAGED = 3  # once one has gained, they may idle for so many times that work: more ends lower, and later
WORTH = 2e-4  # of the energy's size or the gap, for each IDLE_WORK
# Sweeps' worth of work for the search for a labeling that breaks no constraint: the first, but no more than
# this many operations, unless that is less than the second. More would give up later on a model that has
# none.
MENDING_SWEEPS, MENDING_WORK = (10**5, 100), 2**31
FEW_COSTS = 20  # if so many of the largest cost paid would fill the gap, a restart also tries to avoid it


class Portfolio:
    def __init__(self, search: Search, rng: Generator) -> None:
        self.search, self.mrf, self.rng, self.start = search, search.mrf, rng, search.labels.copy()
        forms = recognise_forms(self.mrf.terms)
        # Every edge costs more, the further its labels are apart.
        is_negative = min(forms.scale.min(initial=0), self.mrf.survey.least_weight) < 0
        self.attracts = bool(forms.power.all() and not is_negative)
        # And no detour is cheaper than a jump. Otherwise expansion can end far above the minimum.
        self.is_metric = self.attracts and bool(((forms.power == 1) | (forms.truncation <= 2)).all())
        self.sweep_work, self.n_restarts = sweep_work(self.mrf), 0
        self.hard = np.inf  # from here on a cost is taken for a constraint
        self.expanded = np.empty(0, np.int32)  # where expansion last ended

    @cached_property
    def rows(self) -> LabelRows:
        return sampling_rows(self.mrf)

    def cut(self, choice: Choice) -> Steps:
        """One cut solves a submodular choice between two labels a node, and a part of any other."""
        note("minimum cut")
        decided, bound = roof_dual(self.mrf, choice)
        np.copyto(self.search.labels, decided, where=decided >= 0)
        self.search.prove(self.search.energy if bound is None else bound)
        yield self.search.step()

    def descend(self) -> Steps:
        note("icm")
        exhaust(icm(self.mrf, self.search.labels, self.rng))
        yield self.search.step()

    def expand(self) -> Steps:
        """First from the user's start, so that the result is no worse than expansion's own."""
        search = self.search
        is_new = not np.array_equal(self.expanded, search.labels)
        if is_new and self.attracts and "cuts" not in search.without:
            note("expansion")
            self.expanded = (search.labels if len(self.expanded) else self.start).copy()
            try:
                for _ in expansion(self.mrf, self.expanded, self.rng):
                    search.spend(self.sweep_work, self.mrf.max_labels)
            finally:  # also when the time is up
                search.merge(self.expanded)
            yield search.step()

    def polish(self) -> Steps:
        """Offer each label once."""
        search, mrf = self.search, self.mrf
        if self.attracts and "cuts" not in search.without:
            note("expansion")
            fusion = Fusion(mrf)
            for alpha in range(mrf.max_labels):
                fusion.fuse(search.labels, offer(mrf, search.labels, alpha))
            yield search.step()

    def mend(self) -> Steps:
        """If the best labeling pays penalties that the bound does not, look for one that pays none."""
        least, total = penalty_paid(self.mrf, self.search.labels)
        if 0 < total / 2 < self.search.gap and least / 2 < self.hard:
            self.hard, (most, fewest) = least / 2, (sweeps * self.sweep_work for sweeps in MENDING_SWEEPS)
            work, search = min(most, max(MENDING_WORK, fewest)), self.search
            note("breakout")
            attempts = (
                breakout(self.mrf, search.labels, self.hard, work / 8, self.rng),
                backtracking(self.mrf, search.labels, self.hard, work / 4),
                breakout(self.mrf, search.labels, self.hard, work, self.rng),
            )
            yield from search.follow(itertools.islice(itertools.chain(*attempts), 1))

    def restart(self, times: int) -> Steps:
        for _ in range(times):
            yield from self._graduate()
            yield from self._anneal()

    def until_idle(self) -> Steps:
        """Restart until the gains are not worth their work."""
        search, began, idle = self.search, self.search.work, 0
        yield from self._graduate()
        energy, last_work = search.energy, began + IDLE_WORK
        while True:
            yield from self._anneal()
            worth = WORTH * max(search.size, search.gap) * (search.work - began) / IDLE_WORK
            energy, has_gained, idle = search.energy, energy - search.energy > worth, idle + 1
            if has_gained:
                idle, last_work = 0, search.work + ENCOURAGED * IDLE_WORK
            elif idle >= MOST_IDLE or search.work >= last_work:
                return
            yield from self._graduate()

    def _graduate(self) -> Steps:
        mrf, search = self.mrf, self.search
        if "restarts" not in search.without and (self.sweep_work <= SCALAR_SGGA or not why_no_bands(mrf)):
            note("sgga")
            yield from self._take(sgga(mrf, self.start.copy(), self.rng))
            search.spend(self.sweep_work, SGGA_SWEEPS)

    def _anneal(self) -> Steps:
        """From the best labeling; and then the moves that can shift what single nodes cannot."""
        mrf, search, rng = self.mrf, self.search, self.rng
        if "restarts" not in search.without:
            note("annealing")
            self.n_restarts += 1
            sweeps = min(SWEEPS * (self.n_restarts & -self.n_restarts), MOST_SWEEPS)
            yield from self._take(icm(mrf, reheated(self.rows, search.labels, sweeps, rng), rng))
            search.spend(self.sweep_work, sweeps)
            if self.hard == np.inf:
                top = paid(mrf, search.labels)[1].max(initial=0)
                self.hard = top / 2 if FEW_COSTS * top > search.gap > 0 else np.inf
            if self.hard < np.inf:
                note("breakout")
                for found in breakout(mrf, search.labels, self.hard, sweeps * self.sweep_work, rng):
                    search.merge(found)
                search.spend(self.sweep_work, sweeps)
                yield search.step()
        yield from self.expand()

    def _take(self, steps: Steps) -> Steps:
        """On a dense graph two labelings differ in one great part, which a cut can still share out."""
        search, rival = self.search, best_of(self.mrf, steps)
        search.merge(rival)
        if not {"merging", "cuts"} & set(search.without):
            Fusion(self.mrf).fuse(search.labels, rival)
        yield search.step()

"""The method "exact": a search for the optimum and its proof, which can be given its work in instalments.

1. If the model is tiny or a forest, eliminate it.
2. On an MRF, run TRW-S, and now and then try to close its gap in a few cores (`cores.py`).
3. If the gap is everywhere, or the model is a FactorGraph, search it as a whole (`turns.py`).
"""

from collections.abc import Generator

import numpy as np

from sgga_core.cuts.crossover import crossover
from sgga_core.driver.proof import OPTIMAL, is_proved
from sgga_core.driver.renumbering import in_local_order
from sgga_core.driver.step import Step, Steps, score
from sgga_core.exact.cores import Cores, most_entries
from sgga_core.exact.elimination import minimise
from sgga_core.exact.payments import balanced
from sgga_core.exact.planning import plan_elimination
from sgga_core.exact.restriction import COPY_WORK, restricted, source_of, table_sizes
from sgga_core.exact.subproblem import WHOLE_GAP, Work
from sgga_core.exact.turns import Agenda
from sgga_core.messages.trws_messages import Messages
from sgga_core.model.base import Labels, Model
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import CALL, SLICE, checkpoint, note

FIRST_ELIMINATION = 2**20  # operations. More would delay the models that message passing solves.
FIRST_BUDGET = 2**22  # operations before the first answer. They double from one answer to the next.

# TRW-S runs in rounds, each half as long as all before, and at least so many iterations.
SHORTEST_ROUND = 8
# It has stalled if a round closes less than this share of the gap. More would turn to the search too early.
STALLED = 0.02
# Until then, cores are tried only after a round of so many iterations, since finding them takes about 20.
LONG_ROUND = 64
# The work that cores may take, as a multiple of all iterations so far: before TRW-S has stalled, and after.
# More would waste time on cores that better messages make easy.
CORE_SHARE = 0.25
STALLED_CORE_SHARE = 8
MOST_IN_CORES = 0.5  # of the nodes. With more, the cores would spare too little.


def exact(model: Model, labels: Labels, rng: np.random.Generator) -> Steps:
    """Run until the best labeling is proved optimal, or it is proved that none is finite."""

    def instalments(model: Model, labels: Labels) -> Steps:
        prover = Prover(model)
        budget = float(FIRST_BUDGET)
        while not prover.is_finished:
            try:
                prover.advance(labels, max(budget, prover.work_needed))
            finally:  # also when the time is up
                labels[:] = prover.labels
            yield Step(labels, prover.bound if prover.bound > -np.inf else None)
            budget = min(2 * budget, SLICE)

    if isinstance(model, MRF):
        yield from in_local_order(model, labels, instalments)
    else:
        yield from instalments(model, labels)


class Prover:
    """A search on a finite model. It does nothing until it is given work by `advance`.

    messages: those of the same MRF, if there are some. The search goes on with them, and changes them.
    labels, bound: the best labeling so far, and a lower bound, which is -inf at first.
    is_finished: the bound is a proof, or else the model is too large to search (see `most_entries`).
    """

    def __init__(self, model: Model, messages: Messages | None = None) -> None:
        self.model = model
        self.labels = np.empty(0, np.int32)
        self.bound = -np.inf
        self.is_finished = False
        self.work_needed = 0.0  # the least budget with which the next step is taken
        self._messages = messages
        self._search: Cores | Agenda | None = None
        self._steps = self._all_steps()

    def advance(self, labels: Labels, budget: float) -> None:
        """Take note of a labeling, which is not changed, and go on for about `budget` operations.

        A step that costs more is not begun. The budget is then saved up for it.
        """
        self._take(labels)
        self.work_needed -= budget
        if self.work_needed > 0:
            return
        try:
            while not self.is_finished and self.work_needed <= 0:
                checkpoint()
                work = next(self._steps, None)
                self.is_finished = work is None
                self.work_needed += work or 0.0
        finally:
            self._hear_search()

    def _take(self, labels: Labels) -> None:
        if len(self.labels) == 0:
            self.labels = labels.copy()
        elif not np.array_equal(labels, self.labels):
            self._merge(labels)
            if isinstance(self._search, Agenda):
                self._search.offer(self.labels)

    def _merge(self, rival: Labels) -> None:
        if isinstance(self.model, MRF):
            crossover(self.model, self.labels, rival)
        if self._energy >= self.model.unchecked_energy(rival):
            self.labels[:] = rival

    def _hear_search(self) -> None:
        if isinstance(self._search, Agenda):
            self._search.write_labels()
        if self._search is not None:
            self._merge(self._search.labels)
            # The searches leave the constant out, since a huge one would round their costs away.
            self.bound = max(self.bound, min(self.model.constant + self._search.bound, self._infinite_from))

    @property
    def _energy(self) -> float:
        return score(self.model, self.labels)

    @property
    def _infinite_from(self) -> float:
        """The least energy of a labeling that pays a big M."""
        return self.model.constant + self.model.analysis.least_energy + self.model.big_m

    def _is_proved(self) -> bool:
        return self.bound >= self._infinite_from or is_proved(
            self.model, self.labels, self._energy, self.bound
        )

    def _count_entries(self) -> float:
        factors = self.model.factor_terms
        return float(table_sizes(factors, factors.n_labels).sum() + len(factors.costs))

    def _all_steps(self) -> Work:
        model = self.model
        yield 4 * CALL + COPY_WORK * len(model.costs)
        if plan := plan_elimination(model, FIRST_ELIMINATION):
            yield plan.work
            note("elimination")
            labels, energy = minimise(plan)
            self._merge(labels)
            self.bound = min(self._energy if energy < np.inf else np.inf, self._infinite_from)
            return
        if isinstance(model, MRF):
            yield from self._pass_messages(model)
        if not self._is_proved():
            yield from self._search_whole()

    def _pass_messages(self, mrf: MRF) -> Work:
        """Until there is a proof, or the messages stall with a gap that the cores cannot close."""
        # An iteration reads each table from both ends, which is most of its work if every edge has its own.
        iteration_work = mrf.analysis.sweep_work + 2 * len(mrf.tables.values) + CALL
        yield 8 * iteration_work
        messages = self._messages or Messages(mrf)
        n_entries = self._count_entries()
        decoded = np.empty_like(self.labels)
        n_done = 0
        while True:
            before = self.bound
            n_iterations = max(SHORTEST_ROUND, n_done // 2)
            for _ in range(n_iterations - 1):
                yield iteration_work
                messages.iterate()
            yield 2 * iteration_work
            self.bound = max(self.bound, messages.iterate_with_bound(decoded))
            self._merge(decoded)
            n_done += n_iterations
            if self._is_proved():
                return

            has_stalled = self.bound - before <= STALLED * (self._energy - self.bound)
            if has_stalled or n_iterations >= LONG_ROUND:
                yield 24 * iteration_work + n_entries
                messages.use_float64()  # in float32, a labeling would pay for rounding at almost every edge
                messages.iterate()
                messages.iterate()
                cores = Cores(
                    mrf, balanced(mrf, messages.reparametrisation()), self.labels, self._allowance()
                )
                share = STALLED_CORE_SHARE if has_stalled else CORE_SHARE
                has_ended = yield from self._search_cores(cores, share * n_done * iteration_work)
                if self._is_proved() or (has_stalled and has_ended and n_entries <= most_entries()):
                    return

    def _allowance(self) -> float:
        """A gap that `is_proved` puts down to rounding."""
        analysis = self.model.analysis
        return WHOLE_GAP if analysis.has_whole_costs else OPTIMAL / 2 * analysis.size(self.labels)

    def _search_cores(self, cores: Cores, effort: float) -> Generator[float, None, bool]:
        """Returns whether the cores can do no more, whatever the effort."""
        note("cores")
        self._search = cores
        for work in cores.steps(MOST_IN_CORES):
            effort -= work
            if effort < 0:
                break
            yield work
        self._hear_search()
        self._search = None
        return effort >= 0

    def _search_whole(self) -> Work:
        model = self.model
        n_entries = self._count_entries()
        if n_entries > most_entries():
            self.bound = max(self.bound, model.constant + model.analysis.least_energy)
            return
        yield 8 * CALL + COPY_WORK * n_entries
        note("branch and bound")
        nodes = np.arange(model.n_nodes)
        chosen = np.flatnonzero(model.factor_terms.weights != 0)
        whole = restricted(source_of(model), nodes, chosen, nodes)
        # No labeling's size is below the typical cost, so this is within the allowance at any.
        resolution = (
            WHOLE_GAP if model.analysis.has_whole_costs else OPTIMAL / 8 * model.analysis.typical_cost
        )
        self._search = Agenda(whole, nodes, self.labels.copy(), resolution)
        yield from self._search.steps()
        self._hear_search()
        if self._search.bound < np.inf:  # the same sum, but rounded as the driver's is
            self.bound = self._energy

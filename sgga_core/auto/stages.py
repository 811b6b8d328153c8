"""The stages of the default method. Each says which models it can run on, never which it will help."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np

from sgga_core.auto.neighbourhoods import Regions
from sgga_core.auto.search import Search
from sgga_core.auto.sharpening import nodes_in_doubt, sharpen
from sgga_core.cuts import proposals
from sgga_core.cuts.binary import roof_dual
from sgga_core.cuts.expansion import expand
from sgga_core.driver.step import best_of, exhaust
from sgga_core.exact.elimination import minimise
from sgga_core.exact.planning import plan_elimination
from sgga_core.local.sampler import Sampler
from sgga_core.messages.trws_messages import Messages
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import CALL, current
from sgga_core.sgga.schedule import kept_shares
from sgga_core.sgga.sgga import DESCENT_ITERATIONS, sgga, sgga_work

Turn = Iterator[None]  # it yields whenever the search has news for the driver


class Stage(ABC):
    name: str  # for `Result.path`
    needs_pairs = True  # whether it runs only on an MRF
    part = ""  # the word with which `without` leaves it out
    share = 1.0  # of the work, beside the other stages' shares
    improves_the_best = False  # whether it starts from the best labeling, so that a new one is a new chance

    def __init__(self, search: Search) -> None:
        self.search = search
        self.n_turns = 0

    @classmethod
    def can_run(cls, search: Search) -> bool:
        fits = isinstance(search.model, MRF) or not cls.needs_pairs
        return fits and cls.part not in search.without

    @property
    def is_spent(self) -> bool:
        """Whether another turn would only repeat the last."""
        return False

    @property
    @abstractmethod
    def work(self) -> float:
        """About the operations that the next turn will take."""

    def turn(self) -> Turn:
        yield from self._run()
        self.n_turns += 1

    @abstractmethod
    def _run(self) -> Turn: ...


class Elimination(Stage):
    """Variable elimination proves the optimum of a narrow model. Each turn tries with a larger budget."""

    name = "elimination"
    needs_pairs = False
    share = 4.0
    FIRST_BUDGET = 2**22  # operations: a few milliseconds
    GROWTH = 8  # of the budget: less would try more often, and overshoot less
    # A plan that fails takes about this share of its budget. One that succeeds ends the run.
    FAILURE = 1 / 4

    @property
    def _budget(self) -> float:
        return self.FIRST_BUDGET * float(self.GROWTH) ** self.n_turns

    @property
    def work(self) -> float:
        return self.FAILURE * self._budget

    def _run(self) -> Turn:
        search = self.search
        if search.model.analysis.sweep_work > self._budget:
            return
        plan = plan_elimination(search.model, self._budget)
        if plan is not None and plan.work <= self._budget:
            labels, optimum = minimise(plan)
            if optimum < np.inf:  # else no labeling is finite, and ours is as good as any
                search.labels[:] = labels
            search.raise_bound(search.energy)
            yield


class MinimumCut(Stage):
    """If no node has more than two labels worth considering, one cut solves the model, or QPBO a part."""

    name = "minimum cut"
    part = "cuts"

    @classmethod
    def can_run(cls, search: Search) -> bool:
        return super().can_run(search) and search.choice is not None

    @property
    def is_spent(self) -> bool:
        return self.n_turns > 0

    @property
    def work(self) -> float:
        return move_work(self.search.model)

    def _run(self) -> Turn:
        search = self.search
        decided, bound = roof_dual(search.model, search.choice)
        np.copyto(search.labels, decided, where=decided >= 0)
        search.raise_bound(search.energy if bound is None else bound)
        yield


class MessagePassing(Stage):
    """TRW-S raises the bound, and its messages are then sharpened into a labeling. Each turn is longer."""

    name = "messages"
    share = 4.0
    # Iterations of TRW-S and of sharpening in each turn; the last repeats. Longer first turns would end
    # lower, and later.
    ITERATIONS = ((5, 16), (8, 28), (20, 30), (40, 40), (80, 60), (160, 80), (320, 120))
    BOUND_EVERY = 7  # iterations: each bound is a chance to stop, and slows the messages a little

    @cached_property
    def messages(self) -> Messages:
        return Messages(self.search.model)

    @property
    def _iterations(self) -> tuple[int, int]:
        return self.ITERATIONS[min(self.n_turns, len(self.ITERATIONS) - 1)]

    @property
    def work(self) -> float:
        iteration_work = self.messages.work if self.n_turns else self.search.model.analysis.sweep_work
        return sum(self._iterations) * (iteration_work + CALL)

    def _run(self) -> Turn:
        search = self.search
        n_plain, n_sharp = self._iterations
        decoded = np.empty_like(search.labels)
        if self.n_turns == 0:  # which is all that a forest needs, and an early answer under a time limit
            search.raise_bound(self.messages.iterate_with_bound(decoded))
            search.take_or_merge(decoded)
            yield
        for n_left in range(n_plain - 1, 0, -1):
            if n_left % self.BOUND_EVERY == 0:
                search.raise_bound(self.messages.iterate_with_bound())
                yield
            else:
                self.messages.iterate()
        margins = np.empty(len(decoded), np.float32)
        search.raise_bound(self.messages.iterate_with_bound(decoded, margins))
        search.take_or_merge(decoded)
        if "guidance" not in search.without:
            sharpen(search, self.messages, nodes_in_doubt(search, decoded, margins), n_sharp)
        yield


class FusionMoves(Stage):
    """Offer each label, and the labeling shifted up or down. Cuts carry a label far, where messages crawl."""

    name = "expansion"
    part = "cuts"
    improves_the_best = True
    FIRST_CYCLES = 3  # what its first turn is worth, in cycles over the labels
    settled_at = np.inf  # the energy at which a cycle gained nothing

    @property
    def is_spent(self) -> bool:
        return self.search.energy >= self.settled_at

    @property
    def work(self) -> float:
        mrf = self.search.model
        n_cycles = 1 if self.n_turns else self.FIRST_CYCLES
        return n_cycles * (mrf.max_labels + 2) * move_work(mrf)

    def _run(self) -> Turn:
        if self.n_turns == 0:
            self._expand_afresh()
            yield
        self._offer_all()
        yield

    def _expand_afresh(self) -> None:
        """From the cheapest labels, since a poor start can hold expansion in a poor local minimum."""
        search = self.search
        trial = search.model.cheapest_labels().ravel()
        try:
            exhaust(expand(search.fusion, trial))
        finally:  # also when the time is up
            search.merge(trial)
        search.fuse(trial)

    def _offer_all(self) -> None:
        search = self.search
        mrf = search.model
        before = search.energy
        for alpha in proposals.coarse_to_fine(mrf.max_labels):
            proposal = proposals.constant(mrf, search.labels, alpha)
            search.fusion.fuse(search.labels, proposal, key=("constant", alpha))
        for step in (1, -1):
            while search.fusion.fuse(search.labels, proposals.shifted(mrf, search.labels, step)):
                pass
        if search.energy >= before:
            self.settled_at = before


class Sampling(Stage):
    """Heat the best labeling and cool it again. Each turn cools more slowly."""

    name = "annealing"
    needs_pairs = False
    part = "restarts"
    share = 8.0
    improves_the_best = True
    # The first turn takes so many operations, but from the first to the second of these numbers of sweeps.
    # More would find more in it, and hold up the other stages.
    FIRST_WORK = 2**26
    FIRST_SWEEPS = (16, 1024)
    GROWTH = 3  # of a turn: one long turn finds more than several short ones
    # Without a time limit, a turn grows to the greater of these. More would end lower, and later.
    MOST_WORK = 2**30
    MOST_SWEEPS = 512
    LAST_SECONDS = 0.8  # the share of the time left that a turn may plan for. It finds most near its end.
    speed = np.inf  # operations a second, in the last turn

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler(self.search.model, self.search.rng)

    @property
    def work(self) -> float:
        sweep_work = self.search.model.analysis.sweep_work
        first = float(np.clip(self.FIRST_WORK / sweep_work, *self.FIRST_SWEEPS)) * sweep_work + 16 * CALL
        if current().timed:
            most = self.LAST_SECONDS * self.speed * max(current().seconds_left, 1e-3)
        else:
            most = max(self.MOST_WORK, self.MOST_SWEEPS * sweep_work)
        return min(first * float(self.GROWTH) ** self.n_turns, most)

    def _run(self) -> Turn:
        search = self.search
        work = self.work
        began = current().clock.now()
        try:
            self.sampler.improve(search.labels, work)
        finally:  # also when the time is up
            search.merge(self.sampler.labels)
        self.speed = work / max(current().clock.now() - began, 1e-6)
        yield


class Graduation(Stage):
    """A run of SGGA, on new random subgraphs each time."""

    name = "sgga"
    part = "restarts"
    RHOS = (0.5, 0.75, 0.9)  # of each turn; the last repeats. Each takes about twice as long.

    @property
    def _rho(self) -> float:
        return self.RHOS[min(self.n_turns, len(self.RHOS) - 1)]

    @property
    def work(self) -> float:
        return sgga_work(self.search.model, self._rho)

    def _run(self) -> Turn:
        search = self.search
        run = sgga(search.model, search.model.cheapest_labels().ravel(), search.rng, rho=self._rho)
        # Its final descent can crawl for long, and the other stages do that better.
        n_iterations = sum(1 for _ in kept_shares(self._rho)) + DESCENT_ITERATIONS
        search.fuse(best_of(search.model, islice(run, n_iterations)))
        yield


class RegionSolving(Stage):
    """Solve small regions exactly. That moves many nodes at once, also among hard constraints."""

    name = "regions"
    needs_pairs = False
    improves_the_best = True
    COUNT = 32  # regions in a turn
    BUDGET = 2**20  # operations for each: more solves larger regions, and fewer

    @cached_property
    def regions(self) -> Regions:
        return Regions(self.search.model, self.search.rng)

    @property
    def work(self) -> float:
        return self.COUNT * (self.BUDGET + 8 * CALL) + self.search.model.analysis.sweep_work

    def _run(self) -> Turn:
        self.regions.improve(self.search.labels, self.COUNT, self.BUDGET)
        yield


def move_work(mrf: MRF) -> float:
    """About the operations of one cut."""
    return 64 * (mrf.n_nodes + mrf.n_edges) + 8 * CALL

"""Solve subproblems in turns of growing length. Nothing guesses which means will work: each gets a share.

A turn raises the bound and prunes labels. If that has shrunk or split the subproblem, its pieces take its
place. If not, the turn goes on with elimination, if that is affordable, and else with the two searches.
"""

import heapq
import itertools
from collections.abc import Generator

import numpy as np

from sgga_core import limits
from sgga_core.exact import depth_first, mini_buckets
from sgga_core.exact.beam import Beam
from sgga_core.exact.buckets import Buckets, buckets_for
from sgga_core.exact.elimination import minimise
from sgga_core.exact.orders import cardinality_order, sweep_order
from sgga_core.exact.parts import Part
from sgga_core.exact.planning import Plan
from sgga_core.exact.pruning import Domains
from sgga_core.exact.restriction import Restriction
from sgga_core.exact.search import LONGEST_TRY, TRY_WORK, Tries
from sgga_core.exact.subproblem import Subproblem, Work
from sgga_core.model.base import Labels
from sgga_core.runtime.context import CALL

# A first turn's effort is at least so many operations, and so many sweeps. More would waste time on easy
# subproblems, and less on calls. Each turn has GROWTH times the last one's: less would repeat more work, and
# more would overshoot further.
FIRST_EFFORT = 2**22
FIRST_SWEEPS = 16
GROWTH = 3
# What each means may take, as a share of the effort.
ASCENT_SHARE = 1.0
ORDER_SHARE = 0.25
ELIMINATION_SHARE = 1.0
MINI_BUCKET_SHARE = 0.75
BEAM_SHARE = 0.5
DEPTH_FIRST_SHARE = 0.1
# That of the depth-first search while the beam is blind: it has raised no bound, or found no finite labeling.
BLIND_SHARE = 1.0
BLIND = 1e-3  # of the gap: a lesser rise is none

MEMORY_SHARE = 0.25  # of `limits.ELIMINATION_BYTES`: for the mini-buckets, and again for the beam
MOST_ENTRIES = 2**22  # of a mini-bucket. Each is one step, so more would keep a deadline worse.
FIRST_WIDTH = 32  # of the beam. A narrower one would be no faster, for the calls that it takes.
WIDENING = 4  # from one beam to the next. Less would repeat more work.
# The depth-first search first looks for a labeling within the first of these shares of the gap above the
# bound. Where costs stand for constraints, that forbids breaking one. If there is none, it takes the next.
OPTIMISM = (1 / 64, 1 / 8, 1.0)
DEPTH_FIRST_STEP = 2**22  # operations. They are paid for afterwards, so more would overrun a budget further.


class Agenda:
    """The subproblems of one restriction of a model. Their best labels are written into `labels`.

    nodes: the model's own number for each node. labels: of the whole model. resolution: as in `Subproblem`.
    """

    def __init__(
        self, restriction: Restriction, nodes: np.ndarray, labels: Labels, resolution: float
    ) -> None:
        self.labels = labels
        self._settled = 0.0  # the least energy of the subproblems that are solved
        self._open: list[tuple[float, int, Turns]] = []  # a heap: the shortest turn is next
        self._tie_breaks = itertools.count()
        self._highest_bound = -np.inf
        whole = Subproblem(restriction, nodes, restriction.old_labels, resolution)
        whole.offer_from_model(labels)
        self._add(Turns(whole))

    @property
    def is_solved(self) -> bool:
        return not self._open or self._settled == np.inf

    @property
    def bound(self) -> float:
        """It is inf if no labeling is finite."""
        bound = self._settled + sum(turns.problem.bound for _, _, turns in self._open)
        self._highest_bound = max(self._highest_bound, bound)  # a split forgets what a search has proved
        return self._highest_bound

    def offer(self, labels: Labels) -> None:
        for _, _, turns in self._open:
            turns.problem.offer_from_model(labels)

    def write_labels(self) -> None:
        for _, _, turns in self._open:
            turns.problem.write_to_model(self.labels)

    def steps(self) -> Work:
        while not self.is_solved:
            _, _, turns = self._open[0]
            successors = yield from turns.take()
            heapq.heappop(self._open)
            for successor in successors:
                self._add(successor)

    def _add(self, turns: "Turns") -> None:
        if turns.problem.is_solved:
            turns.problem.write_to_model(self.labels)
            self._settled += turns.problem.upper
        else:
            heapq.heappush(self._open, (turns.effort, next(self._tie_breaks), turns))


class Turns:
    """What one subproblem's turns hand on to the next. effort: the least that the first turn gets."""

    def __init__(self, problem: Subproblem, effort: float = 0) -> None:
        self.problem = problem
        self.effort = float(max(effort, FIRST_EFFORT, FIRST_SWEEPS * problem.sweep_work))
        self._tries: Tries | None = None
        self._order = np.empty(0, np.int64)  # the best so far for elimination
        self._buckets: Buckets | None = None  # of that order, unless they are too large to count
        self._conflict_weights = np.bincount(problem.factors.nodes, minlength=len(problem.nodes)).astype(
            float
        )
        self._has_min_fill_order = False
        self._is_first_turn = True
        self._is_beam_blind = True
        self._n_refuted = 0  # of the shares in OPTIMISM

    def take(self) -> Generator[float, None, "list[Turns]"]:
        """One turn. Returns what takes this one's place on the agenda, which may be itself."""
        problem = self.problem
        yield from problem.ascend(ASCENT_SHARE * self.effort)
        if not problem.is_solved:
            yield 8 * CALL + problem.sweep_work
            if pieces := problem.split():
                last_sweeps = self.effort / GROWTH / problem.sweep_work
                return [Turns(piece, last_sweeps * piece.sweep_work) for piece in pieces]
        for means in (
            self._find_order,
            self._eliminate,
            self._search_breadth_first,
            self._search_depth_first,
        ):
            if not problem.is_solved:
                yield from means()
        self.effort *= GROWTH
        self._is_first_turn = False
        return [self]

    def _find_order(self) -> Work:
        problem = self.problem
        allowed = ORDER_SHARE * self.effort
        longest_try = min(2 * allowed, LONGEST_TRY)
        if self._tries is None:
            yield TRY_WORK + problem.sweep_work
            all_factors = np.arange(len(problem.factors.start))
            self._tries = Tries(problem.factors, problem.incidence, problem.counts, all_factors)
            self._order = sweep_order(problem.factors, problem.incidence, problem.counts)
            self._buckets = buckets_for(problem.factors, problem.counts, self._order, all_factors)

        # A try's work is not known beforehand, so it is paid for afterwards.
        tries = self._tries
        until = tries.effort + allowed
        if self._buckets is None and not self._has_min_fill_order:
            # It has nothing to be compared with, but is seldom much worse than the sweep.
            before = tries.effort
            order = tries.min_fill.try_order(np.ones(len(problem.nodes)), np.inf, longest_try)
            yield tries.effort - before
            if order is not None:
                self._has_min_fill_order = True
                self._order = order
                self._buckets = buckets_for(problem.factors, problem.counts, order, tries.chosen)

        while self._buckets and self._buckets.work > allowed and tries.effort < until:
            before = tries.effort
            found = tries.try_again(np.inf, longest_try)
            if found and found.work < self._buckets.work:
                self._buckets = found
                self._order = found.tree.order
            yield tries.effort - before

    def _eliminate(self) -> Work:
        problem = self.problem
        buckets = self._buckets
        if not buckets or buckets.work > ELIMINATION_SHARE * self.effort:
            return
        if buckets.bytes > MEMORY_SHARE * limits.ELIMINATION_BYTES:
            return
        yield 4 * CALL + buckets.work
        first_cost = problem.factors.first_cost
        all_labels = np.arange(first_cost[-1]) - np.repeat(first_cost[:-1], problem.counts)
        domains = Domains(problem.counts, all_labels.astype(np.int32))
        labels, _ = minimise(Plan(problem.factors, domains, [Part(buckets)]))
        problem.offer(labels)
        problem.raise_bound(problem.upper)

    def _search_breadth_first(self) -> Work:
        """A narrow beam finds a good labeling, with whose energy the wider ones prune."""
        problem = self.problem
        plan = yield from self._plan_mini_buckets()
        values = mini_buckets.new_values(plan, problem.factors)
        yield from mini_buckets.fill_messages(plan, values)
        bound = problem.offset + mini_buckets.lower_bound(plan, values)
        first_bound = problem.lower
        problem.raise_bound(bound)

        beam = Beam(plan, values)
        widest = beam.widest(MEMORY_SHARE * limits.ELIMINATION_BYTES)
        width = min(FIRST_WIDTH, widest)
        effort_left = BEAM_SHARE * self.effort
        while not problem.is_solved:
            yield from beam.search(bound, problem.cutoff, width)
            if beam.labels is not None:
                problem.offer(beam.labels)
            problem.raise_bound(min(beam.least_dropped, problem.upper))
            self._is_beam_blind = problem.upper == np.inf or problem.lower <= first_bound + BLIND * (
                problem.upper - first_bound
            )
            effort_left -= beam.work
            affordable = width * effort_left / beam.work
            if affordable < 2 * width or width == widest:
                return
            width = int(min(widest, affordable, max(WIDENING * width, affordable / WIDENING)))

    def _order_for_beam(self) -> np.ndarray:
        """Normally the best order for elimination, which gives the tightest bounds.

        On a graph that is far too wide for elimination, the bounds are weak in any order. A beam can then
        judge a state only by the costs among the nodes that it has labelled. So the first beam takes an order
        in which each node has many neighbours before it, and a wrong label shows early.
        """
        problem = self.problem
        if self._buckets is None and self._is_first_turn:
            return cardinality_order(problem.factors, problem.incidence)
        return self._order

    def _plan_mini_buckets(self) -> Generator[float, None, mini_buckets.MiniBuckets]:
        """About the largest that the turn and the memory allow."""
        problem = self.problem
        order = mini_buckets.subtrees_together(problem.factors, problem.incidence, self._order_for_beam())
        allowed_work = MINI_BUCKET_SHARE * self.effort
        allowed_values = MEMORY_SHARE * limits.ELIMINATION_BYTES / 8
        most_entries = int(min(MOST_ENTRIES, allowed_work / mini_buckets.ENTRY_WORK / len(order) ** 0.5))
        while True:
            yield 2 * CALL + mini_buckets.PLAN_WORK * len(problem.factors.nodes)
            plan = mini_buckets.plan_mini_buckets(problem.factors, order, most_entries)
            excess = max(plan.work_before[-1] / allowed_work, plan.start[-1] / allowed_values)
            if excess <= 1 or most_entries <= 1:
                return plan
            most_entries = int(most_entries / max(excess, 1.5))

    def _search_depth_first(self) -> Work:
        """It starts afresh in each turn and after each find, but keeps the weights of the conflicts."""
        problem = self.problem
        effort_left = self.effort * (BLIND_SHARE if self._is_beam_blind else DEPTH_FIRST_SHARE)
        while effort_left > 0 and not problem.is_solved:
            share = OPTIMISM[self._n_refuted]
            hoped_for = problem.lower + share * (problem.upper - problem.lower)
            cutoff = min(problem.cutoff, hoped_for)
            yield 2 * CALL + problem.sweep_work
            effort_left -= 2 * CALL + problem.sweep_work
            search = depth_first.Search(
                problem.factors, problem.incidence, self._conflict_weights, cutoff - problem.offset
            )
            while True:
                work = CALL + search.go_on(min(max(effort_left, CALL), DEPTH_FIRST_STEP))
                effort_left -= work
                yield work
                if search.outcome != depth_first.PAUSED or effort_left <= 0:
                    break
            if search.outcome == depth_first.FOUND:
                problem.offer(search.labels)
            elif search.outcome == depth_first.EXHAUSTED:
                problem.raise_bound(cutoff)
                self._n_refuted = min(self._n_refuted + 1, len(OPTIMISM) - 1)

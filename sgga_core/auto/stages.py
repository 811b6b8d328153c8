"""The stages of the default method. Each says which models it can run on, never which it will help."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, takewhile

import numpy as np

from sgga_core.auto.neighbourhoods import Regions
from sgga_core.auto.search import Search
from sgga_core.auto.sharpening import nodes_in_doubt, sharpen
from sgga_core.cuts import proposals
from sgga_core.cuts.binary import roof_dual
from sgga_core.cuts.expansion import expand
from sgga_core.cuts.swap import swap
from sgga_core.driver.step import Steps, best_of, exhaust
from sgga_core.exact.prover import Prover
from sgga_core.local.icm import descend
from sgga_core.local.sampler import Sampler
from sgga_core.model.adjacency import LINK_WORK
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import CALL, SLICE, current
from sgga_core.sgga.schedule import kept_shares
from sgga_core.sgga.sgga import DESCENT_ITERATIONS, sgga, sgga_work

Turn = Iterator[None]  # it yields whenever the search has news for the driver
_PUT_OFF: dict[str, float] = {}  # the longest time limit under which a stage, by its name, was made to wait


class Stage(ABC):
    name: str  # for `Result.path`
    needs_pairs = True  # whether it runs only on an MRF
    part = ""  # the word with which `without` leaves it out
    share = 1.0  # of the work, beside the other stages' shares
    patience = 1.0  # the work that it may do without a gain, in units of PATIENCE
    fewest_turns = 1  # that show what it can do
    uses_the_best = True  # whether a new best labeling is a new chance for it

    def __init__(self, search: Search) -> None:
        self.search = search
        self.n_turns = 0

    @classmethod
    def can_run(cls, search: Search) -> bool:
        fits = isinstance(search.model, MRF) or not cls.needs_pairs
        return fits and cls.part not in search.without

    @property
    def has_begun(self) -> bool:
        return self.n_turns >= self.fewest_turns

    @property
    def is_spent(self) -> bool:
        """Whether another turn would only repeat the last."""
        return False

    @property
    @abstractmethod
    def work(self) -> float:
        """About the operations that the next turn will take."""

    def can_wait(self) -> bool:
        """Whether to do without this stage, when the gap is small already and its first turn may compile.

        That is so in a run that has waited longer for the compiler than its whole time limit. Later runs of
        this process with no more time keep to that choice, so that they need not wait at all.
        """
        if self.n_turns > 0:
            return False
        run = current()
        if run.clock.seconds_paused() > run.time_limit:
            _PUT_OFF[self.name] = max(run.time_limit, _PUT_OFF.get(self.name, 0))
        return run.time_limit <= _PUT_OFF.get(self.name, 0)

    def turn(self) -> Turn:
        _PUT_OFF.pop(self.name, None)
        yield from self._run()
        self.n_turns += 1

    @abstractmethod
    def _run(self) -> Turn: ...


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
    share = 2.0
    patience = 2.0
    fewest_turns = 2
    # Iterations of TRW-S and of sharpening in each turn; the last repeats. One iteration is all that a forest
    # needs. Longer early turns would end lower, and later.
    ITERATIONS = ((1, 0), (7, 12), (9, 20), (20, 30), (40, 40), (80, 60), (160, 80), (320, 120))
    SHORT_TURN = 9  # iterations. A longer turn also reports on the way, which is a chance to stop.

    @property
    def _iterations(self) -> tuple[int, int]:
        return self.ITERATIONS[min(self.n_turns, len(self.ITERATIONS) - 1)]

    @property
    def work(self) -> float:
        # An iteration's time goes on reading memory: each message, and each table that few edges share.
        mrf = self.search.model
        n_entries = len(mrf.costs) * (1 + mrf.n_edges / mrf.n_nodes) + len(mrf.tables.values)
        return sum(self._iterations) * (2 * n_entries + LINK_WORK * mrf.n_edges + CALL)

    def _run(self) -> Turn:
        search = self.search
        messages = search.messages
        n_plain, n_sharp = self._iterations
        for bound in messages.ascend(n_plain):
            search.raise_bound(bound)
            if n_plain > self.SHORT_TURN:
                yield
        decoded = np.empty_like(search.labels)
        margins = np.empty(len(decoded) if n_sharp else 0, np.float32)
        search.raise_bound(messages.iterate_with_bound(decoded, margins))
        search.take_or_merge(decoded)
        if n_sharp and "guidance" not in search.without:
            sharpen(search, messages, nodes_in_doubt(search, decoded, margins), n_sharp)
        yield


class LocalSearch(Stage):
    """A stage without randomness. Once it has failed on a labeling, it waits for a better one."""

    settled_at = np.inf  # the energy at which it last gained nothing

    @property
    def is_spent(self) -> bool:
        return self.search.energy >= self.settled_at

    def _run(self) -> Turn:
        if self.n_turns == 0:  # the best labeling so far may be a trap, which a fresh start avoids
            self._start_afresh()
            yield
        before = self.search.energy
        self._improve()
        if self.search.energy >= before:
            self.settled_at = before
        yield

    @abstractmethod
    def _start_afresh(self) -> None: ...

    @abstractmethod
    def _improve(self) -> None: ...


class Descent(LocalSearch):
    """ICM. It is the cheapest way to a sensible labeling where an iteration of anything else takes long."""

    name = "icm"
    needs_pairs = False
    share = 8.0
    patience = 8.0
    SWEEPS = 8  # in a turn. A descent can crawl on for long, and more would hold up the other stages.

    @property
    def work(self) -> float:
        # Only the first sweep visits every node.
        return 2 * self.search.model.analysis.sweep_work + self.SWEEPS * CALL

    def _start_afresh(self) -> None:
        self.search.run_afresh(self._descend)

    def _improve(self) -> None:
        exhaust(self._descend(self.search.labels))

    def _descend(self, labels: Labels) -> Steps:
        return islice(descend(self.search.model, self.search.rows, labels), self.SWEEPS)


class FusionMoves(LocalSearch):
    """Offer each label, and the labeling shifted up or down. Cuts carry a label far, where messages crawl."""

    name = "expansion"
    part = "cuts"

    @property
    def work(self) -> float:
        mrf = self.search.model
        return (mrf.max_labels + 2) * move_work(mrf)

    def _start_afresh(self) -> None:
        self.search.fuse(self.search.run_afresh(self._expand))

    def _expand(self, labels: Labels) -> Steps:
        """Until it converges, or has taken half of the time left."""
        run = current()
        half = run.seconds_left / 2
        return takewhile(lambda _: run.seconds_left >= half, expand(self.search.fusion, labels))

    def _improve(self) -> None:
        search = self.search
        mrf = search.model
        for alpha in proposals.coarse_to_fine(mrf.max_labels):
            proposal = proposals.constant(mrf, search.labels, alpha)
            search.fusion.fuse(search.labels, proposal, key=("constant", alpha))
        for step in (1, -1):
            has_gained = True
            while has_gained:
                proposal = proposals.shifted(mrf, search.labels, step)
                has_gained = search.fusion.fuse(search.labels, proposal, key=("shifted", step)) > 0


class SwapMoves(Stage):
    """One run of swap. It starts from one label everywhere, and so can find a valley that no other does."""

    name = "swap"
    part = "cuts"
    uses_the_best = False
    CYCLES = 3  # over all pairs of labels, in a typical run
    MOST_WORK = 2**28  # operations. On a larger model it would double expansion's time, for a rare gain.

    @classmethod
    def can_run(cls, search: Search) -> bool:
        return super().can_run(search) and cls(search).work <= cls.MOST_WORK

    @property
    def is_spent(self) -> bool:
        return self.n_turns > 0

    @property
    def work(self) -> float:
        mrf = self.search.model
        return self.CYCLES * mrf.max_labels * move_work(mrf)

    def _run(self) -> Turn:
        search = self.search
        search.fuse(search.run_afresh(lambda labels: swap(search.model, labels, search.rng)))
        yield


class Sampling(Stage):
    """Heat the best labeling and cool it again. Each turn cools more slowly."""

    name = "annealing"
    needs_pairs = False
    part = "restarts"
    share = 8.0
    patience = 8.0
    # The first turn takes so many operations, but from the first to the second of these numbers of sweeps.
    # More would find more in it, and hold up the other stages.
    FIRST_WORK = 2**27
    FIRST_SWEEPS = (16, 1024)
    GROWTH = 3  # of a turn: one long turn finds more than several short ones
    # Without a time limit, a turn grows to the greater of these. More would end lower, and later.
    MOST_WORK = 2**30
    MOST_SWEEPS = 128
    LAST_SECONDS = 0.8  # the share of the time left that a turn may plan for. It finds most near its end.
    speed = np.inf  # operations a second, in the last turn
    # Its moves jump about in memory. A model whose sweep takes more operations than these outgrows the
    # processor's cache, and each operation is then worth up to so many.
    CACHED_SWEEP = 2**20
    MOST_SLOWDOWN = 4

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler(self.search.model, self.search.rows, self.search.rng)

    @property
    def work(self) -> float:
        slowdown = np.clip(self.search.model.analysis.sweep_work / self.CACHED_SWEEP, 1, self.MOST_SLOWDOWN)
        return float(slowdown) * self._operations

    @property
    def _operations(self) -> float:
        sweep_work = self.search.model.analysis.sweep_work
        first = float(np.clip(self.FIRST_WORK / sweep_work, *self.FIRST_SWEEPS)) * sweep_work + 16 * CALL
        planned = first * float(self.GROWTH) ** self.n_turns
        if not current().timed:
            return min(planned, max(self.MOST_WORK, self.MOST_SWEEPS * sweep_work))
        possible = self.LAST_SECONDS * self.speed * max(current().seconds_left, 1e-3)
        leaves_room_for_the_next = (1 + self.GROWTH) * planned < possible
        return planned if leaves_room_for_the_next else possible

    def _run(self) -> Turn:
        search = self.search
        operations = self._operations
        began = current().clock.now()
        try:
            self.sampler.improve(search.labels, operations)
        finally:  # also when the time is up
            search.merge(self.sampler.labels)
        self.speed = operations / max(current().clock.now() - began, 1e-6)
        yield


class Graduation(Stage):
    """A run of SGGA, on new random subgraphs each time."""

    name = "sgga"
    part = "restarts"
    uses_the_best = False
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


class Proof(Stage):
    """The search of the method "exact", a little at a time."""

    name = "exact"
    needs_pairs = False
    share = 2.0
    patience = 12.0  # it finds nothing until it has raised its bound and planned a search
    uses_the_best = False  # it does, but a proof that was out of reach seldom comes within it by that
    FIRST_WORK = 2**24  # operations. They double with each turn, up to one slice.
    prover: Prover | None = None

    @property
    def is_spent(self) -> bool:
        return self.prover is not None and self.prover.is_finished

    @property
    def work(self) -> float:
        return min(self.FIRST_WORK * 2.0 ** min(self.n_turns, 16), SLICE)

    def _run(self) -> Turn:
        search = self.search
        if self.prover is None:
            self.prover = Prover(search.model, search.messages if isinstance(search.model, MRF) else None)
        try:
            self.prover.advance(search.labels, self.work)
        finally:  # also when the time is up
            search.merge(self.prover.labels)
        search.raise_bound(self.prover.bound)
        yield


def move_work(mrf: MRF) -> float:
    """About the operations of one cut."""
    return 128 * (mrf.n_nodes + mrf.n_edges) + 8 * CALL

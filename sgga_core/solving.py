"""The one driver of every solver: clock, trace, best so far, limits, progress and Ctrl-C."""

import inspect
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from sgga_core import checks
from sgga_core.driver.clock import SolverClock
from sgga_core.driver.results import Result, State, Trace
from sgga_core.driver.step import Standing, Steps, size_of
from sgga_core.kernels.graph import energy
from sgga_core.model.mrf import MRF, Labels, checked_model
from sgga_core.model.penalties import HUGE, soften
from sgga_core.solvers import METHODS

DEFAULT_METHOD = "guided"
GAP_TOLERANCE = 1e-6  # of the energy's size
PROGRESS_DELAY = 2.0  # seconds


def solve(
    mrf: MRF,
    method: str = DEFAULT_METHOD,
    seed: int = 0,
    init: ArrayLike | None = None,
    iterations: int | None = None,
    time_limit: float | None = None,
    *,
    progress: bool | None = None,
    **options: Any,
) -> Result:
    """Minimise the energy and return the best labeling seen. Ctrl-C returns the best so far.

    init: the starting labeling; by default each node's cheapest label.
    iterations: stop after this many; it does not rescale a schedule.
    time_limit: seconds of wall time for the whole call.
    progress: show a bar once the run has taken two seconds; by default only on a terminal.
    options: the method's own.
    """
    run = _Run(mrf, method, seed, init, iterations, time_limit, options)
    hidden = None if progress is None else not progress
    bar = tqdm(desc=method, total=iterations, delay=PROGRESS_DELAY, leave=False, disable=hidden)
    with bar, _on_interrupt(run.interrupt):
        try:
            for state in run.states():
                bar.set_postfix_str(f"energy {state.best_energy:,.8g}", refresh=False)
                bar.update()
        except KeyboardInterrupt:
            run.stopped = "interrupted"
    result = run.result()
    if not result.feasible:
        warnings.warn(f"{method} found no labeling of finite energy", RuntimeWarning, stacklevel=2)
    return result


def iterate(
    mrf: MRF,
    method: str = DEFAULT_METHOD,
    seed: int = 0,
    init: ArrayLike | None = None,
    iterations: int | None = None,
    time_limit: float | None = None,
    **options: Any,
) -> Iterator[State]:
    """The same run as `solve`, one iteration at a time."""
    return _Run(mrf, method, seed, init, iterations, time_limit, options).states()


class _Run:
    def __init__(
        self,
        mrf: MRF,
        method: str,
        seed: int,
        init: ArrayLike | None,
        iterations: int | None,
        time_limit: float | None,
        options: dict[str, Any],
    ) -> None:
        allowed = np.inf if time_limit is None else checks.number(time_limit, "time_limit")
        self.deadline = time.perf_counter() + allowed
        self.mrf, self.method, self.options = checked_model(mrf), method, options
        self.solver = _checked_solver(method, options)
        self.limit = np.inf if iterations is None else checks.count(iterations, "iterations", least=0)
        if options.get("rho") == 1 and iterations is None and time_limit is None:
            raise ValueError("with rho=1 the graph never densifies: give iterations or time_limit")
        self.rng = np.random.default_rng(checks.count(seed, "seed", least=0))
        self.best = mrf.cheapest_labels().ravel() if init is None else mrf.flat_labels(init, "init")
        self.best_energy = _energy(mrf, self.best)
        self.bound: float | None = None
        self.clock, self.iteration, self.stopped, self.interrupted = SolverClock(), 0, "", False
        self.rows = [(0.0, self.best_energy, self.best_energy, np.nan)]

    def interrupt(self, *_: object) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True

    def states(self) -> Iterator[State]:
        if self.limit == 0:
            self.stopped = "iterations"
            return
        model = soften(self.mrf, HUGE)
        yield from self._follow(model)
        if self.stopped == "converged" and self.best_energy > _energy(model, self.best):
            # The best labeling pays a penalty, so the huge costs may have been meant as they stand.
            literal = soften(self.mrf)
            if _energy(literal, self.best) > _energy(model, self.best):
                yield from self._follow(literal)

    def _follow(self, model: MRF) -> Iterator[State]:
        """Run the solver on `model`, the softened energy, and keep the books on the true one."""
        steps = self.solver(model, self.best.copy(), self.rng, **self.options)
        current = lowest = self.best_energy if model is self.mrf else _energy(model, self.best)
        standing: Any = None
        self.stopped = ""
        while not self.stopped:
            try:
                with self.clock.running():
                    step = steps.send(standing)
            except StopIteration:
                self.stopped = "converged"
                return
            if step.lower_bound is not None:
                self.bound = max(step.lower_bound, -np.inf if self.bound is None else self.bound)
            if self.interrupted or time.perf_counter() >= self.deadline:
                self.stopped = "interrupted" if self.interrupted else "time_limit"
            if self.stopped or not step.partial:
                labels = step.labels.copy()
                current = _energy(model, labels)
                true = current if model is self.mrf else _energy(self.mrf, labels)
                # Among infinite energies, the softened one prefers fewer violations.
                if (true, current) <= (self.best_energy, lowest):
                    self.best, self.best_energy, lowest = labels, true, current
                yield self._record(labels, true)
            standing = Standing(current, self.best, lowest, self.deadline - time.perf_counter())

    def _record(self, labels: Labels, current: float) -> State:
        self.iteration += 1
        bound, seconds, shape = self._lower_bound(), self.clock.seconds, self.mrf.shape
        self.rows.append((seconds, current, self.best_energy, np.nan if bound is None else bound))
        slack = GAP_TOLERANCE * size_of(self.best_energy, self.mrf)
        if bound is not None and self.best_energy - bound <= slack < np.inf:
            self.stopped = "optimal"
        elif self.iteration >= self.limit:
            self.stopped = self.stopped or "iterations"
        own, best = labels.reshape(shape).copy(), self.best.reshape(shape).copy()
        return State(self.iteration, own, current, best, self.best_energy, bound, seconds)

    def _lower_bound(self) -> float | None:
        return None if self.bound is None else min(float(self.bound), self.best_energy)

    def result(self) -> Result:
        labels, trace = self.best.reshape(self.mrf.shape).astype(np.int64), Trace(*np.array(self.rows).T)
        bound, seconds = self._lower_bound(), self.clock.seconds
        return Result(
            self.method, labels, self.best_energy, bound, seconds, self.iteration, self.stopped, trace
        )


def _energy(mrf: MRF, labels: Labels) -> float:
    return mrf.constant + energy(mrf.terms, labels)


def _checked_solver(method: str, options: dict[str, Any]) -> Callable[..., Steps]:
    if method not in METHODS:
        raise ValueError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    parameters = inspect.signature(METHODS[method]).parameters.values()
    known = [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
    for name in options:
        if name not in known:
            raise ValueError(
                f"unknown option {name!r} for {method}, which takes {', '.join(known) or 'none'}"
            )
    return METHODS[method]


@contextmanager
def _on_interrupt(handler: Callable[..., None]) -> Iterator[None]:
    """Divert Ctrl-C to `handler`: raised inside a kernel's return, it would surface as a SystemError."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)

"""The one driver of every solver: it checks and scores each step, and keeps the trace and the limits."""

from collections.abc import Callable, Iterator
from numbers import Real

import numpy as np

from sgga_core.driver.results import Result, State, Trace
from sgga_core.driver.step import Step, Steps, as_step, score
from sgga_core.model.conditioning import HUGE, condition
from sgga_core.model.mrf import MRF, Labels
from sgga_core.model.scale import OPTIMAL, size_of
from sgga_core.runtime.context import Context, Stop

# A bound is called false if it exceeds an energy by so many times the gap that counts as closed, and by this
# share of the energy. Less could be a solver's rounding.
FALSE_BOUND, SUM_ROUNDING = 100, 1e-9


class Run:
    """`start(model, labels)` calls the solver. `labels` is the checked start, or None for the cheapest."""

    def __init__(
        self,
        mrf: MRF,
        name: str,
        start: Callable[[MRF, Labels], Steps],
        labels: Labels | None,
        context: Context,
    ) -> None:
        self.mrf, self.name, self.context = mrf, name, context
        self.iteration, self.seconds, self.stopped = 0, 0.0, "" if context.iterations else "iterations"
        self.bound, self.rank = -np.inf, (np.inf, np.inf)
        self.rows: list[tuple[float, ...]] = []
        with context.entered():
            self.models = condition(mrf)
            self.best = mrf.cheapest_labels().ravel() if labels is None else labels
            self.working = self.best.copy()  # the array that the solver is changing
            self._record(self.best)
            self.steps = start(self.models.soft, self.working)
        if not isinstance(self.steps, Iterator):
            raise ValueError(f"{name} must yield its labelings, but it returned {type(self.steps).__name__}")

    def iterations(self) -> Iterator[None]:
        """Advance the solver, and yield after each labeling that was recorded."""
        try:
            while not self.stopped:
                with self.context.entered():
                    if (step := self._next_step()) is None:
                        return
                    self._accept(step)
                yield
        finally:
            self.context.pool.shutdown(wait=False)

    def _next_step(self) -> Step | None:
        context, began = self.context, self.context.clock.now()
        try:
            context.solving = True
            return as_step(next(self.steps))
        except StopIteration:
            self.stopped = "converged"
            return None
        except Stop:
            self.stopped = context.reason_to_stop
            return Step(self.working)
        finally:
            context.solving = False
            self.seconds += context.clock.now() - began

    def _accept(self, step: Step) -> None:
        self.working, self.iteration = step.labels, self.iteration + 1
        labels = self.mrf.flat_labels(step.labels, f"the labeling from {self.name}")
        if step.lower_bound is not None:
            if not isinstance(step.lower_bound, Real) or np.isnan(step.lower_bound):
                raise ValueError(f"the lower bound from {self.name} is {step.lower_bound!r}, not a number")
            self.bound = max(self.bound, float(step.lower_bound))
        self._record(labels)
        if self._gap_is_closed():
            self.stopped = "optimal"
        elif self.iteration >= self.context.iterations:
            self.stopped = self.stopped or "iterations"
        self.stopped = self.stopped or self.context.reason_to_stop

    def _record(self, labels: Labels) -> None:
        # Beside a huge constant the true energies are all one number, so the exact model ranks them. Among
        # infinite energies, the soft one prefers fewer violations.
        exact = score(self.models.exact, labels)
        true = exact if self.mrf is self.models.exact else score(self.mrf, labels)
        soft = exact if exact - self.models.exact.constant < HUGE else score(self.models.soft, labels)
        if (exact, soft) <= self.rank:
            self.best, self.best_energy, self.rank = labels, true, (exact, soft)
        self.labels, self.energy, bound = labels, true, self.lower_bound
        self.rows.append((self.seconds, true, self.best_energy, np.nan if bound is None else bound))

    def _gap_is_closed(self) -> bool:
        if self.bound == -np.inf:
            return False
        (exact, soft), slack = self.rank, OPTIMAL * size_of(self.models.soft, self.best)
        if self.bound > soft + FALSE_BOUND * slack + SUM_ROUNDING * abs(soft):
            raise ValueError(f"the lower bound from {self.name}, {self.bound}, is above an energy of {soft}")
        return exact - self.bound <= slack and self.best_energy < np.inf

    @property
    def lower_bound(self) -> float | None:
        return None if self.bound == -np.inf else min(self.models.offset + self.bound, self.best_energy)

    def state(self) -> State:
        own, best = (labels.reshape(self.mrf.shape).copy() for labels in (self.labels, self.best))
        return State(self.iteration, own, self.energy, best, self.best_energy, self.lower_bound, self.seconds)

    def result(self) -> Result:
        return Result(
            method=self.name,
            labels=self.best.reshape(self.mrf.shape).astype(np.int64),
            energy=self.best_energy,
            lower_bound=self.lower_bound,
            seconds=self.seconds,
            iterations=self.iteration,
            stopped=self.stopped,
            trace=Trace(*np.array(self.rows).T),
            path=", ".join(self.context.path),
        )

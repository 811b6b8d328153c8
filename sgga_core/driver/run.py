"""The one driver of every solver: it checks and scores each step, and keeps the trace and the limits."""

from collections.abc import Callable, Iterator
from numbers import Real

import numpy as np

from sgga_core.driver.proof import is_proved
from sgga_core.driver.results import Result, State, Trace
from sgga_core.driver.step import Step, Steps, as_step, score
from sgga_core.model.base import Labels, Model
from sgga_core.model.preparation import HUGE, prepare
from sgga_core.runtime.context import Context, Stop

# A bound is called false if it exceeds an energy by this share of the energy's size, and by this share of
# the energy itself. Less could be the rounding of a solver that works in float32.
FALSE_BY_SIZE = 1e-4
FALSE_BY_VALUE = 1e-9


class Run:
    """start(model, labels) calls the solver. labels: the checked start, or None for the cheapest labels."""

    def __init__(
        self,
        model: Model,
        name: str,
        start: Callable[[Model, Labels], Steps],
        labels: Labels | None,
        context: Context,
    ) -> None:
        self.model = model
        self.name = name
        self.context = context
        self.iteration = 0
        self.seconds = 0.0
        self.stopped = "" if context.iterations else "iterations"
        self.bound = -np.inf  # on the prepared model
        self.rank = (np.inf, np.inf)  # the best labeling's energies in the exact and in the finite model
        self.trace_rows: list[tuple[float, ...]] = []
        with context.entered():
            self.prepared = prepare(model)
            self.best = model.cheapest_labels().ravel() if labels is None else labels
            self.working = self.best.copy()  # the array that the solver is changing
            self._record(self.best)
            self._extend_trace()
            self.steps = start(self.prepared.finite, self.working)
        if not isinstance(self.steps, Iterator):
            raise ValueError(f"{name} must yield its labelings, but it returned {type(self.steps).__name__}")

    def iterations(self) -> Iterator[None]:
        """Advance the solver, and yield after each labeling that was recorded."""
        try:
            while not self.stopped:
                with self.context.entered():
                    step = self._next_step()
                    if step is None:
                        return
                    self._accept(step)
                yield
        finally:
            self.context.end_threads()

    def _next_step(self) -> Step | None:
        context = self.context
        began = context.clock.now()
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
        self.working = step.labels
        self.iteration += 1
        labels = self.model.flat_labels(step.labels, f"the labeling from {self.name}")
        if step.lower_bound is not None:
            if not isinstance(step.lower_bound, Real) or np.isnan(step.lower_bound):
                raise ValueError(f"the lower bound from {self.name} is {step.lower_bound!r}, not a number")
            self.bound = max(self.bound, float(step.lower_bound))
        self._record(labels)
        if self.bound > -np.inf:
            self._judge_bound()
        if self.iteration >= self.context.iterations:
            self.stopped = self.stopped or "iterations"
        self.stopped = self.stopped or self.context.reason_to_stop
        self._extend_trace()

    def _record(self, labels: Labels) -> None:
        # Beside a huge constant the true energies are all one number, so the exact model ranks them. Among
        # infinite energies, the finite model prefers the one that breaks fewer constraints.
        prepared = self.prepared
        exact = score(prepared.exact, labels)
        pays_huge_cost = not exact - prepared.exact.constant < HUGE
        finite = score(prepared.finite, labels) if pays_huge_cost else exact
        self.labels = labels
        self.energy = exact if self.model is prepared.exact else score(self.model, labels)
        if (exact, finite) <= self.rank:
            self.rank = (exact, finite)
            self.best = labels
            self.best_energy = self.energy

    def _extend_trace(self) -> None:
        bound = self.lower_bound
        self.trace_rows.append(
            (self.seconds, self.energy, self.best_energy, np.nan if bound is None else bound)
        )

    def _judge_bound(self) -> None:
        """Stop if the bound proves the best labeling optimal, or proves that no labeling is finite."""
        model = self.prepared.finite
        exact, finite = self.rank
        if exact == np.inf:
            # No finite labeling pays as much as one big M above the least costs.
            if self.bound >= model.constant + model.analysis.least_energy + model.big_m or is_proved(
                model, self.best, finite, self.bound
            ):
                self.stopped = "infeasible"
            return
        excess = self.bound - finite - FALSE_BY_VALUE * abs(finite)
        if excess > 0 and excess > FALSE_BY_SIZE * model.analysis.size(self.best):
            raise ValueError(
                f"the lower bound from {self.name}, {self.bound}, is above an energy of {finite}"
            )
        if is_proved(model, self.best, exact, self.bound):
            self.stopped = "optimal" if self.best_energy < np.inf else "infeasible"

    @property
    def lower_bound(self) -> float | None:
        if self.stopped in ("optimal", "infeasible"):
            return self.best_energy
        if self.bound == -np.inf:
            return None
        return min(self.prepared.offset + self.bound, self.best_energy)

    def state(self) -> State:
        return State(
            iteration=self.iteration,
            labels=self.labels.reshape(self.model.shape).copy(),
            energy=self.energy,
            best_labels=self.best.reshape(self.model.shape).copy(),
            best_energy=self.best_energy,
            lower_bound=self.lower_bound,
            seconds=self.seconds,
        )

    def result(self) -> Result:
        return Result(
            method=self.name,
            labels=self.best.reshape(self.model.shape).astype(np.int64),
            energy=self.best_energy,
            lower_bound=self.lower_bound,
            seconds=self.seconds,
            iterations=self.iteration,
            stopped=self.stopped,
            trace=Trace(*np.array(self.trace_rows).T),
            path=", ".join(self.context.path),
        )

"""One run of a comparison, as the plain arrays that a worker sends and the store keeps.

Workers import this module, so it loads no plotting package.
"""

import copy
import pickle
import traceback
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from sgga_core.driver.results import Result, State, Trace
from sgga_core.model.base import Model
from sgga_core.solving import solve


class Name(NamedTuple):
    instance: str
    method: str
    seed: int


class Failure(NamedTuple):
    error: Exception
    traceback: str

    @property
    def cause(self) -> str:
        first_line = str(self.error).partition("\n")[0]
        return f"{type(self.error).__name__}: {first_line}".removesuffix(": ")


def attempt(
    mrf: Model, start: np.ndarray, solver: Any, seed: int, options: Mapping[str, Any]
) -> dict[str, Any]:
    """The run's answer, or else one whose only entry is "failure"."""
    try:
        return _run(mrf, start, solver, seed, options)
    except Exception as error:
        return {"failure": Failure(_sendable(error), traceback.format_exc())}


def _run(mrf: Model, start: np.ndarray, solver: Any, seed: int, options: Mapping[str, Any]) -> dict[str, Any]:
    """Unlike `solve`, it answers with the method's own best labeling even if the start was better."""
    lowest: State | None = None

    def keep_lowest(state: State) -> None:
        nonlocal lowest
        if lowest is None or state.energy <= lowest.energy:
            lowest = state

    # A copy has nothing cached, so no method's time depends on what ran before it in this process.
    result = solve(copy.copy(mrf), solver, seed, start, progress=False, callback=keep_lowest, **options)
    if result.stopped == "interrupted":
        raise KeyboardInterrupt("a run was interrupted, and half a run is no result")
    best = lowest if lowest is not None and lowest.energy > result.energy else result
    answer = {name: value for name, value in vars(result).items() if name != "trace" and value is not None}
    traces = {f"trace_{name}": values for name, values in vars(result.trace).items()}
    return answer | traces | {"labels": best.labels.astype(np.int32), "energy": best.energy}


def _sendable(error: Exception) -> Exception:
    """A copy that a worker can send, and that holds on to none of the solver's memory."""
    try:
        return pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")


def as_result(answer: Mapping[str, Any]) -> Result:
    values: dict[str, Any] = {field.name: answer.get(field.name) for field in fields(Result)}
    values["trace"] = Trace(**{field.name: answer[f"trace_{field.name}"] for field in fields(Trace)})
    return Result(**values)


def lowest_by(result: Result, seconds: float | np.ndarray) -> np.ndarray:
    """The lowest energy of the method's own labelings after so many seconds; NaN before its first."""
    lowest = np.r_[np.nan, np.minimum.accumulate(result.trace.energy[1:])]
    return lowest[np.searchsorted(result.trace.seconds[1:], seconds, side="right")]

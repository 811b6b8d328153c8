"""One run of a comparison, as the plain arrays that a worker sends and the store keeps.

Workers import this module, so it loads no plotting package.
"""

import copy
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from sgga_core.driver.results import Result, State, Trace
from sgga_core.model.mrf import MRF
from sgga_core.solving import solve


def run(mrf: MRF, start: np.ndarray, solver: Any, seed: int, options: Mapping[str, Any]) -> dict[str, Any]:
    """Unlike `solve`, it answers with the method's own best labeling even if the start was better."""
    own: list[State] = []

    def keep_lowest(state: State) -> None:
        if not own or state.energy <= own[0].energy:
            own[:] = [state]

    # A copy has nothing cached, so no method's time depends on what ran before it in this process.
    result = solve(copy.copy(mrf), solver, seed, start, progress=False, callback=keep_lowest, **options)
    if result.stopped == "interrupted":
        raise KeyboardInterrupt("a run was interrupted, and half a run is no result")
    best = own[0] if own and own[0].energy > result.energy else result
    answer = {name: value for name, value in vars(result).items() if name != "trace" and value is not None}
    traces = {f"trace_{name}": values for name, values in vars(result.trace).items()}
    return answer | traces | {"labels": best.labels.astype(np.int32), "energy": best.energy}


def blaming(call: Callable[[], Any], instance: str, method: str, seed: int) -> Any:
    try:
        return call()
    except Exception as error:
        error.add_note(f"This was {method} on {instance}, with seed {seed}.")
        raise


def as_result(answer: Mapping[str, Any]) -> Result:
    trace = Trace(**{field.name: answer[f"trace_{field.name}"] for field in fields(Trace)})
    return Result(**{field.name: answer.get(field.name) for field in fields(Result)} | {"trace": trace})  # type: ignore[arg-type]


def lowest_by(result: Result, seconds: float | np.ndarray) -> np.ndarray:
    """The lowest energy of the method's own labelings after so many seconds; NaN before its first."""
    lowest = np.r_[np.nan, np.minimum.accumulate(result.trace.energy[1:])]
    return lowest[np.searchsorted(result.trace.seconds[1:], seconds, side="right")]

"""Several methods on several instances, from the same start, with budgets that repeat exactly."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sgga_core.datasets import Dataset
from sgga_core.driver.results import Result
from sgga_core.lab import parallel
from sgga_core.model.mrf import MRF
from sgga_core.solving import solve
from sgga_suite.thesis.line_check import best_line_gain

# Only the order matters: with the long runs started first, no core waits for the last one.
SLOWEST_FIRST = ("annealing", "mcmc_gd", "expansion", "swap", "stga", "trws", "bp")


@dataclass(frozen=True, eq=False)
class Contender:
    """A method with its settings.

    name: its row in the table; the method's own name, unless one method enters twice.
    options: keywords of `solve`.
    runs: the seeds are 0 to runs - 1.
    columns: what tells it from others of its name, such as {"rho": 0.5}.
    check_lines: also find the most that one row or column could still gain.
    """

    name: str
    method: str
    budget: str
    options: Mapping[str, Any] = field(default_factory=dict)
    runs: int = 1
    columns: Mapping[str, Any] = field(default_factory=dict)
    check_lines: bool = False

    def __post_init__(self) -> None:
        if self.runs < 1:
            raise ValueError(f"{self.name} needs at least one seed, not {self.runs}")


class Run(NamedTuple):
    result: Result
    line_gain: float


@dataclass(frozen=True)
class Comparison:
    runs: dict[tuple[Dataset, Contender], list[Run]]

    def table(self) -> pd.DataFrame:
        """A row for each instance and contender: means over seeds, and the spread from lowest to highest."""
        frame = pd.DataFrame([_row(*pair, runs) for pair, runs in self.runs.items()])
        bound = frame.groupby("instance").lower_bound.transform("max")
        gap = (100 * (frame.energy - bound) / bound).clip(lower=0).where(bound > 0)
        frame = frame.assign(lower_bound=bound, gap_percent=gap, budget=frame.pop("budget"))
        return frame.dropna(axis="columns", how="all")

    def first_runs(self, instance: Dataset) -> dict[str, Result]:
        """Seed 0 of each contender: what the pictures show, whether or not it is the best seed."""
        return {who.name: runs[0].result for (where, who), runs in self.runs.items() if where is instance}


def compare(instances: Sequence[Dataset], contenders: Sequence[Contender]) -> Comparison:
    """Run every contender on every instance, in parallel. All begin at the instance's `start`."""
    runs: dict[tuple[Dataset, Contender], list[Run]] = {(i, c): [] for i in instances for c in contenders}
    queue = [(pair, seed) for pair in sorted(runs, key=_place_in_queue) for seed in range(pair[1].runs)]
    answers = parallel.run_all(
        _run, [_Job(where.mrf, where.start, who, seed) for (where, who), seed in queue]
    )
    for (pair, _), run in zip(queue, answers, strict=True):
        runs[pair].append(run)
    return Comparison(runs)


@dataclass(frozen=True)
class _Job:
    mrf: MRF
    start: np.ndarray
    contender: Contender
    seed: int


def _run(job: _Job) -> Run:
    # A copy has nothing cached, so no method's time depends on what ran before it in this process.
    mrf, contender = copy.copy(job.mrf), job.contender
    result = solve(mrf, contender.method, job.seed, job.start, progress=False, **contender.options)
    if result.stopped == "interrupted":
        raise KeyboardInterrupt(f"{contender.name} was interrupted, and half a run is no result")
    return Run(result, best_line_gain(mrf, result.labels) if contender.check_lines else np.nan)


def _place_in_queue(pair: tuple[Dataset, Contender]) -> tuple[int, float]:
    instance, contender = pair
    rank = (*SLOWEST_FIRST, contender.method).index(contender.method)
    return rank, -instance.mrf.unary.size / (1.001 - contender.options.get("rho", 0))


def _row(instance: Dataset, contender: Contender, runs: list[Run]) -> dict[str, Any]:
    results = [run.result for run in runs]
    energies = np.array([result.energy for result in results])
    errors = np.array([(instance.error(r.labels), instance.rms_error(r.labels)) for r in results], float)
    wrong, rms_error = errors.mean(axis=0)
    return {
        "instance": instance.name,
        "method": contender.name,
        **contender.columns,
        "energy": energies.mean(),
        "energy_spread": np.ptp(energies) if len(runs) > 1 else np.nan,
        "energy_sd": energies.std(ddof=1) if len(runs) > 1 else np.nan,
        "energy_low": energies.min(),
        "energy_high": energies.max(),
        "seconds": round(np.mean([result.seconds for result in results]), 5),
        "error_percent": 100 * wrong,
        "rms_error": rms_error,
        "start_energy": results[0].trace.energy[0],
        "runs": len(runs),
        "iterations": np.mean([result.iterations for result in results]),
        "stopped": "/".join(sorted({result.stopped for result in results})),
        "line_gain": max(run.line_gain for run in runs),
        "lower_bound": max((r.lower_bound for r in results if r.lower_bound is not None), default=np.nan),
        "budget": contender.budget,
    }

"""Equal time without a clock: each rival gets the iterations that it was measured to make in SGGA's time.

So the energies repeat exactly. Another machine would have measured other numbers, which is why each energy is
also found for two thirds of the budget, and for one and a half times it.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sgga_core.driver.results import Result
from sgga_core.local.temperatures import temperature_ranges
from sgga_core.model.mrf import MRF
from sgga_suite.thesis.contenders import Contender, enter, name_of
from sgga_suite.thesis.evidence import Difference, difference

MARGIN = 1.5  # how far a machine may favour one method over another
AS_MEASURED = "energy_equal_time"
FACTORS = {AS_MEASURED: 1.0, "energy_less_time": 1 / MARGIN, "energy_more_time": MARGIN}  # by column
FAST_ANNEALING = "annealing_fast"
# Multiples of annealing's default temperatures. Each costs one run a trial.
HOT_TRIALS = (1 / 2, 1 / 4, 1 / 10, 1 / 25)
COLD_TRIALS = (4,)
FIRST_TRIAL_SEED = 100  # no table uses such seeds, so a lucky trial flatters no result

Solve = Callable[[Sequence[Contender]], dict[str, dict[int, Result]]]  # on one instance, by name and seed


@dataclass(frozen=True)
class Budget:
    """What fits into SGGA's time on one instance.

    iterations: by contender. One that is not named ends well within that time.
    sweeps: of fast annealing, whose whole cooling is sized to them.
    bp_settings: options of BP, each of which gets the whole of "bp"'s iterations. The lowest counts.
    trials: the seeds on which each pair of temperatures is tried. More choose better, and take longer.
    seeds: how many of SGGA's seeds fast annealing runs with; by default all.
    """

    iterations: Mapping[str, int]
    sweeps: int
    bp_settings: Sequence[Mapping[str, Any]] = ()
    trials: int = 1
    seeds: int | None = None

    def in_words(self, name: str) -> str:
        if name == FAST_ANNEALING:
            return f"{self.sweeps:,} sweeps"
        return f"{self.iterations[name]:,} iterations" if name in self.iterations else ""


def scaled(count: int, factor: float = MARGIN) -> int:
    """Rounded up, in the rival's favour."""
    return math.ceil(round(count * factor, 6))


def fast_annealing(mrf: MRF, budget: Budget, seeds: Sequence[int], solve: Solve) -> Contender:
    """Annealing in SGGA's time, at the temperatures that ended lowest in a trial. The defaults take part."""

    trial_seeds = list(range(FIRST_TRIAL_SEED, FIRST_TRIAL_SEED + budget.trials))

    def best_of(candidates: list[dict[str, float]]) -> dict[str, float]:
        trials = [
            enter("annealing", f"trial {number}", seeds=trial_seeds, sweeps=budget.sweeps, **temperatures)
            for number, temperatures in enumerate(candidates)
        ]
        found = solve(trials)
        totals = [sum(run.energy for run in found[trial.name].values()) for trial in trials]
        return candidates[int(np.argmin(totals))]

    def between(hot: float, cold: float) -> dict[str, float]:
        return {"hot": float(f"{hot:.2g}"), "cold": float(f"{min(hot, cold):.2g}")}

    ranges = temperature_ranges(mrf)
    hot = ranges[0][0]
    cold = ranges[-1][1]
    best = best_of([{}, *(between(factor * hot, cold) for factor in HOT_TRIALS)])
    best = best_of([best, *(between(best.get("hot", hot), factor * cold) for factor in COLD_TRIALS)])
    return enter("annealing", FAST_ANNEALING, seeds=seeds[: budget.seeds], sweeps=budget.sweeps, **best)


def energies(
    field: Sequence[Contender], results: Mapping[str, Mapping[int, Result]], budget: Budget, solve: Solve
) -> pd.DataFrame:
    """A row for each run, with its energy at each of FACTORS. `field` includes fast annealing."""
    fast = next(contender for contender in field if contender.name == FAST_ANNEALING)
    coolings = [
        replace(fast, name=column, options={**fast.options, "sweeps": scaled(budget.sweeps, factor)})
        for column, factor in FACTORS.items()
        if column != AS_MEASURED
    ]
    settings = [
        enter("bp", f"setting {number}", iterations=scaled(budget.iterations["bp"]), **options)
        for number, options in enumerate(budget.bp_settings)
    ]
    further = solve([*coolings, *settings]) | {AS_MEASURED: results[FAST_ANNEALING]}

    def energy(contender: Contender, seed: int, column: str) -> float:
        if contender is fast:
            return further[column][seed].energy
        if contender.solver == "annealing":
            return math.nan  # it is still hot by then, and fast annealing stands for it
        runs = [results[contender.name][seed]]
        if contender.name not in budget.iterations:
            return runs[0].energy
        if contender.name == "bp":
            runs += [further[setting.name][0] for setting in settings]
        count = scaled(budget.iterations[contender.name], FACTORS[column])
        return min(_lowest_within(run, count) for run in runs)

    return pd.DataFrame(
        {"method": contender.name, "seed": seed, "equal_time_budget": budget.in_words(contender.name)}
        | {column: energy(contender, seed, column) for column in FACTORS}
        for contender in field
        for seed in results[contender.name]
    )


def _lowest_within(result: Result, iterations: int) -> float:
    """Of the method's own labelings: the trace begins with the start."""
    return float(min(result.trace.energy[1 : iterations + 1], default=result.energy))


def is_recorded(runs: pd.DataFrame) -> bool:
    """Results of release 0.2 went by the clock, and have one column only."""
    return all(column in runs and runs.groupby("table")[column].count().all() for column in FACTORS)


def variations(runs: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The runs with one rival's budget changed; and with every rival's, as if SGGA's pace had changed."""
    for column, share in {"energy_less_time": "two thirds of", "energy_more_time": "1.5 times"}.items():
        yield f"every rival has {share} its budget", runs.assign(**{AS_MEASURED: runs[column]})
        for method in runs.method[(runs[column] - runs[AS_MEASURED]).abs() > 0].unique():
            changed = runs[column].where(runs.method == method, runs[AS_MEASURED])
            yield f"{name_of(method)} has {share} its budget", runs.assign(**{AS_MEASURED: changed})


class Lead(NamedTuple):
    rival: str
    found: Difference  # its energy less SGGA's
    sign: int  # 1 if SGGA is lower, -1 if it is higher, and 0 unless that is so at each of FACTORS


def lead(runs: pd.DataFrame, rivals: Sequence[str]) -> Lead:
    """SGGA against the lowest of these rivals, on one instance."""
    means = runs[runs.method.isin(rivals)].groupby("method", sort=False)[list(FACTORS)].mean()
    found = {column: difference(runs, means[column].idxmin(), "sgga", column) for column in FACTORS}
    signs = {each.sign for each in found.values()}
    return Lead(means[AS_MEASURED].idxmin(), found[AS_MEASURED], signs.pop() if len(signs) == 1 else 0)

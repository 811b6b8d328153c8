"""Differences between methods with their 95% intervals, and what a set of them says about a claim.

`runs` is always a frame with a row for each run. The thesis's own tables are read as one run a method.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

REPRODUCED, REFUTED, INCONCLUSIVE = "reproduced", "not reproduced", "inconclusive"
RISK = 0.05  # that an interval misses the true difference
TIE = 1e-9  # relative; equal energies can differ by the order of summation


class Difference(NamedTuple):
    mean: float
    error: float = 0.0  # the standard error of the mean
    freedom: float = math.inf  # Student's degrees of freedom

    def reach(self, risk: float = RISK) -> float:
        """Half the width of the interval."""
        return float(stdtrit(self.freedom, 1 - risk / 2)) * self.error if self.error else 0.0

    def percent_of(self, whole: float) -> "Difference":
        factor = 100 / (abs(whole) or 1)
        return Difference(self.mean * factor, self.error * factor, self.freedom)

    @property
    def sign(self) -> int:
        """0 unless the interval excludes zero."""
        return int(self.mean > self.reach()) - int(self.mean < -self.reach())

    def text(self, unit: str = "%") -> str:
        return interval(self.mean, self.reach()) + unit if self.mean or self.error else "a tie"


def interval(mean: float, reach: float) -> str:
    """Rounded to two figures of the interval, but to at most four of the mean; an exact mean to three."""
    size = max(reach, abs(mean) / 100) if reach else abs(mean) / 10 or 1
    decimals = min(6, max(1, 1 - math.floor(math.log10(size)))) if math.isfinite(size) else 0
    return f"{mean:+.{decimals}f}" + f" ± {reach:.{decimals}f}" * bool(reach)


def difference(runs: pd.DataFrame, a: str, b: str, column: str = "energy", factor: float = 1) -> Difference:
    """The mean of method a, less `factor` times that of b.

    On one problem the interval is Welch's, over the seeds. Over several images or noise draws it comes from
    the difference on each, since the noise moves all energies together, and further than the seeds do.
    """
    values, methods = runs[column].to_numpy(float), runs.method.to_numpy()
    draws = runs.draw.fillna(0) if "draw" in runs else [0] * len(runs)
    problems: dict[tuple, dict[str, list[float]]] = {}
    for *problem, method, value in zip(runs.instance.tolist(), draws, methods, values, strict=True):
        if method in (a, b) and not math.isnan(value):
            problems.setdefault(tuple(problem), {a: [], b: []})[method].append(value)
    pairs = [(np.array(on[a]), -factor * np.array(on[b])) for on in problems.values() if on[a] and on[b]]
    if not pairs:
        return Difference(math.nan)
    paired = np.array([first.mean() + second.mean() for first, second in pairs])
    return estimate([paired] if len(pairs) > 1 else pairs[0], TIE * np.abs(pairs[0][0]).max())


def estimate(samples: Sequence[np.ndarray], rounding: float = 0) -> Difference:
    """The sum of the means of independent samples. A single value is taken to be exact."""
    mean = float(sum(sample.mean() for sample in samples))
    mean = mean if abs(mean) > rounding else 0.0
    varied = [(s.var(ddof=1) / len(s), len(s) - 1) for s in samples if np.ptp(s) > rounding]
    if not (variance := sum(part for part, _ in varied)):
        return Difference(mean)
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in varied)  # Welch and Satterthwaite
    return Difference(mean, math.sqrt(variance), float(freedom))


def percent_above(runs: pd.DataFrame, a: str, b: str, column: str = "energy") -> Difference:
    return difference(runs, a, b, column).percent_of(runs[column][runs.method.to_numpy() == b].mean())


class Condition(NamedTuple):
    """Part of a claim: the true difference lies strictly between `low` and `high`."""

    what: str
    found: Difference
    unit: str = "%"  # empty if `what` has said the number
    low: float = 0.0
    high: float = math.inf

    @property
    def slack(self) -> float:
        return min(self.found.mean - self.low, self.high - self.found.mean)

    def outcome(self, among: int = 1) -> str:
        """One failure refutes a claim, so among many, chance would do it: Bonferroni's wider interval."""
        if self.slack > self.found.reach():
            return REPRODUCED
        return REFUTED if -self.slack >= self.found.reach(RISK / among) else INCONCLUSIVE


class Finding(NamedTuple):
    outcome: str
    value: str


def weigh(conditions: Sequence[Condition]) -> Finding:
    """All must hold. The words give the count, and the condition that is furthest from holding."""
    outcomes = [condition.outcome(len(conditions)) for condition in conditions]
    outcome = next(o for o in (REFUTED, INCONCLUSIVE, REPRODUCED) if o in outcomes)
    worst = min((c for c, o in zip(conditions, outcomes, strict=True) if o == outcome), key=lambda c: c.slack)
    value = f"{worst.what}: {worst.found.text(worst.unit)}" if worst.unit else worst.what
    if len(conditions) == 1:
        return Finding(outcome, value)
    ties = sum(o == REFUTED and c.found[:2] == (0, 0) for c, o in zip(conditions, outcomes, strict=True))
    counts = {
        "held": outcomes.count(REPRODUCED),
        "failed": outcomes.count(REFUTED) - ties,
        "tied": ties,
        "stayed open": outcomes.count(INCONCLUSIVE),
    }
    tally = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    return Finding(outcome, f"Of {len(conditions)} comparisons, {tally}. Weakest: {value}")

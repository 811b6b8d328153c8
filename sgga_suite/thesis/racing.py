"""Run contenders through `lab.compare`, and add to each run what the thesis's tables need."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sgga_core.datasets import Dataset
from sgga_core.driver.results import Result
from sgga_core.lab import store
from sgga_core.lab.comparing import Method, compare
from sgga_core.lab.comparison import Comparison
from sgga_core.lab.fingerprint import fingerprint
from sgga_core.lab.output import Output
from sgga_core.lab.runs import lowest_by
from sgga_core.model.mrf import MRF
from sgga_suite.thesis import line_check
from sgga_suite.thesis.contenders import Contender, Timed

# These set SGGA's time, or have a schedule sized to it that must not be left unfinished.
_NEVER_CUT = ("sgga", "sgga_product", "annealing_fast")
_STILL_HOT = ("annealing", "annealing_slow")  # at SGGA's time, where fast annealing stands for them
_LINE_CHECK_SOURCE = inspect.getsource(line_check)

_Results = dict[tuple[str, str], dict[int, Result]]


class Race(NamedTuple):
    comparison: Comparison
    runs: pd.DataFrame


def race(
    out: Output,
    instances: Sequence[Dataset],
    contenders: Sequence[Contender | Timed],
    *,
    product: Sequence[Dataset] = (),
    check_lines: int = 0,
) -> Race:
    """product: the same instances under the product split, for the contenders named after it.
    check_lines: for so many of SGGA's seeds, also find the most that one row or column could still gain.
    """

    def run(models: Sequence[Dataset], field: Sequence[Contender]) -> _Results:
        methods = {c.name: Method(c.solver, seeds=c.seeds, **c.options) for c in field}
        if not methods:
            return {}
        comparison = compare(models, methods, store=out)
        comparison.raise_first_failure()  # no verdict may rest on the runs that happened to finish
        return comparison.results

    fixed = {c.name: c for c in contenders if isinstance(c, Contender)}
    results = run(instances, [c for name, c in fixed.items() if not name.endswith("_product")])
    results |= run(product, [c for name, c in fixed.items() if name.endswith("_product")])
    ordered: _Results = {}
    facts = []
    for data in instances:
        so_far = {name: list(results[data.name, name].values()) for name in fixed}
        field = [c if isinstance(c, Contender) else c(so_far) for c in contenders]
        results |= run([data], [c for c in field if c.name not in fixed])
        ordered |= {(data.name, c.name): results[data.name, c.name] for c in field}
        facts += [{"instance": data.name, "method": c.name, **c.columns, "budget": c.budget} for c in field]
    comparison = Comparison({data.name: data for data in instances}, ordered)
    runs = comparison.runs().merge(pd.DataFrame(facts), on=["instance", "method"], how="left")
    if "sgga" in fixed:
        runs["energy_equal_time"] = _at_sggas_time(comparison, runs)
    if check_lines:
        checked = runs[runs.method == "sgga"].groupby("instance").head(check_lines)
        ends = [
            (comparison.datasets[run.instance].mrf, ordered[run.instance, "sgga"][run.seed].labels)
            for run in checked.itertuples()
        ]
        answers = kept(out, _line_gain, ends, version=_LINE_CHECK_SOURCE)
        runs.loc[checked.index, "line_gain"] = [answer["gain"] for answer in answers]
    return Race(comparison, runs)


def kept(
    out: Output, function: Callable[..., Any], arguments: Sequence[tuple], version: str | None = None
) -> list[store.Answer]:
    """`function`, which returns a dict of arrays, on each tuple, in parallel.

    As with a `lab.Method`, the answers are kept only under a `version`, which stands for the function's code.
    """
    jobs = [
        store.Job(partial(function, *each), fingerprint(function, each, version=version))
        for each in arguments
    ]
    return store.run_all(jobs, out.folder)


def _line_gain(mrf: MRF, labels: np.ndarray) -> dict[str, float]:
    return {"gain": line_check.best_line_gain(mrf, labels)}


def _at_sggas_time(comparison: Comparison, runs: pd.DataFrame) -> list[float]:
    """A method that has no labeling by then is given its first."""
    allowed = runs[runs.method == "sgga"].groupby("instance").seconds.mean()

    def energy(instance: str, method: str, result: Result) -> float:
        if method in _NEVER_CUT:
            return result.energy
        seconds = max(allowed[instance], result.trace.seconds[1])
        return np.nan if method in _STILL_HOT else float(lowest_by(result, seconds))

    return [energy(*key, result) for key, found in comparison.results.items() for result in found.values()]

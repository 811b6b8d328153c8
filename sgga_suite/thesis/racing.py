"""Run contenders through `lab.compare`, and add to each run what the thesis's tables need."""

import inspect
from collections.abc import Callable, Mapping, Sequence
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
from sgga_core.model.mrf import MRF
from sgga_core.solving import solve
from sgga_suite.thesis import equal_time, line_check
from sgga_suite.thesis.contenders import Contender
from sgga_suite.thesis.equal_time import Budget

_LINE_CHECK_SOURCE = inspect.getsource(line_check)

_Results = dict[tuple[str, str], dict[int, Result]]


class Race(NamedTuple):
    comparison: Comparison
    runs: pd.DataFrame


def race(
    out: Output,
    instances: Sequence[Dataset],
    contenders: Sequence[Contender],
    *,
    product: Sequence[Dataset] = (),
    budgets: Mapping[str, Budget] | None = None,
    descents: Mapping[str, str] | None = None,
    check_lines: int = 0,
) -> Race:
    """product: the same instances under the product split, for the contenders named after it.
    budgets: for each instance by name. They add fast annealing, and each run's energy at equal time.
    descents: for some contenders, a method that goes on from their labelings, to `energy_after_descent`.
    check_lines: for so many of SGGA's seeds, also find the most that one row or column could still gain.
    """
    results = _run(out, instances, [c for c in contenders if not c.name.endswith("_product")])
    results |= _run(out, product, [c for c in contenders if c.name.endswith("_product")])
    ordered: _Results = {}
    facts = []
    timed = []
    for data in instances:
        field = list(contenders)
        found = {contender.name: results[data.name, contender.name] for contender in field}
        if budgets:
            budget = budgets[data.name]
            on_this = partial(_run_on, out, data)
            field.append(equal_time.fast_annealing(data.mrf, budget, list(found["sgga"]), on_this))
            found |= on_this(field[-1:])
            timed.append(equal_time.energies(field, found, budget, on_this).assign(instance=data.name))
        ordered |= {(data.name, name): by_seed for name, by_seed in found.items()}
        known = {"instance": data.name, "known_bound": data.lower_bound, "proved": data.is_solved}
        facts += [{"method": c.name, **c.columns, "budget": c.budget, **known} for c in field]

    comparison = Comparison({data.name: data for data in instances}, ordered)
    runs = comparison.runs().merge(pd.DataFrame(facts), on=["instance", "method"], how="left")
    runs["known_bound"] = runs.known_bound.astype(float)
    if timed:
        runs = runs.merge(pd.concat(timed), on=["instance", "method", "seed"], how="left")

    def ends(rows: pd.DataFrame) -> list[tuple[MRF, np.ndarray]]:
        return [
            (comparison.datasets[run.instance].mrf, ordered[run.instance, run.method][run.seed].labels)
            for run in rows.itertuples()
        ]

    for name, method in (descents or {}).items():
        rows = runs[runs.method == name]
        answers = kept(out, _descend, [(*end, method) for end in ends(rows)], version="1")
        runs.loc[rows.index, "energy_after_descent"] = [float(answer["energy"]) for answer in answers]
    if check_lines:
        rows = runs[runs.method == "sgga"].groupby("instance").head(check_lines)
        answers = kept(out, _line_gain, ends(rows), version=_LINE_CHECK_SOURCE)
        runs.loc[rows.index, "line_gain"] = [answer["gain"] for answer in answers]
    return Race(comparison, runs)


def _run(out: Output, instances: Sequence[Dataset], field: Sequence[Contender]) -> _Results:
    if not field:
        return {}
    methods = {c.name: Method(c.solver, seeds=c.seeds, **c.options) for c in field}
    comparison = compare(instances, methods, store=out)
    comparison.raise_first_failure()  # no verdict may rest on the runs that happened to finish
    return comparison.results


def _run_on(out: Output, data: Dataset, field: Sequence[Contender]) -> dict[str, dict[int, Result]]:
    return {name: by_seed for (_, name), by_seed in _run(out, [data], field).items()}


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


def _descend(mrf: MRF, labels: np.ndarray, method: str) -> dict[str, float]:
    return {"energy": solve(mrf, method, init=labels, threads=1, progress=False).energy}

"""The results of `compare`: every run, their summary, and their curves."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import special

from sgga_core import checks
from sgga_core.datasets import Dataset
from sgga_core.display import with_plain_signatures
from sgga_core.driver.results import Result
from sgga_core.lab import curves, latex, optima, profiles, tables
from sgga_core.lab.runs import Failure, Name, lowest_by

_ONLY_IF_KNOWN = ("lower_bound", "gap_percent", "error_percent", "rms_error")


@with_plain_signatures
@dataclass(frozen=True, repr=False)
class Comparison:
    """`results[instance, method][seed]` is a run's Result, unless `failures[instance, method, seed]` is."""

    datasets: dict[str, Dataset]
    results: dict[tuple[str, str], dict[int, Result]]
    failures: dict[Name, Failure] = field(default_factory=dict)

    def runs(self, seconds: float | None = None) -> pd.DataFrame:
        """A row for each run.

        Parameters
        ----------
        seconds : float, optional
            Judge each run by the lowest energy that it had after this time, and not at its end.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import sgga_core as sg
        >>> from sgga_core import lab
        >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
        >>> race = lab.compare({"chain": chain}, ["exact"], seeds=1, workers=1)
        >>> race.runs().energy.tolist()
        [1.0]
        """
        rows = []
        for (instance, method), results in self.results.items():
            for seed, result in results.items():
                values = (
                    _at_end(result, self.datasets[instance]) if seconds is None else _at_time(result, seconds)
                )
                rows.append({"instance": instance, "method": method, "seed": seed} | values)
        for run, failure in self.failures.items():
            rows.append(run._asdict() | {"stopped": "failed", "failure": failure.cause})
        return _without_unknown(pd.DataFrame(rows))

    def table(self, seconds: float | None = None, *, text: bool = False) -> pd.DataFrame:
        """A row for each model and method, with the means over the seeds.

        Parameters
        ----------
        seconds : float, optional
            Judge each run by the lowest energy that it had after this time, and not at its end.
        text : bool
            Whether to format the numbers for a reader.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import sgga_core as sg
        >>> from sgga_core import lab
        >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
        >>> race = lab.compare({"chain": chain}, ["exact"], seeds=1, workers=1)
        >>> race.table().energy.tolist()
        [1.0]
        """
        table = summary(self.runs(seconds))
        best = {instance: self.best_known(instance) for instance in self.datasets}
        table["best_known"] = [best[instance].energy for instance in table.instance]
        table["is_optimum"] = [best[instance].is_optimum for instance in table.instance]
        table["excess"] = optima.excess(table.energy, table.best_known)
        table["excess_percent"] = optima.excess_percent(table.energy, table.best_known)
        return tables.by_method(_for_a_reader(table), tables.RACE_COLUMNS) if text else table

    def latex(self, seconds: float | None = None) -> str:
        """The table as a LaTeX tabular for booktabs, with each model's lowest energy in bold.

        Parameters
        ----------
        seconds : float, optional
            Judge each run by the lowest energy that it had after this time, and not at its end.

        Returns
        -------
        str

        Examples
        --------
        >>> import sgga_core as sg
        >>> from sgga_core import lab
        >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
        >>> race = lab.compare({"chain": chain}, ["exact"], seeds=1, workers=1)
        >>> "chain: optimum 1" in race.latex()
        True
        """
        rows = tables.lowest_first(_for_a_reader(self.table(seconds)))
        in_headings = ["instance", "is_optimum", "lower_bound"]
        text = tables.formatted(
            rows.drop(columns=[*in_headings, "failure"], errors="ignore"), tables.RACE_COLUMNS
        )
        if "Energy" not in text:  # no run had a labeling yet
            text.insert(1, "Energy", "")
        if "failure" in rows:
            text.loc[rows.failure.notna(), "Energy"] = "failed"

        headings = {}
        bold = []
        for _, group in rows.groupby("instance", sort=False):
            first = group.index[0]
            headings[first] = _heading(group.iloc[0])
            if np.isfinite(group.energy[first]):  # energies that print alike share the first place
                bold += [(row, "Energy") for row in group.index if text.Energy[row] == text.Energy[first]]
        return latex.tabular(text, bold, headings)

    def best_known(self, instance: str) -> optima.BestKnown:
        """The model's lowest known energy, and whether that is its optimum.

        Parameters
        ----------
        instance : str
            The model's name.

        Returns
        -------
        BestKnown
            With the fields `energy` and `is_optimum`.

        Examples
        --------
        >>> import sgga_core as sg
        >>> from sgga_core import lab
        >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
        >>> race = lab.compare({"chain": chain}, ["exact"], seeds=1, workers=1)
        >>> best = race.best_known("chain")
        >>> best.energy, best.is_optimum
        (1.0, True)
        """
        results = [result for results in self._finished_on(instance).values() for result in results]
        return optima.best_known(self.datasets[instance], results)

    def seconds_to_reach(self, within: float = 1) -> pd.DataFrame:
        """For each model and method, the median time to come within so many percent of the best known energy.

        A run that never does so, or fails, takes infinitely long.

        Parameters
        ----------
        within : float
            How near to the best known energy a run must come, in percent.

        Returns
        -------
        DataFrame
            With a row for each model, and a column for each method.

        Examples
        --------
        >>> import sgga_core as sg
        >>> from sgga_core import lab
        >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
        >>> race = lab.compare({"chain": chain}, ["exact"], seeds=1, workers=1)
        >>> race.seconds_to_reach(within=5).index.tolist()
        ['chain']
        """
        within = checks.number(within, "within")
        medians: dict[str, dict[str, float]] = {}
        for (instance, method), results in self.results.items():
            best = self.best_known(instance).energy
            times = [profiles.seconds_to_reach(result, best, within) for result in results.values()]
            times += [np.inf for run in self.failures if (run.instance, run.method) == (instance, method)]
            medians.setdefault(method, {})[instance] = float(np.median(times))
        return pd.DataFrame(medians)

    def profile(self, within: float = 1) -> Figure:
        """Performance profiles over the models: by the mean final energy, and by `seconds_to_reach`.

        Parameters
        ----------
        within : float
            How near to the best known energy a run must come, in percent.

        Returns
        -------
        matplotlib Figure

        Examples
        --------
        >>> import sgga_core as sg
        >>> from sgga_core import lab
        >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
        >>> race = lab.compare({"chain": chain}, ["exact"], seeds=1, workers=1)
        >>> len(race.profile().axes)
        2
        """
        seconds = self.seconds_to_reach(within)
        excess = self.table().pivot(index="instance", columns="method", values="excess_percent")
        return profiles.figure(excess[seconds.columns], seconds, within)

    def plot(self) -> Figure:
        """For each model, the energy against time: the median over the seeds, and their range.

        Returns
        -------
        matplotlib Figure

        Examples
        --------
        >>> import sgga_core as sg
        >>> from sgga_core import lab
        >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
        >>> race = lab.compare({"chain": chain}, ["exact"], seeds=1, workers=1)
        >>> len(race.plot().axes)
        1
        """
        panels = {}
        for instance, data in self.datasets.items():
            if finished := self._finished_on(instance):
                panels[data.title] = finished
        return curves.figure(panels)

    def first(self, instance: str) -> dict[str, Result]:
        """Each method's run with its first seed, which need not be its best.

        Parameters
        ----------
        instance : str
            The model's name.

        Returns
        -------
        dict
            A Result for each method's name.

        Examples
        --------
        >>> import sgga_core as sg
        >>> from sgga_core import lab
        >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
        >>> race = lab.compare({"chain": chain}, ["exact"], seeds=1, workers=1)
        >>> race.first("chain")["exact"].labels.tolist()
        [0, 0, 0]
        """
        return {method: results[0] for method, results in self._finished_on(instance).items()}

    def failure_lines(self) -> list[str]:
        """A sentence for each method and model with a failed run.

        Returns
        -------
        list of str

        Examples
        --------
        >>> import sgga_core as sg
        >>> from sgga_core import lab
        >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
        >>> race = lab.compare({"chain": chain}, ["exact"], seeds=1, workers=1)
        >>> race.failure_lines()
        []
        """
        lines: dict[tuple[str, str], str] = {}
        for run, failure in self.failures.items():
            line = f"{run.method} failed on {run.instance}, with seed {run.seed}. {failure.cause}"
            lines.setdefault((run.instance, run.method), line)
        return list(lines.values())

    def raise_first_failure(self) -> None:
        """Raise the error of the first run that failed. It does nothing if all of them finished.

        Examples
        --------
        >>> import sgga_core as sg
        >>> from sgga_core import lab
        >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
        >>> race = lab.compare({"chain": chain}, ["exact"], seeds=1, workers=1)
        >>> race.raise_first_failure()
        """
        for run, failure in self.failures.items():
            note = f"This was {run.method} on {run.instance}, with seed {run.seed}."
            failure.error.add_note(f"{note}\n{failure.traceback}")
            raise failure.error

    def _finished_on(self, instance: str) -> dict[str, list[Result]]:
        if instance not in self.datasets:
            raise ValueError(f"there is no model {instance!r}; there are {', '.join(self.datasets)}")
        return {
            method: list(results.values())
            for (name, method), results in self.results.items()
            if name == instance and results
        }

    def __repr__(self) -> str:
        return self.table(text=True).to_string(index=False)

    def _repr_html_(self) -> str:
        return self.table(text=True).to_html(index=False, classes="tex2jax_ignore mathjax_ignore")


def summary(runs: pd.DataFrame, by: tuple[str, ...] = ("instance", "method")) -> pd.DataFrame:
    """The means of runs that agree in the columns `by`. energy ± energy_ci is the mean's 95% interval."""
    groups = runs.groupby(list(by), sort=False, dropna=False)
    with np.errstate(invalid="ignore"):  # infinite energies have no spread
        table = groups.energy.agg(
            energy=lambda energies: energies.mean(skipna=False),
            energy_ci=half_width,
            energy_low="min",
            energy_high="max",
            runs="size",
        )
    means = [c for c in ("seconds", "iterations", "error_percent", "rms_error", "start_energy") if c in runs]
    table = table.join(groups[means].mean())
    if "stopped" in runs:
        table["stopped"] = groups.stopped.agg(lambda reasons: "/".join(sorted(set(reasons.dropna()))))
    if "failure" in runs:
        table["failure"] = groups.failure.first()
    table = table.reset_index()
    if "lower_bound" in runs:
        bound = table.instance.map(runs.groupby("instance").lower_bound.max())
        gap = (100 * (table.energy - bound) / bound.abs()).clip(lower=0).where(bound * table.energy > 0)
        table = table.assign(lower_bound=bound, gap_percent=gap)
    return _without_unknown(table)


def half_width(values: pd.Series) -> float:
    """Of Student's 95% interval for the mean. NaN for a single value."""
    if len(values) < 2:
        return np.nan
    return float(special.stdtrit(len(values) - 1, 0.975) * values.sem(skipna=False))


def _for_a_reader(table: pd.DataFrame) -> pd.DataFrame:
    """Without the numbers that say nothing: a bound beside an optimum, and a percentage of 0."""
    table = table.assign(excess_percent=table.excess_percent.where(table.best_known != 0))
    if "lower_bound" in table:
        table["lower_bound"] = table.lower_bound.mask(table.is_optimum)
    return table


def _heading(row: pd.Series) -> str:
    if row.best_known == np.inf:
        return f"{row.instance}: no feasible labeling {'exists' if row.is_optimum else 'is known'}"
    heading = f"{row.instance}: {'optimum' if row.is_optimum else 'best known'} {_signed(row.best_known)}"
    bound = row.get("lower_bound", np.nan)
    return f"{heading}, lower bound {_signed(bound)}" if np.isfinite(bound) else heading


def _signed(energy: float) -> str:
    return tables.energy(energy).replace("-", "−")


def _at_end(result: Result, data: Dataset) -> dict[str, Any]:
    return {
        "energy": result.energy,
        "seconds": result.seconds,
        "iterations": result.iterations,
        "stopped": result.stopped,
        "start_energy": result.trace.energy[0],
        "lower_bound": _or_nan(result.lower_bound),
        "error_percent": 100 * _or_nan(data.error(result.labels)),
        "rms_error": _or_nan(data.rms_error(result.labels)),
    }


def _or_nan(value: float | None) -> float:
    return np.nan if value is None else value


def _at_time(result: Result, seconds: float) -> dict[str, Any]:
    seconds = checks.number(seconds, "seconds")
    return {"energy": float(lowest_by(result, seconds)), "seconds": min(seconds, result.seconds)}


def _without_unknown(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.drop(columns=[c for c in _ONLY_IF_KNOWN if c in frame and frame[c].isna().all()])

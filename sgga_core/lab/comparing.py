"""Run several methods on several models, over seeds and workers."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, cast

from sgga_core import checks
from sgga_core.datasets import Dataset
from sgga_core.lab import parallel, runs
from sgga_core.lab.comparison import Comparison
from sgga_core.lab.fingerprint import fingerprint
from sgga_core.lab.optima import checked_optimum
from sgga_core.lab.store import Job, Place, run_all
from sgga_core.model.base import Model
from sgga_core.solving import checked_solver

Solver = str | Callable[..., Any]
Instance = Model | Dataset
_DRIVER_OPTIONS = ("iterations", "time_limit", "threads")


class Method:
    """A solver with its own settings, for `compare`.

    Parameters
    ----------
    solver : str or generator function
        As the `method` of `sg.solve`.
    seeds : int or list of int, optional
        Its own seeds, or how many, in place of the comparison's.
    version : float or str, optional
        Change it whenever your code changes. Runs of your own code are kept only if it has one.
    **options
        Keywords for `sg.solve`. They override those of the comparison.

    Examples
    --------
    >>> import sgga_core as sg
    >>> from sgga_core import lab
    >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
    >>> methods = {"short": lab.Method("icm", iterations=1), "full": "icm"}
    >>> lab.compare({"chain": chain}, methods, seeds=1, workers=1).first("chain")["short"].iterations
    1
    """

    def __init__(
        self,
        solver: Solver,
        /,
        *,
        seeds: int | Iterable[int] | None = None,
        version: float | str | None = None,
        **options: Any,
    ) -> None:
        self.solver = solver
        self.seeds = None if seeds is None else _checked_seeds(seeds)
        self.version = version
        self.options = options

    def __repr__(self) -> str:
        return f"Method({self.solver!r}, seeds={self.seeds}, version={self.version!r}, **{self.options})"


def compare(
    models: Instance | Iterable[Instance] | Mapping[Any, Instance],
    methods: Solver | Method | Iterable[Solver | Method] | Mapping[Any, Solver | Method],
    seeds: int | Iterable[int] = 5,
    *,
    optima: float | Mapping[Any, float] | None = None,
    workers: int | None = None,
    store: Place = None,
    progress: bool | None = None,
    **options: Any,
) -> Comparison:
    """Run every method on every model with every seed, each run on one thread.

    A run that raises is shown as failed, and the others go on. If all fail, the first error is raised.

    Parameters
    ----------
    models : one, a list, or a dict by name
        MRFs, factor graphs or datasets. All methods begin at a dataset's `start`, or at a model's
        cheapest labels.
    methods : one, a list, or a dict by name
        Names of built-in methods, solver functions, or either in a `Method` with its options.
    seeds : int or list of int
        The seeds, or how many, counted from 0.
    optima : dict or float, optional
        Known optimal energies by the models' names, or one number if there is one model.
    workers : int, optional
        Processes. By default the built-in methods get SGGA_WORKERS, or else one a core, and your own
        code runs in this process, since a worker imports your modules afresh from their files.
    store : path or Output, optional
        A folder, or a notebook's Output, in which finished runs are kept and looked up.
    progress : bool, optional
        Show a bar; by default on a terminal and in JupyterLab.
    **options
        Keywords of `sg.solve` for every method, such as `time_limit`.

    Returns
    -------
    Comparison
        Its `table()` has a row for each model and method, `runs()` one for each run, and `plot()` draws
        energy against time.

    Examples
    --------
    >>> import sgga_core as sg
    >>> from sgga_core import lab
    >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
    >>> comparison = lab.compare(chain, ["icm", "trws"], seeds=2, workers=1)
    >>> comparison.table().energy.tolist()
    [1.0, 1.0]
    """
    datasets = {name: _dataset(name, model) for name, model in _named(models, "models").items()}
    if optima is not None:
        datasets = _with_optima(datasets, optima)
    model_keys = {name: fingerprint(data.mrf, data.start) for name, data in datasets.items() if store}
    common_seeds = _checked_seeds(seeds)
    workers_were_asked_for = workers is not None or bool(parallel.scheduler())

    jobs: dict[runs.Name, Job] = {}
    for name, given in _named(methods, "methods").items():
        method = given if isinstance(given, Method) else Method(given)
        settings = {"threads": 1, **options, **method.options}
        recipe = _checked_function(method.solver, settings), sorted(settings.items())
        method_key = fingerprint(recipe)
        is_users_code = method_key is None
        if is_users_code and workers_were_asked_for:
            parallel.dismiss()  # the user may have edited a module since the workers imported it
        if method.version is not None:  # with the name, since two closures may differ in nothing else
            method_key = fingerprint(name, recipe, version=method.version)
        for instance, data in datasets.items():
            model_key = model_keys.get(instance)
            for seed in method.seeds or common_seeds:
                jobs[runs.Name(instance, name, seed)] = Job(
                    call=partial(runs.attempt, data.mrf, data.start, method.solver, seed, settings),
                    key=f"{model_key} {method_key} {seed}" if model_key and method_key else None,
                    in_this_process=is_users_code and not workers_were_asked_for,
                )

    answers = dict(zip(jobs, run_all(list(jobs.values()), store, workers, progress), strict=True))
    return _collected(datasets, answers)


def _checked_function(solver: Solver, settings: Mapping[str, Any]) -> Callable[..., Any]:
    """Refuse a misspelt method or option before anything runs."""
    for option in ("seed", "init"):
        if option in settings:
            raise ValueError(f"compare sets {option} itself: give `seeds`, or a Dataset with its `start`")
    own_options = {option: value for option, value in settings.items() if option not in _DRIVER_OPTIONS}
    _, function = checked_solver(solver, own_options)
    return function


def _collected(datasets: dict[str, Dataset], answers: Mapping[runs.Name, Mapping[str, Any]]) -> Comparison:
    comparison = Comparison(datasets, results={})
    for instance in datasets:
        for run in (run for run in answers if run.instance == instance):
            by_seed = comparison.results.setdefault((instance, run.method), {})
            if "failure" in answers[run]:
                comparison.failures[run] = answers[run]["failure"]
            else:
                by_seed[run.seed] = runs.as_result(answers[run])
    if len(comparison.failures) == len(answers):
        comparison.raise_first_failure()
    for line in comparison.failure_lines():
        warnings.warn(line, RuntimeWarning, stacklevel=3)
    for instance in datasets:
        if contradiction := comparison.best_known(instance).contradiction:
            message = f"The energy stated for {instance} is ignored: {contradiction}."
            warnings.warn(message, RuntimeWarning, stacklevel=3)
    return comparison


def _with_optima(datasets: dict[str, Dataset], optima: float | Mapping[Any, float]) -> dict[str, Dataset]:
    if not isinstance(optima, Mapping):
        if len(datasets) > 1:
            raise ValueError("with several models, optima must be a dict from their names to energies")
        optima = dict.fromkeys(datasets, optima)
    datasets = dict(datasets)
    for key, value in optima.items():
        name = str(key)
        if name not in datasets:
            raise ValueError(f"optima names {name!r}, but the models are {', '.join(datasets)}")
        optimum = checked_optimum(value, name)
        datasets[name] = replace(datasets[name], best_known=optimum, lower_bound=optimum)
    return datasets


def _named(given: Any, what: str) -> dict[str, Any]:
    if isinstance(given, Mapping):
        pairs = [(str(name), value) for name, value in given.items()]
    else:
        values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        pairs = [(_own_name(value) or f"{what[:-1]} {n}", value) for n, value in enumerate(values, 1)]
    if not pairs:
        raise ValueError(f"there are no {what} to compare")
    names = [name for name, _ in pairs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two {what} are called {repeated[0]!r}: pass a dict with a name for each")
    return dict(pairs)


def _own_name(value: Any) -> str:
    if isinstance(value, Method | partial):
        return _own_name(value.solver if isinstance(value, Method) else value.func)
    return value if isinstance(value, str) else getattr(value, "name", getattr(value, "__name__", ""))


def _dataset(name: str, model: Any) -> Dataset:
    if isinstance(model, Dataset):
        return model if model.name == name else replace(model, name=name, title=name)
    if not isinstance(model, Model):
        raise ValueError(
            f"{name} must be a model (an MRF or a FactorGraph) or a Dataset, not {type(model).__name__}"
        )
    return Dataset(name, name, cast(Any, model), model.cheapest_labels())  # a race asks nothing about pairs


def _checked_seeds(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        return list(range(checks.count(seeds, "seeds")))
    listed = [checks.count(seed, "each seed", least=0) for seed in seeds]
    if not listed:
        raise ValueError("seeds is empty")
    return list(dict.fromkeys(listed))

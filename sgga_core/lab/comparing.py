"""Run several methods on several models, over seeds and workers."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from sgga_core import checks
from sgga_core.datasets import Dataset
from sgga_core.lab import parallel, runs
from sgga_core.lab.comparison import Comparison
from sgga_core.lab.fingerprint import fingerprint, source_of
from sgga_core.lab.store import Job, Place, run_all
from sgga_core.model.mrf import MRF
from sgga_core.solving import checked_solver

Solver = str | Callable[..., Any]
Model = MRF | Dataset
_DRIVER_OPTIONS = ("iterations", "time_limit", "threads")


class Method:
    """A solver with keywords for `sg.solve`, and perhaps a number of seeds of its own."""

    def __init__(
        self, solver: Solver, /, *, seeds: int | Iterable[int] | None = None, **options: Any
    ) -> None:
        self.solver, self.options = solver, options
        self.seeds = None if seeds is None else _checked_seeds(seeds)

    def __repr__(self) -> str:
        return f"Method({self.solver!r}, seeds={self.seeds}, **{self.options})"


def compare(
    models: Model | Iterable[Model] | Mapping[Any, Model],
    methods: Solver | Method | Iterable[Solver | Method] | Mapping[Any, Solver | Method],
    seeds: int | Iterable[int] = 5,
    *,
    workers: int | None = None,
    store: Place = None,
    progress: bool | None = None,
    **options: Any,
) -> Comparison:
    """Run every method on every model with every seed, each run on one thread.

    models: all methods begin at a dataset's `start`, or at an MRF's cheapest labels.
    methods: names of built-in methods, solver functions, or either in a `Method` with its options.
    seeds: the seeds, or how many, counted from 0.
    workers: processes; by default SGGA_WORKERS, or else one a core. Energies do not depend on it.
    store: a folder, or a notebook's Output, in which finished runs are kept and looked up.
    options: keywords of `sg.solve` for every method, such as `time_limit`.
    """
    datasets = {name: _dataset(name, model) for name, model in _named(models, "models").items()}
    entries = {
        name: method if isinstance(method, Method) else Method(method)
        for name, method in _named(methods, "methods").items()
    }
    usual = _checked_seeds(seeds)
    chosen = {name: method.seeds or usual for name, method in entries.items()}
    model_keys = {name: fingerprint(data.mrf, data.start) for name, data in datasets.items() if store}
    jobs = {}
    for name, method in entries.items():
        settings = {"threads": 1, **options, **method.options}
        if taken := {"seed", "init"} & set(settings):
            raise ValueError(
                f"compare sets {taken.pop()} itself: give `seeds`, or a Dataset with its `start`"
            )
        own = {option: value for option, value in settings.items() if option not in _DRIVER_OPTIONS}
        _, function = checked_solver(method.solver, own)  # refuses a misspelling before anything runs
        method_key = _method_key(function, settings) if store else ""
        for instance, data in datasets.items():
            for seed in chosen[name]:
                call = partial(runs.run, data.mrf, data.start, method.solver, seed, settings)
                key = method_key and f"{model_keys[instance]} {method_key} {seed}"
                jobs[instance, name, seed] = Job(partial(runs.blaming, call, instance, name, seed), key)
    if any(callable(method.solver) for method in entries.values()):
        parallel.dismiss()  # the user may have edited and reloaded a module since
    answers = dict(zip(jobs, run_all(list(jobs.values()), store, workers, progress), strict=True))
    results = {
        (instance, name): {seed: runs.as_result(answers[instance, name, seed]) for seed in chosen[name]}
        for instance in datasets
        for name in entries
    }
    return Comparison(datasets, results)


def _method_key(function: Callable[..., Any], options: Mapping[str, Any]) -> str:
    """Empty if the solver holds something that has no fingerprint: its runs are then never re-used."""
    driver = source_of(runs.__name__, without=["sgga_core.solvers"])  # which imports every method
    with suppress(TypeError):
        return fingerprint(driver, function, sorted(options.items()))
    return ""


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


def _dataset(name: str, model: Model) -> Dataset:
    if isinstance(model, Dataset):
        return model if model.name == name else replace(model, name=name, title=name)
    if not isinstance(model, MRF):
        raise ValueError(f"{name} must be an MRF or a Dataset, not {type(model).__name__}")
    return Dataset(name, name, model, model.cheapest_labels())


def _checked_seeds(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        return list(range(checks.count(seeds, "seeds")))
    if not (listed := [checks.count(seed, "each seed", least=0) for seed in seeds]):
        raise ValueError("seeds is empty")
    return list(dict.fromkeys(listed))

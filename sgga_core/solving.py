"""`solve` and `iterate`: check a user's arguments, and hand the chosen solver to the driver."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.driver.limits import checked_context, diverting_interrupts
from sgga_core.driver.progress import progress_bar
from sgga_core.driver.results import Result, State
from sgga_core.driver.run import Run
from sgga_core.driver.step import Solver
from sgga_core.methods import ANY_ORDER, METHODS
from sgga_core.model.base import Model, checked_model
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import Context

DEFAULT_METHOD = "auto"


def solve(
    mrf: Model,
    method: str | Solver = DEFAULT_METHOD,
    seed: int = 0,
    init: ArrayLike | None = None,
    iterations: int | None = None,
    time_limit: float | None = None,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    callback: Callable[[State], object] | None = None,
    **options: Any,
) -> Result:
    """Minimise a model's energy, and return the best labeling seen. Ctrl-C returns the best so far.

    Parameters
    ----------
    mrf : MRF or FactorGraph
    method : str or generator function
        "auto"       the default: messages, cuts, sampling and exact search take turns
        "exact"      runs until it has proved the optimum
        "sgga"       the thesis's method. Its relatives are "block_icm", "stga" and "guided".
        "trws"       message passing with a lower bound. "bp" is belief propagation.
        "expansion"  graph cuts, as is "swap"
        "annealing"  local search, as are "icm" and "mcmc_gd"
        A solver of your own is a generator function `(mrf, labels, rng, *, options)`.
    seed : int
        Without a time limit, the same seed gives the same labels.
    init : array, optional
        The starting labeling; by default each node's cheapest label.
    iterations : int, optional
        Stop after this many. It does not rescale a schedule.
    time_limit : float, optional
        Seconds of wall time for the whole call, without compiling.
    threads : int, optional
        The most to use; by default all usable cores. The labels do not depend on it.
    progress : bool, optional
        Show a bar once the run has taken two seconds; by default on a terminal and in JupyterLab.
    callback : function, optional
        Called with the `State` after each iteration.
    **options
        The method's own, such as `tolerance` for "auto" or `rho` for "sgga".

    Returns
    -------
    Result
        Its `labels` and `energy`, a `lower_bound` on the optimum, and why the run `stopped`.

    Examples
    --------
    >>> import sgga_core as sg
    >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
    >>> result = sg.solve(chain)
    >>> result.labels.tolist(), result.energy, result.stopped
    ([0, 0, 0], 1.0, 'optimal')
    """
    context = checked_context(iterations, time_limit, threads)
    with diverting_interrupts(context), progress_bar(progress, total=iterations) as bar:
        if progress is False:
            context.while_compiling = lambda clock: None
        run = _run(mrf, method, seed, init, options, context)
        bar.set_description(run.name, refresh=False)
        try:
            for _ in run.iterations():
                bar.set_postfix_str(f"energy {run.best_energy:,.8g}", refresh=False)
                bar.update()
                if callback:
                    callback(run.state())
        except KeyboardInterrupt:
            context.interrupted = True
    if context.interrupted:  # even if the run was ending: a loop of short runs must hear of it
        run.stopped = "interrupted"
    result = run.result()
    if not result.feasible:
        finding = "proved that there is" if result.stopped == "infeasible" else "found"
        warnings.warn(f"{run.name} {finding} no labeling of finite energy", RuntimeWarning, stacklevel=2)
    return result


def iterate(
    mrf: Model,
    method: str | Solver = DEFAULT_METHOD,
    seed: int = 0,
    init: ArrayLike | None = None,
    iterations: int | None = None,
    time_limit: float | None = None,
    *,
    threads: int | None = None,
    **options: Any,
) -> Iterator[State]:
    """The same run as `solve`, one iteration at a time.

    Parameters
    ----------
    mrf, method, seed, init, iterations, time_limit, threads, **options
        As in `solve`.

    Returns
    -------
    iterator of State
        One after each iteration.

    Examples
    --------
    >>> import sgga_core as sg
    >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
    >>> [state.energy for state in sg.iterate(chain, "icm", init=[1, 0, 1], iterations=2)]
    [2.0, 1.0]
    """
    run = _run(mrf, method, seed, init, options, checked_context(iterations, time_limit, threads))
    return (run.state() for _ in run.iterations())


def _run(
    mrf: Model,
    method: str | Solver,
    seed: int,
    init: ArrayLike | None,
    options: dict[str, Any],
    context: Context,
) -> Run:
    checked_model(mrf)
    name, solver = checked_solver(method, options)
    if isinstance(method, str) and method not in ANY_ORDER and not isinstance(mrf, MRF):
        able = ", ".join(sorted(ANY_ORDER))
        raise ValueError(f"{name} needs a pairwise model, an MRF. For a FactorGraph, choose from {able}")
    rng = np.random.default_rng(checks.count(seed, "seed", least=0))
    labels = None if init is None else mrf.flat_labels(init, "init")
    return Run(mrf, name, lambda model, start: solver(model, start, rng, **options), labels, context)


def checked_solver(method: str | Solver, options: dict[str, Any]) -> tuple[str, Solver]:
    """The name and the function of a method that takes these options."""
    if callable(method):
        function = getattr(method, "func", method)  # of a functools.partial
        name = getattr(function, "__name__", type(function).__name__)
        solver = method
    elif isinstance(method, str) and method in METHODS:
        name = method
        solver = METHODS[method]
    else:
        raise ValueError(f"unknown method {method!r}; give a function, or one of {', '.join(METHODS)}")
    if isinstance(method, str) and not options:
        return name, solver
    signature = inspect.signature(solver)
    own = list(signature.parameters.values())[3:]
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values()):
        known = [parameter.name for parameter in own]
        for option in options:
            if option not in known:
                takes = ", ".join(known) or "none"
                raise ValueError(f"unknown option {option!r} for {name}, which takes {takes}")
    try:
        signature.bind("mrf", "labels", "rng", **options)
    except TypeError as error:
        raise ValueError(f"cannot call {name}(mrf, labels, rng, **options): {error}") from None
    return name, solver

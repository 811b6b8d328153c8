"""`marginals`, `sample` and `best_labelings`: check a user's arguments, and choose how to answer."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sgga_core import checks, limits
from sgga_core.driver.limits import checked_context, diverting_interrupts
from sgga_core.driver.marginals import NO_LABELING, Marginals
from sgga_core.exact.elimination import draw_samples, lowest
from sgga_core.inference.estimates import (
    Request,
    best_estimate,
    by_bp,
    by_gibbs,
    by_mean_field,
    share_of_time,
)
from sgga_core.inference.exactly import (
    DEFAULT_SECONDS,
    LONGEST_SECONDS,
    RESERVE,
    Exact,
    exact_marginals,
    insisting,
    stoppable,
)
from sgga_core.inference.starts import finite_labeling
from sgga_core.local.gibbs import gibbs_samples
from sgga_core.model.base import Model, checked_model
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import Context, Stop

# On a forest BP is exact too. From so many costs it repays its compiling, since it knows the tables' forms.
LARGE_FOREST = 2**16


def _by_default(request: Request, run: Context) -> Marginals:
    model = request.model
    if isinstance(model, MRF) and len(model.costs) > LARGE_FOREST and model.analysis.forest_order is not None:
        return by_bp(request, run)
    with suppress(Stop), share_of_time(run, 1 - RESERVE), stoppable(run):
        if plan := Exact(model, run, DEFAULT_SECONDS).plan():
            return exact_marginals(model, plan, request.temperature)
    return best_estimate(request, run)


def _by_elimination(request: Request, run: Context) -> Marginals:
    exact = Exact(request.model, run, LONGEST_SECONDS)
    with insisting(run, "exact marginals"):
        if plan := exact.plan():
            return exact_marginals(request.model, plan, request.temperature)
    raise exact.refusal("exact marginals")


METHODS: dict[str, Callable[[Request, Context], Marginals]] = {
    "auto": _by_default,
    "exact": _by_elimination,
    "bp": by_bp,
    "mean_field": by_mean_field,
    "gibbs": by_gibbs,
}


def marginals(
    mrf: Model,
    method: str = "auto",
    temperature: float = 1,
    *,
    iterations: int | None = None,
    time_limit: float | None = None,
    tolerance: float | None = None,
    seed: int = 0,
) -> Marginals:
    """Each node's probability of each label, and log Z, under P(x) = exp(-E(x) / temperature) / Z.

    Parameters
    ----------
    mrf : MRF or FactorGraph
    method : str
        "auto" is exact if that takes a few seconds, or fits in `time_limit`. Else it gives the best
        estimate, and warns if that has failed a check. "exact" refuses what is out of reach. The estimates
        are "bp" (sum-product) and "mean_field", which need an MRF, and "gibbs".
    temperature : float
        In the units of the costs. 1 suits costs that are minus log-probabilities.
    iterations, time_limit : optional
        Either replaces an estimate's own limit. Its first iteration, and the one under way, are always
        finished, also after Ctrl-C. The time is in seconds, and compiling does not count.
    tolerance : float, optional
        An estimate has converged when no probability moves by more; for Gibbs, when none has a larger
        standard error. By default 0.0001, and 0.002 for Gibbs.
    seed : int
        For Gibbs sampling.

    Returns
    -------
    Marginals
        Its `probabilities` and `log_z`, and whether they are exact.

    Examples
    --------
    >>> import sgga_core as sg
    >>> pair = sg.MRF([[0, 9], [0, 0]], [(0, 1)], sg.potts(2))  # node 1 tends to follow node 0
    >>> sg.marginals(pair).probabilities.round(2).tolist()
    [[1.0, 0.0], [0.73, 0.27]]
    """
    checked_model(mrf)
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    options = {} if tolerance is None else {"tolerance": checks.number(tolerance, "tolerance", 0, 1)}
    if iterations is not None:
        checks.count(iterations, "iterations")  # unlike `solve`, which can answer after none
    request = Request(mrf, _checked_temperature(temperature), options, checks.count(seed, "seed", least=0))
    run = checked_context(iterations, time_limit, threads=1)
    _check_nodes_have_labels(mrf)
    with diverting_interrupts(run), run.entered():
        found = METHODS[method](request, run)
    if run.interrupted:  # even if the run was ending: a loop of short runs must hear of it
        return replace(found, stopped="interrupted")
    if found.doubt:
        warnings.warn(f"these marginals may be far off: {found.doubt}", RuntimeWarning, stacklevel=2)
    return found


def sample(
    model: Model, n: int, temperature: float = 1, seed: int = 0, *, time_limit: float | None = None
) -> np.ndarray:
    """Labelings drawn at random from P(x) = exp(-E(x) / temperature) / Z.

    They are exact and independent where `marginals` would be exact. Else they come from Gibbs sampling, with
    a warning.

    Parameters
    ----------
    model : MRF or FactorGraph
    n : int
        How many to draw.
    temperature : float
        In the units of the costs. 1 suits costs that are minus log-probabilities.
    seed : int
    time_limit : float, optional
        Seconds. Exact sampling is chosen if it fits in them.

    Returns
    -------
    array (n, *shape)

    Examples
    --------
    >>> import sgga_core as sg
    >>> pair = sg.MRF([[0, 9], [0, 0]], [(0, 1)], sg.potts(2))
    >>> samples = sg.sample(pair, 2000)
    >>> samples.shape, samples.mean(axis=0).round(1).tolist()  # how often each node has label 1
    ((2000, 2), [0.0, 0.3])
    """
    n = _checked_count(checked_model(model), n, "n")
    temperature = _checked_temperature(temperature)
    rng = np.random.default_rng(checks.count(seed, "seed", least=0))
    run = checked_context(None, time_limit, threads=1)
    _check_nodes_have_labels(model)
    samples = None
    with diverting_interrupts(run), run.entered():
        with suppress(Stop), share_of_time(run, 1 - RESERVE), stoppable(run):
            if plan := Exact(model, run, DEFAULT_SECONDS).plan():
                samples = draw_samples(plan, temperature, n, rng)
                if samples is None:
                    raise ValueError(NO_LABELING)
        is_exact = samples is not None
        if samples is None and not run.interrupted:
            samples = gibbs_samples(model, temperature, run, rng, finite_labeling, n)
    if samples is None or run.interrupted:
        raise KeyboardInterrupt
    if not is_exact:
        message = "exact samples are out of reach. These come from Gibbs sampling, and may be alike or biased"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return samples.reshape(n, *model.shape).astype(np.int64)


def best_labelings(model: Model, m: int, *, time_limit: float | None = None) -> np.ndarray:
    """The m labelings of lowest energy, exactly. A model out of reach is refused, with what it would need.

    Parameters
    ----------
    model : MRF or FactorGraph
    m : int
    time_limit : float, optional
        Seconds. What would take longer, or over about two minutes without a limit, is refused.

    Returns
    -------
    array (m, *shape)
        The lowest energy comes first. If fewer than m labelings have finite energy, it holds those.

    Examples
    --------
    >>> import sgga_core as sg
    >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
    >>> sg.best_labelings(chain, 2).tolist()
    [[0, 0, 0], [0, 1, 0]]
    """
    m = _checked_count(checked_model(model), m, "m")
    run = checked_context(None, time_limit, threads=1)
    _check_nodes_have_labels(model)
    exact = Exact(model, run, LONGEST_SECONDS, passes=1)
    with diverting_interrupts(run), run.entered():
        with insisting(run, "the best labelings"):
            plan = exact.plan()
            labelings = None if plan is None else lowest(plan, m)
        if labelings is None:
            raise exact.refusal("the best labelings")
    if len(labelings) == 0:
        raise ValueError(NO_LABELING)
    # Sums in another order can round otherwise, and the user will compare these.
    energies = [model.unchecked_energy(labels) for labels in labelings]
    return labelings[np.argsort(energies, kind="stable")].reshape(-1, *model.shape).astype(np.int64)


def _checked_temperature(temperature: float) -> float:
    if checks.number(temperature, "temperature") in (0, np.inf):
        raise ValueError(f"temperature must be above 0 and finite, not {temperature}; sg.solve is for 0")
    return float(temperature)


def _checked_count(model: Model, count: int, name: str) -> int:
    count = checks.count(count, name)
    limits.check(count * model.n_nodes, limits.COSTS, f"labels ({name} times the nodes)")
    return count


def _check_nodes_have_labels(model: Model) -> None:
    if max(model.constant, model.least_costs.max()) == np.inf:
        raise ValueError(NO_LABELING)

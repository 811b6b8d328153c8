"""Marginal probabilities and log Z of P(x) = exp(-E(x) / temperature) / Z. One method a file."""

from collections.abc import Callable

import numpy as np

from sgga_core import checks
from sgga_core.driver.limits import checked_context, diverting_interrupts
from sgga_core.driver.marginals import NO_LABELING, Marginals
from sgga_core.local.gibbs import gibbs
from sgga_core.messages.mean_field import mean_field
from sgga_core.messages.sum_product import sum_product
from sgga_core.model.mrf import MRF, checked_pairwise

__all__ = ["METHODS", "Marginals", "marginals"]

METHODS: dict[str, Callable[..., Marginals]] = {"bp": sum_product, "mean_field": mean_field, "gibbs": gibbs}


def marginals(
    mrf: MRF,
    method: str = "bp",
    temperature: float = 1,
    *,
    iterations: int | None = None,
    time_limit: float | None = None,
    tolerance: float | None = None,
    seed: int = 0,
) -> Marginals:
    """Each node's probability of each label, and log Z. Ctrl-C returns what has been found so far.

    method: "bp" (sum-product), "mean_field" or "gibbs".
    iterations, time_limit: either replaces the method's own limit. The first iteration, and the one under
        way, are always finished. Compiling does not count.
    tolerance: a run has converged when no probability moves by more; for Gibbs, when none has a larger
        standard error. By default 0.0001, and 0.002 for Gibbs.
    """
    checked_pairwise(mrf, "marginals")
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    if checks.number(temperature, "temperature") in (0, np.inf):
        raise ValueError(f"temperature must be above 0 and finite, not {temperature}; sg.solve is for 0")
    options = {} if tolerance is None else {"tolerance": checks.number(tolerance, "tolerance", 0, 1)}
    if iterations is not None:
        checks.count(iterations, "iterations")  # unlike `solve`, which can answer after none
    run = checked_context(iterations, time_limit, threads=1)
    rng = np.random.default_rng(checks.count(seed, "seed", least=0))
    if max(mrf.constant, mrf.least_costs.max()) == np.inf:
        raise ValueError(NO_LABELING)
    with diverting_interrupts(run), run.entered():
        return METHODS[method](mrf, float(temperature), run, rng, **options)

"""Where mean field and Gibbs sampling begin among hard constraints."""

import warnings

from numpy.random import Generator

from sgga_core.driver.marginals import NO_LABELING
from sgga_core.model.base import Labels, Model
from sgga_core.runtime.context import Context
from sgga_core.solving import solve

SEARCH = 0.5  # of the time left: more finds a start more often, and leaves less time to use it


def finite_labeling(model: Model, run: Context, rng: Generator) -> Labels:
    """The default solver's labeling, if it breaks no hard constraint."""
    seed = int(rng.integers(2**31))
    time_limit = SEARCH * max(0, run.seconds_left) if run.timed else None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*no labeling of finite energy")
        result = solve(model, seed=seed, time_limit=time_limit, threads=1, progress=False)
    if result.stopped == "infeasible":
        raise ValueError(NO_LABELING)
    if not result.feasible:
        raise ValueError("found no labeling of finite energy to start from; method='bp' needs none")
    return model.flat_labels(result.labels)

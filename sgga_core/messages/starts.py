"""Where mean field and Gibbs sampling begin."""

import warnings

import numpy as np
from numpy.random import Generator

from sgga_core.model.base import Labels
from sgga_core.model.label_rows import LabelRows
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import Context
from sgga_core.solving import solve

SEARCH = 0.5  # of the time left: more finds a start more often, and leaves less time to use it


def without_edges(costs: LabelRows, scale: float = 1) -> tuple[np.ndarray, float]:
    """The probabilities and log Z of the nodes' costs alone, times `scale`."""
    mrf = costs.mrf
    odds = np.exp(-scale * costs.rows.unary[: len(mrf.costs)])
    sums = np.add.reduceat(odds, mrf.first_cost[:-1])
    return odds / sums.repeat(mrf.n_labels), float(np.log(sums).sum())


def finite_labeling(mrf: MRF, run: Context, rng: Generator) -> Labels:
    """The default solver's labeling, if it breaks no hard constraint."""
    time_limit = SEARCH * max(0, run.seconds_left) if run.timed else None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*no labeling of finite energy")
        result = solve(mrf, seed=int(rng.integers(2**31)), time_limit=time_limit, threads=1, progress=False)
    if not result.feasible:
        raise ValueError("found no labeling of finite energy to start from; method='bp' needs none")
    return mrf.flat_labels(result.labels)

"""Mean field: the independent nodes that come closest to the model. Their log Z is a lower bound."""

import numpy as np
from numpy.random import Generator

from sgga_core.driver.marginals import Marginals, iteration_limit, reason_to_stop
from sgga_core.messages.mean_field_kernels import free_energy, sweep
from sgga_core.messages.starts import finite_labeling, without_edges
from sgga_core.model.label_rows import LabelRows
from sgga_core.model.label_rows_kernels import SAFE_COST
from sgga_core.runtime.context import Context

ITERATIONS = 1000


def mean_field(costs: LabelRows, run: Context, rng: Generator, tolerance: float = 1e-4) -> Marginals:
    """Update one node after another. Each update raises the bound, so it holds wherever the run stops."""
    mrf, n_costs = costs.mrf, len(costs.mrf.costs)
    probabilities, scratch = costs.spare(n_costs), costs.spare(mrf.max_labels)
    if costs.ranges.max(initial=0) > SAFE_COST:  # beside an undecided neighbour, no label might be left
        probabilities[mrf.first_cost[:-1] + finite_labeling(mrf, run, rng)] = 1
    else:
        probabilities[:n_costs] = without_edges(costs)[0]

    stale, limit = np.ones(mrf.n_nodes, bool), iteration_limit(run, ITERATIONS)
    done, stopped = 0, ""
    while not stopped:
        sweep(costs.rows, costs.tables, probabilities, stale, scratch, tolerance)
        done += 1
        stopped = reason_to_stop(run, not stale.any(), done >= limit)
    log_z = -float(costs.offset + free_energy(costs.rows, costs.tables, probabilities))
    return Marginals(
        "mean_field", probabilities[:n_costs], "estimate", log_z, "lower bound", stopped, done, mrf
    )

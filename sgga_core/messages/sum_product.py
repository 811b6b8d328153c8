"""Sum-product belief propagation: exact on a forest, and Bethe's approximation where there are cycles."""

import numpy as np
from numpy.random import Generator

from sgga_core.driver.marginals import NO_LABELING, Marginals, iteration_limit, own_limit, reason_to_stop
from sgga_core.messages.propagation import Propagation
from sgga_core.model.label_rows import LabelRows
from sgga_core.model.label_rows_kernels import SAFE_COST
from sgga_core.runtime.context import Context

# By default a run ends after ITERATIONS, or after the work of WHOLE_ITERATIONS on every node if that is more
# than WORK operations, which take some seconds. Near a phase transition, more would gain little.
ITERATIONS, WHOLE_ITERATIONS, WORK = 1000, 30, 2**29
# Damping moves no fixed point. It stills messages that swing, but slows those that only creep.
UNDAMPED, DAMPING = 200, 0.5  # iterations, and the damping after them
LOOK_EVERY = 10  # whole iterations between two looks at the probabilities, which cost about one
# float32 takes half the time and memory. It resolves the default tolerance if no edge costs more than GENTLE,
# and repays its compiling on a model of more than LARGE costs.
TOLERANCE, GENTLE, LARGE = 1e-4, 16, 2**19


def sum_product(costs: LabelRows, run: Context, rng: Generator, tolerance: float = TOLERANCE) -> Marginals:
    mrf, tree = costs.mrf, costs.mrf.analysis.forest_order
    gentle = costs.ranges.max(initial=0) <= GENTLE and costs.fits_float32
    if tree is None and len(mrf.costs) > LARGE and gentle and tolerance >= TOLERANCE:
        costs = LabelRows(mrf, np.float32, costs.temperature)
    messages = Propagation(costs, tree)

    def read() -> tuple[np.ndarray, float]:
        probabilities, log_z = messages.marginals()
        if log_z == -np.inf:  # a message forbids only what the model does
            raise ValueError(NO_LABELING)
        sums = np.add.reduceat(probabilities, mrf.first_cost[:-1], dtype=np.float64)
        return probabilities / sums.repeat(mrf.n_labels), log_z

    if tree is not None:
        messages.iterate(0.0, 0.0, summing=True)
        probabilities, log_z = read()
        return Marginals("bp", probabilities, "exact", log_z, "exact", "converged", 1, mrf)

    # Among hard constraints, messages against a hopeless label grow long after the probabilities are still.
    next_look = LOOK_EVERY if costs.ranges.max() > SAFE_COST else np.inf
    most_effort = own_limit(run, max(WHOLE_ITERATIONS, WORK / costs.work / mrf.n_nodes))
    done, effort, stopped = 0, 0.0, ""
    while not stopped:
        damping = DAMPING if done >= UNDAMPED else 0.0
        done, effort = done + 1, effort + messages.unrest
        before = messages.probabilities() if effort >= next_look else None
        messages.iterate(damping, tolerance, summing=True)
        converged = not messages.unrest
        if before is not None:
            converged |= np.abs(messages.probabilities() - before).max() <= tolerance * (1 - damping)
            next_look += LOOK_EVERY
        spent = effort >= most_effort or done >= iteration_limit(run, ITERATIONS)
        stopped = reason_to_stop(run, converged, spent)
    probabilities, log_z = read()
    return Marginals("bp", probabilities, "estimate", log_z, "estimate", stopped, done, mrf)

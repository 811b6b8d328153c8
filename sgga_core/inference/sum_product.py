"""Sum-product belief propagation: exact on a forest, and Bethe's approximation where there are cycles."""

import numpy as np
from numpy.random import Generator

from sgga_core.driver.context import Context
from sgga_core.inference.results import NO_LABELING, Marginals, iteration_limit, reason_to_stop
from sgga_core.layouts.label_rows import LabelRows
from sgga_core.layouts.propagation import Propagation, forest_order

ITERATIONS = 500
# Damping moves no fixed point. It stills messages that swing, but slows those that only creep.
UNDAMPED, DAMPING = 100, 0.5  # iterations, and the damping after them
LOOK_EVERY = 10  # iterations between two looks at the probabilities, which cost about one


def sum_product(costs: LabelRows, run: Context, rng: Generator, tolerance: float = 1e-4) -> Marginals:
    mrf, tree = costs.mrf, forest_order(costs.mrf)
    messages = Propagation(costs, tree)

    def read() -> tuple[np.ndarray, float]:
        probabilities, log_z = messages.marginals()
        if log_z == -np.inf:  # a message forbids only what the model does
            raise ValueError(NO_LABELING)
        return probabilities, log_z

    if tree is not None:
        messages.iterate(0.0, 0.0, summing=True)
        probabilities, log_z = read()
        return Marginals("bp", probabilities, "exact", log_z, "exact", "converged", 1, mrf)

    done, stopped, limit = 0, "", iteration_limit(run, ITERATIONS)
    while not stopped:
        # A message against a hopeless label can grow for ever, when the probabilities have long been still.
        done, damping = done + 1, DAMPING if done >= UNDAMPED else 0.0
        before = None if done % LOOK_EVERY else messages.probabilities()
        messages.iterate(damping, tolerance, summing=True)
        still = before is not None and np.abs(messages.probabilities() - before).max() <= tolerance * (
            1 - damping
        )
        stopped = reason_to_stop(run, still or not messages.unrest, done, limit)
    probabilities, log_z = read()
    return Marginals("bp", probabilities, "estimate", log_z, "estimate", stopped, done, mrf)

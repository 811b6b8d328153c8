"""Sum-product belief propagation: exact on a forest, and Bethe's approximation where there are cycles."""

import numpy as np
from numpy.random import Generator

from sgga_core.driver.marginals import NO_LABELING, Marginals, iteration_limit, own_limit, reason_to_stop
from sgga_core.messages.beliefs import Beliefs
from sgga_core.messages.log_sum import SAFE_COST, widest_cost
from sgga_core.messages.propagation import Propagation
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.model.rows import lay_out_rows
from sgga_core.runtime.context import Context

TOLERANCE = 1e-4
# By default a run ends after ITERATIONS, or after the work of WHOLE_ITERATIONS on every node if that is more
# than WORK operations, which take some seconds. Near a phase transition, more would gain little.
ITERATIONS = 1000
WHOLE_ITERATIONS = 30
WORK = 2**29
# Damping moves no fixed point. It stills messages that swing, but slows those that only creep.
UNDAMPED_ITERATIONS = 200
DAMPING = 0.5
LOOK_EVERY = 10  # whole iterations between two looks at the probabilities, which cost about one
# float32 takes half the time and memory. It resolves TOLERANCE if no edge costs more than GENTLE, and repays
# its compiling on a model of more than LARGE costs.
GENTLE = 16
LARGE = 2**19


def sum_product(
    mrf: MRF, temperature: float, run: Context, rng: Generator, tolerance: float = TOLERANCE
) -> Marginals:
    """`propagate` from uniform messages, as a method of `marginals`."""
    marginals, _ = propagate(mrf, temperature, run, tolerance)
    return marginals


def propagate(
    mrf: MRF, temperature: float, run: Context, tolerance: float = TOLERANCE, start: Labels | None = None
) -> tuple[Marginals, Beliefs]:
    """The nodes' marginals, and the beliefs, whose `edge_probabilities()` are those of the edges.

    start: flat labels that the first messages favour. With cycles, BP can have several fixed points. If two
        starts end at different ones, neither can be trusted.
    """
    tree_order = mrf.analysis.forest_order
    widest = widest_cost(mrf, temperature)
    suits_float32 = len(mrf.costs) > LARGE and widest <= GENTLE and tolerance >= TOLERANCE
    dtype = np.float32 if suits_float32 and tree_order is None else np.float64
    messages = Propagation(mrf, lay_out_rows(mrf, dtype, 1 / temperature), summing=True, order=tree_order)

    if tree_order is not None:
        messages.iterate(damping=0.0, tolerance=0.0)
        stopped = "converged"
        n_iterations = 1
    else:
        if start is not None:
            messages.favour(start)
        stopped, n_iterations = _iterate(messages, run, tolerance, has_constraints=widest > SAFE_COST)

    beliefs = Beliefs(messages)
    free_energy = beliefs.free_energy()
    if free_energy == np.inf:  # a message forbids only what the model does
        raise ValueError(NO_LABELING)
    log_z = -(mrf.constant + mrf.analysis.least_energy) / temperature - free_energy
    sums = np.add.reduceat(beliefs.probabilities, mrf.first_cost[:-1], dtype=np.float64)
    probabilities = beliefs.probabilities / sums.repeat(mrf.n_labels)
    if tree_order is not None:
        return Marginals("bp", probabilities, "exact", log_z, "exact", stopped, n_iterations, mrf), beliefs
    return Marginals("bp", probabilities, "estimate", log_z, "estimate", stopped, n_iterations, mrf), beliefs


def _iterate(messages: Propagation, run: Context, tolerance: float, has_constraints: bool) -> tuple[str, int]:
    """Pass messages until they converge or a limit is met. Returns why it stopped, and the iterations."""
    iteration_work = messages.node_work * messages.mrf.n_nodes
    most_effort = own_limit(run, max(WHOLE_ITERATIONS, WORK / iteration_work))
    # Among hard constraints, messages against a hopeless label grow long after the probabilities are still.
    next_look = LOOK_EVERY if has_constraints else np.inf
    n_iterations = 0
    effort = 0.0  # in iterations on every node
    stopped = ""
    while not stopped:
        damping = DAMPING if n_iterations >= UNDAMPED_ITERATIONS else 0.0
        n_iterations += 1
        effort += messages.active_fraction
        before = Beliefs(messages).probabilities if effort >= next_look else None
        messages.iterate(damping, tolerance)
        converged = messages.active_fraction == 0
        if before is not None:
            change = np.abs(Beliefs(messages).probabilities - before).max()
            converged |= change <= tolerance * (1 - damping)
            next_look += LOOK_EVERY
        is_spent = effort >= most_effort or n_iterations >= iteration_limit(run, ITERATIONS)
        stopped = reason_to_stop(run, converged, is_spent)
    return stopped, n_iterations

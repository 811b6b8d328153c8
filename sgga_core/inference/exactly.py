"""Exact inference within the user's time: plan an elimination and run it, or say why it is refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from scipy import sparse

from sgga_core import limits
from sgga_core.driver.marginals import NO_LABELING, Joints, Marginals
from sgga_core.exact.elimination import SUMMING_WORK, marginalise
from sgga_core.exact.eliminator import joint_starts
from sgga_core.exact.planning import Plan, buckets_at_a_glance, plan_elimination
from sgga_core.exact.pruning import pruned
from sgga_core.inference.joints import entry_labels, products, unpacked
from sgga_core.model.base import Model
from sgga_core.model.mrf import MRF
from sgga_core.model.preparation import prepare
from sgga_core.model.tables import TablePool
from sgga_core.runtime.context import Context, Stop

OPERATIONS = 2**31  # in a second, roughly. A plan is chosen by its work, so that the choice repeats.
# Without a time limit, the default is exact if that takes about so many seconds, and a call that must be
# exact is refused if it takes over so many.
DEFAULT_SECONDS = 5
LONGEST_SECONDS = 120
# Under a time limit the default leaves this share for an estimate, in case the machine is too slow.
RESERVE = 0.1
LEAST_WORK = 2**22  # a few milliseconds are granted under any time limit
# The factors' probabilities are kept if they have at most so many entries. Else they take a second run.
KEPT_JOINTS = 2**20


class Exact:
    """An elimination of a model, for a task that takes `passes` times the work of minimising."""

    def __init__(self, model: Model, run: Context, seconds: float, passes: float = SUMMING_WORK) -> None:
        """seconds: what the task may take if the run has no time limit."""
        self.model = model
        self.run = run
        self.seconds = run.seconds_left if run.timed else seconds
        self.passes = passes

    def plan(self) -> Plan | None:
        budget = max(self.seconds * OPERATIONS / self.passes, LEAST_WORK)
        plan = plan_elimination(self.model, budget)
        if plan is None:
            return None
        if not plan.parts:
            raise ValueError(NO_LABELING)
        # Without the constants that would drown the other costs, the model has the same graph and labels.
        prepared = prepare(self.model)
        return plan._replace(
            factors=prepared.exact.factor_terms, constant=prepared.exact.constant + prepared.offset
        )

    def refusal(self, what: str) -> ValueError:
        model = self.model
        domains = pruned(model.factor_terms, model.incidence, model.big_m)
        if domains is None:
            return ValueError(NO_LABELING)
        buckets = buckets_at_a_glance(model.factor_terms, model.incidence, domains.counts)
        needs = "billions of GiB of memory"
        if buckets:
            seconds = self.passes * buckets.work / OPERATIONS
            needs = f"{_rounded(buckets.bytes / 2**30)} GiB of memory and about {_rounded(seconds)} s"
        return ValueError(
            f"{what} are out of reach: the best order of elimination that was found would need {needs}. "
            f"The limits are {_rounded(limits.ELIMINATION_BYTES / 2**30)} GiB (limits.ELIMINATION_BYTES) "
            f"and {_rounded(max(self.seconds, 0))} s (time_limit)"
        )


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.2g}"


@contextmanager
def stoppable(run: Context) -> Iterator[None]:
    """Within this, a checkpoint raises `Stop` once the time is up or the user has interrupted."""
    run.solving = True
    try:
        yield
    finally:
        run.solving = False


@contextmanager
def insisting(run: Context, what: str) -> Iterator[None]:
    """For a call that has no answer until it is finished."""
    try:
        with stoppable(run):
            yield
    except Stop:
        if run.interrupted:
            raise KeyboardInterrupt from None
        raise TimeoutError(
            f"{what} were not finished within the time limit of {run.time_limit:g} s"
        ) from None


def exact_marginals(model: Model, plan: Plan, temperature: float) -> Marginals:
    is_small = joint_starts(plan.factors)[-1] <= KEPT_JOINTS
    keeps_joints = bool(is_small and plan.factors.weights.all())
    summed = marginalise(plan, temperature, keeps_joints)
    if summed.log_z == -np.inf:
        raise ValueError(NO_LABELING)
    if not np.isfinite(summed.log_z):
        raise ValueError(f"the costs overflow when they are divided by a temperature of {temperature}")
    if keeps_joints:
        joints = partial(unpacked, model, summed.nodes, _row_by_row(model, plan, summed.factors))
    else:
        joints = partial(joints_anew, model, temperature, plan.work)
    return Marginals("exact", summed.nodes, "exact", summed.log_z, "exact", "converged", 1, model, joints)


def _row_by_row(model: Model, plan: Plan, of_factors: np.ndarray) -> np.ndarray:
    """An MRF's table can have more columns than an edge uses. This leaves them out."""
    if not isinstance(model, MRF):
        return of_factors
    edge, row, column = entry_labels(plan.factors)
    return of_factors[joint_starts(plan.factors)[edge] + row * plan.factors.strides[2 * edge] + column]


def joints_anew(model: Model, temperature: float, work: float = 0) -> Joints:
    """Eliminate again. An edge of weight 0 must now be in the graph, if other edges connect its nodes."""
    joined = _with_idle_edges(model) if isinstance(model, MRF) else model
    exact = Exact(joined, Context(), max(LONGEST_SECONDS, 2 * SUMMING_WORK * work / OPERATIONS))
    plan = exact.plan()
    if plan is None:
        raise exact.refusal("with the edges of weight 0, the exact joint probabilities")
    summed = marginalise(plan, temperature, with_factors=True)
    of_factors = _row_by_row(model, plan, summed.factors)
    if not plan.factors.weights.all():
        is_apart = plan.factors.weights[entry_labels(plan.factors)[0]] == 0
        of_factors[is_apart] = products(model, summed.nodes)[is_apart]
    return unpacked(model, summed.nodes, of_factors)


def _with_idle_edges(mrf: MRF) -> MRF:
    """The same energy. Each edge of weight 0 within a connected part has weight 1, and a table of zeros."""
    lower, upper = mrf.edges[mrf.weights != 0].T
    graph = sparse.coo_array((np.ones(len(lower)), (lower, upper)), shape=(mrf.n_nodes, mrf.n_nodes))
    _, part = sparse.csgraph.connected_components(graph, directed=False)
    is_idle = (mrf.weights == 0) & (part[mrf.edges[:, 0]] == part[mrf.edges[:, 1]])
    if not is_idle.any():
        return mrf
    shape = mrf.n_labels[mrf.edges[is_idle]].max(axis=0, keepdims=True)
    values = np.concatenate([mrf.tables.values, np.zeros(shape.prod())])
    return mrf.replaced(
        weights=np.where(is_idle, 1.0, mrf.weights),
        table_index=np.where(is_idle, len(mrf.tables), mrf.table_index).astype(np.int32),
        tables=TablePool.from_flat(values, np.concatenate([mrf.tables.shapes, shape])),
    )

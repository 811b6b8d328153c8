"""Estimates of the marginals, and the default's choice among them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sgga_core.driver.marginals import Joints, Marginals
from sgga_core.exact.planning import central_nodes
from sgga_core.inference.exactly import joints_anew
from sgga_core.inference.joints import products, unpacked
from sgga_core.inference.starts import finite_labeling
from sgga_core.local.gibbs import gibbs, gibbs_with_factors
from sgga_core.messages.mean_field import mean_field
from sgga_core.messages.sum_product import propagate, sum_product
from sgga_core.model.base import Labels, Model
from sgga_core.model.mrf import MRF, checked_pairwise
from sgga_core.model.submodels import condition
from sgga_core.runtime.context import Context

# A model is small up to so many costs of nodes, and edges. On a larger one a second run of BP would be felt,
# and a few seconds of Gibbs sampling give less than BP that has not quite converged.
SMALL = 2**17
CHECKED_NODES = 2**12  # of a larger model, BP's second start is tried on a piece of so many nodes
DISAGREEMENT = 0.05  # two probabilities that differ by more come from different fixed points
WIDESPREAD = 0.1  # if the two starts disagree at a smaller share of the nodes, BP is kept for its speed
BP_SHARE = 0.25  # of a time limit, for each run of BP on a small model: the rest is for sampling


class Request(NamedTuple):
    """What the user has asked for, besides the limits of the run."""

    model: Model
    temperature: float
    options: dict[str, Any]  # the tolerance, if one was given
    seed: int


def by_bp(request: Request, run: Context) -> Marginals:
    mrf = checked_pairwise(request.model, "method 'bp'")
    rng = np.random.default_rng(request.seed)
    found = sum_product(mrf, request.temperature, run, rng, **request.options)
    if found.probabilities_are == "exact" and not mrf.weights.all():  # BP passes nothing over such an edge
        return replace(found, find_joints=partial(joints_anew, mrf, request.temperature))
    return replace(found, find_joints=partial(_bp_joints, request, found.iterations))


def _bp_joints(request: Request, iterations: int) -> Joints:
    """The same run again: keeping its messages would take several times the memory of the result."""
    mrf = checked_pairwise(request.model, "method 'bp'")
    found, beliefs = propagate(mrf, request.temperature, Context(iterations=iterations), **request.options)
    return unpacked(mrf, found.flat, beliefs.edge_probabilities())


def by_mean_field(request: Request, run: Context) -> Marginals:
    mrf = checked_pairwise(request.model, "method 'mean_field'")
    rng = np.random.default_rng(request.seed)
    found = mean_field(mrf, request.temperature, run, rng, finite_labeling, **request.options)
    return replace(found, find_joints=partial(_independent_joints, mrf, found.flat))


def _independent_joints(mrf: MRF, of_nodes: np.ndarray) -> Joints:
    return unpacked(mrf, of_nodes, products(mrf, of_nodes))


def by_gibbs(request: Request, run: Context) -> Marginals:
    rng = np.random.default_rng(request.seed)
    found = gibbs(request.model, request.temperature, run, rng, finite_labeling, **request.options)
    iterations = found.iterations if run.timed else run.iterations
    return replace(found, find_joints=partial(_gibbs_joints, request, iterations))


def _gibbs_joints(request: Request, iterations: float) -> Joints:
    """The same run again, but for a time limit. Counting the joints would slow every run."""
    rng = np.random.default_rng(request.seed)
    run = Context(iterations=iterations)
    model = request.model
    found, tables = gibbs_with_factors(
        model, request.temperature, run, rng, finite_labeling, **request.options
    )
    return unpacked(request.model, found.flat, np.concatenate([np.empty(0), *map(np.ravel, tables)]))


def best_estimate(request: Request, run: Context) -> Marginals:
    """BP, unless it fails its checks on a model that is small enough to sample. `doubt` names a failure."""
    model = request.model
    if not isinstance(model, MRF):
        return _checked_sampling(request, run)
    is_small = len(model.costs) + model.n_edges <= SMALL
    with share_of_time(run, BP_SHARE if is_small else 1):
        found = by_bp(request, run)
    if found.probabilities_are == "exact":
        return found

    if found.converged:
        unsound = _disagreement(request, run, found if is_small else None)
        doubt = f"two starts of belief propagation disagree at {unsound:.1%} of the nodes tried"
    else:
        unsound = 1.0
        doubt = "belief propagation has not converged"
    if is_small and unsound > WIDESPREAD and not run.reason_to_stop:
        return _checked_sampling(request, run)
    return replace(found, doubt=doubt) if unsound else found


def _checked_sampling(request: Request, run: Context) -> Marginals:
    found = by_gibbs(request, run)
    return found if found.converged else replace(found, doubt="the chains of Gibbs sampling do not yet agree")


def _disagreement(request: Request, run: Context, first: Marginals | None) -> float:
    """The share of the nodes at which BP ends elsewhere, if it starts from the labels that came second.

    first: BP's answer from its usual start; or None, to try both starts on a piece of the model.
    """
    mrf = checked_pairwise(request.model, "method 'bp'")
    with share_of_time(run, BP_SHARE):
        if first is None:
            mrf = condition(mrf, central_nodes(mrf, CHECKED_NODES), None)
            first, _ = propagate(mrf, request.temperature, run, **request.options)
        second, _ = propagate(mrf, request.temperature, run, start=_runners_up(first), **request.options)
    differences = np.maximum.reduceat(np.abs(first.flat - second.flat), mrf.first_cost[:-1])
    return float(np.mean(differences > DISAGREEMENT))


def _runners_up(found: Marginals) -> Labels:
    """Each node's second most probable label, if it has another that is possible."""
    chances = found.probabilities.reshape(found.mrf.n_nodes, -1).copy()
    best = chances.argmax(axis=1)
    chances[np.arange(len(best)), best] = 0
    return np.where(chances.max(axis=1) > 0, chances.argmax(axis=1), best).astype(np.int32)


@contextmanager
def share_of_time(run: Context, share: float) -> Iterator[None]:
    """Within this, the run has only a share of the time that it has left."""
    whole = run.time_limit
    if run.timed:
        run.time_limit -= (1 - share) * max(run.seconds_left, 0)
    try:
        yield
    finally:
        run.time_limit = whole

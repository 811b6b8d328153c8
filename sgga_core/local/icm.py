"""Iterated conditional modes (Besag 1986)."""

import numpy as np
from numpy.random import Generator

from sgga_core.driver.step import Steps, until_stalled
from sgga_core.local.conditionals import AnyRows, given_the_rest, lay_out, mark_neighbours, visit_work
from sgga_core.model.base import Labels, Model
from sgga_core.model.rows import with_spare_lanes
from sgga_core.runtime.context import slices
from sgga_core.runtime.jit import kernel
from sgga_core.runtime.lanes import first_lane
from sgga_core.runtime.short_loops import few, unsigned

# A node moves only to gain, but a gain can be a rounding error, and those could go round in a circle.
MAX_IDLE_SWEEPS = 10


def icm(model: Model, labels: Labels, rng: Generator) -> Steps:
    """Give each node in turn its cheapest label, given its neighbours, until none changes."""
    rows = lay_out(model, np.float64, scale=1)
    yield from until_stalled(model, descend(model, rows, labels), MAX_IDLE_SWEEPS)


def descend(model: Model, rows: AnyRows, labels: Labels) -> Steps:
    """ICM's sweeps, in place. rows: the model laid out in float64."""
    costs = with_spare_lanes(model.max_labels, np.float64)
    is_stale = np.ones(model.n_nodes, bool)
    while is_stale.any():
        for start, stop in slices(0, model.n_nodes, visit_work(model)):
            _sweep(rows, labels, is_stale, costs, start, stop)
        yield labels


@kernel
def _sweep(
    rows: AnyRows, labels: np.ndarray, is_stale: np.ndarray, costs: np.ndarray, start: int, stop: int
) -> None:
    """Give the nodes from `start` to `stop` their cheapest labels. On a tie, a node keeps its own.

    is_stale: (n,) bool, whether a neighbour has changed since a node's last visit. Others need no visit.
    costs: scratch for one node's labels.
    """
    for node in few(start, stop):
        if not is_stale[node]:
            continue
        is_stale[node] = False
        least = first_lane(given_the_rest(rows, node, labels, costs))
        if least < costs[unsigned(labels[node])]:
            cheapest = 0
            while costs[cheapest] > least:
                cheapest += 1
            labels[node] = cheapest
            mark_neighbours(rows, node, is_stale)

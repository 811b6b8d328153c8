"""Run a solver on a copy of an MRF whose nodes are in a better order."""

import copy
from collections.abc import Callable

import numpy as np

from sgga_core.driver.step import Step, Steps, as_step
from sgga_core.model.adjacency import breadth_first
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.model.submodels import condition
from sgga_core.runtime.context import Stop, note

LOCAL = 8  # the nodes are in a good order if no edge spans more than one part in so many


def in_local_order(mrf: MRF, labels: Labels, solver: Callable[[MRF, Labels], Steps]) -> Steps:
    """Run a solver with the nodes in the order of a breadth-first search, unless theirs is as good.

    That keeps neighbours close in memory, lets a pass carry news right across the graph, and gives each
    node of a forest a single earlier neighbour.
    """
    survey = mrf.analysis.survey
    could_be_forest = survey.n_edges < mrf.n_nodes
    is_local = survey.bandwidth * LOCAL <= mrf.n_nodes or mrf.lattice is not None
    if is_local and not could_be_forest:
        yield from solver(mrf, labels)
        return
    order, renumbered = _renumbered(copy.copy(mrf))  # on a copy, whose adjacency is then let go
    note("renumbered")
    local = labels[order]
    try:
        for step in map(as_step, solver(renumbered, local)):
            local = step.labels
            labels[order] = local
            yield Step(labels, step.lower_bound)
    except Stop:
        labels[order] = local
        raise


def _renumbered(mrf: MRF) -> tuple[np.ndarray, MRF]:
    order = np.arange(mrf.n_nodes, dtype=np.int32)
    for _ in range(2):  # the second search starts where the first ended, at the rim of the graph
        order = breadth_first(mrf.adjacency, mrf.weights, order[::-1])
    return order, condition(mrf, order, None)

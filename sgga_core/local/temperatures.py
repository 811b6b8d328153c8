"""The temperatures of annealing and MCMC-GD, read off a model's costs."""

from typing import NamedTuple

import numpy as np

from sgga_core.model.base import Model
from sgga_core.model.factor_graph import FactorGraph
from sgga_core.model.mrf import MRF

# Of the span of a typical node's strongest factor. A Potts grid melts about here; more would waste sweeps.
HOT = 0.75
COLD = 0.1  # of the smallest step in any of its factors: less would waste sweeps in which nothing moves
MAX_COOLING = 1000  # hot / cold: more would resolve finer steps, with fewer sweeps for the coarse ones
PROBES = 256  # nodes whose own costs tell what is typical: more would take longer


class Levels(NamedTuple):
    """For each of some terms, two of its costs above its least. Both are 0 if all its costs are equal."""

    step: np.ndarray  # the next lowest
    span: np.ndarray  # the highest, or the second highest if the highest is a constraint


def cooled(hot: float, cold: float, progress: float) -> float:
    """The square root falls evenly: a geometric fall spends too long frozen, a linear one too little."""
    return (hot**0.5 * (1 - progress) + cold**0.5 * progress) ** 2


def least_constraint(model: Model) -> float:
    """The excess from which a cost of a prepared model is a constraint."""
    return min(model.analysis.constraint_cost, model.big_m)


def temperature_ranges(model: Model) -> list[tuple[float, float]]:
    """(hot, cold): from where neighbours barely hold each other to where nothing moves.

    Where the nodes' own costs are still noise at that point, a second range cools those.
    """
    ranges: list[tuple[float, float]] = []
    for step, span in (_factor_levels_by_node(model), _node_levels(model)):
        varies = span > 0
        if not varies.any():
            continue
        hot = HOT * float(np.median(span[varies]))
        cold = max(COLD * float(np.median(step[varies])), hot / MAX_COOLING)
        if not ranges or hot < ranges[0][1]:
            ranges.append((hot, cold))
    return ranges or [(0.0, 0.0)]


def _factor_levels_by_node(model: Model) -> Levels:
    """For each node, the smallest step and the widest span among its factors."""
    assert isinstance(model, MRF | FactorGraph)
    factors = model.factor_terms
    sizes = model.tables.sizes if isinstance(model, MRF) else np.diff(model.table_start)
    step, span = _levels(model, factors.values, sizes, model.table_index, np.abs(factors.weights))
    step[span == 0] = np.inf
    orders = np.diff(factors.first_slot)
    by_node = Levels(np.full(model.n_nodes, np.inf), np.zeros(model.n_nodes))
    np.minimum.at(by_node.step, factors.nodes, step.repeat(orders))
    np.maximum.at(by_node.span, factors.nodes, span.repeat(orders))
    return by_node


def _node_levels(model: Model) -> Levels:
    nodes = np.arange(0, model.n_nodes, 1 + model.n_nodes // PROBES)
    costs = model.costs[model.cost_places(nodes)]
    return _levels(model, costs, model.n_labels[nodes], np.arange(len(nodes)), np.ones(len(nodes)))


def _levels(
    model: Model, values: np.ndarray, sizes: np.ndarray, table_index: np.ndarray, weights: np.ndarray
) -> Levels:
    """Of terms that are each a weight times a table. The tables, of these `sizes`, make up `values`."""
    start = np.cumsum(sizes) - sizes
    excess = values - np.minimum.reduceat(values, start).repeat(sizes)
    table_top = np.maximum.reduceat(excess, start)
    entry_top = table_top.repeat(sizes)
    table_second = np.maximum.reduceat(np.where(excess < entry_top, excess, 0), start)
    table_step = np.minimum.reduceat(np.where(excess > 0, excess, entry_top), start)

    top = weights * table_top[table_index]
    second = weights * table_second[table_index]
    tops_with_constraint = (top >= least_constraint(model)) & (second > 0)
    return Levels(weights * table_step[table_index], np.where(tops_with_constraint, second, top))

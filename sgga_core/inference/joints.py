"""The joint probabilities of edges or factors, as `Marginals.factors` has them."""

import numpy as np

from sgga_core.driver.marginals import Joints
from sgga_core.model.base import Model
from sgga_core.model.factor_graph import FactorGraph
from sgga_core.model.factors import Factors


def unpacked(model: Model, of_nodes: np.ndarray, of_factors: np.ndarray) -> Joints:
    """of_factors: a table for each factor of `model.factor_terms`, back to back and row by row."""
    factors = model.factor_terms
    if not isinstance(model, FactorGraph) and model.has_one_label_count:
        return of_factors.reshape(-1, model.max_labels, model.max_labels)
    tables = []
    start = 0
    for factor in range(len(factors.start)):
        shape = model.n_labels[factors.nodes[factors.first_slot[factor] : factors.first_slot[factor + 1]]]
        tables.append(of_factors[start : start + shape.prod()].reshape(shape))
        start += shape.prod()
    if not isinstance(model, FactorGraph):
        return tables

    # The model has added its factors of one node, and of none, into its other costs.
    joint_tables = iter(tables)
    as_given = []
    for scope in model.scopes:
        if len(scope) == 0:
            as_given.append(np.ones(()))
        elif len(scope) == 1:
            as_given.append(of_nodes[model.first_cost[scope[0]] : model.first_cost[scope[0] + 1]].copy())
        else:
            as_given.append(next(joint_tables))
    return as_given


def entry_labels(factors: Factors) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For an MRF's edges, in the layout that `unpacked` takes: each entry's edge, row and column."""
    rows, columns = factors.n_labels[factors.nodes.reshape(-1, 2)].T.astype(np.int64)
    sizes = rows * columns
    edge = np.repeat(np.arange(len(sizes)), sizes)
    within = np.arange(len(edge)) - (sizes.cumsum() - sizes)[edge]
    row, column = np.divmod(within, columns[edge])
    return edge, row, column


def products(model: Model, of_nodes: np.ndarray) -> np.ndarray:
    """The joints of an MRF's edges if its nodes were independent, in the layout that `unpacked` takes."""
    edge, row, column = entry_labels(model.factor_terms)
    first, second = model.first_cost[model.factor_terms.nodes.reshape(-1, 2)[edge]].T
    return of_nodes[first + row] * of_nodes[second + column]

"""Gibbs sampling for marginals. Unlike annealing's, it takes infinite costs, and sums each node's chances.

A stage is a factor on the nodes' costs, one on the edges' costs, and a ceiling on each edge's cost.
"""

import numpy as np

from sgga_core.model.label_rows_kernels import Rows, Tables, given_label, links, own, pick, to_probabilities
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.lanes import load, minimum, splat, store
from sgga_core.runtime.short_loops import vectors


@inline
def _rise(rows: Rows, tables: Tables, labels: np.ndarray, old: np.ndarray, new: np.ndarray) -> float:
    """How much the energy of a labeling grows from one stage to the next."""
    rise = 0.0
    for node in range(len(labels)):
        rise += (new[0] - old[0]) * rows.unary[rows.first_cost[node] + labels[node]]
        for link in links(rows, node):
            other, table, weight = rows.neighbour[link], rows.outward[link], rows.weight[link]
            if other > node and weight > 0:
                entry = tables.start[table] + labels[node] * tables.columns[table] + labels[other]
                cost = weight * tables.values[np.uint64(entry)]
                rise += min(new[1] * cost, new[2]) - min(old[1] * cost, old[2])
    return rise


@kernel
def run_chain(
    rows: Rows,
    tables: Tables,
    labels: np.ndarray,
    stages: np.ndarray,
    draws: np.ndarray,
    costs: np.ndarray,
    sums: np.ndarray,
) -> float:
    """From stages[0], go to each further stage and make a sweep there, while rows of uniform `draws` last.

    Without a ceiling, the distribution that each label is drawn from is added to `sums`. Returns how much the
    energy rose through the changes of stage.
    """
    work = 0.0
    for sweep in range(len(stages) - 1):
        on_nodes, on_edges, ceiling = stages[sweep + 1, 0], stages[sweep + 1, 1], stages[sweep + 1, 2]
        if ceiling > stages[sweep, 2]:  # the factors change only with it
            work += _rise(rows, tables, labels, stages[sweep], stages[sweep + 1])
        if sweep == len(draws):
            break
        for node in range(len(labels)):
            size, first = np.int64(rows.n_labels[node]), rows.first_cost[node]
            for at in vectors(0, size):
                given = load(rows.unary, first + at) * on_nodes
                for link in links(rows, node):
                    if rows.weight[link] > 0:
                        edge = given_label(rows, tables, link, labels, at) * on_edges
                        given = given + minimum(edge, splat(edge, ceiling))
                store(costs, at, own(given, size - at, np.inf))
            to_probabilities(costs, size)
            labels[node] = pick(costs, 0, size, 1, draws[sweep, node])[0]
            for at in vectors(0, size if ceiling == np.inf else 0):  # spare lanes add 0
                store(sums, first + at, load(sums, first + at) + load(costs, at))
    return work

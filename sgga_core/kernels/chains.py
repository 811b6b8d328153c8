"""Gibbs sampling for marginals. Annealing's sampler rounds its odds for speed, which would bias these."""

import numpy as np

from sgga_core.kernels.jit import inline, kernel
from sgga_core.kernels.label_rows import Rows, Tables, given_label, links, own, to_probabilities
from sgga_core.kernels.lanes import LANES, load, minimum, splat, store


@inline
def _rise(rows: Rows, tables: Tables, labels: np.ndarray, before: float, after: float) -> float:
    """How much the energy of a labeling grows as the ceiling on each edge's cost does."""
    rise = 0.0
    for node in range(len(labels)):
        for link in links(rows, node):
            other, table, weight = rows.neighbour[link], rows.outward[link], rows.weight[link]
            if other > node and weight > 0:
                entry = tables.start[table] + labels[node] * tables.columns[table] + labels[other]
                cost = weight * tables.values[np.uint64(entry)]
                rise += min(cost, after) - min(cost, before)
    return rise


@inline
def _draw(chances: np.ndarray, size: int, mark: float) -> int:
    """The label whose share of 0 to 1 holds the mark; never an impossible one, whatever the rounding."""
    drawn = 0
    for label in range(size - 1):  # counted, since a branch could not be foreseen
        mark -= chances[label]
        drawn += mark >= 0
    while chances[drawn] == 0:
        drawn -= 1
    return drawn


@kernel
def run_chain(
    rows: Rows,
    tables: Tables,
    labels: np.ndarray,
    ceilings: np.ndarray,
    draws: np.ndarray,
    costs: np.ndarray,
    sums: np.ndarray,
) -> float:
    """One sweep for each row of uniform `draws`. In sweep s no edge costs more than ceilings[s + 1].

    Without a ceiling, the distribution that each label is drawn from is added to `sums`. Returns how much the
    energy rose through the changes of ceiling, the last of which may follow the last sweep.
    """
    work = 0.0
    for sweep in range(len(ceilings) - 1):
        if ceilings[sweep + 1] > ceilings[sweep]:
            work += _rise(rows, tables, labels, ceilings[sweep], ceilings[sweep + 1])
        if sweep == len(draws):
            break
        ceiling = splat(costs, ceilings[sweep + 1])
        for node in range(len(labels)):
            size, first = np.int64(rows.n_labels[node]), rows.first_cost[node]
            for at in range(0, size, LANES):
                given = load(rows.unary, first + at)
                for link in links(rows, node):
                    if rows.weight[link] > 0:
                        given = given + minimum(given_label(rows, tables, link, labels, at), ceiling)
                store(costs, at, own(given, size - at, np.inf))
            to_probabilities(costs, size)
            labels[node] = _draw(costs, size, draws[sweep, node])
            for at in range(0, size if ceilings[-1] == np.inf else 0, LANES):  # spare lanes add 0
                store(sums, first + at, load(sums, first + at) + load(costs, at))
    return work

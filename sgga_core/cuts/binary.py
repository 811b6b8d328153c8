"""Models in which each node chooses between two labels: one cut solves them, or QPBO bounds them."""

import numpy as np

from sgga_core.cuts.flows import cut_in_blocks
from sgga_core.cuts.maxflow import SOURCE
from sgga_core.cuts.moves import Choice, two_viable
from sgga_core.cuts.qpbo import UNDECIDED
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF


def as_binary(mrf: MRF) -> Choice | None:
    """The two labels between which each node of a minimum chooses, if no node has a third to consider."""
    choice = Choice(*np.zeros((2, mrf.n_nodes), np.int32))
    is_binary = two_viable(mrf.terms, mrf.adjacency, mrf.least_costs, mrf.analysis.widest_edge, choice)
    return choice if is_binary else None


def roof_dual(mrf: MRF, choice: Choice) -> tuple[Labels, float | None]:
    """`qpbo` on finite costs. Where every node is labelled, the bound is their energy, and is left out."""
    tree = cut_in_blocks(mrf, choice)
    labels = np.where(tree == SOURCE, choice.one, choice.zero)
    labels[tree == UNDECIDED] = -1
    return labels, _relaxed_energy(mrf, labels, choice) if labels.min() < 0 else None


def _relaxed_energy(mrf: MRF, labels: Labels, choice: Choice) -> float:
    """The value of the LP relaxation with each unlabelled node at one half. At QPBO's labels it is least."""
    terms, first, (p, q) = mrf.terms, mrf.first_cost[:-1], mrf.edges.T
    low, high = (np.where(labels < 0, either, labels) for either in choice)

    def pair(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        at = terms.start[mrf.table_index] + rows[p] * terms.columns[mrf.table_index] + columns[q]
        return mrf.weights * terms.values[at]

    pairs = np.minimum(pair(low, low) + pair(high, high), pair(low, high) + pair(high, low))
    return mrf.constant + float((mrf.costs[first + low] + mrf.costs[first + high]).sum() + pairs.sum()) / 2

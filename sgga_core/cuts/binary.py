"""Models in which each node chooses between two labels: one cut solves them, or QPBO bounds them."""

from functools import partial

import numpy as np

from sgga_core.cuts.graph import Graph
from sgga_core.cuts.moves import Choice, Move
from sgga_core.model.adjacency import Adjacency
from sgga_core.model.base import COST_WORK, Labels
from sgga_core.model.mrf import MRF
from sgga_core.model.terms import Terms, node_cost, pair_cost
from sgga_core.runtime.jit import kernel
from sgga_core.runtime.threads import in_pieces

UNDECIDED = -1  # in place of a label


def as_binary(mrf: MRF) -> Choice | None:
    """The two labels between which each node of a minimum chooses, if no node has a third to consider."""
    choice = Choice(*np.zeros((2, mrf.n_nodes), np.int32))
    find = partial(_find_viable, mrf.terms, mrf.adjacency, mrf.least_costs, mrf.analysis.widest_edge, choice)
    return choice if all(in_pieces(find, mrf.n_nodes, COST_WORK * len(mrf.costs) / mrf.n_nodes)) else None


def roof_dual(mrf: MRF, choice: Choice) -> tuple[Labels, float | None]:
    """The labels that QPBO decides, with UNDECIDED for the rest, and a lower bound. Costs must be finite.

    If every node is decided, the labeling is the best choice. The bound is then its energy, and is left out.
    """
    decision = Move(mrf, Graph.empty(mrf.adjacency, mrf.edges)).solve(choice, keep_flow=False)
    labels = choice.zero.copy()
    labels[decision.ones] = choice.one[decision.ones]
    if len(decision.undecided) == 0:
        return labels, None
    others = labels.copy()
    others[decision.undecided] = choice.one[decision.undecided]
    bound = mrf.constant + _relaxed_energy(mrf.terms, labels, others)
    labels[decision.undecided] = UNDECIDED
    return labels, bound


@kernel
def _find_viable(
    terms: Terms,
    links: Adjacency,
    least_costs: np.ndarray,
    widest_edge: float,
    choice: Choice,
    start: int,
    stop: int,
) -> bool:
    """Enter the viable labels of the nodes from `start` to `stop`. False if a node has more than two.

    A label is viable if it costs no more above the node's cheapest than the node's edges could ever save.
    """
    for node in range(start, stop):
        greatest_saving = widest_edge * (links.first[node + 1] - links.first[node])
        n_viable = 0
        for label in range(terms.n_labels[node]):
            if node_cost(terms, node, label) - least_costs[node] <= greatest_saving:
                if n_viable == 0:
                    choice.zero[node] = label
                choice.one[node] = label
                n_viable += 1
        if n_viable > 2:
            return False
    return True


@kernel
def _relaxed_energy(terms: Terms, zero: np.ndarray, one: np.ndarray) -> float:
    """The value of the LP relaxation with each node half at either label. At QPBO's labels it is least."""
    total = 0.0
    for node in range(len(zero)):
        total += node_cost(terms, node, zero[node]) + node_cost(terms, node, one[node])
    for edge in range(len(terms.edges)):
        p = terms.edges[edge, 0]
        q = terms.edges[edge, 1]
        alike = pair_cost(terms, edge, zero[p], zero[q]) + pair_cost(terms, edge, one[p], one[q])
        unlike = pair_cost(terms, edge, zero[p], one[q]) + pair_cost(terms, edge, one[p], zero[q])
        total += min(alike, unlike)
    return total / 2

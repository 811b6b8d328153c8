"""A model as the default's sampler reads it. All chains share it, and it never changes."""

from typing import NamedTuple

import numpy as np

from sgga_core.local.conditionals import AnyRows, memberships
from sgga_core.model.adjacency import Adjacency
from sgga_core.model.base import Model
from sgga_core.model.factors import Factors
from sgga_core.model.mrf import MRF
from sgga_core.model.rows import Rows
from sgga_core.model.table_layout import VIEW

FEW_LABELS = 4  # with no more than so many, a vector updates a node's costs no faster than a loop


class Landscape(NamedTuple):
    """Of a model with n nodes and F factors. An MRF's factors are its edges."""

    unary: np.ndarray  # laid out like `costs`, above each node's least. It is inf where a label is forbidden.
    factors: Factors
    memberships: Adjacency  # each node's factors, as in conditionals.py
    least: np.ndarray  # (F,): each factor's least cost
    hard: float  # a cost so far above the least breaks a constraint
    constraints: np.ndarray  # int32: the factors that have such a cost
    n_free: int  # the nodes that have a choice of labels
    hottest: float  # a temperature at which no cost but a constraint holds a node
    # Only for an MRF with two labels a node and no constraints. For each of the `memberships`, the edge's
    # other node, and how much dearer its label 1 becomes, against its 0, when this node goes from 0 to 1.
    partners: np.ndarray  # (2F,) uint32, or empty
    couplings: np.ndarray  # (2F,), or empty
    # Only for an MRF with more than FEW_LABELS, and else empty: its tables as `Rows` has them, for vectors.
    link_weight: np.ndarray
    link_view: np.ndarray
    views: np.ndarray
    entries: np.ndarray


def landscape(model: Model, rows: AnyRows, hard: float) -> Landscape:
    """Of a model with finite costs, which `rows` has in float64. With hard=inf, no factor is a constraint."""
    factors = model.factor_terms
    links = memberships(factors)
    least, greatest = model.analysis.factor_ranges(slice(None))
    spreads = greatest - least
    constraints = np.flatnonzero(spreads >= hard).astype(np.int32)

    unary = model.costs - model.least_costs.repeat(model.n_labels)
    unary[unary >= model.big_m] = np.inf
    is_open = unary < hard
    n_choices = np.add.reduceat(is_open, model.first_cost[:-1], dtype=np.int32)
    n_free = int(np.count_nonzero(n_choices > 1))
    hottest = min(hard, max(spreads.max(initial=0), unary.max(initial=0, where=is_open)))

    partners = np.empty(0, np.uint32)
    couplings = np.empty(0)
    if isinstance(model, MRF) and (model.n_labels == 2).all() and len(constraints) == 0:
        table = [factors.values[factors.start + entry] for entry in range(4)]
        of_edges = factors.weights * ((table[3] - table[2]) - (table[1] - table[0]))
        partners = factors.nodes[links.edge ^ 1].astype(np.uint32)  # edge e has the slots 2e and 2e + 1
        couplings = of_edges[links.neighbour]

    tables = np.empty(0), np.empty(0, np.uint32), np.empty(0, VIEW), np.empty(0)
    if isinstance(rows, Rows) and model.max_labels > FEW_LABELS:  # its links are in the memberships' order
        tables = rows.weight, rows.link_view, rows.views, rows.entries
    of_all_models = unary, factors, links, least, float(hard), constraints, n_free, float(hottest)
    return Landscape(*of_all_models, partners, couplings, *tables)

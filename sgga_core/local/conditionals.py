"""A node's costs given all other labels, for an MRF and a factor graph alike.

An MRF is laid out as `Rows` (model/rows.py), and a factor graph as `FactorRows`. The kernels of this folder
take either. The compiler chooses between the two versions of each function here, so that costs no time.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from sgga_core.model.adjacency import Adjacency, adjacency, links_of
from sgga_core.model.base import Model
from sgga_core.model.factors import Factors, factor_entry
from sgga_core.model.mrf import MRF
from sgga_core.model.rows import (
    Rows,
    conditional_row,
    first_lanes,
    lay_out_rows,
    least_of_row,
    link_costs,
    row_links,
    with_spare_lanes,
)
from sgga_core.runtime.jit import inline
from sgga_core.runtime.lanes import load, minimum, splat, store
from sgga_core.runtime.short_loops import few, unsigned, vectors

SLOT_WORK = 8  # about the operations that it takes to read one cost or one label of a factor


class FactorRows(NamedTuple):
    """scale * (a factor graph's energy - its constant - `analysis.least_energy`), as `Rows` is for an MRF."""

    unary: np.ndarray  # float64, laid out like `costs`. Each node's least cost is 0.
    first_cost: np.ndarray  # (n + 1,)
    n_labels: np.ndarray  # (n,)
    factors: Factors  # not scaled
    least: np.ndarray  # (F,): each factor's least cost
    scale: float
    memberships: Adjacency


AnyRows = Rows | FactorRows


def memberships(factors: Factors) -> Adjacency:
    """Each node's factors. Of a link, `neighbour` is the factor and `edge` is the node's slot in it."""
    n_nodes = len(factors.n_labels)
    n_factors = len(factors.start)
    owners = np.arange(n_factors, dtype=np.int32).repeat(np.diff(factors.first_slot))
    # In the bipartite graph, the factors are numbered after the nodes.
    links = adjacency(n_nodes + n_factors, np.column_stack([factors.nodes, n_nodes + owners]))
    n_slots = len(owners)
    return Adjacency(links.first[: n_nodes + 1], links.neighbour[:n_slots] - n_nodes, links.edge[:n_slots])


def lay_out(model: Model, dtype: Any, scale: float) -> AnyRows:
    """The model's costs times `scale`. Only an MRF heeds the dtype."""
    if isinstance(model, MRF):
        return lay_out_rows(model, dtype, scale)
    unary = with_spare_lanes(len(model.costs), np.float64)
    with np.errstate(over="ignore"):  # a cost that far above the least is as good as infinite
        unary[: len(model.costs)] = scale * (model.costs - model.least_costs.repeat(model.n_labels))
    factors = model.factor_terms
    least, _ = model.analysis.factor_ranges(slice(None))
    return FactorRows(
        unary, model.first_cost, model.n_labels, factors, least, float(scale), memberships(factors)
    )


def visit_work(model: Model) -> float:
    """About the operations that it takes to cost all labels of an average node."""
    if isinstance(model, MRF):
        return model.analysis.sweep_work / model.n_nodes
    factors = model.factor_terms
    n_reads = (
        len(model.costs) + model.n_labels[factors.nodes].sum() + (np.diff(factors.first_slot) ** 2).sum()
    )
    return float(SLOT_WORK * n_reads / model.n_nodes)


def _either(pairwise: Any, any_order: Any) -> Callable[..., Any]:
    """A function for kernels: `pairwise` if its first argument is `Rows`, and else `any_order`."""

    def function(rows: AnyRows, *arguments: Any) -> Any:
        raise TypeError("only a kernel can call this function")

    as_inline: Any = {"forceinline": True, "_nrt": False}

    @overload(function, jit_options=as_inline, strict=False)
    def choose(rows: Any, *arguments: Any) -> Callable[..., Any]:
        chosen = pairwise if rows.instance_class is Rows else any_order
        return lambda rows, *arguments: chosen(rows, *arguments)

    return function


@inline
def _pairwise_softened_row(
    rows: Rows, node: int, labels: np.ndarray, out: np.ndarray, softening: tuple[float, float, float]
) -> None:
    on_nodes, on_factors, ceiling = softening
    size = int(rows.n_labels[node])
    for at in vectors(0, size):
        costs = load(rows.unary, rows.first_cost[node] + at) * on_nodes
        for link in row_links(rows, node):
            if rows.weight[link] > 0:  # not 0 * inf
                of_edge = link_costs(rows, link, labels, at) * on_factors
                costs = costs + minimum(of_edge, splat(of_edge, ceiling))
        store(out, at, first_lanes(costs, size - at, np.inf))


@inline
def _factor_softened_row(
    rows: FactorRows, node: int, labels: np.ndarray, out: np.ndarray, softening: tuple[float, float, float]
) -> None:
    on_nodes, on_factors, ceiling = softening
    size = int(rows.n_labels[node])
    for at in vectors(0, size):
        costs = load(rows.unary, rows.first_cost[node] + at) * on_nodes
        store(out, at, first_lanes(costs, size - at, np.inf))
    factors = rows.factors
    for link in links_of(rows.memberships, node):
        factor = unsigned(rows.memberships.neighbour[link])
        stride = factors.strides[unsigned(rows.memberships.edge[link])]
        entry = factor_entry(factors, factor, labels) - stride * labels[node]
        for label in few(0, size):
            excess = factors.values[unsigned(entry)] - rows.least[factor]  # a factor graph's weights are 1
            out[label] += min(excess * rows.scale * on_factors, ceiling)
            entry += stride


@inline
def _factor_conditional_row(rows: FactorRows, node: int, labels: np.ndarray, out: np.ndarray) -> Any:
    _factor_softened_row(rows, node, labels, out, (1.0, 1.0, np.inf))
    return splat(out, least_of_row(out, int(rows.n_labels[node])))


@inline
def _mark_along_edges(rows: Rows, node: int, marks: np.ndarray) -> None:
    for link in row_links(rows, node):
        marks[rows.neighbour[link]] = 1


@inline
def _mark_along_factors(rows: FactorRows, node: int, marks: np.ndarray) -> None:
    factors = rows.factors
    for link in links_of(rows.memberships, node):
        factor = rows.memberships.neighbour[link]
        for slot in few(factors.first_slot[factor], factors.first_slot[factor + 1]):
            if factors.nodes[slot] != node:
                marks[unsigned(factors.nodes[slot])] = 1


# (rows, node, labels, out): as `conditional_row` in model/rows.py.
given_the_rest = _either(conditional_row, _factor_conditional_row)
# (rows, node, labels, out, softening): the same for costs that may be infinite, and with nothing returned.
# The softening is a multiplier of the node's costs, one of each factor's costs, and a ceiling on the latter.
softened_given_the_rest = _either(_pairwise_softened_row, _factor_softened_row)
# (rows, node, marks): set the entries of the node's neighbours to 1.
mark_neighbours = _either(_mark_along_edges, _mark_along_factors)

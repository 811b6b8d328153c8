"""An MRF with each node's labels side by side in the lanes of a vector: for sampling, BP and mean field.

Nothing is padded between nodes or between the rows of a table. A vector that runs past a node's last label
reads other numbers, so `first_lanes` replaces those lanes, and every array ends in spare entries.
"""

from typing import Any, NamedTuple

import numpy as np

from sgga_core.model.adjacency import Adjacency
from sgga_core.model.mrf import MRF
from sgga_core.model.table_layout import Layout, lay_out_tables, view_of
from sgga_core.model.terms import Terms, node_cost
from sgga_core.runtime import lanes
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.lane_math import odds
from sgga_core.runtime.lanes import (
    LANES,
    first_lane,
    if_less,
    lane_numbers,
    least_lane,
    load,
    minimum,
    splat,
    store,
    total,
)
from sgga_core.runtime.short_loops import few, unsigned, vectors


class Rows(NamedTuple):
    """scale * (the model's energy - its constant - `analysis.least_energy`). Costs may be infinite."""

    unary: np.ndarray  # laid out like `mrf.costs`. Each node's least cost is 0.
    first_cost: np.ndarray  # (n + 1,)
    n_labels: np.ndarray  # (n,)
    first_link: np.ndarray  # (n + 1,): the links are those of `mrf.adjacency`
    neighbour: np.ndarray  # (2m,) uint32
    weight: np.ndarray  # (2m,): never negative, and 0 for no edge
    link_view: np.ndarray  # (2m,) uint32: indexed [its own node, the neighbour]. Its transpose is that ^ 1.
    views: np.ndarray  # as in `Layout`
    entries: np.ndarray


def lay_out_rows(mrf: MRF, dtype: Any, scale: float) -> Rows:
    """scale: `mrf.analysis.scale` for minimising, or 1 / temperature for probabilities."""
    layout = lay_out_tables(mrf, dtype, scale)
    links = mrf.adjacency
    rows = Rows(
        unary=with_spare_lanes(len(mrf.costs), dtype),
        first_cost=mrf.first_cost,
        n_labels=mrf.n_labels,
        first_link=links.first,
        neighbour=links.neighbour.view(np.uint32),
        weight=np.empty(len(links.edge), dtype),
        link_view=np.empty(len(links.edge), np.uint32),
        views=layout.views,
        entries=layout.entries,
    )
    _fill(mrf.terms, links, layout, mrf.least_costs, float(scale), rows)
    return rows


def with_spare_lanes(size: int, dtype: Any) -> np.ndarray:
    """Zeros, with room for a vector that begins at the last one."""
    return lanes.zeros(size + LANES, dtype)


@kernel
def _fill(
    terms: Terms, links: Adjacency, layout: Layout, least_costs: np.ndarray, scale: float, rows: Rows
) -> None:
    for node in range(len(terms.n_labels)):
        for label in range(terms.n_labels[node]):
            excess = node_cost(terms, node, label) - least_costs[node]
            rows.unary[unsigned(terms.first_cost[node] + label)] = excess * scale
        for link in row_links(rows, node):
            view, weight = view_of(layout, terms, unsigned(links.edge[link]), node > links.neighbour[link])
            rows.link_view[link] = view
            rows.weight[link] = weight


@inline
def row_links(rows: Rows, node: int) -> range:
    return few(rows.first_link[node], rows.first_link[node + 1])


@inline
def first_lanes(values: Any, count: int, otherwise: Any) -> Any:
    """`values` in the first `count` lanes, and `otherwise` in the rest."""
    return if_less(lane_numbers(values), count, values, otherwise)


@inline
def least_of_lanes(values: Any) -> float:
    return first_lane(least_lane(values))


@inline
def link_costs(rows: Rows, link: int, labels: np.ndarray, at: int) -> Any:
    """What a link costs its node's labels from `at` on, when the neighbour has its entry of `labels`."""
    view = rows.views[unsigned(rows.link_view[link] ^ 1)]
    row = view.start + labels[rows.neighbour[link]] * view.stride
    return load(rows.entries, row + at) * rows.weight[link]


@inline
def conditional_row(rows: Rows, node: int, labels: np.ndarray, out: np.ndarray) -> Any:
    """`terms.conditional_costs` on vectors, for finite tables. Returns the least cost, in every lane.

    out: with room for whole vectors. Its spare lanes get inf.
    """
    size = int(rows.n_labels[node])
    lowest = splat(out, np.inf)
    for at in vectors(0, size):
        costs = load(rows.unary, rows.first_cost[node] + at)
        for link in row_links(rows, node):
            costs = costs + link_costs(rows, link, labels, at)
        costs = first_lanes(costs, size - at, np.inf)
        store(out, at, costs)
        lowest = minimum(lowest, costs)
    return least_lane(lowest)


@inline
def least_of_row(costs: np.ndarray, size: int) -> float:
    """The least of a node's costs, whose spare lanes hold inf."""
    lowest = load(costs, 0)
    for at in vectors(LANES, size):
        lowest = minimum(lowest, load(costs, at))
    return least_of_lanes(lowest)


@inline
def to_probabilities(costs: np.ndarray, size: int) -> float:
    """Replace a node's costs by their Boltzmann distribution, and return the free energy, -log of its sum."""
    lowest = least_of_row(costs, size)
    sums = splat(costs, 0)
    for at in vectors(0, size):
        weights = odds(load(costs, at) - lowest)
        store(costs, at, weights)
        sums = sums + weights
    whole = total(sums)
    for at in vectors(0, size):
        store(costs, at, load(costs, at) * (1 / whole))
    return lowest - np.log(whole)

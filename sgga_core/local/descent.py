"""ICM, on a model's exact costs."""

from typing import NamedTuple

import numpy as np

from sgga_core.messages.convolution import cheapest, least
from sgga_core.model.adjacency import Adjacency, links_of
from sgga_core.model.terms import Terms, node_cost
from sgga_core.runtime.jit import inline, kernel

FEW = 4  # labels; rows of costs must have this much room, and `Rows.values` this much to spare


class Rows(NamedTuple):
    """Each link's costs, laid out so that a node reads them from adjacent memory."""

    weight: np.ndarray  # (2m,), in the order of the adjacency's links
    table: np.ndarray  # (2m,): indexed [the neighbour's label, the node's own]
    values: np.ndarray  # the tables and their transposes, back to back
    start: np.ndarray
    length: np.ndarray  # of each table's rows


@inline
def add_row(rows: Rows, link: int, other_label: int, costs: np.ndarray, size: int, kept: bool) -> None:
    """Add a link's costs to its node's labels. A dropped one adds 0: a random branch would cost more."""
    weight, table = rows.weight[link] * kept, rows.table[link]
    origin = np.uint64(rows.start[table] + other_label * rows.length[table])
    if size <= FEW:  # a loop of fixed length is unrolled
        for label in range(FEW):
            costs[label] += weight * rows.values[origin + np.uint64(label)]
        return
    for label in range(size):
        costs[label] += weight * rows.values[origin + np.uint64(label)]


@kernel
def descend(
    terms: Terms, links: Adjacency, rows: Rows, labels: np.ndarray, stale: np.ndarray, start: int, stop: int
) -> None:
    """Give each `stale` node its cheapest label, given its neighbours. If it changes, they become stale."""
    costs = np.zeros(terms.max_labels + FEW)
    for node in range(start, stop):
        if not stale[node]:
            continue
        size, stale[node] = terms.n_labels[node], False
        for label in range(size):
            costs[label] = node_cost(terms, node, label)
        for link in links_of(links, node):
            add_row(rows, link, labels[np.uint32(links.neighbour[link])], costs, size, True)
        if least(costs, size) < costs[labels[node]]:
            labels[node] = cheapest(costs, size)
            for link in links_of(links, node):
                stale[np.uint32(links.neighbour[link])] = True

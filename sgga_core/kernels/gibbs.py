"""Gibbs sampling, one node at a time. At temperature 0 it is ICM."""

from typing import NamedTuple

import numpy as np

from sgga_core.kernels.arcs import links_of
from sgga_core.kernels.forms import least
from sgga_core.kernels.graph import Adjacency, Terms, node_cost
from sgga_core.kernels.jit import inline, kernel

FEW = 4  # labels; rows of costs must have this much room, and `Rows.values` this much to spare
HOPELESS = 12  # temperatures above the cheapest label: a chance of 1 in 160,000 is taken as none
STEPS = 256  # in one temperature: looking exp up, to 0.2%, is several times quicker than computing it
ODDS = np.exp(-np.arange(HOPELESS * STEPS + 1) / STEPS).astype(np.float32)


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


@inline
def _odds(excess: float, scale: float) -> float:
    steps = excess * scale + 0.5
    return ODDS[np.uint32(steps)] if steps < len(ODDS) else 0.0


@kernel
def gibbs_sweep(
    terms: Terms,
    links: Adjacency,
    rows: Rows,
    labels: np.ndarray,
    temperature: float,
    draws: np.ndarray,
    unrest: np.ndarray,
    start: int,
    stop: int,
) -> int:
    """Draw each node's label given its neighbours, using its uniform number in `draws`. Counts the changes.

    unrest: bounds each node's chance of leaving its label, so that most draws need no costs at all.
    It begins at 1, and holds while only this function changes the labels and the temperature does not rise.
    """
    width, scale, n_changes = terms.max_labels, STEPS / temperature, 0
    costs, rivals = np.zeros(width + FEW), np.empty(width, np.uint32)
    for node in range(start, stop):
        if draws[node] >= unrest[node]:
            continue
        size, own = terms.n_labels[node], labels[node]
        for label in range(size):
            costs[label] = node_cost(terms, node, label)
        for link in links_of(links, node):
            add_row(rows, link, labels[np.uint32(links.neighbour[link])], costs, size, True)
        lowest = least(costs, size)
        own_excess, costs[own], reach, count = costs[own] - lowest, np.inf, HOPELESS * temperature, 0
        for label in range(size):
            rivals[np.uint64(count)] = label
            count += costs[label] - lowest <= reach
        if temperature == 0:
            unrest[node] = 0
            if own_excess == 0:
                continue
            labels[node] = rivals[0]
        else:
            leave = 0.0
            for at in range(count):  # the costs make way for the running sum of the rivals' odds
                leave += _odds(costs[rivals[at]] - lowest, scale)
                costs[at] = leave
            total = leave + _odds(own_excess, scale)
            mark = draws[node] * total
            if mark >= leave:
                unrest[node] = 1 if own_excess else leave / total  # cooling favours only the cheapest
                continue
            at = 0
            while costs[at] <= mark:
                at += 1
            labels[node], unrest[node] = rivals[at], 1
        n_changes += 1
        for link in links_of(links, node):
            unrest[np.uint32(links.neighbour[link])] = 1
    return n_changes

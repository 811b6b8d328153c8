"""Gibbs sampling for annealing: finite costs, one node at a time, its labels across the lanes."""

from typing import Any

import numpy as np

from sgga_core.model.label_rows_kernels import Rows, Tables, given_label, links, own, pick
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
from sgga_core.runtime.short_loops import few, vectors


@inline
def _cost(rows: Rows, tables: Tables, labels: np.ndarray, node: int, size: int, costs: np.ndarray) -> Any:
    """Fill in a node's costs, given its neighbours. Returns the least."""
    lowest = splat(costs, np.inf)
    for at in vectors(0, size):
        given = load(rows.unary, rows.first_cost[node] + at)
        for link in links(rows, node):
            given = given + given_label(rows, tables, link, labels, at)
        given = own(given, size - at, np.inf)
        store(costs, at, given)
        lowest = minimum(lowest, given)
    return least_lane(lowest)


@inline
def _weigh(costs: np.ndarray, size: int, lowest: Any, coldness: float, label: int) -> Any:
    """Replace costs by odds against the cheapest. Returns their sum in each lane, without that label."""
    sums = splat(costs, 0)
    for at in vectors(0, size):
        chance, away = odds((load(costs, at) - lowest) * coldness), lane_numbers(sums) + (at - label)
        store(costs, at, chance)
        sums = sums + if_less(away * away, 0.5, 0, chance)
    return sums


@kernel
def gibbs_sweep(
    rows: Rows,
    tables: Tables,
    labels: np.ndarray,
    coldness: float,
    draws: np.ndarray,
    unrest: np.ndarray,
    room: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Draw each node's label given its neighbours, using its uniform number in `draws`.

    coldness: 1 / temperature.
    unrest: bounds each node's chance of leaving its label, so that most draws need no costs at all.
    It begins at 1, and holds while only this function changes the labels and the temperature does not rise.
    room: for a node's labels in whole vectors, and one vector more.
    """
    spare = len(room) - LANES
    for turn in few(start, stop):
        if draws[turn] >= unrest[turn]:
            continue
        node = np.uint32(turn)
        size, label = np.int64(rows.n_labels[node]), np.uint32(labels[node])
        lowest = _cost(rows, tables, labels, node, size, room)
        is_cheapest = room[label] == first_lane(lowest)
        sums = _weigh(room, size, lowest, coldness, np.int64(label))
        leave = total(sums)
        mark = draws[node] * (leave + room[label])
        if mark >= leave:
            unrest[node] = leave / (leave + 1) if is_cheapest else 1  # cooling favours only the cheapest
            continue
        store(room, spare, sums)
        room[label] = 0
        place, mark = pick(room, spare, min(size, LANES), 1, mark)
        labels[node], unrest[node] = pick(room, place - spare, -(-size // LANES), LANES, mark)[0], 1
        for link in links(rows, node):
            unrest[rows.neighbour[link]] = 1

"""Any model, laid out so that a node's labels fill the lanes: for belief propagation and marginals.

Nothing is padded between nodes or table rows. A vector that runs past a node's last label reads its
neighbour's numbers, so `own` replaces those lanes, and every array ends in LANES spare entries.
"""

from typing import Any, NamedTuple

import numpy as np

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

ATTRACTS, REPELS = 1, -1  # a Potts table charges its cap for unequal labels, or for equal ones
SAFE_COST = 600.0  # up to here a Potts edge can be summed over plain probabilities, without underflow


class Tables(NamedTuple):
    """Tables with a least entry of 0, indexed [label of the link's node, label of its neighbour]."""

    values: np.ndarray
    start: np.ndarray
    columns: np.ndarray
    cap: np.ndarray  # each table's largest entry
    potts: np.ndarray  # ATTRACTS, REPELS or 0
    first_window: np.ndarray
    # For each vector of a table's columns, the first row with an entry below the cap, and the last plus 1.
    windows: np.ndarray


class Rows(NamedTuple):
    """Node p has the links first[p] .. first[p + 1] - 1, and its costs begin at unary[first_cost[p]]."""

    unary: np.ndarray  # each node's least cost is 0
    first_cost: np.ndarray
    n_labels: np.ndarray
    first: np.ndarray
    neighbour: np.ndarray
    weight: np.ndarray  # of each link; never negative, and 0 for no edge
    outward: np.ndarray  # each link's table
    inward: np.ndarray  # its transpose


@kernel
def fill_tables(source: np.ndarray, walks: np.ndarray, floor: np.ndarray, tables: Tables) -> None:
    """With walks[t] = (origin, down, right, rows, sign), table t's entry [a, b] becomes

    sign * source[origin + a * down + b * right] - floor[t].
    """
    for table in range(len(walks)):
        origin, down, right = walks[table, 0], walks[table, 1], walks[table, 2]
        rows, sign, cap, at = walks[table, 3], walks[table, 4], tables.cap[table], tables.start[table]
        attracts = repels = True
        for a in range(rows):
            for b in range(tables.columns[table]):
                tables.values[at] = sign * source[origin + a * down + b * right] - floor[table]
                value, at = tables.values[at], at + 1
                attracts &= value == (0 if a == b else cap)
                repels &= value == (cap if a == b else 0)
                if value < cap:
                    window = tables.first_window[table] + b // LANES
                    if tables.windows[window, 1] == 0:
                        tables.windows[window, 0] = a
                    tables.windows[window, 1] = a + 1
        tables.potts[table] = ATTRACTS if attracts else REPELS if repels else 0


@inline
def own(values: Any, remaining: int, otherwise: Any) -> Any:
    """`values` in the first `remaining` lanes."""
    return if_less(lane_numbers(values), remaining, values, otherwise)


@inline
def least(values: Any) -> float:
    return first_lane(least_lane(values))


@inline
def links(rows: Rows, node: int) -> range:
    return few(rows.first[node], rows.first[node + 1])


@inline
def given_label(rows: Rows, tables: Tables, link: int, labels: np.ndarray, at: int) -> Any:
    """What a link costs its node's labels from `at` on, when the neighbour has its entry of `labels`."""
    table, label = rows.inward[link], labels[rows.neighbour[link]]
    return load(tables.values, tables.start[table] + label * tables.columns[table] + at) * rows.weight[link]


@inline
def least_of(costs: np.ndarray, size: int) -> float:
    """The least of a node's costs, whose spare lanes hold inf."""
    lowest = load(costs, 0)
    for at in vectors(LANES, size):
        lowest = minimum(lowest, load(costs, at))
    return least(lowest)


@inline
def to_probabilities(costs: np.ndarray, size: int) -> float:
    """Replace a node's costs by their Boltzmann distribution, and return the free energy, -log of its sum."""
    lowest, mass = least_of(costs, size), splat(costs, 0)
    for at in vectors(0, size):
        share = odds(load(costs, at) - lowest)
        store(costs, at, share)
        mass = mass + share
    whole = total(mass)
    for at in vectors(0, size):
        store(costs, at, load(costs, at) * (1 / whole))
    return lowest - np.log(whole)


@inline
def pick(chances: np.ndarray, start: int, count: int, step: int, mark: float) -> tuple[int, float]:
    """The entry whose share holds the mark, and how far in. Never one of 0, whatever the rounding."""
    passed, rest = 0, mark
    for turn in few(0, count - 1):  # counted, since a branch could not be foreseen
        mark -= chances[np.uint64(start + step * np.int64(turn))]
        passed, rest = passed + (mark >= 0), min(rest, mark if mark >= 0 else np.inf)
    while chances[np.uint64(start + step * passed)] == 0:
        passed -= 1
    return start + step * passed, rest

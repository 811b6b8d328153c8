"""The two things done with an edge, on 16 edges at once: fix one end, or minimise over one end.

Costs lie as [label, lane], from a flat position in some array.
"""

from typing import Any, NamedTuple

import numpy as np

from sgga_core.messages.convolution import lower_envelope
from sgga_core.runtime.jit import inline, subroutine
from sgga_core.runtime.lanes import (
    LANES,
    differ,
    first_lane,
    gather,
    if_less,
    load,
    magnitude,
    minimum,
    splat,
    store,
    zeros,
)

FEW_LABELS = 4  # up to here, choosing among a table's columns beats gathering its entries
VECTOR_WINDOW = 48  # beyond this reach, 16 scalar lower envelopes beat trying every distance


class Pairwise(NamedTuple):
    """The pairwise costs of a whole grid, but for each edge's weight and choice of table."""

    n_labels: int
    power: int  # min(|a - b|^power, truncation); 0 means: look in `tables`
    truncation: float
    reach: int  # how many distances `lane_convolve` tries
    tables: np.ndarray  # flat; an edge names its table by the position of the first entry


class Edge(NamedTuple):
    """16 edges: where their weights and tables lie, and whether messages start at their lower pixels."""

    weights: np.ndarray
    tables: np.ndarray
    slot: int
    from_lower: bool


def convolve_buffers(pairwise: Pairwise, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """`padded` and `work` for `lane_convolve`. Costs lie between `reach` rows of inf, with scratch behind."""
    padded = zeros((count, (pairwise.n_labels + 3 * pairwise.reach + 1) * LANES), pairwise.tables.dtype)
    padded[:] = np.inf
    return padded, np.empty(3 * pairwise.n_labels)


@inline
def lowest_cost(costs: np.ndarray, at: int, n_labels: int) -> Any:
    lowest = load(costs, at)
    for label in range(1, n_labels):
        lowest = minimum(lowest, load(costs, at + label * LANES))
    return lowest


@inline
def cheapest_label(costs: np.ndarray, at: int, n_labels: int) -> tuple[Any, Any]:
    """The lowest label of least cost, and that cost."""
    lowest, chosen = load(costs, at), splat(costs, 0)
    candidate = chosen
    for label in range(1, n_labels):
        cost, candidate = load(costs, at + label * LANES), candidate + 1
        chosen, lowest = if_less(cost, lowest, candidate, chosen), minimum(cost, lowest)
    return chosen, lowest


@inline
def shared_table(table: Any) -> int:
    """The table that all 16 edges use, or -1 if they differ."""
    first = first_lane(table)
    return -1 if differ(table, splat(table, first)) else int(first)


@inline
def table_entry(pairwise: Pairwise, table: Any, shared: int, entry: int) -> Any:
    if shared >= 0:
        return splat(table, pairwise.tables[np.uint64(shared + entry)])
    return gather(pairwise.tables, entry, table)


@inline
def add_fixed_end(
    pairwise: Pairwise,
    weight: Any,
    table: Any,
    is_lower: bool,
    fixed: Any,
    costs: np.ndarray,
    at: int,
    out: np.ndarray,
) -> None:
    """out = costs + what the edge costs when its other end has the label `fixed` (eq. 4.6)."""
    n_labels = pairwise.n_labels
    cap, gap = splat(out, pairwise.truncation), splat(out, 0) - fixed
    if pairwise.power == 2:
        for label in range(n_labels):
            store(out, label * LANES, load(costs, at + label * LANES) + weight * minimum(gap * gap, cap))
            gap = gap + 1
    elif pairwise.power == 1:
        for label in range(n_labels):
            store(out, label * LANES, load(costs, at + label * LANES) + weight * minimum(magnitude(gap), cap))
            gap = gap + 1
    else:
        own, other = (n_labels, 1) if is_lower else (1, n_labels)
        shared = shared_table(table) if n_labels <= FEW_LABELS else -1
        for label in range(n_labels):
            if shared < 0:
                cost = gather(pairwise.tables, label * own, table + fixed * other)
            else:
                cost = table_entry(pairwise, table, shared, label * own)
                for b in range(1, FEW_LABELS):
                    if b < n_labels:
                        cost = if_less(
                            fixed, b, cost, table_entry(pairwise, table, shared, label * own + b * other)
                        )
            store(out, label * LANES, load(costs, at + label * LANES) + weight * cost)


@inline
def lane_convolve(
    pairwise: Pairwise,
    edge: Edge,
    padded: np.ndarray,
    which: int,
    lowest: Any,
    out: np.ndarray,
    to: int,
    work: np.ndarray,
) -> Any:
    """out[b] = min over a of costs[a] + the edge's cost (eq. 4.8), less its least entry, which is returned.

    The costs are in padded[which], and `lowest` is their minimum.
    """
    n_labels, reach, weight = pairwise.n_labels, pairwise.reach, load(edge.weights, edge.slot)
    at, jump = which * padded.shape[1] + reach * LANES, lowest + weight * pairwise.truncation
    if pairwise.power == 2 and pairwise.truncation <= 9:
        for b in range(n_labels):
            here = at + b * LANES
            best = minimum(jump, load(padded, here))
            if reach >= 1:
                best = minimum(best, minimum(load(padded, here - LANES), load(padded, here + LANES)) + weight)
            if reach >= 2:
                pair = minimum(load(padded, here - 2 * LANES), load(padded, here + 2 * LANES))
                best = minimum(best, pair + weight * 4)
            store(out, to + b * LANES, best - lowest)
    elif pairwise.power == 1:
        best = jump
        for b in range(n_labels):
            best = minimum(best + weight, minimum(jump, load(padded, at + b * LANES)))
            store(out, to + b * LANES, best)
        for b in range(n_labels - 1, -1, -1):
            best = minimum(best + weight, load(out, to + b * LANES))
            store(out, to + b * LANES, best - lowest)
    else:
        _convolve_slowly(pairwise, edge, padded, at, jump, out, to, work)
        if pairwise.power == 0:
            lowest = lowest_cost(out, to, n_labels)
        for b in range(n_labels):
            store(out, to + b * LANES, load(out, to + b * LANES) - lowest)
    return lowest


@subroutine
def _convolve_slowly(
    pairwise: Pairwise,
    edge: Edge,
    padded: np.ndarray,
    at: int,
    jump: Any,
    out: np.ndarray,
    to: int,
    work: np.ndarray,
) -> None:
    """The forms with so much work for each label that a call costs nothing, and compiles only once."""
    n_labels, reach, weight = pairwise.n_labels, pairwise.reach, load(edge.weights, edge.slot)
    if pairwise.power == 0:
        own, other = (n_labels, 1) if edge.from_lower else (1, n_labels)
        table = load(edge.tables, edge.slot)
        shared = shared_table(table)
        for b in range(n_labels):
            best = splat(out, np.inf)
            for a in range(n_labels):
                cost = table_entry(pairwise, table, shared, a * own + b * other)
                best = minimum(best, load(padded, at + a * LANES) + weight * cost)
            store(out, to + b * LANES, best)
    elif reach:
        penalties = at + (n_labels + reach) * LANES
        for gap in range(1, reach + 1):
            store(padded, penalties + gap * LANES, weight * (gap * gap))
        # Two labels at a time share their loads. With an odd count, the last pair overlaps the one before.
        for pair in range(0, n_labels, 2):
            b = min(pair, n_labels - 2)
            here = at + b * LANES
            left, right = load(padded, here), load(padded, here + LANES)
            one, two = minimum(jump, left), minimum(jump, right)
            for gap in range(1, reach + 1):
                penalty = load(padded, penalties + gap * LANES)
                far_left, far_right = load(padded, here - gap * LANES), load(padded, here + (gap + 1) * LANES)
                one = minimum(one, minimum(far_left, right) + penalty)
                two = minimum(two, minimum(left, far_right) + penalty)
                left, right = far_left, far_right
            store(out, to + b * LANES, one)
            store(out, to + (b + 1) * LANES, two)
    else:
        for b in range(n_labels):
            store(out, to + b * LANES, jump)
        for lane in range(LANES):
            unit = np.float64(edge.weights[edge.slot + lane])
            if unit > 0:
                lower_envelope(
                    padded[at // padded.shape[1]], lane, out, to + lane, LANES, n_labels, unit, work
                )

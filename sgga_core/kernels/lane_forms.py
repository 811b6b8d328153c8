"""The two things done with an edge, on 16 edges at once: fix one end, or minimise over one end.

Costs lie as [label, lane], from a flat position in some array.
"""

from typing import Any, NamedTuple

import numpy as np

from sgga_core.kernels.forms import lower_envelope
from sgga_core.kernels.jit import inline, subroutine
from sgga_core.kernels.lanes import (
    LANES,
    differ,
    gather,
    if_less,
    load,
    magnitude,
    minimum,
    splat,
    store,
    zeros,
)

VECTOR_WINDOW = 48  # beyond this reach, 16 scalar lower envelopes beat trying every distance


class Pairwise(NamedTuple):
    """The pairwise costs of a whole grid, but for each edge's weight and choice of table."""

    n_labels: int
    power: int  # min(|a - b|^power, truncation); 0 means: look in `tables`
    truncation: float
    reach: int  # how many distances `lane_convolve` tries
    tables: np.ndarray  # flat; an edge names its table by the position of the first entry


def convolve_buffers(pairwise: Pairwise) -> tuple[np.ndarray, np.ndarray]:
    """`costs` and `work` for `lane_convolve`. The costs lie between rows of inf, with scratch rows behind."""
    costs = zeros((pairwise.n_labels + 3 * pairwise.reach + 1) * LANES, pairwise.tables.dtype)
    costs[:] = np.inf
    return costs, np.empty(3 * pairwise.n_labels)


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
        entries = table + fixed * other
        for label in range(n_labels):
            cost = weight * gather(pairwise.tables, label * own, entries)
            store(out, label * LANES, load(costs, at + label * LANES) + cost)


@subroutine
def lane_convolve(
    pairwise: Pairwise,
    weights: np.ndarray,
    tables: np.ndarray,
    slot: int,
    is_lower: bool,
    costs: np.ndarray,
    lowest: Any,
    out: np.ndarray,
    to: int,
    work: np.ndarray,
) -> Any:
    """out[b] = min over a of costs[a] + the cost of the edges at `slot` (eq. 4.8), less its least entry.

    Returns that least entry. The costs begin at row `pairwise.reach`, and `lowest` is their minimum.
    """
    n_labels, reach, weight = pairwise.n_labels, pairwise.reach, load(weights, slot)
    at, jump = reach * LANES, lowest + weight * pairwise.truncation
    if pairwise.power == 0:
        own, other = (n_labels, 1) if is_lower else (1, n_labels)
        table, first = load(tables, slot), int(tables[slot])
        shared = not differ(table, splat(table, tables[slot]))
        for b in range(n_labels):
            best = splat(out, np.inf)
            for a in range(n_labels):
                entry = a * own + b * other
                cost = (
                    splat(out, pairwise.tables[np.uint64(first + entry)])
                    if shared
                    else gather(pairwise.tables, entry, table)
                )
                best = minimum(best, load(costs, at + a * LANES) + weight * cost)
            store(out, to + b * LANES, best)
        lowest = lowest_cost(out, to, n_labels)
    elif pairwise.power == 1:
        best = jump
        for b in range(n_labels):
            best = minimum(best + weight, minimum(jump, load(costs, at + b * LANES)))
            store(out, to + b * LANES, best)
        for b in range(n_labels - 1, -1, -1):
            best = minimum(best + weight, load(out, to + b * LANES))
            store(out, to + b * LANES, best - lowest)
        return lowest
    elif pairwise.truncation <= 9:
        _short_window(costs, reach, n_labels, weight, jump, lowest, out, to)
        return lowest
    elif pairwise.truncation <= VECTOR_WINDOW**2:
        _long_window(costs, reach, n_labels, weight, jump, lowest, out, to)
        return lowest
    else:
        for b in range(n_labels):
            store(out, to + b * LANES, jump)
        for lane in range(LANES):
            if weights[slot + lane] > 0:
                lower_envelope(
                    costs, at + lane, out, to + lane, LANES, n_labels, np.float64(weights[slot + lane]), work
                )
    for b in range(n_labels):
        store(out, to + b * LANES, load(out, to + b * LANES) - lowest)
    return lowest


@inline
def _short_window(
    costs: np.ndarray,
    reach: int,
    n_labels: int,
    weight: Any,
    jump: Any,
    lowest: Any,
    out: np.ndarray,
    to: int,
) -> None:
    for b in range(n_labels):
        at = (reach + b) * LANES
        best = minimum(jump, load(costs, at))
        if reach >= 1:
            best = minimum(best, minimum(load(costs, at - LANES), load(costs, at + LANES)) + weight)
        if reach >= 2:
            best = minimum(
                best, minimum(load(costs, at - 2 * LANES), load(costs, at + 2 * LANES)) + weight * 4
            )
        store(out, to + b * LANES, best - lowest)


@inline
def _long_window(
    costs: np.ndarray,
    reach: int,
    n_labels: int,
    weight: Any,
    jump: Any,
    lowest: Any,
    out: np.ndarray,
    to: int,
) -> None:
    for gap in range(1, reach + 1):
        store(costs, (2 * reach + n_labels + gap) * LANES, weight * (gap * gap))
    # Two labels at a time share their loads. With an odd count, the last pair overlaps the one before.
    for pair in range(0, n_labels, 2):
        b = min(pair, n_labels - 2)
        at = (reach + b) * LANES
        left, right = load(costs, at), load(costs, at + LANES)
        first, second = minimum(jump, left), minimum(jump, right)
        for gap in range(1, reach + 1):
            penalty = load(costs, (2 * reach + n_labels + gap) * LANES)
            far_left, far_right = load(costs, at - gap * LANES), load(costs, at + (gap + 1) * LANES)
            first = minimum(first, minimum(far_left, right) + penalty)
            second = minimum(second, minimum(left, far_right) + penalty)
            left, right = far_left, far_right
        store(out, to + b * LANES, first - lowest)
        store(out, to + (b + 1) * LANES, second - lowest)

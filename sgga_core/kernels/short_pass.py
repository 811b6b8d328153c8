"""Half an iteration of sequential message passing on any graph, with all of a node's labels in one vector.

`long_pass` does the same through memory. This one keeps a belief in registers, and takes half the time.
"""

from typing import Any

import numpy as np

from sgga_core.kernels.jit import inline, kernel
from sgga_core.kernels.lanes import (
    LANES,
    beside,
    first_lane,
    lanes_below,
    least_lane,
    load_like,
    lowest_bit,
    minimum,
    prefetch,
    splat,
    store,
)
from sgga_core.kernels.wiring import AHEAD, Costs, Scratch, Sweep, Wiring, decode, ends_of, margin, table_of


@inline
def _through(costs: Costs, table: Any, weight: float, given: Any, scratch: np.ndarray) -> tuple[Any, Any]:
    """Eq. 4.8, less its least entry; and that entry."""
    best = given
    if table.reach >= 0 and weight > 0:
        left, right, lowest, unit = given, given, least_lane(given), splat(given, weight * table.unit)
        penalty, rise, bend = unit, unit, unit * (2 * table.power - 2)
        for _ in range(table.reach):
            left, right = beside(left, right)
            best, rise = minimum(best, minimum(left, right) + penalty), rise + bend
            penalty = penalty + rise
        return minimum(best - lowest, splat(given, weight * table.cap)), lowest
    store(scratch, 0, given)
    best = splat(given, np.inf)
    for a in range(costs.n_labels[0]):
        row = load_like(given, costs.entries, table.start + a * table.length)
        best = minimum(best, row * weight + scratch[np.uint32(a)])
    lowest = least_lane(best)
    return best - lowest, lowest


@kernel
def short_pass(
    wiring: Wiring, costs: Costs, messages: np.ndarray, scratch: Scratch, sweep: Sweep, start: int, stop: int
) -> tuple[float, float]:
    width, zero, (outward, boost, labels, margins, strong) = len(costs.lanes), splat(costs.lanes, 0), sweep
    soon, bound, magnitude = (AHEAD if outward else -AHEAD) * width, 0.0, 0.0
    for turn in range(start, stop):
        node = np.uint32(turn if outward else start + stop - 1 - turn)
        first, middle, last = ends_of(wiring, node)
        for line in range(0, width, LANES):
            prefetch(costs.unary, node * width + soon + line)
        ahead, behind = load_like(zero, costs.unary, node * width), zero
        for link in range(middle, last):
            ahead = ahead + load_like(zero, messages, wiring.slot[link] * width)
        for link in range(first, middle):
            behind = behind + load_like(zero, messages, wiring.slot[link] * width)
        belief = ahead + behind
        if len(labels):
            scores = decode(wiring, costs, node, labels, ahead, 0)
            labels[node] = lowest_bit(~lanes_below(least_lane(scores), scores))
            if len(margins):
                store(scratch.belief, 0, belief)
                margins[node] = margin(wiring, costs, scratch.belief, node, labels[node], strong)
        share = splat(zero, min(1, boost / np.int64(max(middle - first, last - middle))))
        first, last = (middle, last) if outward else (first, middle)
        floor = first_lane(least_lane(belief))
        # The next node need not wait for the floor: each message subtracts its share of it.
        given, kept = belief * share, 1 - np.float64(first_lane(share)) * np.int64(last - first)
        bound, magnitude = bound + kept * floor, magnitude + floor
        for link in range(first, last):
            slot = wiring.slot[link] * width
            for line in range(0, width, LANES):
                prefetch(messages, slot + soon + line)
            table, own = table_of(wiring, costs, link, 0), given - load_like(zero, messages, slot)
            message, lowest = _through(costs, table, wiring.weight[link], own, scratch.belief)
            store(messages, slot, message)
            bound, magnitude = bound + first_lane(lowest), magnitude + abs(first_lane(lowest))
    return bound, magnitude

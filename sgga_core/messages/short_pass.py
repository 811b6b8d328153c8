"""Half an iteration of sequential message passing on any graph, with all of a node's labels in one vector.

`long_pass` does the same through memory. This one keeps a belief in registers, and takes half the time.
"""

from typing import Any

import numpy as np

from sgga_core.messages.wiring import AHEAD, Costs, Scratch, Sweep, Wiring, decode, ends_of, margin, share_of
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.lanes import (
    LANES,
    first_lane,
    lanes_below,
    least_lane,
    lesser_neighbour,
    load_like,
    lowest_bit,
    minimum,
    prefetch,
    splat,
    store,
)
from sgga_core.runtime.short_loops import few


@inline
def _form(table: Any, like: Any) -> tuple[int, float, float, float]:
    """A table's reach, its unit, its cap and its second difference, in the precision of `like`."""
    unit, cap = splat(like, table.unit), splat(like, table.cap)
    bend = splat(like, 2 * (table.power - 1) * table.unit)
    return table.reach, first_lane(unit), first_lane(cap), first_lane(bend)


@inline
def _through_form(form: tuple[int, float, float, float], weight: float, given: Any) -> tuple[Any, Any]:
    """Eq. 4.8, less its least entry; and that entry."""
    reach, unit, cap, bend = form
    best, rise = given, unit * weight
    for _ in few(0, reach):  # each turn carries a cost one label further, at the table's next rise
        best = minimum(best, lesser_neighbour(best) + rise)
        rise += bend * weight
    lowest = least_lane(given)
    return minimum(best - lowest, splat(given, cap * weight)), lowest


@inline
def _through_rows(costs: Costs, table: Any, weight: float, given: Any, room: np.ndarray) -> tuple[Any, Any]:
    """The same for any table."""
    store(room, 0, given)
    best = splat(given, np.inf)
    for label in few(0, costs.n_labels[0]):
        row = load_like(given, costs.entries, table.start + np.int64(label) * table.length)
        best = minimum(best, row * weight + room[label])
    lowest = least_lane(best)
    return best - lowest, lowest


@kernel
def short_pass(
    wiring: Wiring, costs: Costs, messages: np.ndarray, scratch: Scratch, sweep: Sweep, start: int, stop: int
) -> tuple[float, float]:
    outward, proves, _, labels, margins, strong = sweep
    width, zero = len(costs.lanes), splat(costs.lanes, 0)
    step = 1 if outward else -1
    soon, table = step * AHEAD * width, costs.tables[0]
    form, bound, magnitude = _form(table, zero), 0.0, 0.0
    for turn in range(start, stop) if outward else range(stop - 1, start - 1, -1):
        node = np.uint32(turn)
        first, middle, last = ends_of(wiring, node)
        for line in range(0, width, LANES):
            prefetch(costs.unary, node * width + soon + line)
        ahead, behind = load_like(zero, costs.unary, node * width), zero
        for link in few(middle, last):
            ahead = ahead + load_like(zero, messages, wiring.slot[link] * width)
        for link in few(first, middle):
            behind = behind + load_like(zero, messages, wiring.slot[link] * width)
        belief = ahead + behind
        if len(labels):
            scores = decode(wiring, costs, node, labels, ahead, 0)
            labels[node] = lowest_bit(~lanes_below(least_lane(scores), scores))
            if len(margins):
                store(scratch.belief, 0, belief)
                margins[node] = margin(wiring, costs, scratch.belief, node, labels[node], strong)
        share = splat(zero, share_of(wiring, sweep, node))
        first, last = (middle, last) if outward else (first, middle)
        if proves:  # the next node need not wait for the floor: each message subtracts its share of it
            floor = first_lane(least_lane(belief))
            kept = 1 - np.float64(first_lane(share)) * np.int64(last - first)
            bound, magnitude = bound + kept * floor, magnitude + floor
        given = belief * share
        for link in few(first, last):
            slot, weight = wiring.slot[link] * width, wiring.weight[link]
            for line in range(0, width, LANES):
                prefetch(messages, slot + soon + line)
            if len(wiring.table) > 1:
                table = costs.tables[wiring.table[link]]
                form = _form(table, zero)
            own = given - load_like(zero, messages, slot)
            if form[0] >= 0 and weight > 0:
                message, lowest = _through_form(form, weight, own)
            else:
                message, lowest = _through_rows(costs, table, weight, own, scratch.belief)
            store(messages, slot, message)
            if proves:
                bound, magnitude = bound + first_lane(lowest), magnitude + abs(first_lane(lowest))
    return bound, magnitude

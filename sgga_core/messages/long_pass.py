"""A pass of TRW-S, as trws.py describes it, over nodes with any label counts, 16 labels at a time."""

from typing import Any

import numpy as np

from sgga_core.messages.decoding import add_decoded_edges, least_rival, margin
from sgga_core.messages.min_sum import FAR, Scratch, through_table, through_window
from sgga_core.messages.table_plans import WINDOWED, Tables
from sgga_core.messages.wiring import AHEAD, SLOT, Pass, Wiring, ends_of, gamma_of, view_number
from sgga_core.model.rows import least_of_lanes, least_of_row
from sgga_core.runtime.jit import inline, kernel, subroutine
from sgga_core.runtime.lanes import (
    LANES,
    first_lane,
    if_less,
    lane_numbers,
    least_lane,
    load,
    minimum,
    prefetch,
    splat,
    store,
)
from sgga_core.runtime.short_loops import few, unsigned, vectors


@kernel
def long_pass(
    wiring: Wiring,
    tables: Tables,
    messages: np.ndarray,
    belief: np.ndarray,
    scratch: Scratch,
    this_pass: Pass,
    start: int,
    stop: int,
) -> tuple[float, float]:
    """Visit the nodes from `start` to `stop` - 1. Returns the two sums that `Pass` names.

    belief: room for one node's labels, in whole vectors.
    """
    return _visit(wiring, tables, messages, belief, scratch, this_pass, start, stop)


@subroutine
def _visit(
    wiring: Wiring,
    tables: Tables,
    messages: np.ndarray,
    belief: np.ndarray,
    scratch: Scratch,
    this_pass: Pass,
    start: int,
    stop: int,
) -> tuple[float, float]:
    """Apart from its kernel, so that its slices count no references."""
    is_forward, _, _, labels, margins, strong_edge = this_pass
    soon = AHEAD * LANES if is_forward else -AHEAD * LANES
    bound = 0.0
    magnitude = 0.0
    for turn in range(start, stop):
        node = np.uint32(turn if is_forward else start + stop - 1 - turn)
        first, middle, last = ends_of(wiring, node)
        size = wiring.n_labels[node]

        # 1. The belief. To decode, each lane keeps the least cost that it has met, and its label.
        least_cost = splat(belief, np.inf)
        cheapest = splat(belief, 0)
        first_cost = wiring.first_cost[node]
        for at in vectors(0, size):
            prefetch(wiring.unary, first_cost + at + soon)
            total = load(wiring.unary, first_cost + at)
            for link in few(middle, last):
                total = total + load(messages, wiring.slot[link] * SLOT + at)
            if len(labels):
                costs = add_decoded_edges(wiring, tables, node, labels, total, at)
                cheapest = if_less(costs, least_cost, lane_numbers(costs) + at, cheapest)
                least_cost = minimum(costs, least_cost)
            for link in few(first, middle):
                total = total + load(messages, wiring.slot[link] * SLOT + at)
            store(belief, at, total)

        if len(labels):
            labels[node] = least_of_lanes(if_less(least_lane(least_cost), least_cost, FAR, cheapest))
            if len(margins):
                margins[node] = margin(wiring, tables, node, _lead(belief, size, labels[node]), strong_edge)

        # The belief's least entry goes to the bound at once, and only the rest is shared out.
        least_belief = least_of_row(belief, size)
        bound += least_belief
        magnitude += least_belief
        gamma = gamma_of(wiring, this_pass, node)
        for at in vectors(0, size):
            store(belief, at, (load(belief, at) - least_belief) * gamma)

        # 2 and 3. The messages, each lowered by a constant.
        for link in few(middle, last) if is_forward else few(first, middle):
            slot = wiring.slot[link] * SLOT
            for at in vectors(0, size):
                prefetch(messages, slot + at + soon)
            lowered = _send(wiring, tables, scratch, belief, node, link, messages[slot:])
            bound += lowered
            magnitude += abs(lowered)
    return bound, magnitude


@inline
def _lead(belief: np.ndarray, size: int, label: int) -> float:
    """By how much a label's belief is below all the others'."""
    rival = splat(belief, FAR)
    for at in vectors(0, size):
        rival = least_rival(rival, load(belief, at), lane_numbers(rival) + at, label)
    return least_of_lanes(rival) - belief[unsigned(label)]


@inline
def _send(
    wiring: Wiring, tables: Tables, scratch: Scratch, share: np.ndarray, node: int, link: int, message: Any
) -> float:
    """Replace the message that came along a link by the node's own. Returns what that was lowered by."""
    size = np.int64(wiring.n_labels[node])
    far_size = np.int64(wiring.n_labels[wiring.neighbour[link]])
    lowest = splat(share, FAR)
    for at in vectors(0, size):
        given = load(share, at) - load(message, at)
        store(scratch.given, at, given)
        lowest = minimum(lowest, given)
    lowest = least_lane(lowest)

    number = view_number(wiring, link)
    plan = tables.plans[number]
    weight = wiring.weight[link]
    if plan.method == WINDOWED:
        through_window(tables.views[number], plan.reach, weight, scratch, (size, far_size), lowest, message)
        return first_lane(lowest)
    through_table(tables, number, weight, scratch, (size, far_size), lowest, message)
    least = least_of_row(message, far_size)
    for at in vectors(0, far_size):
        store(message, at, load(message, at) - least)
    return least

"""A pass of TRW-S, as trws.py describes it, over nodes whose labels all fit one vector.

`belief`, `given` and `message` below are such vectors, with a lane for each label. They stay in registers,
so this takes half the time of long_pass.py, which does the same through memory.
"""

from typing import Any, NamedTuple

import numpy as np

from sgga_core.messages.decoding import add_decoded_edges, least_rival, margin
from sgga_core.messages.min_sum import FAR
from sgga_core.messages.table_plans import NEARLY_POTTS, WINDOWED, Tables
from sgga_core.messages.wiring import AHEAD, SLOT, Pass, Wiring, ends_of, gamma_of
from sgga_core.model.forms import QUADRATIC
from sgga_core.model.rows import least_of_lanes
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.lanes import (
    LANES,
    first_lane,
    if_bit,
    lane_numbers,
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
from sgga_core.runtime.short_loops import few, unsigned


@kernel
def short_pass(
    wiring: Wiring,
    tables: Tables,
    messages: np.ndarray,
    buffer: np.ndarray,
    lanes: tuple[float, ...],
    this_pass: Pass,
    start: int,
    stop: int,
) -> tuple[float, float]:
    """Visit the nodes from `start` to `stop` - 1. Returns the two sums that `Pass` names.

    buffer: room for one vector. lanes: a zero for each lane, whose type sets the width and the precision.
    """
    is_forward, finds_bound, _, labels, margins, strong_edge = this_pass
    width = len(lanes)
    zero = splat(lanes, 0)
    origin = wiring.first_cost[start] - start * width  # each node of a short run takes one vector
    soon = AHEAD * width if is_forward else -AHEAD * width
    view = np.uint32(0)
    form = _form_of(tables, view, zero)
    bound = 0.0
    magnitude = 0.0
    for number in range(start, stop) if is_forward else range(stop - 1, start - 1, -1):
        node = np.uint32(number)
        first, middle, last = ends_of(wiring, node)
        for line in range(0, width, LANES):
            prefetch(wiring.unary, origin + node * width + soon + line)

        # 1. The belief.
        ahead = load_like(zero, wiring.unary, origin + node * width)
        for link in few(middle, last):
            ahead = ahead + load_like(zero, messages, wiring.slot[link] * SLOT)
        behind = zero
        for link in few(first, middle):
            behind = behind + load_like(zero, messages, wiring.slot[link] * SLOT)
        belief = ahead + behind

        if len(labels):
            costs = add_decoded_edges(wiring, tables, node, labels, ahead, 0)
            label = lowest_bit(~lanes_below(least_lane(costs), costs))  # the first of the cheapest
            labels[node] = label
            if len(margins):
                store(buffer, 0, belief)
                rival = least_rival(splat(zero, FAR), belief, lane_numbers(zero), label)
                lead = least_of_lanes(rival) - buffer[unsigned(label)]
                margins[node] = margin(wiring, tables, node, lead, strong_edge)

        gamma = splat(zero, gamma_of(wiring, this_pass, node))
        first_sent, last_sent = (middle, last) if is_forward else (first, middle)
        if finds_bound:
            kept = 1 - np.float64(first_lane(gamma)) * np.int64(last_sent - first_sent)
            least_belief = least_of_lanes(belief)
            bound += kept * least_belief
            magnitude += least_belief

        # 2 and 3. The messages, each lowered by a constant.
        share = belief * gamma
        for link in few(first_sent, last_sent):
            slot = wiring.slot[link] * SLOT
            weight = wiring.weight[link]
            for line in range(0, width, LANES):
                prefetch(messages, slot + soon + line)
            if len(wiring.link_view) > 1 and wiring.link_view[link] != view:
                view = wiring.link_view[link]
                form = _form_of(tables, view, zero)
            given = share - load_like(zero, messages, slot)
            if form.method == WINDOWED:
                message, lowered = _through_form(form, weight, given)
            elif form.method == NEARLY_POTTS:
                message, lowered = _through_odd_rows(tables, view, weight, given, width, buffer)
            else:
                message, lowered = _through_rows(tables, view, weight, given, width, buffer)
            store(messages, slot, message)
            if finds_bound:
                bound += first_lane(lowered)
                magnitude += abs(first_lane(lowered))
    return bound, magnitude


class _Form(NamedTuple):
    """What a message needs of a view and its plan, in the precision of the lanes."""

    method: int
    reach: int
    unit: float
    cap: float
    bend: float  # the table's second difference


@inline
def _form_of(tables: Tables, number: int, like: Any) -> _Form:
    view = tables.views[number]
    plan = tables.plans[number]
    unit = first_lane(splat(like, view.unit))
    cap = first_lane(splat(like, view.cap))
    bend = unit + unit if view.power == QUADRATIC else unit - unit
    return _Form(plan.method, plan.reach, unit, cap, bend)


# Each of the next three returns min over a of given[a] + weight * table[a, b] (eq. 4.8) less a constant, and
# that constant in every lane.


@inline
def _through_form(form: _Form, weight: float, given: Any) -> tuple[Any, Any]:
    """Each turn carries a cost one label further, at the table's next rise. Potts needs no turn."""
    best = given
    rise = form.unit * weight
    for _ in few(0, form.reach):
        best = minimum(best, lesser_neighbour(best) + rise)
        rise += form.bend * weight
    lowest = least_lane(given)
    return minimum(best - lowest, splat(given, form.cap * weight)), lowest


@inline
def _through_odd_rows(
    tables: Tables, number: int, weight: float, given: Any, width: int, buffer: np.ndarray
) -> tuple[Any, Any]:
    """The labels with plain rows send together, as under Potts. Each odd row is then tried on its own."""
    view = tables.views[number]
    plan = tables.plans[number]
    store(buffer, 0, given)
    odd_rows = np.int64(plan.odd_rows) & ((1 << width) - 1)
    plain = if_bit(odd_rows, splat(given, FAR), given)
    best = plain
    while odd_rows:
        label = lowest_bit(odd_rows)
        row = load_like(given, tables.entries, view.start + label * view.stride)
        best = minimum(best, row * weight + buffer[unsigned(label)])
        odd_rows &= odd_rows - 1
    lowest = least_lane(given)
    return minimum(best, least_lane(plain) + plan.plain_cost * weight) - lowest, lowest


@inline
def _through_rows(
    tables: Tables, number: int, weight: float, given: Any, width: int, buffer: np.ndarray
) -> tuple[Any, Any]:
    view = tables.views[number]
    store(buffer, 0, given)
    best = splat(given, np.inf)
    for label in few(0, min(width, tables.plans[number].n_rows)):
        row = load_like(given, tables.entries, view.start + np.int64(label) * view.stride)
        best = minimum(best, row * weight + buffer[label])
    lowest = least_lane(best)
    return best - lowest, lowest

"""Half an iteration of sequential message passing on any graph, for any label counts, 16 labels at a time."""

from typing import Any

import numpy as np

from sgga_core.messages.convolution import convolve_form
from sgga_core.messages.wiring import (
    AHEAD,
    FAR,
    METRIC,
    ROWS,
    WINDOW,
    Costs,
    Scratch,
    Sweep,
    Wiring,
    decode,
    ends_of,
    margin,
    place_of,
    share_of,
    table_of,
)
from sgga_core.runtime.jit import inline, kernel, subroutine
from sgga_core.runtime.lanes import (
    LANES,
    bit_count,
    first_lane,
    if_less,
    lane_numbers,
    lanes_below,
    least_lane,
    load,
    lowest_bit,
    minimum,
    prefetch,
    splat,
    store,
)
from sgga_core.runtime.short_loops import few, vectors

STAGES = 2  # in which a metric's rows are tried, cheapest first: more stages skip more rows, at a scan each


@inline
def _least(values: np.ndarray, start: int, size: int) -> Any:
    lowest = load(values, start)
    for at in vectors(start + LANES, start + size):
        lowest = minimum(lowest, load(values, at))
    return least_lane(lowest)


@inline
def _through_window(
    table: Any, weight: float, given: np.ndarray, size: int, lowest: Any, out: np.ndarray
) -> None:
    """Only the vectors within reach of a label that costs less than a jump need the window."""
    jump, unit = lowest + weight * table.cap, first_lane(splat(lowest, weight * table.unit))
    bend, rim = unit + unit if table.power == 2 else unit - unit, -(-table.reach // LANES) * LANES
    first, last = WINDOW, WINDOW + (size - 1) // LANES * LANES
    while first < last and not lanes_below(load(given, first), jump):
        first += LANES
    while last > first and not lanes_below(load(given, last), jump):
        last -= LANES
    for at in vectors(WINDOW, WINDOW + size):
        best = jump
        if first - rim <= at <= last + rim:
            best, penalty, rise = minimum(jump, load(given, at)), unit, unit
            for turn in few(0, table.reach):
                gap = np.int64(turn) + 1
                best = minimum(best, minimum(load(given, at - gap), load(given, at + gap)) + penalty)
                rise += bend
                penalty += rise
        store(out, at - WINDOW, best - lowest)


@subroutine
def _through_rows(
    costs: Costs,
    table: Any,
    weight: float,
    scratch: Scratch,
    sizes: tuple[int, int],
    lowest: Any,
    out: np.ndarray,
) -> None:
    """Only the labels within the table's spread of the cheapest can send anything.

    Under a metric, nor can one that is itself reached more cheaply from another.
    """
    (n_labels, size), given, live = sizes, scratch.costs, scratch.live
    for at in vectors(0, size):
        store(out, at, lowest + max(weight * table.cap, 0))
    stages = STAGES if table.reach == METRIC and weight > 0 else 1
    for stage in range(1, stages + 1):
        limit, count = lowest + abs(weight * table.cap) * stage / stages, 0
        for word in range(0, n_labels, 64):
            bits = 0
            for at in vectors(word, min(word + 64, n_labels)):
                below = minimum(limit, load(out, at)) if stages > 1 else limit
                bits |= lanes_below(load(given, WINDOW + at), below) << (at - word)
            while bits:
                live[np.uint64(count)], bits, count = word + lowest_bit(bits), bits & (bits - 1), count + 1
        for at in range(0, size if count else 0, 2 * LANES):
            # Two vectors at a time, since one would wait for each minimum. An odd last one is done twice.
            beside = min(at + LANES, (size - 1) // LANES * LANES)
            one, two = load(out, at), load(out, beside)
            for turn in few(0, count):
                label = np.uint32(live[turn])
                row, cost = table.start + label * table.length, given[np.uint64(WINDOW + label)]
                one = minimum(one, load(costs.entries, row + at) * weight + cost)
                two = minimum(two, load(costs.entries, row + beside) * weight + cost)
            store(out, at, one)
            store(out, beside, two)


@inline
def _count_below(given: np.ndarray, size: int, limit: Any) -> int:
    count = 0
    for at in vectors(WINDOW, WINDOW + size):
        count += bit_count(lanes_below(load(given, at), limit))
    return count


@subroutine
def _along_diagonals(
    costs: Costs, table: Any, weight: float, scratch: Scratch, size: int, jump: Any, out: np.ndarray
) -> None:
    """Each stage in turn carries the costs from one of two buffers to the other."""
    stages, source, target = scratch.stages, len(scratch.belief), 3 * len(scratch.belief)
    for at in vectors(0, size):
        store(stages, source + at, load(scratch.costs, WINDOW + at))
    first = np.int64(table.first_diagonal)
    while first < table.first_diagonal + table.n_diagonals:
        last = costs.diagonals[first, 2]
        for at in range(0, size, 2 * LANES):
            beside, one, two = min(at + LANES, (size - 1) // LANES * LANES), jump, jump
            for diagonal in few(first, last):
                origin, row = source + costs.diagonals[diagonal, 0], costs.diagonals[diagonal, 1]
                one = minimum(one, load(costs.entries, row + at) * weight + load(stages, origin + at))
                two = minimum(two, load(costs.entries, row + beside) * weight + load(stages, origin + beside))
            store(stages, target + at, one)
            store(stages, target + beside, two)
        first, source, target = last, target, source
    for at in vectors(0, size):
        store(out, at, load(stages, source + at))


@inline
def _send(wiring: Wiring, costs: Costs, scratch: Scratch, node: int, link: int, message: np.ndarray) -> float:
    """Eq. 4.8 from the share of the belief, less what came along this edge. Returns what it subtracted."""
    n_labels, table, weight = costs.n_labels[node], table_of(wiring, costs, link, 0), wiring.weight[link]
    lowest = splat(message, FAR)
    for at in vectors(0, n_labels):
        cost = load(scratch.belief, at) - load(message, at)
        store(scratch.costs, WINDOW + at, cost)
        lowest = minimum(lowest, cost)
    lowest = least_lane(lowest)
    size = np.int64(n_labels if costs.vectors else costs.n_labels[wiring.other[link]])
    if table.reach >= 0 and weight > 0:
        _through_window(table, weight, scratch.costs, size, lowest, message)
        return first_lane(lowest)
    jump = lowest + weight * table.cap
    if weight > 0 and table.n_diagonals and _count_below(scratch.costs, size, jump) > table.n_diagonals:
        _along_diagonals(costs, table, weight, scratch, size, jump, message)
    elif table.reach in (ROWS, METRIC) or (weight < 0 and table.cap != table.unit):
        _through_rows(costs, table, weight, scratch, (np.int64(n_labels), size), lowest, message)
    else:
        unit, truncation = weight * table.unit, table.cap / table.unit
        convolve_form(table.power, unit, truncation, scratch.costs[WINDOW:], message, size, scratch.work)
        for label in range(size, -(-size // LANES) * LANES):
            message[label] = message[0]
    lowest = _least(message, 0, size)
    for at in vectors(0, size):
        store(message, at, load(message, at) - lowest)
    return first_lane(lowest)


@kernel
def long_pass(
    wiring: Wiring, costs: Costs, messages: np.ndarray, scratch: Scratch, sweep: Sweep, start: int, stop: int
) -> tuple[float, float]:
    return _pass(wiring, costs, messages, scratch, sweep, start, stop)


@subroutine
def _pass(
    wiring: Wiring, costs: Costs, messages: np.ndarray, scratch: Scratch, sweep: Sweep, start: int, stop: int
) -> tuple[float, float]:
    """Apart from its kernel, so that its slices count no references."""
    outward, proves, _, labels, margins, strong = sweep
    belief, bound, magnitude = scratch.belief, 0.0, 0.0
    soon = (AHEAD if outward else -AHEAD) * LANES
    for turn in range(start, stop):
        node = np.uint32(turn if outward else start + stop - 1 - turn)
        first, middle, last = ends_of(wiring, node)
        place, size = place_of(costs, node), costs.n_labels[node]
        lowest, chosen = splat(belief, np.inf), splat(belief, 0)
        for at in vectors(0, size):
            prefetch(costs.unary, place + at + soon)
            total = load(costs.unary, place + at)
            for link in few(middle, last):
                total = total + load(messages, wiring.slot[link] * LANES + at)
            if len(labels):
                scores = decode(wiring, costs, node, labels, total, at)
                chosen = if_less(scores, lowest, lane_numbers(belief) + at, chosen)
                lowest = minimum(scores, lowest)
            for link in few(first, middle):
                total = total + load(messages, wiring.slot[link] * LANES + at)
            store(belief, at, total)
        if len(labels):
            labels[node] = first_lane(least_lane(if_less(least_lane(lowest), lowest, FAR, chosen)))
            if len(margins):
                margins[node] = margin(wiring, costs, belief, node, labels[node], strong)
        floor, share = _least(belief, 0, size), share_of(wiring, sweep, node)
        for at in vectors(0, size):
            store(belief, at, (load(belief, at) - floor) * share)
        bound, magnitude = bound + first_lane(floor), magnitude + first_lane(floor)
        for link in few(middle, last) if outward else few(first, middle):
            for at in vectors(0, size):
                prefetch(messages, wiring.slot[link] * LANES + at + soon)
            subtracted = _send(wiring, costs, scratch, node, link, messages[wiring.slot[link] * LANES :])
            bound, magnitude = bound + subtracted, magnitude + abs(subtracted)
    return (bound, magnitude) if proves else (0.0, 0.0)


@kernel
def is_metric(entries: np.ndarray, size: int) -> bool:
    """Whether a flat, square table has 0 for equal labels and no entry that a detour undercuts."""
    fits = True
    for a in range(size):
        fits &= entries[a * size + a] == 0
        for via in range(size if fits else 0):
            for b in range(size):
                detour = entries[a * size + via] + entries[np.uint64(via * size + b)]
                fits &= entries[np.uint64(a * size + b)] <= detour
    return fits

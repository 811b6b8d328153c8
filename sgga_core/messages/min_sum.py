"""A min-sum message through a table, for any label counts, 16 labels at a time (eq. 4.8):

    out[b] = min over a of given[a] + weight * table[a, b]

TRW-S's long pass and BP both send theirs here. No entry of a table is below 0 or above its cap. So no entry
of a message is above the *jump*, the least of `given` + weight * cap, and a label that itself costs more than
the jump has no say. Every method below uses that.
"""

from typing import Any, NamedTuple

import numpy as np

from sgga_core.messages.convolution import convolve_form
from sgga_core.messages.table_plans import METRIC, REPELLING, WIDE_FORM, WINDOW, Tables
from sgga_core.model.forms import QUADRATIC
from sgga_core.runtime import lanes
from sgga_core.runtime.jit import inline, subroutine
from sgga_core.runtime.lanes import (
    LANES,
    bit_count,
    first_lane,
    if_less,
    lanes_below,
    least_lane,
    load,
    lowest_bit,
    minimum,
    splat,
    store,
)
from sgga_core.runtime.short_loops import few, unsigned, vectors

FAR = 1e30  # the cost of a label that a node lacks. Unlike inf, it can be subtracted from itself.
METRIC_ROUNDS = 2  # in which a metric's rows are tried, cheapest first: more skip more rows, at a scan each
FEW_ROWS = 12  # to try them all is quicker than to find those that have a say
WORD = 64  # bits, one for each label


class Scratch(NamedTuple):
    """Room to send one message. L is the greatest label count, rounded up to whole vectors."""

    given: np.ndarray  # (L + WINDOW,): the caller fills whole vectors, with FAR after the last label
    with_margin: np.ndarray  # the same memory, after WINDOW more entries that hold FAR
    live: np.ndarray  # (L,) int64: the labels that have a say
    stages: np.ndarray  # (5L,): two buffers for `_along_diagonals`, with a margin of L on each side of both
    envelope: np.ndarray  # (3L,) float64: for `convolve_form`


def new_scratch(max_labels: int, dtype: Any) -> Scratch:
    length = -(-max_labels // LANES) * LANES
    with_margin = lanes.empty(length + 2 * WINDOW, dtype)
    with_margin[:] = FAR
    return Scratch(
        given=with_margin[WINDOW:],
        with_margin=with_margin,
        live=np.zeros(length, np.int64),
        stages=lanes.zeros(5 * length, dtype),
        envelope=np.empty(3 * length),
    )


@inline
def whole_vectors(count: int) -> int:
    """`count`, rounded up to a multiple of LANES."""
    return (count + LANES - 1) & -LANES


@inline
def through_window(
    view: Any, reach: int, weight: float, scratch: Scratch, sizes: tuple[int, int], lowest: Any, out: Any
) -> None:
    """The message through a WINDOWED table, less `lowest`: try each distance up to the reach.

    sizes: the label counts of the sender and the receiver. lowest: the least of `given`, in every lane.
    """
    n_from, n_to = sizes
    given = scratch.given
    jump = lowest + weight * view.cap
    rim = whole_vectors(reach)
    for at in vectors(whole_vectors(n_from), n_to + rim):  # a larger node may have left its costs here
        store(given, at, splat(given, FAR))

    if reach == 0:  # Potts
        for at in vectors(0, n_to):
            store(out, at, minimum(jump, load(given, at)) - lowest)
        return

    # Only the vectors within reach of a label that has a say need the window.
    first = 0
    last = whole_vectors(n_from) - LANES
    while first < last and not lanes_below(load(given, first), jump):
        first += LANES
    while last > first and not lanes_below(load(given, last), jump):
        last -= LANES

    unit = first_lane(splat(lowest, weight * view.unit))  # in the precision of the lanes
    bend = unit + unit if view.power == QUADRATIC else unit - unit  # the table's second difference
    for at in vectors(0, n_to):
        best = jump
        if first - rim <= at <= last + rim:
            best = minimum(jump, load(given, at))
            penalty = unit
            rise = unit
            for turn in few(0, reach):
                distance = np.int64(turn) + 1
                below = load(scratch.with_margin, WINDOW + at - distance)
                above = load(scratch.with_margin, WINDOW + at + distance)
                best = minimum(best, minimum(below, above) + penalty)
                rise += bend
                penalty += rise
        store(out, at, best - lowest)


@inline
def through_table(
    tables: Tables,
    number: int,
    weight: float,
    scratch: Scratch,
    sizes: tuple[int, int],
    lowest: Any,
    out: Any,
) -> None:
    """The message through view `number`, whatever it is like. The rest is as for `through_window`."""
    view = tables.views[number]
    plan = tables.plans[number]
    n_from, n_to = sizes
    jump = lowest + weight * view.cap
    has_diagonals = plan.n_diagonals > 0 and n_from == n_to == plan.n_rows
    if n_from <= FEW_ROWS and n_to <= LANES:
        best = jump
        for label in few(0, n_from):
            row = load(tables.entries, view.start + np.int64(label) * view.stride)
            best = minimum(best, row * weight + scratch.given[label])
        store(out, 0, best)
    elif has_diagonals and _count_below(scratch.given, n_from, jump) > plan.n_diagonals:
        _along_diagonals(tables, plan, weight, scratch, jump, out)
    elif plan.method == REPELLING and n_from == n_to:
        _through_repelling(scratch.given, n_to, lowest, jump, out)
    elif plan.method == WIDE_FORM and n_from == n_to:
        store(out, whole_vectors(n_to) - LANES, jump)  # for the spare lanes
        truncation = view.cap / view.unit
        convolve_form(view.power, weight * view.unit, truncation, scratch.given, out, n_to, scratch.envelope)
    else:
        n_rounds = METRIC_ROUNDS if plan.method == METRIC and n_from <= n_to else 1
        _through_rows(view, tables.entries, weight, scratch, sizes, lowest, n_rounds, out)


@inline
def _count_below(given: np.ndarray, size: int, limit: Any) -> int:
    count = 0
    for at in vectors(0, size):
        count += bit_count(lanes_below(load(given, at), limit))
    return count


@inline
def _through_repelling(given: np.ndarray, size: int, lowest: Any, jump: Any, out: np.ndarray) -> None:
    """Every label is reached from a cheapest one for nothing, unless it is itself the only cheapest."""
    n_cheapest = 0
    second = jump
    for at in vectors(0, size):
        costs = load(given, at)
        n_cheapest += LANES - bit_count(lanes_below(lowest, costs))
        second = minimum(second, if_less(lowest, costs, costs, FAR))
    into_cheapest = least_lane(second) if n_cheapest == 1 else lowest
    for at in vectors(0, size):
        store(out, at, if_less(lowest, load(given, at), lowest, into_cheapest))


@inline
def _through_rows(
    view: Any,
    entries: np.ndarray,
    weight: float,
    scratch: Scratch,
    sizes: tuple[int, int],
    lowest: Any,
    n_rounds: int,
    out: np.ndarray,
) -> None:
    """Try the row of each label that has a say.

    Under a metric, a label has none if it is itself reached more cheaply from another. So there the cheapest
    labels go first, and each later round leaves out those that `out` has undercut.
    """
    n_from, n_to = sizes
    given = scratch.given
    for at in vectors(0, n_to):
        store(out, at, lowest + weight * view.cap)
    for done in few(0, n_rounds):
        limit = lowest + weight * view.cap * (np.int64(done) + 1) / n_rounds
        n_live = 0
        for word in range(0, n_from, WORD):
            bits = 0
            for at in vectors(word, min(word + WORD, n_from)):
                own_limit = minimum(limit, load(out, at)) if n_rounds > 1 else limit
                bits |= lanes_below(load(given, at), own_limit) << (at - word)
            while bits:
                scratch.live[unsigned(n_live)] = word + lowest_bit(bits)
                n_live += 1
                bits &= bits - 1

        # Two vectors at a time, since one would wait for each minimum. An odd last one is done twice.
        for at in range(0, n_to if n_live else 0, 2 * LANES):
            beside = min(at + LANES, whole_vectors(n_to) - LANES)
            one = load(out, at)
            two = load(out, beside)
            for turn in few(0, n_live):
                label = scratch.live[turn]
                row = view.start + label * view.stride
                cost = given[unsigned(label)]
                one = minimum(one, load(entries, row + at) * weight + cost)
                two = minimum(two, load(entries, row + beside) * weight + cost)
            store(out, at, one)
            store(out, beside, two)


@subroutine
def _along_diagonals(
    tables: Tables, plan: Any, weight: float, scratch: Scratch, jump: Any, out: np.ndarray
) -> None:
    """Each stage in turn carries the costs from one of two buffers to the other."""
    size = plan.n_rows
    stages = scratch.stages
    costs = tables.diagonal_costs
    source = len(scratch.live)
    target = 3 * len(scratch.live)
    for at in vectors(0, size):
        store(stages, source + at, load(scratch.given, at))
    first = np.int64(plan.first_diagonal)
    while first < plan.first_diagonal + plan.n_diagonals:
        stage_end = tables.diagonals[first, 2]
        for at in range(0, size, 2 * LANES):  # two vectors at a time, as in `_through_rows`
            beside = min(at + LANES, whole_vectors(size) - LANES)
            one = jump
            two = jump
            for diagonal in few(first, stage_end):
                origin = source + tables.diagonals[diagonal, 0]
                row = tables.diagonals[diagonal, 1]
                one = minimum(one, load(costs, row + at) * weight + load(stages, origin + at))
                two = minimum(two, load(costs, row + beside) * weight + load(stages, origin + beside))
            store(stages, target + at, one)
            store(stages, target + beside, two)
        first = stage_end
        source, target = target, source
    for at in vectors(0, size):
        store(out, at, load(stages, source + at))

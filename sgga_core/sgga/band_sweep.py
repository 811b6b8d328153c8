"""A sweep's three stages (the thesis's section 4.2.2), on 16 lines at once. `bands.py` explains the layout.

`trees.py` has the same stages in plain loops, and is the one to read first. Here each value is a vector with
one lane for each line, and an index such as `at` or `slot` names the first of 16 consecutive entries.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sgga_core.model.forms import GENERAL, QUADRATIC
from sgga_core.model.lattice import Offset
from sgga_core.runtime.jit import inline, kernel, subroutine
from sgga_core.runtime.lanes import (
    LANES,
    differ,
    gather,
    if_less,
    lane_numbers,
    load,
    minimum,
    prefetch,
    splat,
    store,
)
from sgga_core.runtime.short_loops import unsigned
from sgga_core.sgga.band_edges import (
    SHORT_REACH,
    Form,
    Pairwise,
    add_fixed_end,
    send_message,
    shared_table,
    table_entry,
)

MARGIN = 2  # empty positions at each end of a line, and so the longest edge that a grid may have
AHEAD = 2  # positions by which memory is asked for before it is needed
TO_NEIGHBOUR, TO_EDGE, IS_LOWER = range(3)  # the columns of `Lines.links`
# About the operations that a sweep spends on one lane: for each term of a pixel (its own, and each
# edge's), and for each cost that it reads or compares. They are fitted to the times of whole runs.
TERM_WORK = 2.5
COST_WORK = 0.15
ENVELOPE_COSTS = 200  # what one label of a scalar lower envelope is worth, in such costs


class Lines(NamedTuple):
    """One family of lines. The arrays of costs and labels are flat views of the shapes given here."""

    length: int  # of a line, margins included
    unary: np.ndarray  # [step, position, label, lane]
    labels: np.ndarray  # [step, position, lane]
    weights: np.ndarray  # [offset, step, position, lane], at each edge's lower pixel; 0 for no edge
    tables: np.ndarray  # like `weights`: each edge's entry of `BandEdges.tables`; or empty
    kept: np.ndarray  # like `weights`, with 0 for the cross edges that this sweep drops
    # (steps, cross links, 3): what to add to a pixel's index to find the neighbour in `labels`, and the edge
    # in `weights`; and whether the pixel is the edge's lower one
    links: np.ndarray
    to_next: int  # what to add to a pixel's index to find its edge to the next pixel of the line
    to_next_but_one: int  # likewise, if the lines have such edges
    guide: np.ndarray  # [cross link, step, position, label, lane]: guided SGGA's messages; or empty
    neighbour_steps: np.ndarray  # how many steps away the lines lie that a line has edges to, and 0


class Scratch(NamedTuple):
    cumulative: np.ndarray  # [position, state, lane]. A state is a label, or on a ladder a pair of labels.
    costs: np.ndarray  # [label, lane]: of one position
    padded: np.ndarray  # from `padded_costs`
    envelope: np.ndarray  # (3L,) float64


@kernel
def sweep_chains(
    pairwise: Pairwise, lines: Lines, scratch: Scratch, steps: np.ndarray, keep_ties: bool, stale: np.ndarray
) -> None:
    """Minimise the lines of these steps in turn.

    stale: (steps,) bool. Other steps are skipped: nothing next to their lines changed since their last turn.
    keep_ties: a pixel keeps its label unless another is cheaper. Otherwise the lowest label wins a tie.
    """
    for step in steps:
        if stale[step] and _minimise_chains(pairwise, lines, scratch, step, keep_ties):
            _mark_neighbours(lines, stale, step)
        stale[step] = False


@subroutine
def _minimise_chains(pairwise: Pairwise, lines: Lines, scratch: Scratch, step: int, keep_ties: bool) -> bool:
    """Give one step's 16 lines their best labels. Returns whether any label changed."""
    n_labels = pairwise.n_labels
    cumulative = scratch.cumulative
    costs = scratch.costs
    origin = step * lines.length * LANES
    row = n_labels * LANES
    zero = splat(costs, 0)

    # Stages 1 and 2. A position's row of `cumulative` holds the message into it, and then C(x_i) of eq. 4.8.
    for label in range(n_labels):
        store(cumulative, MARGIN * row + label * LANES, zero)
    for position in range(MARGIN, lines.length - MARGIN):
        at = origin + position * LANES
        _condition(pairwise, lines, step, at, costs)
        lowest = splat(costs, np.inf)
        for label in range(n_labels):
            cost = load(costs, label * LANES) + load(cumulative, position * row + label * LANES)
            store(cumulative, position * row + label * LANES, cost)
            store(scratch.padded, (pairwise.form.reach + label) * LANES, cost)
            lowest = minimum(lowest, cost)
        edge = at + lines.to_next
        message = cumulative[unsigned((position + 1) * row) :]
        send_message(
            pairwise, lines.weights, lines.tables, edge, scratch.padded, lowest, message, scratch.envelope
        )

    # Stage 3. There are no back-pointers: finding one argmin again is cheaper than storing them all.
    chosen = zero  # the last pixel's edge onward has weight 0, so any label will do
    changed = False
    for position in range(lines.length - MARGIN - 1, MARGIN - 1, -1):
        at = origin + position * LANES
        edge = at + lines.to_next
        weight = load(lines.weights, edge)
        add_fixed_end(pairwise, weight, lines.tables, edge, True, chosen, cumulative, position * row, costs)
        current = load(lines.labels, at)
        chosen = _cheapest_label(costs, n_labels, current, keep_ties)
        changed |= differ(chosen, current)
        store(lines.labels, at, chosen)
    return changed


@inline
def _condition(pairwise: Pairwise, lines: Lines, step: int, at: int, out: np.ndarray) -> None:
    """Stage 1 (eq. 4.6): the pixels' own costs, plus those of their kept cross edges."""
    n_labels = pairwise.n_labels
    zero = splat(out, 0)
    for label in range(n_labels):
        prefetch(lines.unary, (at + AHEAD * LANES) * n_labels + label * LANES)
        store(out, label * LANES, load(lines.unary, at * n_labels + label * LANES))
    for link in range(lines.links.shape[1]):
        edge = at + lines.links[step, link, TO_EDGE]
        weight = load(lines.kept, edge)
        if differ(weight, zero):
            fixed = load(lines.labels, at + lines.links[step, link, TO_NEIGHBOUR])
            is_lower = lines.links[step, link, IS_LOWER] == 1
            add_fixed_end(pairwise, weight, lines.tables, edge, is_lower, fixed, out, 0, out)
        if len(lines.guide):
            is_dropped = if_less(weight, 0, 0, if_less(zero, weight, 0, 1))  # 1 where the weight is 0
            first = (link * len(lines.labels) + at) * n_labels
            for label in range(n_labels):
                prefetch(lines.guide, first + (AHEAD * n_labels + label) * LANES)
                message = load(lines.guide, first + label * LANES)
                store(out, label * LANES, load(out, label * LANES) + is_dropped * message)


@inline
def _cheapest_label(costs: np.ndarray, n_labels: int, current: Any, keep_ties: bool) -> Any:
    lowest = load(costs, 0)
    chosen = splat(costs, 0)
    candidate = chosen
    for label in range(1, n_labels):
        candidate = candidate + 1
        cost = load(costs, label * LANES)
        chosen = if_less(cost, lowest, candidate, chosen)
        lowest = minimum(cost, lowest)
    if keep_ties and differ(chosen, current):
        current_cost = gather(costs, 0, current * LANES + lane_numbers(costs))
        return if_less(lowest, current_cost, chosen, current)
    return chosen


@inline
def _mark_neighbours(lines: Lines, stale: np.ndarray, step: int) -> None:
    for shift in lines.neighbour_steps:
        stale[(step + shift) % len(stale)] = True


@kernel
def sweep_ladders(
    pairwise: Pairwise, lines: Lines, scratch: Scratch, steps: np.ndarray, keep_ties: bool, stale: np.ndarray
) -> None:
    """`sweep_chains` for *ladders*: lines whose pixels also touch the next but one, as in deconvolution.

    A ladder has cycles, but it is a chain of the pairs (x_{i-1}, x_i), so those are its states. This is a
    kernel of its own so that the usual grid does not wait for it to compile.
    """
    for step in steps:
        if stale[step]:
            _accumulate_ladders(pairwise, lines, scratch, step)
            if _label_ladders(pairwise, lines, scratch, step, keep_ties):
                _mark_neighbours(lines, stale, step)
        stale[step] = False


@subroutine
def _accumulate_ladders(pairwise: Pairwise, lines: Lines, scratch: Scratch, step: int) -> None:
    """Stages 1 and 2. With the labels a, b and c at the positions i - 2, i - 1 and i:

    C_i(b, c) = own(c) + near(b, c) + min over a of (C_{i-1}(a, b) + far(a, c)).
    """
    n_labels = pairwise.n_labels
    cumulative = scratch.cumulative
    far_costs = scratch.padded  # far(a, c) for one c
    row = n_labels * n_labels * LANES
    zero = splat(cumulative, 0)
    for state in range(n_labels * n_labels):
        store(cumulative, (MARGIN - 1) * row + state * LANES, zero)

    last_lowest = zero  # is taken off the next position's costs, which would otherwise use up the precision
    # One position of the margin is included, so that every pixel is the first of some pair.
    for position in range(MARGIN, lines.length - MARGIN + 1):
        at = (step * lines.length + position) * LANES
        is_pixel = position < lines.length - MARGIN
        if is_pixel:
            _condition(pairwise, lines, step, at, scratch.costs)
        near = at - LANES + lines.to_next
        near_table = load(lines.tables, near)
        near_shared = shared_table(near_table)
        far = at - 2 * LANES + lines.to_next_but_one
        far_table = load(lines.tables, far)
        far_shared = shared_table(far_table)

        previous = (position - 1) * row
        lowest = splat(cumulative, np.inf)
        for c in range(n_labels):
            own = (load(scratch.costs, c * LANES) if is_pixel else zero) - last_lowest
            for a in range(n_labels):
                entry = table_entry(pairwise, far_table, far_shared, a * n_labels + c)
                store(far_costs, a * LANES, load(lines.weights, far) * entry)
            for b in range(n_labels):
                best = splat(cumulative, np.inf)
                for a in range(n_labels):
                    before = load(cumulative, previous + (a * n_labels + b) * LANES)
                    best = minimum(best, before + load(far_costs, a * LANES))
                entry = table_entry(pairwise, near_table, near_shared, b * n_labels + c)
                cost = best + load(lines.weights, near) * entry + own
                store(cumulative, position * row + (b * n_labels + c) * LANES, cost)
                lowest = minimum(lowest, cost)
        last_lowest = lowest


@subroutine
def _label_ladders(pairwise: Pairwise, lines: Lines, scratch: Scratch, step: int, keep_ties: bool) -> bool:
    """Stage 3: each pixel's cheapest label a, given the next two, b and c. Returns whether any changed."""
    n_labels = pairwise.n_labels
    costs = scratch.costs
    row = n_labels * n_labels * LANES
    b = splat(costs, 0)
    c = splat(costs, 0)
    changed = False
    for position in range(lines.length - MARGIN - 1, MARGIN - 1, -1):
        at = (step * lines.length + position) * LANES
        column = b * LANES + lane_numbers(costs)
        for a in range(n_labels):
            states = (position + 1) * row + a * n_labels * LANES
            store(costs, a * LANES, gather(scratch.cumulative, states, column))
        far = at + lines.to_next_but_one
        add_fixed_end(pairwise, load(lines.weights, far), lines.tables, far, True, c, costs, 0, costs)
        current = load(lines.labels, at)
        chosen = _cheapest_label(costs, n_labels, current, keep_ties)
        changed |= differ(chosen, current)
        store(lines.labels, at, chosen)
        c = b
        b = chosen
    return changed


def pixel_work(n_labels: int, form: Form, offsets: Sequence[Offset]) -> float:
    """About the operations that a sweep spends on one pixel of a grid with edges along these offsets."""
    if (0, 2) in offsets or (2, 0) in offsets:
        tried = 2 * n_labels**2  # costs for each entry of a message
    elif form.power == GENERAL:
        tried = n_labels
    elif form.power == QUADRATIC and form.truncation > (SHORT_REACH + 1) ** 2:
        tried = form.reach or ENVELOPE_COSTS
    else:
        tried = SHORT_REACH
    n_terms = 1 + 2 * len(offsets)
    return TERM_WORK * n_terms + COST_WORK * n_labels * (n_terms + tried)

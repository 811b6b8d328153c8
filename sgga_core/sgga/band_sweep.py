"""One sweep of exact scanline steps (section 4.2.2), on 16 lines at once.

The grid is cut into bands of `depth` lines, a band to a lane, and step r minimises line r of every
band. Arrays are flat views of [step, position, lane], with a margin of empty positions around each
line. A neighbour in the next band is then one element further on, and where that wraps round the
lanes, the edge does not exist and has weight 0.
"""

from typing import Any, NamedTuple

import numpy as np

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
from sgga_core.sgga.lane_forms import (
    Edge,
    Pairwise,
    add_fixed_end,
    cheapest_label,
    lane_convolve,
    shared_table,
    table_entry,
)

MARGIN = 2  # also the longest edge that a line may have


class Lines(NamedTuple):
    length: int  # margins included
    unary: np.ndarray  # [step, position, label, lane]
    labels: np.ndarray
    weights: np.ndarray  # [offset, step, position, lane], at each edge's lower pixel
    tables: np.ndarray  # like weights
    kept: np.ndarray  # like weights, with 0 for the edges that this sweep drops
    # [step, cross link, 3]: from a position to the neighbour, and to the edge; whether it is the lower pixel
    links: np.ndarray
    near: int  # from a position to the edge that leads to the next one
    far: int  # likewise, to the next but one
    guide: np.ndarray  # [cross link, step, position, label, lane], or empty
    beside: np.ndarray  # how many steps away a line's neighbours lie


class Scratch(NamedTuple):
    cumulative: np.ndarray  # [position, state, lane]
    node: np.ndarray  # [label, lane]
    padded: np.ndarray  # see `convolve_buffers`
    work: np.ndarray


@inline
def _condition(pairwise: Pairwise, lines: Lines, step: int, at: int, out: np.ndarray) -> None:
    """Eq. 4.6: the unary, plus each kept cross edge's cost, plus each dropped one's guiding message."""
    n_labels, zero = pairwise.n_labels, splat(out, 0)
    for label in range(n_labels):
        prefetch(lines.unary, (at + 2 * LANES) * n_labels + label * LANES)
        store(out, label * LANES, load(lines.unary, at * n_labels + label * LANES))
    for link in range(lines.links.shape[1]):
        edge = at + lines.links[step, link, 1]
        weight = load(lines.kept, edge)
        if differ(weight, zero):
            table = load(lines.tables, edge) if pairwise.power == 0 else zero
            fixed = load(lines.labels, at + lines.links[step, link, 0])
            add_fixed_end(pairwise, weight, table, lines.links[step, link, 2] == 1, fixed, out, 0, out)
        if len(lines.guide):
            dropped = if_less(weight, 0, 0, if_less(zero, weight, 0, 1))
            first = (link * len(lines.labels) + at) * n_labels
            for label in range(n_labels):
                prefetch(lines.guide, first + (2 * n_labels + label) * LANES)
                message = load(lines.guide, first + label * LANES)
                store(out, label * LANES, load(out, label * LANES) + dropped * message)


@inline
def _choose(costs: np.ndarray, n_labels: int, current: Any, settle: bool) -> Any:
    """The cheapest label. To settle, a tie keeps the current one, so that a line moves only to gain."""
    chosen, lowest = cheapest_label(costs, 0, n_labels)
    if settle and differ(chosen, current):
        return if_less(lowest, gather(costs, 0, current * LANES + lane_numbers(costs)), chosen, current)
    return chosen


@inline
def _mark_neighbours(lines: Lines, stale: np.ndarray, step: int) -> None:
    for shift in lines.beside:
        stale[(step + shift) % len(stale)] = True


@subroutine
def _minimise_chains(pairwise: Pairwise, lines: Lines, scratch: Scratch, step: int, settle: bool) -> bool:
    n_labels, cumulative, node = pairwise.n_labels, scratch.cumulative, scratch.node
    origin, row, zero = step * lines.length * LANES, n_labels * LANES, splat(node, 0)
    # Row i of `cumulative` holds the message into position i, and then C(x_i) of eq. 4.8.
    for label in range(n_labels):
        store(cumulative, MARGIN * row + label * LANES, zero)
    for position in range(MARGIN, lines.length - MARGIN):
        at, lowest = origin + position * LANES, splat(node, np.inf)
        _condition(pairwise, lines, step, at, node)
        for label in range(n_labels):
            cost = load(node, label * LANES) + load(cumulative, position * row + label * LANES)
            store(cumulative, position * row + label * LANES, cost)
            store(scratch.padded, (pairwise.reach + label) * LANES, cost)
            lowest = minimum(lowest, cost)
        edge, to = Edge(lines.weights, lines.tables, at + lines.near, True), (position + 1) * row
        lane_convolve(pairwise, edge, scratch.padded, 0, lowest, cumulative, to, scratch.work)
    # There are no back-pointers: finding each argmin again is cheaper than storing them all.
    following, changed = zero, False
    for position in range(lines.length - MARGIN - 1, MARGIN - 1, -1):
        at = origin + position * LANES
        weight, current = load(lines.weights, at + lines.near), load(lines.labels, at)
        table = load(lines.tables, at + lines.near) if pairwise.power == 0 else zero
        add_fixed_end(pairwise, weight, table, True, following, cumulative, position * row, node)
        following = _choose(node, n_labels, current, settle)
        changed |= differ(following, current)
        store(lines.labels, at, following)
    return changed


@subroutine
def _minimise_ladders(pairwise: Pairwise, lines: Lines, scratch: Scratch, step: int, settle: bool) -> bool:
    """For lines whose pixels also touch the next but one: the state is the pair (x_{i-1}, x_i)."""
    size, cumulative, node, skips = pairwise.n_labels, scratch.cumulative, scratch.node, scratch.padded
    origin, row, zero = step * lines.length * LANES, size * size * LANES, splat(node, 0)
    for state in range(size * size):
        store(cumulative, (MARGIN - 1) * row + state * LANES, zero)
    floor = zero
    # The first margin position after the line is included: its states hold the line's last label alone.
    for position in range(MARGIN, lines.length - 1):
        at, before, lowest = origin + position * LANES, (position - 1) * row, splat(node, np.inf)
        if position < lines.length - MARGIN:
            _condition(pairwise, lines, step, at, node)
        near, far = at - LANES + lines.near, at - 2 * LANES + lines.far
        near_table, far_table = load(lines.tables, near), load(lines.tables, far)
        near_shared, far_shared = shared_table(near_table), shared_table(far_table)
        for c in range(size):
            own = load(node, c * LANES) - floor if position < lines.length - MARGIN else zero - floor
            for a in range(size):
                skip = table_entry(pairwise, far_table, far_shared, a * size + c)
                store(skips, a * LANES, load(lines.weights, far) * skip)
            for b in range(size):
                best = splat(node, np.inf)
                for a in range(size):
                    best = minimum(
                        best, load(cumulative, before + (a * size + b) * LANES) + load(skips, a * LANES)
                    )
                link = load(lines.weights, near) * table_entry(
                    pairwise, near_table, near_shared, b * size + c
                )
                store(cumulative, position * row + (b * size + c) * LANES, best + link + own)
                lowest = minimum(lowest, best + link + own)
        floor = lowest
    second, third, changed = zero, zero, False
    for position in range(lines.length - MARGIN - 1, MARGIN - 1, -1):
        at = origin + position * LANES
        states, current = second * LANES + lane_numbers(node), load(lines.labels, at)
        for a in range(size):
            store(node, a * LANES, gather(cumulative, (position + 1) * row + a * size * LANES, states))
        weight, table = load(lines.weights, at + lines.far), load(lines.tables, at + lines.far)
        add_fixed_end(pairwise, weight, table, True, third, node, 0, node)
        second, third = _choose(node, size, current, settle), second
        changed |= differ(second, current)
        store(lines.labels, at, second)
    return changed


@kernel
def sweep_chains(
    pairwise: Pairwise, lines: Lines, scratch: Scratch, steps: np.ndarray, settle: bool, stale: np.ndarray
) -> None:
    """Minimise the stale steps' lines in turn. A line that changes makes its neighbours stale."""
    for step in steps:
        if stale[step] and _minimise_chains(pairwise, lines, scratch, step, settle):
            _mark_neighbours(lines, stale, step)
        stale[step] = False


@kernel
def sweep_ladders(
    pairwise: Pairwise, lines: Lines, scratch: Scratch, steps: np.ndarray, settle: bool, stale: np.ndarray
) -> None:
    """A kernel of its own, so that the usual grid does not wait for the ladders to compile."""
    for step in steps:
        if stale[step] and _minimise_ladders(pairwise, lines, scratch, step, settle):
            _mark_neighbours(lines, stale, step)
        stale[step] = False

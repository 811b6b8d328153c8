"""Half an iteration of sequential message passing on a grid, 16 pixels at once.

A strip is 16 consecutive rows, a row to a lane, each `skew` pixels behind the row above. The pixels
of one tick then share no edge, and the result is exactly that of visiting them in raster order.

A pixel stores one message for each offset: the one from the neighbour that the coming pass reaches
later. The message from the earlier neighbour is fresh and travels through a small ring buffer, or
between strips through `carry`. It replaces the stored one, ready for the pass in the other direction.
"""

from typing import Any, NamedTuple

import numpy as np

from sgga_core.kernels.jit import inline, kernel
from sgga_core.kernels.lane_forms import Edge, Pairwise, add_fixed_end, cheapest_label, lane_convolve
from sgga_core.kernels.lanes import LANES, if_less, lane_numbers, load, minimum, prefetch, splat, store, total


class Wave(NamedTuple):
    """Arrays are flat. A cell is one tick of one strip."""

    strips: int
    ticks: int
    skew: int
    drop: np.ndarray  # (offsets,): how many rows down each offset goes
    lag: np.ndarray  # (offsets,): how many ticks later its far end is reached
    unary: np.ndarray  # [cell, label, lane]
    messages: np.ndarray  # [cell, offset, label, lane]
    share: np.ndarray  # [cell, lane]: the part of a belief that each message gets, Kolmogorov's gamma
    weights: np.ndarray  # [cell, to the later or the earlier pixel, offset, lane]
    tables: np.ndarray  # like weights
    labels: np.ndarray  # [cell, lane]


class Transit(NamedTuple):
    """Fresh messages. Behind each one's rows is one more, with the sender's label."""

    slots: int  # a power of two above every lag
    ring: np.ndarray  # a spare vector, then [offset, slot, row, lane], then another
    carry: np.ndarray  # a spare vector, then [tick, row, lane that leaves the strip] for each offset
    carry_start: np.ndarray  # (offsets,)
    belief: np.ndarray  # [label, lane]
    padded: np.ndarray  # [offset, row, lane]: what each message minimises over; see `convolve_buffers`
    lowest: np.ndarray  # [offset, lane]: the least of those
    work: np.ndarray


class Source(NamedTuple):
    """Where a fresh message lies."""

    in_ring: int
    in_carry: int
    drop: int
    inside: Any  # negative in the lanes whose sender is in the strip before


@inline
def _source(wave: Wave, transit: Transit, k: int, rows: int, tick: int, forward: bool) -> Source:
    drop, sent, lanes = wave.drop[k], tick - wave.lag[k], lane_numbers(wave.unary)
    in_ring = LANES + (k * transit.slots + (sent & (transit.slots - 1))) * rows * LANES
    in_carry = transit.carry_start[k] + (sent + LANES * wave.skew) * rows * drop
    if forward:
        return Source(in_ring - drop, in_carry, drop, lanes - drop)
    return Source(in_ring + drop, in_carry - (LANES - drop), drop, splat(lanes, LANES - 1 - drop) - lanes)


@inline
def _receive(transit: Transit, source: Source, row: int) -> Any:
    outside = load(transit.carry, source.in_carry + row * source.drop)
    return if_less(source.inside, 0, outside, load(transit.ring, source.in_ring + row * LANES))


@inline
def _decode(pairwise: Pairwise, wave: Wave, transit: Transit, cell: int, tick: int, forward: bool) -> Any:
    """The best label given the labels of the earlier neighbours and the messages of the later ones."""
    n_labels, n_offsets, score = pairwise.n_labels, len(wave.lag), transit.belief
    size = n_labels * LANES
    stored = cell * n_offsets * size
    for at in range(0, size, LANES):  # a grid has at least two offsets
        first_two = load(wave.messages, stored + at) + load(wave.messages, stored + size + at)
        store(score, at, load(wave.unary, cell * size + at) + first_two)
    for k in range(n_offsets):
        if k >= 2:
            for at in range(0, size, LANES):
                store(score, at, load(score, at) + load(wave.messages, stored + k * size + at))
        fixed = _receive(transit, _source(wave, transit, k, n_labels + 1, tick, forward), n_labels)
        slot = ((2 * cell + forward) * n_offsets + k) * LANES
        table = load(wave.tables, slot) if pairwise.power == 0 else fixed
        add_fixed_end(pairwise, load(wave.weights, slot), table, not forward, fixed, score, 0, score)
    return cheapest_label(score, 0, n_labels)[0]


@inline
def _exchange(pairwise: Pairwise, wave: Wave, transit: Transit, cell: int, tick: int, forward: bool) -> Any:
    """Take in the fresh messages, fill `padded` with share * belief - stored, and return min belief."""
    n_labels, n_offsets, belief = pairwise.n_labels, len(wave.lag), transit.belief
    size, share, floor = n_labels * LANES, load(wave.share, cell * LANES), splat(belief, np.inf)
    for at in range(0, size, LANES):
        store(belief, at, load(wave.unary, cell * size + at))
    for k in range(n_offsets):
        source, stored = _source(wave, transit, k, n_labels + 1, tick, forward), (cell * n_offsets + k) * size
        for label in range(n_labels):
            both = load(wave.messages, stored + label * LANES) + _receive(transit, source, label)
            store(belief, label * LANES, load(belief, label * LANES) + both)
    for k in range(n_offsets):
        source, stored = _source(wave, transit, k, n_labels + 1, tick, forward), (cell * n_offsets + k) * size
        lowest, first = splat(belief, np.inf), k * transit.padded.shape[1] + pairwise.reach * LANES
        for label in range(n_labels):
            cost = load(belief, label * LANES) * share - load(wave.messages, stored + label * LANES)
            store(transit.padded, first + label * LANES, cost)
            store(wave.messages, stored + label * LANES, _receive(transit, source, label))
            lowest, floor = minimum(lowest, cost), minimum(floor, load(belief, label * LANES))
        store(transit.lowest, k * LANES, lowest)
    return floor


@inline
def _exchange_two(
    pairwise: Pairwise, wave: Wave, transit: Transit, cell: int, tick: int, forward: bool
) -> Any:
    """`_exchange` on a 4-connected grid, in one loop. Offset 0 is horizontal, and so stays in its lane."""
    n_labels, share = pairwise.n_labels, load(wave.share, cell * LANES)
    size, first = n_labels * LANES, pairwise.reach * LANES
    beside = _source(wave, transit, 0, n_labels + 1, tick, forward).in_ring
    source = _source(wave, transit, 1, n_labels + 1, tick, forward)
    floor = lowest_across = lowest_down = splat(share, np.inf)
    soon = cell + 2 if forward else cell - 2
    for label in range(n_labels):
        at, stored = label * LANES, 2 * cell * size + label * LANES
        prefetch(wave.unary, soon * size + at)
        prefetch(wave.messages, 2 * (soon * size + at))
        prefetch(wave.messages, 2 * (soon * size + at) + LANES)
        old_across, old_down = load(wave.messages, stored), load(wave.messages, stored + size)
        new_across, new_down = load(transit.ring, beside + at), _receive(transit, source, label)
        store(wave.messages, stored, new_across)
        store(wave.messages, stored + size, new_down)
        belief = load(wave.unary, cell * size + at) + (old_across + new_across) + (old_down + new_down)
        across, down = belief * share - old_across, belief * share - old_down
        store(transit.padded, first + at, across)
        store(transit.padded, transit.padded.shape[1] + first + at, down)
        floor = minimum(floor, belief)
        lowest_across, lowest_down = minimum(lowest_across, across), minimum(lowest_down, down)
    store(transit.lowest, 0, lowest_across)
    store(transit.lowest, LANES, lowest_down)
    return floor


@kernel
def wave_pass(pairwise: Pairwise, wave: Wave, transit: Transit, forward: bool, decode: bool) -> float:
    """Pass messages in raster order or its reverse. With TRW-S's shares, the result is a lower bound."""
    n_offsets, rows, ring, bound = len(wave.lag), pairwise.n_labels + 1, transit.ring, 0.0
    for at in range(len(transit.carry)):
        transit.carry[at] = 0
    for strip in range(wave.strips):
        for at in range(len(ring)):
            ring[at] = 0
        for tick in range(wave.ticks):
            cell = strip * wave.ticks + tick
            cell = cell if forward else wave.strips * wave.ticks - 1 - cell
            chosen = splat(ring, 0)
            if decode:
                chosen = _decode(pairwise, wave, transit, cell, tick, forward)
                store(wave.labels, cell * LANES, chosen)
            if n_offsets == 2:
                floor = _exchange_two(pairwise, wave, transit, cell, tick, forward)
            else:
                floor = _exchange(pairwise, wave, transit, cell, tick, forward)
            # Each message's least entry holds one share of the least belief; the rest of that is the pixel's.
            constant, given = floor, floor * load(wave.share, cell * LANES)
            for k in range(n_offsets):
                slot = ((2 * cell + (not forward)) * n_offsets + k) * LANES
                to = LANES + (k * transit.slots + (tick & (transit.slots - 1))) * rows * LANES
                edge = Edge(wave.weights, wave.tables, slot, forward)
                lowest = load(transit.lowest, k * LANES)
                lowest = lane_convolve(pairwise, edge, transit.padded, k, lowest, ring, to, transit.work)
                constant = constant + (lowest - given)
                store(ring, to + (rows - 1) * LANES, chosen)
                drop = wave.drop[k]
                for lane in range(drop):
                    leaving = to + lane + (LANES - drop if forward else 0)
                    carried = transit.carry_start[k] + tick * rows * drop + lane
                    for row in range(rows):
                        transit.carry[np.uint64(carried + row * drop)] = ring[
                            np.uint64(leaving + row * LANES)
                        ]
            bound += total(constant)
    return bound

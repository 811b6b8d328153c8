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
from sgga_core.kernels.lane_forms import Pairwise, add_fixed_end, cheapest_label, lane_convolve
from sgga_core.kernels.lanes import LANES, if_less, lane_numbers, load, minimum, splat, store, total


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
    belief: np.ndarray
    score: np.ndarray
    padded: np.ndarray  # see `convolve_buffers`
    work: np.ndarray


@inline
def _arrival(
    wave: Wave, transit: Transit, k: int, rows: int, tick: int, forward: bool
) -> tuple[int, int, Any]:
    """Where the message along offset k lies in the ring and in the carry, and which lanes take the carry."""
    drop, sent, lanes = wave.drop[k], tick - wave.lag[k], lane_numbers(wave.unary)
    in_ring = LANES + (k * transit.slots + (sent & (transit.slots - 1))) * rows * LANES
    in_carry = transit.carry_start[k] + (sent + LANES * wave.skew) * rows * drop
    if forward:
        return in_ring - drop, in_carry, lanes - drop
    return in_ring + drop, in_carry - (LANES - drop), splat(lanes, LANES - 1 - drop) - lanes


@inline
def _receive(wave: Wave, transit: Transit, k: int, arrival: tuple[int, int, Any], row: int) -> Any:
    in_ring, in_carry, inside = arrival
    outside = load(transit.carry, in_carry + row * wave.drop[k])
    return if_less(inside, 0, outside, load(transit.ring, in_ring + row * LANES))


@kernel
def wave_pass(pairwise: Pairwise, wave: Wave, transit: Transit, forward: bool, decode: bool) -> float:
    """Pass messages in raster order or its reverse, and return the sum of all that was subtracted.

    With `decode`, each pixel takes its best label given the labels of the pixels before it.
    """
    n_labels, n_offsets, belief, score = pairwise.n_labels, len(wave.lag), transit.belief, transit.score
    size, rows, zero, subtracted = n_labels * LANES, n_labels + 1, splat(belief, 0), 0.0
    for at in range(len(transit.carry)):
        transit.carry[at] = 0
    for strip in range(wave.strips):
        for at in range(len(transit.ring)):
            transit.ring[at] = 0
        for tick in range(wave.ticks):
            cell = strip * wave.ticks + tick
            cell = cell if forward else wave.strips * wave.ticks - 1 - cell
            stored = cell * n_offsets * size
            ahead = (2 * cell + (0 if forward else 1)) * n_offsets * LANES
            behind = (2 * cell + (1 if forward else 0)) * n_offsets * LANES

            # A grid has at least two offsets.
            for at in range(0, size, LANES):
                first_two = load(wave.messages, stored + at) + load(wave.messages, stored + size + at)
                store(belief, at, load(wave.unary, cell * size + at) + first_two)
            for k in range(2, n_offsets):
                for at in range(0, size, LANES):
                    store(belief, at, load(belief, at) + load(wave.messages, stored + k * size + at))
            chosen = zero
            if decode:
                for k in range(n_offsets):
                    fixed = _receive(
                        wave, transit, k, _arrival(wave, transit, k, rows, tick, forward), n_labels
                    )
                    table = load(wave.tables, behind + k * LANES) if pairwise.power == 0 else zero
                    weight = load(wave.weights, behind + k * LANES)
                    add_fixed_end(
                        pairwise, weight, table, not forward, fixed, score if k else belief, 0, score
                    )
                chosen = cheapest_label(score, 0, n_labels)[0]
                store(wave.labels, cell * LANES, chosen)
            floor = zero
            for k in range(n_offsets):
                arrival, floor = _arrival(wave, transit, k, rows, tick, forward), splat(belief, np.inf)
                for label in range(n_labels):
                    cost = load(belief, label * LANES) + _receive(wave, transit, k, arrival, label)
                    store(belief, label * LANES, cost)
                    floor = minimum(floor, cost)

            share, constant = load(wave.share, cell * LANES), floor
            for k in range(n_offsets):
                arrival, lowest = _arrival(wave, transit, k, rows, tick, forward), splat(belief, np.inf)
                for label in range(n_labels):
                    at = stored + k * size + label * LANES
                    cost = (load(belief, label * LANES) - floor) * share - load(wave.messages, at)
                    store(transit.padded, (pairwise.reach + label) * LANES, cost)
                    store(wave.messages, at, _receive(wave, transit, k, arrival, label))
                    lowest = minimum(lowest, cost)
                to = LANES + (k * transit.slots + (tick & (transit.slots - 1))) * rows * LANES
                constant = constant + lane_convolve(
                    pairwise,
                    wave.weights,
                    wave.tables,
                    ahead + k * LANES,
                    forward,
                    transit.padded,
                    lowest,
                    transit.ring,
                    to,
                    transit.work,
                )
                store(transit.ring, to + size, chosen)
                drop = wave.drop[k]
                leaving, carried = (
                    to + (LANES - drop if forward else 0),
                    transit.carry_start[k] + tick * rows * drop,
                )
                for lane in range(drop):
                    for row in range(rows):
                        transit.carry[np.uint64(carried + row * drop + lane)] = transit.ring[
                            np.uint64(leaving + row * LANES + lane)
                        ]
            subtracted += total(constant)
    return subtracted

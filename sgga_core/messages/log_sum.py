"""A sum-product message through a table, in costs, that is in minus logarithms:

    out[b] = -log of the sum over a of exp(-given[a] - weight * table[a, b])

The least of `given` is 0, and its spare lanes hold inf. Costs and entries may be infinite.
"""

from typing import Any, NamedTuple

import numpy as np

from sgga_core.model.forms import QUADRATIC
from sgga_core.model.mrf import MRF
from sgga_core.model.rows import Rows
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.lane_math import logarithm, odds
from sgga_core.runtime.lanes import LANES, if_less, load, minimum, splat, store, total
from sgga_core.runtime.short_loops import unsigned, vectors

SAFE_COST = 600.0  # up to here a Potts edge can be summed over plain probabilities, without underflow


class Bands(NamedTuple):
    """For each view: every entry further than `reach` from the diagonal is its `greatest`."""

    reach: np.ndarray  # (V,) int64
    greatest: np.ndarray  # (V,) float64


def widest_cost(mrf: MRF, temperature: float) -> float:
    """The most that one edge's costs vary at this temperature; inf if an edge forbids anything."""
    has_infinity = mrf.tables.forms.has_infinity
    if has_infinity.any() and mrf.weights[has_infinity[mrf.table_index]].any():
        return np.inf
    return mrf.analysis.widest_edge / temperature


def find_bands(mrf: MRF, rows: Rows) -> Bands:
    bands = Bands(np.zeros(len(rows.views), np.int64), np.zeros(len(rows.views)))
    if len(mrf.tables):
        _find_bands(rows.views, rows.entries, mrf.tables.shapes, bands)
    return bands


@kernel
def _find_bands(views: np.ndarray, entries: np.ndarray, shapes: np.ndarray, bands: Bands) -> None:
    for number in range(len(views)):
        view = views[number]
        n_rows = shapes[view.table, number & 1]
        greatest = 0.0
        for entry in range(view.start, view.start + n_rows * view.stride):
            greatest = max(greatest, entries[unsigned(entry)])
        reach = 0
        for a in range(n_rows):
            for b in range(view.stride):
                if entries[unsigned(view.start + a * view.stride + b)] < greatest:
                    reach = max(reach, abs(a - b))
        bands.reach[number] = reach
        bands.greatest[number] = greatest


@inline
def is_gentle_potts(view: Any, weight: float) -> bool:
    """Whether an edge is Potts, attracting or repelling, and costs no more than SAFE_COST."""
    return view.power == QUADRATIC and abs(view.unit) == view.cap and weight * view.cap <= SAFE_COST


@inline
def log_sum_message(
    rows: Rows, bands: Bands, link: int, given: Any, sizes: tuple[int, int], chances: Any, out: Any
) -> None:
    """sizes: the label counts of the sender and the receiver. chances: room for exp(-given)."""
    n_from, n_to = sizes
    number = unsigned(rows.link_view[link])
    view = rows.views[number]
    weight = rows.weight[link]
    if n_from == n_to and is_gentle_potts(view, weight):
        _through_potts(view, weight, given, n_to, chances, out)
        return

    mass = 0.0
    for at in vectors(0, n_from):
        chance = odds(load(given, at))
        store(chances, at, chance)
        mass += total(chance)
    jump = splat(given, bands.greatest[number]) * weight
    for at in vectors(0, n_to):
        # The rows outside the band all cost the jump, and are taken together.
        band = range(max(0, at - bands.reach[number]), min(n_from, at + LANES + bands.reach[number]))
        lowest = jump
        for a in band:
            row = load(rows.entries, view.start + a * view.stride + at)
            lowest = minimum(lowest, row * weight + given[unsigned(a)])
        # Relative to its largest term, the sum cannot underflow.
        inside = splat(given, 0)
        outside = mass
        for a in band:
            row = load(rows.entries, view.start + a * view.stride + at)
            inside = inside + odds(row * weight + given[unsigned(a)] - lowest)
            outside -= chances[unsigned(a)]
        store(out, at, lowest - logarithm(inside + odds(jump - lowest) * max(outside, 0.0)))


@inline
def _through_potts(view: Any, weight: float, given: Any, size: int, chances: Any, out: Any) -> None:
    zero = splat(given, 0)
    penalty = odds(splat(given, weight * view.cap))
    # The cheapest labels are counted apart, so that a sum over all labels but one loses nothing to rounding.
    cheapest = zero
    dearer = zero
    for at in vectors(0, size):
        costs = load(given, at)
        chance = odds(costs)
        store(chances, at, chance)
        cheapest = cheapest + if_less(zero, costs, 0, 1)
        dearer = dearer + if_less(zero, costs, chance, 0)

    if view.unit > 0:  # it attracts
        from_all = penalty * total(cheapest + dearer)
        bonus = splat(given, 1) - penalty
        for at in vectors(0, size):
            store(out, at, zero - logarithm(load(chances, at) * bonus + from_all))
        return
    n_cheapest = total(cheapest)
    dearer_mass = total(dearer)
    for at in vectors(0, size):
        chance = load(chances, at)
        beside_dearer = splat(given, n_cheapest + dearer_mass) - chance
        from_others = if_less(zero, load(given, at), beside_dearer, n_cheapest - 1 + dearer_mass)
        store(out, at, zero - logarithm(chance * penalty + from_others))

"""The two things that a sweep does with an edge, on 16 edges at once: fix one end, or minimise over it.

Most grids have one *main form*, weight * min(|a - b|^power, truncation), which needs no table and gives a
message in O(L) (Felzenszwalb and Huttenlocher, "Efficient belief propagation for early vision", 2006). An
*odd* edge has another table, or a negative weight. Only a vector that holds one reads tables, in O(L^2).

Costs lie in flat arrays as [label, lane]. Labels and the starts of tables are floats, so as to fit in lanes.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sgga_core.messages.convolution import lower_envelope
from sgga_core.model.forms import GENERAL, LINEAR, QUADRATIC
from sgga_core.model.mrf import MRF
from sgga_core.model.table_layout import lay_out_tables
from sgga_core.runtime import lanes
from sgga_core.runtime.jit import inline, subroutine
from sgga_core.runtime.lanes import (
    LANES,
    differ,
    first_lane,
    gather,
    if_less,
    load,
    magnitude,
    minimum,
    splat,
    store,
)
from sgga_core.runtime.short_loops import unsigned

# With a larger share of odd edges, a grid has no main form. A vector that mixes tables is several times as
# slow as one that shares a table, and scattered odd edges would then spoil too many.
MOST_ODD = 1 / 64
FEW_LABELS = 4  # up to here, choosing among a table's columns beats gathering its entries
SHORT_REACH = 2  # up to this reach, the distances are tried without a loop
LONGEST_REACH = 47  # beyond it, 16 scalar lower envelopes beat trying every distance
FLOAT32_WHOLE = 2**24  # float32 holds the whole numbers below this


class Form(NamedTuple):
    power: int  # as in `model/forms.py`; GENERAL for a grid without a main form
    truncation: float
    reach: int  # the greatest distance that a QUADRATIC message tries; 0 if it takes the lower envelope


class Pairwise(NamedTuple):
    """What all the edges of a grid share."""

    n_labels: int
    form: Form
    entries: (
        np.ndarray
    )  # tables, each [label of the lower pixel, of the upper]. The first is the main form's.


def main_form(mrf: MRF) -> tuple[Form, np.ndarray]:
    """The form that nearly all edges of a grid have, and an (m,) mask of the odd ones."""
    assert mrf.lattice is not None
    forms = mrf.analysis.forms
    no_form = Form(GENERAL, 1.0, 0), np.ones(mrf.n_edges, bool)
    varies = forms.spread > 0  # a constant table fits any form, with weight 0
    n_uses = np.bincount(mrf.table_index, minlength=len(varies)) * varies
    has_long_edges = np.abs(mrf.lattice.offsets).max(initial=1) > 1  # a ladder always reads tables
    if has_long_edges or not n_uses.any():
        return no_form

    # If most edges have one form, then the median edge has it.
    by_form = np.lexsort((forms.truncation, forms.power))
    median = by_form[np.searchsorted(np.cumsum(n_uses[by_form]), n_uses.sum() / 2)]
    power = int(forms.power[median])
    truncation = float(forms.truncation[median])
    fits = (forms.power == power) & np.isclose(forms.truncation, truncation, rtol=1e-12, atol=0)
    is_odd = (varies & ~fits)[mrf.table_index]
    if min(mrf.analysis.survey.least_weight, forms.scale.min()) < 0:
        is_odd |= mrf.weights * np.sign(forms.scale)[mrf.table_index] < 0
    if power not in (LINEAR, QUADRATIC) or np.count_nonzero(is_odd) > MOST_ODD * mrf.n_edges:
        return no_form

    reach = math.ceil(math.sqrt(truncation)) - 1
    if power == LINEAR or reach > LONGEST_REACH:
        reach = 0
    return Form(power, truncation, min(reach, mrf.max_labels - 1)), is_odd


class BandEdges:
    """A grid's edges, which cost `mrf.analysis.scale` times the model's, less a constant.

    weights: (m + 1,), of either sign. The last is 0, so that the edge number -1 means "no edge".
    tables: (m + 1,): where each edge's table begins in `pairwise.entries`. Empty if none is ever read.
    ceilings: (n,): a label that costs so much above its pixel's cheapest is never chosen, since the pixel's
        edges cannot save as much. Cutting costs off there keeps forbidden labels within float32's range.
    """

    def __init__(self, mrf: MRF) -> None:
        analysis = mrf.analysis
        form, is_odd = main_form(mrf)
        self.dtype: Any = analysis.dtype
        weights = mrf.weights * (analysis.forms.scale * analysis.scale)[mrf.table_index]
        tables = np.empty(0)
        entries: np.ndarray = np.empty(0, self.dtype)

        if form.power == GENERAL or is_odd.any():
            # The weights keep their signs, so that the 16 edges of a spin glass still share one table.
            layout = lay_out_tables(mrf, np.float64, analysis.scale, as_given=True)
            distances = np.abs(np.subtract.outer(range(mrf.max_labels), range(mrf.max_labels)))
            main_table = np.minimum(distances**form.power, form.truncation)
            if main_table.size + len(layout.entries) >= FLOAT32_WHOLE:
                self.dtype = np.float64
            entries = np.concatenate([main_table.ravel(), layout.entries], dtype=self.dtype)
            starts = main_table.size + layout.views["start"][layout.first_view[:, 0]]
            weights = np.where(is_odd, mrf.weights * layout.factor[mrf.table_index, 0], weights)
            tables = np.where(is_odd, starts[mrf.table_index], 0)
            # "No edge" names a table that is in use, or no vector with an empty lane would share one.
            tables = np.append(tables, tables.min() if len(tables) else 0)

        self.pairwise = Pairwise(mrf.max_labels, form, entries)
        self.weights: np.ndarray = np.append(weights, 0).astype(self.dtype)
        self.tables: np.ndarray = tables.astype(self.dtype)

        spreads = np.abs(mrf.weights) * analysis.forms.spread[mrf.table_index]
        most_saved = np.bincount(mrf.edges.ravel(), np.repeat(spreads, 2), mrf.n_nodes)
        self.ceilings = 2 * most_saved + (analysis.widest_edge or 1.0)  # with room for rounding


def padded_costs(pairwise: Pairwise) -> np.ndarray:
    """Room for the costs that `send_message` reads, as [row, lane].

    They lie between `reach` rows of inf, so that any distance can be tried. Rows of scratch follow.
    """
    n_rows = pairwise.n_labels + 3 * pairwise.form.reach + 1
    padded = lanes.zeros(n_rows * LANES, pairwise.entries.dtype)
    padded[:] = np.inf
    return padded


@inline
def _power_at(pairwise: Pairwise, tables: np.ndarray, slot: int) -> int:
    """The main form's power, or GENERAL if one of the 16 edges from `slot` on is odd."""
    if len(tables) and differ(load(tables, slot), splat(tables, 0)):
        return GENERAL
    return pairwise.form.power


@inline
def shared_table(table: Any) -> int:
    """The start of the table that all 16 edges use, or -1 if they differ."""
    first = first_lane(table)
    return -1 if differ(table, splat(table, first)) else int(first)


@inline
def table_entry(pairwise: Pairwise, table: Any, shared: int, entry: int) -> Any:
    """The same entry of each lane's table. shared: from `shared_table`."""
    if shared >= 0:
        return splat(table, pairwise.entries[unsigned(shared + entry)])
    return gather(pairwise.entries, entry, table)


@inline
def add_fixed_end(
    pairwise: Pairwise,
    weight: Any,
    tables: np.ndarray,
    slot: int,
    is_lower: bool,
    fixed: Any,
    costs: np.ndarray,
    at: int,
    out: np.ndarray,
) -> None:
    """out = costs[at:] + what the edges at `slot` cost when their other ends have the labels `fixed`.

    is_lower: whether the end that is not fixed is the lower pixel.
    """
    n_labels = pairwise.n_labels
    power = _power_at(pairwise, tables, slot)
    cap = splat(out, pairwise.form.truncation)
    difference = splat(out, 0) - fixed
    if power == QUADRATIC:
        for label in range(n_labels):
            cost = minimum(difference * difference, cap)
            store(out, label * LANES, load(costs, at + label * LANES) + weight * cost)
            difference = difference + 1
    elif power == LINEAR:
        for label in range(n_labels):
            cost = minimum(magnitude(difference), cap)
            store(out, label * LANES, load(costs, at + label * LANES) + weight * cost)
            difference = difference + 1
    else:
        own_stride = n_labels if is_lower else 1
        other_stride = 1 if is_lower else n_labels
        table = load(tables, slot)
        shared = shared_table(table) if n_labels <= FEW_LABELS else -1
        for label in range(n_labels):
            first = label * own_stride
            if shared < 0:
                cost = gather(pairwise.entries, first, table + fixed * other_stride)
            else:
                cost = table_entry(pairwise, table, shared, first)
                for other in range(1, FEW_LABELS):
                    if other < n_labels:
                        entry = table_entry(pairwise, table, shared, first + other * other_stride)
                        cost = if_less(fixed, other, cost, entry)
            store(out, label * LANES, load(costs, at + label * LANES) + weight * cost)


@inline
def send_message(
    pairwise: Pairwise,
    weights: np.ndarray,
    tables: np.ndarray,
    slot: int,
    padded: np.ndarray,
    lowest: Any,
    out: np.ndarray,
    envelope: np.ndarray,
) -> None:
    """out[b] = min over a of costs[a] + the edge's cost (eq. 4.8), less the least of these.

    It goes from the lower pixels of the edges at `slot`. Their costs are in `padded`, and `lowest` is their
    minimum. envelope: scratch for `lower_envelope`.
    """
    n_labels = pairwise.n_labels
    form = pairwise.form
    power = _power_at(pairwise, tables, slot)
    weight = load(weights, slot)
    at = form.reach * LANES
    jump = lowest + weight * form.truncation  # any label can be reached from the cheapest, at this cost
    if power == QUADRATIC and form.truncation <= (SHORT_REACH + 1) ** 2:
        for b in range(n_labels):
            here = at + b * LANES
            best = minimum(jump, load(padded, here))
            if form.reach >= 1:
                one_away = minimum(load(padded, here - LANES), load(padded, here + LANES))
                best = minimum(best, one_away + weight)
            if form.reach >= 2:
                two_away = minimum(load(padded, here - 2 * LANES), load(padded, here + 2 * LANES))
                best = minimum(best, two_away + weight * 4)
            store(out, b * LANES, best - lowest)
    elif power == LINEAR:  # a distance transform: one pass up the labels, and one down
        best = jump
        for b in range(n_labels):
            best = minimum(best + weight, minimum(jump, load(padded, at + b * LANES)))
            store(out, b * LANES, best)
        for b in range(n_labels - 1, -1, -1):
            best = minimum(best + weight, load(out, b * LANES))
            store(out, b * LANES, best - lowest)
    else:
        if power == GENERAL:
            lowest = _through_tables(pairwise, weight, load(tables, slot), padded, out)
        elif form.reach:
            _through_distances(pairwise, weight, padded, jump, out)
        else:
            _through_envelopes(n_labels, weights, slot, padded, jump, out, envelope)
        for b in range(n_labels):
            store(out, b * LANES, load(out, b * LANES) - lowest)


@subroutine
def _through_tables(pairwise: Pairwise, weight: Any, table: Any, padded: np.ndarray, out: np.ndarray) -> Any:
    """Try every pair of labels. Returns the message's least entry."""
    n_labels = pairwise.n_labels
    at = pairwise.form.reach * LANES
    shared = shared_table(table)
    lowest = splat(out, np.inf)
    for b in range(n_labels):
        best = splat(out, np.inf)
        for a in range(n_labels):
            cost = table_entry(pairwise, table, shared, a * n_labels + b)
            best = minimum(best, load(padded, at + a * LANES) + weight * cost)
        store(out, b * LANES, best)
        lowest = minimum(lowest, best)
    return lowest


@subroutine
def _through_distances(
    pairwise: Pairwise, weight: Any, padded: np.ndarray, jump: Any, out: np.ndarray
) -> None:
    """A truncated quadratic: try every distance that costs less than the truncation."""
    n_labels = pairwise.n_labels
    reach = pairwise.form.reach
    penalties = (n_labels + 2 * reach) * LANES  # the scratch rows of `padded`
    for distance in range(1, reach + 1):
        store(padded, penalties + distance * LANES, weight * (distance * distance))
    # Labels b and b + 1 share their loads. With an odd count, the last pair overlaps the one before.
    for pair in range(0, n_labels, 2):
        b = min(pair, n_labels - 2)
        here = (reach + b) * LANES
        left = load(padded, here)
        right = load(padded, here + LANES)
        best = minimum(jump, left)
        next_best = minimum(jump, right)
        for distance in range(1, reach + 1):
            penalty = load(padded, penalties + distance * LANES)
            far_left = load(padded, here - distance * LANES)
            far_right = load(padded, here + (distance + 1) * LANES)
            best = minimum(best, minimum(far_left, right) + penalty)
            next_best = minimum(next_best, minimum(left, far_right) + penalty)
            left = far_left
            right = far_right
        store(out, b * LANES, best)
        store(out, (b + 1) * LANES, next_best)


@subroutine
def _through_envelopes(
    n_labels: int,
    weights: np.ndarray,
    slot: int,
    padded: np.ndarray,
    jump: Any,
    out: np.ndarray,
    envelope: np.ndarray,
) -> None:
    """A quadratic that is truncated late or never: one lane at a time."""
    for b in range(n_labels):
        store(out, b * LANES, jump)
    for lane in range(LANES):
        weight = np.float64(weights[slot + lane])
        if weight > 0:
            lower_envelope(padded, lane, out, lane, LANES, n_labels, weight, envelope)

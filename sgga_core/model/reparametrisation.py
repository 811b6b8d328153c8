"""Move costs from an MRF's tables to its nodes, where they mostly cancel. No labeling's energy changes.

A table's row may hold a huge constant that the node's own cost takes away again. Floats could not tell the
ordinary costs apart beside those. Elsewhere the costs stay where the user put them, since the way in which
an energy is split matters to SGGA.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.model.mrf import MRF
from sgga_core.model.terms import Terms
from sgga_core.runtime.jit import inline, lazy_kernel

# Costs that shrink so many times when they move were mostly paid by every labeling. A lower number would
# move more of the splits that users chose.
CANCELLING = 8
# A constant of so many times the costs beside it is taken out. Less would change more models before they are
# solved, and more would leave fewer of float32's digits.
DWARFING = 1000
ROUNDING = 4 * np.finfo(float).eps  # of an entry: a rest below this is what the subtractions left


class Split(NamedTuple):
    """Each entry of T tables as its table's least entry + its row's offset + its column's + a rest."""

    offsets: np.ndarray  # for each table, those of its rows and then those of its columns
    first_offset: np.ndarray  # (T,)
    rest: np.ndarray  # laid out like the tables
    offset_spread: np.ndarray  # (T,): how much a table's offsets differ
    rest_spread: np.ndarray  # (T,): its largest finite rest


def without_cancelling_costs(mrf: MRF) -> MRF:
    analysis = mrf.analysis
    split = _split(mrf)
    if split.offset_spread.sum() <= 2 * split.rest_spread.sum() and not _lopsided(split, 0.0).any():
        return mrf  # as in a random table, the offsets are no larger than what would stay
    heaviest = analysis.survey.heaviest or 1.0
    most_at_a_node = split.offset_spread.max(initial=0) * heaviest * max(1, 2 * mrf.n_edges / mrf.n_nodes)
    if most_at_a_node <= analysis.typical_cost / 2:  # too little to cancel anything
        return mrf

    all_moved = _moved(mrf, split, split.offset_spread > 0)
    after = all_moved.analysis
    nodes_shrink = CANCELLING * after.typical_node_spread < analysis.typical_node_spread < np.inf
    edges_shrink = CANCELLING * after.typical_factor_spread < analysis.typical_factor_spread < np.inf
    if nodes_shrink or edges_shrink:
        return all_moved
    lopsided = _lopsided(split, after.typical_cost / heaviest)
    return _moved(mrf, split, lopsided) if lopsided.any() else mrf


def _lopsided(split: Split, least_rest: float) -> np.ndarray:
    """Which tables have offsets that dwarf their rest, taken as at least `least_rest`."""
    return split.offset_spread > DWARFING * np.maximum(split.rest_spread, least_rest)


def _split(mrf: MRF) -> Split:
    pool = mrf.tables
    sides = pool.shapes[:, 0].astype(np.int64) + pool.shapes[:, 1]
    split = Split(
        offsets=np.empty(sides.sum()),
        first_offset=np.cumsum(sides) - sides,
        rest=pool.values.copy(),
        offset_spread=np.zeros(len(pool)),
        rest_spread=np.zeros(len(pool)),
    )
    _split_tables(pool.start, pool.shapes, pool.forms.least, split)
    return split


def _moved(mrf: MRF, split: Split, chosen: np.ndarray) -> MRF:
    """The same energy, with only the rest left in the `chosen` tables: (T,) bool."""
    pool = mrf.tables
    costs = mrf.costs.copy()
    _add_offsets(mrf.terms, pool.shapes, split, chosen, costs)
    values = np.where(np.repeat(chosen, pool.sizes), split.rest, pool.values)
    taken_out = (mrf.weights * (pool.forms.least * chosen)[mrf.table_index]).sum()
    return mrf.with_costs(costs, mrf.weights, values).replaced(constant=mrf.constant + taken_out)


@inline
def _lower_lines(split: Split, first_offset: int, origin: int, shape: tuple[int, int, int, int]) -> float:
    """Move the least entry of each row, or of each column, into its offset. Returns how much those differ.

    shape: the number of lines, the step between two, a line's length, and the step along it.
    """
    n_lines, line_step, length, step = shape
    lowest = np.inf
    highest = -np.inf
    for line in range(n_lines):
        first = origin + line * line_step
        least = np.inf
        for entry in range(first, first + length * step, step):
            least = min(least, split.rest[entry])
        split.offsets[first_offset + line] = least
        if least < np.inf:
            lowest = min(lowest, least)
            highest = max(highest, least)
            for entry in range(first, first + length * step, step):
                split.rest[entry] -= least
    return max(0.0, highest - lowest)


@lazy_kernel
def _split_tables(start: np.ndarray, shapes: np.ndarray, least: np.ndarray, split: Split) -> None:
    for table in range(len(start)):
        rows = int(shapes[table, 0])
        columns = int(shapes[table, 1])
        first_row = split.first_offset[table]
        first_column = first_row + rows
        of_rows = _lower_lines(split, first_row, start[table], (rows, columns, columns, 1))
        of_columns = _lower_lines(split, first_column, start[table], (columns, 1, rows, columns))
        split.offset_spread[table] = of_rows + of_columns
        for a in range(rows):
            for b in range(columns):
                entry = start[table] + a * columns + b
                if split.rest[entry] < np.inf:
                    subtracted = abs(split.offsets[first_row + a]) + split.offsets[first_column + b]
                    if split.rest[entry] <= ROUNDING * subtracted:
                        split.rest[entry] = 0
                    split.rest_spread[table] = max(split.rest_spread[table], split.rest[entry])
            split.offsets[first_row + a] -= least[table]


@lazy_kernel
def _add_offsets(
    terms: Terms, shapes: np.ndarray, split: Split, chosen: np.ndarray, costs: np.ndarray
) -> None:
    """Add the offsets of the `chosen` tables to the nodes' `costs`."""
    for edge in range(len(terms.edges)):
        table = terms.table_index[edge]
        weight = terms.weights[edge]
        if not chosen[table] or weight == 0:
            continue
        for end in range(2):
            node = terms.edges[edge, end]
            first = split.first_offset[table] + end * shapes[table, 0]
            for label in range(terms.n_labels[node]):
                costs[terms.first_cost[node] + label] += weight * split.offsets[first + label]

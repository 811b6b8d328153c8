"""A model's tables as the message passes read them, each with the quickest way to send through it."""

from typing import NamedTuple

import numpy as np

from sgga_core.messages import wiring
from sgga_core.messages.long_pass import is_metric
from sgga_core.model.diagonals import diagonals_of
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import checkpoint
from sgga_core.runtime.lanes import LANES

LARGEST_METRIC = 512  # labels: to test a larger table for a metric would hold up a deadline
# Diagonals are sought in up to so many tables and transposes, of so many entries in all. More would too.
MOST_TABLES, MOST_ENTRIES = 32, 2**22
LINEAR_WINDOW = 24  # beyond this reach, the diagonals of a linear table beat trying every distance


class UnitTables(NamedTuple):
    """Table t is floors[t] + factors[t] * the entries of records[2t]. Its transpose is records[2t + 1]."""

    records: np.ndarray
    entries: np.ndarray
    floors: np.ndarray
    factors: np.ndarray
    diagonals: np.ndarray  # as `wiring.Costs` has them


def unit_tables(mrf: MRF, long_rows: bool) -> UnitTables:
    """long_rows: they take several vectors, and are worth aligning, and testing for a metric."""
    pool, forms = mrf.tables, mrf.analysis.forms
    # A part of a model may use just a corner of a table.
    uniform = len(mrf.costs) == mrf.n_nodes * mrf.max_labels and bool((pool.shapes == mrf.max_labels).all())
    checkpoint()
    has_form, count = (forms.power > 0) & uniform, len(pool)
    lowest, highest = pool.reduce(np.minimum), pool.reduce(np.maximum)
    floors = np.where(has_form, pool.values[pool.start], lowest)
    factors = np.ldexp(1.0, np.frexp(highest - lowest)[1])
    # A table with a form is its own transpose.
    seen_as = np.arange(count).repeat(2).reshape(-1, 2)
    source = np.r_[range(count), np.flatnonzero(forms.power == 0)].astype(int)
    seen_as[source[count:], 1] = range(count, len(source))
    both = pool.select(source, np.arange(len(source)) >= count) if len(source) > count else pool
    entries = (both.values - floors[source].repeat(both.sizes)) / factors[source].repeat(both.sizes)

    distances = np.ceil(forms.truncation ** (1 / np.maximum(forms.power, 1))) - 1
    reach = np.where((distances > wiring.WINDOW) | (forms.scale < 0), wiring.WIDE_FORM, distances)
    reach = np.where(has_form, reach, wiring.ROWS)
    # The test for a metric takes as long as L messages.
    if uniform and long_rows and count * mrf.max_labels <= mrf.n_edges:
        for table in np.flatnonzero(~has_form):
            if mrf.max_labels <= LARGEST_METRIC and is_metric(entries[both.start[table] :], mrf.max_labels):
                reach[table] = wiring.METRIC
    tables = np.zeros((count, 2), wiring.TABLE)
    tables["start"], tables["length"] = both.start[seen_as], both.shapes[seen_as, 1]
    diagonals = np.zeros((0, 3), np.int64)
    if uniform and long_rows:
        size, length = mrf.max_labels, -(-mrf.max_labels // LANES) * LANES
        squares, spans = entries.reshape(-1, size, size), np.zeros((len(source), 2), int)
        rows = [squares.reshape(-1, size)]
        wanted = np.flatnonzero((~has_form | ((forms.power == 1) & (distances > LINEAR_WINDOW)))[source])
        for table in wanted if len(wanted) <= min(MOST_TABLES, MOST_ENTRIES / size**2) else ():
            first = len(diagonals)
            for offsets, costs in diagonals_of(squares[table]):
                starts = (sum(map(len, rows)) + np.arange(len(costs))) * length
                ends = np.full(len(costs), len(diagonals) + len(costs))
                diagonals, rows = np.r_[diagonals, np.c_[offsets, starts, ends]], [*rows, costs]
            spans[table] = first, len(diagonals) - first
        entries = np.pad(np.concatenate(rows), ((0, 0), (0, length - size)), "edge").ravel()
        tables["start"], tables["length"] = seen_as * size * length, length
        tables["first_diagonal"], tables["n_diagonals"] = spans[seen_as, 0], spans[seen_as, 1]
        reach[has_form & (spans[:count, 1] > 0)] = wiring.METRIC
    tables["reach"].T[:] = reach
    tables["power"].T[:] = forms.power
    tables["unit"].T[:] = forms.scale / factors
    tables["cap"].T[:] = np.where(has_form, forms.scale * forms.truncation, highest - lowest) / factors
    return UnitTables(tables.ravel(), entries, floors, factors * (highest > lowest), diagonals)

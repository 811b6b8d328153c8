"""An MRF's tables, laid out for vector instructions. Every vector kernel reads its tables from here.

A *view* is a table as one end of an edge reads it: row a holds the costs for its own label a, over the far
end's labels. View 2v belongs to the lower node and view 2v + 1, its transpose, to the upper one.

A view's least entry is 0, and a power of two brings its greatest finite one to just under 1. An edge of
negative weight gets the negative of its table. So an edge costs

    a constant + its weight in the layout, which is never negative, * the entry of its view.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sgga_core.model.forms import ENTRY_WORK, GENERAL, Forms
from sgga_core.model.mrf import MRF
from sgga_core.model.terms import Terms
from sgga_core.runtime import lanes
from sgga_core.runtime.jit import inline, lazy_kernel
from sgga_core.runtime.lanes import LANES
from sgga_core.runtime.short_loops import unsigned
from sgga_core.runtime.threads import in_pieces

VIEW = np.dtype(
    [
        ("start", np.int64),  # of its first row in `Layout.entries`
        ("stride", np.int64),  # from one row to the next
        ("cap", np.float64),  # its greatest entry, which may be infinite
        # Unless the power is GENERAL, an entry is min(unit * |a - b|^power, cap). A Potts table has
        # unit == cap. One that repels has unit == -cap, and costs its cap where a == b and 0 elsewhere.
        ("unit", np.float64),
        ("power", np.int16),
        ("is_negated", np.bool_),  # whether it serves the edges of negative weight
        ("table", np.int32),  # its number in `mrf.tables`
    ],
    align=True,
)
SPARE = 2 * LANES  # entries after the last row, so that a vector may begin at any entry


class Layout(NamedTuple):
    entries: np.ndarray  # float32 or float64. A symmetric table's two views share their rows.
    views: np.ndarray  # (2V,) VIEW, and never empty
    # Both (T, 2): for each table under a positive and under a negative weight...
    first_view: np.ndarray  # ...uint32: the lower node's view
    factor: np.ndarray  # ...what turns the edge's weight into its weight in the layout


@inline
def view_of(layout: Layout, terms: Terms, edge: int, is_upper_node: bool) -> tuple[int, float]:
    """The view through which one of its ends reads an edge, and the edge's weight in the layout."""
    table = unsigned(terms.table_index[edge])
    weight = terms.weights[edge]
    sign = unsigned(1 if weight < 0 else 0)
    return layout.first_view[table, sign] + is_upper_node, weight * layout.factor[table, sign]


def edge_views(layout: Layout, mrf: MRF) -> tuple[np.ndarray, np.ndarray]:
    """`view_of` for the lower node of every edge: two arrays (m,)."""
    signed_table = 2 * mrf.table_index + (mrf.weights < 0)
    return layout.first_view.ravel()[signed_table], mrf.weights * layout.factor.ravel()[signed_table]


def lay_out_tables(
    mrf: MRF, dtype: Any, scale: float, row_multiple: int = 1, as_given: bool = False
) -> Layout:
    """The layout of `scale` times the edges' costs, each above its least.

    row_multiple: a row is padded to a multiple of so many entries, by repeating its last.
    as_given: negate and transpose no table. That is for a kernel that takes weights of either sign, and reads
        only the lower node's view, from the first column of `first_view` and `factor`.
    """
    pool = mrf.tables
    forms = pool.forms
    if as_given:  # a symmetric table is stored once
        forms = forms._replace(is_symmetric=np.ones(len(pool), bool))
    is_used = np.zeros((len(pool), 2), bool)
    is_used[:, 0] = True
    if not as_given and mrf.analysis.survey.least_weight < 0:
        is_used[:] = False
        is_used[mrf.table_index, (mrf.weights < 0).astype(int)] = True
    tables, is_negated = np.nonzero(is_used)
    first_view = 2 * (np.cumsum(is_used, dtype=np.uint32) - is_used.ravel()).reshape(-1, 2)

    units = np.ldexp(1.0, np.frexp(forms.spread)[1])  # the power of two just above each table's spread
    varies = (forms.spread > 0) | forms.has_infinity
    factor = (units * varies * scale)[:, None] * [1, -1]

    shapes = pool.shapes[tables].astype(np.int64)  # (V, 2): the number of rows in each of the two views
    strides = -(-shapes[:, ::-1] // row_multiple) * row_multiple
    sizes = shapes * strides
    is_symmetric = forms.is_symmetric[tables]
    sizes[is_symmetric, 1] = 0
    # All transposes come last. A pass in one direction then streams through just half of the entries.
    starts = np.cumsum(sizes.T).reshape(2, -1).T - sizes
    starts[is_symmetric, 1] = starts[is_symmetric, 0]

    views = np.zeros(max(2, starts.size), VIEW)
    views["start"][: starts.size] = starts.ravel()
    views["stride"][: starts.size] = strides.ravel()
    views["table"][: starts.size] = tables.repeat(2)
    layout = Layout(lanes.zeros(int(sizes.sum()) + SPARE, dtype), views, first_view, factor)
    fill = partial(_fill, pool.values, pool.start, pool.shapes, forms, units, is_negated.copy(), layout)
    in_pieces(fill, len(tables), ENTRY_WORK * len(layout.entries) / max(1, len(tables)))
    return layout


@lazy_kernel
def _fill(
    values: np.ndarray,
    start: np.ndarray,
    shapes: np.ndarray,
    forms: Forms,
    units: np.ndarray,
    is_negated: np.ndarray,
    layout: Layout,
    first: int,
    stop: int,
) -> None:
    """Write the entries and the forms of the pairs of views from `first` to `stop`."""
    for number in range(2 * first, 2 * stop):
        view = layout.views[number]
        table = view["table"]
        is_transposed = number & 1
        negated = is_negated[number >> 1]
        view["is_negated"] = negated
        least = forms.greatest[table] if negated else forms.least[table]
        unit = -units[table] if negated else units[table]

        view["cap"] = (forms.greatest[table] - forms.least[table]) / units[table]
        if forms.has_infinity[table]:
            view["cap"] = np.inf
        is_potts = forms.truncation[table] == 1
        if forms.power[table] != GENERAL and (is_potts or not negated):
            view["power"] = forms.power[table]
            view["unit"] = forms.scale[table] / unit
            view["cap"] = abs(view["unit"]) * forms.truncation[table]

        if is_transposed and forms.is_symmetric[table]:
            continue
        n_rows = shapes[table, is_transposed]
        n_columns = shapes[table, 1 - is_transposed]
        down = 1 if is_transposed else n_columns
        right = n_rows if is_transposed else 1
        for a in range(n_rows):
            source = start[table] + a * down
            target = view["start"] + a * view["stride"]
            for b in range(view["stride"]):
                value = values[unsigned(source + min(b, n_columns - 1) * right)]
                layout.entries[unsigned(target + b)] = (value - least) / unit

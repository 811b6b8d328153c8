"""Choose, for each view of a table, the quickest way to send a min-sum message through it.

| method       | the table                                         | steps for L labels              |
|--------------|---------------------------------------------------|---------------------------------|
| WINDOWED     | Potts, or truncated linear or quadratic           | L for each distance in reach    |
| WIDE_FORM    | the same, but with a reach beyond WINDOW          | L, one label at a time          |
| REPELLING    | Potts under a negative weight                     | L                               |
| NEARLY_POTTS | Potts in all but a few *odd* rows                 | L for each odd row              |
| METRIC       | obeys the triangle inequality                     | L for each row that can matter  |
| ROWS         | any other                                         | L for each row                  |

A large table may have diagonals too (model/diagonals.py), which serve where they are fewer than those rows.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sgga_core.model.forms import ENTRY_WORK, LINEAR, QUADRATIC
from sgga_core.model.mrf import MRF
from sgga_core.runtime import lanes
from sgga_core.runtime.context import checkpoint
from sgga_core.runtime.jit import inline, lazy_kernel
from sgga_core.runtime.lanes import LANES
from sgga_core.runtime.short_loops import unsigned
from sgga_core.runtime.threads import in_pieces

WINDOWED, WIDE_FORM, REPELLING, NEARLY_POTTS, METRIC, ROWS = range(6)

WINDOW = 48  # the longest reach at which trying every distance beats a scalar pass in O(L)
LINEAR_WINDOW = 24  # beyond this reach, the diagonals of a linear table beat trying every distance
SMALL = 32  # labels: a table of up to so many fits the registers, and is not worth a search for structure
FEWEST_PLAIN_ROWS = 3  # to treat fewer as Potts would take longer than to try them
# These limit the search, which would otherwise hold up a deadline. The tables with most edges come first.
MOST_TABLES = 16
MOST_ENTRIES = 2**22  # in all those tables together
LARGEST_METRIC = 512  # labels

PLAN = np.dtype(
    [
        ("plain_cost", np.float64),  # NEARLY_POTTS: what different labels cost in the rows that are not odd
        ("odd_rows", np.uint32),  # NEARLY_POTTS: a bit for each
        ("n_rows", np.int32),
        ("first_diagonal", np.int32),  # its rows of `Tables.diagonals`, if it has any
        ("n_diagonals", np.int16),
        ("reach", np.int8),  # WINDOWED: the greatest distance |a - b| that costs less than the cap
        ("method", np.int8),
    ],
    align=True,
)


class Tables(NamedTuple):
    views: np.ndarray  # (V,) and `entries`, as in model/table_layout.py. They are finite.
    entries: np.ndarray
    plans: np.ndarray  # (V,) PLAN
    diagonals: np.ndarray  # (K, 3): the offset, the start in `diagonal_costs`, and the end of the stage
    diagonal_costs: np.ndarray


def plan_tables(mrf: MRF, views: np.ndarray, entries: np.ndarray) -> Tables:
    pool = mrf.tables
    plans = np.zeros(len(views), PLAN)
    if len(pool):
        plan_some = partial(_plan, views, entries, pool.shapes, pool.forms.truncation, plans)
        in_pieces(plan_some, len(views), ENTRY_WORK * math.sqrt(len(entries) / len(views)))

    diagonals: list[tuple[int, int, int]] = []
    diagonal_costs = [np.zeros(0)]
    n_costs = 0
    for number, n_edges in _worth_a_search(mrf, views, plans):
        checkpoint()
        plan = plans[number]
        table = int(views[number]["table"])
        size = int(plan["n_rows"])
        plan["first_diagonal"] = len(diagonals)
        _, exponent = math.frexp(pool.forms.spread[table])  # by which the layout scales the table down
        for offsets, costs in pool.diagonals(table, transposed=bool(number & 1)):
            stage_end = len(diagonals) + len(offsets)
            padded = np.pad(costs, ((0, 0), (0, -size % LANES)), constant_values=np.inf)
            for offset, row in zip(offsets, np.ldexp(padded, -exponent), strict=True):
                diagonals.append((offset, n_costs, stage_end))
                diagonal_costs.append(row)
                n_costs += len(row)
        plan["n_diagonals"] = len(diagonals) - plan["first_diagonal"]

        if pool.forms.power[table] == LINEAR:
            if plan["n_diagonals"]:
                plan["method"] = METRIC
        elif size <= min(n_edges, LARGEST_METRIC) and pool.is_metric(table):  # the test is like L messages
            plan["method"] = METRIC

    aligned_costs = lanes.empty(n_costs, entries.dtype)
    np.concatenate(diagonal_costs, out=aligned_costs)
    return Tables(views, entries, plans, np.array(diagonals, np.int64).reshape(-1, 3), aligned_costs)


def _worth_a_search(mrf: MRF, views: np.ndarray, plans: np.ndarray) -> list[tuple[int, int]]:
    """The views in which to look for diagonals and for a metric, each with its table's number of edges."""
    if mrf.max_labels <= SMALL or len(mrf.tables) == 0:
        return []
    rows, columns = mrf.tables.shapes[views["table"]].astype(np.int64).T
    is_wide = (plans["method"] == WIDE_FORM) | (plans["reach"] > LINEAR_WINDOW)
    is_slow = (plans["method"] == ROWS) | ((views["power"] == LINEAR) & is_wide)
    candidates = np.flatnonzero(is_slow & (rows == columns) & (rows > SMALL) & ~views["is_negated"])
    if len(candidates) == 0:
        return []
    n_edges = np.bincount(mrf.table_index, minlength=len(mrf.tables))[views["table"]]
    chosen = candidates[np.argsort(-n_edges[candidates], kind="stable")][: 2 * MOST_TABLES]
    chosen = chosen[np.cumsum(rows[chosen] ** 2) <= 2 * MOST_ENTRIES]  # a table has two views
    return list(zip(chosen.tolist(), n_edges[chosen].tolist(), strict=True))


@lazy_kernel
def _plan(
    views: np.ndarray,
    entries: np.ndarray,
    shapes: np.ndarray,
    truncations: np.ndarray,
    plans: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """Choose among the methods that take no search, for the views from `first` to `stop`."""
    for number in range(first, stop):
        view = views[number]
        plan = plans[number]
        plan["n_rows"] = shapes[view["table"], number & 1]
        has_form = (view["power"] == LINEAR) | (view["power"] == QUADRATIC)
        if not has_form:
            plan["method"] = ROWS
            if plan["n_rows"] <= SMALL:
                n_columns = min(view["stride"], shapes[view["table"], 1 - (number & 1)])
                _find_plain_rows(view, entries, n_columns, plan)
        elif view["unit"] < 0:
            plan["method"] = REPELLING
        else:
            truncation = truncations[view["table"]]
            reach = math.ceil(truncation if view["power"] == LINEAR else math.sqrt(truncation)) - 1
            plan["method"] = WINDOWED if reach <= WINDOW else WIDE_FORM
            plan["reach"] = min(reach, WINDOW)


@inline
def _find_plain_rows(view: Any, entries: np.ndarray, n_columns: int, plan: Any) -> None:
    """A row is plain if it costs 0 on the diagonal, and elsewhere what the first such row does."""
    n_plain = 0
    for a in range(plan["n_rows"]):
        row = view["start"] + a * view["stride"]
        cost = plan["plain_cost"] if n_plain else entries[unsigned(row + (a == 0))]
        b = 0
        while b < n_columns and entries[unsigned(row + b)] == (0 if a == b else cost):
            b += 1
        if b == n_columns:
            n_plain += 1
            plan["plain_cost"] = cost
        else:
            plan["odd_rows"] |= 1 << a
    if n_plain >= FEWEST_PLAIN_ROWS:
        plan["method"] = NEARLY_POTTS

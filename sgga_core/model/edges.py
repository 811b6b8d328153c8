"""Check a model's edges and put them in the one form that solvers rely on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.model.graph import find_repeats
from sgga_core.model.tables import TablePool
from sgga_core.runtime.context import copied, in_rows


class Edges(NamedTuple):
    ends: np.ndarray  # (m, 2) int32
    weights: np.ndarray  # (m,) float64
    table_index: np.ndarray  # (m,) int32
    tables: TablePool


def checked_edges(
    n_labels: np.ndarray, edges: ArrayLike, pairwise: Any, weights: ArrayLike | None, index: ArrayLike | None
) -> Edges:
    """A checked copy of what the user gave."""
    ends = _checked_ends(edges, len(n_labels))
    tables, table_index = _checked_tables(pairwise, index, ends, n_labels)
    if weights is None:
        return Edges(ends, np.ones(len(ends)), table_index, tables)
    values = checks.cost_array(checks.unmasked(weights, 0, "weights"), "weights")
    if values.shape != table_index.shape:
        raise ValueError(f"weights has shape {values.shape}; expected {table_index.shape}, one for each edge")
    return Edges(ends, values, table_index, tables)


def normalise(edges: Edges, n_labels: np.ndarray) -> Edges:
    """The same energy with the lower node first, finite weights, one edge a pair and no unused table.

    It may change the arrays of `edges`.
    """
    return _merge_repeats(ascending(with_finite_weights(edges)), n_labels)


def with_finite_weights(edges: Edges) -> Edges:
    """Move infinite weights into tables of their own, and refuse any product of minus infinity."""
    _, weights, table_index, tables = edges
    if (
        all(in_rows(lambda some: some.max(initial=0) < np.inf, weights))
        and tables.values.max(initial=0) < np.inf
    ):
        return _without_unused_tables(edges)
    hard = np.isinf(weights)
    bottomless = (weights < 0) & np.isinf(tables.reduce(np.maximum))[table_index]
    bottomless |= hard & (tables.reduce(np.minimum) < 0)[table_index]
    if bottomless.any():
        edge = int(bottomless.argmax())
        raise ValueError(f"edge {edge}: weight {weights[edge]} times its table gives minus infinity")
    originals, which = np.unique(table_index[hard], return_inverse=True)
    table_index[hard], weights[hard] = len(tables) + which, 1
    tables = tables.extended([np.where(tables[t] > 0, np.inf, 0) for t in originals])
    return _without_unused_tables(edges._replace(tables=tables))


def _checked_ends(edges: ArrayLike, n_nodes: int) -> np.ndarray:
    given = checks.pairs(edges)
    if not checks.all_below(given, n_nodes):
        edge = checks.position((given < 0) | (given >= n_nodes))[0]
        raise ValueError(
            f"edge {edge} {tuple(given[edge].tolist())} is out of range: the nodes are 0 to {n_nodes - 1}"
        )
    return copied(given, np.int32)


def _is_one_table(pairwise: Any) -> bool:
    if isinstance(pairwise, np.ndarray) and pairwise.ndim == 2:
        return True
    try:
        return len(pairwise) > 0 and np.ndim(pairwise[0][0]) == 0
    except (TypeError, IndexError, KeyError):
        raise ValueError("pairwise must be a table of shape (L, L), or one table for each edge") from None


def _checked_tables(
    pairwise: Any, index: ArrayLike | None, ends: np.ndarray, n_labels: np.ndarray
) -> tuple[TablePool, np.ndarray]:
    n_edges, most = len(ends), int(n_labels.max())
    if isinstance(pairwise, TablePool):
        tables = TablePool.from_flat(checks.cost_array(pairwise.values, "pairwise"), pairwise.shapes)
        shared = False
    else:
        shared = _is_one_table(pairwise)
        tables = TablePool.of([pairwise] if shared else pairwise)
    if index is not None:
        given = checks.integers(index, "table_index")
        if given.shape != (n_edges,) or (n_edges and not checks.all_below(given, len(tables))):
            raise ValueError(f"table_index must hold {n_edges} numbers from 0 to {len(tables) - 1}")
        table_index = given.astype(np.int32)
    elif shared:
        table_index = np.zeros(n_edges, np.int32)
    elif len(tables) == n_edges:
        table_index = np.arange(n_edges, dtype=np.int32)
    else:
        raise ValueError(f"pairwise has {len(tables)} tables for {n_edges} edges; give one, or one an edge")
    # A full-sized table serves any edge: nodes with fewer labels use its top left corner.
    undersized = (tables.shapes != most).any(axis=1)
    if undersized.any():
        wrong = undersized[table_index] & (tables.shapes[table_index] != n_labels[ends]).any(axis=1)
        if wrong.any():
            edge = int(wrong.argmax())
            raise ValueError(
                f"the pairwise table of edge {edge} {tuple(ends[edge].tolist())} has shape "
                f"{tables[table_index[edge]].shape}; expected {tuple(n_labels[ends[edge]].tolist())}"
            )
    return tables, table_index


def _without_unused_tables(edges: Edges) -> Edges:
    if len(edges.tables) == 1 and len(edges.ends):
        return edges
    if np.bincount(edges.table_index, minlength=len(edges.tables)).all():
        return edges
    return _with_own_tables(edges, np.zeros(len(edges.ends), bool))


def _with_own_tables(edges: Edges, transposed: np.ndarray) -> Edges:
    """A pool of just the tables that the edges use, with the transposes that some of them need."""
    wanted = 2 * edges.table_index + transposed
    is_used = np.bincount(wanted) > 0
    used, table_index = np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1)[wanted]
    return Edges(edges.ends, edges.weights, table_index, edges.tables.select(used // 2, used % 2 == 1))


def ascending(edges: Edges) -> Edges:
    """Put each edge's lower node first."""
    one, other = edges.ends.T
    if all(in_rows(lambda ends: (ends[:, 0] < ends[:, 1]).all(), edges.ends)):
        return edges
    flipped = one >= other
    if (loops := one == other).any():
        edge = int(loops.argmax())
        raise ValueError(
            f"edge {edge} {tuple(edges.ends[edge].tolist())} is a self-loop; put its costs in unary"
        )
    one[:], other[:] = np.minimum(one, other), np.maximum(one, other)
    if len(edges.tables) == 1 and np.array_equal(edges.tables[0], edges.tables[0].T):
        return edges
    return _with_own_tables(edges, flipped)


def _merge_repeats(edges: Edges, n_labels: np.ndarray) -> Edges:
    ends, weights, table_index, tables = edges
    original, (head, seen) = np.empty(len(ends), np.int32), np.full((2, len(n_labels)), -1, np.int32)
    if not find_repeats(ends, head, seen, original):
        return edges
    waiting = np.flatnonzero(original >= 0)
    while len(waiting):
        same = table_index[original[waiting]] == table_index[waiting]
        np.add.at(weights, original[waiting[same]], weights[waiting[same]])
        # Of the repeats with another table, each round adds one to each pair's first edge.
        waiting = waiting[~same]
        into, turn = np.unique(original[waiting], return_index=True)
        extra, waiting = waiting[turn], np.delete(waiting, turn)
        recipes = np.c_[
            table_index[into], weights[into], table_index[extra], weights[extra], n_labels[ends[into]]
        ]
        recipes, which = np.unique(recipes, axis=0, return_inverse=True)
        table_index[into], weights[into] = len(tables) + which, 1
        tables = tables.extended([_sum_of_tables(tables, *recipe) for recipe in recipes])
    keep = np.flatnonzero(original < 0)
    return _without_unused_tables(Edges(ends.take(keep, axis=0), weights[keep], table_index[keep], tables))


def _sum_of_tables(
    tables: TablePool,
    one: float,
    weight: float,
    other: float,
    other_weight: float,
    rows: float,
    columns: float,
) -> np.ndarray:
    total = np.zeros((int(rows), int(columns)))
    for table, factor in ((one, weight), (other, other_weight)):
        if factor != 0:
            total += factor * tables[int(table)][: int(rows), : int(columns)]
    return total

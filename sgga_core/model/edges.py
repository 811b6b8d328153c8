"""Check a model's edges and put them in the one form that solvers rely on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.model.tables import TablePool


class Edges(NamedTuple):
    ends: np.ndarray
    weights: np.ndarray
    table_index: np.ndarray
    tables: TablePool


def normalise(
    n_labels: np.ndarray, edges: ArrayLike, pairwise: Any, weights: ArrayLike | None, index: ArrayLike | None
) -> Edges:
    """The same energy with the lower node first, finite weights, one edge a pair and no unused table."""
    ends = _checked_ends(edges, len(n_labels))
    tables, table_index = _checked_tables(pairwise, index, ends, n_labels)
    result = Edges(ends, _checked_weights(weights, table_index, tables), table_index, tables)
    result = _merge_repeats(_ascending(_harden_infinite_weights(result)), n_labels)
    return result._replace(ends=result.ends.astype(np.int32), table_index=result.table_index.astype(np.int32))


def _checked_ends(edges: ArrayLike, n_nodes: int) -> np.ndarray:
    ends = checks.edge_array(edges)
    if ends.min(initial=0) < 0 or ends.max(initial=0) >= n_nodes:
        edge = checks.position((ends < 0) | (ends >= n_nodes))[0]
        raise ValueError(
            f"edge {edge} {tuple(ends[edge].tolist())} is out of range: the nodes are 0 to {n_nodes - 1}"
        )
    if (loops := ends[:, 0] == ends[:, 1]).any():
        edge = int(loops.argmax())
        raise ValueError(f"edge {edge} {tuple(ends[edge].tolist())} is a self-loop; put its costs in unary")
    return ends


def _is_one_table(pairwise: Any) -> bool:
    try:
        return len(pairwise) > 0 and np.ndim(pairwise[0][0]) == 0
    except (TypeError, IndexError, KeyError):
        raise ValueError("pairwise must be a table of shape (L, L), or one table for each edge") from None


def _checked_tables(
    pairwise: Any, index: ArrayLike | None, ends: np.ndarray, n_labels: np.ndarray
) -> tuple[TablePool, np.ndarray]:
    n_edges, most = len(ends), int(n_labels.max())
    if isinstance(pairwise, TablePool):
        tables, shared = (
            TablePool.from_flat(checks.cost_array(pairwise.values, "pairwise"), pairwise.shapes),
            False,
        )
    else:
        shared = _is_one_table(pairwise)
        tables = TablePool.of([pairwise] if shared else pairwise)
    if index is not None:
        table_index = checks.integer_array(index, "table_index")
        if table_index.shape != (n_edges,) or ((table_index < 0) | (table_index >= len(tables))).any():
            raise ValueError(f"table_index must hold {n_edges} numbers from 0 to {len(tables) - 1}")
    elif shared:
        table_index = np.zeros(n_edges, np.int64)
    elif len(tables) == n_edges:
        table_index = np.arange(n_edges)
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


def _checked_weights(weights: ArrayLike | None, table_index: np.ndarray, tables: TablePool) -> np.ndarray:
    if weights is None:
        return np.ones(len(table_index))
    values = checks.cost_array(weights, "weights")
    if values.shape != table_index.shape:
        raise ValueError(f"weights has shape {values.shape}; expected {table_index.shape}, one for each edge")
    bottomless = (values < 0) & np.isinf(tables.reduce(np.maximum))[table_index]
    bottomless |= np.isinf(values) & (tables.reduce(np.minimum) < 0)[table_index]
    if bottomless.any():
        edge = int(bottomless.argmax())
        raise ValueError(f"edge {edge}: weight {values[edge]} times its table gives minus infinity")
    return values


def _harden_infinite_weights(edges: Edges) -> Edges:
    hard = np.isinf(edges.weights)
    if not hard.any():
        return edges
    originals, which = np.unique(edges.table_index[hard], return_inverse=True)
    edges.table_index[hard], edges.weights[hard] = len(edges.tables) + which, 1
    return edges._replace(
        tables=edges.tables.extended([np.where(edges.tables[t] > 0, np.inf, 0) for t in originals])
    )


def _ascending(edges: Edges) -> Edges:
    """Put each edge's lower node first, and drop the tables that no edge uses."""
    flipped = edges.ends[:, 0] > edges.ends[:, 1]
    if not flipped.any() and np.bincount(edges.table_index, minlength=len(edges.tables)).all():
        return edges
    edges.ends[flipped] = edges.ends[flipped, ::-1]
    if len(edges.tables) == 1 and np.array_equal(edges.tables[0], edges.tables[0].T):
        flipped[:] = False
    used, table_index = np.unique(2 * edges.table_index + flipped, return_inverse=True)
    return Edges(edges.ends, edges.weights, table_index, edges.tables.select(used // 2, used % 2 == 1))


def _merge_repeats(edges: Edges, n_labels: np.ndarray) -> Edges:
    pair = edges.ends[:, 0] * len(n_labels) + edges.ends[:, 1]
    order = np.argsort(pair, kind="stable")
    repeats = np.r_[False, np.diff(pair[order]) == 0]
    if not repeats.any():
        return edges
    ends, weights, table_index, tables = edges
    # Round k adds the k-th repeat of each pair to that pair's first edge.
    first_of_pair = np.maximum.accumulate(np.where(repeats, 0, np.arange(len(order))))
    rank = np.arange(len(order)) - first_of_pair
    for k in range(1, rank.max() + 1):
        into, extra = order[first_of_pair[rank == k]], order[rank == k]
        same = table_index[into] == table_index[extra]
        weights[into[same]] += weights[extra[same]]
        into, extra = into[~same], extra[~same]
        recipes = np.c_[
            table_index[into], weights[into], table_index[extra], weights[extra], n_labels[ends[into]]
        ]
        recipes, which = np.unique(recipes, axis=0, return_inverse=True)
        table_index[into], weights[into] = len(tables) + which, 1
        tables = tables.extended([_sum_of_tables(tables, *recipe) for recipe in recipes])
    keep = np.sort(order[~repeats])
    return _ascending(Edges(ends[keep], weights[keep], table_index[keep], tables))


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

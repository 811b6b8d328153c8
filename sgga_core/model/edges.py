"""Check a model's edges and put them in the one form that solvers rely on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.model.tables import TablePool
from sgga_core.runtime.jit import lazy_kernel
from sgga_core.runtime.short_loops import unsigned
from sgga_core.runtime.threads import copied, in_rows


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
    if _is_finite(weights) and _is_finite(tables.values):
        return _without_unused_tables(edges)
    hard = np.isinf(weights)
    bottomless = (weights < 0) & np.isinf(tables.reduce(np.maximum))[table_index]
    bottomless |= hard & (tables.reduce(np.minimum) < 0)[table_index]
    if bottomless.any():
        edge = int(bottomless.argmax())
        raise ValueError(f"edge {edge}: weight {weights[edge]} times its table gives minus infinity")
    originals, which = np.unique(table_index[hard], return_inverse=True)
    table_index[hard] = len(tables) + which
    weights[hard] = 1
    tables = tables.extended([np.where(tables[t] > 0, np.inf, 0) for t in originals])
    return _without_unused_tables(edges._replace(tables=tables))


def _is_finite(values: np.ndarray) -> bool:
    return all(in_rows(lambda some: some.max(initial=0) < np.inf, values))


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
    n_edges = len(ends)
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
    undersized = (tables.shapes != n_labels.max()).any(axis=1)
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
    used = np.flatnonzero(is_used)
    table_index = (np.cumsum(is_used, dtype=np.int32) - 1)[wanted]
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
    lower = np.minimum(one, other)
    np.maximum(one, other, out=other)
    one[:] = lower
    if len(edges.tables) == 1 and np.array_equal(edges.tables[0], edges.tables[0].T):
        return edges
    return _with_own_tables(edges, flipped)


def _merge_repeats(edges: Edges, n_labels: np.ndarray) -> Edges:
    """Add each repeated edge into the first one of its pair."""
    ends, weights, table_index, tables = edges
    original = np.empty(len(ends), np.int32)
    head, seen = np.full((2, len(n_labels)), -1, np.int32)
    if not _find_repeats(ends, head, seen, original):
        return edges
    waiting = np.flatnonzero(original >= 0)
    while len(waiting):
        # A repeat with the same table only adds its weight.
        same = table_index[original[waiting]] == table_index[waiting]
        np.add.at(weights, original[waiting[same]], weights[waiting[same]])
        waiting = waiting[~same]
        # Of the others, each round adds one to each pair's first edge. Equal sums share their new table.
        into, turn = np.unique(original[waiting], return_index=True)
        extra = waiting[turn]
        waiting = np.delete(waiting, turn)
        summands = table_index[into], weights[into], table_index[extra], weights[extra]
        recipes, which = np.unique(
            np.column_stack([*summands, n_labels[ends[into]]]), axis=0, return_inverse=True
        )
        table_index[into] = len(tables) + which
        weights[into] = 1
        tables = tables.extended([_sum_of_tables(tables, recipe) for recipe in recipes])
    keep = np.flatnonzero(original < 0)
    return _without_unused_tables(Edges(ends.take(keep, axis=0), weights[keep], table_index[keep], tables))


def _sum_of_tables(tables: TablePool, recipe: np.ndarray) -> np.ndarray:
    """recipe: a table and its weight, another and its weight, and the rows and the columns of the sum."""
    rows, columns = recipe[4:].astype(int)
    total = np.zeros((rows, columns))
    for table, weight in recipe[:4].reshape(2, 2):
        if weight != 0:
            total += weight * tables[int(table)][:rows, :columns]
    return total


@lazy_kernel
def _find_repeats(edges: np.ndarray, head: np.ndarray, seen: np.ndarray, original: np.ndarray) -> int:
    """Count the edges whose pair came before. If any did, original[e] becomes the pair's first edge, or -1.

    `head` and `seen` come as a -1 for each node. In place of a sort, each node's edges to later nodes are
    first put in a linked list, which begins at head[node] and goes on through `original`.
    """
    all_rise = True
    all_fall = True
    for edge in range(len(edges) - 1, -1, -1):
        lower = unsigned(edges[unsigned(edge), 0])
        following = head[lower]
        head[lower] = edge
        original[unsigned(edge)] = following
        if following >= 0:
            step = edges[unsigned(following), 1] - edges[unsigned(edge), 1]
            all_rise &= step > 0
            all_fall &= step < 0
    if all_rise or all_fall:  # as in most models: every list is sorted, so none holds a repeat
        return 0

    count = 0
    for node in range(len(head)):
        following = head[node]
        while following >= 0:
            edge = following
            following = original[unsigned(edge)]
            upper = unsigned(edges[unsigned(edge), 1])
            if seen[upper] >= 0 and edges[unsigned(seen[upper]), 0] == node:
                original[unsigned(edge)] = seen[upper]
                count += 1
            else:
                original[unsigned(edge)] = -1
                seen[upper] = edge
    return count

"""Add up a file's factors into one model: an MRF if none has more than two variables, else a FactorGraph."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

import numpy as np

from sgga_core import checks, limits
from sgga_core.formats.arrays import PADDING, classes, groups, orders, pieces, starts, unpadded, weighted
from sgga_core.formats.sharing import equal_rows, share
from sgga_core.model.factor_graph import FactorGraph
from sgga_core.model.mrf import MRF
from sgga_core.model.tables import TablePool

Layout = Literal["C", "F"]  # in "C" a table's last variable changes fastest, and in "F" its first
Shape = tuple[int, ...]


def check_label_counts(n_labels: np.ndarray) -> None:
    """Hold a model's nodes to the limits, counting the costs that they really have."""
    if len(n_labels) == 0:
        raise ValueError("the model has no variables")
    if n_labels.min() < 1:
        raise ValueError(f"variable {n_labels.argmin()} has {n_labels.min()} labels; it needs at least 1")
    limits.check(len(n_labels), limits.NODES, "nodes")
    limits.check(int(n_labels.max()), limits.LABELS, "labels")
    limits.check(int(n_labels.sum(dtype=np.int64)), limits.COSTS, "unary costs")


def assembly_for(n_labels: np.ndarray, scopes: np.ndarray) -> "Assembly":
    """n_labels: checked already. scopes: a padded row for each factor of the file."""
    is_pairwise = scopes.shape[1] == 2
    return _MRFAssembly(n_labels, scopes) if is_pairwise else _FactorGraphAssembly(n_labels, scopes)


def table_shapes(n_labels: np.ndarray, scopes: np.ndarray) -> np.ndarray:
    """Check the scopes, and give the label counts of their variables, padded alike."""
    n_nodes = len(n_labels)
    if (bad := scopes >= n_nodes).any():
        raise ValueError(
            f"factor {checks.position(bad)[0]} names variable {scopes[bad][0]}, out of range: "
            f"the variables are 0 to {n_nodes - 1}"
        )
    for column in range(1, scopes.shape[1]):
        variables = scopes[:, column, None]
        if (repeated := (scopes[:, :column] == variables) & (variables != PADDING)).any():
            factor = checks.position(repeated)[0]
            raise ValueError(f"factor {factor} names variable {scopes[factor, column]} twice: a self-loop")
    return np.append(n_labels, PADDING)[scopes]


class Assembly(ABC):
    """A model whose scopes are known. A reader adds each factor's costs, and then calls `finish`.

    The argument `factors` always holds factor numbers, as the file counts them.
    """

    def __init__(self, n_labels: np.ndarray, scopes: np.ndarray) -> None:
        self.n_labels = n_labels
        self.scopes = scopes
        self.shapes = table_shapes(n_labels, scopes)
        self.constant = 0.0
        self._n_reserved = 0

    def reserve(self, n_costs: float) -> None:
        """Count the entries of tables against the limit, before they are made."""
        self._n_reserved += int(n_costs)
        limits.check(self._n_reserved, limits.COSTS, "table entries")

    def add_tables(self, factors: np.ndarray, costs: np.ndarray, start: np.ndarray, layout: Layout) -> None:
        """The table of factors[k] begins at costs[start[k]]."""
        shapes = self.shapes[factors]
        for group in groups(*shapes.T):
            self._add_tables_of_shape(unpadded(shapes[group[0]]), factors[group], costs, start[group], layout)

    @abstractmethod
    def add_weighted(self, factors: np.ndarray, table: np.ndarray, weights: np.ndarray) -> None:
        """factors[k] costs weights[k] * table. The table has two or more axes, and is reserved already."""

    @abstractmethod
    def add_constants(self, factors: np.ndarray, costs: np.ndarray) -> None:
        """factors[k], of fewer than two variables, costs costs[k] whatever the labels."""

    @abstractmethod
    def finish(self, shape: Sequence[int] | None = None) -> MRF | FactorGraph:
        """The model, with labelings of this shape."""

    @abstractmethod
    def _add_tables_of_shape(
        self, shape: Shape, factors: np.ndarray, costs: np.ndarray, start: np.ndarray, layout: Layout
    ) -> None: ...

    def _distinct_rows(
        self, costs: np.ndarray, start: np.ndarray, size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """One flat table for each distinct start, and which of them each start gives."""
        distinct, row_of = np.unique(start, return_inverse=True)
        self.reserve(len(distinct) * size)
        return pieces(costs, distinct, size), row_of


class _MRFAssembly(Assembly):
    """Tables that differ only by a factor and a constant become one table with weights."""

    def __init__(self, n_labels: np.ndarray, scopes: np.ndarray) -> None:
        super().__init__(n_labels, scopes)
        self._first_cost = starts(n_labels)
        self._costs = np.zeros(n_labels.sum())
        self._n_tables = 0
        # Each of these lists gains a piece whenever edges are added.
        self._values = [np.empty(0)]
        self._table_shapes = [np.empty((0, 2), int)]
        self._edges = [np.empty((0, 2), int)]
        self._table_index = [np.empty(0, int)]
        self._weights = [np.empty(0)]

    def add_weighted(self, factors: np.ndarray, table: np.ndarray, weights: np.ndarray) -> None:
        self._add_edges(factors, table[None], np.zeros_like(factors), weights)

    def add_constants(self, factors: np.ndarray, costs: np.ndarray) -> None:
        self.constant += costs.sum()

    def finish(self, shape: Sequence[int] | None = None) -> MRF:
        """Without a shape, edges that fill a grid give the model that grid's."""
        edges = np.concatenate(self._edges)
        weights = np.concatenate(self._weights)
        table_index = np.concatenate(self._table_index)
        pool = TablePool.from_flat(np.concatenate(self._values), np.concatenate(self._table_shapes))
        self._reserve_sums(edges, weights, table_index, pool)
        if self.n_labels.min() < self.n_labels.max():
            unary: np.ndarray | list[np.ndarray] = np.split(self._costs, self._first_cost[1:])
        else:
            unary = self._costs.reshape(len(self.n_labels), -1)
        mrf = MRF(unary, edges, pool, weights, table_index=table_index, constant=self.constant, shape=shape)
        return mrf.reshaped(mrf.lattice.shape) if shape is None and mrf.lattice else mrf

    def _add_tables_of_shape(
        self, shape: Shape, factors: np.ndarray, costs: np.ndarray, start: np.ndarray, layout: Layout
    ) -> None:
        if len(shape) == 0:
            self.add_constants(factors, costs[start])
        elif len(shape) == 1:
            limits.check(len(factors) * shape[0], limits.COSTS, "unary costs")
            places = self._first_cost[self.scopes[factors, 0], None] + np.arange(shape[0])
            np.add.at(self._costs, places.ravel(), pieces(costs, start, shape[0]).ravel())
        else:
            rows, row_of = self._distinct_rows(costs, start, math.prod(shape))
            shared = share(rows)
            self.constant += shared.offsets[row_of].sum()
            tables = shared.tables.reshape(-1, *shape, order=layout)
            self._add_edges(factors, tables, shared.table_index[row_of], shared.weights[row_of])

    def _add_edges(
        self, factors: np.ndarray, tables: np.ndarray, table_index: np.ndarray, weights: np.ndarray
    ) -> None:
        """factors[k] costs weights[k] * tables[table_index[k]]."""
        self._edges.append(self.scopes[factors])
        self._weights.append(weights)
        self._table_index.append(table_index + self._n_tables)
        self._values.append(tables.ravel())
        self._table_shapes.append(np.tile(tables.shape[1:], (len(tables), 1)))
        self._n_tables += len(tables)

    def _reserve_sums(
        self, edges: np.ndarray, weights: np.ndarray, table_index: np.ndarray, pool: TablePool
    ) -> None:
        """An MRF sums the factors on one pair into a new table, unless they share theirs."""
        pair = edges.min(axis=1) * len(self.n_labels) + edges.max(axis=1)
        order = np.argsort(pair, kind="stable")
        is_summed = (np.diff(pair[order]) == 0) & (np.diff(table_index[order]) != 0)
        one = order[:-1][is_summed]
        other = order[1:][is_summed]
        sums, _ = classes(table_index[one], weights[one], table_index[other], weights[other])
        self.reserve(pool.sizes[table_index[one[sums]]].sum())


class _FactorGraphAssembly(Assembly):
    """The factors keep the file's order, and equal tables are stored once."""

    def __init__(self, n_labels: np.ndarray, scopes: np.ndarray) -> None:
        super().__init__(n_labels, scopes)
        self._tables: list[np.ndarray] = []
        self._table_index = np.empty(len(scopes), int)

    def add_weighted(self, factors: np.ndarray, table: np.ndarray, weights: np.ndarray) -> None:
        distinct, table_index = np.unique(weights, return_inverse=True)
        self.reserve((len(distinct) - 1) * table.size)
        tables = weighted(distinct[:, None], table.ravel())
        self._add_factors(factors, tables.reshape(-1, *table.shape), table_index)

    def add_constants(self, factors: np.ndarray, costs: np.ndarray) -> None:
        self.constant += costs.sum()
        zeros = np.zeros(self.n_labels.max())
        self.add_tables(factors, zeros, np.zeros_like(factors), "C")

    def finish(self, shape: Sequence[int] | None = None) -> FactorGraph:
        factors = zip(self.scopes, orders(self.scopes).tolist(), self._table_index.tolist(), strict=True)
        graph = FactorGraph(
            self.n_labels,
            ((scope[:order], self._tables[table]) for scope, order, table in factors),
            self.constant,
        )
        return graph if shape is None else graph.reshaped(shape)

    def _add_tables_of_shape(
        self, shape: Shape, factors: np.ndarray, costs: np.ndarray, start: np.ndarray, layout: Layout
    ) -> None:
        rows, row_of = self._distinct_rows(costs, start, math.prod(shape))
        first, copy_of = equal_rows(rows)
        self._add_factors(factors, rows[first].reshape(-1, *shape, order=layout), copy_of[row_of])

    def _add_factors(self, factors: np.ndarray, tables: np.ndarray, table_index: np.ndarray) -> None:
        self._table_index[factors] = len(self._tables) + table_index
        self._tables.extend(tables)

"""Add up a file's factors into one MRF."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from sgga_core import checks, limits
from sgga_core.formats.arrays import classes, groups, starts
from sgga_core.formats.sharing import share
from sgga_core.model.mrf import MRF
from sgga_core.model.tables import TablePool


class Assembly:
    """A scope is a row of two variable numbers; -1 fills it where a factor has fewer."""

    def __init__(self, n_labels: np.ndarray) -> None:
        if len(n_labels) == 0:
            raise ValueError("the model has no variables")
        if n_labels.min() < 1:
            raise ValueError(f"variable {n_labels.argmin()} has {n_labels.min()} labels; it needs at least 1")
        check_sizes(n_labels)
        self.n_labels, self.constant = n_labels, 0.0
        self.first_cost, self.costs = starts(n_labels), np.zeros(n_labels.sum())
        self.n_tables = self.n_costs = 0
        self.values, self.shapes = [np.empty(0)], [np.empty((0, 2), int)]
        self.edges, self.index, self.weights = [np.empty((0, 2), int)], [np.empty(0, int)], [np.empty(0)]

    def table_shapes(self, scopes: np.ndarray) -> np.ndarray:
        """Check the scopes, and give the label counts of their variables, padded with -1 alike."""
        if (bad := scopes >= len(self.n_labels)).any():
            raise ValueError(
                f"factor {checks.position(bad)[0]} names variable {scopes[bad][0]}, out of range: "
                f"the variables are 0 to {len(self.n_labels) - 1}"
            )
        if (loops := (scopes[:, 0] == scopes[:, 1]) & (scopes[:, 0] >= 0)).any():
            raise ValueError(f"factor {loops.argmax()} is a self-loop on variable {scopes[loops][0, 0]}")
        return np.append(self.n_labels, -1)[scopes]

    def reserve(self, n_costs: int) -> None:
        """Count pairwise costs against the limit, before they are made."""
        self.n_costs += n_costs
        limits.check(self.n_costs, limits.COSTS, "pairwise costs")

    def add_tables(
        self, scopes: np.ndarray, costs: np.ndarray, start: np.ndarray, layout: Literal["C", "F"]
    ) -> None:
        """Factor f's table begins at costs[start[f]]. In layout "C" its last variable changes fastest."""
        shapes = self.table_shapes(scopes)
        for group in groups(*shapes.T):
            rows, columns = (int(size) for size in shapes[group[0]])
            windows = np.lib.stride_tricks.sliding_window_view(costs, abs(rows * columns))
            if rows < 0:
                self.constant += costs[start[group]].sum()
            elif columns < 0:
                limits.check(len(group) * rows, limits.COSTS, "unary costs")
                self._add_unaries(scopes[group, 0], windows[start[group]])
            else:
                distinct, which = np.unique(start[group], return_inverse=True)
                self.reserve(len(distinct) * rows * columns)
                tables, index, weights, offsets = share(windows[distinct])
                self.constant += offsets[which].sum()
                tables = tables.reshape(-1, rows, columns, order=layout)
                self.add_edges(scopes[group], tables, index[which], weights[which])

    def add_edges(
        self, edges: np.ndarray, tables: np.ndarray, index: np.ndarray, weights: np.ndarray
    ) -> None:
        """Edge e costs weights[e] * tables[index[e]]."""
        self.edges.append(edges)
        self.weights.append(weights)
        self.index.append(index + self.n_tables)
        self.values.append(tables.ravel())
        self.shapes.append(np.tile(tables.shape[1:], (len(tables), 1)))
        self.n_tables += len(tables)

    def _add_unaries(self, nodes: np.ndarray, costs: np.ndarray) -> None:
        entries = self.first_cost[nodes, None] + np.arange(costs.shape[1])
        np.add.at(self.costs, entries.ravel(), costs.ravel())

    def finish(self, shape: Sequence[int] | None = None) -> MRF:
        """The model. Without a shape, edges that fill a grid give it that grid's."""
        edges, weights, index = (np.concatenate(part) for part in (self.edges, self.weights, self.index))
        pool = TablePool.from_flat(np.concatenate(self.values), np.concatenate(self.shapes))
        # Factors on one pair are summed into a new table, unless they share theirs.
        pair = edges.min(axis=1) * len(self.n_labels) + edges.max(axis=1)
        order = np.argsort(pair, kind="stable")
        summed = (np.diff(pair[order]) == 0) & (np.diff(index[order]) != 0)
        one, other = order[:-1][summed], order[1:][summed]
        sums, _ = classes(index[one], weights[one], index[other], weights[other])
        self.reserve(int(pool.sizes[index[one[sums]]].sum()))

        ragged = self.n_labels.min() < self.n_labels.max()
        unary = (
            np.split(self.costs, self.first_cost[1:]) if ragged else self.costs.reshape(-1, self.n_labels[0])
        )
        mrf = MRF(unary, edges, pool, weights, table_index=index, constant=self.constant, shape=shape)
        return mrf.reshaped(mrf.lattice.shape) if shape is None and mrf.lattice else mrf


def check_sizes(n_labels: np.ndarray) -> None:
    """Hold a model's nodes to the limits, counting the costs that they really have."""
    limits.check(len(n_labels), limits.NODES, "nodes")
    limits.check(int(n_labels.max()), limits.LABELS, "labels")
    limits.check(int(n_labels.sum(dtype=np.int64)), limits.COSTS, "unary costs")


def distinct_tables(mrf: MRF) -> tuple[np.ndarray, np.ndarray]:
    """For writers: one edge for each distinct weighted table, and which of those each edge equals."""
    return classes(mrf.weights, *mrf.n_labels[mrf.edges].T, mrf.table_index)

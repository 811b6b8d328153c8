"""The pool of pairwise tables that a model's edges share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sgga_core import checks
from sgga_core.model.graph import copy_tables


@dataclass(frozen=True, eq=False)
class TablePool:
    """Tables of any shapes, back to back in one array. `pool[t]` is a view of table t."""

    values: np.ndarray  # float64, each table row by row
    shapes: np.ndarray  # (T, 2) int32
    start: np.ndarray  # (T,) int64

    @classmethod
    def from_flat(cls, values: np.ndarray, shapes: np.ndarray) -> Self:
        """Take over `values` without a copy or a check."""
        shapes = np.array(shapes, np.int32).reshape(-1, 2)
        sizes = shapes.prod(axis=1, dtype=np.int64)
        return cls(values, shapes, np.cumsum(sizes) - sizes)

    @classmethod
    def of(cls, tables: Sequence[Any] | np.ndarray) -> Self:
        """Check and copy a (T, rows, columns) array, or a sequence of tables."""
        if isinstance(tables, np.ndarray) and tables.ndim == 3:
            return cls.from_flat(
                checks.cost_array(tables, "pairwise").ravel(), np.tile(tables.shape[1:], (len(tables), 1))
            )
        arrays = [checks.cost_array(table, f"pairwise table {t}") for t, table in enumerate(tables)]
        for t, table in enumerate(arrays):
            if table.ndim != 2:
                raise ValueError(f"pairwise table {t} has shape {table.shape}; expected two dimensions")
        values = np.concatenate([np.empty(0), *(table.ravel() for table in arrays)])
        return cls.from_flat(values, np.array([table.shape for table in arrays]))

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, table: int) -> np.ndarray:
        rows, columns = (int(size) for size in self.shapes[table])
        return self.values[self.start[table] : self.start[table] + rows * columns].reshape(rows, columns)

    @property
    def sizes(self) -> np.ndarray:
        return self.shapes.prod(axis=1, dtype=np.int64)

    def reduce(self, operation: np.ufunc, values: np.ndarray | None = None) -> np.ndarray:
        """One number a table, such as its minimum; `values` stands in for the pool's own."""
        values = self.values if values is None else values
        return operation.reduceat(values, self.start) if len(self) else np.empty(0)

    def extended(self, tables: Sequence[np.ndarray]) -> "TablePool":
        more = TablePool.of(tables)
        return TablePool.from_flat(np.r_[self.values, more.values], np.r_[self.shapes, more.shapes])

    def select(self, tables: np.ndarray, transposed: np.ndarray, spare: int = 0) -> "TablePool":
        """A new pool of the chosen tables, each transposed where asked, and then `spare` zeros."""
        shapes = np.where(transposed[:, None], self.shapes[tables, ::-1], self.shapes[tables])
        pool = TablePool.from_flat(np.zeros(self.sizes[tables].sum() + spare), shapes)
        copy_tables(self.values, self.start[tables], pool.shapes, transposed.astype(bool), pool.values)
        return pool

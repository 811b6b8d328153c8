"""The pool of pairwise tables that a model's edges share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from sgga_core import checks
from sgga_core.model.diagonals import Stage, diagonals_of
from sgga_core.model.forms import Forms, describe, obeys_triangle_inequality
from sgga_core.runtime.jit import lazy_kernel
from sgga_core.runtime.short_loops import unsigned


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
        sizes = shapes[:, 0].astype(np.int64) * shapes[:, 1]
        return cls(values, shapes, np.cumsum(sizes) - sizes)

    @classmethod
    def of(cls, tables: Sequence[Any] | np.ndarray) -> Self:
        """Check and copy a (T, rows, columns) array, or a sequence of tables."""
        if isinstance(tables, np.ndarray) and tables.ndim == 3:
            shapes = np.tile(tables.shape[1:], (len(tables), 1))
            return cls.from_flat(checks.cost_array(tables, "pairwise").ravel(), shapes)
        arrays = [checks.cost_array(table, f"pairwise table {t}") for t, table in enumerate(tables)]
        for t, table in enumerate(arrays):
            if table.ndim != 2:
                raise ValueError(f"pairwise table {t} has shape {table.shape}; expected two dimensions")
        values = np.concatenate([np.empty(0), *(table.ravel() for table in arrays)])
        return cls.from_flat(values, np.array([table.shape for table in arrays]))

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, table: int) -> np.ndarray:
        rows, columns = self.shapes[table].tolist()
        return self.values[self.start[table] : self.start[table] + rows * columns].reshape(rows, columns)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what is cached, so that a pickle does not depend on what has been solved."""
        return TablePool, (self.values, self.shapes, self.start)

    @property
    def sizes(self) -> np.ndarray:
        return self.shapes[:, 0].astype(np.int64) * self.shapes[:, 1]

    @cached_property
    def forms(self) -> Forms:
        return describe(self.values, self.start, self.shapes)

    def is_metric(self, table: int) -> bool:
        """Whether a table, less its least entry, obeys the triangle inequality. It takes L^3 steps, once."""
        if table not in self._metrics:
            rows, columns = self.shapes[table]
            distances = self[table] - self.forms.least[table]
            self._metrics[table] = rows == columns and obeys_triangle_inequality(distances)
        return self._metrics[table]

    @cached_property
    def _metrics(self) -> dict[int, bool]:
        return {}

    def diagonals(self, table: int, transposed: bool) -> list[Stage]:
        """`diagonals_of` a finite, square table less its least entry, or of its transpose. Found once."""
        key = table, transposed and not self.forms.is_symmetric[table]
        if key not in self._diagonals:
            excess = self[table] - self.forms.least[table]
            self._diagonals[key] = diagonals_of(excess.T if transposed else excess)
        return self._diagonals[key]

    @cached_property
    def _diagonals(self) -> dict[tuple[int, bool], list[Stage]]:
        return {}

    def reduce(self, operation: np.ufunc, values: np.ndarray | None = None) -> np.ndarray:
        """One number a table, such as its minimum; `values` stands in for the pool's own."""
        values = self.values if values is None else values
        return operation.reduceat(values, self.start) if len(self) else np.empty(0)

    def extended(self, tables: Sequence[np.ndarray]) -> "TablePool":
        more = TablePool.of(tables)
        values = np.concatenate([self.values, more.values])
        return TablePool.from_flat(values, np.concatenate([self.shapes, more.shapes]))

    def select(self, tables: np.ndarray, transposed: np.ndarray) -> "TablePool":
        """A new pool of the chosen tables, each transposed where asked."""
        shapes = np.where(transposed[:, None], self.shapes[tables, ::-1], self.shapes[tables])
        pool = TablePool.from_flat(np.zeros(self.sizes[tables].sum()), shapes)
        _copy_tables(self.values, self.start[tables], pool.shapes, transposed.astype(bool), pool.values)
        return pool


@lazy_kernel
def _copy_tables(
    values: np.ndarray, start: np.ndarray, shapes: np.ndarray, transposed: np.ndarray, out: np.ndarray
) -> None:
    """Write the tables that begin at `start` back to back. `shapes` are those of the copies."""
    at = 0
    for table in range(len(start)):
        rows = int(shapes[table, 0])
        columns = int(shapes[table, 1])
        down = 1 if transposed[table] else columns
        right = rows if transposed[table] else 1
        for row in range(rows):
            for column in range(columns):
                out[unsigned(at)] = values[unsigned(start[table] + row * down + column * right)]
                at += 1

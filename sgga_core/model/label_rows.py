"""Any model's costs with a node's labels side by side, as belief propagation and marginals read them."""

from functools import cached_property
from typing import Any

import numpy as np

from sgga_core.model.label_rows_kernels import Rows, Tables, fill_tables
from sgga_core.model.mrf import MRF
from sgga_core.runtime import lanes
from sgga_core.runtime.lanes import LANES

FLOAT32_LARGEST = 1e12


class LabelRows:
    """energy / temperature = offset + the energy of `rows` and `tables`, whose costs may be infinite."""

    def __init__(self, mrf: MRF, dtype: Any = np.float64, temperature: float = 1) -> None:
        self.mrf, self.dtype, self.temperature, links = mrf, dtype, temperature, mrf.adjacency
        self.degrees = np.diff(links.first)
        self.node = np.arange(mrf.n_nodes, dtype=np.int32).repeat(self.degrees)  # of each link
        self.descends = links.neighbour < self.node

        # An edge of negative weight gets the negative of its table.
        signed = 2 * mrf.table_index + (mrf.weights < 0)
        is_used = np.bincount(signed, minlength=1) > 0
        table = (np.cumsum(is_used, dtype=np.uint32) - 1)[signed]
        self.tables, floors = self._tables(*np.divmod(np.flatnonzero(is_used), 2))
        weights, outward = np.abs(mrf.weights) / temperature, 2 * table[links.edge] + self.descends

        unary = self.spare(len(mrf.costs))
        with np.errstate(over="ignore"):  # a cost that far above the least is as good as infinite
            excess = mrf.least_costs.repeat(mrf.n_labels)
            np.divide(np.subtract(mrf.costs, excess, out=excess), temperature, out=unary[:-LANES])
            self.offset = (mrf.constant + mrf.least_costs.sum()) / temperature + weights @ floors[table]
        self.rows = Rows(
            unary,
            mrf.first_cost,
            mrf.n_labels,
            links.first,
            links.neighbour.view(np.uint32),
            weights.astype(dtype)[links.edge],
            outward,
            outward ^ np.uint32(1),
        )

    def spare(self, size: int) -> np.ndarray:
        """Zeros, with room for a vector that begins at the last one."""
        return lanes.zeros(size + LANES, self.dtype)

    @cached_property
    def work(self) -> float:
        """About how many operations a node takes to send all its messages."""
        vectors = -(-self.mrf.max_labels // LANES)
        windows = np.add.reduceat(np.diff(self.tables.windows)[:, 0], self.tables.first_window)
        per_link = windows[self.tables.potts == 0].max(initial=0) + LANES * vectors
        return float(vectors + per_link * self.degrees.mean())

    @property
    def fits_float32(self) -> bool:
        """Whether weights and table entries, each on their own, are far from float32's limits."""
        return bool(max(self.rows.weight.max(initial=0), self.tables.cap.max(initial=0)) < FLOAT32_LARGEST)

    @cached_property
    def ranges(self) -> np.ndarray:
        """For each link of an edge that is there, its highest cost."""
        live = self.rows.weight > 0
        with np.errstate(over="ignore"):
            return self.rows.weight[live] * self.tables.cap[self.rows.outward[live]]

    def _tables(self, originals: np.ndarray, negated: np.ndarray) -> tuple[Tables, np.ndarray]:
        """Each table followed by its transpose, and what each pair was lowered by."""
        pool = self.mrf.tables
        lowest, highest = pool.reduce(np.minimum)[originals], pool.reduce(np.maximum)[originals]
        floors = np.nan_to_num(np.where(negated, -highest, lowest), posinf=0)
        with np.errstate(over="ignore"):
            caps = (np.where(negated, -lowest, highest) - floors).astype(self.dtype)
        shapes = pool.shapes[originals].astype(np.int64)
        rows = shapes.ravel()
        columns = shapes[:, ::-1].ravel()
        strides = np.c_[shapes[:, 1], np.ones_like(negated)]
        origins, signs = pool.start[originals].repeat(2), 1 - 2 * negated.repeat(2)
        walks = np.c_[origins, strides.ravel(), strides[:, ::-1].ravel(), rows, signs]
        sizes, vectors = rows * columns, -(-columns // LANES)
        tables = Tables(
            self.spare(sizes.sum()),
            np.cumsum(sizes) - sizes,
            columns,
            caps.repeat(2),
            np.zeros(len(sizes), np.int8),
            np.cumsum(vectors) - vectors,
            np.zeros((vectors.sum(), 2), np.int64),
        )
        fill_tables(pool.values, np.ascontiguousarray(walks), floors.repeat(2), tables)
        return tables, floors

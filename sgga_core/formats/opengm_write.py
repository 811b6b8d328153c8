"""Write OpenGM's HDF5 format, with only the function types that all of its front ends know."""

from collections import defaultdict
from typing import BinaryIO

import h5py
import numpy as np

from sgga_core import limits
from sgga_core.formats.arrays import groups
from sgga_core.formats.assembly import distinct_tables
from sgga_core.formats.opengm_functions import EXPLICIT, POTTS, POWERS, TRUNCATED_ABSOLUTE, TRUNCATED_SQUARED
from sgga_core.model.mrf import MRF

FLOAT64 = 1  # the header's code for the type of the values


class _Store:
    """The `indices` and `values` of one function type."""

    def __init__(self) -> None:
        self.count = self.n_values = 0
        self.indices: list[np.ndarray] = []
        self.values: list[np.ndarray] = []

    def add(self, count: int, indices: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Append functions, and return their numbers."""
        self.indices.append(np.ravel(indices))
        self.values.append(np.ravel(values))
        self.count, self.n_values = self.count + count, self.n_values + self.values[-1].size
        return np.arange(self.count - count, self.count)


def write(mrf: MRF, target: BinaryIO, group: str) -> None:
    stores: dict[int, _Store] = defaultdict(_Store)
    nodes, explicit = np.arange(mrf.n_nodes), stores[EXPLICIT]  # OpenGM needs this type in the first slot
    explicit.add(mrf.n_nodes, np.c_[np.ones_like(nodes), mrf.n_labels], mrf.costs)
    records = [np.c_[nodes, np.zeros_like(nodes), np.ones_like(nodes), nodes], _add_edges(mrf, stores)]
    if mrf.constant:
        records.append(np.c_[explicit.add(1, np.array([0]), np.array([mrf.constant])), 0, 0])

    slots = [number for kind, store in stores.items() for number in (kind, store.count)]
    header = [2, 0, mrf.n_nodes, sum(map(len, records)), len(stores), *slots, FLOAT64]
    with h5py.File(target, "w") as file:
        model = file.require_group(group)
        model["header"] = np.array(header, np.uint64)
        model["numbers-of-states"] = mrf.n_labels.astype(np.uint64)
        model["factors"] = np.concatenate([block.ravel() for block in records]).astype(np.uint64)
        for kind, store in stores.items():
            model[f"function-id-{kind}/indices"] = np.concatenate(store.indices).astype(np.uint64)
            model[f"function-id-{kind}/values"] = np.concatenate(store.values)
        if len(mrf.shape) != 1:
            model.attrs["sgga-shape"] = mrf.shape


def _add_edges(mrf: MRF, stores: dict[int, _Store]) -> np.ndarray:
    """Store one function for each distinct weighted table, and return the edges' factor records."""
    examples, which = distinct_tables(mrf)
    function, slot = np.empty_like(examples), np.empty_like(examples)
    for group in groups(*mrf.n_labels[mrf.edges[examples]].T, mrf.table_index[examples]):
        edges = examples[group]
        rows, columns = (int(size) for size in mrf.n_labels[mrf.edges[edges[0]]])
        table, weights = mrf.tables[mrf.table_index[edges[0]]][:rows, :columns], mrf.weights[edges]
        # One table under many weights is far smaller as a formula.
        formula = _as_formula(table, weights) if len(edges) > 1 else None
        if formula is None:
            limits.check(stores[EXPLICIT].n_values + len(edges) * table.size, limits.COSTS, "values")
        kind, values = formula or (EXPLICIT, _weighted(weights, table.ravel(order="F")))
        indices = (2, rows, columns) if kind == EXPLICIT else (rows, columns)
        function[group] = stores[kind].add(len(edges), np.tile(indices, len(edges)), values)
        slot[group] = list(stores).index(kind)
    return np.c_[function[which], slot[which], np.full(mrf.n_edges, 2), mrf.edges]


def _weighted(weights: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """A row for each weight. Weight 0 cancels an infinite cost."""
    column = weights[:, None]
    return np.multiply(column, costs, out=np.zeros((len(weights), len(costs))), where=column != 0)


def _as_formula(table: np.ndarray, weights: np.ndarray) -> tuple[int, np.ndarray] | None:
    """The function type that gives this table, and its values under each weight."""
    if min(table.shape) < 2:
        return None
    distance = np.abs(np.subtract(*np.indices(table.shape)))
    equal, step = table[0, :2]
    if np.array_equal(table, np.where(distance == 0, equal, step)):
        return POTTS, _weighted(weights, table[0, :2])
    if step == 0 or np.isinf(table).any():
        return None
    truncation = (table / step).max()
    for kind in (TRUNCATED_ABSOLUTE, TRUNCATED_SQUARED):
        if np.allclose(table, step * np.minimum(distance ** POWERS[kind], truncation), rtol=1e-15, atol=0):
            return kind, np.c_[np.full(len(weights), truncation), weights * step]
    return None

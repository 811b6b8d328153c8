"""Write OpenGM's HDF5 format, with only the function types that all of its front ends know."""

from collections import defaultdict
from typing import BinaryIO

import h5py
import numpy as np

from sgga_core import limits
from sgga_core.formats import joint_factors
from sgga_core.formats.arrays import groups, weighted
from sgga_core.formats.opengm_functions import EXPLICIT, POTTS, POWERS, TRUNCATED_ABSOLUTE, TRUNCATED_SQUARED
from sgga_core.model.factor_graph import FactorGraph
from sgga_core.model.mrf import MRF

VERSION = (2, 0)
EXPLICIT_SLOT = 0
FLOAT64 = 1  # the header's code for the type of the values


class _Store:
    """The `indices` and `values` of one function type."""

    def __init__(self) -> None:
        self.count = 0
        self.n_values = 0
        self.indices: list[np.ndarray] = []
        self.values: list[np.ndarray] = []

    def add(self, count: int, indices: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Append functions, and return their numbers."""
        self.indices.append(np.ravel(indices))
        self.values.append(np.ravel(values))
        self.count += count
        self.n_values += values.size
        return np.arange(self.count - count, self.count)


def write(model: MRF | FactorGraph, target: BinaryIO, group: str) -> None:
    """A factor's record is its function's number, its function type's slot, its order and its variables."""
    stores: dict[int, _Store] = defaultdict(_Store)
    explicit = stores[EXPLICIT]  # OpenGM needs this type in the first slot
    records = [_add_nodes(model, explicit)]
    records.append(_add_edges(model, stores) if isinstance(model, MRF) else _add_factors(model, explicit))
    n_factors = model.n_nodes + joint_factors.count(model)
    if model.constant:
        function = explicit.add(1, np.array([0]), np.array([model.constant]))
        records.append(np.c_[function, EXPLICIT_SLOT, 0])
        n_factors += 1

    slots = [number for kind, store in stores.items() for number in (kind, store.count)]
    header = [*VERSION, model.n_nodes, n_factors, len(stores), *slots, FLOAT64]
    with h5py.File(target, "w") as file:
        stored = file.require_group(group)
        stored["header"] = np.array(header, np.uint64)
        stored["numbers-of-states"] = model.n_labels.astype(np.uint64)
        stored["factors"] = np.concatenate([block.ravel() for block in records]).astype(np.uint64)
        for kind, store in stores.items():
            stored[f"function-id-{kind}/indices"] = np.concatenate(store.indices).astype(np.uint64)
            stored[f"function-id-{kind}/values"] = np.concatenate(store.values)
        if len(model.shape) != 1:
            stored.attrs["sgga-shape"] = model.shape


def _add_nodes(model: MRF | FactorGraph, explicit: _Store) -> np.ndarray:
    """Store each node's own costs, and return their factor records."""
    order = np.ones(model.n_nodes, int)
    function = explicit.add(model.n_nodes, np.c_[order, model.n_labels], model.costs)
    return np.c_[function, np.full_like(order, EXPLICIT_SLOT), order, np.arange(model.n_nodes)]


def _add_factors(graph: FactorGraph, explicit: _Store) -> np.ndarray:
    """Store the tables of a factor graph, and return its factor records.

    OpenGM wants each scope ascending, so a table is stored once for each order that its axes need.
    """
    functions: dict[tuple[int, ...], int] = {}  # by the table's number and the order of its axes
    records = []
    for factor, scope in enumerate(joint_factors.scopes_of(graph)):
        axes = sorted(range(len(scope)), key=scope.__getitem__)
        key = (graph.table_index[factor], *axes)
        if key not in functions:
            table = joint_factors.table_of(graph, factor).transpose(axes)
            limits.check(explicit.n_values + table.size, limits.COSTS, "values")
            functions[key] = explicit.add(1, np.array([table.ndim, *table.shape]), table.ravel(order="F"))[0]
        records += [functions[key], EXPLICIT_SLOT, len(scope), *sorted(scope)]
    return np.array(records, np.int64)


def _add_edges(mrf: MRF, stores: dict[int, _Store]) -> np.ndarray:
    """Store one function for each distinct weighted table, and return the edges' factor records."""
    examples, example_of = joint_factors.distinct_tables(mrf)
    function = np.empty_like(examples)
    slot = np.empty_like(examples)
    for group in groups(*mrf.n_labels[mrf.edges[examples]].T, mrf.table_index[examples]):
        edges = examples[group]
        rows, columns = mrf.n_labels[mrf.edges[edges[0]]].tolist()
        table = mrf.tables[mrf.table_index[edges[0]]][:rows, :columns]
        weights = mrf.weights[edges]
        # One table under many weights is far smaller as a formula.
        if len(edges) > 1 and (formula := _as_formula(table, weights)):
            kind, values = formula
            indices = [rows, columns]
        else:
            limits.check(stores[EXPLICIT].n_values + len(edges) * table.size, limits.COSTS, "values")
            kind = EXPLICIT
            values = weighted(weights[:, None], table.ravel(order="F"))
            indices = [2, rows, columns]
        function[group] = stores[kind].add(len(edges), np.tile(indices, len(edges)), values)
        slot[group] = list(stores).index(kind)
    return np.c_[function[example_of], slot[example_of], np.full(mrf.n_edges, 2), mrf.edges]


def _as_formula(table: np.ndarray, weights: np.ndarray) -> tuple[int, np.ndarray] | None:
    """The function type that gives this table, and its values under each weight."""
    if min(table.shape) < 2:
        return None
    distance = np.abs(np.subtract(*np.indices(table.shape)))
    equal = table[0, 0]
    step = table[0, 1]
    if np.array_equal(table, np.where(distance == 0, equal, step)):
        return POTTS, weighted(weights[:, None], table[0, :2])
    if step == 0 or np.isinf(table).any():
        return None
    truncation = (table / step).max()
    for kind in (TRUNCATED_ABSOLUTE, TRUNCATED_SQUARED):
        if np.allclose(table, step * np.minimum(distance ** POWERS[kind], truncation), rtol=1e-15, atol=0):
            return kind, np.c_[np.full(len(weights), truncation), weights * step]
    return None

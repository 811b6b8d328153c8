"""The pairwise Markov random field and its energy (eq. 1.1). It knows no solver."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.kernels import graph
from sgga_core.model import lattice
from sgga_core.model.edges import normalise
from sgga_core.model.tables import TablePool

Labels = np.ndarray  # inside the package: flat, int32, one label a node


class MRF:
    """E(x) = constant + sum of unary[p, x_p] + sum over edges (p, q) of weight * table[x_p, x_q].

    unary: (n, L), or rows of differing length.
    edges: (m, 2) node numbers. Repeated pairs add up.
    pairwise: one table, or one for each edge, indexed [label of edge[0], label of edge[1]].
    weights: (m,) factors of either sign. Weight 0 removes an edge, infinite costs included.
    table_index: (m,) makes `pairwise` a pool of tables, from which each edge picks one.
    shape: the shape of a labeling, (n,) by default. (H, W) numbers the nodes row by row.

    A cost of +inf forbids. The model copies its input and never changes. Its attributes hold the
    same energy in a normal form: one edge a pair, the lower node first.
    """

    def __init__(
        self,
        unary: ArrayLike | Sequence[ArrayLike],
        edges: ArrayLike,
        pairwise: Any,
        weights: ArrayLike | None = None,
        *,
        table_index: ArrayLike | None = None,
        constant: float = 0.0,
        shape: Sequence[int] | None = None,
    ) -> None:
        self.costs, self.n_labels = _flat_costs(unary)
        self.first_cost = np.r_[0, np.cumsum(self.n_labels, dtype=np.int64)]
        self.max_labels = int(self.n_labels.max())
        self.edges, self.weights, self.table_index, self.tables = normalise(
            self.n_labels, edges, pairwise, weights, table_index
        )
        self.constant = float(checks.cost_array(constant, "constant"))
        self.shape = self._checked_shape((self.n_nodes,) if shape is None else shape)
        self._freeze()

    @classmethod
    def grid(
        cls,
        unary: ArrayLike,
        pairwise: ArrayLike,
        weights: Sequence[ArrayLike] | None = None,
        connectivity: int = 4,
    ) -> Self:
        """An image's model: unary (H, W, L), and one (L, L) table indexed [upper or left pixel, the other].

        weights: (horizontal (H, W-1), vertical (H-1, W)), and with connectivity=8 also down-right and
        down-left, both (H-1, W-1). A number may stand for a whole array.
        """
        costs, table = checks.cost_array(unary, "unary"), checks.cost_array(pairwise, "pairwise")
        if costs.ndim != 3 or costs.size == 0:
            raise ValueError(f"unary has shape {costs.shape}; expected (H, W, L), none of them 0")
        height, width, n_labels = costs.shape
        if table.shape != (n_labels, n_labels):
            raise ValueError(
                f"pairwise has shape {table.shape}; expected {(n_labels, n_labels)}, "
                f"since unary has shape (H, W, L) = {costs.shape}, with the labels last"
            )
        if connectivity not in lattice.NEIGHBOURHOODS:
            raise ValueError(f"connectivity must be 4 or 8, not {connectivity!r}")
        blocks = [lattice.grid_edges((height, width), step) for step in lattice.NEIGHBOURHOODS[connectivity]]
        edges = np.concatenate([block.reshape(-1, 2) for block in blocks])
        flat = None if weights is None else _grid_weights(weights, [block.shape[:2] for block in blocks])
        return cls(costs.reshape(-1, n_labels), edges, table, flat, shape=(height, width))

    @classmethod
    def from_probabilities(
        cls, probabilities: ArrayLike, pairwise: ArrayLike, edges: ArrayLike | None = None, **options: Any
    ) -> Self:
        """unary = -log(probabilities): (H, W, L), or (n, L) with `edges`. `pairwise` holds costs."""
        values = checks.real_array(probabilities, "probabilities")
        if (bad := ~(np.isfinite(values) & (values >= 0))).any():
            raise ValueError(f"probabilities holds {values[bad][0]} at {checks.position(bad)}")
        with np.errstate(divide="ignore"):
            unary = -np.log(values)
        return (
            cls.grid(unary, pairwise, **options) if edges is None else cls(unary, edges, pairwise, **options)
        )

    @property
    def n_nodes(self) -> int:
        return len(self.n_labels)

    @property
    def n_edges(self) -> int:
        return len(self.edges)

    @cached_property
    def unary(self) -> np.ndarray:
        """(n, max_labels), padded with inf. With mixed label counts it is a copy, so solvers read `costs`."""
        if len(self.costs) == self.n_nodes * self.max_labels:
            return self.costs.reshape(self.n_nodes, -1)
        padded = np.full((self.n_nodes, self.max_labels), np.inf)
        padded[np.arange(self.max_labels) < self.n_labels[:, None]] = self.costs
        padded.flags.writeable = False
        return padded

    def energy(self, labels: ArrayLike) -> float:
        """The energy of a labeling, flat or shaped like the model, summed in float64."""
        return self.constant + graph.energy(self.terms, self.flat_labels(labels))

    def flat_labels(self, labels: ArrayLike, name: str = "labels") -> Labels:
        """A checked, flat int32 copy of a labeling."""
        array = checks.integer_array(labels, name)
        if array.shape not in (self.shape, (self.n_nodes,)):
            raise ValueError(f"{name} has shape {array.shape}; expected {self.shape}")
        flat = array.ravel()
        if (bad := (flat < 0) | (flat >= self.n_labels)).any():
            node = int(bad.argmax())
            raise ValueError(
                f"{name}{checks.position(bad.reshape(array.shape))} is {flat[node]}, out of range: "
                f"that node has labels 0 to {self.n_labels[node] - 1}"
            )
        return flat.astype(np.int32)

    def cheapest_labels(self) -> np.ndarray:
        """Each node's cheapest label, the lowest on ties: the default starting labeling."""
        return self._cheapest.reshape(self.shape).copy()

    def edge_table(self, edge: int) -> np.ndarray:
        """One edge's weighted costs, indexed [label of edges[edge, 0], label of edges[edge, 1]]."""
        rows, columns = self.n_labels[self.edges[edge]]
        table, weight = self.tables[self.table_index[edge]][:rows, :columns], self.weights[edge]
        return weight * table if weight else np.zeros_like(table)

    def reshaped(self, shape: Sequence[int]) -> Self:
        """The same model, with labelings of another shape."""
        return self._replace(shape=self._checked_shape(shape))

    def with_costs(self, costs: np.ndarray, weights: np.ndarray, values: np.ndarray) -> Self:
        """The same graph with other `costs`, `weights` and `tables.values`. Nothing is checked."""
        return self._replace(
            costs=costs.ravel(), weights=weights, tables=TablePool.from_flat(values, self.tables.shapes)
        )

    @cached_property
    def lattice(self) -> lattice.Lattice | None:
        """The grid structure, from `shape` or else from the edges; None for a general graph."""
        if self.n_labels.min() < self.max_labels:
            return None
        if len(self.shape) == 2:
            return lattice.on_grid((self.shape[0], self.shape[1]), self.edges)
        return lattice.recognise(self.n_nodes, self.edges)

    @cached_property
    def _cheapest(self) -> Labels:
        labels = np.empty(self.n_nodes, np.int32)
        graph.find_cheapest(self.costs, self.first_cost, labels)
        return labels

    @cached_property
    def cheapest_costs(self) -> np.ndarray:
        return self.costs[self.first_cost[:-1] + self._cheapest]

    @cached_property
    def terms(self) -> graph.Terms:
        pool = self.tables
        edge_arrays = (self.edges, self.weights, self.table_index)
        node_arrays = (self.costs, self.first_cost, self.max_labels, self.n_labels)
        return graph.Terms(*node_arrays, *edge_arrays, pool.values, pool.start, pool.shapes[:, 1].copy())

    @cached_property
    def adjacency(self) -> graph.Adjacency:
        return graph.adjacency(self.n_nodes, self.edges)

    def __repr__(self) -> str:
        sizes = f"labels={self.max_labels}, edges={self.n_edges}, tables={len(self.tables)}"
        return f"MRF(shape={self.shape}, {sizes})"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not hasattr(MRF, name)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._freeze()

    def _replace(self, **changes: Any) -> Self:
        other = copy.copy(self)
        other.__setstate__(changes)
        return other

    def _freeze(self) -> None:
        pool = self.tables
        for array in (
            self.costs,
            self.first_cost,
            self.n_labels,
            self.edges,
            self.weights,
            self.table_index,
            pool.values,
            pool.start,
        ):
            array.flags.writeable = False

    def _checked_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        sizes = tuple(checks.count(size, "each size in shape") for size in shape)
        if math.prod(sizes) != self.n_nodes:
            raise ValueError(f"shape {sizes} does not hold the model's {self.n_nodes} nodes")
        return sizes


def checked_model(mrf: MRF) -> MRF:
    if not isinstance(mrf, MRF):
        raise ValueError(f"expected an MRF, not {type(mrf).__name__}")
    return mrf


def _flat_costs(unary: Any) -> tuple[np.ndarray, np.ndarray]:
    """The nodes' costs back to back, and the label counts."""
    if isinstance(unary, np.ndarray) and unary.dtype != object:
        costs = checks.cost_array(unary, "unary")
        if costs.ndim != 2 or costs.size == 0:
            raise ValueError(
                f"unary has shape {costs.shape}; expected (n, L), neither 0. For images use MRF.grid"
            )
        return costs.ravel(), np.full(len(costs), costs.shape[1], np.int32)
    try:
        counts = np.array([len(row) for row in unary], np.int32)
        flat = checks.real_array(np.concatenate(list(unary)), "unary")
    except (TypeError, ValueError) as error:
        raise ValueError(f"unary must hold a row of costs for each of at least one node: {error}") from None
    if flat.ndim != 1:
        raise ValueError("unary must hold a flat row of costs for each node. For images use MRF.grid")
    if counts.min() == 0:
        raise ValueError(f"unary row {counts.argmin()} is empty; a node needs at least one label")
    if not flat.min() > -np.inf:
        node = int(np.searchsorted(np.cumsum(counts), checks.position(~(flat > -np.inf))[0], side="right"))
        checks.cost_array([unary[node]], "unary", first_row=node)  # raises, and names node and label
    return flat, counts


def _grid_weights(weights: Any, shapes: list[tuple[int, ...]]) -> np.ndarray:
    if not hasattr(weights, "__len__") or len(weights) != len(shapes):
        raise ValueError(f"weights must be {len(shapes)} arrays, one for each direction, of shapes {shapes}")
    blocks = []
    names = ("horizontal", "vertical", "down-right", "down-left")
    for name, given, shape in zip(names, weights, shapes, strict=False):
        block = checks.cost_array(given, f"the {name} weights")
        if block.shape not in (shape, ()) and (block.size or math.prod(shape)):
            raise ValueError(f"the {name} weights have shape {block.shape}; expected {shape}")
        blocks.append(np.full(shape, block).ravel() if block.ndim == 0 else block.ravel())
    return np.concatenate(blocks)

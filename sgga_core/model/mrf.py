"""The pairwise Markov random field and its energy (eq. 1.1). It knows no solver."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.model import graph, grids, lattice, links, nodes
from sgga_core.model.edges import Edges, ascending, checked_edges, normalise, with_finite_weights
from sgga_core.model.matrices import matrix_edges
from sgga_core.model.probabilities import costs_of
from sgga_core.model.tables import TablePool
from sgga_core.runtime.context import copied, in_pieces, in_rows, on_all_cores

Labels = np.ndarray  # inside the package: flat, int32, one label a node
TERM_WORK = 16  # about the operations that it takes to look up one cost


class MRF:
    """E(x) = constant + sum of unary[p, x_p] + sum over edges (p, q) of weight * table[x_p, x_q].

    unary: (n, L), or rows of differing length.
    edges: (m, 2) node numbers. Repeated pairs add up.
    pairwise: one table, or one for each edge, indexed [label of edge[0], label of edge[1]].
    weights: (m,) factors of either sign. Weight 0 removes an edge, infinite costs included.
    table_index: (m,) makes `pairwise` a pool of tables, from which each edge picks one.
    shape: the shape of a labeling, (n,) by default. (H, W) numbers the nodes row by row.

    A cost of +inf forbids. In a masked array, a masked cost forbids its label, a node whose costs are all
    masked costs nothing and loses its edges, and a masked weight is 0. The model copies its input and never
    changes. Its attributes hold the same energy in a normal form: one edge a pair, the lower node first.
    """

    @on_all_cores()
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
        costs, n_labels, absent = nodes.flat_costs(unary)
        given = checked_edges(n_labels, edges, pairwise, weights, table_index)
        if absent is not None:
            given.weights[absent[given.ends].any(axis=1)] = 0
        self._adopt(costs, n_labels, normalise(given, n_labels), constant, shape)

    @classmethod
    @on_all_cores()
    def grid(
        cls,
        unary: ArrayLike,
        pairwise: ArrayLike,
        weights: Sequence[ArrayLike] | None = None,
        connectivity: int | None = None,
        *,
        mask: ArrayLike | None = None,
        spacing: ArrayLike | None = None,
    ) -> Self:
        """The model of a picture, with unary (H, W, L), or of a volume, with unary (D, H, W, L).

        pairwise: one (L, L) table, indexed [the earlier pixel in reading order, the other].
        weights: an array or a number for each direction, as `contrast_weights` gives them. A picture's are
            horizontal (H, W-1), vertical (H-1, W), then down-right and down-left, both (H-1, W-1).
            A volume's begin with (D, H, W-1), (D, H-1, W) and (D-1, H, W).
        connectivity: 4 or 8 in a picture, and 6, 18 or 26 in a volume. None joins neighbours along the axes.
        mask: true for the pixels that count. The others and their edges cost nothing, whatever `unary` holds.
        spacing: the distance between pixels along each axis. Each weight is divided by its edge's length.
        """
        costs, edges = grids.grid_terms(unary, pairwise, weights, connectivity, mask, spacing)
        shape, mrf = costs.shape[:-1], cls.__new__(cls)
        mrf._adopt(costs.ravel(), np.full(math.prod(shape), costs.shape[-1], np.int32), edges, 0, shape)
        return mrf

    @classmethod
    def from_probabilities(
        cls,
        probabilities: ArrayLike,
        pairwise: Any,
        edges: ArrayLike | None = None,
        *,
        channel_axis: int | None = -1,
        **options: Any,
    ) -> Self:
        """unary = -log(probabilities), of a picture or a volume, or (n, L) with `edges`.

        pairwise: costs, as ever.
        channel_axis: the axis of the labels. A single channel p, or None for no such axis, stands for the
            two labels 1 - p and p.
        options: those of `MRF.grid`, or with `edges` those of `MRF`.
        """
        if edges is not None:
            return cls(costs_of(probabilities, channel_axis), edges, pairwise, **options)
        table = checks.numbers(pairwise, "pairwise")
        n_labels = len(table) if table.ndim == 2 else None
        return cls.grid(
            costs_of(probabilities, channel_axis, n_labels, options.get("mask")), table, **options
        )

    @classmethod
    def from_adjacency(
        cls, unary: ArrayLike | Sequence[ArrayLike], matrix: Any, pairwise: ArrayLike, **options: Any
    ) -> Self:
        """The model whose weights are the entries of an (n, n) matrix, dense or sparse.

        Entries [p, q] and [q, p] make one edge: with their mean if both are there, else with the one that is.
        The diagonal is left out. options: `constant` and `shape`.
        """
        edges, weights = matrix_edges(matrix, len(nodes.flat_costs(unary).n_labels))
        return cls(unary, edges, pairwise, weights, **options)

    @classmethod
    def from_parts(cls, costs: np.ndarray, n_labels: np.ndarray, edges: Edges, constant: float) -> Self:
        """For the library's own use: take over flat arrays that need no check, and repeat no edge."""
        mrf = cls.__new__(cls)
        mrf._adopt(costs, n_labels, ascending(with_finite_weights(edges)), constant, None)
        return mrf

    def fixed(self, labels: ArrayLike) -> Self:
        """A new model in which each node must take its entry of `labels`; -1 leaves a node free.

        A labeling that agrees keeps its energy, and any other has infinite energy.
        """
        flat = self._checked_labels(checks.unmasked(labels, -1, "labels"), "labels", least=-1)
        held = np.flatnonzero(flat >= 0)
        chosen = self.first_cost[held] + flat[held]
        if (forbidden := np.isinf(self.costs[chosen])).any():
            node = held[forbidden.argmax()]
            at = [int(i) for i in np.unravel_index(node, self.shape)]
            raise ValueError(f"labels{at} is {flat[node]}, which the model forbids there: its cost is inf")
        counts, costs = self.n_labels[held], self.costs.copy()
        shifts = np.repeat(self.first_cost[held + 1] - counts.cumsum(), counts)
        costs[shifts + np.arange(counts.sum())] = np.inf
        costs[chosen] = self.costs[chosen]
        return self.replaced(costs=costs)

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
        return self.unchecked_energy(self.flat_labels(labels))

    def unchecked_energy(self, labels: Labels) -> float:
        """For the library's own use: the labels must be valid, flat and int32."""
        work = TERM_WORK * (1 + self.n_edges / self.n_nodes)
        return self.constant + sum(in_pieces(partial(graph.energy, self.terms, labels), self.n_nodes, work))

    def flat_labels(self, labels: ArrayLike, name: str = "labels") -> Labels:
        """A checked, flat int32 copy of a labeling."""
        return self._checked_labels(labels, name, least=0)

    def cheapest_labels(self) -> np.ndarray:
        """Each node's cheapest label, the lowest on ties: the default starting labeling."""
        return self._cheapest[0].reshape(self.shape).copy()

    def edge_table(self, edge: int) -> np.ndarray:
        """One edge's weighted costs, indexed [label of edges[edge, 0], label of edges[edge, 1]]."""
        rows, columns = self.n_labels[self.edges[edge]]
        table, weight = self.tables[self.table_index[edge]][:rows, :columns], self.weights[edge]
        return weight * table if weight else np.zeros_like(table)

    def reshaped(self, shape: Sequence[int]) -> Self:
        """The same model, with labelings of another shape."""
        return self.replaced(shape=self._checked_shape(shape))

    def with_costs(self, costs: np.ndarray, weights: np.ndarray, values: np.ndarray) -> Self:
        """The same graph with other `costs`, `weights` and `tables.values`. Nothing is checked."""
        return self.replaced(
            costs=costs.ravel(), weights=weights, tables=TablePool.from_flat(values, self.tables.shapes)
        )

    @property
    def lattice(self) -> lattice.Lattice | None:
        """The grid structure, from `shape` or else from the edges; None for a general graph."""
        if self.shape not in self._structure:
            uniform = len(self.costs) == self.n_nodes * self.max_labels
            self._structure[self.shape] = lattice.find(self.shape, self.edges) if uniform else None
        return self._structure[self.shape]

    @cached_property
    def _cheapest(self) -> tuple[Labels, np.ndarray]:
        labels, costs = np.empty(self.n_nodes, np.int32), np.empty(self.n_nodes)
        find = partial(graph.find_cheapest, self.costs, self.first_cost, labels, costs)
        in_pieces(find, self.n_nodes, 4 * len(self.costs) / self.n_nodes)
        return labels, costs

    @property
    def cheapest_costs(self) -> np.ndarray:
        return self._cheapest[1]

    @cached_property
    def survey(self) -> links.Survey:
        return links.survey(self.edges, self.weights)

    @cached_property
    def terms(self) -> graph.Terms:
        pool = self.tables
        edge_arrays = (self.edges, self.weights, self.table_index)
        node_arrays = (self.costs, self.first_cost, self.max_labels, self.n_labels)
        return graph.Terms(*node_arrays, *edge_arrays, pool.values, pool.start, pool.shapes[:, 1].copy())

    @property
    def adjacency(self) -> graph.Adjacency:
        if "adjacency" not in self._structure:
            self._structure["adjacency"] = links.adjacency(self.n_nodes, self.edges)
        return self._structure["adjacency"]

    @cached_property
    def _structure(self) -> dict[Any, Any]:
        """What follows from the edges alone. Models that differ only in costs or shape share it."""
        return {}

    def __repr__(self) -> str:
        sizes = f"labels={self.max_labels}, edges={self.n_edges}, tables={len(self.tables)}"
        return f"MRF(shape={self.shape}, {sizes})"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not hasattr(MRF, name)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._freeze()

    def replaced(self, **changes: Any) -> Self:
        """The same edges with other attributes, for the library's own use. Nothing is checked."""
        other = copy.copy(self)
        other.__setstate__(changes | {"_structure": self._structure})
        if "survey" in vars(self) and "weights" not in changes:
            other.survey = self.survey
        return other

    def _adopt(
        self,
        costs: np.ndarray,
        n_labels: np.ndarray,
        edges: Edges,
        constant: float,
        shape: Sequence[int] | None,
    ) -> None:
        """Take over arrays that are checked and in normal form."""
        self.costs, self.n_labels, self.max_labels = costs, n_labels, int(n_labels.max())
        if len(costs) == len(n_labels) * self.max_labels:
            self.first_cost = np.arange(0, len(costs) + 1, self.max_labels, dtype=np.int64)
        else:
            self.first_cost = np.r_[0, np.cumsum(n_labels, dtype=np.int64)]
        self.edges, self.weights, self.table_index, self.tables = edges
        self.constant = float(checks.cost_array(constant, "constant"))
        self.shape = self._checked_shape((self.n_nodes,) if shape is None else shape)
        self._freeze()

    def _checked_labels(self, labels: ArrayLike, name: str, least: int) -> Labels:
        array = checks.integers(labels, name)
        if array.shape not in (self.shape, (self.n_nodes,)):
            raise ValueError(f"{name} has shape {array.shape}; expected {self.shape}")
        flat = array.ravel()
        if not all(in_rows(lambda own, ends: own.min() >= least and (own < ends).all(), flat, self.n_labels)):
            bad = (flat < least) | (flat >= self.n_labels)
            node = int(bad.argmax())
            raise ValueError(
                f"{name}{checks.position(bad.reshape(array.shape))} is {flat[node]}, out of range: "
                f"that node has labels 0 to {self.n_labels[node] - 1}{', and -1 frees it' if least else ''}"
            )
        return copied(flat, np.int32)

    def _freeze(self) -> None:
        of_nodes = self.costs, self.first_cost, self.n_labels
        of_edges = self.edges, self.weights, self.table_index, self.tables.values, self.tables.start
        for array in of_nodes + of_edges:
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

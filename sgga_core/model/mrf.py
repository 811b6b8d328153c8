"""The pairwise Markov random field and its energy (eq. 1.1)."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.display import counted
from sgga_core.model import grids, nodes
from sgga_core.model.adjacency import Adjacency
from sgga_core.model.analysis import Analysis
from sgga_core.model.base import Labels, Model, checked_model
from sgga_core.model.edges import Edges, ascending, checked_edges, normalise, with_finite_weights
from sgga_core.model.factors import Factors, frozen
from sgga_core.model.lattice import Lattice
from sgga_core.model.matrices import matrix_edges
from sgga_core.model.probabilities import costs_of
from sgga_core.model.structure import Structure
from sgga_core.model.tables import TablePool
from sgga_core.model.terms import TERM_WORK, Terms, partial_energy
from sgga_core.runtime.threads import in_pieces, on_all_cores


class MRF(Model):
    """A model whose costs each depend on one node, or on the two nodes of an edge.

    E(x) = constant + sum of unary[p, x_p] + sum over edges (p, q) of weight * table[x_p, x_q].
    For a picture or a volume, use `MRF.grid`.

    Parameters
    ----------
    unary : array (n, L), or rows of differing length
        The cost of each label at each node.
    edges : array (m, 2)
        Pairs of node numbers. Repeated pairs add up.
    pairwise : array
        One table, or one for each edge, indexed [label of edge[0], label of edge[1]].
    weights : array (m,), optional
        Factors on the tables, of either sign. Weight 0 removes an edge, infinite costs included.
    table_index : array (m,), optional
        It makes `pairwise` a pool of tables, from which each edge picks one.
    constant : float
        Added to every energy.
    shape : tuple of int, optional
        The shape of a labeling, (n,) by default. (H, W) numbers the nodes row by row.

    Notes
    -----
    A cost of +inf forbids. In a masked array, a masked cost forbids its label, a node whose costs are all
    masked costs nothing and loses its edges, and a masked weight is 0. The model copies its input and never
    changes. Its attributes hold the same energy in a normal form: one edge a pair, the lower node first.

    Examples
    --------
    >>> import sgga_core as sg
    >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
    >>> chain.n_nodes, chain.n_edges, chain.energy([0, 0, 0])
    (3, 2, 1.0)
    """

    edges: np.ndarray
    weights: np.ndarray
    table_index: np.ndarray
    tables: TablePool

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
        """The model of a picture or a volume, with an edge between each two neighbouring pixels.

        Parameters
        ----------
        unary : array (H, W, L) or (D, H, W, L)
            The cost of each label at each pixel.
        pairwise : array (L, L)
            Indexed [the earlier pixel in reading order, the other].
        weights : sequence, optional
            An array or a number for each direction, as `contrast_weights` gives them. A picture's are
            horizontal (H, W-1), vertical (H-1, W), then down-right and down-left, both (H-1, W-1).
            A volume's begin with (D, H, W-1), (D, H-1, W) and (D-1, H, W).
        connectivity : int, optional
            4 or 8 in a picture, and 6, 18 or 26 in a volume. None joins neighbours along the axes.
        mask : array, optional
            True for the pixels that count. The others and their edges cost nothing, whatever `unary` holds.
        spacing : array, optional
            The distance between pixels along each axis. Each weight is divided by its edge's length.

        Returns
        -------
        MRF
            Its labelings have the shape (H, W) or (D, H, W).

        Examples
        --------
        >>> import numpy as np
        >>> import sgga_core as sg
        >>> mrf = sg.MRF.grid(np.zeros((2, 3, 2)), sg.potts(2))
        >>> mrf.energy([[0, 0, 1], [0, 0, 1]])  # two edges join unequal labels
        2.0
        """
        costs, edges = grids.grid_terms(unary, pairwise, weights, connectivity, mask, spacing)
        shape = costs.shape[:-1]
        n_labels = np.full(math.prod(shape), costs.shape[-1], np.int32)
        mrf = cls.__new__(cls)
        mrf._adopt(costs.ravel(), n_labels, edges, 0, shape)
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
        """The model whose nodes cost -log(probabilities), such as those of a classifier.

        Parameters
        ----------
        probabilities : array
            Of each label at each pixel of a picture or a volume; or (n, L), with `edges`.
        pairwise : array
            It holds costs, not probabilities.
        edges : array (m, 2), optional
            Without them the model is a grid.
        channel_axis : int or None
            The axis of the labels. A single channel p, or None for no such axis, stands for the two
            labels 1 - p and p.
        **options
            Those of `MRF.grid`, or with `edges` those of `MRF`.

        Returns
        -------
        MRF

        Examples
        --------
        >>> import sgga_core as sg
        >>> mrf = sg.MRF.from_probabilities([[[0.9, 0.1], [0.2, 0.8]]], sg.potts(2))
        >>> mrf.unary.round(2).tolist()
        [[0.11, 2.3], [1.61, 0.22]]
        """
        if edges is not None:
            return cls(costs_of(probabilities, channel_axis), edges, pairwise, **options)
        table = checks.numbers(pairwise, "pairwise")
        n_labels = len(table) if table.ndim == 2 else None
        unary = costs_of(probabilities, channel_axis, n_labels, options.get("mask"))
        return cls.grid(unary, table, **options)

    @classmethod
    def from_adjacency(
        cls, unary: ArrayLike | Sequence[ArrayLike], matrix: Any, pairwise: ArrayLike, **options: Any
    ) -> Self:
        """The model whose edges and weights are the entries of a matrix.

        Parameters
        ----------
        unary : array (n, L), or rows of differing length
            The cost of each label at each node.
        matrix : array (n, n), dense or sparse
            Entries [p, q] and [q, p] make one edge: with their mean if both are there, else with the one
            that is. The diagonal is left out.
        pairwise : array
            The table, indexed [row, column] of a lone entry, or of the upper one.
        **options
            `constant` and `shape`, as in `MRF`.

        Returns
        -------
        MRF

        Examples
        --------
        >>> import numpy as np
        >>> import sgga_core as sg
        >>> matrix = [[0, 5, 0], [5, 0, 2], [0, 2, 0]]
        >>> mrf = sg.MRF.from_adjacency(np.zeros((3, 2)), matrix, sg.potts(2))
        >>> mrf.edges.tolist(), mrf.energy([1, 0, 0])
        ([[0, 1], [1, 2]], 5.0)
        """
        edges, weights = matrix_edges(matrix, len(nodes.flat_costs(unary).n_labels))
        return cls(unary, edges, pairwise, weights, **options)

    @classmethod
    def from_parts(cls, costs: np.ndarray, n_labels: np.ndarray, edges: Edges, constant: float) -> Self:
        """For the library's own use: take over flat arrays that need no check, and repeat no edge."""
        mrf = cls.__new__(cls)
        mrf._adopt(costs, n_labels, ascending(with_finite_weights(edges)), constant, None)
        return mrf

    @property
    def n_edges(self) -> int:
        return len(self.edges)

    def unchecked_energy(self, labels: Labels) -> float:
        work = TERM_WORK * (1 + self.n_edges / self.n_nodes)
        pieces = in_pieces(partial(partial_energy, self.terms, labels), self.n_nodes, work)
        return self.constant + float(sum(pieces))

    def edge_table(self, edge: int) -> np.ndarray:
        """One edge's costs: its table times its weight.

        Parameters
        ----------
        edge : int
            The number of a row of the model's `edges`.

        Returns
        -------
        array
            Indexed [label of edges[edge, 0], label of edges[edge, 1]].

        Examples
        --------
        >>> import sgga_core as sg
        >>> pair = sg.MRF([[0, 0], [0, 0]], [(0, 1)], sg.potts(2), weights=[3])
        >>> pair.edge_table(0).tolist()
        [[0.0, 3.0], [3.0, 0.0]]
        """
        rows, columns = self.n_labels[self.edges[edge]]
        table = self.tables[self.table_index[edge]][:rows, :columns]
        weight = self.weights[edge]
        return weight * table if weight else np.zeros_like(table)

    def with_costs(self, costs: np.ndarray, weights: np.ndarray, values: np.ndarray) -> Self:
        """The same graph with other `costs`, `weights` and `tables.values`. Nothing is checked."""
        tables = TablePool.from_flat(values, self.tables.shapes)
        return self.replaced(costs=costs.ravel(), weights=weights, tables=tables)

    def replaced(self, **changes: Any) -> Self:
        return super().replaced(_structure=self._structure, **changes)

    @property
    def lattice(self) -> Lattice | None:
        """The grid structure, from `shape` or else from the edges; None for a general graph."""
        return self._structure.lattice(self.shape) if self.has_one_label_count else None

    @property
    def adjacency(self) -> Adjacency:
        return self._structure.adjacency

    @cached_property
    def analysis(self) -> Analysis:
        return Analysis(self.terms, self.tables, self.least_costs, self._structure)

    @cached_property
    def terms(self) -> Terms:
        """The costs as the pairwise kernels read them."""
        of_nodes = self.costs, self.first_cost, self.max_labels, self.n_labels
        of_edges = self.edges, self.weights, self.table_index
        of_tables = self.tables.values, self.tables.start, self.tables.shapes[:, 1].copy()
        return Terms(*of_nodes, *of_edges, *of_tables)

    @cached_property
    def factor_terms(self) -> Factors:
        strides = np.ones((self.n_edges, 2), np.int64)
        strides[:, 0] = self.tables.shapes[self.table_index, 1]
        of_nodes = self.costs, self.first_cost, self.n_labels
        of_slots = np.arange(0, 2 * self.n_edges + 1, 2), self.edges.ravel(), strides.ravel()
        start = self.tables.start[self.table_index]
        return frozen(Factors(*of_nodes, *of_slots, start, self.weights, self.tables.values))

    @cached_property
    def _structure(self) -> Structure:
        return Structure(self.n_nodes, self.edges)

    def _joint_terms_in_words(self) -> dict[str, str]:
        if self.n_edges == 0:
            return {"edges": "none"}
        return {"edges": f"{self.n_edges:,}, with {counted(len(self.tables), 'table')} of costs"}

    def __repr__(self) -> str:
        sizes = f"labels={self.max_labels}, edges={self.n_edges}, tables={len(self.tables)}"
        return f"MRF(shape={self.shape}, {sizes})"

    def _adopt(
        self,
        costs: np.ndarray,
        n_labels: np.ndarray,
        edges: Edges,
        constant: float,
        shape: Sequence[int] | None,
    ) -> None:
        """Take over arrays that are checked and in normal form."""
        self._adopt_nodes(costs, n_labels, constant, shape)
        self.edges, self.weights, self.table_index, self.tables = edges
        self._freeze()

    def _freeze(self) -> None:
        super()._freeze()
        self.tables.values.flags.writeable = False
        self.tables.start.flags.writeable = False


def checked_pairwise(model: Any, needed_by: str) -> MRF:
    """needed_by: the name of a function or a method, for the message."""
    if not isinstance(checked_model(model), MRF):
        raise ValueError(f"{needed_by} needs a pairwise model, an MRF, but this is a {type(model).__name__}")
    return model

"""The factor graph: an energy whose terms may each depend on any number of nodes."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.display import counted, span
from sgga_core.model.base import Labels, Model
from sgga_core.model.factors import Factors, factor_costs, frozen, total_cost
from sgga_core.model.scale import Scale, are_whole

Scope = tuple[int, ...]


class FactorGraph(Model):
    """A model whose costs, the factors, may each depend on any number of nodes.

    E(x) = constant + the sum over factors of costs[the labels of its scope].

    Parameters
    ----------
    n_labels : array (n,)
        How many labels each node has.
    factors : pairs (scope, costs)
        A scope lists nodes, and the costs have one axis for each of them. Factors that are given the
        same array share one table.
    constant : float
        Added to every energy.

    Notes
    -----
    A cost of +inf forbids. The model copies its input and never changes.

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> odd = np.indices((2, 2, 2)).sum(axis=0) % 2  # costs 1 if the three labels have an odd sum
    >>> graph = sg.FactorGraph([2, 2, 2], [((0, 1, 2), odd)])
    >>> graph.energy([1, 1, 0]), graph.energy([1, 1, 1])
    (0.0, 1.0)
    """

    scopes: tuple[Scope, ...]  # of all factors, as they were given
    # The factors of one node are added into `costs`, and those of none into `constant`. These hold the rest.
    first_slot: np.ndarray  # as in `Factors`
    nodes: np.ndarray
    strides: np.ndarray
    table_index: np.ndarray  # (F,): each factor's table
    table_start: np.ndarray  # (T + 1,): where each table begins in `values`
    values: np.ndarray

    def __init__(
        self, n_labels: ArrayLike, factors: Iterable[tuple[Sequence[int], ArrayLike]], constant: float = 0
    ) -> None:
        counts = _checked_counts(n_labels)
        self._adopt_nodes(np.zeros(counts.sum(dtype=np.int64)), counts, constant, None)
        self.scopes, tables, table_numbers = _checked_factors(counts.tolist(), factors)

        joint_scopes = []
        numbers_in_pool: dict[int, int] = {}
        table_index = []
        for scope, number in zip(self.scopes, table_numbers, strict=True):
            if len(scope) == 0:
                self.constant += float(tables[number])
            elif len(scope) == 1:
                self.costs[self.first_cost[scope[0]] : self.first_cost[scope[0] + 1]] += tables[number]
            else:
                joint_scopes.append(scope)
                table_index.append(numbers_in_pool.setdefault(number, len(numbers_in_pool)))

        pool = [tables[number] for number in numbers_in_pool]
        self.first_slot = np.cumsum([0, *map(len, joint_scopes)], dtype=np.int64)
        self.nodes = np.array([node for scope in joint_scopes for node in scope], np.int32)
        steps = [_strides(table.shape) for table in pool]
        self.strides = np.array([step for table in table_index for step in steps[table]], np.int64)
        self.table_index = np.array(table_index, np.int32)
        self.table_start = np.cumsum([0, *(table.size for table in pool)], dtype=np.int64)
        self.values = np.concatenate([np.empty(0), *(table.ravel() for table in pool)])
        self._freeze()

    @property
    def n_factors(self) -> int:
        """Of two or more nodes."""
        return len(self.table_index)

    def factor(self, number: int) -> tuple[Scope, np.ndarray]:
        """One of the `n_factors` factors of two or more nodes. Those of one node are in `unary`.

        Parameters
        ----------
        number : int
            Counted from 0 among those factors, in the order given.

        Returns
        -------
        scope : tuple of int
        costs : array
            With one axis for each node of the scope.

        Examples
        --------
        >>> import sgga_core as sg
        >>> graph = sg.FactorGraph([2, 2], [((0,), [0, 1]), ((0, 1), sg.potts(2))])
        >>> scope, costs = graph.factor(0)
        >>> scope, costs.tolist()
        ((0, 1), [[0.0, 1.0], [1.0, 0.0]])
        """
        scope = self.nodes[self.first_slot[number] : self.first_slot[number + 1]]
        table = self.table_index[number]
        costs = self.values[self.table_start[table] : self.table_start[table + 1]]
        return tuple(scope.tolist()), costs.reshape(self.n_labels[scope])

    def unchecked_energy(self, labels: Labels) -> float:
        return self.constant + total_cost(self.factor_terms, labels)

    def with_costs(self, costs: np.ndarray, values: np.ndarray) -> Self:
        """The same graph with other `costs` and `values`. Nothing is checked."""
        return self.replaced(costs=costs, values=values)

    @cached_property
    def factor_terms(self) -> Factors:
        of_nodes = self.costs, self.first_cost, self.n_labels
        of_slots = self.first_slot, self.nodes, self.strides
        start = self.table_start[self.table_index]
        return frozen(Factors(*of_nodes, *of_slots, start, np.ones(self.n_factors), self.values))

    @cached_property
    def analysis(self) -> "FactorAnalysis":
        return FactorAnalysis(self.factor_terms, self.table_index, self.table_start, self.least_costs)

    def _joint_terms_in_words(self) -> dict[str, str]:
        if self.n_factors == 0:
            return {"factors": "none that joins nodes"}
        orders = np.diff(self.first_slot)
        joined = span(int(orders.min()), int(orders.max()))
        tables = counted(len(self.table_start) - 1, "table")
        return {"factors": f"{self.n_factors:,}, joining {joined} nodes each, with {tables} of costs"}

    def __repr__(self) -> str:
        order = max(map(len, self.scopes), default=0)
        sizes = f"labels={self.max_labels}, factors={len(self.scopes)}, order={order}"
        return f"FactorGraph(nodes={self.n_nodes}, {sizes})"


class FactorAnalysis(Scale):
    def __init__(
        self, factors: Factors, table_index: np.ndarray, table_start: np.ndarray, least_costs: np.ndarray
    ) -> None:
        super().__init__(factors.costs, factors.first_cost, least_costs, len(table_index))
        self._factors = factors
        self._table_index = table_index
        self._table_sizes = np.diff(table_start)
        finite = np.where(factors.values < np.inf, factors.values, np.nan)
        # The least and the greatest finite entry of each table, or 0 if it has none.
        self.table_least = np.nan_to_num(np.fmin.reduceat(finite, table_start[:-1]))
        self.table_greatest = np.nan_to_num(np.fmax.reduceat(finite, table_start[:-1]))

    @cached_property
    def has_whole_costs(self) -> bool:
        return are_whole(self._factors.values) and are_whole(self._factors.costs)

    @cached_property
    def sweep_work(self) -> float:
        factors = self._factors
        orders = np.diff(factors.first_slot)
        return float(4 * len(factors.costs) + 8 * factors.n_labels[factors.nodes].sum() + 4 * orders @ orders)

    def factor_ranges(self, factors: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        tables = self._table_index[factors]
        return self.table_least[tables], self.table_greatest[tables]

    def factor_costs(self, factors: np.ndarray | slice, labels: np.ndarray) -> np.ndarray:
        return factor_costs(self._factors, np.arange(len(self._table_index))[factors], labels)

    def some_factor_costs(self, factors: np.ndarray, places: np.ndarray) -> np.ndarray:
        offsets = (places * self._table_sizes[self._table_index[factors]]).astype(np.int64)
        return self._factors.values[self._factors.start[factors] + offsets]


def _strides(shape: tuple[int, ...]) -> list[int]:
    """How far apart a table's entries lie along each axis. The last runs fastest."""
    strides = [1]
    for size in shape[:0:-1]:
        strides.append(strides[-1] * size)
    return strides[::-1]


def _checked_counts(n_labels: ArrayLike) -> np.ndarray:
    counts = checks.integers(n_labels, "n_labels")
    if counts.ndim != 1 or len(counts) == 0:
        raise ValueError(f"n_labels has shape {counts.shape}; expected one count for each node")
    if counts.min() < 1:
        raise ValueError(f"n_labels[{counts.argmin()}] is {counts.min()}; a node needs at least one label")
    return counts.astype(np.int32)


def _checked_factors(
    counts: list[int], factors: Iterable[Any]
) -> tuple[tuple[Scope, ...], list[np.ndarray], list[int]]:
    """Each factor's scope, a checked copy of each distinct table, and which of those each factor has."""
    scopes = []
    tables: list[np.ndarray] = []
    table_numbers = []
    seen: dict[int, tuple[int, Any]] = {}  # by the id of a table. Holding on to it keeps that id its own.
    for number, factor in enumerate(factors):
        try:
            nodes, costs = factor
        except (TypeError, ValueError):
            raise ValueError(f"factor {number} must be a pair (scope, costs)") from None
        scope = _checked_scope(nodes, len(counts), number)
        if id(costs) not in seen:
            seen[id(costs)] = len(tables), costs
            tables.append(checks.cost_array(costs, f"the table of factor {number}"))
        table_number = seen[id(costs)][0]
        expected = tuple(counts[node] for node in scope)
        if tables[table_number].shape != expected:
            raise ValueError(
                f"the table of factor {number} has shape {tables[table_number].shape}; "
                f"expected {expected}, one axis for each node of its scope {scope}"
            )
        scopes.append(scope)
        table_numbers.append(table_number)
    return tuple(scopes), tables, table_numbers


def _checked_scope(nodes: Any, n_nodes: int, number: int) -> Scope:
    array = checks.integers(nodes, f"the scope of factor {number}")
    if array.ndim > 1:
        raise ValueError(f"the scope of factor {number} has shape {array.shape}; expected a list of nodes")
    scope = tuple(array.ravel().tolist())
    if not all(0 <= node < n_nodes for node in scope):
        raise ValueError(
            f"the scope {scope} of factor {number} is out of range: the nodes are 0 to {n_nodes - 1}"
        )
    if len(set(scope)) < len(scope):
        raise ValueError(f"the scope {scope} of factor {number} names a node twice")
    return scope

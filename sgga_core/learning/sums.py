"""The weighted sum of models over the same nodes. What does not depend on the weights is worked out once."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks, limits
from sgga_core.driver.marginals import Joints, Marginals
from sgga_core.model.base import Labels, Model
from sgga_core.model.edges import Edges
from sgga_core.model.factor_graph import FactorGraph, Scope
from sgga_core.model.mrf import MRF
from sgga_core.model.tables import TablePool

DIGITS = 13  # two tables are multiples of each other if they agree this far, once their largest entries are 1


def combine(terms: Iterable[Model], weights: ArrayLike) -> Model:
    """The model whose energy is the sum of weights[k] * terms[k].energy.

    Parameters
    ----------
    terms : list of MRF or FactorGraph
        Models with the same nodes and labels. Their edges or factors may differ.
    weights : array
        One for each term. Weight 0 removes a term, infinite costs included.

    Returns
    -------
    MRF or FactorGraph
        An MRF if all terms are.

    Examples
    --------
    >>> import sgga_core as sg
    >>> data = sg.MRF([[0, 1], [1, 0]], [], sg.potts(2))
    >>> smoothness = sg.MRF([[0, 0], [0, 0]], [(0, 1)], sg.potts(2))
    >>> sg.combine([data, smoothness], [10, 3]).energy([1, 0])  # 10 * 2 + 3 * 1
    23.0
    """
    total = sum_of(terms)
    return total.model(checked_weights(weights, len(total.terms)))


def checked_weights(weights: ArrayLike, n_terms: int, name: str = "weights") -> np.ndarray:
    values = checks.real_array(weights, name)
    if values.shape != (n_terms,):
        raise ValueError(f"{name} has shape {values.shape}; expected ({n_terms},), one for each term")
    if (bad := ~np.isfinite(values)).any():
        raise ValueError(f"{name} must be finite, but holds {values[bad][0]} at {checks.position(bad)}")
    return values


def sum_of(terms: Any) -> Sum:
    if not np.iterable(terms) or not (terms := list(terms)):
        raise ValueError("terms must be a list of at least one model")
    for k, term in enumerate(terms):
        if not isinstance(term, Model):
            raise ValueError(f"term {k} must be an MRF or a FactorGraph, not {type(term).__name__}")
    return PairwiseSum(terms) if all(isinstance(term, MRF) for term in terms) else FactorSum(terms)


class Sum(ABC):
    """An energy that is linear in its weights. A labeling's *features* are its energies under the terms."""

    def __init__(self, terms: Sequence[Model]) -> None:
        self.terms = terms
        self.shape = _common_shape(terms)
        self.forbids = np.array([_has_infinite_cost(term) for term in terms])

    def model(self, weights: np.ndarray) -> Model:
        if (bottomless := self.forbids & (weights < 0)).any():
            k = bottomless.argmax()
            raise ValueError(f"weight {weights[k]} times term {k}'s infinite costs gives minus infinity")
        costs = np.zeros(len(self.terms[0].costs))
        constant = 0.0
        for term, weight in zip(self.terms, weights, strict=True):
            if weight != 0:
                costs += weight * term.costs
                constant += float(weight * term.constant)
        return self._with_factors(costs, weights).replaced(constant=constant, shape=self.shape)

    def features(self, labels: Labels) -> np.ndarray:
        return np.array([term.unchecked_energy(labels) for term in self.terms])

    def expected_features(self, found: Marginals) -> np.ndarray:
        """The mean of the features, under the marginals of a model that has this sum's edges or factors."""
        of_nodes = [term.constant + _expected_cost(term.costs, found.flat) for term in self.terms]
        return np.add(of_nodes, self._expected_factor_costs(found.factors))

    @abstractmethod
    def _with_factors(self, costs: np.ndarray, weights: np.ndarray) -> Model:
        """The model with these costs at its nodes, and the terms' weighted edges or factors."""

    @abstractmethod
    def _expected_factor_costs(self, joints: Joints) -> list[float]:
        """For each term."""


class Layer(NamedTuple):
    """One term's edges, for each edge of the sum. Where the term costs nothing, both numbers are 0."""

    weights: np.ndarray
    table_index: np.ndarray


class PairwiseSum(Sum):
    """The sum has each edge that any term has.

    Where the terms' tables at an edge are multiples of one table, only the edge's weight is a sum. So Potts
    terms add up to a Potts model, which keeps its fast paths. At any other edge the tables are *mixed*: they
    add up to a new one, which is shared by the edges that have the same ingredients.
    """

    def __init__(self, terms: Sequence[MRF]) -> None:
        super().__init__(terms)
        n_labels = terms[0].n_labels
        ends, places = _all_edges(terms)
        self.pool, self.layers = _layers(terms, places, len(ends))

        table_index = np.zeros(len(ends), np.int32)
        is_mixed = np.zeros(len(ends), bool)
        for layer in self.layers.values():
            is_present = layer.table_index > 0
            is_mixed |= is_present & (table_index > 0) & (table_index != layer.table_index)
            np.copyto(table_index, layer.table_index, where=is_present)
        self.mixed = np.flatnonzero(is_mixed)

        columns = [column[self.mixed] for layer in self.layers.values() for column in layer]
        ingredients = np.column_stack([n_labels[ends[self.mixed]], *columns])
        _, firsts, mixture = np.unique(ingredients, axis=0, return_index=True, return_inverse=True)
        shapes = n_labels[ends[self.mixed[firsts]]]
        limits.check(shapes.prod(axis=1).sum(), limits.COSTS, "entries in the sums of unlike tables")
        self.ingredients = {k: self._tables(k, self.mixed[firsts], shapes) for k in self.layers}
        table_index[self.mixed] = len(self.pool) + mixture

        # An edge that costs nothing stays, so that a grid is whole. If it can, it shares the others' table.
        if len(self.pool) > 1 and (self.pool.shapes[1] == n_labels.max()).all():
            table_index[table_index == 0] = 1
        self.shapes = np.concatenate([self.pool.shapes, shapes])
        self.ends = ends
        self.table_index = table_index

    def _with_factors(self, costs: np.ndarray, weights: np.ndarray) -> MRF:
        edge_weights = np.zeros(len(self.ends))
        mixtures = np.zeros(self.shapes[len(self.pool) :].prod(axis=1).sum())
        for k, layer in self.layers.items():
            if weights[k] != 0:
                edge_weights += weights[k] * layer.weights
                mixtures += weights[k] * self.ingredients[k]
        edge_weights[self.mixed] = 1
        tables = TablePool.from_flat(np.concatenate([self.pool.values, mixtures]), self.shapes)
        edges = Edges(self.ends, edge_weights, self.table_index.copy(), tables)
        return MRF.from_parts(costs, self.terms[0].n_labels, edges, 0)

    def _expected_factor_costs(self, joints: Joints) -> list[float]:
        shapes = self.terms[0].n_labels[self.ends]
        probabilities = _back_to_back(joints)
        expected = [0.0] * len(self.terms)
        for k in self.layers:
            expected[k] = _expected_cost(self._tables(k, np.arange(len(shapes)), shapes), probabilities)
        return expected

    def _tables(self, k: int, edges: np.ndarray, shapes: np.ndarray) -> np.ndarray:
        """Term k's weighted tables at these edges, back to back. `shapes` holds the edges' label counts."""
        weights = self.layers[k].weights[edges]
        numbers = self.layers[k].table_index[edges]
        if self.terms[k].has_one_label_count:
            return (weights[:, None] * self.pool.values.reshape(len(self.pool), -1)[numbers]).ravel()
        tables = zip(weights, numbers, shapes, strict=True)
        return _back_to_back(
            [weight * self.pool[t][:rows, :columns] for weight, t, (rows, columns) in tables]
        )


class FactorSum(Sum):
    """The sum has each term's factors in turn, but for those of one node, which are added up."""

    def __init__(self, terms: Sequence[Model]) -> None:
        super().__init__(terms)
        self.factors = [_joint_factors(term) for term in terms]
        self.graph = FactorGraph(terms[0].n_labels, [factor for own in self.factors for factor in own])
        term_of_factor = np.repeat(np.arange(len(terms)), [len(own) for own in self.factors])
        term_of_table = np.zeros(len(self.graph.table_start) - 1, int)
        term_of_table[self.graph.table_index] = term_of_factor
        self.term_of_value = np.repeat(term_of_table, np.diff(self.graph.table_start))

    def _with_factors(self, costs: np.ndarray, weights: np.ndarray) -> FactorGraph:
        own_weights = weights[self.term_of_value]
        return self.graph.with_costs(costs, own_weights * np.where(own_weights == 0, 0, self.graph.values))

    def _expected_factor_costs(self, joints: Joints) -> list[float]:
        expected = []
        first = 0
        for own in self.factors:
            costs = _back_to_back([table for _, table in own])
            expected.append(_expected_cost(costs, _back_to_back(joints[first : first + len(own)])))
            first += len(own)
        return expected


def _common_shape(terms: Sequence[Model]) -> tuple[int, ...]:
    """Check that the terms have the same nodes. A term with flat labelings fits any shape."""
    most = max(range(len(terms)), key=lambda k: len(terms[k].shape))
    shaped = terms[most]
    for k, term in enumerate(terms):
        if term.shape not in (shaped.shape, (shaped.n_nodes,)):
            raise ValueError(f"term {k} has nodes of shape {term.shape}, but term {most} has {shaped.shape}")
        if (differs := term.n_labels != shaped.n_labels).any():
            node = differs.argmax()
            raise ValueError(
                f"node {node} has {term.n_labels[node]} labels in term {k}, "
                f"but {shaped.n_labels[node]} in term {most}"
            )
    return shaped.shape


def _has_infinite_cost(term: Model) -> bool:
    values = term.tables.values if isinstance(term, MRF) else term.factor_terms.values
    return max(term.constant, term.costs.max(), values.max(initial=0)) == np.inf


def _expected_cost(costs: np.ndarray, probabilities: np.ndarray) -> float:
    """A forbidden entry has probability 0, and adds nothing."""
    return float(np.where(costs < np.inf, costs, 0) @ probabilities)


def _back_to_back(tables: Joints) -> np.ndarray:
    if isinstance(tables, np.ndarray):
        return tables.ravel()
    return np.concatenate([np.empty(0), *(table.ravel() for table in tables)])


def _all_edges(terms: Sequence[MRF]) -> tuple[np.ndarray, list[np.ndarray | slice]]:
    """Each edge that any term has, in the order in which they first come, and where each term's are."""
    longest = max((term.edges for term in terms), key=len)
    if all(np.array_equal(term.edges, longest[: term.n_edges]) for term in terms):  # as on grids: no sort
        return longest, [slice(term.n_edges) for term in terms]
    ends = np.concatenate([term.edges for term in terms])
    pairs = ends[:, 0].astype(np.int64) * terms[0].n_nodes + ends[:, 1]
    _, firsts, which = np.unique(pairs, return_index=True, return_inverse=True)
    kept = np.sort(firsts)
    places = np.searchsorted(kept, firsts)[which]
    return ends[kept], [*np.split(places, np.cumsum([term.n_edges for term in terms])[:-1])]


def _layers(
    terms: Sequence[MRF], places: list[np.ndarray | slice], n_edges: int
) -> tuple[TablePool, dict[int, Layer]]:
    """A pool in which no table is a positive multiple of another, and the terms whose edges cost something.

    Table 0 of the pool is all zeros.
    """
    tables = [np.zeros((terms[0].max_labels,) * 2)]
    largest = [1.0]  # the size of each table's largest finite entry
    numbers: dict[tuple[tuple[int, ...], bytes], int] = {}
    layers = {}
    for k, term in enumerate(terms):
        in_pool = np.zeros(len(term.tables), np.int32)
        multiples = np.zeros(len(term.tables))
        for t in range(len(term.tables)):
            table = term.tables[t]
            if table.any():
                size = np.abs(table[table < np.inf]).max(initial=0) or 1.0
                key = table.shape, (table / size).round(DIGITS).tobytes()
                in_pool[t] = numbers.setdefault(key, len(tables))
                if in_pool[t] == len(tables):
                    tables.append(table)
                    largest.append(size)
                multiples[t] = size / largest[in_pool[t]]
        if in_pool.any():
            layer = layers[k] = Layer(np.zeros(n_edges), np.zeros(n_edges, np.int32))
            layer.weights[places[k]] = term.weights * multiples[term.table_index]
            layer.table_index[places[k]] = np.where(term.weights == 0, 0, in_pool[term.table_index])
    return TablePool.from_flat(_back_to_back(tables), np.array([table.shape for table in tables])), layers


def _joint_factors(term: Any) -> list[tuple[Scope, np.ndarray]]:
    """A model's factors of two or more nodes. Equal tables are one array, so that they are shared."""
    if isinstance(term, MRF):
        factors = [(tuple(ends), term.edge_table(edge)) for edge, ends in enumerate(term.edges.tolist())]
    else:
        factors = [term.factor(number) for number in range(term.n_factors)]
    shared: dict[tuple[tuple[int, ...], bytes], np.ndarray] = {}
    return [(scope, shared.setdefault((table.shape, table.tobytes()), table)) for scope, table in factors]

"""What MRFs and factor graphs have in common: nodes with labels and costs. The driver asks for no more."""

import copy
import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.display import Summarised, number, sides, span
from sgga_core.model.factors import Factors, Incidence, incidence_of
from sgga_core.model.scale import Scale
from sgga_core.runtime.jit import lazy_kernel
from sgga_core.runtime.short_loops import unsigned
from sgga_core.runtime.threads import copied, in_pieces, in_rows

Labels = np.ndarray  # inside the package: flat, int32, one label a node
COST_WORK = 4  # about the operations that it takes to compare one cost


class Model(Summarised):
    """An energy over the labelings of some nodes. A model never changes."""

    costs: np.ndarray  # float64: the nodes' own costs, back to back
    first_cost: np.ndarray  # (n + 1,) int64: where each node's costs begin
    n_labels: np.ndarray  # (n,) int32
    max_labels: int
    constant: float
    shape: tuple[int, ...]  # of a labeling
    # In a model that `prepare` has made finite, a cost this far above its term's least stands for infinity.
    big_m: float

    @abstractmethod
    def unchecked_energy(self, labels: Labels) -> float:
        """For the library's own use: the labels must be valid, flat and int32."""

    @cached_property
    @abstractmethod
    def analysis(self) -> Scale:
        """What solvers need to know of this model."""

    @cached_property
    @abstractmethod
    def factor_terms(self) -> Factors:
        """The costs as the kernels for factors of any order read them."""

    @abstractmethod
    def _joint_terms_in_words(self) -> dict[str, str]:
        """What `summary` says of the terms that join nodes."""

    def summary(self) -> tuple[str, dict[str, str]]:
        """What `print` and a notebook show. It reads no cost, so that a huge model shows at once."""
        facts = {
            "nodes": f"{self.n_nodes:,}",
            "labels": f"{span(int(self.n_labels.min()), self.max_labels)} at each node",
            **self._joint_terms_in_words(),
        }
        if len(self.shape) > 1:
            facts["nodes"] += f", shaped {sides(self.shape)}"
        if self.constant:
            facts["constant"] = number(self.constant)
        return type(self).__name__, facts

    @cached_property
    def incidence(self) -> Incidence:
        """The factors that each node is in."""
        return incidence_of(self.factor_terms)

    @property
    def n_nodes(self) -> int:
        return len(self.n_labels)

    @property
    def has_one_label_count(self) -> bool:
        return len(self.costs) == self.n_nodes * self.max_labels

    @cached_property
    def unary(self) -> np.ndarray:
        """(n, max_labels), padded with inf. With mixed label counts it is a copy, so solvers read `costs`."""
        padded = self.padded(self.costs, np.inf)
        padded.flags.writeable = False
        return padded

    def padded(self, values: np.ndarray, filler: float) -> np.ndarray:
        """Values that are laid out like `costs`, as an array (n, max_labels)."""
        if self.has_one_label_count:
            return values.reshape(self.n_nodes, -1)
        padded = np.full((self.n_nodes, self.max_labels), filler, values.dtype)
        padded[np.arange(self.max_labels) < self.n_labels[:, None]] = values
        return padded

    def energy(self, labels: ArrayLike) -> float:
        """The energy of a labeling: the sum of all its costs, in float64.

        Parameters
        ----------
        labels : array of int
            One label for each node, flat or shaped like the model.

        Returns
        -------
        float
            It is inf if the labeling is forbidden.

        Examples
        --------
        >>> import sgga_core as sg
        >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
        >>> chain.energy([0, 1, 0])  # the nodes cost nothing, and each edge costs 1
        2.0
        """
        return self.unchecked_energy(self.flat_labels(labels))

    def flat_labels(self, labels: ArrayLike, name: str = "labels") -> Labels:
        """A checked, flat int32 copy of a labeling."""
        return self._checked_labels(labels, name, least=0)

    def cheapest_labels(self) -> np.ndarray:
        """Each node's cheapest label, the lowest on ties: the default starting labeling.

        Returns
        -------
        array of int
            Shaped like the model.

        Examples
        --------
        >>> import sgga_core as sg
        >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
        >>> chain.cheapest_labels().tolist()
        [0, 1, 0]
        """
        return self._cheapest[0].reshape(self.shape).copy()

    @property
    def least_costs(self) -> np.ndarray:
        """(n,): the cost of each node's cheapest label."""
        return self._cheapest[1]

    def fixed(self, labels: ArrayLike) -> Self:
        """A new model in which some nodes must take given labels.

        Parameters
        ----------
        labels : array of int
            Each node's label, flat or shaped like the model. -1 or a masked entry leaves a node free.

        Returns
        -------
        MRF or FactorGraph
            In it, a labeling that agrees keeps its energy, and any other has infinite energy.

        Examples
        --------
        >>> import sgga_core as sg
        >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
        >>> held = chain.fixed([-1, 1, -1])
        >>> held.energy([0, 1, 0]), held.energy([0, 0, 0])
        (2.0, inf)
        """
        flat = self._checked_labels(checks.unmasked(labels, -1, "labels"), "labels", least=-1)
        held = np.flatnonzero(flat >= 0)
        chosen = self.first_cost[held] + flat[held]
        if (forbidden := np.isinf(self.costs[chosen])).any():
            node = held[forbidden.argmax()]
            at = [int(i) for i in np.unravel_index(node, self.shape)]
            raise ValueError(f"labels{at} is {flat[node]}, which the model forbids there: its cost is inf")
        costs = self.costs.copy()
        costs[self.cost_places(held)] = np.inf
        costs[chosen] = self.costs[chosen]
        return self.replaced(costs=costs)

    def cost_places(self, nodes: np.ndarray) -> np.ndarray:
        """Where these nodes' costs lie in `costs`, one node after another."""
        counts = self.n_labels[nodes]
        shifts = np.repeat(self.first_cost[nodes + 1] - counts.cumsum(), counts)
        return shifts + np.arange(len(shifts))

    def reshaped(self, shape: Sequence[int]) -> Self:
        """The same model, with labelings of another shape.

        Parameters
        ----------
        shape : tuple of int
            Its sizes must multiply to `n_nodes`. The nodes fill it row by row.

        Returns
        -------
        MRF or FactorGraph

        Examples
        --------
        >>> import sgga_core as sg
        >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
        >>> chain.reshaped((1, 3)).cheapest_labels().tolist()
        [[0, 1, 0]]
        """
        return self.replaced(shape=self._checked_shape(shape))

    def replaced(self, **changes: Any) -> Self:
        """The same graph with other attributes, for the library's own use. Nothing is checked."""
        other = copy.copy(self)
        other.__setstate__(changes)
        return other

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle leaves out the cached properties."""
        return {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._freeze()

    def _freeze(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def _adopt_nodes(
        self, costs: np.ndarray, n_labels: np.ndarray, constant: float, shape: Sequence[int] | None
    ) -> None:
        """Take over arrays that are checked."""
        self.costs = costs
        self.n_labels = n_labels
        self.max_labels = int(n_labels.max())
        if self.has_one_label_count:
            self.first_cost = np.arange(0, len(costs) + 1, self.max_labels, dtype=np.int64)
        else:
            self.first_cost = np.concatenate([[0], np.cumsum(n_labels, dtype=np.int64)])
        self.constant = float(checks.cost_array(constant, "constant"))
        self.shape = self._checked_shape((self.n_nodes,) if shape is None else shape)
        self.big_m = np.inf

    @cached_property
    def _cheapest(self) -> tuple[Labels, np.ndarray]:
        labels = np.empty(self.n_nodes, np.int32)
        costs = np.empty(self.n_nodes)
        find = partial(_find_cheapest, self.costs, self.first_cost, labels, costs)
        in_pieces(find, self.n_nodes, COST_WORK * len(self.costs) / self.n_nodes)
        return labels, costs

    def _checked_labels(self, labels: ArrayLike, name: str, least: int) -> Labels:
        array = checks.integers(labels, name)
        if array.shape not in (self.shape, (self.n_nodes,)):
            raise ValueError(f"{name} has shape {array.shape}; expected {self.shape}")
        flat = array.ravel()

        def are_in_range(some: np.ndarray, counts: np.ndarray) -> bool:
            return bool(some.min() >= least and (some < counts).all())

        if not all(in_rows(are_in_range, flat, self.n_labels)):
            bad = (flat < least) | (flat >= self.n_labels)
            node = int(bad.argmax())
            raise ValueError(
                f"{name}{checks.position(bad.reshape(array.shape))} is {flat[node]}, out of range: "
                f"that node has labels 0 to {self.n_labels[node] - 1}{', and -1 frees it' if least else ''}"
            )
        return copied(flat, np.int32)

    def _checked_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        sizes = tuple(checks.count(size, "each size in shape") for size in shape)
        if math.prod(sizes) != self.n_nodes:
            raise ValueError(f"shape {sizes} does not hold the model's {self.n_nodes} nodes")
        return sizes


def checked_model(model: Any) -> Model:
    if not isinstance(model, Model):
        raise ValueError(f"expected an MRF or a FactorGraph, not {type(model).__name__}")
    return model


@lazy_kernel
def _find_cheapest(
    costs: np.ndarray, first_cost: np.ndarray, labels: np.ndarray, least: np.ndarray, start: int, stop: int
) -> None:
    """Enter the cheapest label of the nodes from `start` to `stop`, the lowest on ties, and its cost."""
    for node in range(start, stop):
        first = first_cost[node]
        best = 0
        lowest = costs[unsigned(first)]
        for label in range(1, first_cost[node + 1] - first):
            cost = costs[unsigned(first + label)]
            best = label if cost < lowest else best
            lowest = min(cost, lowest)
        labels[node] = best
        least[node] = lowest

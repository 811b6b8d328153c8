"""How large a model's costs are. It is the part of the analysis that MRFs and factor graphs share.

Nothing that every labeling pays may count, or a constant would loosen every tolerance. So a cost is always
measured above the least cost of its term. That is its *excess*.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from sgga_core.runtime.threads import in_rows

# Typical costs are taken from so many nodes and as many factors. More would be steadier, and take longer.
SAMPLE = 2048
# Costs that are so many times all lower ones are constraints. Less would take more strong priors for one.
CONSTRAINT_RATIO = 32
GOLDEN_RATIO = 0.6180339887  # steps of this length fall in with no row length


def spread_over(count: int, size: int = SAMPLE) -> np.ndarray:
    """Up to `size` of the numbers below `count`, evenly spread."""
    if count <= size:
        return np.arange(count)
    return (np.arange(size) * GOLDEN_RATIO % 1 * count).astype(np.int64)


def positive_median(costs: np.ndarray) -> float:
    """The lower median of the positive, finite costs; inf if there are none."""
    costs = costs[(costs > 0) & (costs < np.inf)]
    if len(costs) == 0:
        return np.inf
    middle = (len(costs) - 1) // 2
    return float(np.partition(costs, middle)[middle])


def are_whole(values: np.ndarray) -> bool:
    return all(in_rows(lambda some: np.array_equal(some, np.rint(some)), values))


class Scale(ABC):
    """A subclass says what the factors cost. An MRF's factors are its edges."""

    def __init__(self, costs: np.ndarray, first_cost: np.ndarray, least_costs: np.ndarray, n_factors: int):
        self._costs = costs
        self._first_cost = first_cost
        self._least_costs = least_costs
        self._n_factors = n_factors
        self._some_nodes = spread_over(len(least_costs))
        self._some_factors = spread_over(n_factors)

    @abstractmethod
    def factor_ranges(self, factors: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest finite cost of each of these factors."""

    @abstractmethod
    def factor_costs(self, factors: np.ndarray | slice, labels: np.ndarray) -> np.ndarray:
        """What a labeling pays at each of these factors."""

    @abstractmethod
    def some_factor_costs(self, factors: np.ndarray, places: np.ndarray) -> np.ndarray:
        """One cost of each of these factors. Its place, from 0 to below 1, says how far into the table."""

    @property
    @abstractmethod
    def has_whole_costs(self) -> bool:
        """Whether all energies differ by whole numbers, so that a gap below 1 is no gap."""

    @property
    @abstractmethod
    def sweep_work(self) -> float:
        """About the operations that it takes to cost every label of every node, given its neighbours."""

    @cached_property
    def _sampled_ranges(self) -> tuple[np.ndarray, np.ndarray]:
        return self.factor_ranges(self._some_factors)

    @cached_property
    def _sampled_node_spreads(self) -> np.ndarray:
        """Three labels tell a node's scale, without reading them all."""
        first = self._first_cost[self._some_nodes]
        last = self._first_cost[self._some_nodes + 1] - 1
        highest = self._costs[[first, (first + last + 1) // 2, last]].max(axis=0)
        with np.errstate(invalid="ignore", over="ignore"):
            return highest - self._least_costs[self._some_nodes]

    @cached_property
    def typical_node_spread(self) -> float:
        """How much the costs of a typical node vary; inf if no node's do."""
        return positive_median(self._sampled_node_spreads)

    @cached_property
    def typical_factor_spread(self) -> float:
        """How much the costs of a typical factor vary; inf if no factor's do."""
        least, greatest = self._sampled_ranges
        with np.errstate(invalid="ignore", over="ignore"):
            return positive_median(greatest - least)

    @property
    def typical_cost(self) -> float:
        """The lesser of the two typical spreads; 0 if no cost varies."""
        least = min(self.typical_node_spread, self.typical_factor_spread)
        return least if least < np.inf else 0.0

    @cached_property
    def constraint_cost(self) -> float:
        """The excess from which a cost is a constraint: one that is meant never to be paid.

        Sort the different costs, and go up from the lower quartile. The ordinary ones end where the next is
        CONSTRAINT_RATIO times as large.
        """
        levels = np.unique(self._sampled_excesses())
        levels = levels[(levels > 0) & (levels < np.inf)]
        if len(levels) == 0:
            return np.inf
        levels = levels[(len(levels) - 1) // 4 :]
        jumps = np.flatnonzero(levels[1:] / CONSTRAINT_RATIO > levels[:-1])
        greatest_ordinary = levels[jumps[0]] if len(jumps) else levels[-1]
        return CONSTRAINT_RATIO * float(greatest_ordinary)

    def _sampled_excesses(self) -> np.ndarray:
        """Each sampled term's spread, and SAMPLE costs from anywhere in those terms."""
        least, greatest = self._sampled_ranges
        turns = np.arange(SAMPLE if len(least) else 0)
        which = turns % max(1, len(least))
        places = turns * GOLDEN_RATIO**0.5 % 1
        some_costs = spread_over(len(self._costs))
        owners = np.searchsorted(self._first_cost, some_costs, side="right") - 1
        with np.errstate(invalid="ignore", over="ignore"):
            of_factors = self.some_factor_costs(self._some_factors[which], places) - least[which]
            of_nodes = self._costs[some_costs] - self._least_costs[owners]
            return np.concatenate([self._sampled_node_spreads, greatest - least, of_factors, of_nodes])

    def excesses(self, labels: np.ndarray, sampled: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """What a labeling pays above the least cost, at each node and at each factor."""
        nodes = self._some_nodes if sampled else slice(len(labels))
        factors = self._some_factors if sampled else slice(None)
        least = self._sampled_ranges[0] if sampled else self.factor_ranges(factors)[0]
        on_nodes = self._costs[self._first_cost[nodes] + labels[nodes]] - self._least_costs[nodes]
        return on_nodes, self.factor_costs(factors, labels) - least

    def size(self, labels: np.ndarray, sampled: bool = True) -> float:
        """What tolerances are shares of: all the excess that a labeling pays, but for broken constraints.

        sampled: estimate it, which takes the same short time on any model.
        """
        size = self.typical_cost  # a labeling that pays nothing still leaves room for rounding
        counts = len(self._least_costs), self._n_factors
        for excesses, count in zip(self.excesses(labels, sampled), counts, strict=True):
            ordinary = excesses[excesses < self.constraint_cost]
            size += float(ordinary.sum()) * count / max(1, len(excesses))
        return size

    @cached_property
    def least_energy(self) -> float:
        """The sum of every term's least cost, without the constant: the simplest lower bound."""
        return float(self._least_costs.sum() + self.factor_ranges(slice(None))[0].sum())

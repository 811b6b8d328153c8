"""What solvers need to know of an MRF, found once and kept as `mrf.analysis`.

| question                                    | answer                                   |
|---------------------------------------------|------------------------------------------|
| what form has each table?                   | `forms`; `tables.is_metric(t)`           |
| how large are the costs?                    | `typical_cost`, `size`, `widest_edge`    |
| which costs are constraints?                | `constraint_cost`                        |
| which range and precision suit the vectors? | `scale`, `dtype`                         |
| what is the graph like?                     | `survey`, `forest_order`; `mrf.lattice`  |

Each answer is worked out when it is first asked for.
"""

import math
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sgga_core.model.adjacency import LINK_WORK, breadth_first
from sgga_core.model.forms import Forms
from sgga_core.model.scale import Scale, are_whole
from sgga_core.model.structure import Structure
from sgga_core.model.tables import TablePool
from sgga_core.model.terms import Terms
from sgga_core.runtime.jit import lazy_kernel
from sgga_core.runtime.short_loops import unsigned
from sgga_core.runtime.threads import in_pieces

FLOAT32_RANGE = 2.0**14  # the largest cost over a typical one. It leaves that 10 of float32's 24 bits.
TABLE_SAMPLE = 20_011  # entries that show the steps within tables: more would take longer
LEAST_EXPONENT = -1000  # of the largest cost, so that the scale itself stays finite
FEW_LABELS = 4  # a node with fewer takes no less time


class Survey(NamedTuple):
    """Of the edges. One of weight 0 is not there."""

    n_edges: int
    bandwidth: int  # the greatest difference between the numbers of two neighbours
    least_weight: float  # or 0, if that is less
    greatest_weight: float  # or 0, if that is more

    @property
    def heaviest(self) -> float:
        return max(-self.least_weight, self.greatest_weight)


class Analysis(Scale):
    def __init__(self, terms: Terms, tables: TablePool, least_costs: np.ndarray, structure: Structure):
        super().__init__(terms.costs, terms.first_cost, least_costs, len(terms.edges))
        self.terms = terms
        self.tables = tables
        self.structure = structure

    @property
    def forms(self) -> Forms:
        return self.tables.forms

    @cached_property
    def survey(self) -> Survey:
        terms = self.terms
        pieces = in_pieces(partial(_survey, terms.edges, terms.weights), len(terms.edges), LINK_WORK)
        counts, bandwidths, least, greatest = zip(*pieces, strict=True)
        return Survey(int(sum(counts)), int(max(bandwidths)), min(least), max(greatest))

    @cached_property
    def forest_order(self) -> np.ndarray | None:
        """The nodes, each after its parent; None if the edges have a cycle."""
        terms = self.terms
        n_nodes = len(terms.n_labels)
        if self.survey.n_edges >= n_nodes:
            return None
        order = breadth_first(self.structure.adjacency, terms.weights, np.arange(n_nodes))
        place = np.empty(n_nodes, np.int32)
        place[order] = np.arange(n_nodes)
        # Without a cycle, no node has two neighbours that come before it.
        later_ends = place[terms.edges[terms.weights != 0]].max(axis=1)
        return order if np.bincount(later_ends).max(initial=0) <= 1 else None

    @property
    def sweep_work(self) -> float:
        n_nodes = len(self.terms.n_labels)
        n_costs = max(len(self.terms.costs), FEW_LABELS * n_nodes)
        return 4 * n_costs * (1 + 2 * len(self.terms.edges) / n_nodes)

    @cached_property
    def widest_edge(self) -> float:
        """The most that one edge's finite costs vary."""
        spreads = self.forms.spread
        if len(spreads) == 1:
            return float(spreads[0] * self.survey.heaviest)
        return float(np.abs(self.terms.weights * spreads[self.terms.table_index]).max(initial=0))

    @cached_property
    def scale(self) -> float:
        """A power of two that brings `widest_edge` to just under 1. Scaling by it rounds nothing."""
        _, exponent = math.frexp(self.widest_edge or 1.0)
        return math.ldexp(1, -max(exponent, LEAST_EXPONENT))

    @cached_property
    def dtype(self) -> type:
        """float32, which takes half the time and memory, if it can tell scaled costs apart; else float64."""
        if self.widest_edge > FLOAT32_RANGE * min(self.typical_node_spread, self.typical_factor_spread):
            return np.float64
        # A table with a penalty in it has two scales of its own.
        pool = self.tables
        entries = np.arange(0, len(pool.values), 1 + len(pool.values) // TABLE_SAMPLE)
        owners = np.searchsorted(pool.start, entries, side="right") - 1
        steps = np.unique(pool.values[entries] - self.forms.least[owners])
        steps = steps[steps > 0]
        if len(steps) and self.forms.spread.max() > FLOAT32_RANGE * steps[len(steps) // 4]:
            return np.float64
        return np.float32

    @cached_property
    def has_whole_costs(self) -> bool:
        return all(map(are_whole, (self.terms.values, self.terms.weights, self.terms.costs)))

    @cached_property
    def least_energy(self) -> float:
        if self.forms.least.any() or self.survey.least_weight < 0:
            return super().least_energy
        return float(self._least_costs.sum())  # as in most models, each edge's least cost is 0

    def factor_ranges(self, factors: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        weights = self.terms.weights[factors]
        tables = self.terms.table_index[factors]
        with np.errstate(over="ignore"):
            one = weights * self.forms.least[tables]
            other = weights * self.forms.greatest[tables]
        return np.minimum(one, other), np.maximum(one, other)

    def factor_costs(self, factors: np.ndarray | slice, labels: np.ndarray) -> np.ndarray:
        terms = self.terms
        tables = terms.table_index[factors]
        rows, columns = labels[terms.edges[factors]].T
        return self._weighted(factors, terms.start[tables] + rows * terms.columns[tables] + columns)

    def some_factor_costs(self, factors: np.ndarray, places: np.ndarray) -> np.ndarray:
        tables = self.terms.table_index[factors]
        rows, columns = self.tables.shapes[tables].T
        return self._weighted(factors, self.terms.start[tables] + (places * rows * columns).astype(np.int64))

    def _weighted(self, edges: np.ndarray | slice, entries: np.ndarray) -> np.ndarray:
        weights = self.terms.weights[edges]
        return weights * np.where(weights == 0, 0, self.terms.values[entries])  # not 0 * inf


@lazy_kernel
def _survey(edges: np.ndarray, weights: np.ndarray, start: int, stop: int) -> tuple[int, int, float, float]:
    """The `Survey` of the edges from `start` to `stop`."""
    count = 0
    bandwidth = 0
    least = 0.0
    greatest = 0.0
    for edge in range(unsigned(start), unsigned(stop)):
        weight = weights[edge]
        count += weight != 0
        bandwidth = max(bandwidth, (edges[edge, 1] - edges[edge, 0]) * (weight != 0))
        if not least <= weight <= greatest:
            least = min(least, weight)
            greatest = max(greatest, weight)
    return count, bandwidth, least, greatest

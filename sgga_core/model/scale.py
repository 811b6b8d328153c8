"""How large a model's costs are, for tolerances. Nothing that every labeling pays counts."""

from weakref import WeakKeyDictionary

import numpy as np

from sgga_core.model.mrf import MRF, Labels

OPTIMAL = 1e-6  # of the size: a gap below it is closed. Messages in float32 come to about a tenth of this.
WIDE = 1000  # a cost of more than so many typical ones is a penalty or a constant, and sets no scale
SAMPLE = 4096  # nodes, and edges: more would give a steadier tolerance, and take longer


class _Sample:
    """Some of a model's terms, with their least costs."""

    def __init__(self, mrf: MRF) -> None:
        self.nodes, self.edges = _spread_over(mrf.n_nodes), _spread_over(mrf.n_edges)
        index, weights = mrf.table_index[self.edges], mrf.weights[self.edges]
        with np.errstate(invalid="ignore", over="ignore"):
            finite = np.where(mrf.tables.values < np.inf, mrf.tables.values, np.nan)
            low, high = (weights * mrf.tables.reduce(end, finite)[index] for end in (np.fmin, np.fmax))
            self.edge_floors = np.minimum(low, high)
            first, counts = mrf.first_cost[self.nodes], mrf.n_labels[self.nodes]
            # Three labels tell a node's scale, without reading them all.
            probes = mrf.costs[[first, first + counts // 2, first + counts - 1]].max(axis=0)
            self.medians = [_median(probes - mrf.cheapest_costs[self.nodes]), _median(np.abs(high - low))]


_samples: "WeakKeyDictionary[MRF, _Sample]" = WeakKeyDictionary()


def _sample(mrf: MRF) -> _Sample:
    if mrf not in _samples:
        _samples[mrf] = _Sample(mrf)
    return _samples[mrf]


def _spread_over(count: int) -> np.ndarray:
    """Steps of the golden ratio fall in with no row length."""
    return np.arange(count) if count <= SAMPLE else (np.arange(SAMPLE) * 0.6180339887 % 1 * count).astype(int)


def _median(costs: np.ndarray) -> float:
    """The lower median of the positive, finite costs; inf if there are none."""
    costs = costs[(costs > 0) & (costs < np.inf)]
    return float(np.partition(costs, middle := (len(costs) - 1) // 2)[middle]) if len(costs) else np.inf


def typical_spreads(mrf: MRF) -> list[float]:
    """How much the costs of a typical node vary, and those of a typical edge; inf where none do."""
    return _sample(mrf).medians


def typical_cost(mrf: MRF) -> float:
    """The lesser of the typical spreads; 0 if no cost varies."""
    return float(np.nan_to_num(min(typical_spreads(mrf)), posinf=0))


def size_of(mrf: MRF, labels: Labels) -> float:
    """What tolerances are shares of: all that a labeling pays above each term's least cost, but penalties."""
    sample, terms = _sample(mrf), mrf.terms
    nodes, edges = sample.nodes, sample.edges
    on_nodes = mrf.costs[mrf.first_cost[nodes] + labels[nodes]] - mrf.cheapest_costs[nodes]
    (lower, upper), tables = labels[mrf.edges[edges]].T, mrf.table_index[edges]
    entries = terms.values[terms.start[tables] + lower * terms.columns[tables] + upper]
    on_edges = mrf.weights[edges] * entries - sample.edge_floors
    typical = min(*sample.medians, _median(np.r_[on_nodes, on_edges]))
    size = sum(
        float(paid.sum(where=paid <= WIDE * typical)) * count / max(1, len(paid))
        for paid, count in ((on_nodes, mrf.n_nodes), (on_edges, mrf.n_edges))
    )
    return size + typical_cost(mrf)  # a labeling that pays nothing still leaves room for rounding

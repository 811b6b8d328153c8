"""How large a model's costs are, for tolerances. Nothing that every labeling pays counts."""

from weakref import WeakKeyDictionary

import numpy as np

from sgga_core.model.mrf import MRF, Labels
from sgga_core.model.reduction import add_costs_paid

OPTIMAL = 1e-6  # of the size: a gap below it is closed. Messages in float32 come to about a tenth of this.
WIDE = 1000  # a cost of more than so many typical ones is a penalty or a constant, and sets no scale
PENALTY = 8  # a cost of so many times the others that are paid is worth trying to avoid altogether
SAMPLE = 2048  # nodes, and edges: more would give a steadier tolerance, and take longer


class _Sample:
    """Some of a model's terms, with their least costs."""

    def __init__(self, mrf: MRF) -> None:
        self.nodes, self.edges = _spread_over(mrf.n_nodes), _spread_over(mrf.n_edges)
        with np.errstate(invalid="ignore", over="ignore"):
            self.edge_floors, ceilings = _edge_ranges(mrf, self.edges)
            first, counts = mrf.first_cost[self.nodes], mrf.n_labels[self.nodes]
            # Three labels tell a node's scale, without reading them all.
            probes = mrf.costs[[first, first + counts // 2, first + counts - 1]].max(axis=0)
            self.node_spreads = probes - mrf.cheapest_costs[self.nodes]
            self.medians = [_median(self.node_spreads), _median(ceilings - self.edge_floors)]


def _edge_ranges(mrf: MRF, edges: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest finite cost of each of these edges."""
    pool, index = mrf.tables, mrf.table_index[edges]
    finite = pool.values
    if finite.max(initial=0) == np.inf:
        finite = np.where(finite < np.inf, finite, np.nan)
    one, other = (mrf.weights[edges] * pool.reduce(end, finite)[index] for end in (np.fmin, np.fmax))
    return np.minimum(one, other), np.maximum(one, other)


def edge_floors(mrf: MRF) -> np.ndarray:
    return _edge_ranges(mrf, slice(None))[0]


def least_energy(mrf: MRF) -> float:
    """The sum of every term's least cost."""
    from_zero = not mrf.tables.reduce(np.minimum).any() and mrf.survey.least_weight >= 0
    return float(mrf.constant + mrf.cheapest_costs.sum() + (0 if from_zero else edge_floors(mrf).sum()))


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


def widest_edge(mrf: MRF) -> float:
    """The most that one edge's costs vary."""
    spreads = mrf.tables.reduce(np.maximum) - mrf.tables.reduce(np.minimum)
    if len(spreads) == 1:
        return float(spreads[0] * mrf.survey.heaviest)
    return float(np.abs(mrf.weights * spreads[mrf.table_index]).max(initial=0))


def typical_cost(mrf: MRF) -> float:
    """The lesser of the typical spreads; 0 if no cost varies."""
    return least if (least := min(typical_spreads(mrf))) < np.inf else 0.0


def share_of_ties(mrf: MRF) -> float:
    """About how many of the nodes with neighbours have no reason of their own to prefer a label."""
    sample, first = _sample(mrf), mrf.adjacency.first
    joined = first[sample.nodes + 1] > first[sample.nodes]
    joined[joined] = mrf.weights[mrf.adjacency.edge[first[sample.nodes[joined]]]] != 0
    return float((sample.node_spreads[joined] == 0).sum() / max(1, joined.sum()))


def paid(mrf: MRF, labels: Labels, sample: _Sample | None = None) -> tuple[np.ndarray, np.ndarray]:
    """What a labeling pays above the least, at each node and at each edge."""
    nodes = sample.nodes if sample else np.arange(mrf.n_nodes)
    edges = sample.edges if sample else np.arange(mrf.n_edges)
    on_nodes, on_edges = -mrf.cheapest_costs[nodes], -(sample.edge_floors if sample else edge_floors(mrf))
    add_costs_paid(mrf.terms, labels, nodes, edges, on_nodes, on_edges)
    return on_nodes, on_edges


def size_of(mrf: MRF, labels: Labels) -> float:
    """What tolerances are shares of: all that a labeling pays above each term's least cost, but penalties."""
    sample = _sample(mrf)
    parts = paid(mrf, labels, sample)
    typical = min(*sample.medians, _median(np.concatenate(parts)))
    size = sum(
        float(part[part <= WIDE * typical].sum()) * count / max(1, len(part))
        for part, count in zip(parts, (mrf.n_nodes, mrf.n_edges), strict=True)
    )
    return size + typical_cost(mrf)  # a labeling that pays nothing still leaves room for rounding


def penalty_paid(mrf: MRF, labels: Labels) -> tuple[float, float]:
    """The least of the costs that look like a labeling's broken constraints, and their sum; or zeros."""
    if not _top_tier(np.r_[*paid(mrf, labels, _sample(mrf)), widest_edge(mrf)]):
        return 0.0, 0.0
    on_nodes, on_edges = paid(mrf, labels)
    least = _top_tier(np.r_[on_nodes, on_edges])
    return (least, float(on_edges.sum(where=on_edges >= least))) if least else (0.0, 0.0)


def _top_tier(costs: np.ndarray) -> float:
    """Where the largest costs begin, if they stand far above all others, or are all there is; else 0."""
    levels = np.unique(costs[costs > 0])
    starts = levels[1:][levels[1:] > PENALTY * levels[:-1]] if len(levels) > 1 else levels
    return float(starts[-1]) if len(starts) and levels[-1] <= WIDE * starts[-1] else 0.0

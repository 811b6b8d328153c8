"""Prepare a model for solvers: take out what every labeling pays, and tame the costs that forbid.

Floats cannot tell ordinary costs apart beside a huge one, and inf - inf is no number. Most models have
neither trouble, and are left as they are.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.model import reduction
from sgga_core.model.mrf import MRF
from sgga_core.model.scale import WIDE, typical_cost, typical_spreads, widest_edge
from sgga_core.model.tables import TablePool
from sgga_core.runtime.context import in_rows

# People write 1e20 for "forbidden". A cost counts as huge from HUGE, if it is also HEADROOM times the
# small ones; otherwise the model merely has large units.
HUGE = 1e12
HEADROOM = 1e9
# A tier of huge costs is scaled down to this many times all that the lower costs can vary. More would keep
# closer to the ranking of labelings that pay different huge costs, and leave fewer digits for the rest.
MARGIN = 1024
# Costs that shrink so many times when rows and columns move were mostly paid by every labeling. A lower
# number would move more of the splits that users chose.
CANCELLING = 8
LARGEST = 1e280  # leaves room for sums
WEIGHT_BITS = 8  # edges share a tamed table if their weights are this close: fewer bits make more tables


class Conditioned(NamedTuple):
    """The user's energy is `offset` + that of `exact`, which is never below that of `soft`.

    `soft` has finite costs. It equals `exact` on the labelings that pay no huge cost, and prefers those to
    all others. So a lower bound on it holds for the true energy.
    """

    exact: MRF
    soft: MRF
    offset: float


def condition(mrf: MRF) -> Conditioned:
    with np.errstate(over="ignore", invalid="ignore"):
        exact = _untangled(mrf)
        if _is_tame(exact, max(in_rows(np.max, exact.costs))):
            return Conditioned(exact, exact, 0.0)
        if (soft := _with_forbidden_labels_softened(exact)) is not None:
            return Conditioned(exact, soft, 0.0)
        exact, offset = _without_floors(exact)
        if abs(offset) <= WIDE * mrf.n_nodes * typical_cost(exact):  # then a solver sees the true energies
            exact, offset = exact.replaced(constant=offset), 0.0
        return Conditioned(exact, _softened(exact), offset)


def _untangled(mrf: MRF) -> MRF:
    """Move the least costs of the tables' rows and columns to the nodes, where they mostly cancel.

    Otherwise they stay, since the way that an energy is split matters to SGGA.
    """
    pool = mrf.tables
    offsets = reduction.split_tables(pool.values, pool.start, pool.shapes)

    def having_moved(tables: np.ndarray) -> MRF:
        costs = mrf.costs.copy()
        reduction.add_offsets(mrf.terms, pool.shapes, offsets, tables, costs)
        values = np.where(np.repeat(tables, pool.sizes), offsets.rest, pool.values)
        floors = (mrf.weights * (offsets.floor * tables)[mrf.table_index]).sum()
        return mrf.with_costs(costs, mrf.weights, values).replaced(constant=mrf.constant + floors)

    at_a_node = offsets.spread.max(initial=0) * _heaviest(mrf) * max(1, 2 * mrf.n_edges / mrf.n_nodes)
    if at_a_node <= typical_cost(mrf) / 2:  # too little to cancel anything
        return mrf
    all_moved = having_moved(offsets.spread > 0)
    before, after = typical_spreads(mrf), typical_spreads(all_moved)
    if (np.nan_to_num(before, posinf=0) > CANCELLING * np.array(after)).any():
        return all_moved
    lopsided = offsets.spread > WIDE * np.maximum(
        offsets.rest_spread, typical_cost(all_moved) / _heaviest(mrf)
    )
    return having_moved(lopsided) if lopsided.any() else mrf


def _heaviest(mrf: MRF) -> float:
    return mrf.survey.heaviest or 1.0


def _is_tame(mrf: MRF, highest_node_cost: float) -> bool:
    pool, weight = mrf.tables, _heaviest(mrf)
    lowest, highest = pool.reduce(np.minimum), pool.reduce(np.maximum)
    floor = max(mrf.cheapest_costs.max(), -mrf.cheapest_costs.min(), abs(mrf.constant) / mrf.n_nodes)
    floor = max(floor, weight * np.maximum(lowest, -highest).max(initial=0))
    largest = max(floor, highest_node_cost, max(weight, 1) * np.maximum(highest, -lowest).max(initial=0))
    return largest < HUGE and floor <= WIDE * (typical_cost(mrf) or np.inf)


def _with_forbidden_labels_softened(mrf: MRF) -> MRF | None:
    """A shortcut for seeds: the soft model if infinite costs of nodes are all that is not tame."""
    forbidden, costs = np.flatnonzero(np.isinf(mrf.costs)), mrf.costs.copy()
    costs[forbidden] = 0
    highest = max(0.0, float(costs.max()))
    if not len(forbidden) or not _is_tame(mrf, highest):
        return None
    variation = mrf.n_nodes * highest - mrf.cheapest_costs.sum() + mrf.n_edges * widest_edge(mrf)
    costs[forbidden] = highest + (2 * variation or 1.0)
    return mrf.replaced(costs=costs)


def _without_floors(mrf: MRF) -> tuple[MRF, float]:
    """The same energy less a constant, with a least cost of 0 in every term, and weights from 1."""
    # Powers of two pass from a weight into its table without rounding.
    exponent = (np.frexp(mrf.weights)[1] - 1) // WEIGHT_BITS * WEIGHT_BITS
    sign = np.sign(mrf.weights).astype(np.int64)
    kind = (mrf.table_index.astype(np.int64) * 4096 + exponent + 2048) * 3 + sign + 1
    _, example, index = np.unique(kind, return_index=True, return_inverse=True)
    pool = mrf.tables.select(mrf.table_index[example], np.zeros(len(example), bool))
    factor = np.repeat(np.ldexp(sign[example].astype(float), exponent[example]), pool.sizes)
    values, weights = np.where(factor == 0, 0, pool.values * factor), np.ldexp(np.abs(mrf.weights), -exponent)

    node_floors, floors = (
        np.nan_to_num(least, posinf=0) for least in (mrf.cheapest_costs, pool.reduce(np.minimum, values))
    )
    exact = mrf.replaced(
        costs=_above(mrf.costs, node_floors, mrf.n_labels),
        weights=weights,
        table_index=index.astype(np.int32),
        tables=TablePool.from_flat(_above(values, floors, pool.sizes), pool.shapes),
        constant=0.0,
    )
    return exact, float(mrf.constant + node_floors.sum() + (weights * floors[index]).sum())


def _above(costs: np.ndarray, floors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The excess over each term's floor, which stays finite where the cost is."""
    return np.where(costs < np.inf, np.minimum(costs - np.repeat(floors, sizes), np.finfo(float).max), costs)


def _softened(mrf: MRF) -> MRF:
    """Each tier of huge costs is scaled down as a whole. Infinity becomes a penalty above all the rest."""
    true = np.concatenate([mrf.costs, mrf.tables.values])
    sample = true[:: 1 + len(true) // 100_003]
    sample = sample[(sample > 0) & (sample < np.inf)]
    limit = min(
        LARGEST, max(HUGE, HEADROOM * float(np.quantile(sample, 0.1, method="lower") if len(sample) else 0))
    )
    if true.max() < limit:
        return mrf
    soft, n_costs = np.where(true < limit, true, 0), len(mrf.costs)

    def variation() -> float:
        edges = mrf.weights * mrf.tables.reduce(np.maximum, soft[n_costs:])[mrf.table_index]
        return float(np.maximum.reduceat(soft[:n_costs], mrf.first_cost[:-1]).sum() + edges.sum())

    while (least := true.min(where=true >= limit, initial=np.inf)) < np.inf:
        limit = least * HEADROOM
        tier, target = (true >= least) & (true < limit), min(MARGIN * variation() or 1.0, LARGEST)
        soft[tier] = np.minimum(true[tier], true[tier] / least * target)
    soft[np.isinf(true)] = 2 * variation() or 1.0
    return mrf.with_costs(soft[:n_costs], mrf.weights, soft[n_costs:])

"""Prepare a model for solvers: take out what every labeling pays, and replace infinite costs by a big M.

Floats cannot tell ordinary costs apart beside a huge one, and inf - inf is no number. Most models have
neither trouble, and are left as they are.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sgga_core.model.base import Model
from sgga_core.model.factor_graph import FactorGraph
from sgga_core.model.mrf import MRF
from sgga_core.model.reparametrisation import DWARFING, without_cancelling_costs
from sgga_core.model.tables import TablePool
from sgga_core.runtime.threads import in_rows

# People write 1e20 for "forbidden". A cost counts as huge from HUGE, if it is also HEADROOM times the
# small ones; otherwise the model merely has large units.
HUGE = 1e12
HEADROOM = 1e9
# A tier of huge costs is scaled down to this many times all that the lower costs can vary. More would keep
# closer to the ranking of labelings that pay different huge costs, and leave fewer digits for the rest.
MARGIN = 1024
LARGEST = 1e280  # leaves room for sums
COST_SAMPLE = 100_003  # costs that show which are the small ones: more would take longer
WEIGHT_BITS = 8  # edges share a table if their weights are within so many bits: fewer make more tables


class Prepared(NamedTuple):
    """The user's energy is `offset` + that of `exact`, which is never below that of `finite`.

    `finite` has finite costs. It equals `exact` on the labelings that pay no huge cost, and prefers those to
    all others. So a lower bound on it holds for the true energy. Both are of the given model's class.
    """

    exact: Any
    finite: Any
    offset: float


def prepare(model: Model) -> Prepared:
    with np.errstate(over="ignore", invalid="ignore"):
        if isinstance(model, MRF):
            return _prepare_mrf(model)
        assert isinstance(model, FactorGraph)
        return _prepare_factor_graph(model)


def _prepare_mrf(given: MRF) -> Prepared:
    mrf = without_cancelling_costs(given)
    if _is_ordinary(mrf, max(in_rows(np.max, mrf.costs))):
        return Prepared(mrf, mrf, 0.0)
    if (finite := _with_finite_node_costs(mrf)) is not None:
        return Prepared(mrf, finite, 0.0)

    exact, offset = _with_small_offset_restored(*_with_least_costs_of_zero(mrf))

    def greatest_edge_costs(values: np.ndarray) -> np.ndarray:
        return exact.weights * exact.tables.reduce(np.maximum, values)[exact.table_index]

    costs, values, big_m = _finite_costs(exact, exact.tables.values, greatest_edge_costs)
    if costs is exact.costs:
        return Prepared(exact, exact, offset)
    return Prepared(exact, exact.with_costs(costs, exact.weights, values).replaced(big_m=big_m), offset)


def _prepare_factor_graph(graph: FactorGraph) -> Prepared:
    least_of_nodes = np.nan_to_num(graph.least_costs, posinf=0)
    least_of_tables = graph.analysis.table_least
    lowered = graph.replaced(
        costs=_excess(graph.costs, least_of_nodes, graph.n_labels),
        values=_excess(graph.values, least_of_tables, np.diff(graph.table_start)),
        constant=0.0,
    )
    taken_out = graph.constant + least_of_nodes.sum() + least_of_tables[graph.table_index].sum()
    exact, offset = _with_small_offset_restored(lowered, float(taken_out))

    def greatest_factor_costs(values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, graph.table_start[:-1])[graph.table_index]

    costs, values, big_m = _finite_costs(exact, exact.values, greatest_factor_costs)
    if costs is exact.costs:
        return Prepared(exact, exact, offset)
    return Prepared(exact, exact.replaced(costs=costs, values=values, big_m=big_m), offset)


def _with_small_offset_restored(model: Any, offset: float) -> tuple[Any, float]:
    """An offset that dwarfs nothing becomes the model's constant, so that a solver sees the true energies."""
    if abs(offset) <= DWARFING * model.n_nodes * model.analysis.typical_cost:
        return model.replaced(constant=offset), 0.0
    return model, offset


def _is_ordinary(mrf: MRF, highest_node_cost: float) -> bool:
    """Whether no cost is huge, and no term holds a constant that dwarfs the typical cost."""
    forms = mrf.analysis.forms
    if forms.has_infinity.any():
        return False
    weight = mrf.analysis.survey.heaviest or 1.0
    constant_of_nodes = max(mrf.least_costs.max(), -mrf.least_costs.min(), abs(mrf.constant) / mrf.n_nodes)
    constant_of_edges = weight * np.maximum(forms.least, -forms.greatest).max(initial=0)
    constant = max(constant_of_nodes, constant_of_edges)
    highest_edge_cost = max(weight, 1) * np.maximum(forms.greatest, -forms.least).max(initial=0)
    if max(constant, highest_node_cost, highest_edge_cost) >= HUGE:
        return False
    return constant <= DWARFING * (mrf.analysis.typical_cost or np.inf)


def _with_finite_node_costs(mrf: MRF) -> MRF | None:
    """A shortcut for seeds: the finite model, if forbidden labels are all that is not ordinary."""
    forbidden = np.flatnonzero(np.isinf(mrf.costs))
    costs = mrf.costs.copy()
    costs[forbidden] = 0
    highest = max(0.0, float(costs.max()))
    if not len(forbidden) or not _is_ordinary(mrf, highest):
        return None
    variation = mrf.n_nodes * highest - mrf.least_costs.sum() + mrf.n_edges * mrf.analysis.widest_edge
    penalty, big_m = _penalty_above(variation)
    costs[forbidden] = highest + penalty
    return mrf.replaced(costs=costs, big_m=big_m)


def _penalty_above(variation: float) -> tuple[float, float]:
    """A cost that outweighs all that the others can vary, and `Model.big_m`, which lies between the two."""
    penalty = 2 * variation or 1.0
    return penalty, 0.75 * penalty


def _with_least_costs_of_zero(mrf: MRF) -> tuple[MRF, float]:
    """The same energy less a constant, with a least cost of 0 in every term, and with weights from 1."""
    # Each weight's sign and most of its power of two pass into its table, which rounds nothing.
    exponent = (np.frexp(mrf.weights)[1] - 1) // WEIGHT_BITS * WEIGHT_BITS
    sign = np.sign(mrf.weights).astype(np.int64)
    kind = np.ravel_multi_index((mrf.table_index, exponent + 2048, sign + 1), (len(mrf.tables) or 1, 4096, 3))
    _, example, table_index = np.unique(kind, return_index=True, return_inverse=True)
    pool = mrf.tables.select(mrf.table_index[example], np.zeros(len(example), bool))
    factor = np.repeat(np.ldexp(sign[example].astype(float), exponent[example]), pool.sizes)
    values = np.where(factor == 0, 0, pool.values * factor)
    weights = np.ldexp(np.abs(mrf.weights), -exponent)

    least_of_nodes = np.nan_to_num(mrf.least_costs, posinf=0)
    least_of_tables = np.nan_to_num(pool.reduce(np.minimum, values), posinf=0)
    lowered = mrf.replaced(
        costs=_excess(mrf.costs, least_of_nodes, mrf.n_labels),
        weights=weights,
        table_index=table_index.astype(np.int32),
        tables=TablePool.from_flat(_excess(values, least_of_tables, pool.sizes), pool.shapes),
        constant=0.0,
    )
    taken_out = mrf.constant + least_of_nodes.sum() + (weights * least_of_tables[table_index]).sum()
    return lowered, float(taken_out)


def _excess(costs: np.ndarray, least: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The costs above the least of their term. That stays finite where the cost is."""
    excess = np.minimum(costs - np.repeat(least, sizes), np.finfo(float).max)
    return np.where(costs < np.inf, excess, costs)


def _finite_costs(
    model: Model, values: np.ndarray, greatest_factor_costs: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray, float]:
    """The nodes' costs, the tables' `values` and the big M, for a model whose least costs are 0.

    Each tier of huge costs is scaled down as a whole. Infinity becomes a penalty above all the rest.
    """
    true = np.concatenate([model.costs, values])
    sample = true[:: 1 + len(true) // COST_SAMPLE]
    sample = sample[(sample > 0) & (sample < np.inf)]
    small = float(np.partition(sample, len(sample) // 10)[len(sample) // 10]) if len(sample) else 0.0
    limit = min(LARGEST, max(HUGE, HEADROOM * small))
    if true.max() < limit:
        return model.costs, values, np.inf
    finite = np.where(true < limit, true, 0)
    on_nodes, in_tables = np.split(finite, [len(model.costs)])

    def variation() -> float:
        greatest_node_costs = np.maximum.reduceat(on_nodes, model.first_cost[:-1])
        return float(greatest_node_costs.sum() + greatest_factor_costs(in_tables).sum())

    while (least := true.min(where=true >= limit, initial=np.inf)) < np.inf:
        limit = least * HEADROOM
        tier = (true >= least) & (true < limit)
        target = min(MARGIN * variation() or 1.0, LARGEST)
        finite[tier] = np.minimum(true[tier], true[tier] / least * target)
    penalty, big_m = _penalty_above(variation())
    finite[np.isinf(true)] = penalty
    return on_nodes, in_tables, big_m

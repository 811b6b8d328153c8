"""Replace forbidding costs by a penalty that is just large enough, so that no solver meets inf - inf.

The penalty exceeds the most that all ordinary costs together can vary. So a labeling that avoids it
beats every labeling that pays it, and the minimisers are unchanged. Costs only go down, so a lower
bound on the softened energy holds for the true one.
"""

import numpy as np

from sgga_core.model.mrf import MRF

# People write 1e20 for "forbidden". Beside such a number float64 cannot tell ordinary costs apart.
HUGE = 1e12
HEADROOM = 1e9


def soften(mrf: MRF, limit: float = np.inf) -> MRF:
    """The model with a penalty for every cost that lies `limit` or more above the least of its term.

    Where even the smaller costs come near the limit, the model merely has large units, and the limit rises.
    """
    pool, weights = mrf.tables, mrf.weights
    # Four numbers clear almost every model, without an array the size of the unaries.
    lowest, highest = min(float(mrf.unary.min()), 0), float(mrf.unary.max())
    pair_size = 2 * float(np.abs(pool.values).max(initial=0)) * max(1, float(np.abs(weights).max(initial=0)))
    if highest - lowest < limit and pair_size < limit:
        return mrf

    with np.errstate(over="ignore", invalid="ignore"):
        node_floor = np.nan_to_num(mrf.unary.min(axis=1, keepdims=True), posinf=0)
        node_excess = mrf.unary - node_floor

        # A table is judged by the lightest edge that uses it. One with a negative weight stays as it is.
        lightest = np.full(len(pool), np.inf)
        np.minimum.at(lightest, mrf.table_index[weights != 0], weights[weights != 0])
        lightest = np.repeat(np.where(np.isinf(lightest), 1, lightest), pool.sizes)
        floor = np.repeat(np.nan_to_num(pool.reduce(np.minimum), posinf=0), pool.sizes)
        excess = pool.values - floor
        limit = max(limit, HEADROOM * _small_cost(node_excess, excess * np.abs(lightest)))

        banned_labels = node_excess >= limit
        node_spread = np.max(node_excess, axis=1, where=~banned_labels, initial=0)
        banned_pairs = excess * lightest >= limit
        ordinary = np.where(banned_pairs, 0, excess)
        edge_spread = np.abs(weights) * pool.reduce(np.maximum, ordinary)[mrf.table_index]
        least_step = pool.reduce(np.minimum, np.where(ordinary > 0, ordinary, np.inf))[mrf.table_index]
        # Lowering a weight lowers every cost only if its table starts from 0.
        from_zero = (pool.reduce(np.minimum) == 0)[mrf.table_index]
        banned_edges = from_zero & np.isfinite(least_step) & (weights * least_step >= limit)

        penalty = min(2 * (node_spread.sum() + edge_spread[~banned_edges].sum()), 1e290)
        # It must also survive being added to a large floor.
        penalty = max(
            penalty, 1e-9 * np.abs(node_floor).max(), 1e-9 * np.abs(floor * lightest).max(initial=0)
        )
        penalty = penalty or 1.0
        own_labels = np.arange(mrf.max_labels) < mrf.n_labels[:, None]
        return mrf.with_costs(
            np.where(banned_labels, np.minimum(mrf.unary, node_floor + penalty), mrf.unary)[own_labels],
            np.where(banned_edges, np.minimum(weights, penalty / least_step), weights),
            np.where(banned_pairs, np.minimum(pool.values, floor + penalty / lightest), pool.values),
        )


def _small_cost(*excesses: np.ndarray) -> float:
    """The lowest decile of the positive, finite entries, judged from a sample."""
    sample = np.concatenate([excess.ravel()[:: 1 + excess.size // 100_003] for excess in excesses])
    sample = sample[(sample > 0) & (sample < np.inf)]
    return float(np.quantile(sample, 0.1, method="lower")) if len(sample) else 0.0

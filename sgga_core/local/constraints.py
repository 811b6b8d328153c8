"""Look for labelings that pay none of a model's largest costs, which stand for constraints."""

from collections.abc import Iterator

import numpy as np

from sgga_core.local.backtracking import Trail, backtrack
from sgga_core.local.breakout import Agenda, Constraints, break_out
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import CALL, SLICE, checkpoint, slices

RAISES = 1021  # random amounts, used in turn
# After each success every pressure keeps a random share up to this. More would stay closer to that labeling.
MEMORY = 0.9


def breakout(
    mrf: MRF, labels: Labels, hard: float, work: float, rng: np.random.Generator
) -> Iterator[Labels]:
    """Yield labelings that pay no cost of `hard` or more, for about `work` operations."""
    labels, (n, m), costs = (
        labels.copy(),
        (mrf.n_nodes, mrf.n_edges),
        np.concatenate(mrf.analysis.excesses(labels)),
    )
    # Pressure rises in steps of an ordinary cost, so that a constraint is mended where that costs least.
    ordinary = costs[(costs > 0) & (costs < hard)]
    unit = float(ordinary.mean()) if len(ordinary) else hard / RAISES
    rules = Constraints(
        hard, mrf.least_costs, mrf.analysis.factor_ranges(slice(None))[0], unit * rng.random(m)
    )
    agenda = Agenda(
        np.empty(n + 1, np.int32),
        np.empty(n, bool),
        np.empty(m, np.int32),
        np.empty(m, bool),
        np.empty(mrf.max_labels),
    )
    visit = mrf.analysis.sweep_work / n  # operations
    while work > 0:
        checkpoint()
        allowed = int(max(2 * n, min(work, SLICE) / visit))
        n_broken, left = break_out(
            mrf.terms, mrf.adjacency, rules, agenda, labels, 2 * unit * rng.random(RAISES), allowed
        )
        work -= max((allowed - left) * visit, CALL)
        if not n_broken:
            yield labels
            rules.pressure[:] *= MEMORY * rng.random(m)


def backtracking(mrf: MRF, labels: Labels, hard: float, work: float) -> Iterator[Labels]:
    """Yield a labeling that pays no cost of `hard` or more, if about `work` operations find one.

    Breakout wanders where such labelings are few, as in a puzzle. This is thorough, but takes n^2 time.
    """
    n, step = mrf.n_nodes, 4 * mrf.n_nodes + 2 * mrf.analysis.sweep_work / mrf.n_nodes
    ruled_out = mrf.costs - mrf.least_costs.repeat(mrf.n_labels) >= hard
    choices = np.add.reduceat(~ruled_out, mrf.first_cost[:-1], dtype=np.int64)
    trail = Trail(
        np.arange(n),
        np.zeros(n, np.int64),
        np.full(n, -1, np.int32),
        ruled_out.astype(np.int32),
        choices,
        np.ones(n, np.int64),
    )
    rules = Constraints(hard, mrf.least_costs, mrf.analysis.factor_ranges(slice(None))[0], np.empty(0))
    depth = 0
    n_steps = int(work / step)
    for start, stop in slices(0, n_steps if n_steps >= n else 0, step):
        if (depth := backtrack(mrf.terms, mrf.adjacency, rules, trail, labels, depth, stop - start)) in (
            -1,
            n,
        ):
            break
    if depth == n:
        yield trail.labels

"""A Markov chain over labelings, and the temperatures that suit a model."""

import numpy as np

from sgga_core.kernels.gibbs import FEW, Rows, gibbs_sweep
from sgga_core.model.mrf import MRF, Labels

HOT = 0.75  # of the range of costs on a typical node's strongest edge: about where a Potts grid melts
COLD = 0.1  # of the smallest step in cost on any of its edges
MAX_COOLING = 1000  # hot / cold


def table_rows(mrf: MRF) -> Rows:
    count, links = len(mrf.tables), mrf.adjacency
    both = mrf.tables.select(np.arange(count).repeat(2), np.tile([False, True], count))
    table = 2 * mrf.table_index[links.edge] + (links.neighbour == mrf.edges[links.edge, 1])
    values = np.r_[both.values, np.zeros(FEW)]
    return Rows(
        mrf.weights[links.edge], table.astype(np.uint32), values, both.start, both.shapes[:, 1].copy()
    )


class Sampler:
    """A labeling that Gibbs sweeps change in place. After changing it otherwise, call `disturb`."""

    def __init__(self, mrf: MRF, labels: Labels, rows: Rows | None = None) -> None:
        self.graph = (mrf.terms, mrf.adjacency, rows or table_rows(mrf))
        self.labels, self.temperature, self.unrest = labels, np.inf, np.ones(mrf.n_nodes)

    def disturb(self) -> None:
        self.unrest[:] = 1

    def sweep(self, temperature: float, rng: np.random.Generator) -> int:
        """Resample every node, and return how many changed."""
        if temperature > self.temperature:
            self.disturb()
        self.temperature, n = float(temperature), len(self.labels)
        draws = rng.random(n) if temperature else np.zeros(n)
        return gibbs_sweep(*self.graph, self.labels, self.temperature, draws, self.unrest)


def cooled(hot: float, cold: float, progress: float) -> float:
    """The square root falls evenly: a geometric fall spends too long frozen, a linear one too little."""
    return (hot**0.5 * (1 - progress) + cold**0.5 * progress) ** 2


def temperature_range(mrf: MRF) -> tuple[float, float]:
    """(hot, cold): from where neighbours barely hold each other to where nothing moves."""
    pool = mrf.tables
    own_labels = np.arange(mrf.max_labels) < mrf.n_labels[:, None]
    edges = _levels(pool.values, pool.sizes)[:, mrf.table_index] * np.abs(mrf.weights)
    step, second, top = np.c_[edges, _levels(mrf.unary[own_labels], mrf.n_labels)]
    span = np.where(top >= _penalty(second, top), second, top)
    widest, finest = span[mrf.n_edges :], step[mrf.n_edges :]
    if len(used := np.flatnonzero(span[: mrf.n_edges])):  # unary costs set the scale only if no edge does
        widest, finest = np.zeros(mrf.n_nodes), np.full(mrf.n_nodes, np.inf)
        for ends in mrf.edges[used].T:
            np.maximum.at(widest, ends, span[used])
            np.minimum.at(finest, ends, step[used])
    if not widest.any():
        return 0.0, 0.0
    hot = HOT * float(np.median(widest[widest > 0]))
    return hot, max(COLD * float(np.median(finest[widest > 0])), hot / MAX_COOLING)


def _levels(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each run of costs, above its least: the next level, the second highest and the highest."""
    start = np.cumsum(sizes) - sizes
    excess = values - np.minimum.reduceat(values, start).repeat(sizes)
    top = np.maximum.reduceat(excess, start)
    second = np.maximum.reduceat(np.where(excess < top.repeat(sizes), excess, 0), start)
    step = np.minimum.reduceat(np.where(excess > 0, excess, top.repeat(sizes)), start)
    return np.array([step, second, top])


def _penalty(second: np.ndarray, top: np.ndarray) -> float:
    """The least cost that outweighs all lower ones together, as `soften` makes its penalty do; else inf."""
    order = np.argsort(top)
    second, top = second[order], top[order]
    # How far the energy can vary, if this term and all those after it owe their top to a penalty.
    rest = np.r_[0, np.cumsum(top[:-1])] + np.cumsum(second[::-1])[::-1]
    return top[(rest > 0) & (top / 1.9 > rest)].min(initial=np.inf)

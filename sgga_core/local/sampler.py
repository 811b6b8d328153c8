"""A Markov chain over labelings, and the temperatures that suit a model."""

import numpy as np

from sgga_core.local.sampler_kernels import gibbs_sweep
from sgga_core.model.base import Labels
from sgga_core.model.label_rows import LabelRows
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import slices
from sgga_core.runtime.lanes import LANES

HOT = 0.75  # of the range of costs on a typical node's strongest edge: about where a Potts grid melts
COLD = 0.1  # of the smallest step in cost on any of its edges
MAX_COOLING = 1000  # hot / cold
PROBES = 256  # nodes that tell what is typical
PENALTY = 100  # a cost so many times the next lower one of its term is meant never to be paid


def sampling_rows(mrf: MRF) -> LabelRows:
    return LabelRows(mrf, mrf.analysis.dtype)


class Sampler:
    """A labeling that Gibbs sweeps change in place. After changing it otherwise, call `disturb`."""

    def __init__(self, costs: LabelRows, labels: Labels) -> None:
        mrf = costs.mrf
        self.costs, self.work = costs, mrf.analysis.sweep_work / mrf.n_nodes
        self.labels, self.temperature, self.unrest = labels, np.inf, np.ones(mrf.n_nodes)
        self.room = costs.spare(-(-mrf.max_labels // LANES) * LANES)

    def disturb(self) -> None:
        self.unrest[:] = 1

    def sweep(self, temperature: float, rng: np.random.Generator) -> None:
        """Resample every node."""
        if temperature > self.temperature:
            self.disturb()
        self.temperature, draws = float(temperature), rng.random(len(self.labels))
        coldness = 1 / max(self.temperature, float(np.finfo(self.costs.dtype).tiny))
        model = self.costs.rows, self.costs.tables
        for part in slices(0, len(draws), self.work):
            gibbs_sweep(*model, self.labels, coldness, draws, self.unrest, self.room, *part)


def cooled(hot: float, cold: float, progress: float) -> float:
    """The square root falls evenly: a geometric fall spends too long frozen, a linear one too little."""
    return (hot**0.5 * (1 - progress) + cold**0.5 * progress) ** 2


def temperature_ranges(mrf: MRF) -> list[tuple[float, float]]:
    """(hot, cold): from where neighbours barely hold each other to where nothing moves.

    Where the nodes' own costs are still noise at that point, a second range cools those.
    """
    on_edges = _levels(mrf.tables.values, mrf.tables.sizes)[:, mrf.table_index] * np.abs(mrf.weights)
    used = np.flatnonzero(on_edges[1])
    finest, widest = np.full(mrf.n_nodes, np.inf), np.zeros(mrf.n_nodes)
    for ends in mrf.edges[used].T:
        np.minimum.at(finest, ends, on_edges[0, used])
        np.maximum.at(widest, ends, on_edges[1, used])
    some = np.arange(0, mrf.n_nodes, 1 + mrf.n_nodes // PROBES)
    costs = np.concatenate([mrf.costs[mrf.first_cost[node] : mrf.first_cost[node + 1]] for node in some])
    ranges: list[tuple[float, float]] = []
    for step, span in ((finest, widest), _levels(costs, mrf.n_labels[some])):
        if span.any():
            hot = HOT * float(np.median(span[span > 0]))
            if not ranges or hot < ranges[0][1]:
                ranges.append((hot, max(COLD * float(np.median(step[span > 0])), hot / MAX_COOLING)))
    return ranges or [(0.0, 0.0)]


def _levels(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each run of costs, above its least: the next level, and the highest that is no penalty."""
    start = np.cumsum(sizes) - sizes
    excess = values - np.minimum.reduceat(values, start).repeat(sizes)
    top = np.maximum.reduceat(excess, start)
    second = np.maximum.reduceat(np.where(excess < top.repeat(sizes), excess, 0), start)
    step = np.minimum.reduceat(np.where(excess > 0, excess, top.repeat(sizes)), start)
    return np.array([step, np.where((second > 0) & (top > PENALTY * second), second, top)])

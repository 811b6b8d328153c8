"""The messages of TRW-S and of belief propagation, which differ only in the share of a belief passed on.

An iteration is `inward()`, against the order of the nodes, and then `outward(labels)`, along it. The latter
reads a labeling into `labels`, if given, and returns a number that is a lower bound for TRW-S.
"""

from collections.abc import Iterator

import numpy as np

from sgga_core.kernels import lanes, packing
from sgga_core.kernels.forms import recognise_forms
from sgga_core.kernels.graph_pass import graph_pass, peel_leaves
from sgga_core.kernels.lane_forms import convolve_buffers
from sgga_core.kernels.lanes import LANES
from sgga_core.kernels.path_sweep import Messages
from sgga_core.kernels.wave_pass import Transit, Wave, wave_pass
from sgga_core.layouts.grid import GridCosts, worth_padding
from sgga_core.model.mrf import MRF, Labels

_NO_LABELS = np.empty(0, np.int32)


class GraphMessages:
    """Leaves go first and pass on their whole belief, so that one iteration solves a tree."""

    def __init__(self, mrf: MRF, reweighted: bool) -> None:
        self.mrf, self.forms = mrf, recognise_forms(mrf.terms)
        leaves = _leaves(mrf)
        in_core = np.ones(mrf.n_nodes, bool)
        in_core[leaves] = False
        self.order = np.concatenate([leaves, np.flatnonzero(in_core)[::-1]])
        core_edges = mrf.edges[(mrf.weights != 0) & in_core[mrf.edges].all(axis=1)]
        later, earlier = (np.bincount(ends, minlength=mrf.n_nodes) for ends in core_edges.T)
        self.share = 1 / np.maximum(1, np.maximum(later, earlier) * reweighted)
        sizes = mrf.n_labels[mrf.edges].astype(np.int64)
        self.messages = Messages(np.zeros(sizes.sum()), np.cumsum(sizes).reshape(-1, 2) - sizes)

    def inward(self) -> None:
        bound, magnitude = self._pass(self.order, None)
        rounding = 4 * np.finfo(float).eps * (magnitude + self.messages.values.sum())
        self.bound = self.mrf.constant + bound - rounding

    def outward(self, labels: Labels | None = None) -> float:
        # On the way back to the leaves the shares add up to more than 1, which gives no bound.
        self._pass(self.order[::-1].copy(), labels)
        return self.bound

    def _pass(self, order: np.ndarray, labels: Labels | None) -> tuple[float, float]:
        model = (self.mrf.terms, self.mrf.adjacency, self.forms)
        return graph_pass(*model, order, self.share, self.messages, _NO_LABELS if labels is None else labels)


class GridMessages:
    def __init__(self, costs: GridCosts, reweighted: bool) -> None:
        self.costs, dtype, n_labels = costs, costs.dtype, costs.mrf.max_labels
        drop, right = np.array(costs.offsets).T.copy()
        skew = _skew(costs.mrf)
        strips, ticks = _extent(costs.mrf)
        self.pixels = self._slant(np.arange(costs.mrf.n_nodes, dtype=np.int32).reshape(costs.shape), skew)
        arriving = [
            np.roll(edges, offset, (0, 1)) for edges, offset in zip(costs.edge_at, costs.offsets, strict=True)
        ]
        weights, tables = costs.packed_edges(
            np.stack([self._slant(edges, skew) for edges in (*costs.edge_at, *arriving)], axis=1)
        )
        share = np.ones(self.pixels.shape, dtype)
        if reweighted:
            degrees = (weights != 0).reshape(-1, 2, len(drop), LANES).sum(axis=2, dtype=np.uint8)
            share /= np.maximum(1, np.maximum(degrees[:, 0], degrees[:, 1]))
        lag = right + skew * drop
        messages = lanes.zeros(self.pixels.size * len(drop) * n_labels, dtype)
        unary, labels = costs.packed_unary(self.pixels), lanes.zeros(self.pixels.size, dtype)
        self.wave = Wave(
            strips, ticks, skew, drop, lag, unary, messages, share.ravel(), weights, tables, labels
        )

        slots, rows = 2 ** int(lag.max()).bit_length(), n_labels + 1
        carry_sizes = (ticks + LANES * skew) * rows * drop
        padded, work = convolve_buffers(costs.pairwise, len(drop))
        self.transit = Transit(
            slots,
            lanes.zeros((len(drop) * slots * rows + 2) * LANES, dtype),
            lanes.zeros(int(carry_sizes.sum()) + 2 * LANES, dtype),
            LANES + np.cumsum(carry_sizes) - carry_sizes,
            lanes.zeros(n_labels * LANES, dtype),
            padded,
            lanes.zeros(len(drop) * LANES, dtype),
            work,
        )

    def _slant(self, image: np.ndarray, skew: int) -> np.ndarray:
        """(H, W) to [cell, lane], with -1 where a lane is idle."""
        strips, ticks = _extent(self.costs.mrf)
        slanted = np.full((strips, ticks, LANES), -1, np.int32)
        for lane in range(LANES):
            rows = image[lane::LANES]
            slanted[: len(rows), lane * skew : lane * skew + image.shape[1], lane] = rows
        return slanted.reshape(-1, LANES)

    def inward(self) -> None:
        wave_pass(self.costs.pairwise, self.wave, self.transit, False, False)

    def outward(self, labels: Labels | None = None) -> float:
        costs = self.costs
        bound = wave_pass(costs.pairwise, self.wave, self.transit, True, labels is not None) / costs.scale
        if labels is not None:
            packing.unpack_labels(self.wave.labels, self.pixels.ravel(), labels)
        return costs.offset + bound - 2 * float(np.finfo(costs.dtype).eps) * abs(bound)

    def stored(self, offset: int) -> Iterator[tuple[int, np.ndarray]]:
        """What each pixel got along one offset in the last pass, in bfloat16.

        Yields (first label, [pixel, label - first label]) for half of the labels at a time, to save memory.
        """
        n_labels, wave = self.costs.mrf.max_labels, self.wave
        halves = wave.messages.astype(np.float32, copy=False).view(np.uint16)
        part = n_labels if n_labels <= 8 else -(-n_labels // 2)
        out = np.empty((self.costs.mrf.n_nodes, part), np.uint16)
        for first in sorted({0, n_labels - part}):
            packing.unpack_brief(
                halves, offset * n_labels + first, len(wave.lag) * n_labels, self.pixels, out
            )
            yield first, out


def messages_for(mrf: MRF, reweighted: bool) -> GridMessages | GraphMessages:
    return GridMessages(GridCosts(mrf), reweighted) if fits_wave(mrf) else GraphMessages(mrf, reweighted)


def fits_wave(mrf: MRF) -> bool:
    if mrf.lattice is None or len(mrf.lattice.shape) != 2:
        return False
    if not worth_padding(mrf, LANES * int(np.prod(_extent(mrf)))):
        return False
    # Raster order would take many iterations over a grid that is really a forest.
    return int(np.count_nonzero(mrf.weights)) >= mrf.n_nodes or len(_leaves(mrf)) < mrf.n_nodes


def _skew(mrf: MRF) -> int:
    """How far each row must trail the one above, for all its upper neighbours to be done."""
    assert mrf.lattice is not None
    return max([1, *(-right // down + 1 for down, right in mrf.lattice.offsets if down)])


def _extent(mrf: MRF) -> tuple[int, int]:
    assert mrf.lattice is not None
    height, width = mrf.lattice.shape
    return -(-height // LANES), width + (LANES - 1) * _skew(mrf)


def _leaves(mrf: MRF) -> np.ndarray:
    order = np.empty(mrf.n_nodes, np.int64)
    degree = np.bincount(mrf.edges[mrf.weights != 0].ravel(), minlength=mrf.n_nodes)
    return order[: peel_leaves(mrf.terms, mrf.adjacency, degree, order)]

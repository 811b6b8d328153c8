"""A grid's lines along one axis, cut into bands that are swept side by side."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sgga_core.messages.trws_messages import Held
from sgga_core.model.base import Labels
from sgga_core.model.lattice import Offset, Shape
from sgga_core.runtime import lanes
from sgga_core.runtime.context import checkpoint, slices
from sgga_core.runtime.lanes import LANES
from sgga_core.sgga import packing, subgraph
from sgga_core.sgga.band_sweep import MARGIN, Lines, Scratch, sweep_chains, sweep_ladders
from sgga_core.sgga.grid import GridCosts
from sgga_core.sgga.lane_forms import convolve_buffers


def as_lines(
    shape: Shape, offsets: list[Offset], axis: int, bands: int
) -> tuple[list[int], list[Offset], int]:
    """The axes in the order that numbers the lines, each offset as (across, along), and a band's depth.

    Lines that are minimised at once must lie beyond each other's reach.
    """
    others = sorted((other for other in range(len(shape)) if other != axis), key=lambda other: -shape[other])
    strides = [math.prod(shape[inner] for inner in others[at + 1 :]) for at in range(len(others))]
    steps: list[Offset] = [
        (int(np.dot([offset[other] for other in others], strides)), offset[axis]) for offset in offsets
    ]
    reach, n_lines = max((abs(across) for across, _ in steps), default=1), math.prod(shape) // shape[axis]
    return [*others, axis], steps, max(-(-n_lines // bands), reach + 1)


class Bands:
    def __init__(self, costs: GridCosts, axis: int, bands: int) -> None:
        checkpoint()
        self.costs, self.pairwise, dtype, n_labels = costs, costs.pairwise, costs.dtype, costs.mrf.max_labels
        self.axes, offsets, self.depth = as_lines(costs.shape, costs.offsets, axis, bands)
        self.pixels = self._cut(np.arange(costs.mrf.n_nodes, dtype=np.int32).reshape(costs.shape))
        length, size = self.pixels.shape[1], self.pixels.size
        # (offset, whether the pixel is its edge's lower one), for each neighbour outside the line
        self.cross = [(k, lower) for k, offset in enumerate(offsets) if offset[0] for lower in (True, False)]
        self.crossing = np.array([k for k, lower in self.cross if lower])
        links = [
            [self._link(step, offsets[k], k, lower) for k, lower in self.cross] for step in range(self.depth)
        ]
        weights, tables = costs.packed_edges(self.edge_numbers())
        self.lines = Lines(
            length=length,
            unary=costs.packed_unary(self.pixels),
            labels=lanes.zeros(size, dtype),
            weights=weights,
            tables=tables,
            kept=weights,
            links=np.array(links, np.int64),
            near=offsets.index((0, 1)) * size,
            far=offsets.index((0, 2)) * size if (0, 2) in offsets else -1,
            guide=np.empty(0, dtype),
            beside=np.unique([sign * across for across, _ in offsets for sign in (-1, 0, 1)]),
        )
        self.guide = self.lines.guide
        self.kernel: Callable[..., Any] = sweep_ladders if (0, 2) in offsets else sweep_chains
        states = n_labels**2 if (0, 2) in offsets else n_labels
        cumulative, node = lanes.zeros(length * states * LANES, dtype), lanes.zeros(n_labels * LANES, dtype)
        self.scratch = Scratch(cumulative, node, *convolve_buffers(self.pairwise))
        self.step_work = LANES * length * states * (1 if self.pairwise.power else n_labels) / 4
        self.stale = np.ones(self.depth, bool)  # the steps whose lines may not be optimal

    def _cut(self, image: np.ndarray) -> np.ndarray:
        """A picture or a volume as [step, position, lane], with -1 in the margins."""
        lines = image.transpose(self.axes).reshape(-1, image.shape[self.axes[-1]])
        padding = ((0, self.depth * LANES - len(lines)), (MARGIN, MARGIN))
        padded = np.pad(lines, padding, constant_values=-1)
        return np.ascontiguousarray(padded.reshape(LANES, self.depth, -1).transpose(1, 2, 0))

    def _link(self, step: int, offset: Offset, k: int, lower: bool) -> tuple[int, int, int]:
        across, along = offset if lower else (-offset[0], -offset[1])
        band, other_step = divmod(step + across, self.depth)
        neighbour = ((other_step - step) * self.pixels.shape[1] + along) * LANES + band
        return neighbour, k * self.pixels.size + (0 if lower else neighbour), lower

    def edge_numbers(self) -> np.ndarray:
        """The edge in each place of `Lines.weights`, or -1."""
        return np.stack([self._cut(edges) for edges in self.costs.edge_at]).ravel()

    def cross_edges(self) -> np.ndarray:
        edges = np.concatenate([self.costs.edge_at[k].ravel() for k in self.crossing])
        return edges[edges >= 0]

    def receive(self, held: Held) -> None:
        mrf, size = self.costs.mrf, self.pixels.size
        if not len(self.guide):
            self.guide = lanes.zeros(len(self.cross) * size * mrf.max_labels, self.costs.dtype)
        place = np.empty(mrf.n_nodes + 1, np.int64)
        place[self.pixels.ravel()] = np.arange(size)
        for link, (k, lower) in enumerate(self.cross):
            edges = self.costs.edge_at[k][self.costs.edge_at[k] >= 0]
            edges = edges[held.into_upper[edges] != lower]
            cell, lane = np.divmod(link * size + place[mrf.edges[edges, int(not lower)]], LANES)
            routes = held.start[edges], cell * mrf.max_labels * LANES + lane, mrf.n_labels[: len(edges)]
            packing.copy_messages(held.values, self.costs.scale / held.scale, routes, self.guide, LANES)

    def sweep(
        self, labels: Labels, backwards: bool, drawn: subgraph.Subgraph, whole: bool, guided: bool
    ) -> None:
        lines = self.lines
        pixels, changed = self.pixels.reshape(self.depth, -1), np.empty(self.depth, bool)
        packing.pack_labels(labels, pixels, lines.labels.reshape(pixels.shape), changed)
        if whole:
            for shift in lines.beside:
                self.stale |= np.roll(changed, shift)
        else:
            thinned = np.empty_like(lines.weights)
            subgraph.thin(pixels.ravel(), lines.weights, self.crossing, drawn, thinned)
            lines = lines._replace(kept=thinned, guide=self.guide if guided else lines.guide)
            self.stale[:] = True
        steps = np.arange(self.depth - 1, -1, -1) if backwards else np.arange(self.depth)
        for start, stop in slices(0, self.depth, self.step_work):
            self.kernel(self.pairwise, lines, self.scratch, steps[start:stop], whole, self.stale)
        self.stale |= not whole
        packing.unpack_labels(lines.labels, pixels.ravel(), labels)

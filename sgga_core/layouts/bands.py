"""A grid's rows, or its columns, cut into bands that are swept side by side."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sgga_core.kernels import lanes, packing, subgraph
from sgga_core.kernels.band_sweep import MARGIN, Lines, Scratch, sweep_chains, sweep_ladders
from sgga_core.kernels.lane_forms import convolve_buffers
from sgga_core.kernels.lanes import LANES
from sgga_core.layouts.grid import GridCosts
from sgga_core.model.lattice import Offset
from sgga_core.model.mrf import Labels


def band_depth(n_lines: int, bands: int, reach: int) -> int:
    """Lines that are minimised at once must lie beyond each other's reach."""
    return max(-(-n_lines // bands), reach + 1)


class Bands:
    def __init__(self, costs: GridCosts, columns: bool, bands: int) -> None:
        self.pairwise, dtype, n_labels = costs.pairwise, costs.dtype, costs.mrf.max_labels
        self.columns = columns
        offsets = [(right, down) if columns else (down, right) for down, right in costs.offsets]
        self.reach = max(abs(across) for across, _ in offsets)
        self.depth = band_depth(costs.shape[columns], bands, self.reach)
        self.pixels = self._cut(np.arange(costs.mrf.n_nodes, dtype=np.int32).reshape(costs.shape))
        length, size = self.pixels.shape[1], self.pixels.size
        # (offset, whether the pixel is its edge's lower one), for each neighbour outside the line
        self.cross = [(k, lower) for k, offset in enumerate(offsets) if offset[0] for lower in (True, False)]
        links = [
            [self._link(step, offsets[k], k, lower) for k, lower in self.cross] for step in range(self.depth)
        ]
        weights, tables = costs.packed_edges(np.stack([self._cut(edges) for edges in costs.edge_at]))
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
            guide=np.empty(0, np.uint16),
        )
        self.guide = self.lines.guide
        self.kernel: Callable[..., Any] = sweep_ladders if (0, 2) in offsets else sweep_chains
        states = n_labels**2 if (0, 2) in offsets else n_labels
        cumulative, node = lanes.zeros(length * states * LANES, dtype), lanes.zeros(n_labels * LANES, dtype)
        self.scratch = Scratch(cumulative, node, *convolve_buffers(self.pairwise))
        self.stale = np.ones(self.depth, bool)  # the steps whose lines may not be optimal

    def _cut(self, image: np.ndarray) -> np.ndarray:
        """(H, W) to [step, position, lane], with -1 in the margins."""
        lines = image.T if self.columns else image
        padding = ((0, self.depth * LANES - len(lines)), (MARGIN, MARGIN))
        padded = np.pad(lines, padding, constant_values=-1)
        return np.ascontiguousarray(padded.reshape(LANES, self.depth, -1).transpose(1, 2, 0))

    def _link(self, step: int, offset: Offset, k: int, lower: bool) -> tuple[int, int, int]:
        across, along = offset if lower else (-offset[0], -offset[1])
        band, other_step = divmod(step + across, self.depth)
        neighbour = ((other_step - step) * self.pixels.shape[1] + along) * LANES + band
        return neighbour, k * self.pixels.size + (0 if lower else neighbour), lower

    def set_guide(self, offset: int, lower: bool, first_label: int, messages: np.ndarray) -> None:
        """Store the messages [pixel, label - first_label], in bfloat16, that pixels get along one offset."""
        if not len(self.guide):
            self.guide = lanes.zeros(
                len(self.cross) * len(self.lines.labels) * self.pairwise.n_labels, np.uint16
            )
        target = self.guide.reshape(len(self.cross), -1, self.pairwise.n_labels * LANES)
        packing.pack_brief(
            messages, first_label, self.pixels.reshape(-1, LANES), target[self.cross.index((offset, lower))]
        )

    def sweep(self, labels: Labels, backwards: bool, key: int, threshold: int, guided: bool) -> None:
        lines, whole = self.lines, threshold == subgraph.ALL
        pixels, changed = self.pixels.reshape(self.depth, -1), np.empty(self.depth, bool)
        packing.pack_labels(labels, pixels, lines.labels.reshape(pixels.shape), changed)
        if whole:
            for shift in range(-self.reach, self.reach + 1):
                self.stale |= np.roll(changed, shift)
        else:
            thinned = np.empty_like(lines.weights)
            crossing = np.array([k for k, lower in self.cross if lower])
            subgraph.thin(pixels.ravel(), lines.weights, crossing, key, threshold, thinned)
            lines = lines._replace(kept=thinned, guide=self.guide if guided else lines.guide)
            self.stale[:] = True
        steps = np.arange(self.depth - 1, -1, -1) if backwards else np.arange(self.depth)
        self.kernel(self.pairwise, lines, self.scratch, steps, whole, self.stale)
        self.stale |= not whole
        packing.unpack_labels(lines.labels, pixels.ravel(), labels)

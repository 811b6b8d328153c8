"""A grid's costs in the range and precision that the vector kernels work in."""

import math

import numpy as np

from sgga_core.kernels import lanes
from sgga_core.kernels.forms import recognise_forms
from sgga_core.kernels.lane_forms import VECTOR_WINDOW, Pairwise
from sgga_core.kernels.packing import pack_unary
from sgga_core.model.lattice import NEIGHBOURHOODS
from sgga_core.model.mrf import MRF

FLOAT32_RANGE = 2.0**14  # leaves a typical cost 10 of float32's 24 bits beside the largest
MAX_PAIR_LABELS = 16  # the line step over label pairs takes L^3 operations a pixel, and whole tables
MAX_PADDING = 2.0  # lanes may take this many times the pixels' own room, or...
SMALL = 2**20  # ...this many costs


def worth_padding(mrf: MRF, padded_pixels: int) -> bool:
    return padded_pixels <= MAX_PADDING * mrf.n_nodes or padded_pixels * mrf.max_labels <= SMALL


class GridCosts:
    """energy = offset + (the kernels' energy) / scale, for every labeling that could be a minimum."""

    def __init__(self, mrf: MRF) -> None:
        assert mrf.lattice is not None
        self.mrf, self.shape = mrf, mrf.lattice.shape
        # The kernels count on (0, 1) coming first, and on (1, 0) being there.
        self.offsets = sorted({*mrf.lattice.offsets, *NEIGHBOURHOODS[4]})
        edge_at = dict(zip(mrf.lattice.offsets, mrf.lattice.edge_at, strict=True))
        self.edge_at = [
            edge_at[step] if step in edge_at else np.full(self.shape, -1, np.int32) for step in self.offsets
        ]

        pool, index = mrf.tables, mrf.table_index
        table_floor = pool.reduce(np.minimum)
        table_spread = pool.reduce(np.maximum) - table_floor
        edge_spread = np.abs(mrf.weights) * table_spread[index]
        self.floor = mrf.cheapest_costs
        self.offset = mrf.constant + self.floor.sum() + (mrf.weights * table_floor[index]).sum()
        # A label that costs more than its edges can ever save is never chosen, however much more it costs.
        # Cutting it off keeps forbidden labels from using up float32's range.
        largest = edge_spread.max(initial=0) or 1.0
        self.ceiling = 2 * np.bincount(mrf.edges.ravel(), np.repeat(edge_spread, 2), mrf.n_nodes) + largest
        self.scale = math.ldexp(1, -max(math.frexp(largest)[1], -1000))

        forms = recognise_forms(mrf.terms)
        live = np.flatnonzero(table_spread > 0)
        alike = all(
            np.allclose(part[live], part[live[:1]], rtol=1e-12, atol=0)
            for part in (forms.power, forms.truncation)
        )
        chain_only = all(max(down, abs(right)) == 1 for down, right in self.offsets)
        usable = (
            len(live)
            and alike
            and mrf.weights.min() >= 0
            and (chain_only or mrf.max_labels > MAX_PAIR_LABELS)
        )
        power, truncation = (
            (int(forms.power[live[0]]), float(forms.truncation[live[0]])) if usable else (0, 1.0)
        )
        reach = math.ceil(math.sqrt(truncation)) - 1 if power == 2 and truncation <= VECTOR_WINDOW**2 else 0
        # Tables are named by floats in lanes, which must be exact.
        self.dtype = (
            np.float32
            if self._fits_float32(edge_spread) and (power or len(pool.values) < 2**24)
            else np.float64
        )

        if power:
            factor, tables = forms.scale, np.zeros(1)
        else:
            factor = np.ldexp(1.0, np.frexp(table_spread)[1]) * (table_spread > 0)
            tables = (pool.values - np.repeat(table_floor, pool.sizes)) / np.repeat(
                factor + (factor == 0), pool.sizes
            )
            tables = tables if len(tables) else np.zeros(mrf.max_labels**2)
        self.pairwise = Pairwise(
            mrf.max_labels, power, truncation, min(reach, mrf.max_labels - 1), tables.astype(self.dtype)
        )
        # One entry more, which "no edge" (-1) picks.
        self.weights = np.append(mrf.weights * (factor * self.scale)[index], 0).astype(self.dtype)
        self.tables = np.append([] if power else pool.start[index], 0).astype(self.dtype)

    def _fits_float32(self, edge_spread: np.ndarray) -> bool:
        """Whether the largest edge cost is close enough to a typical edge's and a typical node's."""
        pool, sample = self.mrf.tables, slice(None, None, 1 + self.mrf.n_nodes // 1021)
        node_spread = self.mrf.unary[sample].max(axis=1) - self.floor[sample]
        excess = pool.values - np.repeat(pool.reduce(np.minimum), pool.sizes)
        # A table with a penalty in it has two scales of its own.
        table_steps = np.unique(excess[:: 1 + len(excess) // 100_003])
        low_steps = table_steps[table_steps > 0][: max(1, len(table_steps) // 2)]
        for spreads, largest in (
            (node_spread, edge_spread.max(initial=0)),
            (edge_spread[sample], edge_spread.max(initial=0)),
            (low_steps, excess.max(initial=0)),
        ):
            if spreads.any() and largest > FLOAT32_RANGE * np.median(spreads[spreads > 0]):
                return False
        return True

    def packed_unary(self, pixels: np.ndarray) -> np.ndarray:
        cells = pixels.reshape(-1, lanes.LANES)
        packed = lanes.zeros((len(cells), self.mrf.max_labels, lanes.LANES), self.dtype)
        pack_unary(self.mrf.unary, self.floor, self.ceiling, self.scale, cells, packed)
        return packed.ravel()

    def packed_edges(self, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The flat weights and tables of an array of edge numbers."""
        weights = lanes.zeros(edges.size, self.dtype)
        self.weights.take(edges.ravel(), out=weights, mode="wrap")
        return weights, self.tables if self.pairwise.power else self.tables[edges.ravel()]

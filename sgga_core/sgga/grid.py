"""A grid's costs in the range and precision that the sweeps of bands work in."""

import math
from typing import Any

import numpy as np

from sgga_core.model.lattice import NEIGHBOURHOODS
from sgga_core.model.mrf import MRF
from sgga_core.runtime import lanes
from sgga_core.sgga.lane_forms import VECTOR_WINDOW, Pairwise
from sgga_core.sgga.packing import pack_unary

MAX_PAIR_LABELS = 16  # the line step over label pairs takes L^3 operations a pixel, and whole tables


class GridCosts:
    """The kernels' energy is `scale` times the model's, less a constant, wherever a minimum could lie."""

    def __init__(self, mrf: MRF) -> None:
        assert mrf.lattice is not None
        self.mrf, self.shape = mrf, mrf.lattice.shape
        # The kernels count on the offsets along the axes being there.
        self.offsets = sorted({*mrf.lattice.offsets, *NEIGHBOURHOODS[2 * len(self.shape)]})
        edge_at = dict(zip(mrf.lattice.offsets, mrf.lattice.edge_at, strict=True))
        self.edge_at = [
            edge_at[step] if step in edge_at else np.full(self.shape, -1, np.int32) for step in self.offsets
        ]

        pool, index = mrf.tables, mrf.table_index
        table_floor = pool.reduce(np.minimum)
        table_spread = pool.reduce(np.maximum) - table_floor
        edge_spread = np.abs(mrf.weights) * table_spread[index]
        self.floor = mrf.least_costs
        # A label that costs more than its edges can ever save is never chosen, however much more it costs.
        # Cutting it off keeps forbidden labels from using up float32's range.
        largest = edge_spread.max(initial=0) or 1.0
        self.ceiling = 2 * np.bincount(mrf.edges.ravel(), np.repeat(edge_spread, 2), mrf.n_nodes) + largest
        self.scale, dtype = mrf.analysis.scale, mrf.analysis.dtype

        forms = mrf.analysis.forms
        live = np.flatnonzero(table_spread > 0)
        alike = all(
            np.allclose(part[live], part[live[:1]], rtol=1e-12, atol=0)
            for part in (forms.power, forms.truncation)
        )
        chain_only = all(max(map(abs, offset)) == 1 for offset in self.offsets)
        usable = (
            len(live)
            and alike
            and min(mrf.weights.min(), forms.scale.min()) >= 0
            and (chain_only or mrf.max_labels > MAX_PAIR_LABELS)
        )
        power, truncation = (
            (int(forms.power[live[0]]), float(forms.truncation[live[0]])) if usable else (0, 1.0)
        )
        reach = math.ceil(math.sqrt(truncation)) - 1 if power == 2 and truncation <= VECTOR_WINDOW**2 else 0
        # Tables are named by floats in lanes, which must be exact.
        self.dtype: Any = dtype if power or len(pool.values) < 2**24 else np.float64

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
        self.weights: np.ndarray = np.append(mrf.weights * (factor * self.scale)[index], 0).astype(self.dtype)
        self.tables: np.ndarray = np.append([] if power else pool.start[index], 0).astype(self.dtype)

    def packed_unary(self, pixels: np.ndarray) -> np.ndarray:
        cells = pixels.reshape(-1, lanes.LANES)
        packed = lanes.zeros((len(cells), self.mrf.max_labels, lanes.LANES), self.dtype)
        pack_unary(
            self.mrf.costs.reshape(self.mrf.n_nodes, -1), self.floor, self.ceiling, self.scale, cells, packed
        )
        return packed.ravel()

    def packed_edges(self, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The flat weights and tables of an array of edge numbers."""
        weights = lanes.zeros(edges.size, self.dtype)
        self.weights.take(edges.ravel(), out=weights, mode="wrap")
        return weights, self.tables if self.pairwise.power else self.tables[edges.ravel()]

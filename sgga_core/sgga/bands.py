"""A grid's lines along one axis, laid out so that 16 of them are minimised at once.

The lines are cut into 16 *bands* of `depth` consecutive lines, and each band has one *lane* of a vector.
*Step* s minimises line s of every band. Those lines share no edge, so each is still minimised exactly. With
48 rows, for example, the depth is 3:

                lane 0   lane 1   ...   lane 15
    step 0      row 0    row 3          row 45
    step 1      row 1    row 4          row 46
    step 2      row 2    row 5          row 47

Arrays are [step, position along the line, lane], with a margin of empty positions at both ends. So the
neighbours of 16 pixels are always 16 consecutive entries: those below step 2 are step 0's, one lane further
on. Where that runs off the grid there is no edge, and its weight is 0.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sgga_core.messages.edge_messages import Held
from sgga_core.model.base import Labels
from sgga_core.model.lattice import NEIGHBOURHOODS, Lattice, Offset, Shape
from sgga_core.model.mrf import MRF
from sgga_core.runtime import lanes
from sgga_core.runtime.context import checkpoint, slices
from sgga_core.runtime.jit import kernel
from sgga_core.runtime.lanes import LANES
from sgga_core.runtime.short_loops import unsigned
from sgga_core.sgga.band_edges import BandEdges, padded_costs
from sgga_core.sgga.band_sweep import MARGIN, Lines, Scratch, pixel_work, sweep_chains, sweep_ladders
from sgga_core.sgga.subgraph import Subgraph, is_kept, threshold_of
from sgga_core.sgga.trees import copy_messages

EMPTY = -1  # the number of the pixel or the edge in a place that has none
NEXT = (0, 1)  # offsets as (lines across, positions along)
NEXT_BUT_ONE = (0, 2)


class Banding(NamedTuple):
    axes: list[int]  # the grid's, in the order that numbers the lines. The lines run along the last.
    offsets: list[Offset]  # each of the grid's, as (lines across, positions along)
    depth: int


def banding(shape: Shape, offsets: Sequence[Offset], axis: int, n_bands: int) -> Banding:
    """How the lines along an axis are numbered, and how many of them a band has."""
    # In a volume, the longer of the other sides comes first, which keeps neighbouring lines' numbers close.
    others = sorted((other for other in range(len(shape)) if other != axis), key=lambda other: -shape[other])
    strides = [math.prod(shape[inner] for inner in others[at + 1 :]) for at in range(len(others))]
    across = [int(np.dot([offset[other] for other in others], strides)) for offset in offsets]
    along = [offset[axis] for offset in offsets]

    n_lines = math.prod(shape) // shape[axis]
    least_depth = max(map(abs, across), default=1) + 1  # so that no edge joins two lines of one step
    depth = max(math.ceil(n_lines / n_bands), least_depth)
    return Banding([*others, axis], list(zip(across, along, strict=True)), depth)


def mean_room(lattice: Lattice, n_bands: int) -> float:
    """How many pixels the bands of one axis have room for, on average over the axes."""
    rooms = [
        LANES * banding(lattice.shape, lattice.offsets, axis, n_bands).depth * length
        for axis, length in enumerate(lattice.shape)
    ]
    return float(np.mean(rooms))


class Bands:
    """One family of lines."""

    def __init__(self, mrf: MRF, edges: BandEdges, axis: int, n_bands: int) -> None:
        checkpoint()
        lattice = mrf.lattice
        assert lattice is not None
        self.mrf = mrf
        self.pairwise = edges.pairwise
        self.dtype = edges.dtype

        # The kernels count on the offsets along the axes, even if no edge has them.
        grid_offsets = sorted({*lattice.offsets, *NEIGHBOURHOODS[2 * len(lattice.shape)]})
        self.axes, offsets, self.depth = banding(lattice.shape, grid_offsets, axis, n_bands)
        self.pixels = self._cut(np.arange(mrf.n_nodes, dtype=np.int32).reshape(lattice.shape))
        self.edges = np.full((len(offsets), self.pixels.size), EMPTY, np.int32)  # laid out like the weights
        for offset, edge_at in zip(lattice.offsets, lattice.edge_at, strict=True):
            self.edges[grid_offsets.index(offset)] = self._cut(edge_at).ravel()

        # A pixel has two cross links for each such offset: (its number, whether the pixel is the lower end).
        self.cross_offsets = np.flatnonzero([across for across, _ in offsets])
        self.cross_links = [(k, is_lower) for k in self.cross_offsets.tolist() for is_lower in (True, False)]
        self.lines = self._lay_out(edges, offsets)
        self.guide = self.lines.guide
        self.stale = np.ones(self.depth, bool)  # the steps whose lines may not be at their best

        n_labels = mrf.max_labels
        is_ladder = NEXT_BUT_ONE in offsets
        n_states = n_labels**2 if is_ladder else n_labels
        self.kernel = sweep_ladders if is_ladder else sweep_chains
        self.scratch = Scratch(
            cumulative=lanes.zeros(self.lines.length * n_states * LANES, self.dtype),
            costs=lanes.zeros(n_labels * LANES, self.dtype),
            padded=padded_costs(self.pairwise),
            envelope=np.empty(3 * n_labels),
        )
        self.step_work = LANES * self.lines.length * pixel_work(n_labels, self.pairwise.form, offsets)

    def sweep(self, labels: Labels, subgraph: Subgraph, backwards: bool, is_whole: bool) -> None:
        """Minimise every line in turn, in place. On the whole graph, a line moves only to gain."""
        lines = self.lines
        pixels = self.pixels.reshape(self.depth, -1)
        changed = np.empty(self.depth, bool)
        _pack_labels(labels, pixels, lines.labels.reshape(pixels.shape), changed)
        if is_whole:  # only the lines next to a change can improve
            for shift in lines.neighbour_steps:
                self.stale |= np.roll(changed, shift)
        else:
            kept = np.empty_like(lines.weights)
            thin(lines.weights, pixels.ravel(), self.edges, self.cross_offsets, subgraph, kept)
            lines = lines._replace(kept=kept, guide=self.guide)
            self.stale[:] = True

        steps = np.arange(self.depth - 1, -1, -1) if backwards else np.arange(self.depth)
        for start, stop in slices(0, self.depth, self.step_work):
            self.kernel(self.pairwise, lines, self.scratch, steps[start:stop], is_whole, self.stale)
        if not is_whole:  # the best labels on a subgraph need not be the best on the whole graph
            self.stale[:] = True
        _unpack_labels(lines.labels, pixels.ravel(), labels)

    def cross_edges(self) -> np.ndarray:
        edges = self.edges[self.cross_offsets]
        return edges[edges != EMPTY]

    def receive(self, held: Held) -> None:
        """Keep these messages, to stand in for dropped edges."""
        mrf = self.mrf
        size = self.pixels.size
        if len(self.guide) == 0:
            self.guide = lanes.zeros(len(self.cross_links) * size * mrf.max_labels, self.dtype)
        place = np.empty(mrf.n_nodes + 1, np.int64)  # the last entry is EMPTY's
        place[self.pixels.ravel()] = np.arange(size)
        factor = mrf.analysis.scale / held.scale
        for link, (k, is_lower) in enumerate(self.cross_links):
            edges = self.edges[k][self.edges[k] != EMPTY]
            edges = edges[held.into_upper[edges] != is_lower]
            receivers = mrf.edges[edges, 0 if is_lower else 1]
            vector, lane = np.divmod(link * size + place[receivers], LANES)
            targets = vector * mrf.max_labels * LANES + lane
            sizes = mrf.n_labels[receivers]
            copy_messages(held.values, held.start[edges], sizes, factor, self.guide, targets, LANES)

    def _cut(self, image: np.ndarray) -> np.ndarray:
        """A picture or a volume as [step, position, lane], with EMPTY in the margins and the spare lines."""
        lines = image.transpose(self.axes).reshape(-1, image.shape[self.axes[-1]])
        padding = ((0, self.depth * LANES - len(lines)), (MARGIN, MARGIN))
        padded = np.pad(lines, padding, constant_values=EMPTY)
        return np.ascontiguousarray(padded.reshape(LANES, self.depth, -1).transpose(1, 2, 0))

    def _lay_out(self, edges: BandEdges, offsets: list[Offset]) -> Lines:
        size = self.pixels.size
        weights = lanes.zeros(self.edges.size, self.dtype)
        edges.weights.take(self.edges.ravel(), out=weights, mode="wrap")
        links = [
            [self._link(step, k, offsets[k], is_lower) for k, is_lower in self.cross_links]
            for step in range(self.depth)
        ]
        return Lines(
            length=self.pixels.shape[1],
            unary=self._packed_unary(edges),
            labels=lanes.zeros(size, self.dtype),
            weights=weights,
            tables=edges.tables[self.edges.ravel()] if len(edges.tables) else edges.tables,
            kept=weights,
            links=np.array(links, np.int64),
            to_next=offsets.index(NEXT) * size,
            to_next_but_one=offsets.index(NEXT_BUT_ONE) * size if NEXT_BUT_ONE in offsets else EMPTY,
            guide=np.empty(0, self.dtype),
            neighbour_steps=np.unique([sign * across for across, _ in offsets for sign in (-1, 0, 1)]),
        )

    def _link(self, step: int, k: int, offset: Offset, is_lower: bool) -> tuple[int, int, bool]:
        """One row of `Lines.links`, for the grid's k-th offset."""
        across, along = offset if is_lower else (-offset[0], -offset[1])
        lanes_on, other_step = divmod(step + across, self.depth)
        to_neighbour = ((other_step - step) * self.pixels.shape[1] + along) * LANES + lanes_on
        to_lower_pixel = 0 if is_lower else to_neighbour
        return to_neighbour, k * self.pixels.size + to_lower_pixel, is_lower

    def _packed_unary(self, edges: BandEdges) -> np.ndarray:
        mrf = self.mrf
        pixels = self.pixels.reshape(-1, LANES)
        unary = mrf.costs.reshape(mrf.n_nodes, -1)
        packed = lanes.zeros((len(pixels), mrf.max_labels, LANES), self.dtype)
        _pack_unary(unary, mrf.least_costs, edges.ceilings, mrf.analysis.scale, pixels, packed)
        return packed.ravel()


@kernel
def thin(
    weights: np.ndarray,
    pixels: np.ndarray,
    edges: np.ndarray,
    cross_offsets: np.ndarray,
    subgraph: Subgraph,
    out: np.ndarray,
) -> None:
    """Copy the cross edges' weights to `out`, with 0 for those that the subgraph drops.

    weights, out: flat [offset, place]. pixels: (places,). edges: (offsets, places).
    """
    n_offsets, size = edges.shape
    for k in cross_offsets:
        for at in range(size):
            slot = unsigned(k * size + at)
            weight = weights[slot]
            name = pixels[at] * n_offsets + k  # the draw does not depend on the order of the model's edges
            kept = is_kept(name, subgraph.key, threshold_of(subgraph, edges[k, at]))
            out[slot] = weight if kept else np.float32(0)


@kernel
def _pack_unary(
    unary: np.ndarray,
    least_costs: np.ndarray,
    ceilings: np.ndarray,
    scale: float,
    pixels: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each cost above its pixel's least, cut off at its ceiling, and scaled.

    unary: (n, L). pixels: (vectors, LANES). out: (vectors, L, LANES).
    """
    for vector in range(len(pixels)):
        for lane in range(LANES):
            pixel = pixels[vector, lane]
            if pixel != EMPTY:
                costs = unary[pixel]
                least = least_costs[pixel]
                ceiling = ceilings[pixel]
                for label in range(len(costs)):
                    out[vector, label, lane] = min(costs[label] - least, ceiling) * scale


@kernel
def _pack_labels(labels: np.ndarray, pixels: np.ndarray, out: np.ndarray, changed: np.ndarray) -> None:
    """pixels, out: (steps, places in a step). Sets `changed` for each step whose labels were others."""
    for step in range(len(pixels)):
        differs = False
        for at in range(pixels.shape[1]):
            if pixels[step, at] != EMPTY:
                label = labels[unsigned(pixels[step, at])]
                differs |= out[step, at] != label
                out[step, at] = label
        changed[step] = differs


@kernel
def _unpack_labels(packed: np.ndarray, pixels: np.ndarray, labels: np.ndarray) -> None:
    for at in range(len(pixels)):
        if pixels[at] != EMPTY:
            labels[unsigned(pixels[at])] = packed[at]

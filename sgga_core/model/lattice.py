"""The grid structure of a model: which edge leaves which pixel in which direction."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sgga_core.runtime.jit import lazy_kernel
from sgga_core.runtime.short_loops import unsigned

Shape = tuple[int, ...]  # (H, W) or (D, H, W)
Offset = tuple[int, ...]  # a step along each axis, always towards a later pixel

_FACES = ((0, 0, 1), (0, 1, 0), (1, 0, 0))
_RIMS = ((0, 1, 1), (0, 1, -1), (1, 0, 1), (1, 0, -1), (1, 1, 0), (1, -1, 0))
_CORNERS = ((1, 1, 1), (1, 1, -1), (1, -1, 1), (1, -1, -1))
# By the number of neighbours. The order is that of `MRF.grid`'s weights.
NEIGHBOURHOODS: dict[int, tuple[Offset, ...]] = {
    4: ((0, 1), (1, 0)),
    8: ((0, 1), (1, 0), (1, 1), (1, -1)),
    6: _FACES,
    18: _FACES + _RIMS,
    26: _FACES + _RIMS + _CORNERS,
}
MAX_REACH = 8  # an edge longer than this along any axis makes the model a general graph
MAX_STEPS = 2 * MAX_REACH * (MAX_REACH + 1)  # a picture has no more offsets within that reach
MAX_ROOM = 16  # places in `edge_at` for each edge; more would keep emptier lattices, at a cost in memory


class Lattice(NamedTuple):
    shape: Shape
    offsets: tuple[Offset, ...]  # sorted
    edge_at: np.ndarray  # (offsets, *shape) int32: the edge from each pixel, or -1


def edge_ends(shape: Shape, offset: Offset) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """The slices of a grid that hold the earlier and the later end of each edge along one offset."""
    steps = list(zip(offset, shape, strict=True))
    return (
        tuple(slice(max(0, -step), max(0, size - max(0, step))) for step, size in steps),
        tuple(slice(max(0, step), max(0, size - max(0, -step))) for step, size in steps),
    )


def edges_shape(shape: Shape, offset: Offset) -> Shape:
    """The shape of an array with one entry for each edge along one offset."""
    return tuple(max(0, size - abs(step)) for step, size in zip(offset, shape, strict=True))


def grid_edges(shape: Shape, offset: Offset) -> np.ndarray:
    """All pairs of pixels one offset apart, as an array (*edges_shape, 2) of node numbers."""
    nodes = np.arange(math.prod(shape)).reshape(shape)
    return np.stack([nodes[end] for end in edge_ends(shape, offset)], axis=-1)


def find_lattice(shape: Shape, edges: np.ndarray) -> Lattice | None:
    """The lattice of a model whose labelings have this shape, or None for a general graph."""
    if len(shape) == 2:
        return on_grid(shape, edges)
    sides = tuple(size for size in shape if size > 1)  # a volume of one slice is a picture
    given = on_grid(sides, edges) if len(sides) in (2, 3) else None
    return given or recognise(math.prod(shape), edges)


def on_grid(shape: Shape, edges: np.ndarray) -> Lattice | None:
    """The edges as a lattice of this shape, or None if one is too long or the lattice mostly empty."""
    # If the pixels are numbered as in a grid of twice the size, the step between two names their offset.
    n_nodes = math.prod(shape)
    roomy = tuple(2 * size for size in shape)
    strides = [math.prod(roomy[axis + 1 :]) for axis in range(len(shape))]
    coordinates = np.indices(shape, sparse=True)
    place = np.ravel(sum(axis * stride for axis, stride in zip(coordinates, strides, strict=True)))

    slot = np.zeros(min(MAX_REACH + 1, shape[0]) * strides[0], np.uint16)
    if not _place_edges(edges, place, slot, np.empty((0, n_nodes), np.int32)):
        return None
    steps = np.flatnonzero(slot > 0)
    if len(steps) > max(4, MAX_ROOM * len(edges) / n_nodes):
        return None
    offsets = np.transpose(np.unravel_index(steps + np.dot(shape, strides), roomy)) - shape
    if np.abs(offsets).max(initial=0) > MAX_REACH:
        return None

    slot[steps] = np.arange(len(steps))
    edge_at = np.full((len(steps), n_nodes), -1, np.int32)
    _place_edges(edges, place, slot, edge_at)
    return Lattice(shape, tuple(map(tuple, offsets.tolist())), edge_at.reshape(-1, *shape))


@lazy_kernel
def _place_edges(edges: np.ndarray, place: np.ndarray, slot: np.ndarray, edge_at: np.ndarray) -> bool:
    """Sort edges by their step, place[upper] - place[lower]. False if one lies beyond `slot`.

    With an empty `edge_at`, set slot[step] to 1. Otherwise enter each edge at edge_at[slot[step], lower].
    """
    for edge in range(len(edges)):
        lower = unsigned(edges[edge, 0])
        step = place[unsigned(edges[edge, 1])] - place[lower]
        if step >= len(slot):
            return False
        if len(edge_at):
            edge_at[slot[unsigned(step)], lower] = edge
        else:
            slot[unsigned(step)] = 1
    return True


def recognise(n_nodes: int, edges: np.ndarray) -> Lattice | None:
    """The lattice that these edges fill completely, numbered row by row; None if there is none."""
    if len(edges) < n_nodes:
        return None
    steps = edges[:, 1] - edges[:, 0]
    if np.count_nonzero(steps == 1) < n_nodes // 2:  # a lattice joins most nodes to the next
        return None
    for shape in _possible_shapes(n_nodes, np.bincount(steps)):
        lattice = on_grid(shape, edges)
        if lattice is None or not set(NEIGHBOURHOODS[2 * len(shape)]) <= set(lattice.offsets):
            continue
        if len(edges) == sum(math.prod(edges_shape(shape, offset)) for offset in lattice.offsets):
            return lattice
    return None


def _possible_shapes(n_nodes: int, step_counts: np.ndarray) -> Iterator[Shape]:
    """The shapes whose rows and slices are as long as steps that occur, and that have edges enough."""
    steps = np.flatnonzero(step_counts)
    if len(steps) > MAX_STEPS:
        return
    strides = [int(step) for step in steps[1:] if n_nodes % step == 0]
    for width in strides:
        if step_counts[1] < n_nodes - n_nodes // width:
            continue
        if step_counts[width] >= n_nodes - width:
            yield n_nodes // width, width
        for area in strides:
            if area > width and area % width == 0:
                yield n_nodes // area, area // width, width

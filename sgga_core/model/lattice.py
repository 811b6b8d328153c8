"""The grid structure of a model: which edge leaves which pixel in which direction."""

from typing import NamedTuple

import numpy as np

Offset = tuple[int, int]  # (rows down, columns right), always towards a later pixel
NEIGHBOURHOODS: dict[int, tuple[Offset, ...]] = {4: ((0, 1), (1, 0)), 8: ((0, 1), (1, 0), (1, 1), (1, -1))}
MAX_REACH = 8  # an edge longer than this along either axis makes the model a general graph


class Lattice(NamedTuple):
    shape: tuple[int, int]
    offsets: tuple[Offset, ...]
    edge_at: np.ndarray  # (offsets, H, W) int32: the edge from each pixel, or -1


def grid_edges(shape: tuple[int, int], offset: Offset) -> np.ndarray:
    """All pairs of pixels one offset apart, as an array (H - down, W - |right|, 2) of node numbers."""
    (height, width), (down, right) = shape, offset
    nodes = np.arange(height * width).reshape(shape)
    sources = nodes[: max(0, height - down), max(0, -right) : max(0, width - max(0, right))]
    return np.stack([sources, sources + down * width + right], axis=-1)


def on_grid(shape: tuple[int, int], edges: np.ndarray) -> Lattice | None:
    """The edges as a lattice of this shape, or None if one is too long or the lattice mostly empty."""
    rows, columns = np.divmod(edges, shape[1])
    down, right = rows[:, 1] - rows[:, 0], columns[:, 1] - columns[:, 0]
    if len(edges) and max(down.max(), np.abs(right).max()) > MAX_REACH:
        return None
    span = 2 * MAX_REACH + 1
    code = down * span + right + MAX_REACH
    used = np.flatnonzero(np.bincount(code))
    if len(used) > max(4, 16 * len(edges) / (shape[0] * shape[1])):
        return None
    edge_at = np.full((len(used), *shape), -1, np.int32)
    edge_at[np.searchsorted(used, code), rows[:, 0], columns[:, 0]] = np.arange(len(edges))
    offsets = tuple((int(c) // span, int(c) % span - MAX_REACH) for c in used)
    return Lattice(shape, offsets, edge_at)


def recognise(n_nodes: int, edges: np.ndarray) -> Lattice | None:
    """The lattice that these edges fill completely, numbered row by row; None if there is none."""
    if len(edges) < n_nodes:
        return None
    steps = np.flatnonzero(np.bincount(edges[:, 1] - edges[:, 0]))
    if steps[0] != 1 or len(steps) > 2 * MAX_REACH * (MAX_REACH + 1):
        return None
    for width in (int(step) for step in steps[1:] if n_nodes % step == 0):
        height = n_nodes // width
        lattice = on_grid((height, width), edges)
        if lattice is None or not {(0, 1), (1, 0)} <= set(lattice.offsets):
            continue
        if len(edges) == sum((height - down) * (width - abs(right)) for down, right in lattice.offsets):
            return lattice
    return None

"""The costs and edges of a picture or a volume."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.model.edges import Edges, with_finite_weights
from sgga_core.model.lattice import NEIGHBOURHOODS, Offset, Shape, edge_ends, edges_shape
from sgga_core.model.nodes import present_costs
from sgga_core.model.tables import TablePool

_CONNECTIVITIES = {2: (4, 8), 3: (6, 18, 26)}  # by the number of axes
_DIRECTIONS: dict[Offset, str] = {
    (0, 1): "horizontal",
    (1, 0): "vertical",
    (1, 1): "down-right",
    (1, -1): "down-left",
}


def neighbourhood(n_axes: int, connectivity: int | None) -> tuple[Offset, ...]:
    """The offsets for a number of neighbours, or for scikit-image's count of axes that a step may cross."""
    counts = _CONNECTIVITIES[n_axes]
    if connectivity is None:
        return NEIGHBOURHOODS[counts[0]]
    if isinstance(connectivity, Integral) and 1 <= connectivity <= n_axes:
        return NEIGHBOURHOODS[counts[connectivity - 1]]
    if connectivity not in counts:
        allowed = "4 or 8 in a picture" if n_axes == 2 else "6, 18 or 26 in a volume"
        raise ValueError(f"connectivity must be {allowed}, not {connectivity!r}")
    return NEIGHBOURHOODS[connectivity]


def grid_terms(
    unary: Any,
    pairwise: ArrayLike,
    weights: Any,
    connectivity: int | None,
    mask: ArrayLike | None,
    spacing: ArrayLike | None,
) -> tuple[np.ndarray, Edges]:
    """Check `MRF.grid`'s arguments, and give the costs (*shape, L) and the edges in normal form.

    An edge that leaves the mask stays, with weight 0, so that the lattice is whole.
    """
    unary = unary if checks.hides_entries(unary) else checks.numbers(unary, "unary")
    table = checks.cost_array(pairwise, "pairwise")
    _check_shapes(unary.shape, table.shape)
    costs, absent = present_costs(unary, mask)
    shape = unary.shape[:-1]
    offsets = neighbourhood(len(shape), connectivity)
    blocks = _weight_blocks(weights, shape, offsets)
    lengths = _lengths(spacing, offsets)

    nodes = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
    bounds = np.cumsum([0, *(block.size for block in blocks)])
    ends = np.empty((bounds[-1], 2), np.int32)
    flat = np.empty(bounds[-1])
    for k, (offset, block) in enumerate(zip(offsets, blocks, strict=True)):
        here, there = edge_ends(shape, offset)
        part = slice(bounds[k], bounds[k + 1])
        pairs = ends[part].reshape(*block.shape, 2)
        pairs[..., 0] = nodes[here]
        pairs[..., 1] = nodes[there]
        own = flat[part].reshape(block.shape)
        own[...] = block
        if lengths[k] != 1:
            own /= lengths[k]
        if absent is not None:
            np.copyto(own, 0, where=absent[here] | absent[there])
        checks.check_costs(own, _name(offset))
    return costs, with_finite_weights(Edges(ends, flat, np.zeros(len(ends), np.int32), TablePool.of([table])))


def _check_shapes(unary: Shape, table: Shape) -> None:
    if len(unary) not in (3, 4) or 0 in unary:
        raise ValueError(f"unary has shape {unary}; expected (H, W, L) or (D, H, W, L), none of them 0")
    if table == (unary[0], unary[0]) != (unary[-1], unary[-1]):
        raise ValueError(
            f"unary has shape {unary} and pairwise {table}, so the labels seem to come first; "
            f"put them last with np.moveaxis(unary, 0, -1). Else pairwise must be {(unary[-1],) * 2}"
        )
    if table != (unary[-1], unary[-1]):
        raise ValueError(
            f"pairwise has shape {table}; expected {(unary[-1],) * 2}, "
            f"since unary has shape {unary}, with the labels last"
        )


def _name(offset: Offset) -> str:
    return f"the {_DIRECTIONS.get(offset, offset)} weights"


def _weight_blocks(weights: Any, shape: Shape, offsets: tuple[Offset, ...]) -> list[np.ndarray]:
    """For each offset, a view with one weight for each edge."""
    shapes = [edges_shape(shape, offset) for offset in offsets]
    weights = [1] * len(offsets) if weights is None else weights
    if not np.iterable(weights) or len(weights := list(weights)) != len(shapes):
        raise ValueError(
            f"weights must be {len(shapes)} arrays, one for each direction of connectivity "
            f"{2 * len(shapes)}, of shapes {shapes}"
        )
    blocks = []
    for offset, given, expected in zip(offsets, weights, shapes, strict=True):
        block = checks.unmasked(given, 0, _name(offset))
        if block.shape not in (expected, ()) and (block.size or math.prod(expected)):
            raise ValueError(
                f"{_name(offset)} have shape {block.shape}; expected {expected}. "
                f"The directions come in the order {offsets}"
            )
        blocks.append(np.broadcast_to(block if block.size else 0, expected))
    return blocks


def _lengths(spacing: ArrayLike | None, offsets: tuple[Offset, ...]) -> np.ndarray:
    if spacing is None:
        return np.ones(len(offsets))
    steps = checks.real_array(spacing, "spacing")
    n_axes = len(offsets[0])
    if steps.shape not in ((), (n_axes,)) or not ((steps > 0) & (steps < np.inf)).all():
        raise ValueError(
            f"spacing must be {n_axes} positive numbers, one for each axis, not {steps.tolist()}"
        )
    return np.linalg.norm(steps * np.array(offsets), axis=1)

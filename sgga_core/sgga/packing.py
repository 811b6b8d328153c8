"""Move a grid's costs and labels between pixel order and lanes.

A layout is an array `pixels` [cell, lane] that names the pixel in each lane, or -1 for padding.
"""

import numpy as np

from sgga_core.runtime.jit import kernel
from sgga_core.runtime.lanes import LANES


@kernel
def pack_unary(
    unary: np.ndarray,
    floor: np.ndarray,
    ceiling: np.ndarray,
    scale: float,
    pixels: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[cell, label, lane] = the cost above the pixel's floor, cut off at its ceiling, and scaled."""
    for cell in range(len(pixels)):
        for lane in range(LANES):
            pixel = pixels[cell, lane]
            if pixel >= 0:
                costs, low, high = unary[pixel], floor[pixel], ceiling[pixel]
                for label in range(len(costs)):
                    out[cell, label, lane] = min(costs[label] - low, high) * scale


@kernel
def pack_labels(labels: np.ndarray, pixels: np.ndarray, out: np.ndarray, changed: np.ndarray) -> None:
    """Arrays are [step, position in the step]. Sets `changed` for each step that differs from before."""
    for step in range(len(pixels)):
        differs = False
        for at in range(pixels.shape[1]):
            if pixels[step, at] >= 0:
                label = labels[np.uint32(pixels[step, at])]
                differs |= out[step, at] != label
                out[step, at] = label
        changed[step] = differs


@kernel
def unpack_labels(packed: np.ndarray, pixels: np.ndarray, labels: np.ndarray) -> None:
    for at in range(len(pixels)):
        if pixels[at] >= 0:
            labels[np.uint32(pixels[at])] = packed[at]


@kernel
def copy_messages(
    values: np.ndarray,
    factor: float,
    routes: tuple[np.ndarray, np.ndarray, np.ndarray],
    out: np.ndarray,
    stride: int,
) -> None:
    """routes: for each message, where it begins in `values` and in `out`, and its length."""
    sources, targets, sizes = routes
    for at in range(len(sources)):
        for label in range(sizes[at]):
            out[np.uint64(targets[at] + stride * label)] = factor * values[np.uint64(sources[at] + label)]

"""Move a grid's costs and labels between pixel order and lanes.

A layout is an array `pixels` [cell, lane] that names the pixel in each lane, or -1 for padding.
"""

import numpy as np

from sgga_core.kernels.jit import kernel
from sgga_core.kernels.lanes import LANES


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
def unpack_brief(halves: np.ndarray, first: int, stride: int, pixels: np.ndarray, out: np.ndarray) -> None:
    """out[pixel, i] = the upper half of the float32 in row first + i of each cell's `stride` rows.

    `halves` is [row, lane, half], flat: float32 seen as pairs of uint16, the upper one last.
    """
    for cell in range(len(pixels)):
        for lane in range(LANES):
            pixel, at = pixels[cell, lane], 2 * ((cell * stride + first) * LANES + lane) + 1
            for i in range(out.shape[1] if pixel >= 0 else 0):
                out[np.uint32(pixel), i] = halves[np.uint64(at + 2 * LANES * i)]


@kernel
def pack_brief(values: np.ndarray, first: int, pixels: np.ndarray, out: np.ndarray) -> None:
    """out[cell, first + i, lane] = values[pixel, i]."""
    for cell in range(len(pixels)):
        for lane in range(LANES):
            pixel, at = pixels[cell, lane], first * LANES + lane
            for i in range(values.shape[1] if pixel >= 0 else 0):
                out[cell, np.uint64(at + LANES * i)] = values[np.uint32(pixel), i]

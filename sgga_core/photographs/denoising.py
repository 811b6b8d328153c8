"""Denoise a photograph with `problems.restoration`'s energy, on a few levels and then between them."""

from typing import Any

import numpy as np
import scipy  # its subpackages load at first use

from sgga_core.formats.pictures import Picture
from sgga_core.model.mrf import MRF
from sgga_core.photographs.tiles import Batch, cover
from sgga_core.problems.noise import JUMP, checked_noise, checked_picture, edge_weights, filled, level_table

# Brightness and two colour differences. The rows are orthonormal, so white noise stays as it is.
OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
STRENGTHS = (1, 4, 4)  # times the weights: colour has less detail to lose than brightness
LEVEL_STEP = 0.5  # times the noise. Finer levels place the jumps better, and take longer
MOST_LEVELS = 128  # which only a nearly clean picture reaches
SOLVER = {"method": "trws", "iterations": 4}
REFINING_STEPS = 60  # of conjugate gradients. With 30, tiles disagree by a grey level
HOLE_PULL = 0.02  # of a known pixel's, towards a smooth guess, so that tiles agree inside a large hole


def denoise(
    image: Picture, mask: Picture | None = None, *, noise: float | None = None, **options: Any
) -> np.ndarray:
    """The picture without its noise, as floats from 0 to 1, grey or RGB. Black parts of the mask are filled.

    noise: the standard deviation in grey levels from 0 to 255, by default `problems.noise_level(image)`.
    """
    batch = Batch(SOLVER, **options)
    values, known = checked_picture(image, mask)
    noise = checked_noise(noise, values, known)
    weights, pull = edge_weights(values, known, noise), np.where(known, 1, HOLE_PULL)
    basis = OPPONENTS if values.ndim == 3 else np.eye(1)
    channels = np.atleast_3d(filled(values, known)) @ (basis.T / noise)  # from here on, the noise is 1
    steps = np.maximum(LEVEL_STEP, np.ptp(channels, axis=(0, 1)) / MOST_LEVELS)
    clean = np.empty_like(channels)
    for tile in batch.over(cover(known.shape, MOST_LEVELS), len(basis)):
        height, width = known[tile.window].shape
        corner = tuple(slice(part.start, None) for part in tile.window)
        own = weights[0][corner][:height, : width - 1], weights[1][corner][: height - 1, :width]
        for c, step in enumerate(steps):
            terms = channels[..., c][tile.window], pull[tile.window], [STRENGTHS[c] * block for block in own]
            clean[..., c][tile.core] = _refined(_on_levels(batch, step, *terms), *terms)[tile.inner]
    return (clean @ (basis * noise / 255)).reshape(values.shape).clip(0, 1)


def _on_levels(
    batch: Batch, step: float, seen: np.ndarray, pull: np.ndarray, weights: list[np.ndarray]
) -> np.ndarray:
    levels = step * np.arange(np.floor(seen.min() / step), np.ceil(seen.max() / step) + 1)
    unary = pull[..., None] * (seen[..., None] - levels) ** 2
    return levels[batch.solve(MRF.grid(unary, level_table(len(levels), step, 1, JUMP**2), weights))]


def _refined(start: np.ndarray, seen: np.ndarray, pull: np.ndarray, weights: list[np.ndarray]) -> np.ndarray:
    """Once the labels have placed the jumps, the energy is quadratic, with its minimum between levels."""
    across = weights[0] * (np.abs(np.diff(start, axis=1)) < JUMP)
    down = weights[1] * (np.abs(np.diff(start, axis=0)) < JUMP)

    def half_hessian_times(flat: np.ndarray) -> np.ndarray:
        x = flat.reshape(seen.shape)
        flow_across = np.pad(across * np.diff(x, axis=1), ((0, 0), (1, 1)))
        flow_down = np.pad(down * np.diff(x, axis=0), ((1, 1), (0, 0)))
        return pull * x - np.diff(flow_across, axis=1) - np.diff(flow_down, axis=0)

    system = scipy.sparse.linalg.LinearOperator((seen.size,) * 2, half_hessian_times, dtype=float)
    found, _ = scipy.sparse.linalg.cg(system, (pull * seen).ravel(), start.ravel(), maxiter=REFINING_STEPS)
    return found.reshape(seen.shape)

"""Denoise a photograph with `problems.restoration`'s energy, on a few levels and then between them."""

from typing import Any

import numpy as np
import scipy  # its subpackages load at first use

from sgga_core.formats.pictures import Picture, read_pixels
from sgga_core.formats.pixels import within_black_and_white
from sgga_core.model.mrf import MRF
from sgga_core.photographs.tiles import Batch, cover
from sgga_core.problems.noise import JUMP, checked_noise, checked_picture, edge_weights, filled, level_table

# Brightness and two colour differences. The rows are orthonormal, so white noise stays as it is.
OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
STRENGTHS = (1, 4, 4)  # times the weights: colour has less detail to lose than brightness
LEVEL_STEP = 0.5  # times the noise. Finer levels place the jumps better, and take longer
MOST_LEVELS = 128  # which only a nearly clean picture reaches
SOLVER = {"method": "trws", "iterations": 4}
REFINING_STEPS = 60  # of conjugate gradients. More removes more of the levels' steps, and takes longer
# A missing pixel is drawn towards a smooth guess. In a thin scratch the pull is weak, so that outlines run
# through it. Deep in a hole it is as strong as a known pixel's, so that tiles agree there too.
SCRATCH_PULL = 0.02
DEEP = 8  # pixels from the nearest known one. More continues outlines further, and lets seams show


def denoise(
    image: Picture, mask: Picture | None = None, *, noise: float | None = None, **options: Any
) -> np.ndarray:
    """Remove the noise from a picture of any size, and fill its missing pixels.

    Parameters
    ----------
    image : path or array
    mask : path or array, optional
        Pixels are missing where it is black.
    noise : float, optional
        The standard deviation in grey levels from 0 to 255, by default `problems.noise_level(image, mask)`.
    **options
        For `solve`, such as `method` and `seed`. A `time_limit` is for all tiles together.

    Returns
    -------
    array
        The picture, as floats where 1 is white. Measurements, which have no white, come back in their
        own units.

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> noisy = np.random.default_rng(0).normal(0.5, 0.05, (16, 16))
    >>> clean = sg.photographs.denoise(noisy)
    >>> bool(clean.std() < noisy.std() / 3)
    True
    """
    batch = Batch(SOLVER, **options)
    pixels = read_pixels(image)
    values, known = checked_picture(pixels, mask)
    noise = checked_noise(noise, values, known)
    values = filled(values, known)
    weights = edge_weights(values, noise)
    pull = _pull(known)
    basis = OPPONENTS if values.ndim == 3 else np.eye(1)
    channels = np.atleast_3d(values) @ (basis.T / noise)  # from here on, the noise is 1
    steps = np.maximum(LEVEL_STEP, np.ptp(channels, axis=(0, 1)) / MOST_LEVELS)

    # Tiles only decide where the picture jumps. The values between the jumps are found for all of it at once.
    clean = np.empty_like(channels)
    for tile in batch.over(cover(known.shape, MOST_LEVELS), len(basis)):
        for channel, step in enumerate(steps):
            seen = channels[..., channel][tile.window]
            own_weights = [STRENGTHS[channel] * block for block in tile.weights(weights, known.shape)]
            rough = _on_levels(batch, step, seen, pull[tile.window], own_weights)
            clean[..., channel][tile.core] = rough[tile.inner]
    for channel in range(len(basis)):
        own_weights = [STRENGTHS[channel] * block for block in weights]
        clean[..., channel] = _refined(clean[..., channel], channels[..., channel], pull, own_weights)
    clean = clean @ (basis * noise)

    overshoot = max(-clean.min(), clean.max() - 255)
    if overshoot <= JUMP * noise and within_black_and_white(np.atleast_3d(values)):
        clean = clean.clip(0, 255)  # all that lies beyond is left over from the noise
    return clean.reshape(values.shape) / pixels.full_scale


def _pull(known: np.ndarray) -> np.ndarray:
    """The weight of each pixel's squared difference from its observed or guessed value."""
    if known.all():
        return np.ones(known.shape)
    depth = scipy.ndimage.distance_transform_edt(~known)
    return np.where(known | (depth >= DEEP), 1, SCRATCH_PULL)


def _on_levels(
    batch: Batch, step: float, seen: np.ndarray, pull: np.ndarray, weights: list[np.ndarray]
) -> np.ndarray:
    """The best values among the multiples of `step`."""
    levels = step * np.arange(np.floor(seen.min() / step), np.ceil(seen.max() / step) + 1)
    unary = pull[..., None] * (seen[..., None] - levels) ** 2
    table = level_table(len(levels), step, smoothness=1, truncation=JUMP**2)
    return levels[batch.solve(MRF.grid(unary, table, weights))]


def _refined(start: np.ndarray, seen: np.ndarray, pull: np.ndarray, weights: list[np.ndarray]) -> np.ndarray:
    """Once the labels have placed the jumps, the energy is quadratic, with its minimum between levels."""
    across = weights[0] * (np.abs(np.diff(start, axis=1)) < JUMP)
    down = weights[1] * (np.abs(np.diff(start, axis=0)) < JUMP)

    # Half the Hessian is the pull plus the weighted graph Laplacian: five diagonals, with pixels row by row.
    horizontal = np.pad(across, ((0, 0), (1, 1)))
    vertical = np.pad(down, ((1, 1), (0, 0)))
    diagonal = (pull + horizontal[:, :-1] + horizontal[:, 1:] + vertical[:-1] + vertical[1:]).ravel()
    next_in_row = -horizontal[:, 1:].ravel()[:-1]
    next_in_column = -down.ravel()
    width = seen.shape[1]
    rows = scipy.sparse.diags_array([next_in_row, diagonal, next_in_row], offsets=[-1, 0, 1])
    columns = scipy.sparse.diags_array([next_in_column] * 2, offsets=[-width, width], shape=rows.shape)
    system = scipy.sparse.linalg.aslinearoperator(rows) + scipy.sparse.linalg.aslinearoperator(columns)
    jacobi = scipy.sparse.diags_array(1 / diagonal)  # the weights span three orders of magnitude
    target = (pull * seen).ravel()
    found, _ = scipy.sparse.linalg.cg(system, target, start.ravel(), maxiter=REFINING_STEPS, M=jacobi)
    return found.reshape(seen.shape)

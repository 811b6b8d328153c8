"""Stereo matching, with the energy of the Middlebury MRF benchmark."""

import numpy as np

from sgga_core import checks, limits
from sgga_core.formats.pictures import Picture, as_rgb
from sgga_core.model.mrf import MRF
from sgga_core.model.potentials import truncated_linear, truncated_quadratic


def stereo(
    left: Picture,
    right: Picture,
    n_labels: int = 20,
    *,
    power: int = 2,
    data_cap: float = 256,
    smoothness: float = 50,
    truncation: float = 7,
    flat_weight: float = 1,
    flat_below: float = 192,
) -> MRF:
    """Label d matches left pixel (x, y) to right pixel (x - d, y). The defaults are those of Venus.

    A pixel costs min(data_cap, sum over RGB of c^power), with c the Birchfield-Tomasi difference.
    An edge costs smoothness * min(|a - b|^power, truncation), and `flat_weight` times that where the left
    picture's squared RGB difference across it is below `flat_below`.
    """
    one, other = as_rgb(left, "left").round(), as_rgb(right, "right").round()
    if one.shape != other.shape:
        raise ValueError(f"left has shape {one.shape[:2]} and right {other.shape[:2]}; they must be equal")
    if power not in (1, 2):
        raise ValueError(f"power must be 1 or 2, not {power!r}")
    limits.check_unary(one[..., 0].size, checks.count(n_labels, "n_labels"))
    potential = truncated_linear if power == 1 else truncated_quadratic
    table = potential(n_labels, weight=checks.number(smoothness, "smoothness"), truncation=truncation)
    flat_weight, flat_below = (
        checks.number(flat_weight, "flat_weight"),
        checks.number(flat_below, "flat_below"),
    )
    weights = [
        np.where((np.diff(one, axis=axis) ** 2).sum(axis=2) < flat_below, flat_weight, 1) for axis in (1, 0)
    ]
    unary = _matching_costs(one, other, n_labels, power, checks.number(data_cap, "data_cap"))
    return MRF.grid(unary, table, weights)


def _matching_costs(left: np.ndarray, right: np.ndarray, n_labels: int, power: int, cap: float) -> np.ndarray:
    height, width, _ = left.shape
    left_ranges, right_ranges = _half_pixel_ranges(left), _half_pixel_ranges(right)
    costs = np.full((n_labels, height, width), cap)
    for d in range(min(n_labels, width)):
        here, here_low, here_high = left_ranges[..., d:]
        there, there_low, there_high = right_ranges[..., : width - d]
        difference = np.minimum(
            np.maximum(here - there_high, there_low - here), np.maximum(there - here_high, here_low - there)
        )
        costs[d, :, d:] = np.minimum((np.maximum(difference, 0) ** power).sum(axis=0), cap)
    return costs.transpose(1, 2, 0)


def _half_pixel_ranges(picture: np.ndarray) -> np.ndarray:
    """Each value, and the least and greatest within half a pixel of it: (3, channels, H, W)."""
    values = picture.transpose(2, 0, 1).astype(np.float32, order="C")
    padded = np.pad(values, ((0, 0), (0, 0), (1, 1)), mode="edge")
    samples = np.stack(
        [values, *(np.floor((values + side) / 2) for side in (padded[..., :-2], padded[..., 2:]))]
    )
    return np.stack([values, samples.min(axis=0), samples.max(axis=0)])

"""Stereo matching: an energy for photographs, and that of the Middlebury MRF benchmark."""

import numpy as np

from sgga_core import checks, limits
from sgga_core.formats.pictures import LUMA, Picture, as_rgb, known_pixels
from sgga_core.model.contrast import contrast_weights
from sgga_core.model.mrf import MRF
from sgga_core.model.potentials import truncated_linear, truncated_quadratic
from sgga_core.problems import census

COSTS = ("census", "birchfield-tomasi")
_VENUS: dict[str, float] = {"power": 2, "data_cap": 256, "flat_weight": 1, "flat_below": 192}
LEAST_WEIGHT = 0.2  # across the strongest edge. At 0, texture would break surfaces apart


def stereo(
    left: Picture,
    right: Picture,
    n_labels: int | None = None,
    *,
    cost: str | None = None,
    smoothness: float = 50,
    truncation: float = 7,
    **middlebury: float,
) -> MRF:
    """Label d matches left pixel (x, y) to right pixel (x - d, y).

    n_labels: by default `count_disparities(left, right)`.
    cost: "census" survives a change of exposure. An edge then costs smoothness * min(|a - b|, truncation),
        and less where the left picture has an edge. It is the default, unless an option below is given.

    "birchfield-tomasi" is the benchmark's energy, by default Venus's: power=2, data_cap=256, flat_weight=1,
    flat_below=192. A pixel costs min(data_cap, sum over RGB of c^power), with c the Birchfield-Tomasi
    difference. An edge costs smoothness * min(|a - b|^power, truncation), and `flat_weight` times that
    where the left picture's squared RGB difference across it is below `flat_below`.
    """
    if cost not in (None, *COSTS):
        raise ValueError(f"cost must be {' or '.join(map(repr, COSTS))}, not {cost!r}")
    if unknown := [name for name in middlebury if cost == "census" or name not in _VENUS]:
        raise ValueError(f"unknown option {unknown[0]!r}; only birchfield-tomasi takes {', '.join(_VENUS)}")
    one, other = checked_pair(left, right)
    if n_labels is None:
        n_labels = census.count_disparities(one @ LUMA, other @ LUMA)
    limits.check_unary(one[..., 0].size, checks.count(n_labels, "n_labels"))
    potential = truncated_linear
    if cost == "birchfield-tomasi" or middlebury:
        options = {name: checks.number(value, name) for name, value in (_VENUS | middlebury).items()}
        unary, weights = _middlebury_terms(one, other, n_labels, **options)
        cap = options["data_cap"]
        potential = truncated_quadratic if options["power"] == 2 else potential
    else:
        unary = census.matching_costs(one @ LUMA, other @ LUMA, n_labels)
        cap = census.UNSEEN
        weights = [LEAST_WEIGHT + (1 - LEAST_WEIGHT) * block for block in contrast_weights(one)]
    if (unseen := ~known_pixels(right, one.shape[:2])).any():
        for d in range(min(n_labels, one.shape[1])):
            unary[:, d:, d][unseen[:, : one.shape[1] - d]] = cap
    unary[~known_pixels(left, one.shape[:2])] = 0
    table = potential(n_labels, weight=checks.number(smoothness, "smoothness"), truncation=truncation)
    return MRF.grid(unary, table, weights)


def count_disparities(left: Picture, right: Picture) -> int:
    """One more than the largest shift in a rectified pair, with some room to spare."""
    return census.count_disparities(*(side @ LUMA for side in checked_pair(left, right)))


def checked_pair(left: Picture, right: Picture) -> tuple[np.ndarray, np.ndarray]:
    one, other = as_rgb(left, "left"), as_rgb(right, "right")
    if one.shape != other.shape:
        raise ValueError(f"left has shape {one.shape[:2]} and right {other.shape[:2]}; they must be equal")
    return one, other


def _middlebury_terms(
    left: np.ndarray,
    right: np.ndarray,
    n_labels: int,
    power: float,
    data_cap: float,
    flat_weight: float,
    flat_below: float,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The unary costs and the weights, which the benchmark defines on whole grey levels."""
    if power not in (1, 2):
        raise ValueError(f"power must be 1 or 2, not {power:g}")
    left, right = left.round(), right.round()
    weights = [
        np.where((np.diff(left, axis=axis) ** 2).sum(axis=2) < flat_below, flat_weight, 1) for axis in (1, 0)
    ]
    return _matching_costs(left, right, n_labels, int(power), data_cap), weights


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

"""Stereo matching: an energy for photographs, and that of the Middlebury MRF benchmark."""

from dataclasses import replace

import numpy as np

from sgga_core import checks, limits
from sgga_core.formats.pictures import LUMA, Picture, read_pixels
from sgga_core.formats.pixels import Pixels
from sgga_core.model.contrast import contrast_weights
from sgga_core.model.mrf import MRF
from sgga_core.model.potentials import truncated_linear, truncated_quadratic
from sgga_core.problems import census

COSTS = ("census", "birchfield-tomasi")
_VENUS: dict[str, float] = {"power": 2, "data_cap": 256, "flat_weight": 1, "flat_below": 192}
SMOOTHNESS = 50  # Venus's. More removes speckles, and thin parts with them
TRUNCATION = 7  # Venus's. Less allows more jumps in depth
LEAST_WEIGHT = 0.2  # across the strongest edge. At 0, texture would break surfaces apart


def stereo(
    left: Picture,
    right: Picture,
    n_labels: int | None = None,
    *,
    cost: str | None = None,
    smoothness: float = SMOOTHNESS,
    truncation: float = TRUNCATION,
    **middlebury: float,
) -> MRF:
    """The model of depth from two pictures. Label d matches left pixel (x, y) to right pixel (x - d, y).

    Parameters
    ----------
    left, right : path or array
        A rectified pair.
    n_labels : int, optional
        By default `count_disparities(left, right)`.
    cost : str, optional
        "census" survives a change of exposure. An edge then costs smoothness * min(|a - b|, truncation),
        and less where the left picture has an edge. A right picture that lies up to three rows too high
        or too low is moved into line. It is the default, unless an option of `middlebury` is given.

        "birchfield-tomasi" is the benchmark's energy. A pixel costs min(data_cap, sum over RGB of c^power),
        with c the Birchfield-Tomasi difference. An edge costs smoothness * min(|a - b|^power, truncation),
        and `flat_weight` times that where the left picture's squared RGB difference across it is below
        `flat_below`.
    smoothness, truncation : float
        Of the edges' costs, as above.
    **middlebury
        For "birchfield-tomasi"; by default Venus's: power=2, data_cap=256, flat_weight=1, flat_below=192.

    Returns
    -------
    MRF

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> right = np.random.default_rng(0).integers(256, size=(24, 64), dtype=np.uint8)
    >>> left = np.roll(right, 3, axis=1)  # everything lies 3 pixels further right
    >>> mrf = sg.problems.stereo(left, right, n_labels=6)
    >>> sg.solve(mrf, "trws").labels[12, 30:34].tolist()
    [3, 3, 3, 3]
    """
    if cost not in (None, *COSTS):
        raise ValueError(f"cost must be {' or '.join(map(repr, COSTS))}, not {cost!r}")
    if unknown := [name for name in middlebury if cost == "census" or name not in _VENUS]:
        raise ValueError(f"unknown option {unknown[0]!r}; only birchfield-tomasi takes {', '.join(_VENUS)}")
    left, right = checked_pair(left, right)
    n_labels = count_disparities(left, right) if n_labels is None else checks.count(n_labels, "n_labels")
    limits.check_unary(left.known.size, n_labels)
    smoothness = checks.number(smoothness, "smoothness")
    if cost == "birchfield-tomasi" or middlebury:
        options = {name: checks.number(value, name) for name, value in (_VENUS | middlebury).items()}
        return _middlebury_model(left, right, n_labels, smoothness, truncation, **options)
    right = aligned(left, right)
    table = truncated_linear(n_labels, weight=smoothness, truncation=truncation)
    return MRF.grid(census_costs(left, right, n_labels), table, depth_weights(left))


def count_disparities(left: Picture, right: Picture) -> int:
    """How many labels `stereo` needs for a pair of pictures.

    Parameters
    ----------
    left, right : path or array
        A rectified pair. One that is swapped, or hardly matches along its rows, is refused.

    Returns
    -------
    int
        One more than the largest shift, with some room to spare.

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> right = np.random.default_rng(0).integers(256, size=(24, 64), dtype=np.uint8)
    >>> left = np.roll(right, 3, axis=1)  # everything lies 3 pixels further right
    >>> sg.problems.count_disparities(left, right)
    6
    """
    left, right = checked_pair(left, right)
    return census.count_disparities(left.rgb @ LUMA, aligned(left, right).rgb @ LUMA)


def checked_pair(left: Picture, right: Picture) -> tuple[Pixels, Pixels]:
    left = read_pixels(left, "left")
    right = read_pixels(right, "right")
    if left.shape != right.shape:
        raise ValueError(f"left has shape {left.shape} and right {right.shape}; they must be equal")
    return left, right


def aligned(left: Pixels, right: Pixels) -> Pixels:
    """The right picture, moved up or down if its rows are clearly off."""
    offset = census.row_offset(left.rgb @ LUMA, right.rgb @ LUMA)
    if offset == 0:
        return right
    wanted = np.arange(right.shape[0]) + offset
    rows = wanted.clip(0, right.shape[0] - 1)
    known = right.known[rows] & (rows == wanted)[:, None]
    return replace(right, values=right.values[rows], opacity=right.opacity[rows], known=known)


def census_costs(left: Pixels, right: Pixels, n_labels: int, rows: slice = slice(None)) -> np.ndarray:
    """(H, W, n_labels), or these rows of it."""
    costs = census.matching_costs(left.rgb[rows] @ LUMA, right.rgb[rows] @ LUMA, n_labels)
    _leave_out_missing(costs, left.known[rows], right.known[rows], census.UNSEEN)
    return costs


def depth_weights(left: Pixels) -> list[np.ndarray]:
    """The weights of the 4-neighbours, which let the depth jump where the picture has an edge."""
    return [LEAST_WEIGHT + (1 - LEAST_WEIGHT) * block for block in contrast_weights(left.rgb)]


def _leave_out_missing(
    costs: np.ndarray, left_known: np.ndarray, right_known: np.ndarray, cap: float
) -> None:
    """A missing left pixel costs nothing. A match with a missing right one costs what one outside does."""
    _, width, n_labels = costs.shape
    if not right_known.all():
        for d in range(min(n_labels, width)):
            costs[:, d:, d][~right_known[:, : width - d]] = cap
    costs[~left_known] = 0


def _middlebury_model(
    left: Pixels,
    right: Pixels,
    n_labels: int,
    smoothness: float,
    truncation: float,
    power: float,
    data_cap: float,
    flat_weight: float,
    flat_below: float,
) -> MRF:
    if power not in (1, 2):
        raise ValueError(f"power must be 1 or 2, not {power:g}")
    left_rgb = left.rgb.round()  # the benchmark defines its energy on whole grey levels
    right_rgb = right.rgb.round()
    unary = _birchfield_tomasi(left_rgb, right_rgb, n_labels, int(power), data_cap)
    _leave_out_missing(unary, left.known, right.known, data_cap)
    weights = []
    for axis in (1, 0):
        is_flat = (np.diff(left_rgb, axis=axis) ** 2).sum(axis=2) < flat_below
        weights.append(np.where(is_flat, flat_weight, 1))
    potential = truncated_quadratic if power == 2 else truncated_linear
    return MRF.grid(unary, potential(n_labels, weight=smoothness, truncation=truncation), weights)


def _birchfield_tomasi(
    left: np.ndarray, right: np.ndarray, n_labels: int, power: int, cap: float
) -> np.ndarray:
    """How far each pixel lies outside the range of its match, or the match outside its own, if less."""
    height, width, _ = left.shape
    left_ranges = _half_pixel_ranges(left)
    right_ranges = _half_pixel_ranges(right)
    costs = np.full((n_labels, height, width), cap)
    for d in range(min(n_labels, width)):
        here, here_low, here_high = left_ranges[..., d:]
        there, there_low, there_high = right_ranges[..., : width - d]
        here_outside = np.maximum(here - there_high, there_low - here)
        there_outside = np.maximum(there - here_high, here_low - there)
        difference = np.maximum(np.minimum(here_outside, there_outside), 0)
        costs[d, :, d:] = np.minimum((difference**power).sum(axis=0), cap)
    return costs.transpose(1, 2, 0)


def _half_pixel_ranges(picture: np.ndarray) -> np.ndarray:
    """Each value, and the least and greatest within half a pixel of it: (3, channels, H, W)."""
    values = picture.transpose(2, 0, 1).astype(np.float32, order="C")
    padded = np.pad(values, ((0, 0), (0, 0), (1, 1)), mode="edge")
    halfway_left = np.floor((values + padded[..., :-2]) / 2)
    halfway_right = np.floor((values + padded[..., 2:]) / 2)
    samples = np.stack([values, halfway_left, halfway_right])
    return np.stack([values, samples.min(axis=0), samples.max(axis=0)])

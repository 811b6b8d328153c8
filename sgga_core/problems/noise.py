"""Restoration of a noisy picture with holes."""

import numpy as np
import scipy  # its subpackages load at first use

from sgga_core import checks, limits
from sgga_core.formats.pictures import (
    Picture,
    check_black_to_white,
    from_nearest,
    known_pixels,
    read_pixels,
    without_grey_axis,
)
from sgga_core.model.mrf import MRF
from sgga_core.model.potentials import truncated_quadratic

PENGUIN_SMOOTHNESS = 25  # of the Middlebury benchmark
PENGUIN_TRUNCATION = 200
DARK = 32  # grey levels. A deep picture that stays below this has its white elsewhere

# An edge's weight is LEAST + MOST / (1 + detail)^FALL. These were fitted for the mean PSNR of twelve crops
# of photographs, with white noise of 7, 20 and 40 grey levels.
LEAST = 0.05
MOST = 100
FALL = 3
# The detail has two parts. Texture is the squared steps of a slightly blurred copy, averaged over an area.
FINE_BLUR = 0.7
FINE_GAIN = 6
POOLING = 1.9
# Outlines are the squared steps of a well blurred copy, in all colours.
COARSE_BLUR = 1.7
COARSE_GAIN = 14
JUMP = 5  # times the noise: a larger step between neighbours is an edge, and costs no more

BLOCK = 8  # pixels a side, for measuring the noise
FLATTEST = 0.05  # share of the blocks that are measured. More is steadier, but counts texture as noise
SLIGHTLY_CLIPPED = 0.01  # share of a block that may be black or white without hiding its noise
MOSTLY_CLIPPED = 0.25  # if nearly all blocks are clipped this much, the picture is print
LEAST_NOISE = 1e-3  # of the picture's range
SHRINKING = 0.7  # of the window that fills a hole, at each step. Nearer to 1 is smoother, and slower


def restoration(
    image: Picture,
    mask: Picture | None = None,
    *,
    n_labels: int = 256,
    noise: float | None = None,
    smoothness: float | None = None,
    truncation: float | None = None,
) -> MRF:
    """The model of a photograph without its noise. Labels stand for v = linspace(0, 255, n_labels).

    A pixel costs (image - v)^2, or nothing if it is missing. Neighbours cost
    weight * min((v_a - v_b)^2, truncation).

    Parameters
    ----------
    image : path or array
    mask : path or array, optional
        Pixels are missing where it is black.
    n_labels : int
    noise : float, optional
        Its standard deviation in grey levels, by default `noise_level(image, mask)`. It sets the
        truncation and the weights, which fall where the picture has an edge.
    smoothness, truncation : float, optional
        Either replaces those by one weight for all pairs. The one left out is Penguin's: 25 and 200.

    Returns
    -------
    MRF
        Its labelings have the picture's shape, (H, W) or (H, W, 3).

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> image = np.zeros((8, 8), np.uint8)
    >>> image[:, 4:] = 200
    >>> image[3, 1] = 20  # a speck
    >>> mrf = sg.problems.restoration(image, n_labels=18, noise=10)  # the levels are 15 apart
    >>> sg.solve(mrf, "trws").labels[3].tolist()
    [0, 0, 0, 0, 13, 13, 13, 13]
    """
    pixels = read_pixels(image)
    check_black_to_white(pixels, "use photographs.denoise, which takes any range")
    values, known = checked_picture(pixels, mask)
    limits.check_unary(values.size, checks.count(n_labels, "n_labels", least=2))
    _check_bright_enough(values, n_labels)
    weights = None
    if smoothness is None and truncation is None:
        noise = checked_noise(noise, values, known)
        weights = edge_weights(filled(values, known), noise)
        smoothness = 1
        truncation = (JUMP * noise) ** 2
    elif noise is not None:
        raise ValueError("noise sets the smoothness and the truncation: give either it or them")
    unary = (values[..., None] - np.linspace(0, 255, n_labels)) ** 2
    unary[~known] = 0
    table = level_table(
        n_labels,
        255 / (n_labels - 1),
        checks.number(PENGUIN_SMOOTHNESS if smoothness is None else smoothness, "smoothness"),
        checks.number(PENGUIN_TRUNCATION if truncation is None else truncation, "truncation"),
    )
    if values.ndim == 2:
        return MRF.grid(unary, table, weights)
    # The channels are the third axis of a volume, and have no ties along it.
    within_channels = (1, 1) if weights is None else [np.dstack([block] * 3) for block in weights]
    return MRF.grid(unary, table, (0, *within_channels))


def _check_bright_enough(values: np.ndarray, n_labels: int) -> None:
    """Refuse 12 bits in a 16-bit file, which the labels would round to 16 shades."""
    if values.max() < DARK and n_labels <= 256 and (values % 1).any():
        raise ValueError(
            f"image reaches only {values.max():.3g} of 255 grey levels, so the labels would lose its detail. "
            "Divide it by its own white, or use photographs.denoise, which takes any range"
        )


def noise_level(image: Picture, mask: Picture | None = None) -> float:
    """How noisy a picture is, measured where it is flattest.

    Parameters
    ----------
    image : path or array
    mask : path or array, optional
        Pixels are missing where it is black.

    Returns
    -------
    float
        The standard deviation of the noise, in grey levels.

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> noisy = np.random.default_rng(0).normal(128, 10, (64, 64))
    >>> 8 < float(sg.problems.noise_level(noisy)) < 12
    True
    """
    return checked_noise(None, *checked_picture(image, mask))


def checked_picture(image: Picture, mask: Picture | None) -> tuple[np.ndarray, np.ndarray]:
    """The grey levels, and which pixels are known."""
    pixels = read_pixels(image)
    known = known_pixels(pixels, pixels.shape, mask)
    if not known.any():
        raise ValueError("mask is black everywhere, so no pixel is known")
    return without_grey_axis(pixels.levels), known


def checked_noise(noise: float | None, values: np.ndarray, known: np.ndarray) -> float:
    """The given noise or else the measured one, and never 0."""
    if noise is None:
        noise = _measured_noise(values, known)
    noise = checks.number(noise, "noise", high=float(np.finfo(np.float32).max))
    return max(noise, LEAST_NOISE * (float(np.ptp(values[known])) or 1))


def level_table(n_labels: int, step: float, smoothness: float, truncation: float) -> np.ndarray:
    """smoothness * min(difference^2, truncation), for levels that lie `step` apart."""
    return truncated_quadratic(n_labels, weight=smoothness * step**2, truncation=truncation / step**2)


def edge_weights(values: np.ndarray, noise: float) -> list[np.ndarray]:
    """The horizontal and vertical weights of a picture without holes. All channels share them."""
    blur = scipy.ndimage.gaussian_filter
    channels = np.atleast_3d(values) / noise
    fine = blur(_brightness(channels), FINE_BLUR)
    coarse = blur(channels, COARSE_BLUR, axes=(0, 1))
    weights = []
    for axis in (1, 0):
        detail = FINE_GAIN * blur(np.diff(fine, axis=axis) ** 2, POOLING)
        detail += COARSE_GAIN * (np.diff(coarse, axis=axis) ** 2).sum(axis=2)
        weights.append(LEAST + MOST / (1 + detail) ** FALL)
    return weights


def filled(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A smooth guess at the missing pixels: the nearest known ones, averaged from coarse to fine."""
    if known.all():
        return values
    guess = from_nearest(values, known)
    depth = scipy.ndimage.distance_transform_edt(~known)
    radius = int(2 * depth.max())
    while radius >= 1:
        averaged = scipy.ndimage.uniform_filter(guess, 2 * radius + 1, axes=(0, 1))
        inside = depth >= radius / 4  # so that a wide window, for a large hole, does not smear a thin scratch
        guess[inside] = averaged[inside]
        radius = int(radius * SHRINKING)
    return guess


def _brightness(channels: np.ndarray) -> np.ndarray:
    """Scaled so that white noise is as strong in it as in one channel."""
    return channels.sum(axis=2) / np.sqrt(channels.shape[2])


def _measured_noise(values: np.ndarray, known: np.ndarray) -> float:
    """Choose blocks by their low frequencies and measure the middle ones (after Ponomarenko et al. 2007).

    The highest frequencies would mislead: JPEG and demosaicing remove the noise there.
    """
    if min(known.shape) < BLOCK:
        return 0.0
    stride = int(np.clip(np.sqrt(known.size) // 100, 1, BLOCK)) | 1  # odd, so as not to follow JPEG's blocks

    def blocks(array: np.ndarray) -> np.ndarray:
        return np.lib.stride_tricks.sliding_window_view(array, (BLOCK, BLOCK))[::stride, ::stride]

    channels = np.atleast_3d(values)
    whole = blocks(known).all(axis=(2, 3))
    if not whole.any():  # missing pixels are scattered everywhere, and their neighbours stand in for them
        return _measured_noise(from_nearest(values, known), np.ones_like(known))
    # Noise is cut off at black and white, so the least clipped blocks count. On a page of print, all do.
    is_extreme = (channels == values[known].min()) | (channels == values[known].max())
    clipped = blocks(is_extreme.mean(axis=2)).mean(axis=(2, 3))
    least = np.quantile(clipped[whole], 0.25)
    allowed = max(least, SLIGHTLY_CLIPPED) if least < MOSTLY_CLIPPED else 1
    chosen = whole & (clipped <= allowed)
    power = scipy.fft.dctn(blocks(_brightness(channels))[chosen], axes=(1, 2), norm="ortho") ** 2
    frequency = np.add.outer(np.arange(BLOCK), np.arange(BLOCK))
    low = power[:, (frequency >= 1) & (frequency <= 4)].mean(axis=1)
    middle = power[:, (frequency >= 5) & (frequency <= 8)].mean(axis=1)
    return float(np.sqrt(np.median(middle[low <= np.quantile(low, FLATTEST)])))

"""Pictures and masks, from files and from arrays, in grey levels: 0 is black and 255 is white."""

import os

import numpy as np
import scipy  # its subpackages load at first use
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.formats import picture_files
from sgga_core.formats.pixels import Pixels, from_samples, within_black_and_white

Picture = ArrayLike | str | os.PathLike[str] | Pixels
LUMA = np.array([299, 587, 114])  # ITU-R BT.601, in thousandths
FAINT = 1 / 24  # of a mask's brightest value. Higher forgives more noise; lower allows more class numbers


def read_pixels(picture: Picture, name: str = "image") -> Pixels:
    """The one way in for pictures, masks and strokes.

    A masked pixel of an array takes the value of the nearest other one, so that filters can run over it.
    """
    if isinstance(picture, Pixels):
        return picture
    if isinstance(picture, str | os.PathLike):
        return picture_files.decode(picture)
    samples = checks.numbers(picture.data if isinstance(picture, np.ma.MaskedArray) else picture, name)
    if samples.size == 0 or samples.ndim < 2 or samples.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f"{name} has shape {samples.shape}; expected (H, W), or (H, W, 3) for colour")
    known = None
    if checks.hides_entries(picture):
        known = ~np.atleast_3d(picture.mask).max(axis=2)
        samples = from_nearest(samples, known) if known.any() else np.zeros_like(samples)
    if (bad := ~np.isfinite(samples)).any():
        raise ValueError(f"{name} holds {samples[bad][0]} at {checks.position(bad)}")
    return from_samples(np.atleast_3d(samples), known)


def read_image(path: str | os.PathLike[str], *, as_float: bool = False) -> np.ndarray:
    """The picture that a viewer shows: the rotation flag is applied, and transparent parts lie over white.

    Parameters
    ----------
    path : str or path
        A PNG, JPEG, TIFF or other picture file.
    as_float : bool
        Return floats where 1 is white, which keep every bit of a deeper file. Measurements, which have no
        white, are then returned as they are stored.

    Returns
    -------
    array
        (H, W) if the picture is grey, else (H, W, 3). By default it is uint8, and values beyond black and
        white are scaled to fit, never clipped.

    Examples
    --------
    >>> import tempfile
    >>> import sgga_core as sg
    >>> from PIL import Image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("RGB", (2, 1), "red").save(f"{folder}/red.png")
    ...     sg.read_image(f"{folder}/red.png").tolist()
    [[[255, 0, 0], [255, 0, 0]]]
    """
    pixels = picture_files.decode(path)
    if as_float:
        return without_grey_axis(pixels.levels) / pixels.full_scale
    return grey_levels(pixels).round().astype(np.uint8)


def grey_levels(picture: Picture, name: str = "image") -> np.ndarray:
    """The picture to show or to save: float64 from 0 to 255, (H, W) or (H, W, 3).

    If it runs beyond black or white, it is scaled to fit. Models are built from `Pixels.levels` instead.
    """
    levels = read_pixels(picture, name).levels
    low = levels.min()
    high = levels.max()
    if low < 0 or high > 255:
        if within_black_and_white(levels):  # then black and white stay on the scale
            low = min(low, 0)
            high = max(high, 255)
        levels = 255 * ((levels - low) / (high - low or 1))
    return without_grey_axis(levels)


def for_display(picture: Picture) -> np.ndarray:
    """`grey_levels` as floats from 0 to 1."""
    return grey_levels(picture) / 255


def as_grey(picture: Picture, name: str = "image") -> np.ndarray:
    """`grey_levels` as (H, W)."""
    return brightness(np.atleast_3d(grey_levels(picture, name)))


def as_rgb(picture: Picture, name: str = "image") -> np.ndarray:
    """`grey_levels` as (H, W, 3)."""
    levels = grey_levels(picture, name)
    return levels if levels.ndim == 3 else np.repeat(levels[..., None], 3, axis=2)


def without_grey_axis(levels: np.ndarray) -> np.ndarray:
    return levels[..., 0] if levels.shape[2] == 1 else levels


def brightness(colours: np.ndarray) -> np.ndarray:
    """(H, W), from (H, W, 1) or (H, W, 3)."""
    return colours[..., 0] if colours.shape[2] == 1 else colours @ LUMA / 1000


def check_black_to_white(pixels: Pixels, remedy: str) -> None:
    """Refuse a picture that an answer in grey levels from 0 to 255 would clip."""
    if not within_black_and_white(pixels.levels):
        raise ValueError(
            f"image runs from {pixels.values.min():g} to {pixels.values.max():g}, but black is 0 and white "
            f"is {pixels.white or 255:g}. Scale it from 0 to 1, or {remedy}"
        )


def from_nearest(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A copy in which each pixel that is not known has the value of the nearest one that is."""
    nearest = scipy.ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
    return values[*nearest]


def known_pixels(picture: Picture, shape: tuple[int, ...], mask: Picture | None = None) -> np.ndarray:
    """The pixels that neither the picture itself nor `mask` marks as missing."""
    known = read_pixels(picture).known
    if mask is None:
        return known
    marks = read_pixels(mask, "mask")
    if marks.shape != shape:
        raise ValueError(f"mask has shape {marks.shape}; expected the picture's {shape}")
    return known & marks.known & ~_holes(marks)


def _holes(mask: Pixels) -> np.ndarray:
    """Where a mask is black, or has been erased."""
    values = brightness(mask.values)
    erased = mask.opacity < 0.5
    if not erased.any():
        return _black(values if (mask.opacity == 1).all() else brightness(mask.levels))
    shades = np.unique(values[~erased])
    if shades.tolist() == [0]:  # the holes are painted in black on an empty layer
        return ~erased
    if len(shades) > 2:  # the holes are erased from the photograph, whose black is no hole
        return erased
    return erased | (values == 0)


def _black(values: np.ndarray) -> np.ndarray:
    # JPEG and soft brushes leave faint values in the black. A mask without them may hold class numbers.
    if ((values > 0) & (values < FAINT * values.max())).any():
        white = np.median(values[values > values.max() / 2])
        return values <= white / 2
    return values == 0

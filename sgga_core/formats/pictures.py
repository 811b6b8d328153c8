"""Pictures and masks, from files and from arrays, on one scale: 0 is black and 255 is white."""

import os

import numpy as np
import scipy  # its subpackages load at first use
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.formats import picture_files

Picture = ArrayLike | str | os.PathLike[str]
LUMA = np.array([299, 587, 114])  # ITU-R BT.601, in thousandths
FAINT = 1 / 24  # of a mask's brightest value. Higher forgives more noise; lower allows more class numbers


def read_image(path: str | os.PathLike[str], *, as_float: bool = False) -> np.ndarray:
    """The picture that a viewer shows, as uint8: (H, W) if it is grey, else (H, W, 3).

    The rotation flag is applied, and transparent parts lie over white.
    as_float: floats where 1 is white, which keep every bit of a deeper file.
    """
    values = _read(path)
    return values / 255 if as_float else values.clip(0, 255).round().astype(np.uint8, order="C")


def _read(path: str | os.PathLike[str]) -> np.ndarray:
    values = _over_white(picture_files.decode(path))
    return np.ascontiguousarray(values[..., 0] if (values == values[..., :1]).all() else values)


def _over_white(values: np.ndarray) -> np.ndarray:
    if values.shape[2] not in (2, 4):
        return values
    opacity = values[..., -1:] / 255
    return opacity * values[..., :-1] + (1 - opacity) * 255


def grey_levels(picture: Picture, name: str = "image", *, rescale: bool = True) -> np.ndarray:
    """A path or an array as float64 from 0 to 255, unrounded: (H, W) or (H, W, 3).

    With `rescale`, white is 65535 in uint16, True in bool, and 1 in floats that all lie below 2.
    A masked pixel, which `known_pixels` reports, takes the value of the nearest other one.
    """
    if isinstance(picture, str | os.PathLike):
        return _read(picture)
    values = checks.real_array(picture.data if isinstance(picture, np.ma.MaskedArray) else picture, name)
    if values.size == 0 or values.ndim < 2 or values.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f"{name} has shape {values.shape}; expected (H, W), or (H, W, 3) for colour")
    if (hidden := _masked(picture, values.shape[:2])).all():
        values[:] = 0
    elif hidden.any():
        values = from_nearest(values, ~hidden)
    if (bad := ~np.isfinite(values)).any():
        raise ValueError(f"{name} holds {values[bad][0]} at {checks.position(bad)}")
    dtype = np.asarray(picture).dtype
    if rescale and dtype.kind == "u" and dtype.itemsize == 2:
        values /= 257
    elif rescale and dtype.kind in "bf" and values.max() < 2:
        values = (values * 255).round(4)  # so that float32(k / 255) comes back as k
    values = _over_white(np.atleast_3d(values))
    return values[..., 0] if values.shape[2] == 1 else values


def from_nearest(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A copy in which each pixel that is not known has the value of the nearest one that is."""
    return values[*scipy.ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)]


def as_grey(picture: Picture, name: str = "image", *, rescale: bool = True) -> np.ndarray:
    values = grey_levels(picture, name, rescale=rescale)
    return values if values.ndim == 2 else values @ LUMA / 1000


def as_rgb(picture: Picture, name: str = "image") -> np.ndarray:
    values = grey_levels(picture, name)
    return values if values.ndim == 3 else np.repeat(values[..., None], 3, axis=2)


def known_pixels(picture: Picture, shape: tuple[int, ...], mask: Picture | None = None) -> np.ndarray:
    """The pixels that are not black in `mask`, and not masked if `picture` is a masked array."""
    known = ~_masked(picture, shape)
    if mask is None:
        return known
    values = as_grey(mask, "mask")
    if values.shape != shape:
        raise ValueError(f"mask has shape {values.shape}; expected the picture's {shape}")
    # JPEG and soft brushes leave faint values in the black. A mask without them may hold class numbers.
    if ((values > 0) & (values < FAINT * values.max())).any():
        values = values > np.median(values[values > values.max() / 2]) / 2
    return known & ~_masked(mask, shape) & (values != 0)


def with_holes(values: np.ndarray, known: np.ndarray) -> np.ma.MaskedArray:
    """(H, W, channels) grey levels and their known pixels as one picture again, to pass to a builder."""
    return np.ma.masked_array(values / 255, np.broadcast_to(~known[..., None], values.shape))


def _masked(picture: Picture, shape: tuple[int, ...]) -> np.ndarray:
    if not isinstance(picture, np.ma.MaskedArray):
        return np.zeros(shape, bool)
    return np.atleast_3d(np.ma.getmaskarray(picture)).max(axis=2)

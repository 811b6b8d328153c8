"""A picture or a volume with a network's probabilities, which may lie on a coarser grid."""

import os
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from sgga_core import checks
from sgga_core.formats.pictures import read_image
from sgga_core.model.contrast import MAX_COLOURS

ROUNDING = 0.05  # how far a probability may lie above 1, or a sum from 1, after rounding and resizing
FINEST = 8  # probabilities for each pixel along an axis. More are taken for a mix-up of the axes
LINE_STEP = 8  # the blur is measured on lines of pixels this far apart. Closer ones would take longer


class ScoredPicture(NamedTuple):
    colours: np.ndarray  # (*shape, channels), of any dtype
    probabilities: np.ndarray  # (*any shape with as many axes, classes), float32

    @property
    def shape(self) -> tuple[int, ...]:
        return self.colours.shape[:-1]

    @property
    def n_classes(self) -> int:
        return self.probabilities.shape[-1]

    def probabilities_in(self, window: Sequence[slice]) -> np.ndarray:
        """At these pixels. Both grids cover the same area, and values are interpolated linearly."""
        values = self.probabilities
        for axis, n_pixels in enumerate(self.shape):
            part = window[axis] if axis < len(window) else slice(None)
            n_cells = values.shape[axis]
            if n_cells == n_pixels:
                values = values[(slice(None),) * axis + (part,)]
                continue
            centres = (np.arange(n_pixels)[part] + 0.5) * n_cells / n_pixels - 0.5
            shares, before = np.modf(centres.clip(0, n_cells - 1))
            lower = values.take(before.astype(int), axis)
            values = values.take(before.astype(int) + 1, axis, mode="clip")
            values -= lower
            values *= shares.astype(np.float32).reshape(-1, *[1] * (values.ndim - axis - 1))
            values += lower
        return values

    def blur(self) -> float:
        """Over about how many pixels one class gives way to the next: 1 if it does so at once.

        A ramp of height h has w steps of h / w. Their sum is h, and the sum of their squares is h^2 / w.
        """
        total = 0.0
        squares = 0.0
        height = 0.0
        for axis in range(len(self.shape)):
            window = [slice(None, None, LINE_STEP)] * len(self.shape)
            window[axis] = slice(None)
            lines = self.probabilities_in(window)
            steps = np.abs(np.diff(lines, axis=axis)).sum(axis=-1) / 2  # the probability that changes class
            total += float(steps.sum())
            squares += float(np.square(steps).sum())
            height = max(height, float(np.ptp(lines, axis=axis).max()))
        return height * total / squares if squares else 1.0


def scored_picture(image: Any, probabilities: Any, channel_axis: int | None) -> ScoredPicture:
    """Check both, and put their channels last. The probabilities tell a picture from a volume."""
    if isinstance(image, str | os.PathLike):
        image = read_image(image, as_float=True)
    pixels = checks.numbers(image, "image")
    if pixels.dtype.kind == "f" and (bad := ~np.isfinite(pixels)).any():
        raise ValueError(f"image holds {pixels[bad][0]} at {checks.position(bad)}")
    given = checks.numbers(probabilities, "probabilities")
    may_be_volume = pixels.ndim == given.ndim == 3 and min(pixels.shape) > MAX_COLOURS
    values = _checked_probabilities(given, channel_axis, may_be_volume)
    cells = values.shape[:-1]

    if pixels.ndim == len(cells):
        colours = pixels[..., None]
    elif pixels.ndim > 0 and pixels.shape[:-1] != cells and pixels.shape[0] < pixels.shape[-1]:
        colours = np.moveaxis(pixels, 0, -1)
    else:
        colours = pixels
    if pixels.size == 0 or not _can_cover(cells, colours.shape[:-1]):
        raise ValueError(
            f"image has shape {pixels.shape}, which does not fit probabilities of shape {given.shape} with "
            f"channel_axis={channel_axis}. Give one picture or volume, without a batch axis, and give both "
            "their axes in the same order"
        )
    return ScoredPicture(colours, values)


def _can_cover(cells: tuple[int, ...], shape: tuple[int, ...]) -> bool:
    """Whether probabilities on a grid of these cells can be meant for a picture of this shape."""
    if cells == shape:
        return True
    if len(cells) != len(shape) or cells == shape[::-1]:
        return False
    return all(min(2, side) <= count <= FINEST * side for count, side in zip(cells, shape, strict=True))


def _checked_probabilities(given: np.ndarray, channel_axis: int | None, may_be_volume: bool) -> np.ndarray:
    """A float32 copy with the classes last. Each pixel's sum to 1, unless all are 0."""
    if channel_axis is None or given.ndim == 2:
        values = given[..., None]
    elif isinstance(channel_axis, Integral) and -given.ndim <= channel_axis < given.ndim:
        values = np.moveaxis(given, channel_axis, -1)
    else:
        raise ValueError(f"channel_axis is {channel_axis!r}, but probabilities has shape {given.shape}")
    if values.ndim not in (3, 4) or values.size == 0:
        raise ValueError(f"probabilities has shape {given.shape}; expected (H, W, L) or (D, H, W, L)")
    values = values.astype(np.float32, order="C")
    if not (values.min() >= 0 and values.max() <= 1 + ROUNDING):
        bad = ~((given >= 0) & (given <= 1 + ROUNDING))
        raise ValueError(
            f"probabilities holds {given[bad][0]} at {checks.position(bad)}; expected numbers from 0 to 1. "
            "Pass logits through scipy.special.softmax, and divide bytes by 255"
        )
    if values.shape[-1] == 1:
        return np.concatenate([1 - values, values], axis=-1).clip(0, 1)

    sums = np.einsum("...l->...", values)
    if not _are_ones(sums):  # as from a sigmoid for each class, or from a wrong axis
        problem = f"probabilities has shape {given.shape}, and does not sum to 1 along axis {channel_axis}"
        for axis in range(given.ndim):
            if _are_ones(given.sum(axis=axis, dtype=np.float32)):
                raise ValueError(
                    f"{problem}; the classes seem to lie along axis {axis}: pass channel_axis={axis}"
                )
        if may_be_volume:
            raise ValueError(f"{problem}; for one probability a voxel, pass channel_axis=None")
    values /= np.where(sums > 0, sums, 1)[..., None]
    return values


def _are_ones(sums: np.ndarray) -> bool:
    return bool(sums.min() >= 1 - ROUNDING and sums.max() <= 1 + ROUNDING)

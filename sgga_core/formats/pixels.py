"""A picture as its file or array holds it, before anything is scaled, blended or dropped."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # its subpackages load at first use

STRONGEST_NOISE = 2 * 255  # the furthest that noise may carry a pixel beyond black or white
CENTRED = 0.01  # of the standard deviation. A mean this small is 0, and no brightness
AVERAGING = 7  # pixels a side. A wider window removes more noise, and overlooks larger spots
RINGING = 0.01  # share of its range by which filters may carry a clean picture beyond black or white


@dataclass(frozen=True, eq=False)
class Pixels:
    """Files and arrays both become this. Pictures, masks and strokes are then read from it."""

    values: np.ndarray  # (H, W, 1) or (H, W, 3), the stored numbers as float64
    white: float | None  # the value of white, or None for measurements, such as a CT scan's
    opacity: np.ndarray  # (H, W), from 0 to 1
    known: np.ndarray  # (H, W), false where a masked array or a TIFF's mask page hides the pixel
    palette_indices: np.ndarray | None = None  # (H, W), if the file has a palette

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[:2]

    @cached_property
    def colours(self) -> np.ndarray:
        """The values in grey levels, where 255 is white. Measurements keep their own units."""
        if self.white is None or self.white == 255:
            return self.values
        if self.white == 1:
            return (self.values * 255).round(4)  # so that float32(k / 255) comes back as k
        return self.values / (self.white / 255)

    @cached_property
    def levels(self) -> np.ndarray:
        """The colours as a viewer shows them, with transparent parts over white."""
        return self.over_white(self.colours, 255)

    @property
    def rgb(self) -> np.ndarray:
        """The levels as (H, W, 3), also of a grey picture. Read-only."""
        return np.broadcast_to(self.levels, (*self.shape, 3))

    def over_white(self, colours: np.ndarray, white: float) -> np.ndarray:
        if (self.opacity == 1).all():
            return colours
        opacity = self.opacity[..., None]
        return opacity * colours + (1 - opacity) * white

    @property
    def full_scale(self) -> float:
        """Dividing grey levels by this gives floats where 1 is white, and leaves measurements as they are."""
        return 1 if self.white is None else 255


def from_samples(samples: np.ndarray, known: np.ndarray | None = None, white: float | None = None) -> Pixels:
    """From (H, W, 1 to 4) finite samples, where the last of 2 or 4 is the opacity.

    white: if the file states it. Otherwise it follows from the samples' type and range.
    """
    shape = samples.shape[:2]
    has_opacity = samples.shape[2] in (2, 4)
    values = (samples[..., :-1] if has_opacity else samples).astype(np.float64, order="C")
    if white is None:
        white = _white(values, samples)
    opacity = np.broadcast_to(1.0, shape)
    if has_opacity:
        opacity = samples[..., -1] / float(white or samples[..., -1].max() or 1)
    return Pixels(values, white, opacity, np.ones(shape, bool) if known is None else known)


def _white(values: np.ndarray, samples: np.ndarray) -> float | None:
    if samples.dtype.kind == "u" and samples.dtype.itemsize == 2:
        return 65535
    if samples.dtype.kind in "bf" and samples.max() < 2:
        return 1
    return 255 if within_black_and_white(values) else None


def within_black_and_white(levels: np.ndarray) -> bool:
    """Whether these (H, W, channels) grey levels lie from 0 to 255, apart from their noise."""
    if levels.min() >= 0 and levels.max() <= 255:
        return True
    if levels.min() < -STRONGEST_NOISE or levels.max() > 255 + STRONGEST_NOISE:
        return False
    if levels.mean() <= CENTRED * levels.std():  # as after z-scoring. Noise does not move the mean
        return False
    averaged = scipy.ndimage.uniform_filter(levels, (AVERAGING, AVERAGING, 1))
    noise = 1.5 * np.median(np.abs(levels - averaged))  # a robust standard deviation
    slack = noise + RINGING * np.ptp(levels)
    return bool(averaged.min() >= -slack and averaged.max() <= 255 + slack)

"""Edge weights that let labels change where a picture does."""

from numbers import Integral
from os import PathLike
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.model.grids import neighbourhood
from sgga_core.model.lattice import edge_ends
from sgga_core.model.nodes import outside_of

MAX_COLOURS = 4  # a last axis no longer than this holds channels, as in RGBA, and not a volume's columns


def contrast_weights(
    image: ArrayLike,
    connectivity: int | None = None,
    *,
    channel_axis: int | None | Literal["auto"] = "auto",
    mask: ArrayLike | None = None,
    sigma: float | None = None,
) -> tuple[np.ndarray, ...]:
    """Weights for `MRF.grid` that are low where neighbouring pixels differ.

    A weight is exp(-d^2 / (2 sigma^2)), where d is the distance between two neighbours' colours.

    Parameters
    ----------
    image : array
        A picture or a volume, in any units.
    connectivity : int, optional
        As in `MRF.grid`.
    channel_axis : int, None or "auto"
        The axis of the colours, or None for grey. By default it is the last of four axes, or the last of
        three if that has at most 4 entries.
    mask : array, optional
        True for the pixels that count. The others, and those that a masked array hides, may hold
        anything: they do not move sigma, and their edges get weight 1.
    sigma : float, optional
        By default the root mean square of d.

    Returns
    -------
    tuple of arrays
        One for each direction, in the order of `MRF.grid`.

    Examples
    --------
    >>> import sgga_core as sg
    >>> horizontal, vertical = sg.contrast_weights([[0, 0, 9], [0, 0, 9]])
    >>> horizontal.round(2).tolist()
    [[1.0, 0.17], [1.0, 0.17]]
    """
    if isinstance(image, str | PathLike):
        raise ValueError(f"image must be an array; read {image} with sg.read_image")
    channels = _channels_first(checks.unmasked(image, 0, "image"), channel_axis).astype(np.float64, order="C")
    shape = channels.shape[1:]
    absent = outside_of(mask, shape)
    absent = np.zeros(shape, bool) if absent is None else absent
    if checks.hides_entries(image):
        absent |= _channels_first(np.asarray(image.mask), channel_axis).any(axis=0)
    np.copyto(channels, 0, where=absent)
    if (bad := ~np.isfinite(channels).all(axis=0)).any():
        raise ValueError(f"image is not finite at pixel {checks.position(bad)}; leave it out with `mask`")

    squares = []
    n_edges = 0
    for offset in neighbourhood(len(shape), connectivity):
        here, there = edge_ends(shape, offset)
        counted = ~(absent[here] | absent[there])
        squares.append(counted * sum((channel[here] - channel[there]) ** 2 for channel in channels))
        n_edges += int(np.count_nonzero(counted))
    if sigma is None:
        variance = sum(square.sum() for square in squares) / max(1, n_edges) or 1.0
    elif not (variance := checks.number(sigma, "sigma") ** 2):
        raise ValueError("sigma must be above 0")
    return tuple(np.exp(square / (-2 * variance)) for square in squares)


def _channels_first(image: np.ndarray, channel_axis: int | None | str) -> np.ndarray:
    if channel_axis == "auto":
        channel_axis = -1 if image.ndim == 4 or (image.ndim == 3 and image.shape[-1] <= MAX_COLOURS) else None
    if channel_axis is None:
        channels = image[None]
    elif isinstance(channel_axis, Integral) and -image.ndim <= int(channel_axis) < image.ndim:
        channels = np.moveaxis(image, int(channel_axis), 0)
    else:
        raise ValueError(f"channel_axis is {channel_axis!r}, but image has shape {image.shape}")
    if channels.ndim not in (3, 4) or not channels.size:
        raise ValueError(
            f"image has shape {image.shape}; expected a picture or a volume, grey or with channels"
        )
    return channels

"""Turn a classifier's probabilities into costs."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.model.nodes import outside_of

ROUNDING = 0.01  # how far from 1 a sum of probabilities may be, if they were kept in 8 or 16 bits


def costs_of(
    probabilities: Any, channel_axis: int | None, n_labels: int | None = None, mask: ArrayLike | None = None
) -> np.ndarray:
    """-log(probabilities) with the labels last, as a masked array if they came as one.

    n_labels: for a grid, the size of its table, by which a misplaced axis is found.
    mask: for a grid, the pixels that count; the others may hold anything.
    """
    given = checks.unmasked(probabilities, 0, "probabilities")
    if n_labels == 2 and given.ndim == 2 and channel_axis == -1 and given.shape[-1] > 2:
        channel_axis = None  # a picture of one number a pixel
    values = checks.real_array(_labels_last(given, channel_axis), "probabilities")
    if n_labels is not None:
        _check_axis(given, channel_axis, n_labels)
    hidden = _labels_last(probabilities.mask, channel_axis) if checks.hides_entries(probabilities) else None
    for absent in (outside_of(mask, values.shape[:-1]), None if hidden is None else hidden.all(axis=-1)):
        if absent is not None:
            values[absent] = 1
    _check_values(values, channel_axis)
    if values.shape[-1] == 1:
        values = np.concatenate([1 - values, values], axis=-1)
    with np.errstate(divide="ignore"):
        costs = np.negative(np.log(values, out=values), out=values)
    return costs if hidden is None else np.ma.array(costs, mask=np.broadcast_to(hidden, costs.shape))


def _labels_last(array: Any, channel_axis: int | None) -> np.ndarray:
    if channel_axis is None:
        return array[..., None]
    if not isinstance(channel_axis, Integral) or not -array.ndim <= channel_axis < array.ndim:
        raise ValueError(f"channel_axis is {channel_axis!r}, but probabilities has shape {array.shape}")
    return np.moveaxis(array, channel_axis, -1)


def _check_axis(given: np.ndarray, channel_axis: int | None, n_labels: int) -> None:
    """Refuse a grid's probabilities if their labels lie along another axis than the one named."""

    def sum_to_one(axis: int) -> bool:
        return np.allclose(given.sum(axis=axis, dtype=float), 1, rtol=0, atol=ROUNDING)

    channels = 1 if channel_axis is None else given.shape[channel_axis]
    fitting = [axis for axis, size in enumerate(given.shape) if max(size, 2) == n_labels]
    if max(channels, 2) == n_labels:
        if channel_axis is None or channels == 1 or len(fitting) == 1 or sum_to_one(channel_axis):
            return
        if not (fitting := [axis for axis in fitting if given.shape[axis] > 1 and sum_to_one(axis)]):
            return
        problem = f"does not sum to 1 along axis {channel_axis}"
    else:
        problem = f"so {max(channels, 2)} labels, but pairwise is for {n_labels}"
    if fitting:
        advice = f"the labels seem to lie along axis {fitting[0]}: pass channel_axis={fitting[0]}"
    elif n_labels == 2:
        advice = "if each entry is one pixel's probability of label 1, pass channel_axis=None"
    else:
        advice = f"expected a table of shape {(max(channels, 2),) * 2}"
    raise ValueError(f"probabilities has shape {given.shape}, {problem}; {advice}")


def _check_values(values: np.ndarray, channel_axis: int | None) -> None:
    one_channel = values.shape[-1] == 1
    most = 1 if one_channel else np.finfo(float).max
    lowest = values.min(initial=1)
    if not (lowest >= 0 and values.max(initial=0) <= most):
        bad = ~((values >= 0) & (values <= most))
        *at, label = checks.position(bad)
        if channel_axis is not None:
            at.insert(channel_axis % values.ndim, label)
        raise ValueError(
            f"probabilities holds {values[bad][0]} at {at}; expected numbers from 0 to 1. "
            "For logits or log-probabilities, pass their negative as unary costs"
        )
    if lowest == 0 and not one_channel and (empty := ~values.any(axis=-1)).any():
        raise ValueError(
            f"the probabilities of pixel {checks.position(empty)} are all 0, so it can take no label "
            f"({empty.sum():,} such in all); mask it out, or give its labels equal probabilities"
        )

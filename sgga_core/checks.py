"""Turn what a user passes into arrays of our own, or say what is wrong with it."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def position(mask: np.ndarray) -> list[int]:
    """The index of the first true entry."""
    return [int(i) for i in np.unravel_index(mask.argmax(), mask.shape)]


def real_array(values: ArrayLike, name: str) -> np.ndarray:
    """A float64 copy in C order."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its dtype is {array.dtype}")
        return np.array(array, np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None


def cost_array(values: ArrayLike, name: str, first_row: int = 0) -> np.ndarray:
    """A float64 copy that holds neither NaN nor minus infinity."""
    costs = real_array(values, name)
    if costs.size and not costs.min() > -np.inf:
        at = position(~(costs > -np.inf))
        found = "NaN" if np.isnan(costs[tuple(at)]) else "minus infinity"
        at[:1] = [row + first_row for row in at[:1]]
        raise ValueError(f"{name} holds {found}{f' at {at}' if at else ''}; a cost is a number or +inf")
    return costs


def integer_array(values: ArrayLike, name: str) -> np.ndarray:
    """An int64 copy in C order. Floats pass if they are whole."""
    array = values if isinstance(values, np.ndarray) else real_array(values, name)
    if array.dtype.kind not in "biu":
        array = real_array(array, name)
        bad = ~(np.abs(array) < 2.0**62) | (array != np.floor(array))
        if bad.any():
            raise ValueError(f"{name} must be integers, but holds {array[bad][0]} at {position(bad)}")
    return np.array(array, np.int64, order="C")


def edge_array(edges: ArrayLike) -> np.ndarray:
    """An (m, 2) int64 copy."""
    ends = integer_array(edges, "edges")
    if ends.size == 0:
        return ends.reshape(0, 2)
    if ends.ndim != 2 or ends.shape[1] != 2:
        raise ValueError(f"edges has shape {ends.shape}; expected (m, 2)")
    return ends


def count(value: Any, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")
    return int(value)


def number(value: Any, name: str, low: float = 0, high: float = np.inf) -> float:
    """A real number from `low` to `high`, both included."""
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)

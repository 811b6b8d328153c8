"""Turn what a user passes into arrays of our own, or say what is wrong with it."""

from numbers import Integral, Real
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from sgga_core.runtime.threads import copied, in_rows


def position(mask: np.ndarray | np.bool_) -> list[int]:
    """The index of the first true entry."""
    return [int(i) for i in np.unravel_index(mask.argmax(), mask.shape)]


def hides_entries(values: Any) -> TypeGuard[np.ma.MaskedArray]:
    return isinstance(values, np.ma.MaskedArray) and bool(values.mask.any())


def numbers(values: ArrayLike, name: str) -> np.ndarray:
    """An array of bools, integers or floats. It may be the caller's own."""
    if hides_entries(values):
        at = position(values.mask)
        raise ValueError(f"{name} is masked at {at}, where a mask can mean nothing; use .filled(value)")
    if isinstance(values, list | tuple) and any(map(hides_entries, values)):
        raise ValueError(f"{name} is a list of masked arrays; join them with np.ma.stack")
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its dtype is {array.dtype}")
        return array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None


def unmasked(values: Any, filler: float, name: str) -> np.ndarray:
    """Like `numbers`, with `filler` for the entries that a masked array hides."""
    if not hides_entries(values):
        return numbers(values, name)
    return np.where(values.mask, np.float64(filler), numbers(values.data, name))


def real_array(values: ArrayLike, name: str) -> np.ndarray:
    """A float64 copy in C order."""
    return copied(numbers(values, name), np.float64)


def check_costs(costs: np.ndarray, name: str, first_row: int = 0) -> None:
    """Refuse NaN and minus infinity."""
    if costs.dtype.kind == "f" and costs.size and not np.min(in_rows(np.min, costs)) > -np.inf:
        at = position(~(costs > -np.inf))
        found = "NaN" if np.isnan(costs[tuple(at)]) else "minus infinity"
        at[:1] = [row + first_row for row in at[:1]]
        raise ValueError(f"{name} holds {found}{f' at {at}' if at else ''}; a cost is a number or +inf")


def cost_array(values: ArrayLike, name: str) -> np.ndarray:
    """A float64 copy that holds neither NaN nor minus infinity."""
    costs = numbers(values, name)
    check_costs(costs, name)
    return copied(costs, np.float64)


def integers(values: ArrayLike, name: str) -> np.ndarray:
    """An array of some integer dtype. It may be the caller's own. Floats pass if they are whole."""
    array = numbers(values, name)
    if array.dtype.kind in "iu":
        return array
    array = array.astype(np.float64, copy=False)
    if (bad := ~(np.abs(array) < 2.0**62) | (array != np.floor(array))).any():
        raise ValueError(f"{name} must be integers, but holds {array[bad][0]} at {position(bad)}")
    return array.astype(np.int64)


def integer_array(values: ArrayLike, name: str) -> np.ndarray:
    """An int64 copy in C order."""
    return integers(values, name).astype(np.int64, order="C")


def all_below(indices: np.ndarray, end: int) -> bool:
    """Whether these integers all lie from 0 to end - 1."""
    if indices.dtype == np.int64:  # as unsigned, a negative number is huge, so one pass does
        return int(max(in_rows(lambda rows: rows.max(initial=0), indices.view(np.uint64)))) < end
    return int(indices.min(initial=0)) >= 0 and int(indices.max(initial=0)) < end


def pairs(edges: ArrayLike) -> np.ndarray:
    """(m, 2) integers. They may be the caller's own."""
    ends = integers(edges, "edges")
    if ends.size == 0:
        return ends.reshape(0, 2)
    if ends.ndim != 2 or ends.shape[1] != 2:
        raise ValueError(f"edges has shape {ends.shape}; expected (m, 2)")
    return ends


def edge_array(edges: ArrayLike) -> np.ndarray:
    """An (m, 2) int64 copy."""
    return pairs(edges).astype(np.int64, order="C")


def count(value: Any, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")
    return int(value)


def number(value: Any, name: str, low: float = 0, high: float = np.inf) -> float:
    """A real number from `low` to `high`, both included."""
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)

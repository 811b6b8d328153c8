"""Whole-array steps that the readers and writers share: a file can hold millions of factors."""

from array import array
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from sgga_core import checks

ENTRIES = ("costs", "probabilities", "log-probabilities")
FORBIDDEN_LOG = -1e30  # how a .LG file says "never": some solvers misread -inf


def classes(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Group the rows that agree in every column: the first row of each class, and each row's class."""
    order = np.lexsort(columns)
    is_first = np.arange(len(order)) == 0
    for column in columns:
        is_first[1:] |= column[order[1:]] != column[order[:-1]]
    class_of = np.empty_like(order)
    class_of[order] = np.cumsum(is_first) - 1
    return order[is_first], class_of


def groups(*columns: np.ndarray) -> Iterator[np.ndarray]:
    """The row numbers of each class."""
    first, class_of = classes(*columns)
    if len(first):
        yield from np.split(np.argsort(class_of, kind="stable"), np.cumsum(np.bincount(class_of))[:-1])


def starts(sizes: np.ndarray) -> np.ndarray:
    return np.cumsum(sizes) - sizes


def records(numbers: np.ndarray, count: int, lead: int, what: str) -> tuple[np.ndarray, np.ndarray, int]:
    """Walk `count` records, each of `lead` numbers, an order d of at most 2, and d more numbers.

    Returns where each starts, its last d numbers as (count, 2) padded with -1, and where the walk ends.
    """
    view, position, fixed, found = numbers.data, lead, lead + 1, array("q")
    with suppress(IndexError):  # an early end is reported below
        for _ in range(count):
            order = view[position]
            found.append(position)
            position += fixed + order
            if not 0 <= order <= 2:
                raise ValueError(
                    f"{what} {len(found) - 1} has order {order}; only orders 0 to 2 (pairwise) are supported"
                )
    overrun = position - lead > len(numbers)
    if overrun or len(found) < count:
        raise ValueError(f"truncated: {what} {len(found) - overrun} of {count:,} is incomplete")
    at = np.frombuffer(found, np.int64)
    present = numbers[at, None] > np.arange(2)
    tails = np.where(present, numbers.take(at[:, None] + (1, 2), mode="clip"), -1)
    if (bad := present & (tails < 0)).any():
        raise ValueError(f"{what} {checks.position(bad)[0]} holds {tails[bad][0]}, which is out of range")
    return at - lead, tails, position - lead


def to_costs(values: np.ndarray, entries: str) -> np.ndarray:
    """A file's numbers as costs. `entries` is one of ENTRIES."""
    if entries == "costs":
        return values
    if entries == "log-probabilities":
        return np.where(values <= FORBIDDEN_LOG, np.inf, 0 - values)
    if (negative := values < 0).any():
        raise ValueError(
            f"the entry {values[negative][0]:g} is negative, so it is no probability; "
            "a file of logarithms has the extension .LG"
        )
    with np.errstate(divide="ignore"):
        return 0 - np.log(values)

"""Whole-array steps that the readers and writers share: a file can hold millions of factors.

Scopes and table shapes differ in length. They are kept as the rows of one array, which -1 pads on the right.
"""

from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sgga_core import checks, limits

ENTRIES = ("costs", "probabilities", "log-probabilities")
FORBIDDEN_LOG = -1e30  # how a .LG file says "never": some solvers misread -inf
PADDING = -1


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
        ends = np.cumsum(np.bincount(class_of))
        yield from np.split(np.argsort(class_of, kind="stable"), ends[:-1])


def starts(sizes: np.ndarray) -> np.ndarray:
    """Where pieces of these sizes begin, if they lie back to back."""
    return np.cumsum(sizes) - sizes


def pieces(values: np.ndarray, start: np.ndarray, size: int) -> np.ndarray:
    """A copy of `size` values from each start, as rows."""
    return np.lib.stride_tricks.sliding_window_view(values, size)[start]


def unpadded(row: np.ndarray) -> tuple[int, ...]:
    return tuple(row[row != PADDING].tolist())


def padded(rows: np.ndarray, width: int) -> np.ndarray:
    """The same rows, with more padding if they are narrower than `width`."""
    missing = width - rows.shape[1]
    return np.pad(rows, ((0, 0), (0, missing)), constant_values=PADDING) if missing > 0 else rows


def orders(rows: np.ndarray) -> np.ndarray:
    """The length of each row without its padding."""
    return np.count_nonzero(rows != PADDING, axis=1)


def table_sizes(shapes: np.ndarray, what: str) -> np.ndarray:
    """The number of entries of each table. Together they must be within the limit."""
    sizes = np.abs(shapes).prod(axis=1, dtype=np.float64)  # integers could overflow
    limits.check(sizes.sum(), limits.COSTS, what)
    return sizes.astype(np.int64)


class TruncatedError(ValueError):
    """The numbers end before the last record does."""


class Records(NamedTuple):
    start: np.ndarray  # where each record begins
    lists: np.ndarray  # the list that ends each record, as padded rows of at least two columns
    end: int  # where the last record ends


def records(numbers: np.ndarray, count: int, lead: int, what: str) -> Records:
    """Walk `count` records. Each has `lead` numbers, then an order d, then a list of d numbers."""
    view = numbers.data  # quicker to index than an array
    found = array("q")
    length = len(numbers)
    max_order = limits.ORDER
    position = lead
    for record in range(count):
        order = view[position] if position < length else 0
        if not 0 <= order <= max_order:
            raise ValueError(f"{what} {record} has order {order}; the limit is 0 to {max_order}")
        if position + order >= length:
            raise TruncatedError(f"truncated: {what} {record} of {count:,} is incomplete")
        found.append(position)
        position += 1 + order + lead
    order_at = np.frombuffer(found, np.int64)
    return Records(order_at - lead, lists_after(numbers, order_at, what), position - lead)


def lists_after(numbers: np.ndarray, order_at: np.ndarray, what: str) -> np.ndarray:
    """As padded rows, the d numbers that follow each order d."""
    width = int(numbers[order_at].max(initial=2))
    limits.check(len(order_at) * width, limits.COSTS, f"{what}s times their highest order")
    columns = np.arange(width)
    is_present = columns < numbers[order_at, None]
    lists = np.where(is_present, numbers.take(order_at[:, None] + 1 + columns, mode="clip"), PADDING)
    if (bad := is_present & (lists < 0)).any():
        raise ValueError(f"{what} {checks.position(bad)[0]} holds {lists[bad][0]}, which is out of range")
    return lists


def weighted(weights: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """weights * costs, in which 0 cancels infinity."""
    products = np.zeros(np.broadcast_shapes(weights.shape, costs.shape))
    return np.multiply(weights, costs, out=products, where=(weights != 0) & (costs != 0))


def to_costs(values: np.ndarray, entries: str) -> np.ndarray:
    """A file's numbers as costs. `entries` is one of ENTRIES."""
    if entries == "costs":
        return values
    if entries == "log-probabilities":
        return np.where(values <= FORBIDDEN_LOG, np.inf, 0 - values)  # unlike -values, it is never -0.0
    if (negative := values < 0).any():
        raise ValueError(
            f"the entry {values[negative][0]:g} is negative, so it is no probability; "
            "a file of logarithms has the extension .LG"
        )
    with np.errstate(divide="ignore"):
        return 0 - np.log(values)

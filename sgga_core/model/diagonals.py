"""Take a table apart into a few diagonals, outside which it costs its cap.

Labels that stand for the points of a grid, as in optical flow, often pay a sum over its axes. A message can
then go along one axis after another, and needs only the diagonals of each.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.model.forms import FORM_TOLERANCE

WORTH = 0.5  # diagonals, for each row. A diagonal takes longer than a row, and cannot be skipped.


class Stage(NamedTuple):
    """Along diagonal k, label b is reached from label b + offsets[k], at costs[k, b]."""

    offsets: np.ndarray
    costs: np.ndarray


def diagonals_of(table: np.ndarray) -> list[Stage]:
    """The stages of a message through a square table whose least entry is 0; none if rows are quicker."""
    size, cap, stride = len(table), table.max(), 1
    stages: list[Stage] = []
    for factor in _factors(table, cap):
        count = len(factor)
        to = np.arange(size) // stride % count
        for gaps in _gaps(factor, cap):
            if len(gaps) + sum(len(stage.offsets) for stage in stages) > WORTH * size:
                return []
            origin = to + gaps[:, None]
            costs = np.where(origin % count == origin, factor[origin % count, to], cap)
            stages.append(Stage(gaps * stride, costs))
        stride *= count
    return stages


def _gaps(table: np.ndarray, cap: float) -> list[np.ndarray]:
    """The diagonals below the cap, in one stage. But a linear cost adds up from steps of 1, 2, 4, ..."""
    gaps, labels = np.unique(np.subtract(*np.nonzero(table < cap))), np.arange(len(table))
    doublings = [np.array([-1, 0, 1]) << power for power in range(int(gaps.max(initial=0)).bit_length())]
    linear = np.minimum(table[0, 1] * np.abs(labels[:, None] - labels), cap)
    is_shorter = 0 < 4 * len(doublings) < len(gaps)  # a stage costs about as much as a diagonal
    return doublings if is_shorter and np.allclose(table, linear, rtol=1e-14, atol=0) else [gaps]


def _factors(table: np.ndarray, cap: float) -> list[np.ndarray]:
    """Tables whose sum, up to the cap, is this one. The first belongs to the axis that runs fastest."""
    size = len(table)
    for count in (count for count in range(2, size // 2 + 1) if size % count == 0):
        inner, outer = table[:count, :count], table[::count, ::count]
        if not _is_close(np.minimum(outer[0, :, None] + inner[0], cap).ravel(), table[0]):  # a quick no
            continue
        sums = np.minimum(outer[:, None, :, None] + inner[:, None], cap).reshape(size, size)
        if _is_close(sums, table):
            # Round down, so that a lower bound stays one.
            shrink = np.divide(table, sums, out=np.ones_like(sums), where=sums > table).min()
            return [np.where(part < cap, part * shrink, cap) for part in (inner, *_factors(outer, cap))]
    return [table]


def _is_close(found: np.ndarray, expected: np.ndarray) -> bool:
    return bool((np.abs(found - expected) <= FORM_TOLERANCE * expected).all())

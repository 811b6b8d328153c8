"""Take a table apart into a few diagonals, outside which it costs its cap: its greatest entry.

A message through such a table needs a step for each diagonal, in place of one for each row. Labels that stand
for the points of a grid, as in optical flow, often pay a sum over its axes. A message can then go along one
axis after another, in a *stage* each, and needs only the diagonals of that axis.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.model.forms import FORM_TOLERANCE

# Diagonals are used up to this many for each row. One takes longer than a row, and cannot be skipped.
MOST_DIAGONALS = 0.5
DOUBLING_COST = 4  # a stage of three diagonals takes about as long as this many within one stage


class Stage(NamedTuple):
    """Along diagonal k, label b is reached from label b + offsets[k], at costs[k, b]."""

    offsets: np.ndarray  # (K,)
    costs: np.ndarray  # (K, L): inf where there is no such label


def diagonals_of(table: np.ndarray) -> list[Stage]:
    """The stages of a message through a square table whose least entry is 0; none if rows are quicker."""
    size = len(table)
    cap = table.max()
    stages = []
    n_diagonals = 0
    stride = 1  # between two labels that are neighbours along the axis
    for axis_table in _axis_tables(table, cap):
        length = len(axis_table)
        target = np.arange(size) // stride % length  # each label's place along the axis
        for steps in _steps(axis_table, cap):
            n_diagonals += len(steps)
            if n_diagonals > MOST_DIAGONALS * size:
                return []
            source = target + steps[:, None]
            exists = (source >= 0) & (source < length)
            costs = np.where(exists, axis_table[source % length, target], np.inf)
            stages.append(Stage(steps * stride, costs))
        stride *= length
    return stages


def _steps(table: np.ndarray, cap: float) -> list[np.ndarray]:
    """For each stage along one axis, the steps a - b that it tries.

    One stage tries all that cost less than the cap. But a linear cost adds up from steps of 1, 2, 4, ...
    """
    rows, columns = np.nonzero(table < cap)
    steps = np.unique(rows - columns)
    n_doublings = int(steps.max(initial=0)).bit_length()
    if 0 < DOUBLING_COST * n_doublings < len(steps):
        labels = np.arange(len(table))
        linear = np.minimum(table[0, 1] * np.abs(labels[:, None] - labels), cap)
        if np.allclose(table, linear, rtol=1e-14, atol=0):
            return [np.array([-1, 0, 1]) * 2**power for power in range(n_doublings)]
    return [steps]


def _axis_tables(table: np.ndarray, cap: float) -> list[np.ndarray]:
    """Tables whose sum, up to the cap, is this one. The first belongs to the axis that runs fastest."""
    size = len(table)
    for length in range(2, size // 2 + 1):
        if size % length:
            continue
        inner = table[:length, :length]
        outer = table[::length, ::length]
        first_row = np.minimum(outer[0, :, None] + inner[0], cap).ravel()
        if not _is_close(first_row, table[0]):  # which rules most lengths out quickly
            continue
        sums = np.minimum(outer[:, None, :, None] + inner[:, None], cap).reshape(size, size)
        if _is_close(sums, table):
            # Round down, so that a lower bound stays one.
            shrink = np.divide(table, sums, out=np.ones_like(sums), where=sums > table).min()
            parts = [inner, *_axis_tables(outer, cap)]
            return [np.where(part < cap, part * shrink, cap) for part in parts]
    return [table]


def _is_close(found: np.ndarray, expected: np.ndarray) -> bool:
    return bool((np.abs(found - expected) <= FORM_TOLERANCE * expected).all())

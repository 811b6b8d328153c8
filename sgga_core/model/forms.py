"""What each pairwise table is like, recognised from its values. No other file looks for a table's form.

To add a form, give it a number below, recognise it in `_recognise`, and send messages through it in
`messages/convolution.py` (scalar) and `messages/table_plans.py` (vectors). Code that does not know the new
number must treat it as `GENERAL`.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sgga_core.runtime.jit import inline, kernel, lazy_kernel
from sgga_core.runtime.short_loops import unsigned
from sgga_core.runtime.threads import in_pieces

GENERAL, LINEAR, QUADRATIC = 0, 1, 2  # the values of `Forms.power`
FORM_TOLERANCE = 3e-7  # relative: a table that was rounded to float32 keeps its form
ENTRY_WORK = 8  # about the operations that it takes to describe one entry


class Forms(NamedTuple):
    """One entry for each of T tables.

    A table that is not GENERAL is its diagonal's value + scale * min(|a - b|^power, truncation). A Potts
    table is QUADRATIC with truncation 1. Only its scale can be negative, so that it repels, or infinite.
    """

    power: np.ndarray  # int64
    scale: np.ndarray
    truncation: np.ndarray
    least: np.ndarray  # its least finite entry, or 0 if it has none
    greatest: np.ndarray  # its greatest finite entry, or 0
    has_infinity: np.ndarray  # bool
    is_symmetric: np.ndarray  # bool

    @property
    def spread(self) -> np.ndarray:
        return self.greatest - self.least


def describe(values: np.ndarray, start: np.ndarray, shapes: np.ndarray) -> Forms:
    """The forms of the tables of a `TablePool`."""
    count = len(start)
    forms = Forms(
        power=np.full(count, GENERAL, np.int64),
        scale=np.zeros(count),
        truncation=np.ones(count),
        least=np.zeros(count),
        greatest=np.zeros(count),
        has_infinity=np.zeros(count, bool),
        is_symmetric=np.zeros(count, bool),
    )
    work = ENTRY_WORK * len(values) / max(1, count)
    in_pieces(partial(_describe, values, start, shapes, forms), count, work)
    return forms


@lazy_kernel
def _describe(
    values: np.ndarray, start: np.ndarray, shapes: np.ndarray, forms: Forms, first: int, stop: int
) -> None:
    for table in range(first, stop):
        at = start[table]
        size = int(shapes[table, 0])
        least = np.inf
        greatest = -np.inf
        for entry in range(at, at + size * shapes[table, 1]):
            value = values[unsigned(entry)]
            if value < np.inf:
                least = min(least, value)
                greatest = max(greatest, value)
            else:
                forms.has_infinity[table] = True
        if least < np.inf:
            forms.least[table] = least
            forms.greatest[table] = greatest
        if size == shapes[table, 1]:
            forms.is_symmetric[table] = _is_symmetric(values, at, size)
            if size > 1:
                _recognise(values, at, size, forms, table)


@inline
def _is_symmetric(values: np.ndarray, at: int, size: int) -> bool:
    for a in range(size):
        for b in range(a):
            if values[unsigned(at + a * size + b)] != values[unsigned(at + b * size + a)]:
                return False
    return True


@inline
def _recognise(values: np.ndarray, at: int, size: int, forms: Forms, table: int) -> None:
    """Enter the form of the square table that begins at values[at], if it has one."""
    unit = values[at + 1] - values[at]
    if _is_potts(values, at, size):
        if not np.isnan(unit):  # else it forbids everything
            forms.power[table] = QUADRATIC
            forms.scale[table] = unit
        return
    if not 0 < unit < np.inf:
        return
    truncation = (values[at + size - 1] - values[at]) / unit
    if not 1 < truncation < np.inf:
        return
    for power in (LINEAR, QUADRATIC):
        shrink = _fit(values, at, size, power, unit, truncation)
        if shrink > 0:
            forms.power[table] = power
            forms.scale[table] = unit * shrink
            forms.truncation[table] = truncation


@inline
def _is_potts(values: np.ndarray, at: int, size: int) -> bool:
    for a in range(size):
        for b in range(size):
            if values[unsigned(at + a * size + b)] != values[at if a == b else at + 1]:
                return False
    return True


@inline
def _fit(values: np.ndarray, at: int, size: int, power: int, unit: float, truncation: float) -> float:
    """0 if the table does not have this form. Else the factor, just under 1, that leaves the form nowhere
    above the table. A lower bound on the form's energy is then one on the table's."""
    shrink = 1.0
    for a in range(size):
        for b in range(size):
            distance = abs(a - b)
            expected = unit * min(distance if power == LINEAR else distance * distance, truncation)
            found = values[unsigned(at + a * size + b)] - values[at]
            if not abs(found - expected) <= FORM_TOLERANCE * expected:
                return 0.0
            if found < expected:
                shrink = min(shrink, found / expected)
    return shrink


@kernel
def obeys_triangle_inequality(table: np.ndarray) -> bool:
    """Whether an (L, L) table costs 0 for equal labels, and no detour through a third label is cheaper."""
    size = len(table)
    for a in range(size):
        fits = table[a, a] == 0
        for via in range(size):
            for b in range(size):
                fits &= table[a, b] <= table[a, via] + table[via, b]
        if not fits:
            return False
    return True

"""Pass a message through one edge, exactly and in float64.

A message is a min-convolution: out[b] = min over a of costs[a] + the edge's cost for the labels a and b.
That takes O(L^2) in general, and O(L) for the forms of `model/forms.py`, by the methods of Felzenszwalb and
Huttenlocher ("Efficient belief propagation for early vision", 2006).
"""

import numpy as np

from sgga_core.model.forms import LINEAR, QUADRATIC, Forms
from sgga_core.model.terms import Terms, table_walk
from sgga_core.runtime.jit import inline, subroutine
from sgga_core.runtime.short_loops import unsigned

SCALAR_WINDOW = 6  # beyond this reach, the lower envelope beats trying every distance
# `lower_envelope` keeps three numbers for each parabola: its label, its cost, and how much higher than the
# parabola before it it is at label 0.
LABEL, COST, RISE = range(3)
FIELDS = 3


@inline
def min_convolve(
    terms: Terms, forms: Forms, edge: int, source: int, costs: np.ndarray, out: np.ndarray, work: np.ndarray
) -> None:
    """The message that node `source`, with these `costs`, sends through an edge (the thesis's eq. 4.8).

    Costs are finite, `costs` and `out` are distinct flat arrays, and `work` holds 3 * L float64.
    """
    target = terms.edges[edge, 0] + terms.edges[edge, 1] - source
    size = terms.n_labels[unsigned(target)]
    table = unsigned(terms.table_index[edge])
    weight = terms.weights[edge]
    origin, source_stride, target_stride = table_walk(terms, edge, source)

    power = forms.power[table]
    unit = weight * forms.scale[table]
    truncation = forms.truncation[table]
    is_known = LINEAR <= power <= QUADRATIC
    is_potts = truncation == 1  # the only form that has a quick message when it repels
    if is_known and (unit >= 0 or is_potts):
        convolve_form(power, unit, truncation, costs, out, size, work)
        on_diagonal = weight * terms.values[origin]
        for b in range(size):
            out[b] += on_diagonal
        return

    for b in range(size):
        best = np.inf
        for a in range(terms.n_labels[source]):
            entry = terms.values[unsigned(origin + source_stride * a + target_stride * b)]
            best = min(best, costs[a] + weight * entry)
        out[b] = best


@subroutine
def convolve_form(
    power: int,
    unit: float,
    truncation: float,
    costs: np.ndarray,
    out: np.ndarray,
    size: int,
    work: np.ndarray,
) -> None:
    """out[b] = min over a of costs[a] + unit * min(|a - b|^power, truncation), in O(size).

    Only a Potts table, whose truncation is 1, may have a negative unit.
    """
    jump = least(costs, size) + unit * truncation  # any label can be reached from the cheapest, at this cost
    for b in range(size):
        out[b] = min(costs[b], jump)

    if unit < 0:  # jumping pays, but the cheapest label has to jump from another
        best = cheapest(costs, size)
        lowest = costs[best]
        for a in range(size):
            if a != best:
                lowest = min(lowest, costs[a] + unit)
        out[best] = lowest
    elif power == LINEAR:  # a distance transform: one pass up the labels, and one down
        for b in range(1, size):
            out[b] = min(out[b], out[b - 1] + unit)
        for b in range(size - 1, 0, -1):
            out[b - 1] = min(out[b - 1], out[b] + unit)
    elif truncation > SCALAR_WINDOW**2 and unit > 0:
        lower_envelope(costs, 0, out, 0, 1, size, unit, work)
    else:  # try every distance that costs less than a jump
        distance = 1
        while distance * distance < truncation and distance < size:
            penalty = unit * distance * distance
            for b in range(size - distance):
                out[b] = min(out[b], costs[unsigned(b + distance)] + penalty)
            for a in range(size - distance):
                farther = unsigned(a + distance)
                out[farther] = min(out[farther], costs[a] + penalty)
            distance += 1


@subroutine
def lower_envelope(
    costs: np.ndarray,
    at: int,
    out: np.ndarray,
    to: int,
    stride: int,
    size: int,
    weight: float,
    work: np.ndarray,
) -> None:
    """out[b] = min(out[b], min over a of costs[a] + weight * (a - b)^2) in O(size), for weight > 0.

    Each label a gives a parabola in b. The first loop lists those that are the lowest somewhere, from left to
    right, and the second reads them off. Entry a is costs[at + a * stride], and entry b is
    out[to + b * stride]. `work` holds 3 * size float64.
    """
    # Those parabolas are the lower convex hull of the points (a, costs[a] + weight * a^2).
    top = -FIELDS  # where the last one listed begins in `work`
    for a in range(size):
        cost = np.float64(costs[unsigned(at + a * stride)])
        rise = 0.0
        while top >= 0:
            last = work[unsigned(top + LABEL)]
            rise = cost - work[unsigned(top + COST)] + weight * (a - last) * (a + last)
            if top == 0:
                break
            before_last = work[unsigned(top - FIELDS + LABEL)]
            if work[unsigned(top + RISE)] * (a - last) < rise * (last - before_last):  # the slopes increase
                break
            top -= FIELDS
        top += FIELDS
        work[unsigned(top + LABEL)] = a
        work[unsigned(top + COST)] = cost
        work[unsigned(top + RISE)] = rise

    parabola = 0
    for b in range(size):
        best = _height(work, parabola, weight, b)
        while parabola < top:
            following = _height(work, parabola + FIELDS, weight, b)
            if following > best:
                break
            best = following
            parabola += FIELDS
        target = unsigned(to + b * stride)
        out[target] = min(out[target], best)


@inline
def _height(work: np.ndarray, parabola: int, weight: float, b: int) -> float:
    return work[unsigned(parabola + COST)] + weight * (b - work[unsigned(parabola + LABEL)]) ** 2


@inline
def least(costs: np.ndarray, size: int) -> float:
    """The least of the first `size` costs. It keeps four minima, since one would wait for each comparison."""
    first = second = third = fourth = costs[0]
    for at in range(0, size - 3, 4):
        first = min(first, costs[unsigned(at)])
        second = min(second, costs[unsigned(at + 1)])
        third = min(third, costs[unsigned(at + 2)])
        fourth = min(fourth, costs[unsigned(at + 3)])
    for at in range(size & ~3, size):  # those that are left over
        first = min(first, costs[unsigned(at)])
    return min(min(first, second), min(third, fourth))


@inline
def cheapest(costs: np.ndarray, size: int) -> int:
    """The lowest label of least cost."""
    best = 0
    for label in range(1, size):
        if costs[label] < costs[best]:
            best = label
    return best

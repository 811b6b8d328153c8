"""Pass a message through one edge, exactly and in float64."""

import numpy as np

from sgga_core.model.forms import Forms
from sgga_core.model.terms import Terms, table_walk
from sgga_core.runtime.jit import inline, subroutine

SCALAR_WINDOW = 6  # beyond this reach, the lower envelope beats trying every distance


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

    Felzenszwalb and Huttenlocher's method. Entry a is at costs[at + a * stride], entry b at
    out[to + b * stride]. `work` holds 3 * size float64.
    """
    # The parabolas on the envelope are the lower convex hull of the points (a, costs[a] + weight * a^2).
    top = 0
    for a in range(size):
        cost = np.float64(costs[np.uint64(at + a * stride)])
        while top >= 2:
            one, two = np.uint64(3 * top - 6), np.uint64(3 * top - 3)
            first, second = work[one], work[two]
            rise = cost - work[two + np.uint64(1)] + weight * (a - second) * (a + second)
            if work[two + np.uint64(2)] * (a - second) < rise * (second - first):
                break
            top -= 1
        slot = np.uint64(3 * top)
        work[slot], work[slot + np.uint64(1)] = a, cost
        if top:
            last = work[slot - np.uint64(3)]
            work[slot + np.uint64(2)] = cost - work[slot - np.uint64(2)] + weight * (a - last) * (a + last)
        top += 1
    slot, end = np.uint64(0), np.uint64(3 * top - 3)
    for b in range(size):
        best = work[slot + np.uint64(1)] + weight * (b - work[slot]) ** 2
        while slot < end:
            following = work[slot + np.uint64(4)] + weight * (b - work[slot + np.uint64(3)]) ** 2
            if following > best:
                break
            best, slot = following, slot + np.uint64(3)
        target = np.uint64(to + b * stride)
        out[target] = min(out[target], best)


@inline
def least(costs: np.ndarray, size: int) -> float:
    """The minimum, in four strands, since one would wait for each comparison."""
    a = b = c = d = costs[0]
    for at in range(0, size - 3, 4):
        a, b = min(a, costs[np.uint64(at)]), min(b, costs[np.uint64(at + 1)])
        c, d = min(c, costs[np.uint64(at + 2)]), min(d, costs[np.uint64(at + 3)])
    for at in range(size & ~3, size):
        a = min(a, costs[np.uint64(at)])
    return min(min(a, b), min(c, d))


@subroutine
def min_convolve(
    terms: Terms, forms: Forms, edge: int, source: int, costs: np.ndarray, out: np.ndarray, work: np.ndarray
) -> None:
    """out[b] = min over a of costs[a] + the edge's cost, a being the label of node `source` (eq. 4.8).

    Costs are finite, `costs` and `out` are distinct flat arrays, and `work` holds 3 * L float64.
    """
    target = terms.edges[edge, 0] + terms.edges[edge, 1] - source
    n_from, size = terms.n_labels[source], terms.n_labels[target]
    table, weight = terms.table_index[edge], terms.weights[edge]
    origin, own, other = table_walk(terms, edge, source)
    unit, truncation = weight * forms.scale[table], forms.truncation[table]
    if forms.power[table] == 0 or (unit < 0 and truncation > 1) or n_from != size:
        for b in range(size):
            best = np.inf
            for a in range(n_from):
                best = min(best, costs[a] + weight * terms.values[np.uint64(origin + own * a + other * b)])
            out[b] = best
        return
    convolve_form(forms.power[table], unit, truncation, costs, out, size, work)
    for b in range(size):
        out[b] += weight * terms.values[origin]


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
    """out[b] = min over a of costs[a] + unit * min(|a - b|^power, truncation), in O(size)."""
    jump = least(costs, size) + unit * truncation
    for b in range(size):
        out[b] = min(costs[b], jump)
    if unit < 0:  # Potts that repels: the cheapest label alone cannot jump from the cheapest
        best = cheapest(costs, size)
        lowest = costs[best]
        for a in range(size):
            lowest = min(lowest, np.inf if a == best else costs[a] + unit)
        out[best] = lowest
    elif power == 1:
        for b in range(1, size):
            out[b] = min(out[b], out[b - 1] + unit)
        for b in range(size - 1, 0, -1):
            out[b - 1] = min(out[b - 1], out[b] + unit)
    elif truncation > SCALAR_WINDOW**2 and unit > 0:
        lower_envelope(costs, 0, out, 0, 1, size, unit, work)
    else:
        gap = 1
        while gap * gap < truncation and gap < size:
            for b in range(size - gap):
                out[b] = min(out[b], costs[np.uint64(b + gap)] + unit * gap * gap)
            for b in range(size - gap):
                out[np.uint64(b + gap)] = min(out[np.uint64(b + gap)], costs[b] + unit * gap * gap)
            gap += 1


@inline
def cheapest(costs: np.ndarray, size: int) -> int:
    best = 0
    for label in range(1, size):
        if costs[label] < costs[best]:
            best = label
    return best

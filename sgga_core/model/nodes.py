"""Check the nodes' costs, and take out the nodes that a mask leaves out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks


class Nodes(NamedTuple):
    costs: np.ndarray  # float64, back to back
    n_labels: np.ndarray  # int32
    absent: np.ndarray | None  # true for the nodes that are masked out, if there are any


def outside_of(mask: ArrayLike | None, shape: tuple[int, ...]) -> np.ndarray | None:
    """True where a grid's `mask` is 0, or is itself masked."""
    if mask is None:
        return None
    inside = checks.unmasked(mask, 0, "mask")
    if inside.shape != shape:
        raise ValueError(f"mask has shape {inside.shape}; expected {shape}, one entry for each pixel")
    if (unknown := np.isnan(inside)).any():
        raise ValueError(f"mask holds NaN at {checks.position(unknown)}; it must be true or false there")
    return inside == 0


def present_costs(unary: Any, mask: ArrayLike | None = None) -> tuple[np.ndarray, np.ndarray | None]:
    """A checked float64 copy of (*shape, L) costs, and the nodes that are masked out, whose costs are 0.

    A masked array hides a node by masking all its labels. Masking only some forbids those, as in `argmin`.
    """
    given = checks.unmasked(unary, np.inf, "unary")
    absent = outside_of(mask, given.shape[:-1])
    if checks.hides_entries(unary):
        hidden = np.asarray(unary.mask.all(axis=-1))
        absent = hidden if absent is None else absent | hidden
    if absent is None:
        return checks.cost_array(given, "unary"), None
    costs = checks.real_array(given, "unary")
    np.copyto(costs, 0, where=absent[..., None])
    checks.check_costs(costs, "unary")
    return costs, absent


def flat_costs(unary: Any) -> Nodes:
    """From an (n, L) array, or from rows of differing length."""
    if not hasattr(unary, "__array__") or np.asarray(unary).dtype == object:
        return _from_rows(unary)
    if len(shape := np.shape(unary)) != 2 or 0 in shape:
        raise ValueError(f"unary has shape {shape}; expected (n, L), neither 0. For images use MRF.grid")
    costs, absent = present_costs(unary)
    return Nodes(costs.ravel(), np.full(shape[0], shape[1], np.int32), absent)


def _from_rows(unary: Any) -> Nodes:
    try:
        rows = list(unary)
        counts = np.array([len(row) for row in rows], np.int32)
        any_masked = any(map(checks.hides_entries, rows))
        joined = np.ma.concatenate(rows) if any_masked else np.concatenate(rows)
        flat = checks.real_array(checks.unmasked(joined, np.inf, "unary"), "unary")
    except (TypeError, ValueError) as error:
        raise ValueError(f"unary must hold a row of costs for each of at least one node: {error}") from None
    if flat.ndim != 1:
        raise ValueError("unary must hold a flat row of costs for each node. For images use MRF.grid")
    if counts.min() == 0:
        raise ValueError(f"unary row {counts.argmin()} is empty; a node needs at least one label")
    ends = np.cumsum(counts)
    absent = None
    if any_masked:
        absent = np.logical_and.reduceat(np.ma.getmaskarray(joined), ends - counts)
        flat[absent.repeat(counts)] = 0
    if not flat.min() > -np.inf:
        node = int(np.searchsorted(ends, checks.position(~(flat > -np.inf))[0], side="right"))
        checks.check_costs(flat[None, ends[node] - counts[node] : ends[node]], "unary", first_row=node)
    return Nodes(flat, counts, absent)

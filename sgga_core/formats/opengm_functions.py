"""OpenGM's function types: how each is stored in `indices` and `values`, and what it costs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sgga_core import checks, limits
from sgga_core.formats.arrays import groups, records, starts, to_costs
from sgga_core.formats.assembly import Assembly

EXPLICIT, SPARSE, ABSOLUTE, TRUNCATED_ABSOLUTE, SQUARED, TRUNCATED_SQUARED = range(16000, 16006)
POTTS, POTTS_N, CONSTANT, POTTS_G = 16006, 16007, 16008, 16011
POWERS = {ABSOLUTE: 1, TRUNCATED_ABSOLUTE: 1, SQUARED: 2, TRUNCATED_SQUARED: 2}
SUPPORTED = {
    EXPLICIT: "explicit",
    SPARSE: "sparse",
    ABSOLUTE: "absolute difference",
    TRUNCATED_ABSOLUTE: "truncated absolute difference",
    SQUARED: "squared difference",
    TRUNCATED_SQUARED: "truncated squared difference",
    POTTS: "Potts",
    POTTS_N: "PottsN",
    CONSTANT: "constant",
    POTTS_G: "PottsG",
}
UNSUPPORTED = {
    15995: "label cost",
    15996: "sum constraint",
    15997: "label-count limit",
    15998: "label order",
    15999: "linear constraint",
    16009: "fixed-size unary",
    16010: "dynamic unary",
    16033: "field of experts",
    16100: "Python callback",
    16165: "learnable Potts",
    16166: "learnable unary",
    16167: "learnable weighted sum",
}

ValueReader = Callable[[int], np.ndarray]  # reads `values`, which must have this length


@dataclass
class Functions:
    """All functions of one type. Function k has shapes[k], padded with -1, and begins at values[start[k]]."""

    kind: int
    shapes: np.ndarray
    values: np.ndarray
    start: np.ndarray

    def add_to(self, model: Assembly, scopes: np.ndarray, function: np.ndarray, entries: str) -> None:
        """Add the factors that apply these functions to these scopes."""
        start = self.start[function]
        if self.kind == EXPLICIT:
            model.add_tables(scopes, _costs(self.values, entries), start, "F")
        elif self.kind in POWERS:
            truncated = self.kind in (TRUNCATED_ABSOLUTE, TRUNCATED_SQUARED)
            truncation = self.values[start] if truncated else np.full(len(start), np.inf)
            weights = self.values[start + truncated]
            _add_distances(model, scopes, POWERS[self.kind], truncation, weights, entries)
        else:
            costs, pairs = _costs(self.values, entries), scopes[:, 1] >= 0
            model.constant += costs[start[~pairs]].sum()  # fewer than two labels always agree
            one, other = costs[start[pairs]], costs[start[pairs] + (self.kind != CONSTANT)]
            _add_potts(model, scopes[pairs], *((other, one) if self.kind == POTTS_G else (one, other)))


def parse(kind: int, count: int, indices: np.ndarray, read_values: ValueReader) -> Functions:
    if kind == SPARSE:
        return _expand_sparse(count, indices, read_values)
    if kind in POWERS or kind == POTTS:
        _check_length(indices, 2 * count)
        shapes = indices.reshape(count, 2)
    else:
        _, shapes, end = records(indices, count, 0, "function")
        _check_length(indices, end)
    limits.check(shapes.max(), limits.LABELS, "labels")
    if kind == EXPLICIT:
        sizes = np.abs(shapes).prod(axis=1)
    elif kind == POTTS_G:
        sizes = 1 + (shapes[:, 1] >= 0)
    else:
        sizes = np.full(count, 1 if kind in (ABSOLUTE, SQUARED, CONSTANT) else 2)
    return Functions(kind, shapes, read_values(int(sizes.sum())), starts(sizes))


def _check_length(indices: np.ndarray, expected: int) -> None:
    if len(indices) != expected:
        raise ValueError(f"indices holds {len(indices):,} numbers, but its functions need {expected:,}")


def _expand_sparse(count: int, indices: np.ndarray, read_values: ValueReader) -> Functions:
    shapes, keys, position = [], [], 0
    try:
        for function in range(count):
            order = int(indices[position])
            if order > 2:
                raise ValueError(f"function {function} has order {order}; only orders 0 to 2 are supported")
            shapes.append([*indices[position + 1 : position + 1 + order], -1, -1][:2])
            first_key = position + order + 2
            position = first_key + int(indices[first_key - 1])
            keys.append(indices[first_key:position])
    except IndexError:
        raise ValueError(f"truncated: function {len(keys)} of {count:,} is incomplete") from None
    _check_length(indices, position)
    limits.check(np.max(shapes), limits.LABELS, "labels")
    sizes, lengths = np.abs(shapes).prod(axis=1), np.array([1 + len(own) for own in keys])
    limits.check(sizes.sum(), limits.COSTS, "costs")
    values, defaults_at = read_values(int(lengths.sum())), starts(lengths)
    owner, key = np.repeat(np.arange(count), lengths - 1), np.concatenate(keys)
    if (bad := key >= sizes[owner]).any():
        raise ValueError(f"function {owner[bad][0]} has the key {key[bad][0]}, which is out of range")
    dense = np.repeat(values[defaults_at], sizes)
    dense[starts(sizes)[owner] + key] = np.delete(values, defaults_at)
    return Functions(EXPLICIT, np.array(shapes), dense, starts(sizes))


def _costs(values: np.ndarray, entries: str) -> np.ndarray:
    costs = to_costs(values, entries)
    checks.check_costs(costs, "values")
    return costs


def _distances(model: Assembly, scope: np.ndarray) -> np.ndarray:
    rows, columns = (int(size) for size in model.n_labels[scope])
    return np.abs(np.arange(rows, dtype=float)[:, None] - np.arange(columns))


def _alike(model: Assembly, edges: np.ndarray, *parameters: np.ndarray) -> list[np.ndarray]:
    """The groups of edges that need one table between them."""
    shapes = model.n_labels[edges]
    found = list(groups(*shapes.T, *parameters))
    model.reserve(int(shapes[[group[0] for group in found]].prod(axis=1).sum()))
    return found


def _add_potts(model: Assembly, edges: np.ndarray, equal: np.ndarray, unequal: np.ndarray) -> None:
    # The cost nearer to 0 becomes a constant: the other may be infinite, or large enough to swamp it.
    charges_equal = np.abs(equal) > np.abs(unequal)
    offset, charge = np.where(charges_equal, (unequal, equal), (equal, unequal))
    model.constant += offset.sum()
    weights = charge - np.nan_to_num(offset, posinf=0)
    for group in _alike(model, edges, charges_equal):
        table = (_distances(model, edges[group[0]]) == 0) == charges_equal[group[0]]
        model.add_edges(edges[group], table[None].astype(float), np.zeros_like(group), weights[group])


def _add_distances(
    model: Assembly, edges: np.ndarray, power: int, truncation: np.ndarray, weights: np.ndarray, entries: str
) -> None:
    # Only a cost is proportional to its weight. For other entries the weight goes into the table.
    ones = np.ones_like(weights)
    inside, outside = (ones, weights) if entries == "costs" else (weights, ones)
    for group in _alike(model, edges, truncation, inside):
        table = np.minimum(_distances(model, edges[group[0]]) ** power, truncation[group[0]])
        table = _costs(inside[group[0]] * table, entries)
        model.add_edges(edges[group], table[None], np.zeros_like(group), outside[group])

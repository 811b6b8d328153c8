"""OpenGM's function types: how each is stored in `indices` and `values`, and what it costs."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from sgga_core import checks, limits
from sgga_core.formats.arrays import (
    groups,
    lists_after,
    orders,
    pieces,
    records,
    starts,
    table_sizes,
    to_costs,
    unpadded,
)
from sgga_core.formats.assembly import Assembly, Shape

EXPLICIT = 16000
SPARSE = 16001
ABSOLUTE = 16002
TRUNCATED_ABSOLUTE = 16003
SQUARED = 16004
TRUNCATED_SQUARED = 16005
POTTS = 16006
POTTS_N = 16007
CONSTANT = 16008
POTTS_G = 16011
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
MAX_POTTS_G_ORDER = 11  # a pattern of equalities has a bit for each pair of variables, and must fit an int64


@dataclass
class Functions:
    """All functions of one type. Function k has the padded shapes[k], and begins at values[start[k]]."""

    kind: int
    shapes: np.ndarray
    values: np.ndarray
    start: np.ndarray

    def add_to(self, model: Assembly, factors: np.ndarray, function: np.ndarray, entries: str) -> None:
        """Give each of the factors the costs of its function."""
        start = self.start[function]
        if self.kind in POWERS:
            is_truncated = self.kind in (TRUNCATED_ABSOLUTE, TRUNCATED_SQUARED)
            truncation = self.values[start] if is_truncated else np.full(len(start), np.inf)
            weights = self.values[start + 1] if is_truncated else self.values[start]
            _add_distances(model, factors, POWERS[self.kind], truncation, weights, entries)
            return
        costs = _costs(self.values, entries)
        if self.kind == EXPLICIT:
            model.add_tables(factors, costs, start, "F")
            return

        order = orders(model.shapes[factors])
        model.add_constants(factors[order < 2], costs[start[order < 2]])  # fewer than two labels always agree
        if self.kind == POTTS_G:
            pairs = order == 2
            _add_potts(model, factors[pairs], equal=costs[start[pairs] + 1], unequal=costs[start[pairs]])
            _add_general_potts(model, factors[order > 2], costs, start[order > 2])
        else:
            equal_at = start[order >= 2]
            unequal_at = equal_at if self.kind == CONSTANT else equal_at + 1
            _add_potts(model, factors[order >= 2], costs[equal_at], costs[unequal_at])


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
        sizes = table_sizes(shapes, "values")
    elif kind == POTTS_G:
        order = orders(shapes)
        limits.check(order.max(), MAX_POTTS_G_ORDER, "variables of one function")
        sizes = np.array([len(_possible_patterns(d)) for d in range(order.max() + 1)])[order]
    else:
        sizes = np.full(count, 1 if kind in (ABSOLUTE, SQUARED, CONSTANT) else 2)
    return Functions(kind, shapes, read_values(int(sizes.sum())), starts(sizes))


def _check_length(indices: np.ndarray, expected: int) -> None:
    if len(indices) != expected:
        raise ValueError(f"indices holds {len(indices):,} numbers, but its functions need {expected:,}")


def _expand_sparse(count: int, indices: np.ndarray, read_values: ValueReader) -> Functions:
    """Each function's indices are its order, its shape, a count and that many keys.

    Its values are the default, and then one value for each key.
    """
    order_at = []
    keys = []
    position = 0
    for function in range(count):
        order = int(indices[position]) if position < len(indices) else 0
        limits.check(order, limits.ORDER, "variables of one function")
        first_key = position + order + 2
        if first_key > len(indices):
            raise ValueError(f"truncated: function {function} of {count:,} is incomplete")
        order_at.append(position)
        position = first_key + int(indices[first_key - 1])
        keys.append(indices[first_key:position])
    _check_length(indices, position)

    shapes = lists_after(indices, np.array(order_at), "function")
    limits.check(shapes.max(), limits.LABELS, "labels")
    sizes = table_sizes(shapes, "costs")
    n_keys = np.array([len(own) for own in keys])
    values = read_values(count + int(n_keys.sum()))
    default_at = starts(1 + n_keys)
    key = np.concatenate(keys)
    owner = np.repeat(np.arange(count), n_keys)
    if (bad := key >= sizes[owner]).any():
        raise ValueError(f"function {owner[bad][0]} has the key {key[bad][0]}, which is out of range")
    dense = np.repeat(values[default_at], sizes)
    dense[starts(sizes)[owner] + key] = np.delete(values, default_at)
    return Functions(EXPLICIT, shapes, dense, starts(sizes))


def _costs(values: np.ndarray, entries: str) -> np.ndarray:
    costs = to_costs(values, entries)
    checks.check_costs(costs, "values")
    return costs


def _alike(model: Assembly, factors: np.ndarray, *parameters: np.ndarray) -> list[tuple[Shape, np.ndarray]]:
    """The groups that need one table between them, each with that table's shape. The tables are reserved."""
    shapes = model.shapes[factors]
    found = list(groups(*shapes.T, *parameters))
    model.reserve(table_sizes(shapes[[group[0] for group in found]], "table entries").sum())
    return [(unpadded(shapes[group[0]]), group) for group in found]


def _add_distances(
    model: Assembly,
    factors: np.ndarray,
    power: int,
    truncation: np.ndarray,
    weights: np.ndarray,
    entries: str,
) -> None:
    """weight * min(|a - b| ** power, truncation) for the labels a and b."""
    # Only a cost is proportional to its weight. For other entries the weight goes into the table.
    in_table = np.ones_like(weights) if entries == "costs" else weights
    on_factor = weights if entries == "costs" else np.ones_like(weights)
    for shape, group in _alike(model, factors, truncation, in_table):
        one, other = np.indices(shape, np.float64, sparse=True)
        table = in_table[group[0]] * np.minimum(np.abs(one - other) ** power, truncation[group[0]])
        model.add_weighted(factors[group], _costs(table, entries), on_factor[group])


def _add_potts(model: Assembly, factors: np.ndarray, equal: np.ndarray, unequal: np.ndarray) -> None:
    """One cost if all the labels are equal, and another if not."""
    # The cost nearer to 0 becomes a constant: the other may be infinite, or large enough to swamp it.
    charges_equal = np.abs(equal) > np.abs(unequal)
    offset = np.where(charges_equal, unequal, equal)
    weights = np.where(charges_equal, equal, unequal) - np.nan_to_num(offset, posinf=0)
    model.constant += offset.sum()
    for shape, group in _alike(model, factors, charges_equal):
        are_equal = np.zeros(shape, bool)
        are_equal[(np.arange(min(shape)),) * len(shape)] = True
        is_charged = are_equal if charges_equal[group[0]] else ~are_equal
        model.add_weighted(factors[group], is_charged.astype(float), weights[group])


def _add_general_potts(model: Assembly, factors: np.ndarray, costs: np.ndarray, start: np.ndarray) -> None:
    """PottsG has a cost for each way in which labels can be equal, in ascending order of the pattern."""
    for shape, group in _alike(model, factors):
        possible = _possible_patterns(len(shape))
        patterns = _equality_patterns(np.indices(shape, sparse=True))
        ranks = np.searchsorted(possible, patterns).ravel()
        distinct, table_index = np.unique(start[group], return_inverse=True)
        limits.check(len(distinct) * len(ranks), limits.COSTS, "table entries")
        tables = pieces(costs, distinct, len(possible))[:, ranks]
        model.add_tables(factors[group], tables.ravel(), table_index * len(ranks), "C")


def _equality_patterns(labels: tuple[np.ndarray, ...]) -> np.ndarray:
    """Bit k says whether the k-th pair has equal labels. The pairs are (0, 1), (0, 2), (1, 2), (0, 3), ..."""
    patterns = np.zeros(np.broadcast_shapes((1,), *(each.shape for each in labels)), np.int64)
    bits = itertools.count()
    for later in range(len(labels)):
        for earlier in range(later):
            patterns |= (labels[earlier] == labels[later]).astype(np.int64) << next(bits)
    return patterns


@cache
def _possible_patterns(order: int) -> np.ndarray:
    """In ascending order: one for each partition of the variables into sets of equal labels."""
    partitions: list[tuple[int, ...]] = [()]
    for _ in range(order):  # the next variable joins one of the sets, or begins a new one
        partitions = [(*sets, own) for sets in partitions for own in range(max(sets, default=-1) + 2)]
    return np.sort(_equality_patterns(tuple(np.array(partitions).T)))

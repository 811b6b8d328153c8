"""Find the few tables behind a file's many: formats store no weights, so each edge may have its own copy."""

from typing import NamedTuple

import numpy as np

from sgga_core.formats.arrays import classes

TOLERANCE = 1e-13  # of each entry: room for the rounding of weight * table, and of exp and log
BLOCK = 2**16  # entries handled at once, which keeps the temporaries in cache


class Shared(NamedTuple):
    """Table k equals offsets[k] + weights[k] * tables[table_index[k]]."""

    tables: np.ndarray
    table_index: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray


def share(tables: np.ndarray) -> Shared:
    """Merge the rows of (k, entries) that are equal, or equal up to a factor and a constant."""
    first, copy_of = equal_rows(tables)
    tables = tables if len(first) == len(tables) else tables[first]
    with np.errstate(all="ignore"):  # a row that overflows fails the comparison, and stays as it is
        pool, index, weights, offsets = _proportional_rows(tables)
    return Shared(pool, index[copy_of], weights[copy_of], offsets[copy_of])


def _blocks(rows: np.ndarray) -> list[slice]:
    step = max(1, BLOCK // rows.shape[1])
    return [slice(start, start + step) for start in range(0, len(rows), step)]


def _fingerprints(rows: np.ndarray) -> np.ndarray:
    """Equal rows get equal numbers. Unequal ones may too, so callers compare the rows."""
    halves = np.ascontiguousarray(rows).view(np.uint32)
    return halves @ np.random.default_rng(0).integers(2**64, size=halves.shape[1], dtype=np.uint64)


def equal_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each class of equal rows, and each row's class."""
    first, class_of = classes(np.concatenate([_fingerprints(rows[block]) for block in _blocks(rows)]))
    candidate = first[class_of]
    is_equal = np.concatenate(
        [(rows[block] == rows[candidate[block]]).all(axis=1) for block in _blocks(rows)]
    )
    return classes(np.where(is_equal, candidate, np.arange(len(rows))))


def _patterns(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """rows = offset + scale * pattern, with the pattern's finite entries between -1 and 1."""
    each = np.arange(len(rows))
    # Subtracting the entry nearest to 0 cannot swamp another entry.
    offset = np.nan_to_num(rows[each, np.abs(rows).argmin(axis=1)], posinf=0)
    excess = rows - offset[:, None]
    scale = np.abs(excess).max(axis=1, where=np.isfinite(excess), initial=0)
    negative = (excess <= 0).all(axis=1)
    scale = np.where(negative, -scale, scale)
    return offset, scale, excess / np.where(scale == 0, 1, scale)[:, None] + 0.0  # -0.0 becomes 0.0


def _families(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Group the rows whose patterns seem equal.

    Returns the leading row of each family, and each row's family, offset and scale.
    """
    offsets = np.empty(len(rows))
    scales = np.empty(len(rows))
    fingerprints = np.empty(len(rows), np.uint64)
    for block in _blocks(rows):
        offsets[block], scales[block], patterns = _patterns(rows[block])
        fingerprints[block] = _fingerprints(patterns.astype(np.float32))
    # A flat table is any table with weight 0. So it joins some other family, which it must not lead.
    is_flat = (scales == 0) & np.isfinite(rows.max(axis=1))
    fingerprints[is_flat] = fingerprints[is_flat.argmin()]
    flat_last = np.argsort(is_flat, kind="stable")
    leaders, family = classes(fingerprints[flat_last])
    return flat_last[leaders], family[np.argsort(flat_last)], offsets, scales


def _proportional_rows(rows: np.ndarray) -> Shared:
    leaders, family, offsets, scales = _families(rows)

    # A family's table takes its smallest step as the unit, so that integer costs get integer weights.
    excess = rows[leaders] - offsets[leaders, None]
    step = np.abs(excess).min(axis=1, where=excess != 0, initial=np.inf)
    unit = np.copysign(np.where(np.isfinite(step), step, 1), scales[leaders])
    family_tables = excess / unit[:, None] + 0.0  # -0.0 becomes 0.0
    family_scales = (scales[leaders] / unit)[family]
    weights = np.where(family_scales == 0, 1, scales / family_scales)

    # A row takes its family's table only if that gives it back, and serves another row too.
    shares = np.empty(len(rows), bool)
    for block in _blocks(rows):
        rebuilt = offsets[block, None] + weights[block, None] * family_tables[family[block]]
        shares[block] = np.isclose(rebuilt, rows[block], rtol=TOLERANCE, atol=0).all(axis=1)
    shares &= np.bincount(family, shares)[family] > 1

    own_class = len(rows) + np.arange(len(rows))
    kept, table_index = classes(np.where(shares, leaders[family], own_class))
    pool = rows[kept]
    is_shared = shares[kept]
    pool[is_shared] = family_tables[family[kept[is_shared]]]
    return Shared(pool, table_index, np.where(shares, weights, 1), np.where(shares, offsets, 0))

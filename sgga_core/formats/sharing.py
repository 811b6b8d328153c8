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
    first, class_of = classes(np.concatenate([_fingerprints(rows[part]) for part in _blocks(rows)]))
    model = first[class_of]
    equal = np.concatenate([(rows[part] == rows[model[part]]).all(axis=1) for part in _blocks(rows)])
    return classes(np.where(equal, model, np.arange(len(rows))))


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


def _proportional_rows(rows: np.ndarray) -> Shared:
    count = len(rows)
    offsets, scales, prints = np.empty(count), np.empty(count), np.empty(count, np.uint64)
    for part in _blocks(rows):
        offsets[part], scales[part], pattern = _patterns(rows[part])
        prints[part] = _fingerprints(pattern.astype(np.float32))
    flat = (scales == 0) & np.isfinite(rows.max(axis=1))
    prints[flat] = prints[flat.argmin()]  # a flat table is any table with weight 0
    order = np.argsort(flat, kind="stable")
    first, family = classes(prints[order])
    first, family = order[first], family[np.argsort(order)]

    # A family's table takes its smallest step as the unit, so that integer costs get integer weights.
    excess = rows[first] - offsets[first, None]
    step = np.abs(excess).min(axis=1, where=excess != 0, initial=np.inf)
    unit = np.copysign(np.where(np.isfinite(step), step, 1), scales[first])
    bases, spans = excess / unit[:, None] + 0.0, (scales[first] / unit)[family]
    weights = np.where(spans == 0, 1, scales / spans)
    fits = np.empty(count, bool)
    for part in _blocks(rows):
        rebuilt = offsets[part, None] + weights[part, None] * bases[family[part]]
        fits[part] = np.isclose(rebuilt, rows[part], rtol=TOLERANCE, atol=0).all(axis=1)
    fits &= np.bincount(family, fits)[family] > 1

    kept, index = classes(np.where(fits, first[family], count + np.arange(count)))
    pool = rows[kept]
    pool[fits[kept]] = bases[family[kept[fits[kept]]]]
    return Shared(pool, index, np.where(fits, weights, 1), np.where(fits, offsets, 0))

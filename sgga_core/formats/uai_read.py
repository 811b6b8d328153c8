"""Read the UAI text format: a keyword, the label counts, the scopes, and a table for each scope."""

from typing import TextIO

import numpy as np

from sgga_core import checks, limits
from sgga_core.formats.arrays import TruncatedError, orders, records, starts, table_sizes, to_costs
from sgga_core.formats.assembly import assembly_for, check_label_counts, table_shapes
from sgga_core.formats.uai_dialects import Content, ordered_scopes
from sgga_core.formats.uai_numbers import Numbers, as_integers
from sgga_core.model.factor_graph import FactorGraph
from sgga_core.model.mrf import MRF


def read(file: TextIO, entries: str, dialect: str | None) -> MRF | FactorGraph:
    content = _read_content(Numbers(file), entries)
    assembly = assembly_for(content.n_labels, ordered_scopes(content, dialect))
    assembly.add_tables(np.arange(len(content.scopes)), content.costs, content.start, "C")
    return assembly.finish()


def _read_content(numbers: Numbers, entries: str) -> Content:
    n_nodes = int(numbers.take_counts(1, "the number of variables")[0])
    limits.check(n_nodes, limits.NODES, "nodes")
    n_labels = numbers.take_counts(n_nodes, "the label counts")
    check_label_counts(n_labels)
    n_factors = int(numbers.take_counts(1, "the number of factors")[0])
    limits.check(n_factors, limits.FACTORS, "factors")

    first_scope = numbers.position
    scopes = _read_scopes(numbers, n_factors)
    first_table = numbers.position
    sizes = table_sizes(table_shapes(n_labels, scopes), "table entries")
    costs, start = _read_tables(numbers, sizes, entries)
    return Content(
        numbers.keyword,
        n_labels,
        scopes,
        costs,
        start,
        scope_comments=_comments_at(numbers, first_scope + np.cumsum(1 + orders(scopes))),
        size_comments=_comments_at(numbers, first_table + start),
        has_indented_lines=numbers.has_indented_lines,
    )


def _read_scopes(numbers: Numbers, n_factors: int) -> np.ndarray:
    """As padded rows. Their length is not known beforehand, so this looks ever further ahead."""
    length = 3 * n_factors  # enough for a pairwise model
    while True:
        ahead = numbers.peek(length)
        try:
            scopes = records(as_integers(ahead), n_factors, 0, "factor")
        except TruncatedError:
            if len(ahead) < length:
                raise
            length *= 2
        else:
            numbers.take_counts(scopes.end, "the scopes")
            return scopes.lists


def _read_tables(numbers: Numbers, sizes: np.ndarray, entries: str) -> tuple[np.ndarray, np.ndarray]:
    """The rest of the file as costs, and where each table begins in them. Its size stands before it."""
    size_at = starts(1 + sizes)
    length = len(sizes) + int(sizes.sum())
    ahead = numbers.peek(length)
    declared = ahead[size_at[size_at < len(ahead)]]
    if (bad := declared != sizes[: len(declared)]).any():
        factor = bad.argmax()
        raise ValueError(
            f"table {factor} declares {declared[factor]:g} entries, but its variables need {sizes[factor]}"
        )
    tables = numbers.take(length, f"the tables, at number {len(declared)} of {len(sizes):,}")
    if len(left := numbers.peek(1)):
        raise ValueError(
            f"numbers remain after the last of {len(sizes):,} tables, from {left[0]:g} on: is a count wrong?"
        )

    costs = to_costs(tables, entries)
    if (bad := ~(costs > -np.inf)).any():
        factor = np.searchsorted(size_at, checks.position(bad)[0]) - 1
        found = "NaN" if np.isnan(costs[bad][0]) else f"{tables[bad][0]}, a cost of minus infinity"
        raise ValueError(f"table {factor} holds {found}")
    return costs, size_at + 1


def _comments_at(numbers: Numbers, positions: np.ndarray) -> dict[int, str]:
    """By factor, the comments that stand at each factor's position."""
    factors = np.flatnonzero(np.isin(positions, list(numbers.comments)))
    return {factor: numbers.comments[positions[factor]] for factor in factors.tolist()}

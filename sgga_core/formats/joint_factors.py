"""For writers: a model's edges, or its factors of two or more nodes, with each distinct table once."""

from collections.abc import Iterator

import numpy as np

from sgga_core.formats.arrays import classes
from sgga_core.model.factor_graph import FactorGraph
from sgga_core.model.mrf import MRF


def distinct_tables(model: MRF | FactorGraph) -> tuple[np.ndarray, np.ndarray]:
    """One factor as an example of each distinct weighted table, and which example each factor equals."""
    if isinstance(model, MRF):
        return classes(model.weights, *model.n_labels[model.edges].T, model.table_index)
    return classes(model.table_index)


def table_of(model: MRF | FactorGraph, factor: int) -> np.ndarray:
    return model.edge_table(factor) if isinstance(model, MRF) else model.factor(factor)[1]


def scopes_of(model: MRF | FactorGraph) -> Iterator[list[int]]:
    nodes = model.factor_terms.nodes.tolist()
    first_slot = model.factor_terms.first_slot.tolist()
    return (nodes[first:end] for first, end in zip(first_slot, first_slot[1:], strict=False))


def count(model: MRF | FactorGraph) -> int:
    return len(model.table_index)


def count_entries(model: MRF | FactorGraph) -> int:
    """Of all these factors together, if none shared its table."""
    terms = model.factor_terms
    counts = model.n_labels[terms.nodes].astype(np.int64)
    return int(np.multiply.reduceat(counts, terms.first_slot[:-1]).sum())

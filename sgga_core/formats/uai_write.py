"""Write the UAI text format: probabilities (.uai) or their logarithms (.LG)."""

import math
from typing import TextIO

import numpy as np

from sgga_core import limits
from sgga_core.formats.arrays import FORBIDDEN_LOG
from sgga_core.formats.assembly import distinct_tables
from sgga_core.model.mrf import MRF

MAX_EXPONENT = 700  # exp(-cost) is a full-precision float64 up to here
MIN_SCALE = 1e-8  # exp(-cost) rounds a cost by 1e-16, however small it is
MAX_CONSTANT_FACTORS = 100_000


def write(mrf: MRF, file: TextIO, logarithms: bool) -> None:
    _check_shape_survives(mrf)
    n_costs = mrf.n_labels.sum() + mrf.n_labels[mrf.edges].prod(axis=1, dtype=np.int64).sum()
    limits.check(n_costs, limits.COSTS, "table entries (UAI repeats the table for every edge; .h5 does not)")
    examples, which = distinct_tables(mrf)
    unaries = np.split(mrf.costs, mrf.first_cost[1:-1])
    tables = [mrf.edge_table(edge) for edge in examples]
    constants = [np.array([mrf.constant])] if mrf.constant else []
    if not logarithms:
        (unaries, node_shifts), (tables, edge_shifts) = _in_range(unaries), _in_range(tables)
        constants = _split(mrf.constant + node_shifts.sum() + edge_shifts[which].sum())

    def text(costs: np.ndarray) -> str:
        entries = _logarithms(costs) if logarithms else np.exp(-costs)
        return f"\n{costs.size}\n{' '.join(map(repr, entries.ravel().tolist()))}\n"

    file.write(f"MARKOV\n{mrf.n_nodes}\n{' '.join(map(str, mrf.n_labels.tolist()))}\n")
    file.write(f"{mrf.n_nodes + mrf.n_edges + len(constants)}\n")
    file.writelines(f"1 {node}\n" for node in range(mrf.n_nodes))
    file.writelines(f"2 {one} {other}\n" for one, other in mrf.edges.tolist())
    file.write("0\n" * len(constants))
    file.writelines(map(text, unaries))
    texts = [text(table) for table in tables]
    file.writelines(texts[table] for table in which)
    file.writelines(map(text, constants))


def _check_shape_survives(mrf: MRF) -> None:
    if len(mrf.shape) == 1:
        return
    lattice = mrf.reshaped([mrf.n_nodes]).lattice
    if lattice is None or lattice.shape != mrf.shape:
        raise ValueError(
            f"UAI stores no shape, and the edges do not reveal {mrf.shape}; "
            "use .h5, or drop the shape with mrf.reshaped([mrf.n_nodes]) or --flat"
        )


def _logarithms(costs: np.ndarray) -> np.ndarray:
    if (huge := np.isfinite(costs) & (-costs <= FORBIDDEN_LOG)).any():
        raise ValueError(f"in a .LG file the cost {costs[huge][0]:g} would mean infinity; use .h5")
    return np.maximum(0 - costs, FORBIDDEN_LOG)


def _in_range(tables: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """The tables, each lowered by its least cost if exp(-cost) needs that, and those shifts."""
    shifted, shifts, scale = list(tables), np.zeros(len(tables)), 0.0
    for t, table in enumerate(tables):
        finite = table[table < np.inf]
        size = np.abs(finite).max(initial=0)
        scale = max(scale, size)
        if size > MAX_EXPONENT:
            if finite.max() - finite.min() > MAX_EXPONENT:
                raise ValueError(
                    f"costs from {finite.min():g} to {finite.max():g} in one table are too far apart for "
                    "probabilities, which would round to 0; use .LG or .h5"
                )
            shifted[t], shifts[t] = table - finite.min(), finite.min()
    if 0 < scale < MIN_SCALE:
        raise ValueError(f"costs of {scale:g} and less are lost in probabilities so near 1; use .LG or .h5")
    return shifted, shifts


def _split(constant: float) -> list[np.ndarray]:
    """Factors without variables that add up to the constant, each small enough for exp."""
    if constant == np.inf:
        return [np.array([constant])]
    count = math.ceil(abs(constant) / MAX_EXPONENT)
    if count > MAX_CONSTANT_FACTORS:
        raise ValueError(
            f"the energy's constant part, {constant:g}, is too large for probabilities; use .LG or .h5"
        )
    return [np.array([constant / count]) for _ in range(count)]

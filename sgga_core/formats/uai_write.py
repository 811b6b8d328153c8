"""Write the UAI text format: probabilities (.uai) or their logarithms (.LG)."""

import math
from typing import TextIO

import numpy as np

from sgga_core import limits
from sgga_core.formats import joint_factors
from sgga_core.formats.arrays import FORBIDDEN_LOG
from sgga_core.model.factor_graph import FactorGraph
from sgga_core.model.mrf import MRF

MAX_EXPONENT = 700  # exp(-cost) is a full-precision float64 up to here
MIN_SCALE = 1e-8  # exp(-cost) rounds a cost by 1e-16, however small it is
MAX_CONSTANT_FACTORS = 100_000


def write(model: MRF | FactorGraph, file: TextIO, logarithms: bool) -> None:
    """A factor for each node, then those of several nodes, then the constant as factors of none."""
    _check_shape_survives(model)
    n_entries = len(model.costs) + joint_factors.count_entries(model)
    limits.check(n_entries, limits.COSTS, "table entries (UAI repeats a shared table; .h5 does not)")
    examples, example_of = joint_factors.distinct_tables(model)
    unaries = np.split(model.costs, model.first_cost[1:-1])
    tables = [joint_factors.table_of(model, factor) for factor in examples]
    constants = [np.array([model.constant])] if model.constant else []
    if not logarithms:
        unaries, unary_shifts = _in_range(unaries)
        tables, table_shifts = _in_range(tables)
        constants = _split(model.constant + unary_shifts.sum() + table_shifts[example_of].sum())

    def as_text(costs: np.ndarray) -> str:
        entries = _logarithms(costs) if logarithms else np.exp(-costs)
        return f"\n{costs.size}\n{_line(entries.ravel().tolist())}"

    file.write(f"MARKOV\n{model.n_nodes}\n{_line(model.n_labels.tolist())}")
    file.write(f"{model.n_nodes + joint_factors.count(model) + len(constants)}\n")
    file.writelines(f"1 {node}\n" for node in range(model.n_nodes))
    file.writelines(f"{len(scope)} {_line(scope)}" for scope in joint_factors.scopes_of(model))
    file.write("0\n" * len(constants))
    file.writelines(map(as_text, unaries))
    texts = [as_text(table) for table in tables]
    file.writelines(texts[example] for example in example_of)
    file.writelines(map(as_text, constants))


def _line(numbers: list[int] | list[float]) -> str:
    return " ".join(map(repr, numbers)) + "\n"


def _check_shape_survives(model: MRF | FactorGraph) -> None:
    if len(model.shape) == 1:
        return
    lattice = model.reshaped([model.n_nodes]).lattice if isinstance(model, MRF) else None
    if lattice is None or lattice.shape != model.shape:
        raise ValueError(
            f"UAI stores no shape, and the factors do not reveal {model.shape}; "
            "use .h5, or drop the shape with model.reshaped([model.n_nodes]) or --flat"
        )


def _logarithms(costs: np.ndarray) -> np.ndarray:
    if (huge := np.isfinite(costs) & (-costs <= FORBIDDEN_LOG)).any():
        raise ValueError(f"in a .LG file the cost {costs[huge][0]:g} would mean infinity; use .h5")
    return np.maximum(0 - costs, FORBIDDEN_LOG)


def _in_range(tables: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """The tables, each lowered by its least cost if exp(-cost) needs that, and those shifts."""
    shifted = list(tables)
    shifts = np.zeros(len(tables))
    scale = 0.0
    for number, table in enumerate(tables):
        finite = table[table < np.inf]
        size = np.abs(finite).max(initial=0)
        scale = max(scale, size)
        if size > MAX_EXPONENT:
            if finite.max() - finite.min() > MAX_EXPONENT:
                raise ValueError(
                    f"costs from {finite.min():g} to {finite.max():g} in one table are too far apart for "
                    "probabilities, which would round to 0; use .LG or .h5"
                )
            shifts[number] = finite.min()
            shifted[number] = table - shifts[number]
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

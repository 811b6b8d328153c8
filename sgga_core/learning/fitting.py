"""`learn`: check a user's arguments, choose each weight's unit and sign, and run a method."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.driver.progress import progress_bar
from sgga_core.learning.likelihood import maximise_likelihood
from sgga_core.learning.margin import maximise_margin
from sgga_core.learning.problem import Fit, Problem, checked_examples
from sgga_core.learning.sums import Sum, checked_weights
from sgga_core.model.base import Model
from sgga_core.model.mrf import MRF

METHODS: dict[str, Callable[[Problem, float], Fit]] = {
    "margin": maximise_margin,
    "likelihood": maximise_likelihood,
}
TOLERANCES = {"margin": 1e-4, "likelihood": 1e-9}  # of the objective. Less would take more passes
# A term with infinite costs keeps this much weight, in units of its typical cost: 0 would remove them.
LEAST_WEIGHT = 1e-6
ROUNDING = 1e-9  # of a table's largest entry: an edge that attracts or repels by less does neither


def learn(
    examples: Iterable[tuple[Sequence[Model], ArrayLike]],
    method: str = "margin",
    *,
    regularisation: float = 0.01,
    keep_submodular: bool = True,
    init: ArrayLike | None = None,
    iterations: int = 200,
    tolerance: float | None = None,
    options: Mapping[str, Any] | None = None,
    progress: bool | None = None,
) -> np.ndarray:
    """Fit a weight to each term, such that `combine(terms, weights)` favours each example's truth.

    Parameters
    ----------
    examples : pairs (terms, truth)
        All have as many terms, in the same order. A truth is a labeling, in which -1 is unknown.
    method : str
        "margin" aims at few wrong labels from `solve`, and "likelihood" at the right `marginals`.
    regularisation : float
        To the sum of the examples' losses, each term adds half of this times
        (its weight * its typical cost)^2. That keeps the weights finite.
    keep_submodular : bool
        Give a term whose edges all attract, or all repel, only the sign with which they attract.
    init : array, optional
        The weights to start from; by default those that make each term's typical cost 1.
    iterations : int
        The most passes over the examples.
    tolerance : float, optional
        Stop when a pass promises, or gains, less than this share of the objective.
    options : dict, optional
        For `solve` or `marginals`, such as {"method": "expansion"}.
    progress : bool, optional
        Show a bar once the run has taken two seconds; by default on a terminal and in JupyterLab.

    Returns
    -------
    array
        A weight for each term.

    Examples
    --------
    >>> import sgga_core as sg
    >>> data = sg.MRF([[0, 2], [1, 0], [0, 2]], [], sg.potts(2))  # alone, it gets the middle node wrong
    >>> smoothness = sg.MRF([[0, 0], [0, 0], [0, 0]], [(0, 1), (1, 2)], sg.potts(2))
    >>> weights = sg.learn([([data, smoothness], [0, 0, 0])])
    >>> sg.solve(sg.combine([data, smoothness], weights)).labels.tolist()
    [0, 0, 0]
    """
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    regularisation = checks.number(regularisation, "regularisation", 0, np.finfo(float).max)
    iterations = checks.count(iterations, "iterations")
    tolerance = TOLERANCES[method] if tolerance is None else checks.number(tolerance, "tolerance", 0, 1)
    if options is not None and not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict, such as {{'method': 'auto'}}, not {options!r}")
    checked = checked_examples(examples)

    energies = list(dict.fromkeys(example.energy for example in checked))
    scales = typical_costs(energies)
    lower, upper = _bounds(energies, keep_submodular)
    if init is None:
        start = np.where(upper > 0, 1.0, -1.0)
    else:
        start = (checked_weights(init, len(scales), "init") * scales).clip(lower, upper)

    with progress_bar(progress, desc=method, unit="pass") as bar:

        def report(objective: float) -> None:
            bar.set_postfix_str(f"objective {objective:,.8g}", refresh=False)
            bar.update()

        given = dict(options or {})
        problem = Problem(checked, scales, lower, upper, start, regularisation, iterations, given, report)
        fit = METHODS[method](problem, tolerance)
    if fit.doubt:
        warnings.warn(f"these weights may not be the best: {fit.doubt}", RuntimeWarning, stacklevel=2)
    return fit.x / scales


def typical_costs(energies: Sequence[Sum]) -> np.ndarray:
    """For each term, the mean range of the finite costs of a node or a factor, among those that vary."""
    scales = []
    for terms in zip(*(energy.terms for energy in energies), strict=True):
        ranges = np.concatenate([_ranges(term) for term in terms])
        scales.append(ranges.mean() if len(ranges) else 1.0)
    return np.array(scales)


def _ranges(term: Model) -> np.ndarray:
    greatest = np.maximum.reduceat(np.where(term.costs < np.inf, term.costs, -np.inf), term.first_cost[:-1])
    least_of_factors, greatest_of_factors = term.analysis.factor_ranges(slice(None))
    ranges = np.concatenate([greatest - term.least_costs, greatest_of_factors - least_of_factors])
    return ranges[ranges > 0]


def _bounds(energies: Sequence[Sum], keep_submodular: bool) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest value of each weight, in units of its term's typical cost."""
    n_terms = len(energies[0].terms)
    lower = np.full(n_terms, -np.inf)
    upper = np.full(n_terms, np.inf)
    for k in range(n_terms):
        terms = [energy.terms[k] for energy in energies]
        if any(energy.forbids[k] for energy in energies):
            lower[k] = LEAST_WEIGHT
        elif keep_submodular:
            signs = {sign for term in terms if isinstance(term, MRF) for sign in _attractions(term)}
            if signs == {1}:
                lower[k] = 0
            if signs == {-1}:
                upper[k] = 0
    return lower, upper


def _attractions(term: MRF) -> set[int]:
    """1 if an edge attracts, and -1 if one repels, between some labels a and b.

    It attracts if cost(a, b) + cost(b, a) > cost(a, a) + cost(b, b). A cut needs that no edge repels.
    """
    signs: set[int] = set()
    for sign in (1, -1):
        for number in np.flatnonzero(np.bincount(term.table_index[sign * term.weights > 0])).tolist():
            size = term.tables.shapes[number].min()
            table = sign * term.tables[number][:size, :size]
            attraction = table + table.T - np.add.outer(table.diagonal(), table.diagonal())
            signs.update(np.sign(attraction[np.abs(attraction) > ROUNDING * np.abs(table).max()]).tolist())
    return signs

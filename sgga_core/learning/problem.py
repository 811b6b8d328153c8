"""What both ways of learning are given."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from sgga_core import checks
from sgga_core.learning.sums import Sum, sum_of
from sgga_core.model.base import Labels

UNKNOWN = -1  # in a truth


class Example(NamedTuple):
    energy: Sum  # examples that were given the same terms share one
    truth: Labels
    features: np.ndarray | None  # of the truth, if all its labels are known


class Problem(NamedTuple):
    """Minimise the sum of the examples' losses + regularisation * |x|^2 / 2, for x from `lower` to `upper`.

    The weights are x / scales. In x, a step of 1 changes a typical cost by 1, whatever a term's units.
    """

    examples: list[Example]
    scales: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    start: np.ndarray
    regularisation: float
    iterations: int
    options: dict[str, Any]  # of `solve` or `marginals`
    report: Callable[[float], None]  # is told the objective after each pass over the examples


class Fit(NamedTuple):
    x: np.ndarray
    doubt: str  # why x may not be the minimum, or ""


@contextmanager
def naming_example(number: int) -> Iterator[None]:
    """Within this, an error says which example caused it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"example {number}: {error}") from None


def checked_examples(examples: Any) -> list[Example]:
    if not np.iterable(examples) or not (examples := list(examples)):
        raise ValueError("examples must be a list of at least one pair (terms, truth)")
    sums: dict[tuple[int, ...], Sum] = {}  # by the ids of the terms, which each sum keeps alive
    checked: list[Example] = []
    for number, example in enumerate(examples):
        with naming_example(number):
            if not isinstance(example, tuple | list) or len(example) != 2 or not np.iterable(example[0]):
                raise ValueError("expected a pair (terms, truth), in which terms is a list of models")
            terms = list(example[0])
            key = tuple(map(id, terms))
            if key not in sums:
                sums[key] = sum_of(terms)
            if checked and len(terms) != (expected := len(checked[0].energy.terms)):
                raise ValueError(f"it has {len(terms)} terms, but example 0 has {expected}")
            checked.append(_with_truth(sums[key], example[1]))
    if all((example.truth == UNKNOWN).all() for example in checked):
        raise ValueError(
            "every label of every truth is -1, which means unknown, so there is nothing to learn"
        )
    return checked


def _with_truth(energy: Sum, truth: Any) -> Example:
    given = checks.integers(checks.unmasked(truth, UNKNOWN, "truth"), "truth")
    is_unknown = given == UNKNOWN
    labels = energy.terms[0].reshaped(energy.shape).flat_labels(np.where(is_unknown, 0, given), "truth")
    if is_unknown.any():
        labels[is_unknown.ravel()] = UNKNOWN
        return Example(energy, labels, None)
    features = energy.features(labels)
    if np.isinf(features).any():
        raise ValueError(f"term {features.argmax()} forbids the truth: its energy is infinite")
    return Example(energy, labels, features)

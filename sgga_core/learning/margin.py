"""The structured support vector machine, by cutting planes (Tsochantaridis et al. 2005).

An example's loss is the *hinge*: the greatest, over all labelings y, of

    wrong labels in y + E(truth) - E(y).

It is never below the number of wrong labels in the labeling of least energy. Each y gives a plane in the
weights, and the hinge is the highest plane. The y that gives it, the *rival*, is found by `solve`, once each
wrong label costs 1 less. The rivals found so far make a model of the objective that is nowhere too high.
Each pass minimises that model near the best weights, and finds the rivals there.

Unknown labels are never wrong, and the truth takes the cheapest values for them (Yu and Joachims 2009). The
objective is then no longer convex, and the minimum found is a local one.
"""

import warnings
from typing import Any

import numpy as np
import scipy  # its subpackages load at first use

from sgga_core import solving
from sgga_core.learning.problem import UNKNOWN, Example, Fit, Problem, naming_example
from sgga_core.model.base import Labels, Model

# The trust region: a pass moves each entry of x by at most this share of the largest entry, or of 1 if that
# is more. More would reach far weights sooner, but waste passes where the model knows nothing yet.
WIDEST = 0.5
SHRINK = 0.7  # the region's factor after a pass that gained nothing. Less would be slow to widen again
# Where the penalty's parabolas get tangents, in radii from the centre. They crowd near it, so the model grows
# exact as the steps grow short.
TANGENTS = np.outer([-1, 1], 0.5 ** np.arange(12)).ravel()
ROUNDING = 1e-6  # of a linear program's minimum


def maximise_margin(problem: Problem, tolerance: float) -> Fit:
    rivals = Rivals(problem)
    best = problem.start
    best_truths = rivals.search(best)
    trust = WIDEST
    for _ in range(problem.iterations):
        objective = rivals.objective(best, best_truths)
        problem.report(objective)
        good_enough = (1 - tolerance) * objective - ROUNDING
        trial, bound = _minimise_model(rivals, best, best_truths, trust)
        if bound >= good_enough:  # only the widest region can show that nothing is left to gain
            trial, bound = _minimise_model(rivals, best, best_truths, WIDEST)
        if bound >= good_enough:
            return Fit(best, "")

        truths = rivals.search(trial)
        # An inexact solver may only now have found a stronger rival for the best weights, so ask again.
        if rivals.objective(trial, truths) < rivals.objective(best, best_truths):
            best = trial
            best_truths = truths
            trust = min(trust / SHRINK, WIDEST)
        else:
            trust *= SHRINK
    return Fit(best, f"learning had not converged after {problem.iterations} iterations")


class Rivals:
    """The rivals found so far. Features are divided by their scales, so an energy is features @ x."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        n_examples = len(problem.examples)
        self.features = np.empty((n_examples, 0, len(problem.scales)))  # [example, rival, term]
        self.wrong = np.empty((n_examples, 0))  # [example, rival]: how many labels

    def search(self, x: np.ndarray) -> np.ndarray:
        """Add each example's rival at x. Returns the features of the truths, as they are completed at x."""
        problem = self.problem
        truths = []
        features = []
        wrong = []
        for number, example in enumerate(problem.examples):
            with naming_example(number):
                model = example.energy.model(x / problem.scales)
                truths.append(_completed_truth(model, example, problem.options))
                rival = _solved(_with_wrong_labels_cheaper(model, example.truth), problem.options)
            # The truth is a rival too, which keeps the hinge from falling below 0.
            features.append([example.energy.features(rival), truths[-1]])
            wrong.append([np.count_nonzero((rival != example.truth) & (example.truth != UNKNOWN)), 0])
        self.features = np.concatenate([self.features, features / problem.scales], axis=1)
        self.wrong = np.concatenate([self.wrong, wrong], axis=1)
        return np.array(truths) / problem.scales

    def objective(self, x: np.ndarray, truths: np.ndarray) -> float:
        """The model's value at x. It is the objective itself where the rivals were found."""
        hinges = (self.wrong + (truths[:, None] - self.features) @ x).max(axis=1)
        return hinges.sum() + self.problem.regularisation * x @ x / 2


def _with_wrong_labels_cheaper(model: Model, truth: Labels) -> Model:
    """By 1. It comes to the same if each right label is dearer."""
    known = np.flatnonzero(truth != UNKNOWN)
    costs = model.costs.copy()
    costs[model.first_cost[known] + truth[known]] += 1
    return model.replaced(costs=costs)


def _completed_truth(model: Model, example: Example, options: dict[str, Any]) -> np.ndarray:
    """The features of the cheapest labeling that agrees with the truth."""
    if example.features is not None:
        return example.features
    return example.energy.features(_solved(model.fixed(example.truth), options))


def _solved(model: Model, options: dict[str, Any]) -> Labels:
    options = {"progress": False} | options
    with warnings.catch_warnings():  # it becomes an error below
        warnings.filterwarnings("ignore", ".* no labeling of finite energy")
        result = solving.solve(model, **options)
    if result.stopped == "interrupted":
        raise KeyboardInterrupt
    if not result.feasible:
        raise ValueError("no labeling of finite energy was found. Do the terms forbid the truth?")
    return model.flat_labels(result.labels)


def _minimise_model(
    rivals: Rivals, centre: np.ndarray, truths: np.ndarray, trust: float
) -> tuple[np.ndarray, float]:
    """The x near `centre` at which the rivals' model is least, and a lower bound on the objective there.

    Each example's hinge is the highest of its planes. So is each weight's penalty, once its parabola is
    replaced by tangents. With a *slack* for each, that lies on or above its planes, this is a linear program.
    """
    problem = rivals.problem
    n_examples, n_rivals, n_terms = rivals.features.shape
    radius = trust * max(1, np.abs(centre).max())

    # Each plane is a row of the constraints: slope @ x - its slack <= -height.
    slopes = (truths[:, None] - rivals.features).reshape(-1, n_terms)
    slack_of_rival = np.repeat(np.arange(n_examples), n_rivals)
    points = (centre[:, None] + radius * TANGENTS).ravel()
    term_of_point = np.repeat(np.arange(n_terms), len(TANGENTS))
    tangents = _one_in_each_row(problem.regularisation * points, term_of_point)
    slacks = np.concatenate([slack_of_rival, n_examples + term_of_point])
    heights = np.concatenate([rivals.wrong.ravel(), -problem.regularisation * points**2 / 2])
    of_x = scipy.sparse.vstack([scipy.sparse.coo_array(slopes), tangents])
    of_slacks = _one_in_each_row(-np.ones(len(slacks)), slacks)

    lower = np.maximum(problem.lower, centre - radius)
    upper = np.minimum(problem.upper, centre + radius)
    n_slacks = n_examples + n_terms
    found = scipy.optimize.linprog(
        np.concatenate([np.zeros(n_terms), np.ones(n_slacks)]),
        A_ub=scipy.sparse.hstack([of_x, of_slacks]),
        b_ub=-heights,
        bounds=[*zip(lower, upper, strict=True)] + [(0, None)] * n_slacks,
    )
    if not found.success:
        raise RuntimeError(f"the linear program of the margin method was not solved: {found.message}")
    return found.x[:n_terms].clip(lower, upper), found.fun


def _one_in_each_row(values: np.ndarray, columns: np.ndarray) -> "scipy.sparse.coo_array":
    return scipy.sparse.coo_array((values, (np.arange(len(values)), columns)))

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

# A pass moves each entry of x by at most this share of the largest entry, or of 1 if that is more. More would
# reach far weights sooner, but waste passes where the model knows nothing yet.
TRUST = 0.5
MODEL_ACCURACY = 0.1  # of the tolerance, to which the model is minimised
MOST_PLANES = 200  # in one minimisation of the model. More would be closer with many weights, and slower


def maximise_margin(problem: Problem, tolerance: float) -> Fit:
    rivals = Rivals(problem)
    best = problem.start
    best_truths = rivals.search(best)
    for _ in range(problem.iterations):
        objective = rivals.objective(best, best_truths)
        problem.report(objective)
        least_gain = tolerance * objective
        trial = _minimise_model(rivals, best, best_truths, MODEL_ACCURACY * least_gain)
        if objective - rivals.objective(trial, best_truths) <= least_gain:
            return Fit(best, "")
        truths = rivals.search(trial)
        # An inexact solver may only now have found a stronger rival for the best weights, so ask again.
        if rivals.objective(trial, truths) < rivals.objective(best, best_truths):
            best = trial
            best_truths = truths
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

    def plane(self, x: np.ndarray, truths: np.ndarray) -> tuple[np.ndarray, float]:
        """The sum of each example's highest plane at x: its slope, and its height at 0."""
        slopes = truths[:, None] - self.features
        strongest = np.arange(len(truths)), (self.wrong + slopes @ x).argmax(axis=1)
        return slopes[strongest].sum(axis=0), self.wrong[strongest].sum()

    def objective(self, x: np.ndarray, truths: np.ndarray) -> float:
        """The model's value at x. It is the objective itself where the rivals were found."""
        slope, height = self.plane(x, truths)
        return height + slope @ x + self.problem.regularisation * x @ x / 2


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


def _minimise_model(rivals: Rivals, centre: np.ndarray, truths: np.ndarray, accuracy: float) -> np.ndarray:
    """The x near `centre` at which the rivals' model is least, to within `accuracy`.

    This is the method of cutting planes once more, on the sum over the examples (Joachims, Finley and Yu
    2009). So the quadratic programs stay small, however many examples there are.
    """
    problem = rivals.problem
    radius = TRUST * max(1, np.abs(centre).max())
    lower = np.maximum(problem.lower, centre - radius)
    upper = np.minimum(problem.upper, centre + radius)
    best = centre
    x = centre
    slopes = np.empty((0, len(x)))
    heights = np.empty(0)
    for _ in range(MOST_PLANES):
        slope, height = rivals.plane(x, truths)
        slopes = np.vstack([slopes, slope])
        heights = np.append(heights, height)
        x = _minimise_highest_plane(slopes, heights, problem.regularisation, best, lower, upper)
        if rivals.objective(x, truths) < rivals.objective(best, truths):
            best = x
        bound = (heights + slopes @ x).max() + problem.regularisation * x @ x / 2
        if rivals.objective(best, truths) - bound <= accuracy:
            break
    return best


def _minimise_highest_plane(
    slopes: np.ndarray,
    heights: np.ndarray,
    regularisation: float,
    start: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
) -> np.ndarray:
    """The quadratic program: minimise t + regularisation * |x|^2 / 2, with t on or above every plane."""
    highest = (heights + slopes @ start).max()
    unit = highest + regularisation * start @ start / 2 or 1.0  # SLSQP expects an objective of about 1
    above = np.column_stack([-slopes / unit, np.ones(len(slopes))])

    def objective(variables: np.ndarray) -> tuple[float, np.ndarray]:
        x = variables[:-1]
        pull = regularisation / unit * x
        return variables[-1] + pull @ x / 2, np.append(pull, 1)

    found = scipy.optimize.minimize(
        objective,
        np.append(start, highest / unit),
        jac=True,
        method="SLSQP",
        bounds=scipy.optimize.Bounds(np.append(lower, -np.inf), np.append(upper, np.inf)),
        constraints=scipy.optimize.LinearConstraint(above, lb=heights / unit),
        options={"ftol": 1e-12, "maxiter": 500},
    )
    return found.x[:-1].clip(lower, upper)

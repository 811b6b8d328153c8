"""Maximum likelihood under P(x) = exp(-E(x)) / Z.

An example's loss is -log P(truth) = E(truth) + log Z. Its gradient is the truth's features less their mean
under P. If some labels are unknown, the probability of the known ones is Z' / Z, where Z' belongs to the
model with those labels fixed. The loss is then log Z - log Z', and both parts of the gradient are means.
"""

import warnings
from collections import Counter
from typing import Any

import numpy as np
import scipy  # its subpackages load at first use

from sgga_core.inference import marginals
from sgga_core.learning.problem import Fit, Problem, naming_example
from sgga_core.learning.sums import Sum
from sgga_core.model.base import Model
from sgga_core.model.mrf import MRF

# A fit is doubted if a feature's mean under the model misses the truths' by more than so many typical costs
# for each node. Less would also warn of the small errors that estimated marginals always have.
MISMATCH = 0.01
LINE_SEARCH = 8  # the most passes along one direction. More would be wasted on the noise of sampled marginals


def maximise_likelihood(problem: Problem, tolerance: float) -> Fit:
    objective = Objective(problem)
    found = scipy.optimize.minimize(
        objective,
        problem.start,
        jac=True,
        method="L-BFGS-B",
        bounds=scipy.optimize.Bounds(problem.lower, problem.upper),
        options={"maxfun": problem.iterations, "ftol": tolerance, "gtol": 0, "maxls": LINE_SEARCH},
    )
    if found.status == 1:
        return Fit(found.x, f"learning had not converged after {problem.iterations} iterations")
    slope = found.x - (found.x - found.jac / objective.n_nodes).clip(problem.lower, problem.upper)
    if (objective.estimated or not found.success) and np.abs(slope).max() > MISMATCH:
        return Fit(found.x, "the marginals were too rough to follow. The method 'margin' needs none")
    return Fit(found.x, "")


class Objective:
    """The regularised loss at x, and its gradient."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.n_nodes = sum(len(example.truth) for example in problem.examples)
        self.uses = Counter(example.energy for example in problem.examples)
        # The method for each model whose marginals have proved to be out of reach: by its sum, and the
        # number of the example whose labels are fixed in it, if any.
        self.estimated: dict[tuple[Sum, int | None], str] = {}

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        problem = self.problem
        weights = x / problem.scales
        loss = 0.0
        gradient = np.zeros(len(x))
        models: dict[Sum, Model] = {}
        for number, (energy, truth, features) in enumerate(problem.examples):
            with naming_example(number):
                if energy not in models:  # examples with the same terms have the same Z
                    models[energy] = energy.model(weights)
                    log_z, expected = self._log_z_and_mean(models[energy], energy, None)
                    loss += self.uses[energy] * log_z
                    gradient -= self.uses[energy] * expected
                if features is None:
                    log_z, features = self._log_z_and_mean(models[energy].fixed(truth), energy, number)
                    loss -= log_z
                else:
                    loss += weights @ features
                gradient += features
        loss += problem.regularisation * x @ x / 2
        problem.report(loss)
        return loss, gradient / problem.scales + problem.regularisation * x

    def _log_z_and_mean(self, model: Model, energy: Sum, fixed: int | None) -> tuple[float, np.ndarray]:
        """Exact if that is affordable. Else an MRF keeps to BP, even where sampling would be closer.

        L-BFGS needs a smooth function, and BP's marginals are the gradient of its own estimate of log Z.
        """
        key = energy, fixed
        options: dict[str, Any] = {"method": self.estimated.get(key, "auto")} | self.problem.options
        with warnings.catch_warnings():  # of weights that are only tried. The final ones have their own check
            warnings.filterwarnings("ignore", "these marginals may be far off")
            found = marginals(model, **options)
        if found.stopped == "interrupted":
            raise KeyboardInterrupt
        if found.probabilities_are != "exact" and key not in self.estimated:
            self.estimated[key] = "bp" if isinstance(model, MRF) else "gibbs"
            return self._log_z_and_mean(model, energy, fixed)
        return found.log_z, energy.expected_features(found)

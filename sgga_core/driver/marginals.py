"""What `marginals` returns, and when its methods stop."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.random import Generator

from sgga_core.display import Summarised, counted, number, sides
from sgga_core.model.base import Labels, Model
from sgga_core.runtime.context import Context

NO_LABELING = "the model has no labeling of finite energy, so it has no probabilities"

Joints = np.ndarray | list[np.ndarray]
# Gives a labeling of finite energy, to a method that cannot start without one. It may run a whole solver.
FindStart = Callable[[Model, Context, Generator], Labels]


@dataclass(frozen=True, eq=False, repr=False)
class Marginals(Summarised):
    """What `marginals` returns: probabilities and log Z, with how far to trust them.

    Attributes
    ----------
    probabilities : array (*shape, max_labels)
        Of each label at each node. `flat` holds them without padding, like the model's `costs`.
    factors : sequence of arrays
        The joint probabilities of each edge or factor.
    log_z : float
        The natural logarithm of Z, the sum of exp(-E(x) / temperature) over all labelings.
    probabilities_are, log_z_is : str
        "exact" or "estimate". `log_z` can also be a "lower bound".
    stopped : str
        "converged", "iterations", "time_limit" or "interrupted".
    doubt : str
        The check that the default's estimate has failed, or "". One in doubt has not `converged`.
    method, iterations
        The method that gave the answer, and its iterations.

    Examples
    --------
    >>> import sgga_core as sg
    >>> found = sg.marginals(sg.MRF([[0, 0], [0, 0]], [(0, 1)], sg.potts(2)))
    >>> found.probabilities_are, found.factors[0].round(2).tolist()
    ('exact', [[0.37, 0.13], [0.13, 0.37]])
    """

    method: str  # the one that gave the answer
    flat: np.ndarray = field(repr=False)  # the nodes' probabilities back to back, like `mrf.costs`
    probabilities_are: Literal["exact", "estimate"]
    log_z: float
    log_z_is: Literal["exact", "lower bound", "estimate"]
    stopped: str  # "converged", "iterations", "time_limit" or "interrupted"
    iterations: int
    mrf: Model = field(repr=False)
    find_joints: Callable[[], Joints] = field(default=list, repr=False)
    doubt: str = ""  # the check that the default's estimate has failed, if any

    @property
    def converged(self) -> bool:
        return self.stopped == "converged" and not self.doubt

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(*shape, max_labels), with 0 for the labels that a node lacks."""
        return self.mrf.padded(self.flat, 0).reshape(*self.mrf.shape, -1)

    @cached_property
    def factors(self) -> Joints:
        """The joint probabilities of each of an MRF's `edges`, or of each factor that a graph was given.

        They are worked out when first asked for, which can take as long as the marginals did.
        """
        return self.find_joints()

    def summary(self) -> tuple[str, dict[str, str]]:
        facts = {
            "probabilities": f"{sides((*self.mrf.shape, self.mrf.max_labels))}, {self.probabilities_are}",
            "log Z": f"{number(self.log_z)}, {self.log_z_is}",
            "stopped": f"{self.stopped}, after {counted(self.iterations, 'iteration')}",
        }
        return f"Marginals by {self.method}", facts | ({"in doubt": self.doubt} if self.doubt else {})


def own_limit(run: Context, default: float) -> float:
    """A method's own limit holds only if the user set none, of iterations or of time."""
    return np.inf if run.timed or run.iterations < np.inf else default


def iteration_limit(run: Context, default: float) -> float:
    return min(run.iterations, own_limit(run, default))


def reason_to_stop(run: Context, converged: bool, spent: bool) -> str:
    """As in `Marginals.stopped`, or "" to go on."""
    return "converged" if converged else run.reason_to_stop or ("iterations" if spent else "")

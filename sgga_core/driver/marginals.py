"""What `marginals` returns, and when its methods stop."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import Context

NO_LABELING = "the model has no labeling of finite energy, so it has no probabilities"


@dataclass(frozen=True, eq=False)
class Marginals:
    method: str
    flat: np.ndarray = field(repr=False)  # the nodes' probabilities back to back, like `mrf.costs`
    probabilities_are: Literal["exact", "estimate"]
    log_z: float
    log_z_is: Literal["exact", "lower bound", "estimate"]
    stopped: str  # "converged", "iterations", "time_limit" or "interrupted"
    iterations: int
    mrf: MRF = field(repr=False)

    @property
    def converged(self) -> bool:
        return self.stopped == "converged"

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(*shape, max_labels), with 0 for the labels that a node lacks."""
        mrf = self.mrf
        if len(self.flat) == mrf.n_nodes * mrf.max_labels:
            return self.flat.reshape(*mrf.shape, -1)
        padded = np.zeros((mrf.n_nodes, mrf.max_labels))
        padded[np.arange(mrf.max_labels) < mrf.n_labels[:, None]] = self.flat
        return padded.reshape(*mrf.shape, -1)


def own_limit(run: Context, default: float) -> float:
    """A method's own limit holds only if the user set none, of iterations or of time."""
    return np.inf if run.timed or run.iterations < np.inf else default


def iteration_limit(run: Context, default: float) -> float:
    return min(run.iterations, own_limit(run, default))


def reason_to_stop(run: Context, converged: bool, spent: bool) -> str:
    """As in `Marginals.stopped`, or "" to go on."""
    return "converged" if converged else run.reason_to_stop or ("iterations" if spent else "")

"""The best labeling and the best bound so far, for methods that combine several others."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from sgga_core import checks
from sgga_core.driver.step import Step, Steps, as_step, score
from sgga_core.local.merging import adopt_better_parts
from sgga_core.model.mrf import MRF, Labels
from sgga_core.model.parts import part_of, share
from sgga_core.model.scale import OPTIMAL, size_of
from sgga_core.runtime.context import CALL, current, in_pieces

PARTS = ("guidance", "merging", "restarts", "cuts")
TOLERANCE = 1e-3  # by default, and without a time limit
MERGE_WORK = 512  # about the operations that merging spends on a node where two labelings differ


class Search:
    """`labels` is the best labeling, and is changed in place.

    tolerance: the share of the energy's size at which a gap counts as closed. By default it is
        TOLERANCE, but under a time limit only rounding.
    without: the PARTS to leave out.
    """

    def __init__(
        self, mrf: MRF, labels: Labels, tolerance: float | None = None, without: Collection[str] = ()
    ) -> None:
        if isinstance(without, str) or not set(without) <= set(PARTS):
            raise ValueError(f"without must list some of {PARTS}, not {without!r}")
        default = OPTIMAL if current().timed else TOLERANCE
        self.tolerance = default if tolerance is None else checks.number(tolerance, "tolerance")
        self.mrf, self.labels, self.without, self.bound = mrf, labels, without, -np.inf
        self.work = 0.0

    @property
    def energy(self) -> float:
        return score(self.mrf, self.labels)

    @property
    def size(self) -> float:
        return size_of(self.mrf, self.labels)

    @property
    def gap(self) -> float:
        return self.energy - self.bound

    def prove(self, bound: float) -> None:
        self.bound = max(self.bound, bound)

    def spend(self, work: float, times: int) -> None:
        """Count so many calls of so many operations each."""
        self.work += times * (work + CALL)

    def merge(self, rival: Labels) -> None:
        """Take the better labels in each connected part of the difference."""
        if "merging" not in self.without:
            mrf, differs = self.mrf, self.labels != rival
            adopt = partial(adopt_better_parts, mrf.terms, mrf.adjacency, self.labels, rival, differs)
            in_pieces(adopt, mrf.n_nodes, MERGE_WORK * share(differs))
            if differs.any():  # the parts that cross from one piece to another
                adopt(0, mrf.n_nodes)
        elif self.energy > score(self.mrf, rival):
            self.labels[:] = rival

    @contextmanager
    def within(self, nodes: np.ndarray) -> Iterator["Search"]:
        """A search among these nodes, given the rest. What it finds is kept, even at a deadline."""
        part = Search(part_of(self.mrf, nodes, self.labels), self.labels[nodes], self.tolerance, self.without)
        try:
            yield part
        finally:
            self.labels[nodes] = part.labels

    def step(self) -> Step:
        return Step(self.labels, self.bound if self.bound > -np.inf else None)

    def follow(self, steps: Iterable[Labels | Step]) -> Steps:
        """Run another solver, and merge what it yields."""
        for step in steps:
            self.merge(as_step(step).labels)
            yield self.step()

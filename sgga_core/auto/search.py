"""The state that the default's stages share: the best labeling, the best bound, and where the gap is."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.random import Generator

from sgga_core.cuts.crossover import crossover
from sgga_core.driver.step import Step, score
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.model.submodels import condition


class Search:
    """`labels` is the best labeling so far, and is changed in place."""

    def __init__(self, mrf: MRF, labels: Labels, rng: Generator, without: frozenset[str]) -> None:
        self.mrf = mrf
        self.labels = labels
        self.rng = rng
        self.without = without
        self.bound = -np.inf

    @property
    def energy(self) -> float:
        return score(self.mrf, self.labels)

    @property
    def size(self) -> float:
        return self.mrf.analysis.size(self.labels)

    @property
    def gap(self) -> float:
        return self.energy - self.bound

    def raise_bound(self, bound: float) -> None:
        self.bound = max(self.bound, bound)

    def merge(self, rival: Labels) -> None:
        """Take whatever is better in another labeling."""
        if "merging" not in self.without:
            crossover(self.mrf, self.labels, rival)
        elif self.energy > score(self.mrf, rival):
            self.labels[:] = rival

    @contextmanager
    def within(self, nodes: np.ndarray) -> Iterator["Search"]:
        """A search among these nodes, given the rest. What it finds is kept, even at a deadline."""
        part = Search(condition(self.mrf, nodes, self.labels), self.labels[nodes], self.rng, self.without)
        try:
            yield part
        finally:
            self.labels[nodes] = part.labels

    def step(self) -> Step:
        return Step(self.labels, self.bound if self.bound > -np.inf else None)

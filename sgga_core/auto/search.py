"""What the default's stages share: the best labeling and the best bound so far."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from sgga_core.cuts.binary import as_binary
from sgga_core.cuts.crossover import crossover
from sgga_core.cuts.fusion import Fusion
from sgga_core.driver.step import Step, Steps, exhaust, score
from sgga_core.local.conditionals import AnyRows, lay_out
from sgga_core.messages.trws_messages import Messages
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.model.submodels import condition

# A labeling that is lower than the best one, and differs from it at this share of the nodes, may just replace
# it. Merging the two would gain a little, and take as long as several iterations of TRW-S.
UNLIKE = 0.03


class Search:
    """`labels` is the best labeling so far, and is changed in place. `model` is an MRF or a FactorGraph."""

    def __init__(self, model: Any, labels: Labels, rng: Generator, without: frozenset[str]) -> None:
        self.model = model
        self.labels = labels
        self.rng = rng
        self.without = without
        self.bound = -np.inf

    @property
    def energy(self) -> float:
        return score(self.model, self.labels)

    @property
    def gap(self) -> float:
        return self.energy - self.bound

    @property
    def size(self) -> float:
        """What tolerances are shares of: `Scale.size`, or the energy itself if that is less."""
        analysis = self.model.analysis
        energy = self.energy
        all_excess = energy - self.model.constant - analysis.least_energy  # the sample could err above this
        return min(analysis.size(self.labels), all_excess, abs(energy))

    @cached_property
    def choice(self) -> Any:
        return as_binary(self.model)

    @cached_property
    def messages(self) -> Messages:
        return Messages(self.model)

    @cached_property
    def rows(self) -> AnyRows:
        """The model as ICM and the sampler read it."""
        return lay_out(self.model, np.float64, scale=1)

    @cached_property
    def fusion(self) -> Fusion:
        return Fusion(self.model)

    def raise_bound(self, bound: float) -> None:
        self.bound = max(self.bound, bound)

    def merge(self, rival: Labels) -> None:
        """Take each connected part of another labeling that is better than ours."""
        if "merging" not in self.without and isinstance(self.model, MRF):
            crossover(self.model, self.labels, rival)
        elif self.energy > score(self.model, rival):
            self.labels[:] = rival

    def take_or_merge(self, rival: Labels) -> None:
        is_unlike = np.count_nonzero(rival != self.labels) > UNLIKE * len(rival)
        if is_unlike and self.energy > score(self.model, rival):
            self.labels[:] = rival
        else:
            self.merge(rival)

    def fuse(self, rival: Labels) -> None:
        """Merge, and then let a cut share out the parts. On a dense graph, all differences are one part."""
        before = self.labels.copy()
        self.merge(rival)
        if self.without.isdisjoint(("merging", "cuts")) and isinstance(self.model, MRF):
            self.fusion.fuse(self.labels, np.where(self.labels == rival, before, rival))

    def run_afresh(self, descend: Callable[[Labels], Steps]) -> Labels:
        """Run a solver that works in place, from the cheapest labels. Merge its labeling, and return it."""
        trial = self.model.cheapest_labels().ravel()
        try:
            exhaust(descend(trial))
        finally:  # also when the time is up
            self.merge(trial)
        return trial

    @contextmanager
    def within(self, nodes: np.ndarray) -> Iterator["Search"]:
        """A search among these nodes, given the rest. What it finds is kept, even at a deadline."""
        part = Search(condition(self.model, nodes, self.labels), self.labels[nodes], self.rng, self.without)
        try:
            yield part
        finally:
            self.labels[nodes] = part.labels

    def step(self) -> Step:
        return Step(self.labels, self.bound if self.bound > -np.inf else None)

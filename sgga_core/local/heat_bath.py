"""A Markov chain that draws each node's label given the rest (Geman and Geman 1984), for finite costs.

It is the Gibbs sampler of annealing and MCMC-GD. In a cold chain most draws leave the label as it is, and
this one can tell so without looking at any cost.
"""

from typing import Any

import numpy as np

from sgga_core.local.conditionals import AnyRows, given_the_rest, lay_out, mark_neighbours, visit_work
from sgga_core.model.base import Labels, Model
from sgga_core.model.mrf import MRF
from sgga_core.model.rows import with_spare_lanes
from sgga_core.runtime.context import slices
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.lane_math import odds
from sgga_core.runtime.lanes import LANES, first_lane, if_less, lane_numbers, load, splat, store, total
from sgga_core.runtime.short_loops import few, unsigned, vectors


class HeatBath:
    """A model, laid out for any number of chains."""

    def __init__(self, model: Model) -> None:
        dtype: type = np.float64
        self.scale = 1.0
        if isinstance(model, MRF):
            dtype = model.analysis.dtype
            self.scale = model.analysis.scale
        self.rows = lay_out(model, dtype, self.scale)
        self.least_temperature = float(np.finfo(dtype).tiny)  # its inverse is still finite
        self.visit_work = visit_work(model)
        self.scratch = with_spare_lanes(-(-model.max_labels // LANES) * LANES, dtype)


class Chain:
    """A labeling that sweeps change in place.

    `leave_bounds` (n,) bounds each node's chance of leaving its label at the next draw. Whoever else changes
    a label sets it to 1, for that node and its neighbours.
    """

    def __init__(self, bath: HeatBath, labels: Labels) -> None:
        self.bath = bath
        self.labels = labels
        self.temperature = np.inf
        self.leave_bounds = np.ones(len(labels))

    def sweep(self, temperature: float, rng: np.random.Generator) -> None:
        """Draw every node's label anew."""
        bath = self.bath
        if temperature > self.temperature:
            self.leave_bounds[:] = 1
        self.temperature = float(temperature)
        beta = 1 / max(self.temperature * bath.scale, bath.least_temperature)
        draws = rng.random(len(self.labels))
        for start, stop in slices(0, len(draws), bath.visit_work):
            _sweep(bath.rows, self.labels, beta, draws, self.leave_bounds, bath.scratch, start, stop)


@kernel
def _sweep(
    rows: AnyRows,
    labels: np.ndarray,
    beta: float,
    draws: np.ndarray,
    leave_bounds: np.ndarray,
    scratch: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Draw the labels of the nodes from `start` to `stop`, at the inverse temperature `beta`.

    draws: (n,) uniform numbers. The low ones stand for leaving the label, and the high ones for keeping it.
    scratch: for a node's labels in whole vectors, and one vector more.
    """
    last_vector = len(scratch) - LANES
    for node in few(start, stop):
        if draws[node] >= leave_bounds[node]:
            continue
        size = int(rows.n_labels[node])
        label = unsigned(labels[node])
        least = given_the_rest(rows, node, labels, scratch)
        is_cheapest = scratch[label] == first_lane(least)
        lane_sums = _to_odds(scratch, size, least, beta, labels[node])
        leaving = total(lane_sums)
        mark = draws[node] * (leaving + scratch[label])
        if mark >= leaving:
            # Cooling makes only the cheapest label surer.
            leave_bounds[node] = leaving / (leaving + 1) if is_cheapest else 1
            continue

        # Choose a lane, and then one of the labels in that lane.
        store(scratch, last_vector, lane_sums)
        scratch[label] = 0
        place, mark = pick(scratch, last_vector, min(size, LANES), 1, mark)
        new_label, _ = pick(scratch, place - last_vector, -(-size // LANES), LANES, mark)
        labels[node] = new_label
        leave_bounds[node] = 1
        mark_neighbours(rows, node, leave_bounds)


@inline
def _to_odds(costs: np.ndarray, size: int, least: Any, beta: float, label: int) -> Any:
    """Replace costs by their odds against the cheapest. Returns each lane's sum, without that `label`."""
    sums = splat(costs, 0)
    for at in vectors(0, size):
        weights = odds((load(costs, at) - least) * beta)
        store(costs, at, weights)
        distance = lane_numbers(sums) + (at - label)
        sums = sums + if_less(distance * distance, 0.5, 0, weights)
    return sums


@inline
def pick(weights: np.ndarray, start: int, count: int, step: int, mark: float) -> tuple[int, float]:
    """Lay `count` weights end to end. Returns the place of the one that holds the mark, and how far in it is.

    The weights lie `step` apart. One of 0 is never picked, whatever the rounding.
    """
    n_passed = 0
    rest = mark
    for turn in few(0, count - 1):  # with no early exit, since the processor could not foresee it
        mark -= weights[unsigned(start + step * np.int64(turn))]
        n_passed += mark >= 0
        rest = min(rest, mark if mark >= 0 else np.inf)
    while weights[unsigned(start + step * n_passed)] == 0:
        n_passed -= 1
    return start + step * n_passed, rest

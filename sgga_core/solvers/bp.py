"""Loopy min-sum belief propagation."""

import numpy as np
from numpy.random import Generator

from sgga_core import checks
from sgga_core.driver import context
from sgga_core.driver.step import Steps, score, until_stalled
from sgga_core.layouts.label_rows import LabelRows
from sgga_core.layouts.propagation import Propagation, forest_order
from sgga_core.model.mrf import MRF, Labels
from sgga_core.model.scale import typical_cost

SCHEDULES = ("sequential", "rows_and_columns")
PATIENCE = 50  # iterations: on a graph with cycles the messages need never settle
TRIAL_PATIENCE = 15  # when several dampings are tried; more gains little, and is paid for each
LEAST_GAIN = 1e-5  # of the energy's size; less would keep a run going for specks
RESOLUTION = 1e-4  # of a typical cost: a message that would move less stays, so settled regions cost nothing
# No one damping is best: none on Venus and Penguin, a little on Tsukuba and spin glasses, much on a blur.
LIGHT, HEAVY = 0.25, 0.9
CROWDED = 8  # neighbours: with more, undamped messages echo round the many short cycles, and are not tried
RESTLESS = 0.5  # of the nodes: heavy damping is slow, so it waits for a crowd or for so many unsettled
FLOAT32_RANGE = 2.0**14  # typical costs: leaves one 10 of float32's 24 bits beside the largest edge cost
FLOAT32_SIZES = 1e-12, 1e12  # a typical cost, a weight or a table entry outside them might overflow


def bp(
    mrf: MRF, labels: Labels, rng: Generator, *, damping: float | None = None, schedule: str | None = None
) -> Steps:
    """Pass messages until they settle, or until the labeling read off them has not improved for a while.

    damping: the share of its old value that a message keeps. By default there is a run for each of up to
        three values, each from fresh messages.
    schedule: "sequential" passes back and forth over all nodes. "rows_and_columns", the default on a grid,
        does so along the rows, then along the columns.
    """
    if damping is not None and checks.number(damping, "damping", 0, 1) == 1:
        raise ValueError("with damping=1 no message would ever change")
    if schedule is not None and schedule not in SCHEDULES:
        raise ValueError(f"schedule must be {' or '.join(map(repr, SCHEDULES))}, not {schedule!r}")
    if schedule == "rows_and_columns" and mrf.lattice is None:
        raise ValueError("schedule='rows_and_columns' needs a grid, and this model is a general graph")
    tree = None if schedule == "rows_and_columns" else forest_order(mrf)
    by_axis = tree is None and mrf.lattice is not None and schedule != "sequential"
    exact = tree is not None
    messages = Propagation(LabelRows(mrf, np.float64 if exact else _precision(mrf)), tree, by_axis)
    tolerance = 0.0 if exact else RESOLUTION * typical_cost(mrf)

    def run(damping: float) -> Steps:
        context.note(f"{SCHEDULES[by_axis]} BP with damping {damping:g}")
        messages.restart()
        while messages.unrest:
            messages.iterate(damping, tolerance)
            labels[:] = min(messages.read_labels(), key=lambda reading: score(mrf, reading))
            yield labels
            if exact and not damping:
                return

    if damping is not None or exact:
        yield from until_stalled(mrf, run(float(damping or 0)), PATIENCE, LEAST_GAIN)
        return
    crowded = 2 * np.count_nonzero(mrf.weights) > CROWDED * mrf.n_nodes
    for rung in (LIGHT, HEAVY) if crowded else (0.0, LIGHT, HEAVY):
        yield from until_stalled(mrf, run(rung), TRIAL_PATIENCE, LEAST_GAIN)
        if rung == LIGHT and not crowded and messages.unrest < RESTLESS:
            return


def _precision(mrf: MRF) -> type:
    """float32 takes half the time and memory, if the costs fit it."""
    weight, entry = (float(np.abs(part).max(initial=0)) for part in (mrf.weights, mrf.tables.values))
    typical, (least, most) = typical_cost(mrf), FLOAT32_SIZES
    fits = all(least < size < most for size in (typical, weight, entry))
    return np.float32 if fits and weight * entry <= FLOAT32_RANGE * typical else np.float64

"""Loopy min-sum belief propagation."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from sgga_core import checks
from sgga_core.driver.step import Steps, score, until_stalled
from sgga_core.messages.propagation import Propagation
from sgga_core.model.base import Labels
from sgga_core.model.label_rows import LabelRows
from sgga_core.model.mrf import MRF
from sgga_core.runtime import context

SCHEDULES = ("rows_and_columns", "sequential")
PATIENCE = 50  # iterations: on a graph with cycles the messages need never settle
TRIAL_PATIENCE = 15  # when several dampings are tried; more gains little, and is paid for each
LEAST_GAIN = 1e-5  # of the energy's size; less would keep a run going for specks
RESOLUTION = 1e-4  # of a typical cost: a message that would move less stays, so settled regions cost nothing
# No one damping is best: none on Venus and Penguin, a little on Tsukuba and spin glasses, much on a blur.
LIGHT, HEAVY = 0.25, 0.9
CROWDED = 8  # neighbours: with more, undamped messages echo round the many short cycles, and are not tried
RESTLESS = 0.5  # of the nodes: heavy damping is slow, so it waits for a crowd, or for so many unsettled


def bp(
    mrf: MRF, labels: Labels, rng: Generator, *, damping: float | None = None, schedule: str | None = None
) -> Steps:
    """Pass messages until they settle, or until the labeling read off them has not improved for a while.

    damping: the share of its old value that a message keeps.
    schedule: "sequential" passes back and forth over all nodes. "rows_and_columns" does so along a grid's
        rows, then along its columns.

    What is not given is found by trial, each from fresh messages: the schedules at the least damping, then
    more damping on the better one.
    """
    if damping is not None and checks.number(damping, "damping", 0, 1) == 1:
        raise ValueError("with damping=1 no message would ever change")
    if schedule is not None and schedule not in SCHEDULES:
        raise ValueError(f"schedule must be {' or '.join(map(repr, SCHEDULES))}, not {schedule!r}")
    if schedule == "rows_and_columns" and mrf.lattice is None:
        raise ValueError("schedule='rows_and_columns' needs a grid, and this model is a general graph")
    tree = None if schedule == "rows_and_columns" else mrf.analysis.forest_order
    exact = tree is not None
    costs = LabelRows(mrf, np.float64 if exact else mrf.analysis.dtype)
    tolerance = 0.0 if exact else RESOLUTION * mrf.analysis.typical_cost
    patience = TRIAL_PATIENCE if damping is None and not exact else PATIENCE
    lowest = dict.fromkeys([schedule] if schedule else _schedules(mrf, exact), np.inf)
    unrest = 1.0

    def run(schedule: str, damping: float) -> Steps:
        nonlocal unrest
        context.note(f"{schedule} BP with damping {damping:g}")
        messages = Propagation(costs, tree, by_axis=schedule == "rows_and_columns")
        while messages.unrest:
            messages.iterate(damping, tolerance)
            labels[:] = min(messages.read_labels(), key=lambda reading: score(mrf, reading))
            lowest[schedule], unrest = min(lowest[schedule], score(mrf, labels)), messages.unrest
            yield labels
            if exact and not damping:
                return

    if damping is not None or exact:
        dampings = [float(damping or 0)]
    else:
        dampings = [LIGHT, HEAVY] if _is_crowded(mrf) else [0.0, LIGHT, HEAVY]
    for turn, value in enumerate(dampings):
        if turn and value == HEAVY and unrest < RESTLESS and not _is_crowded(mrf):
            return
        for name in [min(lowest, key=lowest.__getitem__)] if turn else list(lowest):
            yield from until_stalled(mrf, run(name, value), patience, LEAST_GAIN)


def _schedules(mrf: MRF, is_forest: bool) -> Sequence[str]:
    """Those worth a trial. On a crowded grid the two end alike."""
    if is_forest or mrf.lattice is None:
        return ["sequential"]
    return ["rows_and_columns"] if _is_crowded(mrf) else SCHEDULES


def _is_crowded(mrf: MRF) -> bool:
    return 2 * int(np.count_nonzero(mrf.weights)) > CROWDED * mrf.n_nodes

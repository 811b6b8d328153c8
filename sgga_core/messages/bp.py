"""Loopy min-sum belief propagation, with trials of its schedule and damping."""

import numpy as np
from numpy.random import Generator

from sgga_core import checks
from sgga_core.driver.step import Steps, score, until_stalled
from sgga_core.messages.beliefs import decode
from sgga_core.messages.propagation import Propagation
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.model.rows import lay_out_rows
from sgga_core.runtime import context

SCHEDULES = ("rows_and_columns", "sequential")
PATIENCE = 50  # iterations: on a graph with cycles the messages need never settle
TRIAL_PATIENCE = 15  # when several dampings are tried; more gains little, and is paid for each
LEAST_GAIN = 1e-5  # of the energy's size; less would keep a run going for specks
RESOLUTION = 1e-4  # of a typical cost: a message that would move less stays, so settled regions cost nothing
# No one damping is best: none on Venus and Penguin, a little on Tsukuba and spin glasses, much on a blur.
LIGHT = 0.25
HEAVY = 0.9
CROWDED = 8  # neighbours: with more, undamped messages echo round the many short cycles, and are not tried
RESTLESS = 0.5  # of the nodes: heavy damping is slow, so it is tried only if so many stay active, or crowded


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

    analysis = mrf.analysis
    tree_order = None if schedule == "rows_and_columns" else analysis.forest_order
    is_exact = tree_order is not None
    is_crowded = 2 * analysis.survey.n_edges > CROWDED * mrf.n_nodes
    rows = lay_out_rows(mrf, np.float64 if is_exact else analysis.dtype, analysis.scale)
    tolerance = 0.0 if is_exact else RESOLUTION * analysis.typical_cost * analysis.scale
    patience = TRIAL_PATIENCE if damping is None and not is_exact else PATIENCE

    schedules = [schedule] if schedule else _schedules(mrf, is_exact, is_crowded)
    if damping is not None or is_exact:
        dampings = [float(damping or 0)]
    else:
        dampings = [LIGHT, HEAVY] if is_crowded else [0.0, LIGHT, HEAVY]
    lowest_energy = dict.fromkeys(schedules, np.inf)
    active_fraction = 1.0  # at the end of the last trial

    def trial(schedule: str, damping: float) -> Steps:
        nonlocal active_fraction
        context.note(f"{schedule} BP with damping {damping:g}")
        by_axis = schedule == "rows_and_columns"
        messages = Propagation(mrf, rows, summing=False, order=tree_order, by_axis=by_axis)
        while messages.active_fraction > 0:
            messages.iterate(damping, tolerance)
            active_fraction = messages.active_fraction
            labels[:] = min(decode(messages), key=lambda decoded: score(mrf, decoded))
            lowest_energy[schedule] = min(lowest_energy[schedule], score(mrf, labels))
            yield labels
            if is_exact and damping == 0:
                return

    for name in schedules:
        yield from until_stalled(mrf, trial(name, dampings[0]), patience, LEAST_GAIN)
    for heavier in dampings[1:]:
        if heavier == HEAVY and active_fraction < RESTLESS and not is_crowded:
            return
        best_schedule = min(schedules, key=lambda name: lowest_energy[name])
        yield from until_stalled(mrf, trial(best_schedule, heavier), patience, LEAST_GAIN)


def _schedules(mrf: MRF, is_forest: bool, is_crowded: bool) -> list[str]:
    """Those worth a trial. On a crowded grid the two end alike."""
    if is_forest or mrf.lattice is None:
        return ["sequential"]
    return ["rows_and_columns"] if is_crowded else list(SCHEDULES)

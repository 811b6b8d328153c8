"""The default method. It guesses nothing about which stage will help a model: each gets a turn."""

from collections.abc import Collection, Iterator

import numpy as np
from numpy.random import Generator

from sgga_core.auto import stages
from sgga_core.auto.search import Search
from sgga_core.driver.options import checked_parts, checked_tolerance
from sgga_core.driver.renumbering import in_local_order
from sgga_core.driver.step import Step, Steps, score
from sgga_core.exact.elimination import minimise
from sgga_core.exact.planning import plan_elimination
from sgga_core.model.base import Labels, Model
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import SPEED, current, note

STAGES: tuple[type[stages.Stage], ...] = (
    stages.MinimumCut,
    stages.MessagePassing,
    stages.Descent,
    stages.FusionMoves,
    stages.SwapMoves,
    stages.Graduation,
    stages.Sampling,
    stages.RegionSolving,
    stages.Proof,
)

TOLERANCE = 2e-3  # of the energy's size: a gap that is closed. Less would prove more, and take longer.
# A lower energy is a gain if it is this share of the tolerance. A stage that has had more than so many
# operations must gain that much more. A smaller share or a longer run would go on for smaller gains.
LEAST_GAIN = 0.1
LONG_RUN = 2**29
# The last stage to gain has so many times its share. More would leave the others less of a chance.
LEADER = 4
# A turn is closing the gap if it leaves at most this share of it, and less than the energy's size. The stage
# then keeps the turn. More would wait longer for slow messages.
CONVERGING = 0.75
# A stage is idle if another turn would take its work since the last gain past its `patience`. The unit of
# that is so many operations, or so many sweeps over the model if those take less. More would end lower where
# the gap stays open, and later.
PATIENCE = 2**27
PATIENCE_SWEEPS = 2**11
INSTANT = 2**22  # operations, a few milliseconds: a model that elimination solves in these needs no stages


def auto(
    model: Model,
    labels: Labels,
    rng: Generator,
    *,
    tolerance: float | None = None,
    without: Collection[str] = (),
) -> Steps:
    """Run the stages until the gap is closed, or until each has had a turn and gained nothing.

    tolerance: the share of the energy's size at which the gap counts as closed.
    without: some of "guidance", "merging", "restarts" and "cuts", to see what each gives.
    """
    share = checked_tolerance(tolerance, TOLERANCE)
    parts = checked_parts(without)

    def run(model: Model, labels: Labels) -> Steps:
        search = Search(model, labels, rng, parts)
        search.raise_bound(model.constant + model.analysis.least_energy)
        for work in _turns(search, LEAST_GAIN * share, wants_gap=tolerance is not None):
            yield search.step()
            # A little more work costs the user nothing, so the default tolerance takes time to grow.
            grown = 1 if tolerance is not None else min(1, work / PATIENCE)
            if search.gap <= grown * share * search.size:
                return

    if _eliminate(model, labels):
        yield Step(labels, score(model, labels))
    elif isinstance(model, MRF):
        yield from in_local_order(model, labels, run)
    else:
        yield from run(model, labels)


def _turns(search: Search, least_gain: float, wants_gap: bool) -> Iterator[float]:
    """Give the stages turns until all are idle. Yields the work so far, whenever there may be news."""
    able = [stage(search) for stage in STAGES if stage.can_run(search)]
    spent = dict.fromkeys(able, 0.0)  # each stage's work
    fruitless = dict.fromkeys(able, 0.0)  # its work since the last gain that it could build on
    used = dict.fromkeys(able, 0.0)  # its work, or under a time limit its time, divided by its share
    leader = able[0]  # the last to gain
    patience = min(PATIENCE, PATIENCE_SWEEPS * search.model.analysis.sweep_work)
    run = current()
    is_timed = run.timed

    def is_idle(stage: stages.Stage) -> bool:
        """Under a time limit, no stage is idle while it has something new to try."""
        has_tried = stage.has_begun and fruitless[stage] > 0
        is_overdrawn = has_tried and fruitless[stage] + stage.work > stage.patience * patience
        return stage.is_spent or (is_overdrawn and not is_timed)

    def share(stage: stages.Stage) -> float:
        return stage.share * (LEADER if stage is leader else 1)

    def place_in_line(stage: stages.Stage) -> float:
        """The stage with the least goes next, and on a tie the first in the list."""
        if not stage.has_begun and stage.work < SPEED * run.seconds_left:
            return 0.0
        # Under a time limit the coming turn counts too, so that a long one cannot starve the others.
        return used[stage] + (stage.work / share(stage) if is_timed else 0)

    def may_go_on(stage: stages.Stage, waiting: list[stages.Stage]) -> bool:
        """Whether a stage that is closing the gap can afford to keep the turn.

        It can if that turn costs less than the others' next turns, which a closed gap would spare. It also
        can as long as it has done less work than all the others together.
        """
        spared = sum(other.work for other in waiting if other is not stage)
        had = sum(spent[other] for other in able if other is not stage)
        return stage.work <= spared or spent[stage] + stage.work <= had

    stage = able[0]
    while True:
        energy = search.energy
        gap = search.gap
        work = stage.work
        spent[stage] += work
        fruitless[stage] += work
        began = run.clock.now()
        note(stage.name)
        for _ in stage.turn():
            yield sum(spent.values())

        if energy - search.energy > least_gain * search.size * max(1, spent[stage] / LONG_RUN):
            leader = stage
            fruitless.update((other, 0.0) for other in able if other.uses_the_best or other is stage)

        used[stage] += (SPEED * (run.clock.now() - began) if is_timed else work) / share(stage)

        waiting = [other for other in able if not is_idle(other)]
        if is_timed and search.gap <= TOLERANCE * search.size:
            waiting = [other for other in waiting if not other.can_wait()]
        is_closing = search.gap < min(CONVERGING * gap, search.size) and not stage.is_spent
        if is_closing and (wants_gap or may_go_on(stage, waiting)):
            continue
        if not waiting:
            return
        stage = min(waiting, key=place_in_line)


def _eliminate(model: Model, labels: Labels) -> bool:
    """Write the optimum into `labels`, if that takes no time. Nothing is then laid out or compiled."""
    plan = plan_elimination(model, INSTANT) if model.analysis.sweep_work <= INSTANT else None
    if plan is None or plan.work > INSTANT:
        return False
    note("elimination")
    best, optimum = minimise(plan)
    if optimum < np.inf:  # else no labeling is finite, and the start is as good as any
        labels[:] = best
    return True

"""One chain of the default's sampler, from hot to cold. It finds its temperatures and penalties as it goes.

**Temperature.** The schedule is one of how many moves of a sweep should go uphill. After each sweep, the
temperature is nudged towards that number (after Lam and Delosme 1988). So the scale of the costs does not
matter, and little time is spent molten or frozen. But where some nodes are held far more tightly than the
rest, those would never move. So a chain may also have a floor under its temperature, which sinks quickly.

**Penalties.** After each sweep, every broken constraint becomes dearer, as in breakout (Morris 1993), and a
few random ones become cheaper. So a constraint costs little more than breaking it would gain, and the chain
can pass through it. As the chain cools, fewer become cheaper, and so fewer are broken.

**Quench.** When its work is spent, the chain descends until nothing gains and no constraint is broken.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sgga_core.local.clusters import swap_cluster
from sgga_core.local.ejections import eject
from sgga_core.local.landscape import Landscape
from sgga_core.local.moves import (
    VECTOR_WORK,
    Walker,
    excess_at,
    flip_nodes,
    move_nodes,
    new_walker,
    random_below,
    random_exponential,
    set_penalty,
)
from sgga_core.model.base import Labels
from sgga_core.runtime.context import SLICE, checkpoint
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.short_loops import few, unsigned

# The share of the nodes that go uphill in a sweep. At first a spin glass is about to melt: more would waste
# sweeps, and less would stay near the start. At the end, less would waste sweeps on a frozen chain.
FIRST_UPHILL = 0.1
LAST_UPHILL = 2e-4
GAIN = 0.15  # the most that one sweep heats by: more follows the schedule sooner, and less steadily
DAMPING = 20  # moves. A count far below this is mostly chance, and changes the temperature less.
MOST_EXCESS = 3  # a sweep with far too many uphill moves cools by at most so many times GAIN
# Rises below this share of the temperature are not counted, or nearly free nodes would freeze the rest.
NOISE = 0.125
FIRST_TEMPERATURE = 0.3  # of a typical cost that is paid: more may melt too much
# How often the floor falls by a factor of e. Less melts tight nodes longer, and the rest too.
FLOOR_SINKING = 20

# A penalty changes by a share of itself. Small steps find better labelings, but a short run has time only for
# large ones. So the share is PENALTY_TRAVEL / the number of sweeps, within these limits.
LEAST_PENALTY_STEP = 0.05
MOST_PENALTY_STEP = 1.0
PENALTY_TRAVEL = 300
LEAST_PENALTY = 0.3  # of a typical cost. With less, the chain cools until only tiny penalties are at stake.
MOST_PENALTY = 1e4  # of the least constraint: more would round away the ordinary costs
EASINGS = 5  # penalties lowered for each uphill move: more passes through constraints more, and ends in more

# Shares of the work. The rest is for single nodes, which do most for colourings and puzzles.
CLUSTER_SHARE = 0.3  # more helps regions and permutations
EJECTION_SHARE = 0.2  # more helps where one node holds many
# The quench's work, as a share of the cooling's. The least gives larger moves their chance; the most ends it
# where constraints cannot be mended.
LEAST_QUENCH = 0.06
MOST_QUENCH = 0.25
BLOCK = 1024  # nodes between two looks at the work done
EXPONENTIALS = 2**15  # random numbers that one call of the kernel reuses: more take longer to draw
CHECK_WORK = 8  # about the operations that it takes to see whether a constraint is broken
SWEEP_WORK = 128  # ...and to adjust the temperature


class Plan(NamedTuple):
    work: float  # operations, before the quench
    unit: float  # a typical cost that is paid
    floor: float  # the least temperature at the start
    penalty_step: float


PROGRESS = np.dtype(
    [
        ("temperature", np.float64),
        ("best_energy", np.float64),  # true, and measured from the same zero as the soft energy
        ("next_node", np.int64),
        ("cluster_work", np.int64),
        ("ejection_work", np.int64),
        ("easings_due", np.float64),
        ("is_settled", np.bool_),
    ],
    align=True,
)


def cool(land: Landscape, best: Labels, unit: float, floor: float, work: float, rng: Generator) -> None:
    """Run a chain from the labeling `best`, which then always holds the best that a sweep has ended with.

    It must have no forbidden label. The other arguments are as in `Plan`.
    """
    sweep_work = VECTOR_WORK * len(best) + CHECK_WORK * len(land.constraints)
    penalty_step = np.clip(PENALTY_TRAVEL * sweep_work / work, LEAST_PENALTY_STEP, MOST_PENALTY_STEP)
    plan = Plan(float(work), float(unit), float(floor), float(penalty_step))
    walker = new_walker(land, best, LEAST_PENALTY * unit, rng)
    progress = np.zeros(1, PROGRESS)
    progress["temperature"] = max(FIRST_TEMPERATURE * unit, floor)
    progress["best_energy"] = np.inf
    most_work = (1 + MOST_QUENCH) * work
    while (done := walker.tally["work"][0]) < most_work and not progress["is_settled"][0]:
        checkpoint()
        exponentials = rng.standard_exponential(EXPONENTIALS, np.float32)
        _advance(land, walker, plan, progress, best, exponentials, float(min(most_work, done + SLICE / 2)))


@kernel
def _advance(
    land: Landscape,
    walker: Walker,
    plan: Plan,
    records: np.ndarray,
    best: np.ndarray,
    exponentials: np.ndarray,
    until: float,
) -> None:
    """Go on until the walker has done so much work in all. records: (1,) PROGRESS."""
    progress = records[0]
    tally = walker.tally[0]
    n_nodes = len(walker.labels)
    while tally.work < until and not progress.is_settled:
        spent = tally.work / plan.work
        is_quench = spent >= 1
        tally.noise = NOISE * min(progress.temperature, plan.unit)
        _offer_moves(land, walker, progress, 0.0 if is_quench else progress.temperature, exponentials)
        if progress.next_node < n_nodes:
            continue

        step = MOST_PENALTY_STEP if is_quench else plan.penalty_step
        n_broken, unpaid = _raise_penalties(land, walker, progress.temperature, step)
        if tally.energy + unpaid < progress.best_energy:
            progress.best_energy = tally.energy + unpaid
            for node in range(n_nodes):
                best[node] = walker.labels[node]
        if is_quench:
            progress.is_settled = spent >= 1 + LEAST_QUENCH and n_broken == 0 and tally.n_downhill == 0
        else:
            target = land.n_free * _uphill_share(spent)
            shortfall = max((target - tally.n_uphill) / (target + DAMPING), -MOST_EXCESS)
            nudged = min(progress.temperature * np.exp(GAIN * shortfall), land.hottest)
            progress.temperature = max(nudged, plan.floor * np.exp(-FLOOR_SINKING * spent))
            _ease_penalties(land, walker, plan, progress, EASINGS * target)
        progress.next_node = 0
        tally.n_uphill = 0
        tally.n_downhill = 0
        tally.work += SWEEP_WORK + CHECK_WORK * len(land.constraints)


@inline
def _uphill_share(spent: float) -> float:
    """Its fourth root falls evenly: a linear fall is too long hot, and a geometric one too long cold."""
    return (FIRST_UPHILL**0.25 * (1 - spent) + LAST_UPHILL**0.25 * spent) ** 4


@inline
def _offer_moves(
    land: Landscape, walker: Walker, progress: np.record, temperature: float, exponentials: np.ndarray
) -> None:
    """To the next block of nodes, and as many clusters and ejections as are due."""
    tally = walker.tally[0]
    start = progress.next_node
    stop = min(start + BLOCK, len(walker.labels))
    progress.next_node = stop
    some = exponentials[random_below(walker, len(exponentials) - BLOCK) :]
    if len(land.couplings):  # a spin glass does best with flips alone, and a magnet is a job for a cut
        flip_nodes(land, walker, temperature, some, start, stop)
        return
    move_nodes(land, walker, temperature, some, start, stop)
    while progress.cluster_work < CLUSTER_SHARE * tally.work:
        before = tally.work
        seed = start + random_below(walker, stop - start)  # these nodes are still in the cache
        swap_cluster(land, walker, seed, temperature, exponentials)
        progress.cluster_work += tally.work - before
    while progress.ejection_work < EJECTION_SHARE * tally.work:
        before = tally.work
        reach = temperature * random_exponential(walker, exponentials)
        eject(land, walker, start + random_below(walker, stop - start), reach)
        progress.ejection_work += tally.work - before


@inline
def _raise_penalties(land: Landscape, walker: Walker, temperature: float, step: float) -> tuple[int, float]:
    """Of the broken constraints. Returns their number, and the true energy less the soft one."""
    n_broken = 0
    unpaid = 0.0
    for constraint in land.constraints:
        factor = unsigned(constraint)
        excess = excess_at(land, factor, walker.entries[factor])
        penalty = walker.penalties[factor]
        if excess >= land.hard:
            # The temperature lifts a penalty from near 0. Chance keeps equal ones from moving in step.
            chance = random_below(walker, 1024) / 512
            penalty = min(penalty + chance * step * (penalty + 2 * temperature), MOST_PENALTY * land.hard)
            set_penalty(land, walker, factor, penalty)
            n_broken += 1
            unpaid += excess - penalty
    return n_broken, unpaid


@inline
def _ease_penalties(land: Landscape, walker: Walker, plan: Plan, progress: np.record, count: float) -> None:
    """Lower the penalties of `count` random constraints. A fraction is carried over."""
    progress.easings_due += min(count, len(land.constraints))
    for _ in few(0, int(progress.easings_due)):
        factor = unsigned(land.constraints[random_below(walker, len(land.constraints))])
        penalty = walker.penalties[factor]
        if penalty > LEAST_PENALTY * plan.unit:
            set_penalty(land, walker, factor, penalty / (1 + plan.penalty_step))
    progress.easings_due %= 1

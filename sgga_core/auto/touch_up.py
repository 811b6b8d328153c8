"""Solve again after a small change to a model: check the old labeling in a few places, and mend the rest."""

from functools import partial

import numpy as np
from numpy.random import Generator

from sgga_core.auto.sharpening import ramp
from sgga_core.driver.step import Steps, exhaust
from sgga_core.local.link_rows import sweep_work
from sgga_core.local.merging import find_discontent
from sgga_core.local.search import TOLERANCE, Search
from sgga_core.messages.trws_messages import Messages
from sgga_core.model.mrf import MRF, Labels
from sgga_core.model.parts import nearest, part_of, share
from sgga_core.runtime.context import in_pieces, note

# So many windows of so many nodes are solved from nothing. More would tell a poor labeling more surely.
WINDOWS, WINDOW = 4, 2000
SMALLEST = 10 * WINDOWS * WINDOW  # nodes: a smaller model is as quickly solved anew
CORE = 0.3  # the share of a window that lies far enough from its rim to be compared
# Of those nodes, and of the windows' energy. More of either would spare more runs, and trust worse labelings.
MOST_DISAGREEMENT, MOST_GAIN = 0.15, TOLERANCE / 2
MOST_CHANGES = 1e-3  # of the nodes may want another label, or the change was not small
REACH = 16  # nodes are solved anew for each of those, and twice as many in each further round
ITERATIONS = 20


def _around(mrf: MRF, centres: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """So many of the nearest nodes, ascending, and a mask of their core."""
    near = nearest(mrf, centres, count)
    return np.sort(near), np.argsort(near) <= CORE * len(near)


def is_nearly_solved(mrf: MRF, labels: Labels, rng: Generator) -> bool:
    """Whether windows gain nothing when solved anew, and keep most labels even with no edge to the rest.

    The first finds small errors. The second finds regions that are wrong as a whole, which their rim holds.
    """
    if mrf.n_nodes < SMALLEST:
        return False
    nodes, core = _around(mrf, rng.integers(mrf.n_nodes, size=WINDOWS), WINDOWS * WINDOW)
    alone, within = (Search(part_of(mrf, nodes, rest), labels[nodes]) for rest in (None, labels))
    energy = within.energy
    exhaust(ramp(within, Messages(within.mrf), ITERATIONS))
    if energy - within.energy > MOST_GAIN * within.size:
        return False
    exhaust(ramp(alone, Messages(alone.mrf), ITERATIONS // 2))
    return share((alone.labels != labels[nodes])[core]) <= MOST_DISAGREEMENT


def discontent(mrf: MRF, labels: Labels) -> np.ndarray | None:
    """The nodes that would gain by another label. None if they are many, or if no change shows at all."""
    marked = np.zeros(mrf.n_nodes, bool)
    find = partial(find_discontent, mrf.terms, mrf.adjacency, labels, marked)
    in_pieces(find, mrf.n_nodes, sweep_work(mrf) / mrf.n_nodes)
    return np.flatnonzero(marked) if 0 < share(marked) <= MOST_CHANGES else None


def touch_up(search: Search, nodes: np.ndarray) -> Steps:
    """Solve around these nodes, then further while changes leave the core and gain over TOLERANCE."""
    note("touch-up")
    reach = REACH
    while True:
        near, core = _around(search.mrf, nodes, WINDOW + reach * len(nodes))
        before = search.labels[near]
        with search.within(near) as part:
            energy = part.energy
            exhaust(ramp(part, Messages(part.mrf), ITERATIONS))
        changed = search.labels[near] != before
        if core[changed].all() or energy - part.energy <= TOLERANCE * part.size:
            break
        nodes, reach = near[changed], 2 * reach
    yield search.step()

"""Solve again after a small change to a model: check the old labeling in a few places, and mend the rest."""

from functools import partial

import numpy as np
from numpy.random import Generator

from sgga_core.driver.context import in_pieces, note
from sgga_core.driver.step import Steps, exhaust
from sgga_core.kernels.merging import find_discontent
from sgga_core.layouts.link_rows import sweep_work
from sgga_core.layouts.messages import Messages
from sgga_core.layouts.parts import nearest, part_of, share
from sgga_core.model.mrf import MRF, Labels
from sgga_core.moves.search import TOLERANCE, Search
from sgga_core.moves.sharpening import ramp

# So many windows of so many nodes are solved from nothing. More would tell a poor labeling more surely.
WINDOWS, WINDOW = 4, 2000
SMALLEST = 10 * WINDOWS * WINDOW  # nodes: a smaller model is as quickly solved anew
CORE = 0.3  # the share of a window that lies far enough from its rim to be compared
MOST_DISAGREEMENT = 0.02  # of those nodes: more would spare more runs, and trust worse labelings
MOST_CHANGES = 1e-3  # of the nodes may want another label, or the change was not small
REACH = 16  # nodes are solved anew for each of those, and twice as many in each further round
ITERATIONS = 20


def is_nearly_solved(mrf: MRF, labels: Labels, rng: Generator) -> bool:
    """Whether windows that are solved with no edge to the rest agree with the labels, and add nothing."""
    if mrf.n_nodes < SMALLEST:
        return False
    changes = gain = size = 0.0
    for centre in rng.integers(mrf.n_nodes, size=WINDOWS):
        near = nearest(mrf, np.array([centre]), WINDOW)
        nodes, core = np.sort(near), np.argsort(near) <= CORE * len(near)
        alone, within = (Search(part_of(mrf, nodes, rest), labels[nodes]) for rest in (None, labels))
        exhaust(ramp(alone, Messages(alone.mrf), ITERATIONS))
        changes += (alone.labels != within.labels)[core].mean() / WINDOWS
        if changes > MOST_DISAGREEMENT:
            return False
        energy = within.energy
        within.merge(alone.labels)
        gain, size = gain + min(energy - within.energy, within.size), size + within.size
    return gain <= TOLERANCE * size


def discontent(mrf: MRF, labels: Labels) -> np.ndarray | None:
    """The nodes that would gain by another label; None if they are many."""
    marked = np.zeros(mrf.n_nodes, bool)
    find = partial(find_discontent, mrf.terms, mrf.adjacency, labels, marked)
    in_pieces(find, mrf.n_nodes, sweep_work(mrf) / mrf.n_nodes)
    return np.flatnonzero(marked) if share(marked) <= MOST_CHANGES else None


def touch_up(search: Search, nodes: np.ndarray) -> Steps:
    """Solve around these nodes, then further around those that changed, while gains exceed TOLERANCE."""
    note("touch-up")
    reach = REACH
    while len(nodes):
        near = np.sort(nearest(search.mrf, nodes, WINDOW + reach * len(nodes)))
        before = search.labels[near]
        with search.within(near) as part:
            energy = part.energy
            exhaust(ramp(part, Messages(part.mrf), ITERATIONS))
        if energy - part.energy <= TOLERANCE * part.size:
            break
        nodes, reach = near[search.labels[near] != before], 2 * reach
    yield search.step()

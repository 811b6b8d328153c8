"""An ejection move: one node is forced to a label, and each neighbour then takes its cheapest one.

One node may hold many others, as a switch does all that depend on it. Alone it can never move.
"""

import numpy as np

from sgga_core.local.landscape import Landscape
from sgga_core.local.moves import (
    DONE,
    NEIGHBOUR_WORK,
    OUTSIDE,
    Walker,
    count_move,
    move,
    random_below,
    slots_of,
)
from sgga_core.model.adjacency import links_of
from sgga_core.runtime.jit import inline, subroutine
from sgga_core.runtime.short_loops import few, unsigned


@subroutine
def eject(land: Landscape, walker: Walker, node: int, reach: float) -> None:
    """Force a random label on a node. Undo it all unless the soft energy rises by less than `reach`."""
    factors = land.factors
    size = factors.n_labels[node]
    label = random_below(walker, size)
    walker.tally[0].work += NEIGHBOUR_WORK
    if label == walker.labels[node] or land.unary[factors.first_cost[node] + label] >= land.hard:
        return
    walker.members[0] = node
    walker.old_labels[0] = walker.labels[node]
    walker.status[node] = DONE
    n_moved = 1
    rise = move(land, walker, node, label)
    for link in links_of(land.memberships, node):
        for slot in slots_of(factors, unsigned(land.memberships.neighbour[link])):
            neighbour = np.int64(factors.nodes[slot])
            if walker.status[neighbour] == DONE:
                continue
            cheapest = _cheapest_label(land, walker, neighbour)
            if cheapest != walker.labels[neighbour]:
                walker.members[n_moved] = neighbour
                walker.old_labels[n_moved] = walker.labels[neighbour]
                walker.status[neighbour] = DONE
                n_moved += 1
                rise += move(land, walker, neighbour, cheapest)

    is_accepted = rise < reach
    if is_accepted:
        count_move(walker, rise)
    for member in few(0, n_moved):
        walker.status[walker.members[member]] = OUTSIDE
        if not is_accepted:
            move(land, walker, np.int64(walker.members[member]), np.int64(walker.old_labels[member]))


@inline
def _cheapest_label(land: Landscape, walker: Walker, node: int) -> np.int64:
    """On a tie, its own."""
    first = land.factors.first_cost[node]
    size = land.factors.n_labels[node]
    cheapest = np.int64(walker.labels[node])
    least = walker.costs[unsigned(first + cheapest)]
    for label in range(size):
        cost = walker.costs[unsigned(first + label)]
        cheapest = np.int64(label) if cost < least else cheapest
        least = min(cost, least)
    walker.tally[0].work += NEIGHBOUR_WORK + 2 * size
    return cheapest

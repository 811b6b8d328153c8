"""A move of many nodes at once: two labels trade places within a cluster (after Wolff 1989).

The cluster grows from one node, and takes in each neighbour that is better off moving along than staying.
So it is a region of one label where neighbours attract, and a Kempe chain where they must differ. Where all
nodes must differ, it is two nodes that exchange their labels.
"""

import numpy as np

from sgga_core.local.landscape import Landscape
from sgga_core.local.moves import (
    DONE,
    NEIGHBOUR_WORK,
    OUTSIDE,
    WAITING,
    Walker,
    count_move,
    move,
    random_below,
    random_exponential,
    slots_of,
    soft_cost,
)
from sgga_core.model.adjacency import links_of
from sgga_core.runtime.jit import inline, subroutine
from sgga_core.runtime.short_loops import few, unsigned

# About the operations that it takes...
MEMBER_WORK = 32  # ...to take in a node
PAIR_WORK = 32  # ...to judge a neighbour that has either of the two labels


@inline
def swap_cluster(
    land: Landscape, walker: Walker, seed: int, temperature: float, exponentials: np.ndarray
) -> None:
    """Offer the move to the cluster of the node `seed`, with a random second label.

    It is judged by Metropolis's rule, without Hastings's correction, since the aim is to optimise.
    """
    size = land.factors.n_labels[seed]
    walker.tally[0].work += MEMBER_WORK
    if size == 1:
        return
    one = np.int64(walker.labels[seed])
    other = (one + 1 + random_below(walker, size - 1)) % size
    n_members, estimate = _grow(land, walker, seed, one, other, temperature, exponentials)
    for member in few(0, n_members):
        walker.status[walker.members[member]] = OUTSIDE

    reach = temperature * random_exponential(walker, exponentials)
    if estimate < reach:
        rise = _swap(land, walker, n_members, one, other)
        if rise < reach:
            count_move(walker, rise)
        else:
            _swap(land, walker, n_members, one, other)


@inline
def _grow(
    land: Landscape,
    walker: Walker,
    seed: int,
    one: int,
    other: int,
    temperature: float,
    exponentials: np.ndarray,
) -> tuple[int, float]:
    """Fill in `walker.members`. Returns their number, and how much the move would raise the soft energy.

    That is what each member would pay alone, plus the interaction of each pair of them. It is exact unless
    a factor holds three members.
    """
    factors = land.factors
    walker.members[0] = seed
    n_members = 1
    n_done = 0
    rise = 0.0
    work = 0
    while n_done < n_members:
        node = np.int64(walker.members[unsigned(n_done)])
        n_done += 1
        walker.status[unsigned(node)] = DONE
        label = walker.labels[unsigned(node)]
        new_label = one + other - label
        first = factors.first_cost[unsigned(node)]
        rise += walker.costs[unsigned(first + new_label)] - walker.costs[unsigned(first + label)]
        work += MEMBER_WORK
        if rise == np.inf:  # a forbidden label
            break
        for link in links_of(land.memberships, node):
            factor = unsigned(land.memberships.neighbour[link])
            own_slot = unsigned(land.memberships.edge[link])
            for slot in slots_of(factors, factor):
                if slot == own_slot:
                    continue
                work += NEIGHBOUR_WORK
                neighbour = unsigned(factors.nodes[slot])
                its_label = walker.labels[neighbour]
                its_new_label = one + other - its_label
                has_either = (its_label == one) | (its_label == other)
                if not has_either or its_new_label >= factors.n_labels[neighbour]:
                    continue
                if walker.status[neighbour] == WAITING:  # the pair comes up again in its turn
                    continue
                work += PAIR_WORK
                own_shift = factors.strides[own_slot] * (new_label - label)
                its_shift = factors.strides[slot] * (its_new_label - its_label)
                interaction = _interaction(land, walker, factor, own_shift, its_shift)
                if walker.status[neighbour] == DONE:
                    rise += interaction
                elif interaction < -2 * temperature * random_exponential(walker, exponentials):
                    walker.status[neighbour] = WAITING
                    walker.members[unsigned(n_members)] = neighbour
                    n_members += 1
    walker.tally[0].work += work
    return n_members, rise


@inline
def _interaction(land: Landscape, walker: Walker, factor: int, shift: int, other_shift: int) -> float:
    """How much more a factor's cost rises by two changes together than by the two alone.

    Each change shifts the factor's entry. On a Potts edge of weight w between equal labels, it is -2w.
    """
    entry = walker.entries[factor]
    neither = soft_cost(land, walker, factor, entry)
    first = soft_cost(land, walker, factor, entry + shift)
    second = soft_cost(land, walker, factor, entry + other_shift)
    both = soft_cost(land, walker, factor, entry + shift + other_shift)
    return (both - first) - (second - neither)


@subroutine
def _swap(land: Landscape, walker: Walker, n_members: int, one: int, other: int) -> float:
    """Make the move, or undo it. Returns the rise of the soft energy."""
    rise = 0.0
    for member in few(0, n_members):
        node = np.int64(walker.members[member])
        rise += move(land, walker, node, one + other - walker.labels[node])
    return rise

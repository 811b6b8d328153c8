"""The single-node moves of the default's sampler. Every node's conditional costs are kept up to date.

So it takes one comparison to reject a move, and only a move that is made touches the neighbours.

A broken constraint does not cost its true, huge amount here, but a *penalty* that the sampler adjusts. The
energy with penalties is the *soft energy*.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sgga_core.local.landscape import Landscape
from sgga_core.model.adjacency import links_of
from sgga_core.model.base import Labels
from sgga_core.model.factors import Factors, factor_entry
from sgga_core.model.rows import first_lanes, with_spare_lanes
from sgga_core.runtime.context import slices
from sgga_core.runtime.jit import inline, kernel, subroutine
from sgga_core.runtime.lanes import (
    LANES,
    bit_count,
    if_less,
    lanes_below,
    load,
    lowest_bit,
    splat,
    store,
)
from sgga_core.runtime.short_loops import few, unsigned, vectors

# About the operations that it takes...
VECTOR_WORK = 8  # ...to compare a vector of costs with a threshold
SPIN_WORK = 4  # ...to judge a flip
MOVE_WORK = 48  # ...to make a move that the processor did not foresee
COUPLING_WORK = 2  # ...to tell one neighbour of a flip
NEIGHBOUR_WORK = 6  # ...to look at a neighbour's label
SLOT_WORK = 8  # ...to find a row of a table
ENTRY_WORK = 3  # ...to update one cost from it
ROW_WORK = 10  # ...or a vector of them

# A node's entry in `Walker.status`.
OUTSIDE = 0
WAITING = 1  # it has joined, and its neighbours are still to be asked
DONE = 2

TALLY = np.dtype(
    [
        ("energy", np.float64),  # the soft energy, less that of the start
        ("work", np.int64),  # operations so far
        ("n_uphill", np.int64),  # moves of this sweep that raised the soft energy by more than `noise`...
        ("n_downhill", np.int64),  # ...and that lowered it so
        ("noise", np.float64),
        ("random", np.uint64),  # the state of a generator
    ],
    align=True,
)


class Walker(NamedTuple):
    """The state of one chain."""

    labels: np.ndarray  # (n,) int32
    costs: np.ndarray  # like `unary`, with spare lanes: each label's soft cost given the other nodes' labels
    entries: np.ndarray  # (F,) int64: `factor_entry` of the labels. Flips do not keep it up to date.
    penalties: np.ndarray  # (F,)
    tally: np.ndarray  # (1,) TALLY
    # Scratch for a move of several nodes.
    members: np.ndarray  # (n,) uint32
    status: np.ndarray  # (n,) int8: OUTSIDE between such moves
    old_labels: np.ndarray  # (n,) int32: the members' labels, to undo a move


def new_walker(land: Landscape, labels: Labels, penalty: float, rng: Generator) -> Walker:
    """At a copy of these labels, with the same penalty on every constraint."""
    n_factors = len(land.least)
    walker = Walker(
        labels=labels.copy(),
        costs=with_spare_lanes(len(land.unary), np.float64),
        entries=np.empty(n_factors, np.int64),
        penalties=np.full(n_factors, penalty),
        tally=np.zeros(1, TALLY),
        members=np.empty(len(labels), np.uint32),
        status=np.zeros(len(labels), np.int8),
        old_labels=np.empty(len(labels), np.int32),
    )
    walker.costs[: len(land.unary)] = land.unary
    walker.tally["random"] = rng.integers(2**63)
    factor_work = 2 * (SLOT_WORK + ENTRY_WORK * len(land.unary) / len(labels))
    for start, stop in slices(0, n_factors, factor_work):
        _enter_factors(land, walker, start, stop)
    return walker


@inline
def random_below(walker: Walker, count: int) -> int:
    """From Knuth's linear congruential generator, whose high bits are good enough to pick among moves."""
    tally = walker.tally[0]
    tally.random = tally.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    high_bits = tally.random >> np.uint64(32)
    return int(np.int64(high_bits * np.uint64(count) >> np.uint64(32)))


@inline
def random_exponential(walker: Walker, exponentials: np.ndarray) -> float:
    """One of some that were drawn beforehand, which saves a logarithm."""
    return exponentials[unsigned(random_below(walker, len(exponentials)))]


@inline
def excess_at(land: Landscape, factor: int, entry: int) -> float:
    """The true cost of an entry of a factor, above the factor's least."""
    return land.factors.weights[factor] * land.factors.values[unsigned(entry)] - land.least[factor]


@inline
def softened(land: Landscape, excess: float, penalty: float) -> float:
    return excess if excess < land.hard else penalty


@inline
def soft_cost(land: Landscape, walker: Walker, factor: int, entry: int) -> float:
    return softened(land, excess_at(land, factor, entry), walker.penalties[factor])


@kernel
def _enter_factors(land: Landscape, walker: Walker, start: int, stop: int) -> None:
    """Add the factors from `start` to `stop` to a new walker, whose costs begin as `unary`."""
    factors = land.factors
    for factor in few(start, stop):
        entry = factor_entry(factors, np.int64(factor), walker.labels)
        walker.entries[factor] = entry
        for slot in slots_of(factors, factor):
            first, size, origin, stride = _row(factors, walker, slot, entry)
            for label in range(size):
                cost = soft_cost(land, walker, factor, origin + stride * label)
                walker.costs[unsigned(first + label)] += cost


@inline
def slots_of(factors: Factors, factor: int) -> range:
    return few(factors.first_slot[factor], factors.first_slot[unsigned(np.int64(factor) + 1)])


@inline
def _row(factors: Factors, walker: Walker, slot: int, entry: int) -> tuple[int, int, int, int]:
    """The first cost and the label count of a slot's node, and the origin and stride of its row.

    That is the row of the table that passes through `entry`, along the node's labels.
    """
    node = unsigned(factors.nodes[slot])
    stride = factors.strides[slot]
    return factors.first_cost[node], int(factors.n_labels[node]), entry - stride * walker.labels[node], stride


@inline
def count_move(walker: Walker, rise: float) -> None:
    """Enter a move that was made in the tally."""
    tally = walker.tally[0]
    tally.energy += rise
    tally.n_uphill += rise > tally.noise
    tally.n_downhill += rise < -tally.noise


@inline
def move(land: Landscape, walker: Walker, node: int, label: int) -> float:
    """Give a node a label, and update its neighbours' costs. Returns the rise of the soft energy."""
    factors = land.factors
    old_label = walker.labels[node]
    work = MOVE_WORK
    for link in links_of(land.memberships, node):
        factor = unsigned(land.memberships.neighbour[link])
        slot = unsigned(land.memberships.edge[link])
        shift = factors.strides[slot] * (label - old_label)
        if len(land.link_view):
            work += _update_across_edge(land, walker, link, old_label, label)
        else:
            work += _update_across_factor(land, walker, factor, slot, shift)
        walker.entries[factor] += shift
    walker.labels[node] = label
    walker.tally[0].work += work
    first = factors.first_cost[node]
    return walker.costs[unsigned(first + label)] - walker.costs[unsigned(first + old_label)]


@inline
def _update_across_factor(land: Landscape, walker: Walker, factor: int, own_slot: int, shift: int) -> int:
    """Update the costs of a factor's other nodes, for a move that shifts its entry. Returns the work."""
    factors = land.factors
    entry = walker.entries[factor]
    weight = factors.weights[factor]
    least = land.least[factor]
    penalty = walker.penalties[factor]
    work = 0
    for slot in slots_of(factors, factor):
        if slot == own_slot:
            continue
        first, size, at, stride = _row(factors, walker, slot, entry)
        for place in few(first, first + size):
            before = softened(land, weight * factors.values[unsigned(at)] - least, penalty)
            after = softened(land, weight * factors.values[unsigned(at + shift)] - least, penalty)
            walker.costs[place] += after - before
            at += stride
        work += SLOT_WORK + ENTRY_WORK * size
    return work


@inline
def _update_across_edge(land: Landscape, walker: Walker, link: int, old_label: int, label: int) -> int:
    """The same for an edge, on vectors."""
    neighbour = unsigned(land.factors.nodes[unsigned(land.memberships.edge[link] ^ 1)])
    first = land.factors.first_cost[neighbour]
    size = int(land.factors.n_labels[neighbour])
    view = land.views[land.link_view[link]]
    weight = land.link_weight[link]
    penalty = walker.penalties[unsigned(land.memberships.neighbour[link])]
    work = SLOT_WORK
    for at in vectors(0, size):
        before = load(land.entries, view.start + old_label * view.stride + at) * weight
        after = load(land.entries, view.start + label * view.stride + at) * weight
        before = if_less(before, land.hard, before, penalty)
        after = if_less(after, land.hard, after, penalty)
        change = first_lanes(after - before, size - at, 0)
        store(walker.costs, first + at, load(walker.costs, first + at) + change)
        work += ROW_WORK
    return work


@inline
def set_penalty(land: Landscape, walker: Walker, factor: int, penalty: float) -> None:
    """Change what it costs to break a factor's constraint."""
    tally = walker.tally[0]
    entry = walker.entries[factor]
    old_penalty = walker.penalties[factor]
    walker.penalties[factor] = penalty
    excess = excess_at(land, factor, entry)
    tally.energy += softened(land, excess, penalty) - softened(land, excess, old_penalty)
    for slot in slots_of(land.factors, factor):
        first, size, at, stride = _row(land.factors, walker, slot, entry)
        for place in few(first, first + size):
            excess = excess_at(land, factor, at)
            walker.costs[place] += softened(land, excess, penalty) - softened(land, excess, old_penalty)
            at += stride
        tally.work += SLOT_WORK + ENTRY_WORK * size


@inline
def _labels_within(walker: Walker, first: int, size: int, label: int, at: int, limit: float) -> int:
    """A bit for each of a node's labels from `at` on, in one vector, that costs less than the limit.

    The node's own label has none.
    """
    costs = load(walker.costs, first + at)
    bits = lanes_below(costs, splat(costs, limit)) & ((1 << min(size - at, LANES)) - 1)
    return bits & ~(1 << (label - at)) if at <= label < at + LANES else bits


@subroutine
def move_nodes(
    land: Landscape, walker: Walker, temperature: float, exponentials: np.ndarray, start: int, stop: int
) -> None:
    """Offer a move to each node from `start` to `stop`, with one of the `exponentials` each.

    A node may rise by the temperature times its exponential number, and takes any other label within that
    reach. This is slice sampling (Neal 2003), and with two labels it is Metropolis's rule.
    """
    factors = land.factors
    n_vectors = 0
    for node in few(start, stop):
        first = factors.first_cost[node]
        size = int(factors.n_labels[node])
        label = int(walker.labels[node])
        reach = temperature * exponentials[node - unsigned(start)]
        limit = walker.costs[unsigned(first + label)] + reach
        n_within = 0
        for at in vectors(0, size):
            n_within += bit_count(_labels_within(walker, first, size, label, at, limit))
            n_vectors += 1
        if n_within == 0:
            continue
        n_to_skip = random_below(walker, n_within)
        for at in vectors(0, size):
            bits = _labels_within(walker, first, size, label, at, limit)
            if n_to_skip < bit_count(bits):
                for _ in few(0, n_to_skip):
                    bits &= bits - 1
                count_move(walker, move(land, walker, np.int64(node), at + lowest_bit(bits)))
                break
            n_to_skip -= bit_count(bits)
    walker.tally[0].work += VECTOR_WORK * n_vectors


@subroutine
def flip_nodes(
    land: Landscape, walker: Walker, temperature: float, exponentials: np.ndarray, start: int, stop: int
) -> None:
    """`move_nodes` where there are couplings, several times as fast.

    It keeps only the difference between a node's two costs right.
    """
    costs = walker.costs
    work = SPIN_WORK * (stop - start)
    for node in few(start, stop):
        sign = 1.0 - 2 * walker.labels[node]
        rise = sign * (costs[unsigned(2 * np.int64(node) + 1)] - costs[node + node])
        if rise < temperature * exponentials[node - unsigned(start)]:
            walker.labels[node] ^= 1
            count_move(walker, rise)
            work += MOVE_WORK
            for link in links_of(land.memberships, np.int64(node)):
                costs[unsigned(2 * land.partners[link] + 1)] += sign * land.couplings[link]
                work += COUPLING_WORK
    walker.tally[0].work += work

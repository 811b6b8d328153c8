"""Branch and bound, depth first, for models whose difficulty lies in their constraints.

Each decision gives a node its cheapest label, and if that fails, strikes the label out. Then it is
propagated. A factor with one undecided node adds its costs to that node's, whose least costs are the bound.
Any other factor strikes out the labels that it forbids whatever its other nodes do. A factor that causes a
failure gains weight, and the next node is the one with the fewest labels for its weight (Boussemart, Hemery,
Lecoutre and Sais, "Boosting systematic search by weighting constraints", 2004).

Every change is written on a *trail*, from which it is undone. So the memory does not grow with the time.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.model.factors import Factors, Incidence, links_to_factors, slots_of
from sgga_core.runtime.jit import inline, kernel, subroutine
from sgga_core.runtime.short_loops import unsigned

PAUSED = 0
FOUND = 1
EXHAUSTED = 2
NONE = -1

# About the operations that it takes to look at a factor, at an entry of its table, and at a node's label.
FACTOR_WORK = 24
ENTRY_WORK = 16
LABEL_WORK = 4


class State(NamedTuple):
    """A search among n nodes with c labels in all, and F factors."""

    cells: np.ndarray  # (c + F,) each label's cost, or inf; then 1 for each factor that has added its costs
    owner: np.ndarray  # (c,) each label's node
    counts: np.ndarray  # (n,) the labels that each node has left
    weights: np.ndarray  # (n,) the weights of each node's factors together
    most_conflicts: np.ndarray  # (F,) the most forbidden entries that any one label has in the factor
    trail_cells: np.ndarray
    trail_values: np.ndarray
    decisions: np.ndarray  # (n, 2) the chosen label's cell, and the trail's length before
    waiting: np.ndarray  # (n,) a stack of the nodes that have lost labels
    is_waiting: np.ndarray  # (n,) bool
    labels: np.ndarray  # (n,) int32, scratch. It holds the labeling once one is FOUND.
    supports: np.ndarray  # (c,) scratch, all 0 between uses
    tally: np.ndarray  # (4,) indexed by the names below


TRAIL = 0
DEPTH = 1
N_WAITING = 2
WORK = 3


class Search:
    """A search for a labeling that costs less than `cutoff`, in the factors of a `Restriction`.

    weights: (n,) float64, which the search adds to. A restart gains from those of the last search.
    """

    def __init__(self, factors: Factors, incidence: Incidence, weights: np.ndarray, cutoff: float) -> None:
        self._state = _first_state(factors, weights)
        self._arguments = factors, incidence, self._state, cutoff
        self.outcome = PAUSED
        self.labels = self._state.labels  # once the outcome is FOUND
        _count_conflicts(factors, self._state, cutoff)

    def go_on(self, work: float) -> float:
        """For about so many operations at the most. Returns how many it took."""
        self._state.tally[WORK] = 0
        self.outcome = _go_on(*self._arguments, float(work))
        return float(self._state.tally[WORK])


def _first_state(factors: Factors, weights: np.ndarray) -> State:
    n_nodes = len(factors.n_labels)
    owner = np.repeat(np.arange(n_nodes), factors.n_labels)
    # On the way to a leaf a label is struck out once, and a factor adds its costs once.
    longest_trail = len(owner) + len(factors.start) + int(factors.n_labels[factors.nodes].sum())
    return State(
        cells=np.concatenate([factors.costs, np.zeros(len(factors.start))]),
        owner=owner,
        counts=np.bincount(owner[factors.costs < np.inf], minlength=n_nodes),
        weights=weights,
        most_conflicts=np.zeros(len(factors.start), np.int64),
        trail_cells=np.empty(longest_trail, np.int64),
        trail_values=np.empty(longest_trail),
        decisions=np.empty((n_nodes, 2), np.int64),
        waiting=np.arange(n_nodes),
        is_waiting=np.ones(n_nodes, bool),
        labels=np.zeros(n_nodes, np.int32),
        supports=np.zeros(len(owner), np.int64),
        tally=np.array([0, 0, n_nodes, 0]),
    )


@kernel
def _count_conflicts(factors: Factors, state: State, cutoff: float) -> None:
    for factor in range(len(factors.start)):
        _count_entries(factors, state, factor, cutoff, False)
        for slot in slots_of(factors, factor):
            for cell in _cells_of(factors, factors.nodes[slot]):
                state.most_conflicts[factor] = max(state.most_conflicts[factor], state.supports[cell])
                state.supports[cell] = 0


@kernel
def _go_on(factors: Factors, incidence: Incidence, state: State, cutoff: float, most_work: float) -> int:
    """Search until the tally's work reaches `most_work`. Returns PAUSED, FOUND or EXHAUSTED."""
    tally = state.tally
    while tally[WORK] < most_work:
        if not _propagate(factors, incidence, state, cutoff):
            if tally[DEPTH] == 0:
                return EXHAUSTED
            tally[DEPTH] -= 1
            _undo(state, state.decisions[tally[DEPTH], 1])
            _change(state, state.decisions[tally[DEPTH], 0], np.inf)
            continue

        node = _most_constrained(state)
        if node == NONE:
            for node in range(len(state.labels)):
                state.labels[node] = _cheapest_cell(factors, state, node) - factors.first_cost[node]
            return FOUND
        chosen = _cheapest_cell(factors, state, node)
        state.decisions[tally[DEPTH], 0] = chosen
        state.decisions[tally[DEPTH], 1] = tally[TRAIL]
        tally[DEPTH] += 1
        for cell in _cells_of(factors, node):
            if cell != chosen:
                _change(state, cell, np.inf)
    return PAUSED


@inline
def _cells_of(factors: Factors, node: int) -> range:
    return range(factors.first_cost[node], factors.first_cost[node + 1])


@inline
def _cheapest_cell(factors: Factors, state: State, node: int) -> int:
    cheapest = factors.first_cost[node]
    for cell in _cells_of(factors, node):
        if state.cells[unsigned(cell)] < state.cells[unsigned(cheapest)]:
            cheapest = cell
    return cheapest


@inline
def _most_constrained(state: State) -> int:
    chosen = NONE
    highest = -1.0
    for node in range(len(state.counts)):
        if state.counts[node] > 1 and state.weights[node] > highest * state.counts[node]:
            chosen = node
            highest = state.weights[node] / state.counts[node]
    return chosen


@subroutine
def _change(state: State, cell: int, value: float) -> None:
    """Set a cell, on the trail. The value inf strikes out a label."""
    tally = state.tally
    if state.cells[cell] == value:
        return
    state.trail_cells[tally[TRAIL]] = cell
    state.trail_values[tally[TRAIL]] = state.cells[cell]
    tally[TRAIL] += 1
    state.cells[cell] = value
    if value == np.inf:
        node = state.owner[cell]
        state.counts[node] -= 1
        if not state.is_waiting[node]:
            state.is_waiting[node] = True
            state.waiting[tally[N_WAITING]] = node
            tally[N_WAITING] += 1


@inline
def _undo(state: State, length: int) -> None:
    tally = state.tally
    while tally[N_WAITING] > 0:
        tally[N_WAITING] -= 1
        state.is_waiting[state.waiting[tally[N_WAITING]]] = False
    while tally[TRAIL] > length:
        tally[TRAIL] -= 1
        cell = state.trail_cells[tally[TRAIL]]
        if state.cells[cell] == np.inf:
            state.counts[state.owner[cell]] += 1
        state.cells[cell] = state.trail_values[tally[TRAIL]]


@subroutine
def _propagate(factors: Factors, incidence: Incidence, state: State, cutoff: float) -> bool:
    """Draw the consequences of the waiting nodes' losses. Returns whether the cutoff can still be beaten."""
    tally = state.tally
    while True:
        while tally[N_WAITING] > 0:
            tally[N_WAITING] -= 1
            node = state.waiting[tally[N_WAITING]]
            state.is_waiting[node] = False
            if state.counts[node] == 0:
                return False
            for link in links_to_factors(incidence, node):
                if not _revise(factors, state, incidence.factor[link], cutoff):
                    for slot in slots_of(factors, incidence.factor[link]):
                        state.weights[factors.nodes[slot]] += 1
                    return False

        tally[WORK] += LABEL_WORK * len(state.owner)
        gap = cutoff
        for node in range(len(state.counts)):
            gap -= state.cells[_cheapest_cell(factors, state, node)]
        if not gap > 0:
            return False
        for node in range(len(state.counts)):
            if state.counts[node] > 1 and gap < np.inf:
                least = state.cells[_cheapest_cell(factors, state, node)]
                for cell in _cells_of(factors, node):
                    if state.cells[cell] - least >= gap:
                        _change(state, cell, np.inf)
        if tally[N_WAITING] == 0:
            return True


@inline
def _revise(factors: Factors, state: State, factor: int, cutoff: float) -> bool:
    """Propagate through one factor. Returns whether each of its nodes has a label left."""
    state.tally[WORK] += FACTOR_WORK
    flag = len(state.owner) + factor
    if state.cells[flag]:
        return True
    n_entries = 1
    widest = factors.first_slot[factor]
    for slot in range(factors.first_slot[factor], factors.first_slot[factor + 1]):
        n_entries *= state.counts[factors.nodes[slot]]
        if state.counts[factors.nodes[slot]] > state.counts[factors.nodes[widest]]:
            widest = slot
    node = factors.nodes[widest]

    if n_entries == state.counts[node]:  # no other node is undecided
        _change(state, flag, 1.0)
        entry = factors.start[factor]
        for slot in range(factors.first_slot[factor], factors.first_slot[factor + 1]):
            other = factors.nodes[slot]
            if slot != widest:
                entry += factors.strides[slot] * (
                    _cheapest_cell(factors, state, other) - factors.first_cost[other]
                )
        for cell in _cells_of(factors, node):
            cost = state.cells[cell] + factors.values[entry]
            _change(state, cell, cost if cost < cutoff else np.inf)
            entry += factors.strides[widest]
        state.tally[WORK] += 4 * LABEL_WORK * factors.n_labels[node]
        return state.counts[node] > 0

    if n_entries > state.most_conflicts[factor] * state.counts[node]:  # too many entries to all be forbidden
        return True
    state.tally[WORK] += ENTRY_WORK * n_entries
    _count_entries(factors, state, factor, cutoff, True)
    for slot in slots_of(factors, factor):
        for cell in _cells_of(factors, factors.nodes[slot]):
            if state.supports[cell] == 0:
                _change(state, cell, np.inf)
            state.supports[cell] = 0
    return state.counts[node] > 0


@inline
def _next_label(factors: Factors, state: State, node: int, label: int) -> int:
    """The first label from this one on that the node has left, or else its label count."""
    while label < factors.n_labels[node] and state.cells[factors.first_cost[node] + label] == np.inf:
        label += 1
    return label


@subroutine
def _count_entries(factors: Factors, state: State, factor: int, cutoff: float, allowed: bool) -> None:
    """Count in `supports` each label's allowed entries, or its forbidden ones, among the labels left."""
    labels = state.labels
    is_done = False
    for slot in slots_of(factors, factor):
        node = factors.nodes[slot]
        labels[node] = _next_label(factors, state, node, 0)
        is_done |= state.counts[node] == 0
    while not is_done:
        entry = factors.start[factor]
        for slot in slots_of(factors, factor):
            entry += factors.strides[slot] * labels[factors.nodes[slot]]
        if (factors.values[entry] < cutoff) == allowed:
            for slot in slots_of(factors, factor):
                node = factors.nodes[slot]
                state.supports[factors.first_cost[node] + labels[node]] += 1

        is_done = True  # unless the labels can count on, as an odometer does
        for slot in slots_of(factors, factor):
            node = factors.nodes[slot]
            labels[node] = _next_label(factors, state, node, labels[node] + 1)
            if labels[node] < factors.n_labels[node]:
                is_done = False
                break
            labels[node] = _next_label(factors, state, node, 0)

"""Belief propagation on any graph: min-sum, and sum-product in costs, that is in minus logarithms.

`summing` is None for min-sum, which lets numba leave out the other's code, and True for sum-product.
"""

from typing import Any, NamedTuple

import numpy as np

from sgga_core.model.label_rows_kernels import (
    ATTRACTS,
    SAFE_COST,
    Rows,
    Tables,
    given_label,
    least,
    least_of,
    links,
    own,
    to_probabilities,
)
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.lane_math import logarithm, odds
from sgga_core.runtime.lanes import (
    LANES,
    differ,
    if_less,
    lane_numbers,
    load,
    magnitude,
    minimum,
    prefetch,
    splat,
    store,
    total,
)
from sgga_core.runtime.short_loops import vectors

CEILING = 1e300  # around a cycle of hard constraints a message can grow for ever, but must not reach inf
EVERY_TURN = 0b111111  # an iteration has up to six passes, each with a bit
BACKWARD_TURNS = 0b010101  # they go against the order of the nodes, then along it
FORESIGHT = 8  # nodes: far enough ahead to hide the wait for memory, and no further


class Mail(NamedTuple):
    messages: np.ndarray  # those that node p receives begin at inbox[p], link after link
    inbox: np.ndarray
    address: np.ndarray  # where each link's outgoing message lies
    turn: np.ndarray  # uint8: the bit of the pass in which each link sends; 0 for no edge
    stale: np.ndarray  # uint8: for each node, the bits of the passes in which it has something new to say


class Scratch(NamedTuple):
    """Room for one node's labels, in whole vectors."""

    belief: np.ndarray
    cavity: np.ndarray  # the belief without one neighbour's message, less its least entry
    chance: np.ndarray  # exp(-cavity)
    fresh: np.ndarray  # the new message


@inline
def _prefetch(rows: Rows, mail: Mail, node: int, turn: int) -> None:
    """Have the messages that a node will read and write brought into the cache."""
    size, line = rows.n_labels[node], 64 // mail.messages.itemsize
    if size >= line and mail.stale[node] & turn:  # the processor foresees shorter strides by itself
        for at in range(mail.inbox[node], mail.inbox[node + 1], line):
            prefetch(mail.messages, at)
        for link in links(rows, node):
            if mail.turn[link] == turn:
                for at in range(0, size + line - 1, line):
                    prefetch(mail.messages, mail.address[link] + at)


@inline
def _gather(rows: Rows, mail: Mail, node: int, belief: np.ndarray) -> None:
    size = np.int64(rows.n_labels[node])
    for at in vectors(0, size):
        costs, place = load(rows.unary, rows.first_cost[node] + at), mail.inbox[node] + at
        for _ in links(rows, node):
            costs, place = costs + load(mail.messages, place), place + size
        store(belief, at, own(costs, size - at, np.inf))


@inline
def _without(belief: Any, message: Any) -> Any:
    """A forbidden label stays so, even if only this message forbade it: that changes no belief."""
    return if_less(belief, np.inf, minimum(belief - message, splat(belief, CEILING)), np.inf)


@inline
def _take_out(messages: np.ndarray, place: int, size: int, scratch: Scratch) -> float:
    """Fill the cavity, and return what it was lowered by."""
    lowest = splat(messages, np.inf)
    for at in vectors(0, size):
        costs = _without(load(scratch.belief, at), load(messages, place + at))
        store(scratch.cavity, at, costs)
        lowest = minimum(lowest, costs)
    floor = least(lowest)
    for at in vectors(0, size):
        store(scratch.cavity, at, load(scratch.cavity, at) - floor)
    return floor


@inline
def _potts_minimum(kind: int, cost: float, size: int, scratch: Scratch) -> None:
    ceiling = splat(scratch.cavity, cost)
    if kind == ATTRACTS:
        for at in vectors(0, size):
            store(scratch.fresh, at, minimum(load(scratch.cavity, at), ceiling))
        return
    # Only a label that alone is cheapest cannot dodge the cost for free.
    n_cheapest, second = splat(ceiling, 0), ceiling
    for at in vectors(0, size):
        costs = load(scratch.cavity, at)
        n_cheapest = n_cheapest + if_less(splat(costs, 0), costs, 0, 1)
        second = minimum(second, if_less(splat(costs, 0), costs, costs, np.inf))
    dodge = least(second) if total(n_cheapest) == 1 else 0
    for at in vectors(0, size):
        store(scratch.fresh, at, if_less(splat(second, 0), load(scratch.cavity, at), 0, dodge))


@inline
def _potts_sum(kind: int, cost: float, size: int, scratch: Scratch) -> None:
    zero = n_cheapest = rest = splat(scratch.cavity, 0)
    damped = odds(splat(zero, cost))
    for at in vectors(0, size):
        costs = load(scratch.cavity, at)
        chance = odds(costs)
        store(scratch.chance, at, chance)
        n_cheapest, rest = n_cheapest + if_less(zero, costs, 0, 1), rest + if_less(zero, costs, chance, 0)
    if kind == ATTRACTS:
        gain, floor = splat(zero, 1) - damped, damped * total(n_cheapest + rest)
        for at in vectors(0, size):
            store(scratch.fresh, at, zero - logarithm(load(scratch.chance, at) * gain + floor))
        return
    # The cheapest labels are counted apart, so that the sum over all other labels loses nothing to rounding.
    count, dearer = total(n_cheapest), total(rest)
    for at in vectors(0, size):
        chance, costs = load(scratch.chance, at), load(scratch.cavity, at)
        others = if_less(zero, costs, splat(zero, count + dearer) - chance, count - 1 + dearer)
        store(scratch.fresh, at, zero - logarithm(chance * damped + others))


@inline
def _table_message(
    tables: Tables, table: int, weight: float, size: int, n_out: int, scratch: Scratch, summing: Any
) -> None:
    """Through any table. The rows outside a window all cost the cap, and are taken together."""
    cavity = scratch.cavity
    columns = tables.columns[table]
    jump = splat(scratch.cavity, tables.cap[table]) * weight
    begin, end, mass = 0, size, 0.0
    if summing is None:
        if size > 2 * LANES:  # a label that costs more than the jump from the cheapest has no say
            reach = least(jump)
            while cavity[begin] > reach:
                begin += 1
            while cavity[end - 1] > reach:
                end -= 1
    else:
        for at in vectors(0, size):
            store(scratch.chance, at, odds(load(cavity, at)))
            mass += total(load(scratch.chance, at))
    for at in vectors(0, n_out):
        window, origin = np.uint64(tables.first_window[table] + at // LANES), tables.start[table] + at
        sources = range(max(begin, tables.windows[window, 0]), min(end, tables.windows[window, 1]))
        lowest = jump
        for a in sources:
            lowest = minimum(
                lowest, load(tables.values, origin + a * columns) * weight + cavity[np.uint64(a)]
            )
        if summing is not None:  # relative to its largest term, the sum cannot underflow
            whole, outside = splat(cavity, 0), mass
            for a in sources:
                costs = load(tables.values, origin + a * columns) * weight + cavity[np.uint64(a)]
                whole, outside = whole + odds(costs - lowest), outside - scratch.chance[np.uint64(a)]
            lowest = lowest - logarithm(whole + odds(jump - lowest) * max(outside, 0.0))
        store(scratch.fresh, at, lowest)


@inline
def _message(
    rows: Rows, tables: Tables, link: int, size: int, n_out: int, scratch: Scratch, summing: Any
) -> None:
    """From the cavity to a fresh message along a link."""
    table, weight = rows.outward[link], rows.weight[link]
    kind, cost = tables.potts[table], weight * tables.cap[table]
    if kind == 0 or n_out != size or (summing is not None and cost > SAFE_COST):
        _table_message(tables, table, weight, size, n_out, scratch, summing)
    elif summing is None:
        _potts_minimum(kind, cost, size, scratch)
    else:
        _potts_sum(kind, cost, size, scratch)


@inline
def _deliver(
    messages: np.ndarray, place: int, size: int, fresh: np.ndarray, damping: float, tolerance: float
) -> bool:
    """Move a message towards `fresh` where they differ by more than the tolerance. Did any entry move?"""
    moved = False
    for at in vectors(0, size):
        old, target = load(messages, place + at), load(fresh, at)
        new = if_less(target, np.inf, target + (old - target) * damping, np.inf)
        new = own(if_less(splat(old, tolerance), magnitude(old - target), new, old), size - at, old)
        store(messages, place + at, new)
        moved |= differ(new, old)
    return moved


@kernel
def send(
    rows: Rows,
    tables: Tables,
    mail: Mail,
    scratch: Scratch,
    order: np.ndarray,
    turn: int,
    damping: float,
    tolerance: float,
    summing: Any,
) -> None:
    """Each node in `order` that has news sends along the links of this turn."""
    for visit in range(len(order)):
        node = np.uint32(order[visit])
        if not mail.stale[node] & turn:
            continue
        _prefetch(rows, mail, np.uint32(order[min(visit + FORESIGHT, len(order) - 1)]), turn)
        _gather(rows, mail, node, scratch.belief)
        size = np.int64(rows.n_labels[node])
        place, unfinished = mail.inbox[node] - size, False
        for link in links(rows, node):
            place += size
            if mail.turn[link] != turn or _take_out(mail.messages, place, size, scratch) == np.inf:
                continue
            other = rows.neighbour[link]
            n_out = np.int64(rows.n_labels[other])
            _message(rows, tables, link, size, n_out, scratch, summing)
            moved = _deliver(mail.messages, mail.address[link], n_out, scratch.fresh, damping, tolerance)
            mail.stale[other] |= EVERY_TURN * moved  # without a branch, the next message need not wait
            unfinished |= moved
        mail.stale[node] ^= 0 if unfinished and damping else turn


@inline
def _first_least(lowest: Any, labels: Any) -> float:
    return least(if_less(splat(lowest, least(lowest)), lowest, np.inf, labels))


@kernel
def read_labels(
    rows: Rows, tables: Tables, mail: Mail, order: np.ndarray, in_turn: np.ndarray, alone: np.ndarray
) -> None:
    """Two labelings. In `alone` each node takes the best label of its belief.

    In `in_turn` it puts the labels of the nodes before it in place of their messages, which breaks ties well.
    """
    for visit in range(len(order)):
        node = np.uint32(order[visit])
        size = np.int64(rows.n_labels[node])
        least_cost = least_belief = cheapest = likeliest = splat(rows.unary, np.inf)
        for at in vectors(0, size):
            costs = belief = load(rows.unary, rows.first_cost[node] + at)
            place, labels = mail.inbox[node] + at, lane_numbers(costs) + at
            for link in links(rows, node):
                message, place = load(mail.messages, place), place + size
                known = mail.turn[link] & BACKWARD_TURNS
                costs = costs + (given_label(rows, tables, link, in_turn, at) if known else message)
                belief = belief + message
            costs, belief = own(costs, size - at, np.inf), own(belief, size - at, np.inf)
            cheapest = if_less(costs, least_cost, labels, cheapest) if at else labels
            likeliest = if_less(belief, least_belief, labels, likeliest) if at else labels
            least_cost, least_belief = minimum(costs, least_cost), minimum(belief, least_belief)
        in_turn[node], alone[node] = _first_least(least_cost, cheapest), _first_least(least_belief, likeliest)


@kernel
def read_beliefs(
    rows: Rows, mail: Mail, belief: np.ndarray, beliefs: np.ndarray, probabilities: np.ndarray
) -> float:
    """Fill `beliefs`, as costs, and `probabilities`. Returns the nodes' part of Bethe's free energy.

    That is 1 - degree times the free energy of each belief, or inf if some node has no label left.
    """
    free_energy = 0.0
    for node in range(len(rows.n_labels)):
        _gather(rows, mail, node, belief)
        size, first, share = np.int64(rows.n_labels[node]), rows.first_cost[node], 1
        if least_of(belief, size) == np.inf:
            return np.inf
        for link in links(rows, node):
            share -= mail.turn[link] > 0
        for at in vectors(0, size):  # the next node overwrites the spare lanes
            store(beliefs, first + at, load(belief, at))
        free_energy += share * to_probabilities(belief, size)
        for at in vectors(0, size):
            store(probabilities, first + at, load(belief, at))
    return free_energy


@kernel
def edges_free_energy(
    rows: Rows, tables: Tables, mail: Mail, scratch: Scratch, beliefs: np.ndarray, summing: Any
) -> float:
    """The rest of Bethe's free energy: that of each edge's joint belief."""
    free_energy = 0.0
    for node in range(len(rows.n_labels)):
        _gather(rows, mail, node, scratch.belief)
        size = np.int64(rows.n_labels[node])
        place = mail.inbox[node] - size
        for link in links(rows, node):
            place += size
            if not mail.turn[link] & BACKWARD_TURNS:
                continue
            floor, other = _take_out(mail.messages, place, size, scratch), rows.neighbour[link]
            n_out, first = np.int64(rows.n_labels[other]), rows.first_cost[other]
            _message(rows, tables, link, size, n_out, scratch, summing)
            for at in vectors(0, n_out):
                far = _without(load(beliefs, first + at), load(mail.messages, mail.address[link] + at))
                store(scratch.fresh, at, own(far + load(scratch.fresh, at), n_out - at, np.inf))
            if least_of(scratch.fresh, n_out) == np.inf:
                return np.inf
            free_energy += floor + to_probabilities(scratch.fresh, n_out)
    return free_energy

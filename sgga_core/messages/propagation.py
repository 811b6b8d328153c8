"""Belief propagation's messages, and the order in which they are sent (Pearl 1988).

A node's *belief* is its costs plus all messages into it. To send to a neighbour, it takes that neighbour's
own message out of the belief, which leaves the *cavity*, and passes that through the edge's table: by
min_sum.py to minimise, or by log_sum.py for probabilities. beliefs.py reads the results.
"""

from typing import Any, NamedTuple

import numpy as np

from sgga_core.messages.log_sum import Bands, find_bands, log_sum_message
from sgga_core.messages.min_sum import FAR, Scratch, new_scratch, through_table, through_window
from sgga_core.messages.table_plans import WINDOWED, Tables, plan_tables
from sgga_core.model.base import Labels
from sgga_core.model.forms import QUADRATIC
from sgga_core.model.mrf import MRF
from sgga_core.model.rows import Rows, first_lanes, least_of_lanes, link_costs, row_links, with_spare_lanes
from sgga_core.runtime.context import slices
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.lanes import (
    CACHE_LINE,
    LANES,
    differ,
    if_less,
    load,
    magnitude,
    minimum,
    prefetch,
    splat,
    store,
)
from sgga_core.runtime.short_loops import unsigned, vectors

CEILING = 1e300  # around a cycle of hard constraints a message can grow for ever, but must not reach inf
# An iteration has a backward and a forward pass for each of up to three axes. Each pass has a bit.
EVERY_PASS = 0b111111
BACKWARD_PASSES = 0b010101
FORESIGHT = 8  # nodes: far enough ahead to hide the wait for memory, and no further
# The most that a starting message costs a label. More would favour the start more firmly, and take longer to
# forget. It must be finite, since a label that a message forbids stays forbidden.
FIRMEST_START = 20.0


class Inboxes(NamedTuple):
    """The messages of a model of n nodes and m edges. The links are those of `Rows`."""

    messages: np.ndarray  # those into a node lie together, in the order of its links
    first_message: np.ndarray  # (n + 1,): where each node's begin
    address: np.ndarray  # (2m,): where the message lies that each link sends
    sends_in: np.ndarray  # (2m,) uint8: the bit of the pass in which each link sends; 0 for no edge
    active: np.ndarray  # (n,) uint8: the bits of the passes in which each node has something new to say


class Buffers(NamedTuple):
    """Room for one node's labels, in whole vectors."""

    belief: np.ndarray
    chances: np.ndarray  # exp(-cavity)
    fresh: np.ndarray  # the new message


class Propagation:
    """An iteration sends every message once, but passes over the nodes that have heard nothing new.

    summing: sum-product, in place of min-sum. Min-sum needs finite tables.
    order: of the nodes; by default that of their numbers.
    by_axis: pass both ways along the rows of a lattice, then along its columns, then across its slices.
    """

    def __init__(
        self, mrf: MRF, rows: Rows, summing: bool, order: np.ndarray | None = None, by_axis: bool = False
    ) -> None:
        self.mrf = mrf
        self.rows = rows
        # One of these two is None, which lets numba leave the other kind of message out of the kernel.
        self.bands = find_bands(mrf, rows) if summing else None
        self.tables = None if summing else plan_tables(mrf, rows.views, rows.entries)

        owner = np.arange(mrf.n_nodes, dtype=np.int32).repeat(np.diff(rows.first_link))  # of each link
        if order is None:
            self.order = np.arange(mrf.n_nodes, dtype=np.int32)
            is_forward = rows.neighbour > owner
        else:
            self.order = order.astype(np.int32)
            rank = np.argsort(order)
            is_forward = rank[rows.neighbour] > rank[owner]
        self.reverse_order = self.order[::-1].copy()
        axis = _axes(mrf)[mrf.adjacency.edge] if by_axis else np.uint8(0)
        sends_in = (rows.weight != 0).astype(np.uint8) << (2 * axis + is_forward)
        self.passes = [1 << bit for bit in range(2 + 2 * int(axis.max(initial=0)))]

        dtype = rows.unary.dtype
        incoming = np.r_[0, np.cumsum(mrf.n_labels[owner], dtype=np.int64)]  # each link's message
        arc = 2 * mrf.adjacency.edge + (rows.neighbour < owner)
        incoming_of_arc = np.empty(len(arc), np.int64)
        incoming_of_arc[arc] = incoming[:-1]
        self.inboxes = Inboxes(
            messages=with_spare_lanes(incoming[-1], dtype),
            first_message=incoming[rows.first_link],
            address=incoming_of_arc[arc ^ 1],
            sends_in=sends_in.astype(np.uint8),
            active=np.full(mrf.n_nodes, EVERY_PASS, np.uint8),
        )
        self.buffers = Buffers(*(with_spare_lanes(mrf.max_labels, dtype) for _ in Buffers._fields))
        self.scratch = new_scratch(mrf.max_labels, dtype)
        self.node_work = self._node_work()

    def _node_work(self) -> float:
        """About how many operations a node takes to send all its messages."""
        views = self.rows.views
        n_rows = np.full(len(views), self.mrf.max_labels)  # that one vector of a message has to try
        if self.bands is not None:
            n_rows = np.minimum(n_rows, LANES + 2 * self.bands.reach)
        is_potts = (views["power"] == QUADRATIC) & (np.abs(views["unit"]) == views["cap"])
        n_vectors = -(-self.mrf.max_labels // LANES)
        mean_degree = 2 * self.mrf.n_edges / self.mrf.n_nodes
        return float(n_vectors * (1 + mean_degree * (LANES + n_rows[~is_potts].max(initial=0))))

    def favour(self, labels: Labels) -> None:
        """Start from the messages that the nodes would send if they were sure of these labels."""
        _favour(self.rows, self.inboxes, labels)

    def iterate(self, damping: float, tolerance: float) -> None:
        """A message keeps the share `damping` of its old value, or stays if within `tolerance` of the new."""
        state = self.rows, self.tables, self.bands, self.inboxes, self.buffers, self.scratch
        for this_pass in self.passes:
            order = self.reverse_order if this_pass & BACKWARD_PASSES else self.order
            for start, stop in slices(0, len(order), self.node_work):
                _send(*state, order[start:stop], this_pass, damping, tolerance)

    @property
    def active_fraction(self) -> float:
        """The share of the nodes that have something new to say; 0 at a fixed point."""
        return np.count_nonzero(self.inboxes.active & sum(self.passes)) / len(self.order)


def _axes(mrf: MRF) -> np.ndarray:
    """For each edge of a lattice: 0 if it stays in its row, 1 if in its slice, else 2."""
    assert mrf.lattice is not None
    axes = np.zeros(mrf.n_edges + 1, np.uint8)  # the last is for "no edge"
    for offset, edges in zip(mrf.lattice.offsets, mrf.lattice.edge_at, strict=True):
        axes[edges] = len(offset) - 1 - np.flatnonzero(offset)[0]
    return axes[:-1]


@kernel
def _send(
    rows: Rows,
    tables: Tables | None,
    bands: Bands | None,
    inboxes: Inboxes,
    buffers: Buffers,
    scratch: Scratch,
    order: np.ndarray,
    this_pass: int,
    damping: float,
    tolerance: float,
) -> None:
    """Each active node in `order` sends along its links of this pass."""
    cavity = scratch.given
    for visit in range(len(order)):
        node = np.uint32(order[visit])
        if not inboxes.active[node] & this_pass:
            continue
        _prefetch(rows, inboxes, np.uint32(order[min(visit + FORESIGHT, len(order) - 1)]), this_pass)
        gather_belief(rows, inboxes, node, buffers.belief)
        size = np.int64(rows.n_labels[node])
        incoming = inboxes.first_message[node] - size
        any_moved = False
        for link in row_links(rows, node):
            incoming += size
            if inboxes.sends_in[link] != this_pass:
                continue
            if fill_cavity(buffers.belief, inboxes.messages, incoming, size, cavity) == np.inf:
                continue
            other = rows.neighbour[link]
            sizes = size, np.int64(rows.n_labels[other])
            if tables is not None:
                _min_sum_message(rows, tables, link, scratch, sizes, buffers.fresh)
            if bands is not None:
                log_sum_message(rows, bands, link, cavity, sizes, buffers.chances, buffers.fresh)
            address = inboxes.address[link]
            moved = _deliver(inboxes.messages, address, sizes[1], buffers.fresh, damping, tolerance)
            inboxes.active[other] |= EVERY_PASS * moved  # without a branch, the next message need not wait
            any_moved |= moved
        # A damped message that has moved has not yet arrived.
        inboxes.active[node] ^= 0 if any_moved and damping else this_pass


@inline
def gather_belief(rows: Rows, inboxes: Inboxes, node: int, belief: np.ndarray) -> None:
    """Write a node's belief, with inf in the spare lanes."""
    size = np.int64(rows.n_labels[node])
    for at in vectors(0, size):
        costs = load(rows.unary, rows.first_cost[node] + at)
        incoming = inboxes.first_message[node] + at
        for _ in row_links(rows, node):
            costs = costs + load(inboxes.messages, incoming)
            incoming += size
        store(belief, at, first_lanes(costs, size - at, np.inf))


@inline
def without(belief: Any, message: Any) -> Any:
    """A forbidden label stays so, even if only this message forbade it: that changes no belief."""
    return if_less(belief, np.inf, minimum(belief - message, splat(belief, CEILING)), np.inf)


@inline
def fill_cavity(belief: Any, messages: np.ndarray, incoming: int, size: int, cavity: np.ndarray) -> float:
    """Write the belief without the message at `incoming`, less its least entry. Returns that entry."""
    lowest = splat(messages, np.inf)
    for at in vectors(0, size):
        costs = without(load(belief, at), load(messages, incoming + at))
        store(cavity, at, costs)
        lowest = minimum(lowest, costs)
    least = least_of_lanes(lowest)
    for at in vectors(0, size):
        store(cavity, at, load(cavity, at) - least)
    return least


@inline
def _min_sum_message(
    rows: Rows, tables: Tables, link: int, scratch: Scratch, sizes: tuple[int, int], out: np.ndarray
) -> None:
    number = unsigned(rows.link_view[link])
    plan = tables.plans[number]
    lowest = splat(out, 0)
    if plan.method == WINDOWED:
        through_window(tables.views[number], plan.reach, rows.weight[link], scratch, sizes, lowest, out)
        return
    for at in vectors(0, sizes[0]):  # the lower envelope needs finite costs
        store(scratch.given, at, minimum(load(scratch.given, at), splat(out, FAR)))
    through_table(tables, number, rows.weight[link], scratch, sizes, lowest, out)


@inline
def _deliver(
    messages: np.ndarray, address: int, size: int, fresh: np.ndarray, damping: float, tolerance: float
) -> bool:
    """Move a message towards `fresh` where they differ by more than the tolerance. Did any entry move?"""
    moved = False
    for at in vectors(0, size):
        old = load(messages, address + at)
        target = load(fresh, at)
        damped = if_less(target, np.inf, target + (old - target) * damping, np.inf)
        new = if_less(splat(old, tolerance), magnitude(old - target), damped, old)
        new = first_lanes(new, size - at, old)
        store(messages, address + at, new)
        moved |= differ(new, old)
    return moved


@inline
def _prefetch(rows: Rows, inboxes: Inboxes, node: int, this_pass: int) -> None:
    """Have the messages that a node will read and write brought into the cache."""
    size = rows.n_labels[node]
    line = CACHE_LINE // inboxes.messages.itemsize
    if size >= line and inboxes.active[node] & this_pass:  # the processor foresees shorter strides by itself
        for at in range(inboxes.first_message[node], inboxes.first_message[node + 1], line):
            prefetch(inboxes.messages, at)
        for link in row_links(rows, node):
            if inboxes.sends_in[link] == this_pass:
                for at in range(0, size + line - 1, line):
                    prefetch(inboxes.messages, inboxes.address[link] + at)


@kernel
def _favour(rows: Rows, inboxes: Inboxes, labels: np.ndarray) -> None:
    for node in range(len(labels)):
        size = np.int64(rows.n_labels[node])
        incoming = inboxes.first_message[node] - size
        for link in row_links(rows, node):
            incoming += size
            if not inboxes.sends_in[link]:
                continue
            lowest = splat(rows.unary, CEILING)
            for at in vectors(0, size):
                lowest = minimum(lowest, first_lanes(link_costs(rows, link, labels, at), size - at, np.inf))
            for at in vectors(0, size):
                excess = link_costs(rows, link, labels, at) - least_of_lanes(lowest)
                message = minimum(excess, splat(excess, FIRMEST_START))
                old = load(inboxes.messages, incoming + at)
                store(inboxes.messages, incoming + at, first_lanes(message, size - at, old))

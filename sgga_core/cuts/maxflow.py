"""The max-flow algorithm of Boykov and Kolmogorov (2004), with float capacities.

Two search trees grow along arcs with room left, one from the source and one from the sink. Where they
meet, flow is pushed. That saturates some tree arcs, and the orphans below them look for a new parent.
"""

from typing import NamedTuple, Self

import numpy as np

from sgga_core.model.adjacency import Adjacency, follow, links_of
from sgga_core.runtime.jit import inline, kernel

SOURCE, SINK, FREE = 0, 1, 2  # the tree that a node is in
ROOT, ORPHAN = 2**32 - 1, 2**32 - 2  # in place of a parent
UNREACHABLE = 2**31 - 1

# One record a node, since the search reads these together.
NODE = np.dtype(
    [
        ("excess", np.float64),  # room on the arc from the source; if negative, on the arc to the sink
        ("parent", np.uint32),
        ("arc", np.uint32),  # between it and its parent, in the direction of the flow
        ("depth", np.int32),
        ("stamp", np.int32),  # the number of paths pushed when `depth` was last known to be right
        ("tree", np.uint8),
        ("active", np.bool_),
    ],
    align=True,
)


class Network(NamedTuple):
    """What changes as flow is pushed through a graph."""

    residual: np.ndarray  # (2m,): the room left on each arc
    state: np.ndarray  # (n,) NODE
    active: np.ndarray  # (n + 1,): a circular queue
    orphans: np.ndarray  # (n + 1,): another
    search: np.ndarray  # the head and the tail of `active`, and the number of paths pushed
    start: int  # the search keeps to the nodes from here
    stop: int

    @classmethod
    def empty(cls, n_nodes: int, n_edges: int) -> Self:
        queues, state = np.empty((2, n_nodes + 1), np.uint32), np.zeros(n_nodes, NODE)
        return cls(np.zeros(2 * n_edges), state, queues[0], queues[1], np.zeros(3, np.int64), 0, n_nodes)

    def within(self, start: int, stop: int) -> Self:
        """The same flow, with a search of its own that ignores all other nodes."""
        active, orphans = np.empty((2, stop - start + 1), np.uint32)
        return self._replace(
            active=active, orphans=orphans, search=np.zeros(3, np.int64), start=start, stop=stop
        )


@inline
def _covers(network: Network, node: int) -> bool:
    return np.uint32(node - network.start) < np.uint32(network.stop - network.start)  # type: ignore[return-value]


@inline
def _after(slot: int, queue: np.ndarray) -> int:
    return slot + 1 if slot + 1 < len(queue) else 0


@inline
def _activate(network: Network, node: int, tail: int) -> int:
    if network.state[node].active:
        return tail
    network.state[node].active, network.active[tail] = True, node
    return _after(tail, network.active)


@inline
def _augment(network: Network, bridge: int, ends: tuple[int, int]) -> int:
    """Saturate the path that `bridge` closes. The orphans are queued from the result up to slot n."""
    residual, state = network.residual, network.state
    flow, head = residual[bridge], len(network.orphans) - 1
    for node in ends:
        while state[node].parent != ROOT:
            flow, node = min(flow, residual[state[node].arc]), state[node].parent
        flow = min(flow, abs(state[node].excess))
    residual[bridge] -= flow
    residual[bridge ^ 1] += flow
    for node in ends:
        while node != ROOT:
            here, parent = state[node], state[node].parent
            if parent == ROOT:
                here.excess += flow if here.tree == SINK else -flow
                room = here.excess
            else:
                residual[np.uint32(here.arc ^ 1)] += flow
                room = residual[here.arc] = residual[here.arc] - flow
            if room == 0:
                head -= 1
                here.parent, network.orphans[head] = ORPHAN, node
            node = parent
    return head


@inline
def _depth(state: np.ndarray, start: int, now: int) -> int:
    """How far a node is from its terminal. The path is stamped, so that later walks stop at it."""
    node, steps = start, 0
    while state[node].stamp != now:
        if state[node].parent == ORPHAN:
            return UNREACHABLE
        if state[node].parent == ROOT:
            state[node].stamp, state[node].depth = now, 1
        else:
            node, steps = state[node].parent, steps + 1
    depth = state[node].depth + steps
    for step in range(steps):
        state[start].stamp, state[start].depth = now, depth - step
        start = state[start].parent
    return depth


@inline
def _adopt(links: Adjacency, network: Network, head: int, now: int, active_tail: int) -> int:
    """Give each orphan the nearest parent that still reaches the terminal, or else set it free."""
    residual = network.residual
    state = network.state
    orphans = network.orphans
    tail = len(network.orphans) - 1
    while head != tail:
        node, head = orphans[head], _after(head, orphans)
        here, nearest = state[node], UNREACHABLE
        tree, parent, parent_arc = here.tree, node, node
        for link in links_of(links, node):
            other, arc = follow(links, link, node, tree ^ 1)
            if residual[arc] > 0 and _covers(network, other) and state[other].tree == tree:
                depth = _depth(state, other, now)
                if depth < nearest:
                    nearest, parent, parent_arc = depth, other, arc
        if nearest < UNREACHABLE:
            here.parent, here.arc, here.stamp, here.depth = parent, parent_arc, now, nearest + 1
            continue
        here.tree = FREE
        for link in links_of(links, node):
            other, arc = follow(links, link, node, tree)
            if _covers(network, other) and state[other].tree == tree:
                if residual[np.uint32(arc ^ 1)] > 0:
                    active_tail = _activate(network, other, active_tail)
                if state[other].parent == node and residual[arc] > 0:
                    state[other].parent, orphans[tail], tail = ORPHAN, other, _after(tail, orphans)
    return active_tail


@kernel
def drift(links: Adjacency, network: Network, nodes: np.ndarray) -> None:
    """Pass each node's excess on to later neighbours as far as it fits, and then back to earlier ones.

    Opposite excesses cancel where they meet. That does most short paths for a fraction of a search's cost.
    """
    residual, state = network.residual, network.state
    for turn in range(2 * len(nodes)):
        forward = turn < len(nodes)
        node = nodes[turn if forward else 2 * len(nodes) - 1 - turn]
        excess = state[node].excess
        for link in links_of(links, node):
            other, arc = follow(links, link, node, 0)
            if (other > node) == forward and _covers(network, other):
                back = np.uint32(arc ^ 1)
                flow = max(min(excess, residual[arc]), -residual[back]) if residual[arc] >= 0 else 0.0
                residual[arc] -= flow
                residual[back] += flow
                excess -= flow
                state[other].excess += flow
        state[node].excess = excess


@kernel
def plant(network: Network, nodes: np.ndarray) -> int:
    """Begin a search among `nodes`, from the source, and count those that are in neither tree.

    The arcs between them and the others must have no room.
    """
    state, tail, n_free = network.state, 0, 0
    for node in nodes:
        here = state[node]
        here.tree = SOURCE if here.excess > 0 else SINK if here.excess < 0 else FREE
        here.parent, here.depth, here.stamp, here.active = ROOT, 1, 0, False
        n_free += here.excess == 0
        if here.excess > 0:
            tail = _activate(network, node, tail)
    network.search[0], network.search[1], network.search[2] = 0, tail, 0
    return n_free


@kernel
def wake(network: Network, nodes: np.ndarray, tree: int) -> None:
    """Let a tree grow on from those of `nodes` that it holds."""
    tail = network.search[1]
    for node in nodes:
        if network.state[node].tree == tree:
            tail = _activate(network, node, tail)
    network.search[1] = tail


@kernel
def grow(links: Adjacency, network: Network, steps: int) -> bool:
    """Go on with the search for so many steps. Returns whether it is over: no more flow fits.

    The SOURCE tree is then the smallest source side of any minimum cut.
    """
    residual, state, (head, tail, now) = network.residual, network.state, network.search
    while head != tail and steps:
        node, steps = network.active[head], steps - 1
        here, met = state[node], False
        other = arc = node
        if here.tree != FREE:
            for link in links_of(links, node):
                other, arc = follow(links, link, node, here.tree)
                if not (residual[arc] > 0 and _covers(network, other)):
                    continue
                there = state[other]
                if there.tree == FREE:
                    there.tree, tail = here.tree, _activate(network, other, tail)
                elif there.tree != here.tree:
                    met = True
                    break
                elif there.stamp > here.stamp or there.depth <= here.depth:
                    continue
                there.parent, there.arc, there.stamp, there.depth = node, arc, here.stamp, here.depth + 1
        if met:
            now += 1
            tail = _adopt(links, network, _augment(network, arc, (node, other)), now, tail)
        else:
            here.active, head = False, _after(head, network.active)
    network.search[0], network.search[1], network.search[2] = head, tail, now
    return head == tail

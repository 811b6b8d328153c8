"""Augmenting paths by Boykov and Kolmogorov's algorithm (2004), for as long as they are short.

Two forests of residual arcs grow, one from the deficits and one from the excesses. Where they meet, flow is
sent along the path. That saturates some of its arcs, and the *orphans* below them look for a new parent.

No flow moves in vain, so where most nodes have data this is up to three times as fast as push-relabel. But
each path is walked alone, and long ones make it up to thirty times as slow. It then gives up.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.cuts.graph import Graph, arcs_of
from sgga_core.runtime.context import checkpoint
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.short_loops import unsigned

SOURCE, SINK, FREE = 0, 1, 2  # the forest that a node is in
ROOT, ORPHAN = 2**32 - 1, 2**32 - 2  # in place of a parent
UNREACHABLE = 2**31 - 1  # in place of a depth
RUNNING, FINISHED, GAVE_UP = 0, 1, 2
# The search may take one step a node, and so many more for each path. More would hand over later.
PATH_STEPS = 32
ORPHAN_STEPS = 4  # about the steps along a path that an orphan is worth
TURNS = 2**16  # of the search, between two looks at the clock

NODE = np.dtype(
    [
        ("parent", np.uint32),
        ("arc", np.uint32),  # between it and its parent, in the direction of the flow
        ("depth", np.int32),
        ("stamp", np.int32),  # the number of paths when `depth` was last known to be right
        ("forest", np.uint8),
        ("is_active", np.bool_),
    ],
    align=True,
)


class Forests(NamedTuple):
    """For k of a graph's n nodes."""

    state: np.ndarray  # (n,) NODE
    active: np.ndarray  # (k + 1,) uint32: a circular queue of the nodes from which a forest may grow
    orphans: np.ndarray  # (k + 1,) uint32: another
    counts: np.ndarray  # (4,) int64: the front and the back of `active`, the paths, and the steps left


def cut_by_short_paths(graph: Graph, nodes: np.ndarray) -> np.ndarray | None:
    """As `minimum_cut`; or None, with the flow so far left in the graph."""
    active, orphans = np.empty((2, len(nodes) + 1), np.uint32)
    forests = Forests(np.empty(len(graph.excess), NODE), active, orphans, np.zeros(4, np.int64))
    _begin(graph, forests, nodes)
    while (outcome := _grow(graph, forests)) == RUNNING:
        checkpoint()
    return _sink_forest(forests, nodes) if outcome == FINISHED else None


@inline
def _after(slot: int, queue: np.ndarray) -> int:
    return slot + 1 if slot + 1 < len(queue) else 0


@inline
def _activate(forests: Forests, node: int, back: int) -> int:
    """Returns the new back of the queue."""
    if forests.state[node].is_active:
        return back
    forests.state[node].is_active = True
    forests.active[unsigned(back)] = node
    return _after(back, forests.active)


@kernel
def _begin(graph: Graph, forests: Forests, nodes: np.ndarray) -> None:
    """Only the sink's roots are active. Once their forest cannot grow, the flow is maximal."""
    back = 0
    for node in nodes:
        excess = graph.excess[node]
        here = forests.state[node]
        here.forest = SOURCE if excess > 0 else SINK if excess < 0 else FREE
        here.parent = ROOT
        here.depth = 1
        here.stamp = 0
        here.is_active = False
        if excess < 0:
            back = _activate(forests, node, back)
    forests.counts[1] = back
    forests.counts[3] = len(nodes)


@kernel
def _grow(graph: Graph, forests: Forests) -> int:
    state = forests.state
    front, back, n_paths, steps_left = forests.counts
    for _ in range(TURNS):
        if front == back:
            return FINISHED
        node = forests.active[unsigned(front)]
        here = state[node]
        has_met = False
        other = node
        arc = node
        if here.forest != FREE:
            for outward in arcs_of(graph, node):
                other = graph.head[outward]
                there = state[other]
                if there.forest == here.forest and (there.stamp > here.stamp or there.depth <= here.depth):
                    continue  # it would be no nearer to a root as a child of this node
                arc = np.uint32(outward) if here.forest == SOURCE else graph.reverse[outward]
                if not graph.residual[arc] > 0:
                    continue
                if there.forest == FREE:
                    there.forest = here.forest
                    back = _activate(forests, other, back)
                elif there.forest != here.forest:
                    has_met = True
                    break
                there.parent = node
                there.arc = arc
                there.stamp = here.stamp
                there.depth = here.depth + 1
        if not has_met:
            here.is_active = False
            front = _after(front, forests.active)
            continue
        if steps_left < 0:
            return GAVE_UP
        n_paths += 1
        first_orphan, length = _augment(graph, forests, arc, (node, other))
        back, n_orphans = _adopt(graph, forests, first_orphan, n_paths, back)
        steps_left += PATH_STEPS - length - ORPHAN_STEPS * n_orphans
    forests.counts[0] = front
    forests.counts[1] = back
    forests.counts[2] = n_paths
    forests.counts[3] = steps_left
    return RUNNING


@inline
def _send(graph: Graph, arc: int, flow: float) -> None:
    graph.residual[arc] -= flow
    graph.residual[graph.reverse[arc]] += flow


@inline
def _augment(graph: Graph, forests: Forests, bridge: int, ends: tuple[int, int]) -> tuple[int, int]:
    """Saturate the path that `bridge` closes. Returns the front of the orphans' queue, and its length."""
    state = forests.state
    flow = graph.residual[bridge]
    length = 0
    for node in ends:
        while state[node].parent != ROOT:
            flow = min(flow, graph.residual[state[node].arc])
            node = state[node].parent
            length += 1
        flow = min(flow, abs(graph.excess[node]))
    _send(graph, bridge, flow)
    front = len(forests.orphans) - 1  # the queue fills downwards, so those nearest to a root come first
    for node in ends:
        while node != ROOT:
            here = state[node]
            parent = here.parent
            if parent == ROOT:
                graph.excess[node] += flow if here.forest == SINK else -flow
                left = graph.excess[node]
            else:
                _send(graph, here.arc, flow)
                left = graph.residual[here.arc]
            if left == 0:
                here.parent = ORPHAN
                front -= 1
                forests.orphans[unsigned(front)] = node
            node = parent
    return front, length


@inline
def _depth(state: np.ndarray, start: int, now: int) -> int:
    """How far a node is from its root. The path is stamped, so that later walks stop at it."""
    node = start
    n_steps = 0
    while state[node].stamp != now:
        if state[node].parent == ORPHAN:
            return UNREACHABLE
        if state[node].parent == ROOT:
            state[node].stamp = now
            state[node].depth = 1
        else:
            node = state[node].parent
            n_steps += 1
    depth = state[node].depth + n_steps
    for step in range(n_steps):
        state[start].stamp = now
        state[start].depth = depth - step
        start = state[start].parent
    return depth


@inline
def _adopt(graph: Graph, forests: Forests, front: int, now: int, active_back: int) -> tuple[int, int]:
    """Give each orphan the nearest parent that still has a root, or else set it free.

    Returns the new back of the active queue, and the number of orphans.
    """
    state = forests.state
    orphans = forests.orphans
    back = len(orphans) - 1
    n_orphans = 0
    while front != back:
        node = orphans[unsigned(front)]
        front = _after(front, orphans)
        n_orphans += 1
        here = state[node]
        forest = here.forest
        nearest = UNREACHABLE
        parent = node
        for outward in arcs_of(graph, node):
            other = graph.head[outward]
            arc = np.uint32(outward) if forest == SINK else graph.reverse[outward]
            if state[other].forest == forest and graph.residual[arc] > 0:
                depth = _depth(state, other, now)
                if depth < nearest:
                    nearest = depth
                    parent = other
                    here.arc = arc
        if nearest < UNREACHABLE:
            here.parent = parent
            here.stamp = now
            here.depth = nearest + 1
            continue
        here.forest = FREE
        for outward in arcs_of(graph, node):
            other = graph.head[outward]
            if state[other].forest == forest:
                arc = np.uint32(outward) if forest == SINK else graph.reverse[outward]
                if graph.residual[arc] > 0:
                    active_back = _activate(forests, other, active_back)
                # Nodes outside the search have no state, and no capacity on their arcs.
                if state[other].parent == node and graph.residual[graph.reverse[arc]] > 0:
                    state[other].parent = ORPHAN
                    orphans[unsigned(back)] = other
                    back = _after(back, orphans)
    return active_back, n_orphans


@kernel
def _sink_forest(forests: Forests, nodes: np.ndarray) -> np.ndarray:
    count = 0
    for node in nodes:
        forests.active[unsigned(count)] = node
        count += forests.state[node].forest == SINK
    return forests.active[:count]

"""Maximum flow by push-relabel (Goldberg and Tarjan 1988), with global relabeling and float capacities.

Each node has a *height*, which estimates its distance to a deficit. The algorithm goes in rounds:

1. A breadth-first search from the deficits, against the arcs, sets the heights. If it meets no excess, the
   flow is maximal, and the nodes that it reached are the sink side.
2. Nodes with excess push it downhill. One that has no arc downhill is *relabeled*: it rises above its lowest
   neighbour. Heights go out of date that way, so after a while the next round begins.

Flow from many nodes merges and travels as one, which pays where paths are long. The search goes past an
excess only if that is too small to fill the deficit, so a few deficits cost only the work near them.

Where all paths are short, `augmenting.py` is faster, so `minimum_cut` begins with that.

Another algorithm would replace `minimum_cut`, `small_minimum_cut` and `push_excess`. All three take the
ascending uint32 `nodes` to work on, whose arcs to other nodes must have no capacity either way.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.cuts.augmenting import cut_by_short_paths
from sgga_core.cuts.graph import Graph, arcs_of, is_sparse, transpose
from sgga_core.runtime.context import checkpoint
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.lanes import prefetch
from sgga_core.runtime.short_loops import unsigned

UNREACHED = 2**30  # in place of a height
# Relabeling ends when a round has looked at so many arcs for each one that its search did. More would save
# searches, and send more excess astray.
ROUND_WORK = 1.0
# Transposing takes a few passes over the graph. It can pay only if the search reaches this share of it.
WIDE = 0.25
AHEAD = 8  # places in a queue: a node's arcs are fetched from memory so long before its turn


class Search(NamedTuple):
    """For k of a graph's n nodes."""

    height: np.ndarray  # (n,) int32
    reached: np.ndarray  # (k,) uint32: in the order of the search
    wanted: np.ndarray  # (k,) float32: for each of those, the most that its path to a deficit could take
    active: np.ndarray  # (k + 1,) uint32: a circular queue of the nodes with excess
    counts: np.ndarray  # (2,) int64: of `reached`, and of `active` after the search


def minimum_cut(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """Send a maximum flow, and return the nodes on the smallest sink side of a minimum cut.

    Excess and deficits may both be left at other nodes than those that had them.
    """
    sink_side = cut_by_short_paths(graph, nodes)
    if sink_side is not None:
        return sink_side
    search = _begin(graph, nodes)
    n_reached, n_active = search.counts
    # Excess that finds no deficit floods all that it can reach, so the side that has less should move.
    if n_active and n_reached > WIDE * len(nodes) and _should_transpose(graph, search):
        transpose(graph, nodes)
        try:
            push_excess(graph, nodes)
        finally:
            transpose(graph, nodes)
        search = _begin(graph, nodes)
    return _finish(graph, search)


def push_excess(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """As `minimum_cut`, but no deficit moves or grows."""
    return _finish(graph, _begin(graph, nodes))


@kernel
def small_minimum_cut(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """`minimum_cut` for kernels. It cannot look at the clock."""
    search = _begin(graph, nodes)
    while search.counts[1]:
        _round(graph, search)
    return search.reached[: search.counts[0]]


def _finish(graph: Graph, search: Search) -> np.ndarray:
    while search.counts[1]:
        checkpoint()
        _round(graph, search)
    return search.reached[: search.counts[0]]


@kernel
def _begin(graph: Graph, nodes: np.ndarray) -> Search:
    """Make the first search."""
    search = Search(
        np.empty(len(graph.excess), np.int32),
        np.empty(len(nodes), np.uint32),
        np.empty(len(nodes), np.float32),
        np.empty(len(nodes) + 1, np.uint32),
        np.zeros(2, np.int64),
    )
    _search_from_deficits(graph, search, nodes)
    return search


@kernel
def _round(graph: Graph, search: Search) -> None:
    _discharge(graph, search)
    _search_from_deficits(graph, search, search.reached[: search.counts[0]])


@inline
def _fetch(graph: Graph, search: Search, queue: np.ndarray, at: int, stop: int) -> None:
    """Ask early for what the coming nodes of a queue will read. Waiting for memory is half of the work."""
    if at + 2 * AHEAD < stop:
        prefetch(graph.first, queue[unsigned(at + 2 * AHEAD)])
        node = queue[unsigned(at + AHEAD)]
        arc = graph.first[node]
        prefetch(graph.head, arc)
        prefetch(graph.reverse, arc)
        prefetch(graph.residual, arc)
        prefetch(graph.excess, node)
        prefetch(search.height, node)
        for soon in arcs_of(graph, queue[unsigned(at + AHEAD // 4)]):
            prefetch(graph.residual, graph.reverse[soon])


@kernel
def _search_from_deficits(graph: Graph, search: Search, nodes: np.ndarray) -> None:
    """Set the heights, and list the active nodes. `nodes` must hold every deficit, and every old height."""
    height, reached, wanted, active, counts = search
    n_reached = 0
    for node in nodes:
        height[node] = UNREACHED
        if graph.excess[node] < 0:
            height[node] = 0
            reached[unsigned(n_reached)] = node
            wanted[unsigned(n_reached)] = -graph.excess[node]
            n_reached += 1
    n_done = 0
    n_active = 0
    while n_done < n_reached:
        _fetch(graph, search, reached, n_done, n_reached)
        node = reached[unsigned(n_done)]
        still_wanted = np.float64(wanted[unsigned(n_done)])
        n_done += 1
        if graph.excess[node] > 0:
            active[unsigned(n_active)] = node
            n_active += 1
            still_wanted -= graph.excess[node]
            if still_wanted <= 0:
                continue
        above = height[node] + 1
        for arc in arcs_of(graph, node):
            other = graph.head[arc]
            if height[other] == UNREACHED and graph.residual[graph.reverse[arc]] > 0:
                height[other] = above
                reached[unsigned(n_reached)] = other
                wanted[unsigned(n_reached)] = min(still_wanted, graph.residual[graph.reverse[arc]])
                n_reached += 1
    for at in range(n_active // 2):  # the highest go first, and gather the others' excess on their way
        active[at], active[n_active - 1 - at] = active[n_active - 1 - at], active[at]
    counts[0] = n_reached
    counts[1] = n_active


@inline
def _best_arc(graph: Graph, height: np.ndarray, node: int) -> tuple[int, int]:
    """A residual arc to the lowest neighbour, and that one's height, which is UNREACHED if there is none.

    On a tie it prefers an arc that takes the whole excess, and then one to a node that has some too. Either
    leaves fewer nodes active. The three are the digits of one key, which spares the processor a branch.
    """
    excess = graph.excess[node]
    best_key = 4 * UNREACHED
    best_arc = unsigned(0)
    for arc in arcs_of(graph, node):
        other = graph.head[arc]
        key = 4 * height[other] + 2 * (graph.residual[arc] < excess) + (graph.excess[other] <= 0)
        key = key if graph.residual[arc] > 0 else 4 * UNREACHED
        best_arc = arc if key < best_key else best_arc
        best_key = min(key, best_key)
    return best_arc, best_key // 4


@inline
def _push(graph: Graph, active: np.ndarray, back: int, node: int, arc: int) -> int:
    """Push as much of a node's excess along an arc as fits. Returns the new back of the queue."""
    other = graph.head[arc]
    flow = min(graph.excess[node], graph.residual[arc])
    before = graph.excess[other]
    graph.residual[arc] -= flow
    graph.residual[graph.reverse[arc]] += flow
    graph.excess[node] -= flow
    graph.excess[other] = before + flow
    active[unsigned(back)] = other  # it stays in the queue only if it has just become active
    back += (before <= 0) & (before + flow > 0)
    return back if back < len(active) else 0


@inline
def _discharge(graph: Graph, search: Search) -> None:
    """Push each active node's excess downhill, first in and first out, until none of it can move."""
    height = search.height
    active = search.active
    mean_degree = len(graph.head) / len(graph.excess)
    arcs_left = int(ROUND_WORK * search.counts[0] * mean_degree)
    front = 0
    back = search.counts[1]
    while front != back:
        _fetch(graph, search, active, front, back)
        node = active[unsigned(front)]
        front = front + 1 if front + 1 < len(active) else 0
        while graph.excess[node] > 0:
            best, lowest = _best_arc(graph, height, node)
            arcs_left -= graph.first[node + 1] - graph.first[node]
            if lowest >= height[node]:
                if arcs_left < 0:
                    break
                height[node] = min(lowest + 1, UNREACHED)
                if lowest == UNREACHED:
                    break
            back = _push(graph, active, back, node, best)
            if graph.excess[node] > 0:  # one pass serves the rest, however many arcs the node has
                for arc in arcs_of(graph, node):
                    if height[graph.head[arc]] == lowest and min(graph.residual[arc], graph.excess[node]) > 0:
                        back = _push(graph, active, back, node, arc)


@kernel
def _should_transpose(graph: Graph, search: Search) -> bool:
    """Whether the search met a sparse excess that outweighs the deficits. A node's arcs limit its share."""
    reached = search.reached[: search.counts[0]]
    if not is_sparse(graph, reached):
        return False
    surplus = 0.0
    for node in reached:
        excess = graph.excess[node]
        if excess == 0:
            continue
        capacity = 0.0
        for arc in arcs_of(graph, node):
            left = graph.residual[arc if excess > 0 else graph.reverse[arc]]
            if left > 0 and excess * graph.excess[graph.head[arc]] <= 0:
                capacity += left
        surplus += max(-capacity, min(excess, capacity))
    return surplus > 0

"""A model as TRW-S's passes read it: scaled costs in whole vectors, and each node's links in pass order.

A model has one *width*, the narrowest vector that holds the labels of nearly all its nodes. A node is *short*
if its own labels and its neighbours' fit that vector. Runs of short nodes go to the short pass, and the rest
to the long pass. So a node with fewer labels is only padded, and one with more slows only its surroundings.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.messages.min_sum import FAR, whole_vectors
from sgga_core.model.adjacency import Adjacency, dilated, links_of
from sgga_core.model.mrf import MRF
from sgga_core.model.table_layout import Layout, view_of
from sgga_core.model.terms import Terms
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.short_loops import few, unsigned

WIDTHS = (4, 8, 16, 24, 32)  # each compiles on its own; fewer would waste more lanes
SHORTEST_RUN = 256  # short nodes between two long ones: fewer would not repay a call of their own
SLOT = WIDTHS[0]  # messages are addressed in units of so many entries, which lets 32 bits do
AHEAD = 16  # vectors: so long before their use, costs and messages are asked from memory
MOST_INHERITED = 64  # links: each is looked up among the others, so a hub starts afresh


class Wiring(NamedTuple):
    """For n nodes and m edges. An edge that costs the same for all labels has no links."""

    n_labels: np.ndarray  # (n,)
    first_cost: np.ndarray  # (n + 1,): where each node's costs begin in `unary`
    unary: np.ndarray  # scaled, with each node's least at 0, and padded with FAR
    # (n, 3) uint32: links to earlier nodes are from [p, 0] to [p, 1], and to later ones from there to [p, 2]
    ends: np.ndarray
    gamma: np.ndarray  # (n, 2): in an ordinary pass, and in one that finds a bound
    neighbour: np.ndarray  # (2m,) uint32
    slot: np.ndarray  # (2m,) uint32: the edge's message begins at SLOT times this
    weight: np.ndarray  # (2m,): above 0
    link_view: np.ndarray  # (2m,) uint32: indexed [its own node, the neighbour]; just [0] if all are alike


class Pass(NamedTuple):
    """A pass that `finds_bound` returns two sums: of the bound's parts, and of their absolute values."""

    is_forward: bool
    finds_bound: bool
    boost: float  # a message gets so many times gamma of the belief, but at most all of it
    labels: np.ndarray  # (n,) int32, to decode into; or empty
    margins: np.ndarray  # (n,) float32, for `decoding.margin`; or empty
    strong_edge: float  # as `decoding.margin` needs it


class Run(NamedTuple):
    """The nodes from `start` to `stop` - 1."""

    start: int
    stop: int
    is_short: bool


@inline
def ends_of(wiring: Wiring, node: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    return np.uint64(wiring.ends[node, 0]), np.uint64(wiring.ends[node, 1]), np.uint64(wiring.ends[node, 2])


@inline
def gamma_of(wiring: Wiring, this_pass: Pass, node: int) -> float:
    return min(1, this_pass.boost * wiring.gamma[node, np.uint32(this_pass.finds_bound)])


@inline
def view_number(wiring: Wiring, link: int) -> np.uint32:
    return wiring.link_view[link] if len(wiring.link_view) > 1 else np.uint32(0)


def width_and_runs(mrf: MRF) -> tuple[int, list[Run]]:
    """The model's width, and all its nodes in runs."""
    n_nodes = mrf.n_nodes
    for width in WIDTHS:
        if mrf.max_labels <= width:
            return width, [Run(0, n_nodes, True)]
        is_large = mrf.n_labels > width
        if np.count_nonzero(is_large) * SHORTEST_RUN <= n_nodes:
            break
    else:
        return WIDTHS[0], [Run(0, n_nodes, False)]

    long_nodes = np.flatnonzero(dilated(mrf.adjacency, is_large))
    runs = []
    done = 0
    for cluster in np.split(long_nodes, 1 + np.flatnonzero(np.diff(long_nodes) > SHORTEST_RUN)):
        runs.append(Run(done, int(cluster[0]), True))
        done = int(cluster[-1]) + 1
        runs.append(Run(int(cluster[0]), done, False))
    return width, [*runs, Run(done, n_nodes, True)]


def allot_memory(mrf: MRF, width: int, runs: list[Run]) -> tuple[np.ndarray, np.ndarray]:
    """`Wiring.first_cost`, and the slot of each edge's message: (m + 1,) uint32, ending in their total."""
    first_cost = np.zeros(mrf.n_nodes + 1, np.int64)
    edge_slots = np.empty(mrf.n_edges + 1, np.uint32)
    _allot(mrf.n_labels, mrf.edges, width, np.array(runs, np.int64), first_cost, edge_slots)
    return first_cost, edge_slots


@kernel
def _allot(
    n_labels: np.ndarray,
    edges: np.ndarray,
    width: int,
    runs: np.ndarray,
    first_cost: np.ndarray,
    edge_slots: np.ndarray,
) -> None:
    """A node gets room for the vectors of its own pass, and a message as much as the larger of its ends."""
    n_costs = 0
    for run in range(len(runs)):
        is_short = runs[run, 2]
        for node in range(unsigned(runs[run, 0]), unsigned(runs[run, 1])):
            first_cost[node] = n_costs
            n_costs += width if is_short else whole_vectors(max(width, n_labels[node]))
    first_cost[-1] = n_costs

    next_cost = first_cost[1:]
    n_slots = 0
    for edge in range(len(edges)):
        lower = unsigned(edges[edge, 0])
        upper = unsigned(edges[edge, 1])
        edge_slots[edge] = n_slots
        n_slots += max(next_cost[lower] - first_cost[lower], next_cost[upper] - first_cost[upper]) // SLOT
    edge_slots[-1] = n_slots


@kernel
def wire_nodes(
    terms: Terms, least_costs: np.ndarray, scale: float, wiring: Wiring, start: int, stop: int
) -> None:
    """Write these nodes' part of `wiring.unary`."""
    for node in range(start, stop):
        source = terms.first_cost[node]
        target = wiring.first_cost[node]
        least = least_costs[node]
        for label in range(terms.n_labels[node]):
            excess = terms.costs[unsigned(source + label)] - least
            wiring.unary[unsigned(target + label)] = min(excess * scale, FAR)
        for spare in few(target + terms.n_labels[node], wiring.first_cost[node + 1]):
            wiring.unary[spare] = FAR


@inline
def _is_later(other: int, node: int, block: tuple[int, int, bool]) -> bool:
    """The nodes come in the order of their numbers, except that all seams follow all wide blocks."""
    start, stop, is_seam = block
    is_inside = (start <= other) & (other < stop)
    return (is_inside & (other > node)) | (not (is_inside | is_seam))


@kernel
def wire_links(
    terms: Terms,
    links: Adjacency,
    layout: Layout,
    is_symmetric: np.ndarray,
    edge_slots: np.ndarray,
    wiring: Wiring,
    block: tuple[int, int, bool],
    is_forest: bool,
) -> None:
    """Write the links and the gammas of a `Block` of nodes. is_symmetric: (T,) bool, of each table."""
    start, stop, _ = block
    for number in range(unsigned(start), unsigned(stop)):
        node = np.int64(number)
        middle = links.first[number]
        for link in links_of(links, node):
            middle += not _is_later(links.neighbour[link], node, block)

        # The links fill in from the middle outwards, so that those which are left out leave no holes.
        first = middle
        last = middle
        n_lower = 0
        for link in links_of(links, node):
            other = links.neighbour[link]
            edge = unsigned(links.edge[link])
            view, exact_weight = view_of(layout, terms, edge, False)
            weight = wiring.weight.dtype.type(exact_weight)
            if weight == 0:
                continue
            is_later = _is_later(other, node, block)
            at = unsigned(last if is_later else first - 1)
            first -= not is_later
            last += is_later
            n_lower += other < node
            wiring.neighbour[at] = other
            wiring.slot[at] = edge_slots[edge]
            wiring.weight[at] = weight
            if len(wiring.link_view) > 1:  # the ends of a symmetric table share a view: fewer switches
                wiring.link_view[at] = view + (
                    other < node and not is_symmetric[unsigned(terms.table_index[edge])]
                )
        wiring.ends[number, 0] = first
        wiring.ends[number, 1] = middle
        wiring.ends[number, 2] = last

        # Gamma goes by the nodes' numbers. At a seam, the order of the pass would make it smaller, and hold
        # news back. But for a bound, a node must not hand out more than its whole belief. In a forest it
        # hands all of it to its parent, which is exact.
        n_chains = max(1, n_lower, last - first - n_lower)
        wiring.gamma[number, 0] = 1 / n_chains
        wiring.gamma[number, 1] = 1 / max(1 if is_forest else n_chains, middle - first)


@kernel
def inherit(
    whole: Wiring,
    whole_messages: np.ndarray,
    part: Wiring,
    part_messages: np.ndarray,
    nodes: np.ndarray,
    factor: float,
    start: int,
    stop: int,
) -> None:
    """After a forward pass, copy `factor` times the messages into these nodes of a part of the model.

    The part's node i is nodes[i] of the whole. A message that runs the other way there is left out.
    """
    for number in range(start, stop):
        node = np.uint32(number)
        first, middle, _ = ends_of(part, node)
        whole_first, whole_middle, _ = ends_of(whole, np.uint32(nodes[node]))
        if whole_middle - whole_first > MOST_INHERITED:
            continue
        for link in few(first, middle):
            for match in few(whole_first, whole_middle):
                if whole.neighbour[match] == nodes[part.neighbour[link]]:
                    source = unsigned(whole.slot[match] * SLOT)
                    target = unsigned(part.slot[link] * SLOT)
                    for label in range(unsigned(part.n_labels[node])):
                        part_messages[target + label] = whole_messages[source + label] * factor

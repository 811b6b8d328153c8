"""A model as the message passes see it: scaled costs in whole vectors, and each node's links in pass order.

An edge stores one message. A node reads it, and replaces it by its own if the other end comes later in the
pass. So each pass leaves just the messages that the next one, in the other direction, needs.
"""

from typing import Any, NamedTuple

import numpy as np

from sgga_core.model.adjacency import Adjacency, links_of
from sgga_core.model.terms import Terms
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.lanes import first_lane, if_less, lane_numbers, least_lane, load_like, minimum, splat
from sgga_core.runtime.short_loops import few

FAR = 1e30  # the cost of a label that a node lacks
WINDOW = 48  # the longest reach at which trying every distance beats a scalar pass in O(L)
AHEAD = 16  # vectors: so long before their use, costs and messages are asked from memory
MOST_INHERITED = 64  # links: each is looked up among the others, so a hub starts afresh
ROWS, METRIC, WIDE_FORM = -1, -2, -3  # in place of a reach

# A table, scaled to a spread of about 1, as one end of an edge sees it.
TABLE = np.dtype(
    [
        ("start", np.int64),  # of its entries [own label, other's label]
        ("length", np.int64),  # of its rows
        ("reach", np.int32),  # how many distances cost less than `cap`
        ("power", np.int32),
        ("unit", np.float64),
        ("cap", np.float64),  # its entry furthest from 0; all lie between the two
        ("first_diagonal", np.int32),  # its rows of `Costs.diagonals`, if it has any
        ("n_diagonals", np.int32),
    ],
    align=True,
)


class Wiring(NamedTuple):
    """Node p's links begin at ends[p, 0]. Those to later nodes are from ends[p, 1] to ends[p, 2]."""

    ends: np.ndarray
    shares: np.ndarray  # (n, 2): of its belief, that a node sends along a link; and the same in a proof
    other: np.ndarray
    slot: np.ndarray  # where the edge's message begins, in vectors
    weight: np.ndarray
    table: np.ndarray  # t as the lower node sees it is 2t, and 2t + 1 otherwise; just [0] if all are alike


class Costs(NamedTuple):
    lanes: tuple[float, ...]  # its type alone matters: one zero for each lane
    n_labels: np.ndarray
    vectors: int  # for each node and message; 0 if they differ, and then...
    place: np.ndarray  # ...where each node's costs begin, in vectors
    slot: np.ndarray  # ...and each edge's message
    unary: np.ndarray
    tables: np.ndarray  # TABLE
    entries: np.ndarray
    diagonals: np.ndarray  # rows of (offset, where its costs begin in `entries`, the row after its stage)


class Scratch(NamedTuple):
    belief: np.ndarray
    costs: np.ndarray  # between two margins of WINDOW times FAR
    live: np.ndarray
    work: np.ndarray
    stages: np.ndarray  # five times as long as `belief`; all but the second and the fourth fifth hold FAR


class Sweep(NamedTuple):
    """Each node sends to its later neighbours, or if not `outward`, backwards to its earlier ones.

    A pass that `proves` returns the sum of all that it subtracted, which with a boost of 1 is a lower bound,
    and the sum of its parts' sizes. Any other returns zeros.
    """

    outward: bool
    proves: bool
    boost: float  # a message gets so many times TRW-S's share of the belief, Kolmogorov's gamma
    labels: np.ndarray  # unless empty, they are read off: see `decode`
    margins: np.ndarray  # likewise: see `margin`
    strong: float


@inline
def ends_of(wiring: Wiring, node: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    return np.uint64(wiring.ends[node, 0]), np.uint64(wiring.ends[node, 1]), np.uint64(wiring.ends[node, 2])


@inline
def share_of(wiring: Wiring, sweep: Sweep, node: int) -> float:
    return min(1, sweep.boost * wiring.shares[node, np.uint32(sweep.proves)])


@inline
def place_of(costs: Costs, node: int) -> int:
    return (node * costs.vectors if costs.vectors else costs.place[node]) * len(costs.lanes)


@inline
def table_of(wiring: Wiring, costs: Costs, link: int, reverse: int) -> Any:
    return costs.tables[np.uint32(wiring.table[link] ^ reverse) if len(wiring.table) > 1 else np.uint32(0)]


@kernel
def wire_nodes(
    terms: Terms,
    floors: np.ndarray,
    scale: float,
    unary: np.ndarray,
    at: int,
    width: int,
    start: int,
    stop: int,
) -> None:
    """Write these nodes' costs above their floors from unary[at], each padded to whole vectors."""
    for node in range(start, stop):
        source, size, floor = terms.first_cost[node], terms.n_labels[node], floors[node]
        for label in range(size):
            unary[np.uint64(at + label)] = min((terms.costs[np.uint64(source + label)] - floor) * scale, FAR)
        padded = width if size <= width else -(-size // width) * width
        for label in range(size, padded):
            unary[np.uint64(at + label)] = FAR
        at += padded


@inline
def _is_later(other: int, node: int, block: tuple[int, int, bool]) -> bool:
    start, stop, is_seam = block
    is_inside = (start <= other) & (other < stop)
    return (is_inside & (other > node)) | (not (is_inside | is_seam))


@kernel
def wire_links(
    terms: Terms,
    links: Adjacency,
    wiring: Wiring,
    factors: np.ndarray,
    slots: tuple[int, np.ndarray],
    block: tuple[int, int, bool],
) -> None:
    """Fill in a block of nodes (start, stop, whether it comes after the blocks beside it).

    factors: of each table's weights. slots: `Costs.vectors` and `Costs.slot`.
    """
    (start, stop, _), (size, slot) = block, slots
    for node in range(np.uint64(start), np.uint64(stop)):
        middle, own, n_lower = links.first[node], np.int64(node), 0
        for link in links_of(links, own):
            middle += not _is_later(links.neighbour[link], own, block)
        first = last = middle
        for link in links_of(links, own):
            other, edge = links.neighbour[link], np.uint32(links.edge[link])
            table, later = np.uint32(terms.table_index[edge]), _is_later(other, own, block)
            weight = terms.weights[edge] * factors[table]
            if weight == 0:
                continue
            at = np.uint64(last if later else first - 1)
            first, last, n_lower = first - (not later), last + later, n_lower + (other < own)
            wiring.weight[at], wiring.other[at] = weight, other
            wiring.slot[at] = edge * size if size else slot[edge]
            if len(wiring.table) > 1:
                wiring.table[at] = 2 * table + (own > other)
        wiring.ends[node, 0], wiring.ends[node, 1], wiring.ends[node, 2] = first, middle, last
        # Kolmogorov's share goes by the nodes' numbers. At a seam, the order of the pass would make it
        # smaller, and hold news back. But a proof must not give away more than the whole belief.
        n_chains = max(1, n_lower, last - first - n_lower)
        wiring.shares[node, 0] = 1 / n_chains
        wiring.shares[node, 1] = 1 / max(n_chains, middle - first)


@kernel
def inherit(
    whole: tuple[Wiring, np.ndarray, int],
    part: tuple[Wiring, np.ndarray, int],
    nodes: np.ndarray,
    n_labels: np.ndarray,
    factor: float,
    start: int,
    stop: int,
) -> None:
    """After an outward pass, copy the messages into these nodes of a part, whose node i is nodes[i].

    whole, part: (wiring, messages, lanes in a vector). A message that runs the other way there is left out.
    """
    (known, source, source_width), (wiring, target, width) = whole, part
    for turn in range(start, stop):
        node = np.uint32(turn)
        (first, middle, _), (begin, end, _) = ends_of(wiring, node), ends_of(known, np.uint32(nodes[node]))
        for link in few(first, middle if end - begin <= MOST_INHERITED else first):
            for match in few(begin, end):
                if known.other[match] == nodes[wiring.other[link]]:
                    origin, to = (
                        np.uint64(known.slot[match] * source_width),
                        np.uint64(wiring.slot[link] * width),
                    )
                    for label in range(np.uint64(n_labels[node])):
                        target[to + label] = source[origin + label] * factor


@inline
def decode(wiring: Wiring, costs: Costs, node: int, labels: np.ndarray, ahead: Any, at: int) -> Any:
    """A node's label is the cheapest given the labels of its earlier neighbours and the messages of the rest.

    `ahead` holds its costs and those messages, from label `at` on.
    """
    for link in few(wiring.ends[node, 0], wiring.ends[node, 1]):
        table = table_of(wiring, costs, link, 1)
        row = table.start + labels[wiring.other[link]] * table.length
        ahead = ahead + load_like(ahead, costs.entries, row + at) * wiring.weight[link]
    return ahead


@inline
def margin(wiring: Wiring, costs: Costs, belief: np.ndarray, node: int, label: int, strong: float) -> float:
    """By how much a label's belief is below all the others', in spreads of the node's strongest edge.

    An edge counts as no more than `strong`.
    """
    like, own, strongest = splat(costs.lanes, 0), belief[np.uint32(label)], 0.0
    rival, distance = splat(like, FAR), lane_numbers(like) - label
    for vector in few(0, -(-costs.n_labels[node] // len(costs.lanes))):
        at = np.int64(vector) * len(costs.lanes)
        away = distance + at
        rival = minimum(rival, if_less(away * away, 0.5, FAR, load_like(like, belief, at)))
    for link in few(wiring.ends[node, 0], wiring.ends[node, 2]):
        strongest = max(strongest, abs(wiring.weight[link] * table_of(wiring, costs, link, 0).cap))
    return (first_lane(least_lane(rival)) - own) / min(strongest, strong) if strongest else np.inf

"""Orders in which to eliminate the nodes. The size of the tables grows exponentially with a bad one.

A *sweep* crosses the graph from one end to the other. It is the best order for a tree, and near it for a
grid. *Min-fill* next takes the node whose neighbours lack the fewest edges among them, since eliminating it
joins them all. It suits irregular graphs, and gains much from restarts with a little noise (Kask, Gelfand,
Otten and Dechter, "Pushing the power of stochastic greedy ordering schemes", 2011).

A *cardinality search* is for a graph on which every order is too wide, so that a beam must search it instead.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.model.factors import Factors, Incidence, links_to_factors, slots_of
from sgga_core.runtime.jit import inline, lazy_kernel, subroutine
from sgga_core.runtime.short_loops import unsigned

# What min-fill's steps cost, in operations: to look an edge up, and to move a node in the queue.
LOOKUP_WORK = 16
QUEUE_WORK = 128
NONE = -1


def sweep_order(factors: Factors, incidence: Incidence, counts: np.ndarray) -> np.ndarray:
    """A breadth-first search in reverse. It starts where another search ended, which is at a far end."""
    n_nodes = len(counts)
    first_search = breadth_first(factors, incidence, counts, np.arange(n_nodes), n_nodes)
    return breadth_first(factors, incidence, counts, first_search[::-1].copy(), n_nodes)[::-1].copy()


@lazy_kernel
def breadth_first(
    factors: Factors, incidence: Incidence, counts: np.ndarray, roots: np.ndarray, enough: int
) -> np.ndarray:
    """The first `enough` nodes that a search from each root in turn finds. It does not pass fixed nodes.

    counts: (n,) int64, as in `Domains`.
    """
    order = np.empty(len(counts), np.int64)
    is_found = np.zeros(len(counts), np.bool_)
    n_done = 0
    n_found = 0
    for root in roots:
        if is_found[root] or n_found >= enough:
            continue
        is_found[root] = True
        order[n_found] = root
        n_found += 1
        while n_done < n_found < enough:
            node = order[n_done]
            n_done += 1
            if counts[node] == 1:
                continue
            for link in links_to_factors(incidence, node):
                for slot in slots_of(factors, incidence.factor[link]):
                    other = unsigned(factors.nodes[slot])
                    if not is_found[other] and counts[other] > 1:
                        is_found[other] = True
                        order[n_found] = other
                        n_found += 1
    return order[: min(n_found, enough)]


def cardinality_order(factors: Factors, incidence: Incidence) -> np.ndarray:
    """A maximum cardinality search in reverse (Tarjan and Yannakakis 1984).

    It starts from the node with the most factors. Each next node has the most links to those found so far.
    """
    n_nodes = len(factors.n_labels)
    n_entries = n_nodes + int((np.diff(factors.first_slot) ** 2).sum())
    entry_node = np.zeros(n_entries, np.int64)
    entry_node[:n_nodes] = np.argsort(np.diff(incidence.first), kind="stable")
    below = np.arange(-1, n_entries - 1)
    top = np.full(n_entries, -1)
    top[0] = n_nodes - 1
    order = np.empty(n_nodes, np.int64)
    _search_by_cardinality(factors, incidence, (entry_node, below, top), np.zeros(n_nodes, np.int64), order)
    return order


@lazy_kernel
def _search_by_cardinality(
    factors: Factors,
    incidence: Incidence,
    stacks: tuple[np.ndarray, np.ndarray, np.ndarray],
    n_links: np.ndarray,
    order: np.ndarray,
) -> None:
    """Fill in `order` from its end. n_links: (n,), each node's links to those found, or -1 once it is found.

    There is a stack for each number of links, and a node enters the next one whenever its number rises.
    stacks: each entry's node, the entry below it, and each stack's top entry. All nodes come in stack 0.
    """
    entry_node, below, top = stacks
    n_entries = len(order)
    n_left = len(order)
    most = 0
    while n_left:
        entry = top[most]
        if entry < 0:
            most -= 1
            continue
        top[most] = below[entry]
        node = entry_node[entry]
        if n_links[node] < 0:
            continue
        n_links[node] = -1
        n_left -= 1
        order[n_left] = node
        for link in links_to_factors(incidence, node):
            for slot in slots_of(factors, incidence.factor[link]):
                other = factors.nodes[slot]
                if n_links[other] >= 0:
                    n_links[other] += 1
                    entry_node[n_entries] = other
                    below[n_entries] = top[n_links[other]]
                    top[n_links[other]] = n_entries
                    n_entries += 1
                    most = max(most, n_links[other])


class _Graph(NamedTuple):
    """A graph that gains edges and loses nodes. Each edge is two links, and a key in a hash table."""

    weight: np.ndarray  # (n,) a missing edge counts as the product of its nodes' weights
    fill: np.ndarray  # (n,) the missing edges among a node's neighbours
    around: np.ndarray  # (n,) the weight of a node's neighbours together
    is_gone: np.ndarray  # (n,) bool
    first_link: np.ndarray  # (n,) each node's links are a linked list, which ends with NONE
    next_link: np.ndarray  # (2 * room,)
    neighbour: np.ndarray  # (2 * room,)
    keys: np.ndarray  # lower node * n + upper node, or 0 for a free place. Its length is a power of two.
    is_changed: np.ndarray  # (n,) bool: whether the queue has yet to hear of a node's fill
    changed: np.ndarray  # (n,) those nodes, on a stack
    tally: np.ndarray  # (3,) indexed by the three names below


N_LINKS = 0
N_CHANGED = 1
EFFORT = 2


class MinFill:
    """Gives a new order at each try. `effort` counts the operations that all tries have taken."""

    def __init__(self, factors: Factors, counts: np.ndarray) -> None:
        self.factors = factors
        self.counts = counts
        self.weights = np.rint(1 + 4 * np.log2(counts)).astype(np.int64)  # whole, so that sums are exact
        self.room = len(factors.nodes) + 2 * len(counts)  # for edges. It is doubled when it runs out.
        self.effort = 0.0

    def try_order(self, bias: np.ndarray, most_entries: float, most_effort: float) -> np.ndarray | None:
        """An order, or None once its buckets have over `most_entries` together, or it takes too long.

        bias: (n,) multiplies each node's fill.
        """
        order = np.empty(len(self.counts), np.int64)
        while True:
            graph = self._empty_graph()
            is_whole = _min_fill(self.factors, self.counts, graph, bias, most_entries, most_effort, order)
            self.effort += graph.tally[EFFORT] + len(graph.keys)
            if is_whole:
                return order
            if graph.tally[N_LINKS] < len(graph.neighbour):
                return None
            self.room *= 2

    def _empty_graph(self) -> _Graph:
        n_nodes = len(self.counts)
        return _Graph(
            weight=self.weights,
            fill=np.zeros(n_nodes, np.int64),
            around=np.zeros(n_nodes, np.int64),
            is_gone=np.zeros(n_nodes, bool),
            first_link=np.full(n_nodes, NONE),
            next_link=np.empty(2 * self.room, np.int64),
            neighbour=np.empty(2 * self.room, np.int64),
            keys=np.zeros(2 << self.room.bit_length(), np.int64),
            is_changed=np.ones(n_nodes, bool),
            changed=np.arange(n_nodes),
            tally=np.array([0, n_nodes, 0]),
        )


@lazy_kernel
def _min_fill(
    factors: Factors,
    counts: np.ndarray,
    graph: _Graph,
    bias: np.ndarray,
    most_entries: float,
    most_effort: float,
    order: np.ndarray,
) -> bool:
    """Fill in `order`, (n,). Returns whether that was finished."""
    n_nodes = len(counts)
    clique = np.empty(n_nodes, np.int64)
    for factor in range(len(factors.start)):
        size = 0
        for slot in slots_of(factors, factor):
            clique[size] = factors.nodes[slot]
            size += counts[clique[size]] > 1 and factors.weights[factor] != 0
        if not _join_all(graph, clique[:size], most_effort):
            return False

    scores = np.full(n_nodes, np.inf)
    winners = np.zeros(2 * n_nodes, np.int64)
    n_entries = 0.0
    for position in range(n_nodes):
        for node in graph.changed[: graph.tally[N_CHANGED]]:
            graph.is_changed[node] = False
            # Among nodes of like fill, the one with the fewest neighbours goes first.
            score = bias[node] * (graph.fill[node] + 1 - 1 / (2 + graph.around[node]))
            scores[node] = np.inf if graph.is_gone[node] else score
            _replay(winners, scores, node)
        graph.tally[EFFORT] += QUEUE_WORK * graph.tally[N_CHANGED]
        graph.tally[N_CHANGED] = 0

        node = winners[1]
        order[position] = node
        neighbours = clique[: _list_neighbours(graph, node, clique)]
        bucket_size = float(counts[node])
        for other in neighbours:
            bucket_size *= counts[other]
        n_entries += bucket_size
        if n_entries > most_entries:
            return False
        if graph.fill[node] > 0 and not _join_all(graph, neighbours, most_effort):
            return False
        _remove(graph, node, neighbours)
    return True


@inline
def _replay(winners: np.ndarray, scores: np.ndarray, node: int) -> None:
    """The queue is a tournament: place i holds the winner of 2i and 2i + 1, and node p starts at n + p."""
    place = len(scores) + node
    winners[place] = node
    while place > 1:
        place >>= 1
        one = winners[unsigned(2 * place)]
        other = winners[unsigned(2 * place + 1)]
        winners[unsigned(place)] = one if scores[unsigned(one)] <= scores[unsigned(other)] else other


@inline
def _list_neighbours(graph: _Graph, node: int, neighbours: np.ndarray) -> int:
    count = 0
    link = graph.first_link[node]
    while link != NONE:
        if not graph.is_gone[graph.neighbour[link]]:
            neighbours[count] = graph.neighbour[link]
            count += 1
        link = graph.next_link[link]
    return count


@inline
def _find_key(graph: _Graph, one: int, other: int) -> int:
    """Where an edge's key is in the hash table, or else the free place where it would go."""
    lower = min(one, other)
    upper = max(one, other)
    key = lower * len(graph.fill) + upper
    mask = len(graph.keys) - 1
    place = ((lower * 0x9E3779B1 + upper * 0x85EBCA6B) >> 7) & mask
    while graph.keys[unsigned(place)] != 0 and graph.keys[unsigned(place)] != key:
        place = (place + 1) & mask
    return unsigned(place)


@inline
def _change_fill(graph: _Graph, node: int, change: int) -> None:
    graph.fill[node] += change
    if not graph.is_changed[node]:
        graph.is_changed[node] = True
        graph.changed[graph.tally[N_CHANGED]] = node
        graph.tally[N_CHANGED] += 1


@subroutine
def _join_all(graph: _Graph, nodes: np.ndarray, most_effort: float) -> bool:
    """Make these nodes a clique. Returns False if room or effort has run out."""
    for at in range(len(nodes)):
        graph.tally[EFFORT] += LOOKUP_WORK * at
        for other in nodes[:at]:
            place = _find_key(graph, nodes[at], other)
            if graph.keys[place] != 0:
                continue
            if graph.tally[N_LINKS] == len(graph.neighbour) or graph.tally[EFFORT] > most_effort:
                return False
            _join(graph, nodes[at], other)
            graph.keys[place] = min(nodes[at], other) * len(graph.fill) + max(nodes[at], other)
    return True


@inline
def _join(graph: _Graph, one: int, other: int) -> None:
    """Link two nodes. Their common neighbours lack an edge less, and the others are new gaps for them."""
    if graph.around[one] > graph.around[other]:  # go through the shorter list
        one, other = other, one
    common_weight = 0
    n_lookups = 0
    link = graph.first_link[one]
    while link != NONE:
        third = graph.neighbour[unsigned(link)]
        if not graph.is_gone[unsigned(third)] and graph.keys[_find_key(graph, third, other)] != 0:
            common_weight += graph.weight[third]
            _change_fill(graph, third, -graph.weight[one] * graph.weight[other])
        n_lookups += 1
        link = graph.next_link[unsigned(link)]
    graph.tally[EFFORT] += LOOKUP_WORK * n_lookups

    for node, new in ((one, other), (other, one)):
        _change_fill(graph, node, graph.weight[new] * (graph.around[node] - common_weight))
        graph.around[node] += graph.weight[new]
        link = graph.tally[N_LINKS]
        graph.tally[N_LINKS] += 1
        graph.neighbour[link] = new
        graph.next_link[link] = graph.first_link[node]
        graph.first_link[node] = link


@inline
def _remove(graph: _Graph, node: int, neighbours: np.ndarray) -> None:
    """Take out a node whose neighbours are a clique. Each loses its gaps between it and those outside."""
    graph.is_gone[node] = True
    _change_fill(graph, node, 0)
    for other in neighbours:
        graph.around[other] -= graph.weight[node]
        outside = graph.around[other] - (graph.around[node] - graph.weight[other])
        _change_fill(graph, other, -graph.weight[node] * outside)

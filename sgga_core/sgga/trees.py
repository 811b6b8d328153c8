"""Random induced trees, and dynamic programming on them."""

from typing import NamedTuple

import numpy as np

from sgga_core.messages.convolution import least, min_convolve
from sgga_core.model.adjacency import Adjacency, links_of
from sgga_core.model.forms import Forms
from sgga_core.model.mrf import MRF
from sgga_core.model.terms import Terms, add_edge_costs, node_cost
from sgga_core.runtime.jit import inline, kernel, subroutine
from sgga_core.sgga.subgraph import is_kept

FEW = 4  # labels; rows of costs must have this much room, and `Rows.values` this much to spare


class Rows(NamedTuple):
    """Each link's costs, laid out so that a node reads them from adjacent memory."""

    weight: np.ndarray  # (2m,), in the order of the adjacency's links
    table: np.ndarray  # (2m,): indexed [the neighbour's label, the node's own]
    values: np.ndarray  # the tables and their transposes, back to back
    start: np.ndarray
    length: np.ndarray  # of each table's rows


@inline
def add_row(rows: Rows, link: int, other_label: int, costs: np.ndarray, size: int, kept: bool) -> None:
    """Add a link's costs to its node's labels. A dropped one adds 0: a random branch would cost more."""
    weight, table = rows.weight[link] * kept, rows.table[link]
    origin = np.uint64(rows.start[table] + other_label * rows.length[table])
    if size <= FEW:  # a loop of fixed length is unrolled
        for label in range(FEW):
            costs[label] += weight * rows.values[origin + np.uint64(label)]
        return
    for label in range(size):
        costs[label] += weight * rows.values[origin + np.uint64(label)]


def table_rows(mrf: MRF) -> Rows:
    count, links = len(mrf.tables), mrf.adjacency
    both = mrf.tables.select(np.arange(count).repeat(2), np.tile([False, True], count), spare=FEW)
    table = 2 * mrf.table_index[links.edge] + (links.neighbour == mrf.edges[links.edge, 1])
    return Rows(
        mrf.weights[links.edge], table.astype(np.uint32), both.values, both.start, both.shapes[:, 1].copy()
    )


Graph = tuple[Terms, Adjacency, Rows, Forms]
Work = tuple[np.ndarray, np.ndarray, np.ndarray]  # float64, with FEW more than each node's costs, L and 3L


class Forest(NamedTuple):
    """Trees with no node in common. No edge joins two nodes of one tree but its own."""

    nodes: np.ndarray  # tree after tree, each node after its parent
    first: np.ndarray  # tree i is nodes[first[i]:first[i + 1]]
    ascending: np.ndarray  # the same trees with their nodes sorted, which reads the model in order
    place: np.ndarray  # (n,): where each node is in `nodes`
    tree: np.ndarray  # (n,): each node's; negative if it is in none
    parent: np.ndarray  # (n,): the place of each node's parent in `nodes`
    edge: np.ndarray  # (n,): from each node to its parent


@kernel
def grow_forest(links: Adjacency, roots: np.ndarray, draws: np.ndarray, forest: Forest) -> int:
    """Grow a tree from each root that is still free, as far as it goes. Returns the number of trees.

    A tree examines its free neighbours in random order, and takes those that close no cycle.
    """
    n, filled, count = len(draws), 0, 0
    # For a free node, `tree` is -2 - the last tree that touched it. `slot` is its place in `fringe`, or -1.
    fringe, slot, tree = np.empty(n, np.uint32), np.empty(n, np.int32), forest.tree
    for node in range(n):
        tree[node] = -1
    for root in roots:
        if tree[root] >= 0:
            continue
        fringe[0], size, forest.first[count] = root, 1, filled
        while size:
            pick, size = np.uint32(draws[filled] * size), size - 1
            node, last = fringe[pick], fringe[size]
            fringe[pick], slot[last] = last, pick
            forest.nodes[filled], forest.place[node], tree[node], filled = node, filled, count, filled + 1
            for link in links_of(links, node):
                other = np.uint32(links.neighbour[link])
                if tree[other] >= 0:
                    continue
                if tree[other] != -2 - count:
                    tree[other] = -2 - count
                    forest.parent[other], forest.edge[other] = filled - 1, links.edge[link]
                    fringe[size], slot[other], size = other, size, size + 1
                elif slot[other] >= 0:  # a second contact would close a cycle
                    size -= 1
                    last = fringe[size]
                    fringe[slot[other]], slot[last] = last, slot[other]
                    slot[other] = -1
        count += 1
    forest.first[count] = filled
    for at in range(count):
        fringe[at] = forest.first[at]
    for node in range(n):
        if tree[node] >= 0:
            forest.ascending[fringe[tree[node]]] = node
            fringe[tree[node]] += 1
    return count


@inline
def _room(terms: Terms, node: int, place: int) -> np.uint64:
    """Where a node's belief begins: with one label count, by its place, which keeps a tree in the cache."""
    if len(terms.costs) == len(terms.n_labels) * terms.max_labels:
        return np.uint64(place * max(terms.max_labels, FEW))
    return np.uint64(terms.first_cost[node] + FEW * node)


@subroutine
def _condition(
    graph: Graph,
    forest: Forest,
    tree: int,
    subgraph: tuple[int, int],
    labels: np.ndarray,
    beliefs: np.ndarray,
) -> None:
    (terms, links, rows, _), (key, threshold), start = graph, subgraph, forest.first[tree]
    for at in range(start, forest.first[tree + 1]):
        node = forest.ascending[at]
        costs, size = beliefs[_room(terms, node, forest.place[node] - start) :], terms.n_labels[node]
        for label in range(size):
            costs[label] = node_cost(terms, node, label)
        for link in links_of(links, node):
            other = np.uint32(links.neighbour[link])
            kept = (forest.tree[other] != tree) & is_kept(links.edge[link], key, threshold)
            add_row(rows, link, labels[other], costs, size, kept)


@subroutine
def _send_up(graph: Graph, forest: Forest, start: int, places: tuple[int, int], work: Work) -> None:
    """From the nodes at these places of the tree that begins at `start`, the last first, to their parents."""
    (terms, _, _, forms), (beliefs, message, scratch) = graph, work
    for at in range(places[1] - 1, places[0] - 1, -1):
        node = forest.nodes[at]
        edge, above = np.int64(forest.edge[node]), forest.parent[node]
        own, parent = beliefs[_room(terms, node, at - start) :], forest.nodes[above]
        min_convolve(terms, forms, edge, np.int64(node), own, message, scratch)
        costs, size = beliefs[_room(terms, parent, above - start) :], terms.n_labels[parent]
        floor = least(message, size)
        for label in range(size):
            costs[label] += message[label] - floor


@subroutine
def _choose(terms: Terms, forest: Forest, tree: int, labels: np.ndarray, beliefs: np.ndarray) -> None:
    start = forest.first[tree]
    for at in range(start, forest.first[tree + 1]):
        node = forest.nodes[at]
        costs, size = beliefs[_room(terms, node, at - start) :], terms.n_labels[node]
        if at > start:
            add_edge_costs(terms, forest.edge[node], node, labels[forest.nodes[forest.parent[node]]], costs)
        lowest, best = least(costs, size), 0
        # A tie keeps the label. Else a small tree with no data and no kept edge would fall back to label 0.
        if lowest < costs[labels[node]]:
            while costs[best] > lowest:
                best += 1
            labels[node] = best


@kernel
def sweep_trees(
    graph: Graph,
    forest: Forest,
    subgraph: tuple[int, int],
    labels: np.ndarray,
    work: Work,
    begin: int,
    end: int,
) -> None:
    """Minimise the trees one after another, each given the others' labels across the kept edges.

    A sweep has a step for each node, and this call takes those from `begin` to `end`, even within a tree.
    """
    for tree in range(forest.tree[forest.nodes[begin]], forest.tree[forest.nodes[end - 1]] + 1):
        start, stop = forest.first[tree], forest.first[tree + 1]
        if start >= begin:
            _condition(graph, forest, tree, subgraph, labels, work[0])
        places = max(start + 1, start + stop - end), min(stop, start + stop - begin)
        _send_up(graph, forest, start, places, work)
        if stop <= end:
            _choose(graph[0], forest, tree, labels, work[0])

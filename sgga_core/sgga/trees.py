"""Minimise trees exactly, one after another, by dynamic programming (the thesis's section 4.2).

This is a sweep in plain loops, in float64. SGGA's trees are paths, and STGA's are random. `sweep_trees` takes
the three stages for each tree: `_condition`, `_pass_messages` and `_choose_labels`.
"""

from typing import NamedTuple

import numpy as np

from sgga_core.messages.convolution import least, min_convolve
from sgga_core.messages.edge_messages import Held
from sgga_core.model.base import Labels
from sgga_core.model.forms import Forms
from sgga_core.model.mrf import MRF
from sgga_core.model.rows import Rows, lay_out_rows, row_links
from sgga_core.model.terms import Terms, add_edge_costs
from sgga_core.runtime.context import slices
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.short_loops import unsigned
from sgga_core.sgga.subgraph import Subgraph, is_kept, threshold_of

NO_EDGE = -1
# A node with fewer labels is given room for so many, since a loop of fixed length is faster than a short one.
FEW_LABELS = 4
# About the operations of a sweep for each node, each link, and each cost that is read or compared.
# They are fitted to the times of whole runs.
NODE_WORK = 100
LINK_WORK = 12
COST_WORK = 1
FORM_COSTS = 6  # what an entry of a message through a form is worth, in such costs


class Forest(NamedTuple):
    """Trees with no node in common. Each is induced: no edge joins two of its nodes but its own."""

    nodes: np.ndarray  # uint32: tree after tree, each node after its parent. An index into it is a *place*.
    first: np.ndarray  # int64: tree i is nodes[first[i]:first[i + 1]]
    in_memory_order: np.ndarray  # like `nodes`, with each tree's in an order that is quick to read
    # The rest are (n,), by node.
    place: np.ndarray  # uint32
    tree: np.ndarray  # int32: negative for a node that is in none
    line: np.ndarray  # int32: no edge within a line is dropped. A line is one tree, or several.
    parent: np.ndarray  # uint32: the parent's place
    edge: np.ndarray  # int32: the edge to the parent, or NO_EDGE for a root


class Guide(NamedTuple):
    """Guided SGGA's messages. Both arrays are empty in any other method."""

    values: np.ndarray
    start: np.ndarray  # (m, 2): where the message into each edge's lower and upper node begins in `values`


class Graph(NamedTuple):
    terms: Terms
    forms: Forms
    rows: Rows  # the same costs but for constants, laid out so that a node reads a link's in one piece
    link_edge: np.ndarray  # (2m,): each link's edge


class Scratch(NamedTuple):
    cumulative: np.ndarray  # C(x_i) of eq. 4.8 for the nodes of one tree: see `_costs_at`
    message: np.ndarray  # (L,)
    envelope: np.ndarray  # (3L,), for `min_convolve`


class TreeSolver:
    """A model, ready for sweeps over any forest of its nodes."""

    def __init__(self, mrf: MRF) -> None:
        self.mrf = mrf
        rows = lay_out_rows(mrf, np.float64, scale=1)
        self.graph = Graph(mrf.terms, mrf.analysis.forms, rows, mrf.adjacency.edge)
        self.guide = Guide(np.empty(0), np.empty((0, 2), np.int64))
        self.scratch = Scratch(
            cumulative=np.zeros(len(mrf.costs) + FEW_LABELS * mrf.n_nodes),
            message=np.empty(mrf.max_labels),
            envelope=np.empty(3 * mrf.max_labels),
        )
        self.node_work = node_work(mrf)

    def sweep(self, forest: Forest, subgraph: Subgraph, labels: Labels, keep_ties: bool) -> None:
        """Minimise the trees in turn, in place, each given the other nodes' labels across the kept edges.

        keep_ties: a node keeps its label unless another is cheaper. Otherwise the lowest label wins a tie.
        """
        for turns in slices(0, int(forest.first[-1]), self.node_work):
            sweep_trees(self.graph, forest, subgraph, self.guide, keep_ties, labels, self.scratch, *turns)

    def receive(self, held: Held) -> None:
        """Keep these messages, to stand in for dropped edges."""
        sizes = self.mrf.n_labels[self.mrf.edges]
        if len(self.guide.values) == 0:
            starts = np.cumsum(sizes, dtype=np.int64).reshape(-1, 2) - sizes
            self.guide = Guide(np.zeros(sizes.sum()), starts)
        ends = np.arange(self.mrf.n_edges), held.into_upper.astype(int)
        targets = self.guide.start[ends]
        copy_messages(held.values, held.start, sizes[ends], 1 / held.scale, self.guide.values, targets, 1)


def node_work(mrf: MRF) -> float:
    """About the operations that a sweep spends on one node."""
    n_labels = len(mrf.costs) / mrf.n_nodes
    n_links = 2 * mrf.n_edges / mrf.n_nodes
    tried = min(n_labels, FORM_COSTS) if mrf.analysis.forms.power.all() else n_labels
    return NODE_WORK + LINK_WORK * n_links + COST_WORK * n_labels * (n_links / 2 + tried)


@kernel
def sweep_trees(
    graph: Graph,
    forest: Forest,
    subgraph: Subgraph,
    guide: Guide,
    keep_ties: bool,
    labels: np.ndarray,
    scratch: Scratch,
    begin: int,
    end: int,
) -> None:
    """Minimise the trees in turn. With `begin` = 0 and `end` = forest.first[-1], that is a whole sweep.

    One tree can take longer than a time limit allows, so a sweep can be cut anywhere. Each node has a turn,
    in which it sends its message, and a call takes the turns from `begin` to `end`.
    """
    first_tree = forest.tree[forest.nodes[begin]]
    last_tree = forest.tree[forest.nodes[end - 1]]
    for tree in range(first_tree, last_tree + 1):
        start = forest.first[tree]
        stop = forest.first[tree + 1]
        if start >= begin:
            _condition(graph, forest, tree, subgraph, guide, labels, scratch)
        # Messages go from the leaves to the root, so a tree's turns run backwards through its places.
        low = max(start, start + stop - end)
        high = min(stop, start + stop - begin)
        _pass_messages(graph, forest, start, low, high, scratch)
        if stop <= end:
            _choose_labels(graph.terms, forest, tree, keep_ties, labels, scratch)


@inline
def _condition(
    graph: Graph,
    forest: Forest,
    tree: int,
    subgraph: Subgraph,
    guide: Guide,
    labels: np.ndarray,
    scratch: Scratch,
) -> None:
    """Stage 1 (eq. 4.6): each node's own costs, plus those of its kept edges to nodes outside the tree."""
    rows = graph.rows
    start = forest.first[tree]
    for at in range(start, forest.first[tree + 1]):
        node = forest.in_memory_order[unsigned(at)]
        costs = scratch.cumulative[_costs_at(graph.terms, node, forest.place[node] - start) :]
        size = rows.n_labels[node]
        for label in range(size):
            costs[label] = rows.unary[unsigned(rows.first_cost[node] + label)]

        for link in row_links(rows, node):
            other = rows.neighbour[link]
            edge = graph.link_edge[link]
            is_present = forest.line[other] == forest.line[node]
            is_present |= is_kept(edge, subgraph.key, threshold_of(subgraph, edge))
            is_outside = forest.tree[other] != tree
            # Any other edge is added with weight 0, since a branch that goes at random would take longer.
            _add_link_costs(rows, link, labels[other], is_present & is_outside, costs, size)
            if len(guide.values) and not is_present:
                message = guide.values[guide.start[edge, int(node > other)] :]
                for label in range(size):
                    costs[label] += message[label]


@inline
def _pass_messages(graph: Graph, forest: Forest, start: int, low: int, high: int, scratch: Scratch) -> None:
    """Stage 2 (eq. 4.8 and 4.9): each node tells its parent the least that its subtree costs, for each of
    the parent's labels.

    The senders are at the places from `high` - 1 down to `low`, in the tree that begins at `start`.
    """
    terms = graph.terms
    message = scratch.message
    for place in range(high - 1, low - 1, -1):
        node = forest.nodes[unsigned(place)]
        edge = forest.edge[node]
        if edge == NO_EDGE:
            continue
        costs = scratch.cumulative[_costs_at(terms, node, place - start) :]
        min_convolve(terms, graph.forms, unsigned(edge), node, costs, message, scratch.envelope)

        parent = forest.nodes[forest.parent[node]]
        parent_costs = scratch.cumulative[_costs_at(terms, parent, forest.parent[node] - start) :]
        size = terms.n_labels[parent]
        lowest = least(message, size)  # a constant changes no choice, and would use up precision
        for label in range(size):
            parent_costs[label] += message[label] - lowest


@inline
def _choose_labels(
    terms: Terms, forest: Forest, tree: int, keep_ties: bool, labels: np.ndarray, scratch: Scratch
) -> None:
    """Stage 3 (eq. 4.10 and 4.11): from the root down, each node's cheapest label, given its parent's."""
    start = forest.first[tree]
    for place in range(start, forest.first[tree + 1]):
        node = forest.nodes[unsigned(place)]
        costs = scratch.cumulative[_costs_at(terms, node, place - start) :]
        if forest.edge[node] != NO_EDGE:
            parent = forest.nodes[forest.parent[node]]
            add_edge_costs(terms, unsigned(forest.edge[node]), node, labels[parent], costs)
        lowest = least(costs, terms.n_labels[node])
        if keep_ties and costs[labels[node]] <= lowest:
            continue
        best = 0
        while costs[best] > lowest:
            best += 1
        labels[node] = best


@inline
def _costs_at(terms: Terms, node: int, place_in_tree: int) -> int:
    """Where a node's costs begin in `Scratch.cumulative`. It has room for at least FEW_LABELS."""
    has_one_label_count = len(terms.costs) == len(terms.n_labels) * terms.max_labels
    if has_one_label_count:  # then every tree can use the same memory, which stays in the cache
        return unsigned(place_in_tree * max(terms.max_labels, FEW_LABELS))
    return unsigned(terms.first_cost[node] + FEW_LABELS * node)


@inline
def _add_link_costs(
    rows: Rows, link: int, other_label: int, counts: bool, costs: np.ndarray, size: int
) -> None:
    """If the link `counts`, add what it costs each of its node's labels, given the neighbour's."""
    weight = rows.weight[link] * counts
    view = rows.views[unsigned(rows.link_view[link] ^ 1)]  # the neighbour's, whose rows are its labels
    row = view.start + other_label * view.stride
    if size <= FEW_LABELS:
        for label in range(FEW_LABELS):
            costs[label] += weight * rows.entries[unsigned(row + label)]
    else:
        for label in range(size):
            costs[label] += weight * rows.entries[unsigned(row + label)]


@kernel
def copy_messages(
    values: np.ndarray,
    sources: np.ndarray,
    sizes: np.ndarray,
    factor: float,
    out: np.ndarray,
    targets: np.ndarray,
    stride: int,
) -> None:
    """Copy message i, times `factor`, from values[sources[i]:] to out[targets[i]::stride]."""
    for at in range(len(sources)):
        for label in range(sizes[at]):
            out[unsigned(targets[at] + stride * label)] = factor * values[unsigned(sources[at] + label)]

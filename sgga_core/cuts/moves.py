"""A choice between two labels at every node, as a graph whose cuts cost what the labelings do.

Let x_p = 1 if node p takes its second label, and let an edge cost e00, e01, e10 or e11 by (x_p, x_q). Its
*capacity* is e01 + e10 - e00 - e11, and it is *submodular* if that is not negative. Split the capacity in any
way between the arcs p -> q and q -> p. Add e10 - e00 less the arc q -> p to p's excess, and likewise for q.
Then the formula in `graph.py` gives all four costs, up to a constant (Kolmogorov and Zabih 2004).

An edge that is not submodular keeps its negative capacity on both arcs, where no flow passes, for `qpbo.py`.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sgga_core.cuts import qpbo
from sgga_core.cuts.graph import Graph, arcs_of
from sgga_core.cuts.parallel import among, cut_in_blocks
from sgga_core.model.adjacency import Adjacency, links_of
from sgga_core.model.blocks import Block, blocks_of
from sgga_core.model.mrf import MRF
from sgga_core.model.terms import Terms, arc_cost, node_cost
from sgga_core.runtime.jit import kernel
from sgga_core.runtime.short_loops import unsigned
from sgga_core.runtime.threads import in_parallel

ROUNDING = 1e-14  # a gain below this share of the costs that changed may be a rounding error
NODE_WORK = 256  # about the operations that a cut spends on a node that has no flow yet


class Choice(NamedTuple):
    """Two labelings, each (n,) int32. A node is *free* if they differ there."""

    zero: np.ndarray
    one: np.ndarray  # taken on the sink side of the cut


class Move:
    """The graph of the last choice that it solved, with its flow. The next is rebuilt only where it differs.

    That is the reuse of Alahari, Kohli and Torr (2008).
    """

    def __init__(self, mrf: MRF, graph: Graph) -> None:
        """graph: on the model's edges, without any capacity."""
        self.mrf = mrf
        self.graph = graph
        self.built = Choice(*np.full((2, mrf.n_nodes), -1, np.int32))
        self.may_need_qpbo = False

    def solve(self, choice: Choice, keep_flow: bool = True) -> qpbo.Decision:
        """The best choice, as far as QPBO can tell. keep_flow: also on the edges that have changed."""
        mrf = self.mrf
        is_stale = np.zeros(mrf.n_nodes, bool)
        free, stale = _compare(self.graph, self.built, choice, is_stale)
        wide, seams = blocks_of(mrf, NODE_WORK * len(stale))

        def on_block(step: partial[int], block: Block) -> int:
            return step(among(stale, block.start, block.stop))

        enter_nodes = partial(add_nodes, mrf.terms, self.graph, choice)
        enter_edges = partial(add_edges, mrf.terms, mrf.adjacency, self.graph, choice, is_stale, keep_flow)
        in_parallel(partial(on_block, enter_nodes), wide + seams)
        for blocks in (wide, seams):
            self.may_need_qpbo |= any(in_parallel(partial(on_block, enter_edges), blocks))

        sink_side = cut_in_blocks(self.graph, free, stale, seams)
        if self.may_need_qpbo:
            return qpbo.decide(self.graph, sink_side)
        return qpbo.Decision(sink_side, sink_side[:0])


@kernel
def _compare(
    graph: Graph, built: Choice, choice: Choice, is_stale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Copy `choice` into `built`, and mark the nodes in or beside which they differed.

    Returns the free nodes, and those of them that are stale.
    """
    n_nodes = unsigned(len(is_stale))
    is_first = built.zero[0] < 0
    is_stale[:] = is_first
    for node in range(n_nodes):
        if built.zero[node] != choice.zero[node] or built.one[node] != choice.one[node]:
            built.zero[node] = choice.zero[node]
            built.one[node] = choice.one[node]
            if not is_first:
                is_stale[node] = True
                for arc in arcs_of(graph, np.uint32(node)):
                    is_stale[graph.head[arc]] = True
    free = np.empty(n_nodes, np.uint32)
    stale = np.empty(n_nodes, np.uint32)
    n_free = 0
    n_stale = 0
    for node in range(n_nodes):
        is_free = choice.zero[node] != choice.one[node]
        free[unsigned(n_free)] = node
        stale[unsigned(n_stale)] = node
        n_free += is_free
        n_stale += is_free & is_stale[node]
    return free[:n_free], stale[:n_stale]


@kernel
def add_nodes(terms: Terms, graph: Graph, choice: Choice, nodes: np.ndarray) -> None:
    """Begin these nodes' excesses anew, with their own costs."""
    for node in nodes:
        graph.excess[node] = node_cost(terms, node, choice.one[node]) - node_cost(
            terms, node, choice.zero[node]
        )


@kernel
def add_edges(
    terms: Terms,
    links: Adjacency,
    graph: Graph,
    choice: Choice,
    is_stale: np.ndarray,
    keep_flow: bool,
    nodes: np.ndarray,
) -> bool:
    """After `add_nodes`, enter the edges of these free, stale nodes. Returns whether one is not submodular.

    An edge between two such nodes is entered from the lower one.
    """
    residual = graph.residual
    needs_qpbo = False
    for node in nodes:
        p0 = choice.zero[node]
        p1 = choice.one[node]
        excess = graph.excess[node]
        for arc in arcs_of(graph, node):
            other = graph.head[arc]
            q0 = choice.zero[other]
            q1 = choice.one[other]
            edge = unsigned(links.edge[arc])
            is_rebuilt = q0 != q1 and is_stale[other]
            if (is_rebuilt and other < node) or terms.weights[edge] == 0:
                continue
            back = graph.reverse[arc]
            if not is_rebuilt:
                if q0 == q1:
                    residual[arc] = 0
                    residual[back] = 0
                is_upper = node > other
                change = arc_cost(terms, edge, is_upper, p1, q0) - arc_cost(terms, edge, is_upper, p0, q0)
                excess += change - max(residual[back], 0.0)
                continue
            e00 = arc_cost(terms, edge, 0, p0, q0)
            e01 = arc_cost(terms, edge, 0, p0, q1)
            e10 = arc_cost(terms, edge, 0, p1, q0)
            e11 = arc_cost(terms, edge, 0, p1, q1)
            capacity = (e01 - e00) + (e10 - e11)
            flow = (residual[back] - residual[arc]) / 2 if keep_flow else 0.0
            forward = max(0.0, min(capacity, capacity / 2 - flow))
            backward = max(0.0, capacity - forward)
            excess += e10 - e00 - backward
            graph.excess[other] += e01 - e00 - forward
            residual[arc] = min(forward, capacity)
            residual[back] = min(backward, capacity)
            needs_qpbo |= capacity < 0
        graph.excess[node] = excess
    return needs_qpbo


@kernel
def accept(
    terms: Terms,
    links: Adjacency,
    labels: np.ndarray,
    proposal: np.ndarray,
    nodes: np.ndarray,
    moves: np.ndarray,
) -> float:
    """Give `nodes` their proposed labels if that lowers the energy, and return by how much.

    moves: (n,) bool, scratch that comes and is left all false.
    """
    for node in nodes:
        moves[node] = True
    gain = 0.0
    size = 0.0
    for node in nodes:
        difference = node_cost(terms, node, labels[node]) - node_cost(terms, node, proposal[node])
        gain += difference
        size += abs(difference)
        for link in links_of(links, node):
            other = unsigned(links.neighbour[link])
            if other > node or not moves[other]:  # an edge between two that move counts once
                edge = unsigned(links.edge[link])
                other_label = proposal[other] if moves[other] else labels[other]
                before = arc_cost(terms, edge, node > other, labels[node], labels[other])
                difference = before - arc_cost(terms, edge, node > other, proposal[node], other_label)
                gain += difference
                size += abs(difference)
    is_better = gain > ROUNDING * size
    for node in nodes:
        moves[node] = False
        if is_better:
            labels[node] = proposal[node]
    return gain if is_better else 0.0

"""Alpha-beta swap (Boykov, Veksler and Zabih 2001).

In the move for two labels, each node that has one of them may take the other. One minimum cut finds the best
such labeling. Where that choice is not submodular, the move is a fusion, and QPBO decides what it can.
"""

import numpy as np

from sgga_core.cuts.fusion import Fusion
from sgga_core.cuts.graph import Graph, preflow
from sgga_core.cuts.maxflow import small_minimum_cut
from sgga_core.cuts.moves import Choice, accept, add_edges, add_nodes
from sgga_core.cuts.proposals import coarse_to_fine
from sgga_core.driver.step import Steps
from sgga_core.model.adjacency import Adjacency, dilated
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.model.terms import Terms
from sgga_core.runtime.context import checkpoint
from sgga_core.runtime.jit import inline, kernel

BATCH = 2**17  # nodes in the swaps of one call: more would save calls, and hold up a deadline


def swap(mrf: MRF, labels: Labels, rng: np.random.Generator) -> Steps:
    """Share out the nodes of two labels anew, until no pair helps. An iteration tries every pair.

    A swap cannot join up the fragments of a noisy start, so one label everywhere replaces a start that
    is worse than that.
    """
    totals = [mrf.costs[mrf.first_cost[:-1] + label].sum() for label in range(mrf.n_labels.min())]
    cheapest = int(np.argmin(totals))
    labels[:] = min(labels, np.full_like(labels, cheapest), key=mrf.energy)
    order = (cheapest + np.array(coarse_to_fine(mrf.max_labels))) % mrf.max_labels
    fusion = Fusion(mrf, qpbo_only=True)
    graph = fusion.graph.emptied()
    is_stale = np.ones(mrf.max_labels, bool)  # the labels in or beside which something changed
    while is_stale.any():
        start = labels.copy()
        has_moved = np.zeros(mrf.n_nodes, bool)
        for turn, alpha in enumerate(order.tolist()):
            before = labels.copy()
            later = order[turn + 1 :]
            _swap_with_each(fusion, graph, labels, alpha, later[is_stale[later] | is_stale[alpha]])
            has_moved |= labels != before
            checkpoint()
        yield labels
        near_a_move = dilated(mrf.adjacency, has_moved)
        is_stale[:] = False
        is_stale[start[near_a_move]] = True
        is_stale[labels[near_a_move]] = True


def _swap_with_each(fusion: Fusion, graph: Graph, labels: Labels, alpha: int, betas: np.ndarray) -> None:
    """With many labels, a swap is too small to be worth a call from Python, so most run in batches."""
    mrf = fusion.mrf
    while len(betas):
        n_done = _swap_batch(mrf.terms, mrf.adjacency, graph, labels, alpha, betas)
        if n_done == len(betas):
            return
        beta = int(betas[n_done])
        is_free = ((labels == alpha) | (labels == beta)) & (max(alpha, beta) < mrf.n_labels)
        fusion.fuse(labels, np.where(is_free, alpha + beta - labels, labels))
        betas = betas[n_done + 1 :]


@inline
def _prepend(labels: np.ndarray, node: int, first: np.ndarray, following: np.ndarray) -> None:
    following[node] = first[labels[node]]
    first[labels[node]] = node


@kernel
def _swap_batch(
    terms: Terms, links: Adjacency, graph: Graph, labels: np.ndarray, alpha: int, betas: np.ndarray
) -> int:
    """Swap alpha with each of `betas`, and return how many were done.

    It stops at a swap that needs QPBO, or that would take the nodes so far past BATCH.
    """
    n_nodes = len(labels)
    # Each label's nodes, as an ascending linked list that ends in n_nodes.
    first = np.full(terms.max_labels, n_nodes, np.uint32)
    following = np.empty(n_nodes, np.uint32)
    for node in range(n_nodes - 1, -1, -1):
        _prepend(labels, node, first, following)
    choice = Choice(labels.copy(), labels.copy())
    proposal = labels.copy()
    members = np.empty(n_nodes, np.uint32)  # the nodes with either label
    free = np.empty(n_nodes, np.uint32)  # those of them that may take the other
    is_stale = np.ones(n_nodes, np.bool_)
    scratch = np.zeros(n_nodes, np.bool_)
    n_handled = 0
    for n_done, beta in enumerate(betas):
        n_members = 0
        n_free = 0
        while min(first[alpha], first[beta]) < n_nodes:
            member = min(first[alpha], first[beta])
            first[labels[member]] = following[member]
            members[n_members] = member
            n_members += 1
            if max(alpha, beta) < terms.n_labels[member]:
                free[n_free] = member
                n_free += 1
                choice.zero[member] = alpha
                choice.one[member] = beta
                proposal[member] = alpha
        nodes = free[:n_free]
        n_handled += n_free
        if n_handled > BATCH:
            return n_done
        add_nodes(terms, graph, choice, nodes)
        if add_edges(terms, links, graph, choice, is_stale, np.bool_(False), nodes):
            return n_done
        preflow(graph, nodes)
        for member in small_minimum_cut(graph, nodes):
            proposal[member] = beta
        n_changing = 0
        for member in nodes:
            free[n_changing] = member
            n_changing += proposal[member] != labels[member]
        accept(terms, links, labels, proposal, free[:n_changing], scratch)
        for member in members[:n_members][::-1]:
            choice.zero[member] = labels[member]
            choice.one[member] = labels[member]
            _prepend(labels, member, first, following)
    return len(betas)

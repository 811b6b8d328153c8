"""Swap moves in batches: with many labels, each is too small to be worth a call from Python."""

import numpy as np

from sgga_core.cuts.maxflow import Network, grow, plant
from sgga_core.cuts.moves import Choice, accept, build, charge
from sgga_core.model.adjacency import Adjacency
from sgga_core.model.terms import Terms
from sgga_core.runtime.jit import inline, kernel

BATCH = 2**17  # nodes: more would save calls, and hold up a deadline


@inline
def _enlist(labels: np.ndarray, node: int, first: np.ndarray, following: np.ndarray) -> None:
    following[node], first[labels[node]] = first[labels[node]], node


@kernel
def swap_with(
    terms: Terms, links: Adjacency, network: Network, labels: np.ndarray, alpha: int, betas: np.ndarray
) -> int:
    """Swap alpha with each of `betas`, and return how many were done.

    It stops at one that needs QPBO, or that would take the nodes moved so far past BATCH.
    """
    n, no_flows, moved = len(labels), np.empty(0, np.float32), 0
    choice, members = Choice(labels.copy(), labels.copy()), np.empty(n, np.uint32)
    # Each label's nodes, as a linked list that ends in n. Ascending lists keep memory access in order.
    first, following = np.full(terms.max_labels, n, np.uint32), np.empty(n, np.uint32)
    for node in range(n - 1, -1, -1):
        _enlist(labels, node, first, following)
    for done, beta in enumerate(betas):
        count, rest = 0, n  # nodes that lack one of the two labels wait in members[rest:]
        while min(first[alpha], first[beta]) < n:
            label = alpha if first[alpha] < first[beta] else beta
            node = int(first[label])
            first[label] = following[node]
            if max(alpha, beta) < terms.n_labels[node]:
                members[count], count = node, count + 1
                choice.zero[node], choice.one[node] = alpha, beta
            else:
                members[rest - 1], rest = node, rest - 1
        nodes, moved = members[:count], moved + count
        charge(terms, network, nodes, choice)
        if moved > BATCH or build(terms, links, network, nodes, choice, no_flows):
            return done
        plant(network, nodes)
        grow(links, network, -1)
        accept(terms, links, network, nodes, choice, labels)
        for at in range(count - 1, rest - n - 1, -1):
            node = members[at]
            choice.zero[node] = choice.one[node] = labels[node]
            _enlist(labels, node, first, following)
    return len(betas)

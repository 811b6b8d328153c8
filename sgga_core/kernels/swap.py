"""Swap moves in batches: with many labels, each is too small to be worth a call from Python."""

import numpy as np

from sgga_core.kernels.graph import Adjacency, Terms
from sgga_core.kernels.jit import inline, kernel
from sgga_core.kernels.maxflow import Network, push_flow
from sgga_core.kernels.moves import Choice, accept, build


@inline
def _enlist(labels: np.ndarray, node: int, first: np.ndarray, following: np.ndarray) -> None:
    following[node], first[labels[node]] = first[labels[node]], node


@kernel
def swap_with(
    terms: Terms, links: Adjacency, network: Network, labels: np.ndarray, alpha: int, pending: np.ndarray
) -> None:
    """Swap alpha with each label marked in `pending`. Non-submodular moves are skipped and stay marked."""
    n, no_flows = len(labels), np.empty(0, np.float32)
    choice, members = Choice(labels.copy(), labels.copy()), np.empty(n, np.uint32)
    # Each label's nodes, as an ascending linked list that ends in n.
    first, following = np.full(len(pending), n, np.uint32), np.empty(n, np.uint32)
    for node in range(n - 1, -1, -1):
        _enlist(labels, node, first, following)
    for beta in range(alpha + 1, len(pending)):
        if not pending[beta]:
            continue
        count = 0
        while min(first[alpha], first[beta]) < n:
            label = alpha if first[alpha] < first[beta] else beta
            node = first[label]
            first[label] = following[node]
            if beta < terms.n_labels[node]:  # otherwise it can swap with no later label either
                members[count], count = node, count + 1
                choice.zero[node], choice.one[node] = alpha, beta
        nodes = members[:count]
        if build(terms, links, network, nodes, choice, no_flows) == 0:
            push_flow(links, network, nodes)
            accept(terms, links, network, nodes, choice, labels)
            pending[beta] = False
        for at in range(count - 1, -1, -1):
            node = nodes[at]
            choice.zero[node] = choice.one[node] = labels[node]
            _enlist(labels, node, first, following)

"""What a labeling pays at each term of a reparametrised MRF, in float64 from the model's own costs.

The bound that follows is true whatever the messages are, so nothing here relies on TRW-S's precision.
"""

import numpy as np

from sgga_core.messages.edge_messages import Reparametrisation
from sgga_core.model.adjacency import Adjacency, links_of
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.model.terms import Terms, arc_cost
from sgga_core.runtime.context import checkpoint, slices
from sgga_core.runtime.jit import inline, kernel
from sgga_core.runtime.short_loops import unsigned
from sgga_core.runtime.threads import in_parallel

ENTRY_WORK = 2  # about the operations that it takes to read one entry of a table


def balanced(mrf: MRF, backward: Reparametrisation) -> Reparametrisation:
    """The mean of a backward pass's reparametrisation and that of a forward pass from it. It is no worse.

    A pass pushes all that a wrong label costs ahead of itself, so behind it a core could change its labels
    for nothing. In the mean, half of that cost lies on either side. `backward` is changed in place.
    """
    forward = backward._replace(messages=backward.messages.copy())
    node_work = ENTRY_WORK * mrf.max_labels**2 * mrf.n_edges / mrf.n_nodes
    for start, stop in slices(0, mrf.n_nodes, node_work):
        _pass_forward(mrf.terms, mrf.adjacency, forward, start, stop)
    np.add(backward.messages, forward.messages, out=backward.messages)
    np.multiply(backward.messages, 0.5, out=backward.messages)
    return backward


def payments(
    mrf: MRF, messages: Reparametrisation, labels: Labels
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The least cost of each node; of each edge; and what `labels` pays above those, the nodes first."""
    least = np.zeros(mrf.n_nodes + mrf.n_edges)
    paid = np.zeros(mrf.n_nodes + mrf.n_edges)

    def scan(nodes: tuple[int, int]) -> None:
        checkpoint()
        _scan(mrf.terms, mrf.adjacency, messages, labels, least, paid, *nodes)

    node_work = ENTRY_WORK * mrf.max_labels**2 * mrf.n_edges / mrf.n_nodes
    in_parallel(scan, list(slices(0, mrf.n_nodes, node_work)))
    return least[: mrf.n_nodes], least[mrf.n_nodes :], paid - least


@inline
def _start_of(terms: Terms, messages: Reparametrisation, edge: int, node: int) -> int:
    """Where an edge's message into one of its nodes begins."""
    return messages.start[edge, int(terms.edges[edge, 1] == node)]


@inline
def _belief(terms: Terms, links: Adjacency, messages: Reparametrisation, node: int, out: np.ndarray) -> float:
    """Write a node's costs plus all messages into it. Returns the least of those."""
    for label in range(terms.n_labels[node]):
        out[label] = terms.costs[unsigned(terms.first_cost[node] + label)]
    for link in links_of(links, node):
        if terms.weights[links.edge[link]] != 0:
            start = _start_of(terms, messages, links.edge[link], node)
            for label in range(terms.n_labels[node]):
                out[label] += messages.messages[unsigned(start + label)]
    least = np.inf
    for label in range(terms.n_labels[node]):
        least = min(least, out[label])
    return least


@inline
def _least_of_columns(terms: Terms, messages: Reparametrisation, edge: int, out: np.ndarray) -> None:
    """For each label of the upper node: the edge's least cost, less the message into the lower node."""
    weight = terms.weights[edge]
    n_columns = terms.n_labels[terms.edges[edge, 1]]
    for column in range(n_columns):
        out[column] = np.inf
    for row in range(terms.n_labels[terms.edges[edge, 0]]):
        first = terms.start[terms.table_index[edge]] + row * n_columns
        message = messages.messages[messages.start[edge, 0] + row]
        for column in range(n_columns):
            cost = weight * terms.values[unsigned(first + column)] - message
            out[column] = cost if cost < out[column] else out[column]


@kernel
def _pass_forward(terms: Terms, links: Adjacency, messages: Reparametrisation, start: int, stop: int) -> None:
    """TRW-S's step at each of these nodes: collect from the earlier edges, and share among the later ones."""
    belief = np.empty(terms.max_labels)
    for node in range(start, stop):
        n_earlier = 0
        n_later = 0
        for link in links_of(links, node):
            edge = links.edge[link]
            if terms.weights[edge] != 0 and links.neighbour[link] < node:
                _least_of_columns(terms, messages, edge, messages.messages[messages.start[edge, 1] :])
                n_earlier += 1
            elif terms.weights[edge] != 0:
                n_later += 1

        least = _belief(terms, links, messages, node, belief)
        gamma = 1 / max(n_earlier, n_later, 1)
        for link in links_of(links, node):
            if links.neighbour[link] > node:
                first = messages.start[links.edge[link], 0]
                for label in range(terms.n_labels[node]):
                    messages.messages[unsigned(first + label)] -= gamma * (belief[label] - least)


@kernel
def _scan(
    terms: Terms,
    links: Adjacency,
    messages: Reparametrisation,
    labels: Labels,
    least: np.ndarray,
    paid: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Enter the least cost and the cost at `labels`, both (n + m,), of these nodes and edges into them."""
    costs = np.empty(terms.max_labels)
    for node in range(start, stop):
        least[node] = _belief(terms, links, messages, node, costs)
        paid[node] = costs[labels[node]]
        for link in links_of(links, node):
            edge = links.edge[link]
            lower = links.neighbour[link]
            if terms.weights[edge] == 0 or lower > node:
                continue
            _least_of_columns(terms, messages, edge, costs)
            into_upper = messages.messages[messages.start[edge, 1] :]
            lowest = np.inf
            for label in range(terms.n_labels[node]):
                lowest = min(lowest, costs[label] - into_upper[label])
            least[len(labels) + edge] = lowest
            cost = arc_cost(terms, edge, 0, labels[lower], labels[node])
            cost -= messages.messages[messages.start[edge, 0] + labels[lower]]
            paid[len(labels) + edge] = cost - into_upper[labels[node]]

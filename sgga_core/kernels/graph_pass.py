"""Half an iteration of sequential message passing on any graph."""

import numpy as np

from sgga_core.kernels.forms import Forms, add_edge_costs, cheapest, min_convolve
from sgga_core.kernels.graph import Adjacency, Terms, node_cost
from sgga_core.kernels.jit import kernel
from sgga_core.kernels.path_sweep import Messages


@kernel
def graph_pass(
    terms: Terms,
    links: Adjacency,
    forms: Forms,
    order: np.ndarray,
    share: np.ndarray,
    messages: Messages,
    labels: np.ndarray,
) -> tuple[float, float]:
    """Each node in `order` sends to the later ones. Returns the sum of all that was subtracted, and its size.

    Unless `labels` is empty, each node also takes its best label given the labels of the nodes before it.
    """
    decode = len(labels) > 0
    width, visited = terms.max_labels, np.zeros(len(order), np.bool_)
    belief, costs, fresh, work = np.empty(width), np.empty(width), np.empty(width), np.empty(3 * width)
    subtracted = magnitude = 0.0
    for turn in range(len(order)):
        node = np.int64(order[turn])
        size, visited[node] = terms.n_labels[node], True
        for label in range(size):
            belief[label] = costs[label] = node_cost(terms, node, label)
        for link in range(links.first[node], links.first[node + 1]):
            other, edge = links.neighbour[link], np.int64(links.edge[link])
            incoming = messages.values[messages.start[edge, int(node > other)] :]
            for label in range(size):
                belief[label] += incoming[label]
            if decode and visited[other]:
                add_edge_costs(terms, edge, node, labels[other], costs)
            elif decode:
                for label in range(size):
                    costs[label] += incoming[label]
        if decode:
            labels[node] = cheapest(costs, size)
        floor = belief[cheapest(belief, size)]
        subtracted, magnitude = subtracted + floor, magnitude + abs(floor)
        for link in range(links.first[node], links.first[node + 1]):
            other, edge = links.neighbour[link], np.int64(links.edge[link])
            if visited[other] or terms.weights[edge] == 0:
                continue
            incoming = messages.values[messages.start[edge, int(node > other)] :]
            for label in range(size):
                costs[label] = share[node] * (belief[label] - floor) - incoming[label]
            min_convolve(terms, forms, edge, node, costs, fresh, work)
            outgoing, lowest = (
                messages.values[messages.start[edge, int(node < other)] :],
                fresh[cheapest(fresh, terms.n_labels[other])],
            )
            for label in range(terms.n_labels[other]):
                outgoing[label] = fresh[label] - lowest
            subtracted, magnitude = subtracted + lowest, magnitude + abs(lowest)
    return subtracted, magnitude


@kernel
def peel_leaves(terms: Terms, links: Adjacency, degree: np.ndarray, order: np.ndarray) -> int:
    """Remove leaves for as long as there are any, list them in `order`, and return their number.

    `degree` counts the edges of weight other than 0, and is used up.
    """
    count = 0
    for node in range(len(degree)):
        if degree[node] <= 1:
            order[count], count = node, count + 1
    done = 0
    while done < count:
        node, done = order[done], done + 1
        for link in range(links.first[node], links.first[node + 1]):
            other = links.neighbour[link]
            if terms.weights[links.edge[link]] != 0:
                degree[other] -= 1
                if degree[other] == 1:
                    order[count], count = other, count + 1
    return count

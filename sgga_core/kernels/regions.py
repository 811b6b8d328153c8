"""Moves on connected regions, which are too large for a scanline to shift."""

import numpy as np

from sgga_core.kernels.forms import add_edge_costs, cheapest
from sgga_core.kernels.graph import Adjacency, Terms, pair_cost
from sgga_core.kernels.jit import kernel


@kernel
def relabel_regions(terms: Terms, links: Adjacency, labels: np.ndarray) -> None:
    """One pass of ICM in which each connected region of one label moves as a whole."""
    n_nodes, width = terms.unary.shape
    region, members = np.empty(n_nodes, np.int32), np.empty(n_nodes, np.int32)
    costs, inner = np.empty(width), np.empty(width)
    region[:] = -1
    for seed in range(n_nodes):
        if region[seed] >= 0:
            continue
        old, size, done, count = labels[seed], terms.n_labels[seed], 0, 1
        members[0], region[seed] = seed, seed
        costs[:] = 0
        # Inner edges are summed by weight for as long as they share a table.
        table, weight = -1, 0.0
        while done < count:
            node, done = np.int64(members[done]), done + 1
            for label in range(size):
                costs[label] += terms.unary[node, label]
            for link in range(links.first[node], links.first[node + 1]):
                other, edge = links.neighbour[link], np.int64(links.edge[link])
                if region[other] < 0 and labels[other] == old and terms.n_labels[other] == size:
                    members[count], region[other], count = other, seed, count + 1
                if region[other] != seed:
                    add_edge_costs(terms, edge, node, labels[other], costs)
                elif node < other:
                    if terms.table_index[edge] != table:
                        for label in range(size if table >= 0 else 0):
                            costs[label] += weight * inner[label]
                        table, weight = terms.table_index[edge], 0.0
                        for label in range(size):
                            inner[label] = terms.values[
                                terms.start[table] + label * (terms.columns[table] + 1)
                            ]
                    weight += terms.weights[edge]
        for label in range(size if table >= 0 else 0):
            costs[label] += weight * inner[label]
        new = cheapest(costs, size)
        if costs[new] < costs[old]:
            for member in range(count):
                labels[members[member]] = new


@kernel
def adopt_better_parts(terms: Terms, links: Adjacency, labels: np.ndarray, rival: np.ndarray) -> None:
    """Where two labelings differ, take the better one in each connected part. No edge joins two parts."""
    seen, members = np.zeros(len(labels), np.bool_), np.empty(len(labels), np.int32)
    for seed in range(len(labels)):
        if seen[seed] or labels[seed] == rival[seed]:
            continue
        members[0], seen[seed], done, count, change = seed, True, 0, 1, 0.0
        while done < count:
            node, done = members[done], done + 1
            change += terms.unary[node, rival[node]] - terms.unary[node, labels[node]]
            for link in range(links.first[node], links.first[node + 1]):
                other, edge = links.neighbour[link], np.int64(links.edge[link])
                inside = labels[other] != rival[other]
                if inside and not seen[other]:
                    members[count], seen[other], count = other, True, count + 1
                if node < other or not inside:
                    low, high = min(node, other), max(node, other)
                    change += pair_cost(terms, edge, rival[low], rival[high]) - pair_cost(
                        terms, edge, labels[low], labels[high]
                    )
        if change < 0:
            for member in range(count):
                labels[members[member]] = rival[members[member]]

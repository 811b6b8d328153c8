"""Slow, obvious code and small random models to test the fast code against."""

import itertools

import numpy as np

import sgga_core as sg
from sgga_core.model.preparation import prepare


def energy(mrf, labels):
    labels = np.ravel(labels)
    total = mrf.constant + sum(mrf.unary[node, label] for node, label in enumerate(labels))
    return total + sum(mrf.edge_table(e)[labels[p], labels[q]] for e, (p, q) in enumerate(mrf.edges))


def all_energies(mrf):
    """The energy of every labeling, in an array with one axis a node."""
    counts = [int(count) for count in mrf.n_labels]

    def along(*nodes):
        return [count if node in nodes else 1 for node, count in enumerate(counts)]

    total = np.full(counts, mrf.constant)
    for node, count in enumerate(counts):
        total += mrf.unary[node, :count].reshape(along(node))
    for edge, (p, q) in enumerate(mrf.edges):
        total += mrf.edge_table(edge).reshape(along(p, q))
    return total


def soften(mrf):
    return prepare(mrf).finite


def optimum(mrf):
    return all_energies(mrf).min()


def random_model(seed, *, max_nodes=7, max_labels=4, tree=False, infinite=0.0):
    """Mixed label counts, asymmetric tables, weights of either sign, and at times isolated nodes or no edge.

    `infinite` is the share of forbidden entries; one labeling always stays finite.
    """
    rng = np.random.default_rng(seed)
    n = rng.integers(1, max_nodes + 1)
    counts = rng.integers(1, max_labels + 1, n)
    if tree:
        names = rng.permutation(n)
        edges = [(names[node], names[rng.integers(node)]) for node in range(1, n) if rng.random() < 0.9]
    else:
        density = rng.choice([0, 0.3, 0.6, 1], p=[0.05, 0.3, 0.4, 0.25])
        edges = [
            rng.permutation(pair) for pair in itertools.combinations(range(n), 2) if rng.random() < density
        ]
    safe = rng.integers(counts)

    def costs(*nodes):
        values = rng.normal(size=counts[list(nodes)]) * 3
        forbidden = rng.random(values.shape) < infinite
        forbidden[tuple(safe[list(nodes)])] = False
        return np.where(forbidden, np.inf, values)

    weights = rng.uniform(0 if infinite else -1, 2, len(edges)) * (rng.random(len(edges)) < 0.9)
    unary, tables = [costs(node) for node in range(n)], [costs(p, q) for p, q in edges]
    return sg.MRF(unary, edges, tables, weights, constant=rng.normal())


def random_grid(seed, shape, table, connectivity=4):
    """Integer costs, so that float32 is exact, with random weights of which some are 0."""
    rng = np.random.default_rng(seed)
    height, width = shape
    shapes = [(height, width - 1), (height - 1, width), *[(height - 1, width - 1)] * 2][: connectivity // 2]
    unary = rng.integers(0, 60, (height, width, len(table)))
    return sg.MRF.grid(unary, table, [rng.integers(0, 4, size) for size in shapes], connectivity)

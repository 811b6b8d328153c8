"""Slow, obvious code and small random models to test the fast code against."""

import itertools

import numpy as np
from scipy.special import logsumexp

import sgga_core as sg
from sgga_core.model.preparation import prepare


def joint_terms(model):
    """(scope, costs) of each edge of an MRF, or of each factor of two or more nodes."""
    if isinstance(model, sg.MRF):
        return [(tuple(ends), model.edge_table(edge)) for edge, ends in enumerate(model.edges)]
    return [model.factor(number) for number in range(model.n_factors)]


def energy(model, labels):
    labels = np.ravel(labels)
    total = model.constant + sum(model.unary[node, label] for node, label in enumerate(labels))
    return total + sum(costs[tuple(labels[list(scope)])] for scope, costs in joint_terms(model))


def all_energies(model):
    """The energy of every labeling, in an array with one axis a node."""
    counts = [int(count) for count in model.n_labels]

    def along(*nodes):
        return [count if node in nodes else 1 for node, count in enumerate(counts)]

    total = np.full(counts, model.constant)
    for node, count in enumerate(counts):
        total += model.unary[node, :count].reshape(along(node))
    for scope, costs in joint_terms(model):
        total += costs.transpose(np.argsort(scope)).reshape(along(*scope))
    return total


def soften(mrf):
    return prepare(mrf).finite


def optimum(mrf):
    return all_energies(mrf).min()


def distribution(model, temperature=1):
    """The probability of every labeling, in an array with one axis a node, and log Z."""
    scores = -all_energies(model) / temperature
    log_z = logsumexp(scores)
    return np.exp(scores - log_z), log_z


def summed_onto(joint, scope):
    return np.einsum(joint, range(joint.ndim), [int(node) for node in scope])


def marginals(model, temperature=1):
    """The probabilities, (n, max_labels), and log Z."""
    joint, log_z = distribution(model, temperature)
    padded = np.zeros((model.n_nodes, model.max_labels))
    for node, count in enumerate(model.n_labels):
        padded[node, :count] = summed_onto(joint, [node])
    return padded, log_z


def spin_glass(height, width, strength=1, seed=0):
    rng = np.random.default_rng(seed)
    weights = rng.normal(size=(height, width - 1)), rng.normal(size=(height - 1, width))
    return sg.MRF.grid(rng.normal(size=(height, width, 2)), sg.potts(2, strength), weights)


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


def random_factor_graph(seed, *, max_nodes=8, max_labels=4, max_order=5, infinite=0.0, feasible=True):
    """Mixed label counts, factors of every order from 0, scopes in any order, and at times a shared table.

    `infinite` is the share of forbidden entries. If `feasible`, one labeling stays finite.
    """
    rng = np.random.default_rng(seed)
    n = rng.integers(1, max_nodes + 1)
    counts = rng.integers(1, max_labels + 1, n)
    safe = rng.integers(counts)
    factors = []
    for _ in range(rng.integers(2 * n + 1)):
        scope = rng.permutation(n)[: rng.integers(max_order + 1)]
        costs = 3 * rng.normal(size=counts[scope])
        forbidden = np.array(rng.random(counts[scope]) < infinite)
        if feasible:
            forbidden[tuple(safe[scope])] = False
        factors += [(scope, np.where(forbidden, np.inf, costs))] * rng.choice([1, 2], p=[0.9, 0.1])
    return sg.FactorGraph(counts, factors, constant=rng.normal())


def wide_factor_graph(seed):
    """Densely joined, so that elimination has tables of many thousands of entries, but can be enumerated."""
    rng = np.random.default_rng(seed)
    counts = rng.permutation([2] * 11 + [3, 3, 4, 1])
    factors = []
    for _ in range(rng.integers(15, 40)):
        scope = rng.permutation(len(counts))[: rng.integers(1, 6)]
        costs = rng.normal(size=counts[scope])
        factors.append((scope, np.where(rng.random(costs.shape) < 0.02, np.inf, costs)))
    return sg.FactorGraph(counts, factors)


def random_grid(seed, shape, table, connectivity=4):
    """Integer costs, so that float32 is exact, with random weights of which some are 0."""
    rng = np.random.default_rng(seed)
    height, width = shape
    shapes = [(height, width - 1), (height - 1, width), *[(height - 1, width - 1)] * 2][: connectivity // 2]
    unary = rng.integers(0, 60, (height, width, len(table)))
    return sg.MRF.grid(unary, table, [rng.integers(0, 4, size) for size in shapes], connectivity)

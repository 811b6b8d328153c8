"""Random models over many structures, tables, weights and starts, for properties of the default solver."""

import itertools

import numpy as np
from scipy import ndimage, spatial

import sgga_core as sg


def structure(rng, n):
    """(edges, shape) for about n nodes."""
    kind = rng.choice(["picture", "diagonals", "volume", "cloud", "sparse", "dense"])
    if kind in ("picture", "diagonals", "volume"):
        n_axes = 3 if kind == "volume" else 2
        shape = tuple(int(n ** (1 / n_axes) * rng.uniform(0.7, 1.4)) for _ in range(n_axes))
        grid = sg.MRF.grid(np.zeros((*shape, 1)), [[0]], connectivity=8 if kind == "diagonals" else None)
        return grid.edges, shape
    if kind == "cloud":
        return spatial.KDTree(rng.random((n, 2))).query_pairs(np.sqrt(2 / n), output_type="ndarray"), (n,)
    if kind == "sparse":
        pairs = rng.integers(n, size=(2 * n, 2))
        return pairs[pairs[:, 0] != pairs[:, 1]], (n,)
    n = int(np.sqrt(4 * n))
    return np.array(list(itertools.combinations(range(n), 2))), (n,)


def tables(rng, n_labels, n_edges):
    distance = abs(np.arange(n_labels) - np.arange(n_labels)[:, None])
    kinds = [
        sg.potts(n_labels),
        sg.potts(n_labels) * rng.uniform(1, 1.5, distance.shape),
        np.minimum(distance, rng.integers(2, 6)) / 2,
        np.minimum(distance**2, rng.integers(4, 20)) / 4,
        np.sqrt(distance),
        np.minimum(distance, n_labels - distance) ** 2 / 4,
        rng.random(distance.shape),
        rng.random((n_edges, *distance.shape)),
    ]
    return kinds[rng.integers(len(kinds))]


def model_and_start(seed, n=400):
    rng = np.random.default_rng(seed)
    edges, shape = structure(rng, n)
    n_labels = rng.choice([2, 3, 5, 8, 13])
    smooth = ndimage.gaussian_filter(
        rng.normal(size=(*shape, n_labels)), [rng.choice([0, 2])] * len(shape) + [0]
    )
    unary = smooth.reshape(-1, n_labels) / smooth.std() * rng.choice([0.01, 0.3, 1, 3])
    has_data = rng.choice([0.02, 0.3, 1])
    unary *= (rng.random((len(unary), 1)) < has_data) / np.sqrt(has_data)
    weights = rng.exponential(size=len(edges)) ** rng.choice([0, 1, 2])
    weights *= np.where(rng.random(len(edges)) < rng.choice([0, 0, 0.01, 0.5]), -1, 1)
    mrf = sg.MRF(unary, edges, tables(rng, n_labels, len(edges)), weights, shape=shape)
    starts = [None, None, rng.integers(n_labels, size=shape), np.zeros(shape, int)]
    return mrf, starts[rng.integers(len(starts))]

"""The usual pairwise tables."""

import numpy as np

from sgga_core import checks


def _truncated(n_labels: int, power: int, weight: float, truncation: float) -> np.ndarray:
    labels = np.arange(checks.count(n_labels, "the number of labels"), dtype=np.float64)
    distance = np.minimum(np.abs(labels[:, None] - labels) ** power, checks.number(truncation, "truncation"))
    weight = checks.number(weight, "weight", low=-np.inf)
    # Where the distance is 0 the cost is 0, even under an infinite weight.
    return np.multiply(weight, distance, out=np.zeros_like(distance), where=distance > 0)


def potts(n_labels: int, weight: float = 1) -> np.ndarray:
    """0 for equal labels, else `weight`."""
    return _truncated(n_labels, 1, weight, 1)


def truncated_linear(n_labels: int, *, weight: float = 1, truncation: float = np.inf) -> np.ndarray:
    """weight * min(|a - b|, truncation)."""
    return _truncated(n_labels, 1, weight, truncation)


def truncated_quadratic(n_labels: int, *, weight: float = 1, truncation: float = np.inf) -> np.ndarray:
    """weight * min((a - b)^2, truncation). The truncation caps the square, not the distance."""
    return _truncated(n_labels, 2, weight, truncation)

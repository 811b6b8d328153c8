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
    """The table that costs 0 for equal labels, and `weight` for unequal ones.

    Parameters
    ----------
    n_labels : int
    weight : float

    Returns
    -------
    array (n_labels, n_labels)

    Examples
    --------
    >>> import sgga_core as sg
    >>> sg.potts(2, weight=3).tolist()
    [[0.0, 3.0], [3.0, 0.0]]
    """
    return _truncated(n_labels, 1, weight, 1)


def truncated_linear(n_labels: int, *, weight: float = 1, truncation: float = np.inf) -> np.ndarray:
    """The table in which labels a and b cost weight * min(|a - b|, truncation).

    Parameters
    ----------
    n_labels : int
    weight : float
    truncation : float
        Larger distances cost no more than this one.

    Returns
    -------
    array (n_labels, n_labels)

    Examples
    --------
    >>> import sgga_core as sg
    >>> sg.truncated_linear(4, weight=10, truncation=2)[0].tolist()
    [0.0, 10.0, 20.0, 20.0]
    """
    return _truncated(n_labels, 1, weight, truncation)


def truncated_quadratic(n_labels: int, *, weight: float = 1, truncation: float = np.inf) -> np.ndarray:
    """The table in which labels a and b cost weight * min((a - b)^2, truncation).

    Parameters
    ----------
    n_labels : int
    weight : float
    truncation : float
        It caps the square, not the distance.

    Returns
    -------
    array (n_labels, n_labels)

    Examples
    --------
    >>> import sgga_core as sg
    >>> sg.truncated_quadratic(4, truncation=5)[0].tolist()
    [0.0, 1.0, 4.0, 5.0]
    """
    return _truncated(n_labels, 2, weight, truncation)

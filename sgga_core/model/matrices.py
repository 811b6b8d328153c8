"""The edges of an adjacency matrix."""

from typing import Any

import numpy as np

from sgga_core import checks


def matrix_edges(matrix: Any, n_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """(edges, weights) with one edge a pair: (row, column) of its entry, or of the upper one of two."""
    from scipy import sparse  # slow to import

    matrix = matrix if sparse.issparse(matrix) else checks.unmasked(matrix, 0, "matrix")
    if matrix.shape != (n_nodes, n_nodes):
        raise ValueError(
            f"matrix has shape {matrix.shape}; expected {(n_nodes, n_nodes)}, a row for each node"
        )
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"matrix must hold real numbers, but its dtype is {matrix.dtype}")
    entries = sparse.coo_array(sparse.csr_array(matrix.astype(np.float64)))  # adds up repeated entries
    present = (entries.row != entries.col) & (entries.data != 0)
    rows = entries.row[present]
    columns = entries.col[present]
    weights = entries.data[present]
    if (bad := ~(weights > -np.inf)).any():
        at = [int(rows[bad][0]), int(columns[bad][0])]
        raise ValueError(f"matrix holds {weights[bad][0]} at {at}; a weight is a number or +inf")
    if not len(weights):
        return np.empty((0, 2), int), weights
    mirrored = sparse.csr_array((weights, (rows, columns)), shape=matrix.shape)[columns, rows]
    kept = (rows < columns) | (mirrored == 0)
    means = np.where(mirrored == 0, weights, weights / 2 + mirrored / 2)
    return np.column_stack([rows, columns])[kept], means[kept]

"""Write marginal probabilities as .npy or as a UAI solution."""

from pathlib import Path

import numpy as np

from sgga_core.driver.marginals import Marginals
from sgga_core.formats import atomic


def check_target(path: Path) -> None:
    """Fail now, rather than after a long run."""
    if path.suffix.lower() not in (".npy", ".mar"):
        raise ValueError(f"cannot write marginals to {path}: the name must end in .npy or .MAR")
    atomic.check_target(path)


def write(found: Marginals, n_labels: np.ndarray, path: Path, transpose: bool = False) -> None:
    """A .MAR file lists each node's label count and probabilities, and is never transposed."""
    check_target(path)
    with atomic.replacing(path) as temporary, temporary.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, np.moveaxis(found.probabilities.T, 0, -1) if transpose else found.probabilities)
            return
        file.write(f"MAR\n{len(n_labels)}".encode())
        for row in np.split(found.flat, np.cumsum(n_labels)[:-1]):
            file.write(f" {len(row)} {' '.join(map(repr, row.tolist()))}".encode())
        file.write(b"\n")

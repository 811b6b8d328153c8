"""Named instances: `load("venus").mrf`."""

from sgga_core.datasets import benchmarks
from sgga_core.datasets.dataset import Dataset
from sgga_core.datasets.files import MissingDataError

__all__ = ["NAMES", "Dataset", "MissingDataError", "load"]

_BENCHMARKS = {
    "venus": benchmarks.venus,
    "tsukuba": benchmarks.tsukuba,
    "penguin": benchmarks.penguin,
    "ring": benchmarks.ring,
    "snail": benchmarks.snail,
}
NAMES = tuple(_BENCHMARKS)


def load(name: str) -> Dataset:
    """One of NAMES. Raises MissingDataError if its files are neither at hand nor to be downloaded."""
    if name not in NAMES:
        raise ValueError(f"unknown dataset {name!r}; choose from {', '.join(NAMES)}")
    return _BENCHMARKS[name]()

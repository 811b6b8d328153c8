"""Named instances: `load("venus").mrf`."""

from sgga_core.datasets import benchmarks
from sgga_core.datasets.dataset import Dataset
from sgga_core.datasets.drawings import DRAWING_SETS, DRAWINGS, blurred
from sgga_core.datasets.files import MissingDataError

__all__ = ["DRAWINGS", "DRAWING_SETS", "NAMES", "Dataset", "MissingDataError", "blurred", "load"]

_BENCHMARKS = {
    "venus": benchmarks.venus,
    "tsukuba": benchmarks.tsukuba,
    "penguin": benchmarks.penguin,
    "ring": benchmarks.ring,
    "snail": benchmarks.snail,
    "clownfish": benchmarks.clownfish,
}
NAMES = (*_BENCHMARKS, *DRAWINGS)


def load(name: str) -> Dataset:
    """One of NAMES. Raises MissingDataError if its files are neither at hand nor to be downloaded."""
    if name not in NAMES:
        raise ValueError(f"unknown dataset {name!r}; choose from {', '.join(NAMES)}")
    return _BENCHMARKS[name]() if name in _BENCHMARKS else blurred(name)

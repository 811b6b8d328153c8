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
    """A benchmark or a drawing, by its name. A benchmark's files may be downloaded at its first use.

    Parameters
    ----------
    name : str
        One of NAMES, such as "venus", "tsukuba", "penguin", "ring" or "white_rook".

    Returns
    -------
    Dataset

    Raises
    ------
    MissingDataError
        If its files are neither at hand nor to be downloaded.

    Examples
    --------
    >>> import sgga_core as sg
    >>> ring = sg.datasets.load("ring")  # generated, so it needs no file
    >>> ring.mrf.shape, ring.mrf.max_labels
    ((120, 120), 4)
    """
    if name not in NAMES:
        raise ValueError(f"unknown dataset {name!r}; choose from {', '.join(NAMES)}")
    return _BENCHMARKS[name]() if name in _BENCHMARKS else blurred(name)

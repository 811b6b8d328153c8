"""Model files: OpenGM's HDF5 (.h5, .hdf5) and UAI (.uai, .LG, each also with .gz, .bz2 or .xz)."""

import bz2
import gzip
import lzma
import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

import numpy as np

from sgga_core import limits
from sgga_core.formats import atomic, uai_read, uai_write
from sgga_core.formats.arrays import ENTRIES
from sgga_core.model.mrf import MRF

_ENTRIES_OF = {".h5": "costs", ".hdf5": "costs", ".uai": "probabilities", ".lg": "log-probabilities"}
_PACKERS: dict[str, Callable[..., TextIO]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def load(
    path: str | os.PathLike[str],
    *,
    group: str | None = None,
    entries: str | None = None,
    transpose: bool = False,
) -> MRF:
    """The model in a file. A grid gets the shape (H, W).

    group: which model, if an HDF5 file holds several.
    entries: "costs", "probabilities" or "log-probabilities", if not what the extension implies.
    transpose: renumber a grid that the file numbers column by column, so that its picture is upright.
    """
    path = Path(path)
    usual, opener = _format_of(path)
    if entries not in (None, *ENTRIES):
        raise ValueError(f"entries must be one of {', '.join(ENTRIES)}, not {entries!r}")
    try:
        if opener is None:
            from sgga_core.formats import opengm_read  # h5py is slow to import

            mrf = opengm_read.read(path, group, entries or usual)
        else:
            with opener(path, "rt", encoding="utf-8-sig") as file:
                mrf = uai_read.read(file, entries or usual)
        return _transposed(mrf) if transpose else mrf
    except UnicodeDecodeError:
        raise ValueError(f"{path}: not UTF-8 text; save it as UTF-8, or name it for what it holds") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        if getattr(error, "errno", None):  # the system's complaint, not an unpacker's
            raise
        raise ValueError(f"{path}: truncated or damaged {path.suffix} file: {error}") from None


def save(mrf: MRF, path: str | os.PathLike[str], *, group: str = "gm") -> None:
    """Write a file that keeps every labeling's energy and the grid's shape, or raise ValueError.

    An existing file is replaced as a whole, and only once the new one is complete.
    """
    if not isinstance(mrf, MRF):
        raise ValueError(f"expected an MRF and then a path, not {type(mrf).__name__} first")
    path = Path(path)
    entries, opener = _format_of(path)
    try:
        limits.check_unary(mrf.n_nodes, mrf.max_labels)
        limits.check(mrf.n_nodes + mrf.n_edges + 1, limits.FACTORS, "factors")
        with atomic.replacing(path) as temporary:
            if opener is None:
                from sgga_core.formats import opengm_write

                opengm_write.write(mrf, temporary, group)
            else:
                with opener(temporary, "wt", encoding="ascii", newline="\n") as file:
                    uai_write.write(mrf, file, logarithms=entries == "log-probabilities")
    except ValueError as error:
        raise ValueError(f"cannot write {path}: {error}") from None


def _format_of(path: Path) -> tuple[str, Callable[..., TextIO] | None]:
    """What the file's numbers mean, and how to open it if it is text."""
    packer = _PACKERS.get(path.suffix.lower())
    entries = _ENTRIES_OF.get((Path(path.stem) if packer else path).suffix.lower())
    if entries is None or (packer and entries == "costs"):
        raise ValueError(
            f"{path}: unknown extension; expected .h5, .hdf5, .uai or .LG (the last two also .gz, .bz2, .xz)"
        )
    return entries, None if entries == "costs" else packer or open


def _transposed(mrf: MRF) -> MRF:
    if len(mrf.shape) != 2:
        raise ValueError("the model is not a grid, so it cannot be transposed")
    old = np.arange(mrf.n_nodes).reshape(mrf.shape).T.ravel()
    ragged = mrf.n_labels.min() < mrf.max_labels
    return MRF(
        [mrf.unary[node, : mrf.n_labels[node]] for node in old] if ragged else mrf.unary[old],
        np.argsort(old)[mrf.edges],
        mrf.tables,
        mrf.weights,
        table_index=mrf.table_index,
        constant=mrf.constant,
        shape=mrf.shape[::-1],
    )

"""Model files: OpenGM's HDF5 (.h5, .hdf5) and UAI (.uai, .LG, each also with .gz, .bz2 or .xz)."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np

from sgga_core import limits
from sgga_core.formats import atomic, joint_factors, text, uai_evidence, uai_read, uai_write
from sgga_core.formats.arrays import ENTRIES
from sgga_core.formats.assembly import check_label_counts
from sgga_core.formats.uai_dialects import DIALECTS
from sgga_core.model.factor_graph import FactorGraph
from sgga_core.model.mrf import MRF

_ENTRIES_OF = {".h5": "costs", ".hdf5": "costs", ".uai": "probabilities", ".lg": "log-probabilities"}


def load(
    path: str | os.PathLike[str],
    *,
    group: str | None = None,
    entries: str | None = None,
    transpose: bool = False,
    evidence: bool | str | os.PathLike[str] = True,
    dialect: str | None = None,
) -> MRF | Any:  # with FactorGraph for Any, a type checker would refuse `load(pairwise_file).edges`
    """Read a model from an OpenGM or a UAI file.

    Parameters
    ----------
    path : str or path
        Its extension names the format: .h5 or .hdf5 for OpenGM, and .uai or .LG for UAI. The last two
        may be followed by .gz, .bz2 or .xz.
    group : str, optional
        Which model, if an HDF5 file holds several.
    entries : str, optional
        "costs", "probabilities" or "log-probabilities", if not what the extension implies.
    transpose : bool
        Renumber a grid that the file numbers column by column, so that its picture is upright.
    evidence : bool or path
        A UAI evidence file, whose labels are fixed. True takes the one beside a UAI model, if any.
    dialect : str, optional
        "uai", "pgmpy" or "pyagrum": who ordered a UAI file's tables, if the file does not show it.

    Returns
    -------
    MRF or FactorGraph
        An MRF if the model is pairwise. A pairwise grid gets the shape (H, W), or (D, H, W).

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sg.save(sg.MRF.grid(np.ones((2, 3, 2)), sg.potts(2)), f"{folder}/grid.uai")
    ...     mrf = sg.load(f"{folder}/grid.uai")
    >>> mrf.shape, mrf.n_edges
    ((2, 3), 7)
    """
    path = Path(path)
    usual = _entries_of(path)
    if entries not in (None, *ENTRIES):
        raise ValueError(f"entries must be one of {', '.join(ENTRIES)}, not {entries!r}")
    if dialect not in (None, *DIALECTS):
        raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}")
    with text.naming(path):
        if usual == "costs":
            from sgga_core.formats import opengm_read  # h5py is slow to import

            model = opengm_read.read(path, group, entries or usual)
        else:
            with text.open_text(path) as file:
                model = uai_read.read(file, entries or usual, dialect)
    if source := evidence_file(path, evidence):
        model = model.fixed(uai_evidence.read(source, model))
    with text.naming(path):
        return _transposed(model) if transpose else model


def evidence_file(model: Path, evidence: bool | str | os.PathLike[str] = True) -> Path | None:
    """The evidence file that `load` uses."""
    if evidence is True:
        return None if _entries_of(model) == "costs" else uai_evidence.beside(model)
    return Path(evidence) if evidence else None


def save(mrf: MRF | FactorGraph, path: str | os.PathLike[str], *, group: str = "gm") -> None:
    """Write a file that keeps every labeling's energy and the model's shape, or raise ValueError.

    An existing file is replaced only once the new one is complete. An HDF5 file keeps its other groups.

    Parameters
    ----------
    mrf : MRF or FactorGraph
    path : str or path
        Its extension names the format, as in `load`. Prefer .h5 for pictures, since UAI repeats the
        table for every edge.
    group : str
        The model's name within an HDF5 file.

    Examples
    --------
    >>> import tempfile
    >>> import sgga_core as sg
    >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sg.save(chain, f"{folder}/chain.h5")
    ...     sg.load(f"{folder}/chain.h5").energy([0, 1, 0])
    2.0
    """
    if not isinstance(mrf, MRF | FactorGraph):
        raise ValueError(f"expected an MRF or a FactorGraph and then a path, not {type(mrf).__name__} first")
    path = Path(path)
    entries = _entries_of(path)
    try:
        _check_loads_back(mrf, path)
        with atomic.replacing(path) as temporary:
            if entries == "costs":
                temporary.write_bytes(_as_hdf5(mrf, path, group))
            else:
                with text.writing(temporary, path) as file:
                    uai_write.write(mrf, file, logarithms=entries == "log-probabilities")
    except ValueError as error:
        raise ValueError(f"cannot write {path}: {error}") from None


def _check_loads_back(model: MRF | FactorGraph, path: Path) -> None:
    check_label_counts(model.n_labels)
    limits.check(model.n_nodes + joint_factors.count(model) + 1, limits.FACTORS, "factors")
    if isinstance(model, FactorGraph):
        limits.check(np.diff(model.first_slot).max(initial=0), limits.ORDER, "variables of one factor")
    if (stale := evidence_file(path)) and not uai_evidence.changes_nothing(stale, model):
        raise ValueError(f"loading it would apply the evidence in {stale}; move that, or choose another name")


def _as_hdf5(model: MRF | FactorGraph, path: Path, group: str) -> memoryview:
    """The file at `path`, with the model in this group."""
    from sgga_core.formats import hdf5_groups, opengm_write  # h5py is slow to import

    content = io.BytesIO()  # HDF5 crashes the process if a write of its own fails
    opengm_write.write(model, content, group)
    hdf5_groups.carry_over(path, content, group)
    return content.getbuffer()


def _entries_of(path: Path) -> str:
    """What the file's numbers mean. Only HDF5 holds costs."""
    plain = text.unpacked_name(path)
    entries = _ENTRIES_OF.get(plain.suffix.lower())
    if entries is None or (plain != path and entries == "costs"):
        raise ValueError(
            f"{path}: unknown extension; expected .h5, .hdf5, .uai or .LG (the last two also .gz, .bz2, .xz)"
        )
    return entries


def _transposed(model: MRF | FactorGraph) -> MRF:
    """The same grid with its axes reversed, and its nodes numbered anew."""
    if not isinstance(model, MRF) or len(model.shape) == 1:
        raise ValueError("the model is not a grid of pairwise factors, so it cannot be transposed")
    old_number = np.arange(model.n_nodes).reshape(model.shape).T.ravel()
    new_number = np.argsort(old_number)
    if model.has_one_label_count:
        unary: np.ndarray | list[np.ndarray] = model.unary[old_number]
    else:
        unary = [model.costs[model.first_cost[node] : model.first_cost[node + 1]] for node in old_number]
    return MRF(
        unary,
        new_number[model.edges],
        model.tables,
        model.weights,
        table_index=model.table_index,
        constant=model.constant,
        shape=model.shape[::-1],
    )

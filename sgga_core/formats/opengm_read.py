"""Read OpenGM's HDF5 format."""

from functools import partial
from pathlib import Path

import h5py
import numpy as np

from sgga_core import checks, limits
from sgga_core.formats.arrays import padded, records, unpadded
from sgga_core.formats.assembly import Assembly, assembly_for, check_label_counts
from sgga_core.formats.opengm_functions import SUPPORTED, UNSUPPORTED, Functions, parse
from sgga_core.model.factor_graph import FactorGraph
from sgga_core.model.mrf import MRF

MAX_HEADER = 1024


def read(path: Path, group: str | None, entries: str) -> MRF | FactorGraph:
    path.open("rb").close()  # a plain error for a missing file; h5py's runs over several lines
    if not h5py.is_hdf5(path):
        raise ValueError("not an HDF5 file")
    try:
        with h5py.File(path, "r", locking=False) as file:
            return _read_model(_find_model(file, group), entries)
    except (OSError, KeyError, RuntimeError, TypeError) as error:  # h5py raises each of these
        raise ValueError(f"truncated or damaged HDF5 file: {error}") from error


def _find_model(file: h5py.File, name: str | None) -> h5py.Group:
    paths = [""]
    file.visit(paths.append)
    models = [path for path in paths if f"{path}/header" in file and f"{path}/numbers-of-states" in file]
    if not models:
        raise ValueError("no OpenGM model: no group holds both 'header' and 'numbers-of-states'")
    if name is None and len(models) > 1:
        raise ValueError(f"it holds several models; choose a group from {models}")
    if name is not None and name.strip("/") not in models:
        raise ValueError(f"no model in the group {name!r}; choose from {models}")
    return file["/" + (models[0] if name is None else name.strip("/"))]


def _dataset(model: h5py.Group, name: str, kinds: str = "iu") -> h5py.Dataset:
    """The dataset, unread: a small file can declare one of any length."""
    dataset = model.get(name)
    if not isinstance(dataset, h5py.Dataset):
        raise ValueError(f"the dataset {name} is missing")
    if dataset.ndim != 1 or dataset.dtype.kind not in kinds:
        expected = "numbers" if "f" in kinds else "integers"
        raise ValueError(f"{name} is {dataset.dtype} of shape {dataset.shape}; expected a list of {expected}")
    return dataset


def _integers(model: h5py.Group, name: str, limit: int) -> np.ndarray:
    dataset = _dataset(model, name)
    limits.check(dataset.size, limit, f"entries in {name}")
    numbers = dataset[:].astype(np.int64)
    if numbers.min(initial=0) < 0:
        raise ValueError(f"{name} holds {dataset[numbers.argmin()]}, which is out of range")
    return numbers


def _values(model: h5py.Group, name: str, length: int) -> np.ndarray:
    limits.check(length, limits.COSTS, "values")
    dataset = _dataset(model, name, "iuf")
    if dataset.size != length:
        raise ValueError(f"values holds {dataset.size:,} numbers, but its functions need {length:,}")
    values = dataset[:].astype(np.float64, copy=False)
    if np.isnan(values.min(initial=0)):
        raise ValueError(f"values holds NaN at {checks.position(np.isnan(values))}")
    return values


def _read_header(model: h5py.Group) -> tuple[int, int, list[list[int]]]:
    """The numbers of variables and of factors, and each slot's function type and count."""
    header = _integers(model, "header", MAX_HEADER).tolist()
    if header[:2] != [2, 0]:
        raise ValueError(f"the header gives the version {header[:2]}; only [2, 0] is known")
    if len(header) < 5 or len(header) - 2 * header[4] not in (5, 6):  # old files lack the value type
        raise ValueError(f"the header's length, {len(header)}, does not fit its number of function types")
    limits.check(header[2], limits.NODES, "nodes")
    limits.check(header[3], limits.FACTORS, "factors")
    slots = [header[5 + 2 * slot : 7 + 2 * slot] for slot in range(header[4])]
    for kind, count in slots:
        limits.check(count, limits.FACTORS, "functions")
        if count and kind not in SUPPORTED:
            raise ValueError(f"function type {kind} ({UNSUPPORTED.get(kind, 'unknown')}) is not supported")
    return header[2], header[3], slots


def _read_functions(model: h5py.Group, kind: int, count: int) -> Functions:
    name = f"function-id-{kind}"
    try:
        indices = _integers(model, f"{name}/indices", limits.COSTS)
        return parse(kind, count, indices, partial(_values, model, f"{name}/values"))
    except ValueError as error:
        raise ValueError(f"{name} ({SUPPORTED[kind]}): {error}") from None


def _read_model(model: h5py.Group, entries: str) -> MRF | FactorGraph:
    n_nodes, n_factors, slots = _read_header(model)
    n_labels = _integers(model, "numbers-of-states", limits.NODES)
    if len(n_labels) != n_nodes:
        raise ValueError(f"the header declares {n_nodes:,} variables, numbers-of-states {len(n_labels):,}")
    check_label_counts(n_labels)

    scopes, function, slot = _read_factors(model, n_factors, [count for _, count in slots])
    assembly = assembly_for(n_labels, scopes)
    for used in np.flatnonzero(np.bincount(slot)):
        functions = _read_functions(model, *slots[used])
        factors = np.flatnonzero(slot == used)
        _check_shapes(assembly, factors, functions.shapes[function[factors]])
        functions.add_to(assembly, factors, function[factors], entries)

    shape = model.attrs.get("sgga-shape")
    return assembly.finish(None if shape is None else np.ravel(shape).tolist())


def _read_factors(
    model: h5py.Group, n_factors: int, n_functions: list[int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each factor's padded scope, the number of its function, and the header's slot for that type."""
    numbers = np.empty(0, np.int64)
    if n_factors or "factors" in model:
        numbers = _integers(model, "factors", 5 * limits.FACTORS)  # a pairwise factor takes five numbers
    start, scopes, end = records(numbers, n_factors, 2, "factor")
    if end != len(numbers):
        raise ValueError(f"factors holds more than the {n_factors:,} that the header declares")
    function = numbers[start]
    slot = numbers[start + 1]
    available = np.array([*n_functions, 0]).take(slot, mode="clip")  # a slot past the last has none
    if (bad := function >= available).any():
        raise ValueError(
            f"factor {bad.argmax()} uses function {function[bad][0]} of type slot {slot[bad][0]}, "
            "which is out of range"
        )
    return scopes, function, slot


def _check_shapes(assembly: Assembly, factors: np.ndarray, given: np.ndarray) -> None:
    """given: the padded shapes of these factors' functions."""
    needed = assembly.shapes[factors]
    width = max(given.shape[1], needed.shape[1])
    if (bad := (padded(given, width) != padded(needed, width)).any(axis=1)).any():
        first = bad.argmax()
        raise ValueError(
            f"factor {factors[first]} has a function of shape {list(unpadded(given[first]))}, "
            f"but its variables have {list(unpadded(needed[first]))} labels"
        )

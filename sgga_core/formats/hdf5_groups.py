"""Keep whatever else an HDF5 file holds when one model in it is replaced."""

from pathlib import Path
from typing import BinaryIO

import h5py


def carry_over(old: Path, new: BinaryIO, group: str) -> None:
    """Copy into `new` everything of `old` that lies outside the group."""
    if old.is_file() and h5py.is_hdf5(old):
        with h5py.File(old, "r", locking=False) as source, h5py.File(new, "r+") as target:
            _copy(source, target, target[group].name)


def _copy(source: h5py.Group, target: h5py.Group, replaced: str) -> None:
    if target.name == replaced:
        return
    target.attrs.update(source.attrs)
    for name in source:
        link = source.get(name, getlink=True)
        if not isinstance(link, h5py.HardLink):
            if name not in target:
                target[name] = link
        elif name not in target:
            source.copy(name, target)
        elif isinstance(source[name], h5py.Group):
            _copy(source[name], target[name], replaced)
        else:
            raise ValueError(f"it holds a dataset {source[name].name}; choose another group")

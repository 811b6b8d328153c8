"""The instance that a notebook runs on: the benchmark, its stand-in, or a small part of either."""

import hashlib
from dataclasses import replace

import numpy as np

from sgga_core import datasets
from sgga_core.datasets import Dataset
from sgga_core.lab.output import Output
from sgga_core.lab.standins import STAND_INS
from sgga_core.model.mrf import MRF


def load(name: str, out: Output) -> Dataset:
    """The benchmark, or with a note its stand-in."""
    try:
        return datasets.load(name)
    except datasets.MissingDataError as error:
        stand_in = STAND_INS[name]()
        print(error)
        out.note(
            f"{name} is not at hand, so the stand-in {stand_in.name} took its place. "
            "Its results have their own file names and judge no claim. data/README.md lists the real files."
        )
        return stand_in


def crop(whole: Dataset, size: int) -> Dataset:
    """The central size x size pixels, with the edges among them. Its name says that it is a part."""
    window = [slice(max(0, (side - size) // 2), (side + size) // 2) for side in whole.mrf.shape]
    return replace(part(whole, *window), name=f"{whole.name}_crop", title=f"{whole.title} (crop)")


def part(whole: Dataset, *window: slice) -> Dataset:
    mrf = whole.mrf
    nodes = np.arange(mrf.n_nodes).reshape(mrf.shape)[window]
    renumbered = np.full(mrf.n_nodes, -1)
    renumbered[nodes.ravel()] = np.arange(nodes.size)
    edges = renumbered[mrf.edges]
    inside = (edges >= 0).all(axis=1)
    inner = MRF(
        mrf.unary[nodes.ravel()],
        edges[inside],
        [mrf.tables[t] for t in range(len(mrf.tables))],
        mrf.weights[inside],
        table_index=mrf.table_index[inside],
        shape=nodes.shape,
    )
    return replace(
        whole,
        mrf=inner,
        start=whole.start[window],
        images={name: image[window] for name, image in whole.images.items()},
        truth=None if whole.truth is None else whole.truth[window],
        best_known=None,
        lower_bound=None,
    )


def coupled(data: Dataset, factor: float) -> Dataset:
    """The same instance with every edge so many times as strong."""
    name = f"{data.name} × {factor:g}"
    if factor == 1:
        return replace(data, name=name)
    mrf = data.mrf.with_costs(data.mrf.costs, factor * data.mrf.weights, data.mrf.tables.values)
    return replace(data, name=name, mrf=mrf, best_known=None, lower_bound=None)


def bright_part_of_hole(data: Dataset) -> np.ndarray:
    """The unknown pixels that are, in truth, nearer to the brightest of them than to their median."""
    assert data.truth is not None
    hole = data.images["mask"] == 0
    return hole & (data.truth >= (data.truth[hole].max() + np.median(data.truth[hole])) / 2)


def checksum(data: Dataset) -> str:
    """The first 12 digits of the SHA-256 of the model's costs, in float32 so that rounding seldom shows."""
    mrf, digest = data.mrf, hashlib.sha256()
    for array in (mrf.costs, mrf.weights, mrf.tables.values):
        digest.update(array.astype("<f4").tobytes())
    return digest.hexdigest()[:12]


def describe(*instances: Dataset) -> str:
    return "; ".join(
        f"{data.title}, {' × '.join(map(str, data.mrf.shape))} pixels, "
        f"{data.mrf.max_labels} labels: {data.credit}"
        for data in instances
    )

"""How late a call returns under a time limit, on models whose single steps are long."""

import copy
from collections.abc import Iterator

import numpy as np
from measure import print_table, timed
from scipy import ndimage, spatial
from skimage import data

import sgga_core as sg
from sgga_core.solving import METHODS


def cases() -> Iterator[tuple[str, sg.MRF, float]]:
    rng, n, kernel = np.random.default_rng(0), 3764, sg.problems.gaussian_kernel(7, 1.5)
    points = rng.random((n, 2))
    edges = np.c_[np.arange(n).repeat(3), spatial.KDTree(points).query(points, 4)[1][:, 1:].ravel()]
    weights = rng.normal(0.3, 1, len(edges))
    yield (
        "Potts of both signs, 3,764 nodes and labels",
        sg.MRF(np.zeros((n, n)), edges, sg.potts(n), weights),
        5,
    )
    blurred = ndimage.convolve(data.camera()[100:132, 200:232].astype(float), kernel)
    yield "deconvolution, 32 × 32, 256 levels", sg.problems.deconvolution(blurred, kernel, range(256), 4), 1
    yield "300 × 400 × 256, dense table", sg.MRF.grid(rng.random((300, 400, 256)), rng.random((256, 256))), 1
    yield "1000 × 1000 × 2", sg.MRF.grid(rng.random((1000, 1000, 2)), sg.potts(2, 0.5)), 1


def deadlines() -> None:
    def row(name: str, mrf: sg.MRF, limit: float) -> list[str]:
        def late(method: str, limit: float) -> float:
            return timed(lambda: sg.solve(copy.copy(mrf), method, time_limit=limit, progress=False), 1)[1]

        seconds = {method: late(method, limit) for method in METHODS}
        # A call that is late may have had to compile, which does not count.
        seconds = {
            method: late(method, limit) if first > limit + 0.2 else first for method, first in seconds.items()
        }
        slowest = max(seconds, key=seconds.__getitem__)
        return [name, f"{limit:g}", f"{seconds['auto']:.2f}", f"{seconds[slowest]:.2f} ({slowest})"]

    header = ["model", "`time_limit`", "default, s", "the slowest method, s"]
    print_table("Deadlines", header, (row(*case) for case in cases()))

"""The benchmark instances.

Where the best known energy equals the bound, `solve(mrf, "exact")` proves it. Penguin's bound is from a long
run of TRW-S, with float32 messages, and so approximate.
"""

import numpy as np

from sgga_core import formats, problems
from sgga_core.datasets import files
from sgga_core.datasets.dataset import Dataset
from sgga_core.formats.pictures import read_image
from sgga_core.model.mrf import MRF
from sgga_core.model.potentials import potts

MIDDLEBURY = "Middlebury MRF benchmark (Szeliski et al. 2008)"
STEREO = f"Scharstein and Szeliski 2002; {MIDDLEBURY}"
OPENGM = "OpenGM2 benchmark (Kappes et al. 2015)"


def _stereo_images(name: str) -> list[np.ndarray]:
    paths = files.fetch(f"{name}-imL.png", f"{name}-imR.png", f"{name}-truedispL.png")
    return [read_image(path) for path in paths]


def venus() -> Dataset:
    left, right, disparity = _stereo_images("venus")
    mrf = problems.stereo(left, right, 20, cost="birchfield-tomasi")
    return Dataset(
        "venus",
        "Venus",
        mrf,
        mrf.cheapest_labels(),
        {"left": left, "right": right},
        truth=disparity / 8,
        tolerance=1,
        best_known=3_048_043,
        lower_bound=3_048_043,
        credit=STEREO,
    )


def tsukuba() -> Dataset:
    left, right, disparity = _stereo_images("tsukuba")
    mrf = problems.stereo(left, right, 16, power=1, data_cap=765, smoothness=20, truncation=2, flat_weight=2)
    return Dataset(
        "tsukuba",
        "Tsukuba",
        mrf,
        mrf.cheapest_labels(),
        {"left": left, "right": right},
        truth=np.where(disparity > 0, disparity / 16, np.nan),
        tolerance=1,
        best_known=369_218,
        lower_bound=369_218,
        credit=STEREO,
    )


def penguin() -> Dataset:
    paths = files.fetch("penguin-input.png", "penguin-mask.png", "penguin-original.png")
    observed, mask, original = (read_image(path) for path in paths)
    return Dataset(
        "penguin",
        "Penguin",
        problems.restoration(observed, mask, smoothness=25, truncation=200),
        observed.astype(np.int32),
        {"observed": observed, "mask": mask, "original": original},
        truth=original.astype(float),
        tolerance=10,
        best_known=15_346_511,
        lower_bound=15_344_431,
        credit=MIDDLEBURY,
    )


def ring() -> Dataset:
    """The benchmark's triplepoint4-plain-ring, generated: three coloured arcs are to meet inside a hole."""
    y, x = np.mgrid[:120, :120] - 59.5
    radius = np.hypot(x, y)
    arc = (np.degrees(np.arctan2(-x, y)) % 360 // 120).astype(int)
    hole = radius < 29.75
    outside = radius > 53.55
    unary = np.array([[0, 1, 1, 100], [1, 0, 1, 100], [1, 1, 0, 100]])[arc]
    unary[outside] = (100, 100, 100, 0)
    unary[hole] = 0
    mrf = MRF.grid(unary, potts(4, np.pi / 4))
    colours = np.array([[213, 94, 0], [0, 158, 115], [0, 114, 178], [255, 255, 255]], np.uint8)
    observed = colours[mrf.cheapest_labels()]
    observed[hole] = 128
    return Dataset(
        "ring",
        "Ring",
        mrf,
        mrf.cheapest_labels(),
        {"observed": observed, "mask": np.where(hole, 0, 255).astype(np.uint8)},
        colours=colours,
        best_known=484.590667,
        lower_bound=484.590667,
        credit=OPENGM,
    )


def snail() -> Dataset:
    (path,) = files.fetch("snail-uFactors.csv")
    mrf = MRF.grid(np.loadtxt(path).reshape(320, 240, 3).transpose(1, 0, 2), potts(3, 0.019635))
    return Dataset(
        "snail",
        "Snail",
        mrf,
        mrf.cheapest_labels(),
        best_known=13_104.902186,
        lower_bound=13_104.902186,
        credit=OPENGM,
    )


def clownfish() -> Dataset:
    """The thesis's segmentation instance. We know no address or checksum for it: the user supplies it."""
    name = "clownfish-small.h5"
    copies = files.copies(name)
    if not copies:
        source = f"{name}, the 4-connected one, from color-seg-n.zip of the {OPENGM}"
        raise files.missing(f"{name} is not at hand", [source])
    path = copies[0]
    mrf = formats.load(path)
    if mrf.shape == (360, 240):  # numbered column by column, like the benchmark's other grids
        mrf = formats.load(path, transpose=True)
    if (*mrf.shape, mrf.max_labels) != (240, 360, 12) or mrf.n_edges != 240 * 359 + 239 * 360:
        raise ValueError(f"{path} holds {mrf}; the clownfish is a 4-connected 240 x 360 grid with 12 labels")
    return Dataset("clownfish", "Clownfish", mrf, mrf.cheapest_labels(), credit=OPENGM)

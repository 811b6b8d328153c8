"""Our own three-level drawings, blurred and made noisy as in the thesis's deconvolution experiments."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import scipy  # its subpackages load at first use

from sgga_core import checks, problems, resources
from sgga_core.datasets.dataset import Dataset
from sgga_core.formats.pictures import read_image

_PIECES = ("king", "queen", "rook", "bishop", "knight", "pawn")
DRAWING_SETS = {
    "characters": ("snowman", "cat", "mouse", "cow", "monkey"),
    "white chessmen": tuple(f"white_{piece}" for piece in _PIECES),
    "black chessmen": tuple(f"black_{piece}" for piece in _PIECES),
}
DRAWINGS = tuple(name for names in DRAWING_SETS.values() for name in names)
LEVELS = (0, 128, 255)
THESIS_SIGMAS: dict[float, float] = {10: 3, 100: 7}  # noise: sigma of the 3 x 3 blur


def blurred(
    name: str,
    *,
    noise: float = 10,
    sigma: float | None = None,
    smoothness: float | None = None,
    size: int | None = None,
    seed: int = 0,
    split: str = "difference",
) -> Dataset:
    """A drawing, blurred and with noise, as a deconvolution problem.

    Parameters
    ----------
    name : str
        One of DRAWINGS.
    noise : float
        Its standard deviation in grey levels. The thesis's settings are 10 and 100.
    sigma : float, optional
        Of the 3 x 3 Gaussian blur; by default the thesis's, 7 at noise 100 and otherwise 3.
    smoothness : float, optional
        By default the variance of the noise.
    size : int, optional
        Pixels a side; by default the file's 224.
    seed : int
        For the noise.
    split : str
        As in `problems.deconvolution`. It changes neither the picture, nor the start, nor any energy.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import sgga_core as sg
    >>> data = sg.datasets.blurred("white_rook", noise=100, size=16)
    >>> data.mrf.shape, data.error(data.truth.astype(int))
    ((16, 16), 0.0)
    """
    if name not in DRAWINGS:
        raise ValueError(f"unknown drawing {name!r}; choose from {', '.join(DRAWINGS)}")
    original = read_image(resources.DATA / "deconvolution" / f"{name}.png")
    if size is not None:
        picks = ((np.arange(checks.count(size, "size")) + 0.5) * len(original) / size).astype(int)
        original = original[np.ix_(picks, picks)]
    data = degraded(name, original, noise=noise, sigma=sigma, smoothness=smoothness, seed=seed, split=split)
    return replace(data, credit="drawn from the glyphs of DejaVu Sans")


def degraded(
    name: str,
    original: np.ndarray,
    levels: Sequence[int] = LEVELS,
    *,
    noise: float = 10,
    sigma: float | None = None,
    smoothness: float | None = None,
    seed: int = 0,
    split: str = "difference",
) -> Dataset:
    """What `blurred` does, for any grey picture that holds only the sorted `levels`."""
    noise = checks.number(noise, "noise")
    kernel = problems.gaussian_kernel(3, THESIS_SIGMAS.get(noise, 3) if sigma is None else sigma)
    rng = np.random.default_rng([checks.count(seed, "seed", least=0), zlib.crc32(name.encode())])
    # Not clipped: the squared data term is the likelihood of Gaussian noise only as it stands.
    observed = rng.normal(scipy.ndimage.convolve(original.astype(float), kernel, mode="reflect"), noise)
    smoothness = noise**2 if smoothness is None else smoothness
    build = partial(problems.deconvolution, observed, kernel, levels, smoothness)
    mrf = build(split=split)
    # The product form's unaries alone would paint almost every pixel white.
    start = (mrf if split == "difference" else build()).cheapest_labels()
    title = name.replace("_", " ").capitalize()
    return Dataset(
        name if noise == 10 else f"{name}_noise_{noise:g}",
        title if noise == 10 else f"{title}, noise {noise:g}",
        mrf,
        start,
        {"observed": observed, "original": original},
        truth=np.searchsorted(levels, original).astype(float),
        colours=np.array(levels, np.uint8),
    )

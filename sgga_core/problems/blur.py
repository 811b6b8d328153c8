"""Deconvolution: recover a picture of a few grey levels from a blurred, noisy copy (eq. 5.4)."""

import numpy as np
import scipy  # its subpackages load at first use
from numpy.typing import ArrayLike

from sgga_core import checks, limits
from sgga_core.formats.pictures import Picture, as_grey, known_pixels
from sgga_core.model.lattice import NEIGHBOURHOODS, grid_edges
from sgga_core.model.mrf import MRF
from sgga_core.model.potentials import potts

SPLITS = ("difference", "product")
UNIT_MISMATCH = 100  # the ratio of two peaks that is taken for a slip between whites of 1, 255 and 65535


def gaussian_kernel(size: int = 3, sigma: float = 3) -> np.ndarray:
    """A size x size Gaussian that sums to 1."""
    offsets = np.arange(checks.count(size, "size")) - (size - 1) / 2
    excess = offsets**2 - (offsets**2).min()
    profile = np.exp(-excess / (2 * checks.number(sigma, "sigma", low=1e-6) ** 2))
    return np.outer(profile, profile) / profile.sum() ** 2


def deconvolution(
    observed: Picture, kernel: ArrayLike, levels: ArrayLike, smoothness: float, *, split: str = "difference"
) -> MRF:
    """E(x) = |observed - H levels[x]|^2 + smoothness * (the number of unequal 4-neighbours).

    H is `scipy.ndimage.convolve(..., kernel, mode="reflect")`, for any non-negative kernel. `levels` are in
    the units of `observed`, which is never rescaled.

    split: what an edge holds, with R = H'H. "product" is 2 R_ij v_i v_j, as eq. 5.6 prints it. "difference"
    is -R_ij (v_i - v_j)^2, and the squares join the unaries. Every labeling's energy is the same, but a
    dropped edge takes one of its pixels to be black under the first, and both to be equal under the second.
    """
    if split not in SPLITS:
        raise ValueError(f"split must be {' or '.join(map(repr, SPLITS))}, not {split!r}")
    y = as_grey(observed, "observed", rescale=False)
    taps, v = checked_blur(kernel, levels)
    check_units(y, taps, v)
    return deconvolution_of(y, known_pixels(observed, y.shape), taps, v, smoothness, split)


def deconvolution_of(
    y: np.ndarray,
    known: np.ndarray,
    taps: np.ndarray,
    v: np.ndarray,
    smoothness: float,
    split: str = "difference",
) -> MRF:
    """`deconvolution` for arrays that have been checked."""
    smoothness = checks.number(smoothness, "smoothness")
    limits.check_unary(y.size, len(v))
    limits.check(y.size * 2 * taps.size, limits.FACTORS, "edges (about twice pixels times kernel entries)")

    blur, y = _blur_matrix(y.shape, taps, known), y * known
    gram = blur.T @ blur
    if split == "product":
        squares, contrast = gram.diagonal(), 2 * np.outer(v, v)
    else:  # 2 v_i v_j = v_i^2 + v_j^2 - (v_i - v_j)^2
        squares, contrast = gram.sum(axis=1), -((v[:, None] - v) ** 2)
    unary = np.outer(squares, v**2) - 2 * np.outer(blur.T @ y.ravel(), v)

    # Distant pairs share one table. The 4-neighbours add the Potts term: one table for each value of R.
    near = np.concatenate([grid_edges(y.shape, step).reshape(-1, 2) for step in NEIGHBOURHOODS[4]])
    is_near = scipy.sparse.csr_array((np.ones(len(near)), near.T), shape=gram.shape)
    pairs = scipy.sparse.triu(gram, k=1, format="csr")
    far = (pairs - pairs * is_near).tocoo()
    couplings, which = np.unique(pairs[*near.T] if len(near) else [], return_inverse=True)
    limits.check(len(couplings) * contrast.size, limits.COSTS, "pairwise costs")
    return MRF(
        unary,
        np.concatenate([near, np.column_stack([far.row, far.col])]),
        [contrast, *(coupling * contrast + potts(len(v), smoothness) for coupling in couplings)],
        np.concatenate([np.ones(len(near)), far.data]),
        table_index=np.concatenate([which + 1, np.zeros(far.nnz, int)]),
        constant=float((y**2).sum()),
        shape=y.shape,
    )


def checked_blur(kernel: ArrayLike, levels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    taps, values = _finite(kernel, "kernel", ndim=2), _finite(levels, "levels", ndim=1)
    if taps.min() < 0 or not taps.any():
        raise ValueError("kernel must be non-negative, and not all 0")
    return taps, values


def check_units(observed: np.ndarray, taps: np.ndarray, levels: np.ndarray) -> None:
    levels = levels * taps.sum()
    seen, expected = np.abs(observed).max(), np.abs(levels).max()
    if 0 < UNIT_MISMATCH * min(seen, expected) < max(seen, expected):
        raise ValueError(
            f"observed runs from {observed.min():g} to {observed.max():g}, but the blurred levels from "
            f"{levels.min():g} to {levels.max():g}; give both in the same units. A file's white is 255"
        )


def _finite(values: ArrayLike, name: str, ndim: int) -> np.ndarray:
    array = checks.real_array(values, name)
    if array.ndim != ndim or array.size == 0:
        raise ValueError(f"{name} has shape {array.shape}; expected a {ndim}-D array that is not empty")
    if (bad := ~np.isfinite(array)).any():
        raise ValueError(f"{name} holds {array[bad][0]} at {checks.position(bad)}")
    return array


def _blur_matrix(shape: tuple[int, ...], kernel: np.ndarray, known: np.ndarray) -> "scipy.sparse.csr_array":
    """H: row p holds the weight of each pixel in blurred pixel p, or nothing if that is not known."""
    n = shape[0] * shape[1]
    margins = [((size - 1) // 2, size // 2) for size in kernel.shape]
    padded = np.pad(np.arange(n).reshape(shape), margins, mode="symmetric")
    flipped = kernel[::-1, ::-1]
    sources = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape)[:, :, flipped > 0]
    taps = flipped[flipped > 0]
    blur = scipy.sparse.csr_array(
        (np.outer(known, taps).ravel(), sources.ravel(), np.arange(n + 1) * len(taps)), shape=(n, n)
    )
    blur.sum_duplicates()
    blur.eliminate_zeros()
    return blur

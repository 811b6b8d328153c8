"""Deconvolution: recover a picture of a few grey levels from a blurred, noisy copy (eq. 5.4)."""

import os

import numpy as np
import scipy  # its subpackages load at first use
from numpy.typing import ArrayLike

from sgga_core import checks, limits
from sgga_core.formats.pictures import Picture, brightness, read_pixels
from sgga_core.model.lattice import NEIGHBOURHOODS, grid_edges
from sgga_core.model.mrf import MRF
from sgga_core.model.potentials import potts

SPLITS = ("difference", "product")
UNIT_MISMATCH = 100  # the ratio of two peaks that is taken for a slip between whites of 1, 255 and 65535


def gaussian_kernel(size: int = 3, sigma: float = 3) -> np.ndarray:
    """A Gaussian blur, for `deconvolution`.

    Parameters
    ----------
    size : int
        Pixels a side.
    sigma : float
        The standard deviation, in pixels.

    Returns
    -------
    array (size, size)
        It sums to 1.

    Examples
    --------
    >>> import sgga_core as sg
    >>> sg.problems.gaussian_kernel(3, sigma=1)[1].round(2).tolist()
    [0.12, 0.2, 0.12]
    """
    offsets = np.arange(checks.count(size, "size")) - (size - 1) / 2
    excess = offsets**2 - (offsets**2).min()
    profile = np.exp(-excess / (2 * checks.number(sigma, "sigma", low=1e-6) ** 2))
    return np.outer(profile, profile) / profile.sum() ** 2


def deconvolution(
    observed: Picture, kernel: ArrayLike, levels: ArrayLike, smoothness: float, *, split: str = "difference"
) -> MRF:
    """The model of a drawing with a few known grey levels, seen through a known blur H.

    E(x) = |observed - H levels[x]|^2 + smoothness * (the number of unequal 4-neighbours).

    Parameters
    ----------
    observed : path or array
        The blurred picture. It is never rescaled.
    kernel : array
        Any non-negative kernel. H is `scipy.ndimage.convolve(..., kernel, mode="reflect")`.
    levels : array (L,)
        The grey level of each label, in the units of `observed`.
    smoothness : float
    split : str
        What an edge holds, with R = H'H. "product" is 2 R_ij v_i v_j, as eq. 5.6 prints it. "difference" is
        -R_ij (v_i - v_j)^2, and the squares join the unaries. Every labeling's energy is the same, but a
        dropped edge takes one of its pixels to be black under the first, and both to be equal under the
        second.

    Returns
    -------
    MRF

    Examples
    --------
    >>> import sgga_core as sg
    >>> observed = [[0, 30, 60, 90], [0, 30, 60, 90]]
    >>> mrf = sg.problems.deconvolution(observed, [[1 / 3, 1 / 3, 1 / 3]], [0, 90], smoothness=5)
    >>> round(mrf.energy([[0, 0, 1, 1], [0, 0, 1, 1]]))  # it fits exactly, with two unequal pairs
    10
    """
    if split not in SPLITS:
        raise ValueError(f"split must be {' or '.join(map(repr, SPLITS))}, not {split!r}")
    grey, known = checked_observation(observed)
    kernel, levels = checked_blur(kernel, levels)
    check_units(grey, kernel, levels)
    return deconvolution_of(grey, known, kernel, levels, smoothness, split)


def deconvolution_of(
    observed: np.ndarray,
    known: np.ndarray,
    kernel: np.ndarray,
    levels: np.ndarray,
    smoothness: float,
    split: str = "difference",
) -> MRF:
    """`deconvolution` for arrays that have been checked.

    With y the observed picture and v the levels of a labeling, |y - Hv|^2 = y'y - 2 (H'y)'v + v'Rv.
    """
    smoothness = checks.number(smoothness, "smoothness")
    limits.check_unary(observed.size, len(levels))
    n_edges = observed.size * 2 * kernel.size
    limits.check(n_edges, limits.FACTORS, "edges (about twice pixels times kernel entries)")

    observed = observed * known
    blur = _blur_matrix(observed.shape, kernel, known)  # H
    gram = blur.T @ blur  # R
    if split == "product":
        squares = gram.diagonal()
        pair_table = 2 * np.outer(levels, levels)
    else:  # 2 v_i v_j = v_i^2 + v_j^2 - (v_i - v_j)^2
        squares = gram.sum(axis=1)
        pair_table = -((levels[:, None] - levels) ** 2)
    unary = np.outer(squares, levels**2) - 2 * np.outer(blur.T @ observed.ravel(), levels)

    # Distant pairs share one table. The 4-neighbours add the Potts term: one table for each value of R.
    near = np.concatenate([grid_edges(observed.shape, step).reshape(-1, 2) for step in NEIGHBOURHOODS[4]])
    is_near = scipy.sparse.csr_array((np.ones(len(near)), near.T), shape=gram.shape)
    pairs = scipy.sparse.triu(gram, k=1, format="csr")
    far = (pairs - pairs * is_near).tocoo()
    couplings, which = np.unique(pairs[*near.T] if len(near) else [], return_inverse=True)
    limits.check(len(couplings) * pair_table.size, limits.COSTS, "pairwise costs")
    near_tables = [coupling * pair_table + potts(len(levels), smoothness) for coupling in couplings]
    return MRF(
        unary,
        np.concatenate([near, np.column_stack([far.row, far.col])]),
        [pair_table, *near_tables],
        np.concatenate([np.ones(len(near)), far.data]),
        table_index=np.concatenate([which + 1, np.zeros(far.nnz, int)]),
        constant=float((observed**2).sum()),
        shape=observed.shape,
    )


def checked_observation(observed: Picture) -> tuple[np.ndarray, np.ndarray]:
    """The picture in grey, and which pixels are known. An array keeps its units, which the levels share."""
    pixels = read_pixels(observed, "observed")
    if isinstance(observed, str | os.PathLike):
        return brightness(pixels.levels), pixels.known
    return brightness(pixels.over_white(pixels.values, pixels.white or 255)), pixels.known


def checked_blur(kernel: ArrayLike, levels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    kernel = _finite(kernel, "kernel", ndim=2)
    levels = _finite(levels, "levels", ndim=1)
    if kernel.min() < 0 or not kernel.any():
        raise ValueError("kernel must be non-negative, and not all 0")
    return kernel, levels


def check_units(observed: np.ndarray, kernel: np.ndarray, levels: np.ndarray) -> None:
    levels = levels * kernel.sum()
    seen = np.abs(observed).max()
    expected = np.abs(levels).max()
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


def _blur_matrix(shape: tuple[int, ...], kernel: np.ndarray, known: np.ndarray) -> scipy.sparse.csr_array:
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

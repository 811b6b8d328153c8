"""Potts models whose labels are colours: segmentation and inpainting."""

import warnings

import numpy as np
import scipy  # its subpackages load at first use
from numpy.typing import ArrayLike

from sgga_core import checks, limits
from sgga_core.formats.pictures import Picture, check_black_to_white, known_pixels, read_pixels
from sgga_core.formats.pixels import Pixels
from sgga_core.model.mrf import MRF
from sgga_core.model.potentials import potts

PALETTE_SAMPLE = 10_000  # pixels that k-means sees. More finds rarer colours, and takes longer
PALETTE_ROUNDS = 30  # of k-means. The colours hardly move after that
SMOOTHNESS = 10  # for a picture that runs from black to white. More gives fewer, larger regions


def palette(image: Picture, n_colours: int, *, mask: Picture | None = None, seed: int = 0) -> np.ndarray:
    """The main colours of a picture, found by k-means++.

    Parameters
    ----------
    image : path or array
    n_colours : int
        The most to find.
    mask : path or array, optional
        Pixels are missing where it is black.
    seed : int

    Returns
    -------
    array (L, 3) of uint8
        The darkest colour comes first.

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> image = np.zeros((8, 8), np.uint8)
    >>> image[:, 4:] = 200
    >>> sg.problems.palette(image, 2).tolist()
    [[0, 0, 0], [200, 200, 200]]
    """
    pixels = read_pixels(image)
    check_black_to_white(pixels, "use photographs.segment, which returns colours of any range")
    colours = main_colours(pixels.rgb, known_pixels(pixels, pixels.shape, mask), n_colours, seed)
    return colours.round().clip(0, 255).astype(np.uint8)  # only noise lies beyond


def main_colours(rgb: np.ndarray, known: np.ndarray, n_colours: int, seed: int = 0) -> np.ndarray:
    """`palette` as floats of any range, which are whole numbers only if the picture's values are."""
    limits.check(checks.count(n_colours, "the number of colours"), limits.LABELS, "labels")
    colours = rgb[known]
    if len(colours) == 0:
        raise ValueError("mask is 0 everywhere, so no colour is known")
    rng = np.random.default_rng(checks.count(seed, "seed", least=0))
    sample = colours[rng.choice(len(colours), min(len(colours), PALETTE_SAMPLE), replace=False)]
    start = _spread_out(sample, n_colours, rng)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")  # its centre stays where it is
        centres, _ = scipy.cluster.vq.kmeans2(sample, start, PALETTE_ROUNDS, minit="matrix")
    centres = centres[centres.sum(axis=1).argsort()]
    return centres if (sample % 1).any() else centres.round()


def _spread_out(colours: np.ndarray, n_colours: int, rng: np.random.Generator) -> np.ndarray:
    """The start of k-means++. Unlike scipy's, it stops early if the picture has fewer colours."""
    chosen = [colours[0]]
    squared_distance = np.full(len(colours), np.inf)
    while len(chosen) < n_colours:
        squared_distance = np.minimum(squared_distance, ((colours - chosen[-1]) ** 2).sum(axis=1))
        if not squared_distance.any():
            break
        chosen.append(rng.choice(colours, p=squared_distance / squared_distance.sum()))
    return np.array(chosen)


def segmentation(
    image: Picture, colours: int | ArrayLike = 12, *, smoothness: float | None = None, connectivity: int = 4
) -> MRF:
    """The model that reduces a picture to flat patches. Label k stands for colours[k].

    A pixel costs its mean absolute RGB difference from the colour, from 0 to 255.

    Parameters
    ----------
    image : path or array
    colours : int or array
        (L, 3) RGB or (L,) grey. A count asks for `palette(image, count)`.
    smoothness : float, optional
        The cost of unequal neighbours, divided by sqrt(2) on a diagonal. By default it is 10 for a picture
        that runs from black to white, and in proportion to the range for any other.
    connectivity : int
        4 or 8 neighbours.

    Returns
    -------
    MRF

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> image = np.zeros((8, 8), np.uint8)
    >>> image[:, 4:] = 200
    >>> sg.solve(sg.problems.segmentation(image, 2), "expansion").labels[0].tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """
    return inpainting(image, None, colours, smoothness=smoothness, connectivity=connectivity)


def inpainting(
    image: Picture,
    mask: Picture | None,
    colours: int | ArrayLike = 12,
    *,
    smoothness: float | None = None,
    connectivity: int = 4,
) -> MRF:
    """`segmentation` in which missing pixels cost nothing, so that their neighbours fill them.

    Parameters
    ----------
    image : path or array
        A picture of a few flat colours, such as a map.
    mask : path, array or None
        Pixels are missing where it is 0.
    colours, smoothness, connectivity
        As in `segmentation`.

    Returns
    -------
    MRF

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> image = np.zeros((8, 8), np.uint8)
    >>> image[:, 4:] = 200
    >>> mask = np.ones((8, 8), bool)
    >>> mask[3, 6] = False
    >>> image[3, 6] = 0  # a hole in the bright half
    >>> mrf = sg.problems.inpainting(image, mask, colours=[0, 200])
    >>> sg.solve(mrf, "expansion").labels[3].tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """
    pixels = read_pixels(image)
    rgb = pixels.rgb
    known = known_pixels(pixels, pixels.shape, mask)
    if isinstance(colours, int | np.integer):
        centres = main_colours(rgb, known, int(colours))
    else:
        centres = _given_colours(colours, pixels)
    if smoothness is None:
        smoothness = usual_smoothness(rgb, known)
    return colour_model(rgb, known, centres, smoothness, connectivity)


def _given_colours(colours: ArrayLike, pixels: Pixels) -> np.ndarray:
    """(L, 3) in grey levels. Those for measurements are in the same units, and stay as they are."""
    row = read_pixels(np.asarray(colours)[None], "colours")
    values = row.values if pixels.white is None else row.levels
    return np.broadcast_to(values[0], (row.shape[1], 3))


def colour_model(
    rgb: np.ndarray, known: np.ndarray, colours: np.ndarray, smoothness: float, connectivity: int = 4
) -> MRF:
    """`inpainting` for arrays in grey levels."""
    limits.check_unary(known.size, len(colours))
    unary = np.stack([np.abs(rgb - colour).mean(axis=2) * known for colour in colours], axis=2)
    table = potts(len(colours), checks.number(smoothness, "smoothness"))
    return MRF.grid(unary, table, connectivity=connectivity, spacing=(1, 1))


def usual_smoothness(rgb: np.ndarray, known: np.ndarray) -> float:
    """It follows the range of the values, so that neither their unit nor their offset changes the regions."""
    values = rgb[known]
    return SMOOTHNESS * float(np.ptp(values) if values.size else 255) / 255

"""Potts models whose labels are colours: segmentation and inpainting."""

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks, limits
from sgga_core.formats.pictures import Picture, as_rgb, known_pixels
from sgga_core.model.mrf import MRF
from sgga_core.model.potentials import potts

PALETTE_SAMPLE = 10_000  # pixels
PALETTE_ROUNDS = 30
SMOOTHNESS = 10  # where the brightest value is 255. More gives fewer, larger regions


def palette(image: Picture, n_colours: int, *, mask: Picture | None = None, seed: int = 0) -> np.ndarray:
    """Up to `n_colours` main colours of the picture by k-means++, darkest first, as (L, 3) uint8."""
    rgb = as_rgb(image)
    known = known_pixels(image, rgb.shape[:2], mask)
    return main_colours(rgb, known, n_colours, seed).round().astype(np.uint8)


def main_colours(rgb: np.ndarray, known: np.ndarray, n_colours: int, seed: int = 0) -> np.ndarray:
    """`palette` as floats, which are whole numbers only if the picture's values are."""
    limits.check(checks.count(n_colours, "the number of colours"), limits.LABELS, "labels")
    pixels = rgb[known]
    if len(pixels) == 0:
        raise ValueError("mask is 0 everywhere, so no colour is known")
    rng = np.random.default_rng(checks.count(seed, "seed", least=0))
    pixels = pixels[rng.choice(len(pixels), min(len(pixels), PALETTE_SAMPLE), replace=False)]
    seeds, distance = [pixels[0]], np.full(len(pixels), np.inf)
    while len(seeds) < n_colours:
        distance = np.minimum(distance, ((pixels - seeds[-1]) ** 2).sum(axis=1))
        if not distance.any():
            break
        seeds.append(rng.choice(pixels, p=distance / distance.sum()))
    centres = np.array(seeds)
    for _ in range(PALETTE_ROUNDS):
        nearest = ((centres**2).sum(axis=1) - 2 * pixels @ centres.T).argmin(axis=1)
        for cluster in np.unique(nearest):
            centres[cluster] = pixels[nearest == cluster].mean(axis=0)
    centres = centres[centres.sum(axis=1).argsort()].clip(0, 255)
    return centres if (pixels % 1).any() else centres.round()


def segmentation(
    image: Picture, colours: int | ArrayLike = 12, *, smoothness: float | None = None, connectivity: int = 4
) -> MRF:
    """Label k stands for colours[k]: (L, 3) RGB or (L,) grey. A count asks for `palette(image, count)`.

    A pixel costs its mean absolute RGB difference from the colour, from 0 to 255. Unequal neighbours cost
    `smoothness`, divided by sqrt(2) on a diagonal. By default it is 10, or less in proportion if the
    picture stays below white.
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
    """`segmentation` in which pixels cost nothing where the mask is 0, so their neighbours fill them."""
    rgb = as_rgb(image)
    known = known_pixels(image, rgb.shape[:2], mask)
    if isinstance(colours, int | np.integer):
        centres = main_colours(rgb, known, int(colours))
    else:
        centres = as_rgb(np.asarray(colours)[None], "colours")[0]
    smoothness = usual_smoothness(rgb) if smoothness is None else smoothness
    limits.check_unary(known.size, len(centres))
    unary = np.stack([np.abs(rgb - centre).mean(axis=2) * known for centre in centres], axis=2)
    table = potts(len(centres), checks.number(smoothness, "smoothness"))
    return MRF.grid(unary, table, connectivity=connectivity, spacing=(1, 1))


def usual_smoothness(rgb: np.ndarray) -> float:
    """It follows the exposure, so that 12 bits in a 16-bit file give the regions that 8 bits would."""
    return SMOOTHNESS * float(np.clip(rgb.max() / 255, 0, 1))

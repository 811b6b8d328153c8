"""Cut objects out of a picture from a few strokes (after Boykov and Jolly 2001)."""

from dataclasses import dataclass

import numpy as np
import scipy  # its subpackages load at first use

from sgga_core import checks, limits
from sgga_core.formats.paintings import stroke_labels
from sgga_core.formats.pictures import Picture, grey_levels, read_pixels
from sgga_core.model.contrast import contrast_weights
from sgga_core.model.mrf import MRF
from sgga_core.model.potentials import potts

BINS = 32  # a channel, over the picture's own range
COLOUR_BLUR = 1.2  # bins. More lets a stroke speak for colours that it did not touch, and confuses close ones
STRAY = 0.02  # share of a class that may have any colour, which bounds the cost of one that it has not shown
REACH = 1.0  # cost of each factor e by which a class's strokes are further away than another's
NEAR = 0.02  # of the picture's side, added to each distance. Less ties a stroke's neighbours to it more
SMOOTHNESS = 0.07  # times the picture's side, since areas grow faster than outlines. More drops thin parts
LEAST_WEIGHT = 0.02  # across the strongest edge, so that outlines stay short in texture


def scribbles(image: Picture, strokes: Picture, *, smoothness: float | None = None) -> MRF:
    """The model in which every pixel takes the label of one kind of stroke, and stroked pixels keep theirs.

    A pixel costs minus the log likelihood of its colour among a label's strokes, and a little for its
    distance from them.

    Parameters
    ----------
    image : path or array
    strokes : path or array
        An (H, W) array of labels, with 0 for unmarked pixels, or -1 if 0 is a label. Or a picture of
        strokes in plain colours, on a blank page or on the image; its labels count from 0, darkest first.
    smoothness : float, optional
        The cost of unequal 8-neighbours of equal colour; by default 7% of the picture's side.

    Returns
    -------
    MRF

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> image = np.zeros((8, 8), np.uint8)
    >>> image[:, 4:] = 200
    >>> strokes = np.zeros((8, 8), int)
    >>> strokes[:, 0] = 1
    >>> strokes[:, 7] = 2
    >>> sg.solve(sg.problems.scribbles(image, strokes), "expansion").labels[0].tolist()
    [1, 1, 1, 1, 2, 2, 2, 2]
    """
    image = read_pixels(image)
    limits.check_unary(image.known.size, 2)
    terms = stroke_terms(image, strokes, smoothness)
    n_labels = int(terms.numbers[-1]) + 1
    limits.check_unary(terms.seeds.size, n_labels)
    unary = np.full((*terms.seeds.shape, n_labels), np.inf)  # a number that no stroke has is forbidden
    unary[..., terms.numbers] = terms.unary
    seeds = np.where(terms.seeds >= 0, terms.numbers[terms.seeds], -1)
    return stroke_model(unary, terms.weights, terms.smoothness, seeds)


@dataclass(frozen=True, eq=False)
class StrokeTerms:
    """The parts of `scribbles`, with the K kinds of stroke counted from 0."""

    numbers: np.ndarray  # (K,), the label of each kind
    seeds: np.ndarray  # (H, W), the kind of stroke on each pixel, or -1
    unary: np.ndarray  # (H, W, K)
    weights: list[np.ndarray]  # of the 8-neighbours. They make an outline cheap where the picture has an edge
    smoothness: float


def stroke_terms(image: Picture, strokes: Picture, smoothness: float | None = None) -> StrokeTerms:
    pixels = read_pixels(image)
    values = pixels.levels
    if (values == values[..., :1]).all():
        values = values[..., :1]
    labels = stroke_labels(strokes, grey_levels(pixels))
    numbers = np.unique(labels[labels >= 0])
    if len(numbers) < 2:
        raise ValueError(
            f"strokes must mark at least two things, such as object and background, not {len(numbers)}"
        )
    limits.check(labels.size * len(numbers), limits.COSTS, "unary costs (pixels times kinds of stroke)")
    seeds = np.where(labels >= 0, np.searchsorted(numbers, labels), -1)
    side = np.sqrt(seeds.size)
    smoothness = SMOOTHNESS * side if smoothness is None else checks.number(smoothness, "smoothness")

    bins = _colour_bins(values)
    unary = np.empty((*seeds.shape, len(numbers)))
    for kind in range(len(numbers)):
        stroked = seeds == kind
        likelihood = _colour_histogram(bins[stroked & pixels.known], values.shape[2])[bins]
        distance = scipy.ndimage.distance_transform_edt(~stroked) / side
        unary[..., kind] = REACH * np.log(NEAR + distance) - np.log(likelihood) * pixels.known
    unary -= unary.min(axis=2, keepdims=True)
    weights = list(contrast_weights(values, 8, channel_axis=-1, mask=pixels.known))
    for block in weights:
        block += LEAST_WEIGHT
    return StrokeTerms(numbers, seeds, unary, weights, smoothness)


def stroke_model(unary: np.ndarray, weights: list[np.ndarray], smoothness: float, seeds: np.ndarray) -> MRF:
    return MRF.grid(unary, potts(unary.shape[2], smoothness), weights, 8, spacing=(1, 1)).fixed(seeds)


def _colour_bins(values: np.ndarray) -> np.ndarray:
    """(H, W), the bin of each pixel in the flattened histogram."""
    bins_per_level = (BINS - 1) / (np.ptp(values) or 1)
    bins = ((values - values.min()) * bins_per_level).round().astype(np.intp)
    return np.ravel_multi_index(tuple(np.moveaxis(bins, 2, 0)), (BINS,) * values.shape[2])


def _colour_histogram(bins: np.ndarray, n_channels: int) -> np.ndarray:
    counts = np.bincount(bins, minlength=BINS**n_channels).reshape((BINS,) * n_channels)
    shares = scipy.ndimage.gaussian_filter(counts / max(1, len(bins)), COLOUR_BLUR)
    return shares.ravel() + STRAY / shares.size

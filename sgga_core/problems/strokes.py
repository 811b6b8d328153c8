"""Cut objects out of a picture from a few strokes (after Boykov and Jolly 2001)."""

import numpy as np
import scipy  # its subpackages load at first use

from sgga_core import checks, limits
from sgga_core.formats.paintings import stroke_labels
from sgga_core.formats.pictures import Picture, grey_levels, known_pixels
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
    """Every pixel takes the label of one kind of stroke, and stroked pixels keep theirs.

    strokes: an (H, W) array of labels, with 0 for unmarked pixels, or -1 if 0 is a label. Or a picture of
        strokes in plain colours, on a blank page or on the image; its labels count from 0, darkest first.
    smoothness: the cost of unequal 8-neighbours of equal colour; by default 7% of the picture's side.

    A pixel costs minus the log likelihood of its colour among a label's strokes, and a little for its
    distance from them.
    """
    values = np.atleast_3d(grey_levels(image))
    values = values[..., :1] if (values == values[..., :1]).all() else values
    known, seeds = known_pixels(image, values.shape[:2]), stroke_labels(strokes, values)
    if len(present := np.unique(seeds[seeds >= 0])) < 2:
        raise ValueError(
            f"strokes must mark at least two things, such as object and background, not {len(present)}"
        )
    n_labels = int(present[-1]) + 1
    limits.check_unary(seeds.size, n_labels)
    side = np.sqrt(seeds.size)
    smoothness = SMOOTHNESS * side if smoothness is None else checks.number(smoothness, "smoothness")
    bins = ((values - values.min()) * ((BINS - 1) / (np.ptp(values) or 1))).round().astype(np.intp)
    colours = np.ravel_multi_index(tuple(np.moveaxis(bins, 2, 0)), (BINS,) * values.shape[2])
    unary = np.full((*seeds.shape, n_labels), np.inf)
    for label in present:
        own = seeds == label
        likelihood = _colour_shares(colours[own & known], values.shape[2])[colours]
        distance = scipy.ndimage.distance_transform_edt(~own) / side
        unary[..., label] = REACH * np.log(NEAR + distance) - np.log(likelihood) * known
    unary -= unary.min(axis=2, keepdims=True)
    weights = [LEAST_WEIGHT + block for block in contrast_weights(values, 8, channel_axis=-1, mask=known)]
    return MRF.grid(unary, potts(n_labels, smoothness), weights, 8, spacing=(1, 1)).fixed(seeds)


def _colour_shares(colours: np.ndarray, n_channels: int) -> np.ndarray:
    counts = np.bincount(colours, minlength=BINS**n_channels).reshape((BINS,) * n_channels)
    shares = scipy.ndimage.gaussian_filter(counts / max(1, len(colours)), COLOUR_BLUR)
    return shares.ravel() + STRAY / shares.size

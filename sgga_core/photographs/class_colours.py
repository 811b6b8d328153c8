"""Which colours each class has in this very picture, going by the network's probabilities."""

import math

import numpy as np
import scipy  # its subpackages load at first use

from sgga_core.photographs.scores import ScoredPicture

SAMPLE = 2**17  # the most pixels that are counted. More would know small classes better, and take longer
# The bins along each principal axis of the colours, if there are 0, 1, 2 or 3 such axes. More would tell
# closer colours apart, and need more pixels to fill them.
BINS = (1, 64, 32, 16)
REACH = 3  # standard deviations from the mean that the bins cover. The outer ones take all that lies beyond
BLUR = 0.5  # of the histograms, in bins. More forgives noise, and confuses close colours
FLAT = 1e-6  # an axis with less than this share of the greatest variance holds only rounding errors


class ClassColours:
    """A histogram for each class, to which each pixel adds its probability of that class.

    The bins lie along the principal axes of the picture's colours. So they suit any units and any number of
    channels, and are narrow where colours differ little, which is mostly in hue.
    """

    def __init__(self, picture: ScoredPicture) -> None:
        n_axes = len(picture.shape)
        step = math.ceil((math.prod(picture.shape) / SAMPLE) ** (1 / n_axes))
        window = (slice(None, None, step),) * n_axes
        colours = picture.colours[window]

        channels = _channels(colours)
        self.mean = channels.mean(axis=1, keepdims=True)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(channels, bias=True)))
        kept = np.flatnonzero(variances > FLAT * variances.max())[1 - len(BINS) :]
        self.n_bins = BINS[len(kept)]
        self.projection = (axes[:, kept] / np.sqrt(variances[kept])).T * self.n_bins / (2 * REACH)

        bins = self.bins(colours).ravel()
        probabilities = picture.probabilities_in(window).reshape(len(bins), -1)
        counts = np.array([np.bincount(bins, own, self.n_bins ** len(kept)) for own in probabilities.T])
        grid = counts.reshape(-1, *[self.n_bins] * len(kept))
        blurred = scipy.ndimage.gaussian_filter(grid, [0] + [BLUR] * len(kept)).reshape(counts.shape)
        likelihoods = _normalised(blurred, axis=1)
        # (bins, classes): given the colour alone, as if all classes were equally common.
        self.probabilities = _normalised(likelihoods, axis=0).T

    def bins(self, colours: np.ndarray) -> np.ndarray:
        """(*shape,): the bin of each colour."""
        channels = _channels(colours)
        channels -= self.mean
        bins = np.zeros(channels.shape[1], np.int32)
        for places in self.projection @ channels:
            places += self.n_bins / 2
            bins *= self.n_bins
            bins += places.clip(0, self.n_bins - 1, out=places).astype(np.int32)
        return bins.reshape(colours.shape[:-1])


def _channels(colours: np.ndarray) -> np.ndarray:
    """A float64 copy, (channels, pixels)."""
    return np.moveaxis(colours, -1, 0).astype(np.float64, order="C").reshape(colours.shape[-1], -1)


def _normalised(counts: np.ndarray, axis: int) -> np.ndarray:
    sums = counts.sum(axis=axis, keepdims=True)
    return counts / np.where(sums > 0, sums, 1)

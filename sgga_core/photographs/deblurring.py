"""Sharpen a scan of print, or a drawing, of any size."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sgga_core.formats.pictures import Picture, as_grey, known_pixels
from sgga_core.photographs.tiles import Batch, cover
from sgga_core.problems.blur import check_units, checked_blur, deconvolution_of

SOLVER = {"method": "sgga"}
EDGE_COSTS = 16  # for each kernel entry, a pixel's edges take about the memory of this many labels


def deblur(
    observed: Picture, kernel: ArrayLike, levels: ArrayLike, smoothness: float, **options: Any
) -> np.ndarray:
    """The labels of `problems.deconvolution`."""
    batch = Batch(SOLVER, **options)
    seen = as_grey(observed, "observed", rescale=False)
    known = known_pixels(observed, seen.shape)
    taps, values = checked_blur(kernel, levels)
    check_units(seen, taps, values)
    labels = np.empty(seen.shape, np.int64)
    for tile in batch.over(cover(seen.shape, len(values) + EDGE_COSTS * taps.size)):
        mrf = deconvolution_of(seen[tile.window], known[tile.window], taps, values, smoothness)
        labels[tile.core] = batch.solve(mrf)[tile.inner]
    return labels

"""Sharpen a scan of print, or a drawing, of any size."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sgga_core.formats.pictures import Picture
from sgga_core.photographs.tiles import Batch, cover
from sgga_core.problems.blur import check_units, checked_blur, checked_observation, deconvolution_of

SOLVER = {"method": "sgga"}
EDGE_COSTS = 16  # for each kernel entry, a pixel's edges take about the memory of this many labels


def deblur(
    observed: Picture, kernel: ArrayLike, levels: ArrayLike, smoothness: float, **options: Any
) -> np.ndarray:
    """Sharpen print or a drawing of any size, whose grey levels and blur are known.

    Parameters
    ----------
    observed, kernel, levels, smoothness
        As in `problems.deconvolution`.
    **options
        For `solve`, such as `method` and `seed`. A `time_limit` is for all tiles together.

    Returns
    -------
    array (H, W) of int
        The labels of `problems.deconvolution`: each pixel's index into `levels`.

    Examples
    --------
    >>> import sgga_core as sg
    >>> observed = [[0, 30, 60, 90], [0, 30, 60, 90]]
    >>> sg.photographs.deblur(observed, [[1 / 3, 1 / 3, 1 / 3]], [0, 90], smoothness=5).tolist()
    [[0, 0, 1, 1], [0, 0, 1, 1]]
    """
    batch = Batch(SOLVER, **options)
    grey, known = checked_observation(observed)
    kernel, levels = checked_blur(kernel, levels)
    check_units(grey, kernel, levels)
    labels = np.empty(grey.shape, np.int64)
    for tile in batch.over(cover(grey.shape, len(levels) + EDGE_COSTS * kernel.size)):
        mrf = deconvolution_of(grey[tile.window], known[tile.window], kernel, levels, smoothness)
        labels[tile.core] = batch.solve(mrf)[tile.inner]
    return labels

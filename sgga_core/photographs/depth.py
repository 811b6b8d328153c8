"""The disparities of a stereo pair of any size."""

from typing import Any

import numpy as np

from sgga_core import checks, limits
from sgga_core.formats.pictures import Picture
from sgga_core.model.mrf import MRF
from sgga_core.model.potentials import truncated_linear
from sgga_core.photographs.tiles import Batch, cover
from sgga_core.problems.disparity import (
    SMOOTHNESS,
    TRUNCATION,
    aligned,
    census_costs,
    checked_pair,
    count_disparities,
    depth_weights,
)

SOLVER = {"method": "trws", "iterations": 15}


def disparity(left: Picture, right: Picture, n_labels: int | None = None, **options: Any) -> np.ndarray:
    """How far each pixel shifts between two pictures of any size, solved in strips of whole rows.

    Parameters
    ----------
    left, right, n_labels
        As in `problems.stereo`.
    **options
        For `solve`, such as `method` and `seed`. A `time_limit` is for all tiles together.

    Returns
    -------
    array (H, W) of int
        The labels of `problems.stereo`: d matches left pixel (x, y) to right pixel (x - d, y).

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> right = np.random.default_rng(0).integers(256, size=(24, 64), dtype=np.uint8)
    >>> left = np.roll(right, 3, axis=1)  # everything lies 3 pixels further right
    >>> sg.photographs.disparity(left, right)[12, 30:34].tolist()
    [3, 3, 3, 3]
    """
    batch = Batch(SOLVER, **options)
    left, right = checked_pair(left, right)
    n_labels = count_disparities(left, right) if n_labels is None else checks.count(n_labels, "n_labels")
    limits.check(n_labels, limits.LABELS, "labels")
    right = aligned(left, right)
    weights = depth_weights(left)
    table = truncated_linear(n_labels, weight=SMOOTHNESS, truncation=TRUNCATION)
    labels = np.empty(left.shape, np.int64)
    for tile in batch.over(cover(labels.shape, n_labels, whole_rows=True)):
        limits.check_unary(labels[tile.window].size, n_labels)
        unary = census_costs(left, right, n_labels, rows=tile.window[0])
        mrf = MRF.grid(unary, table, tile.weights(weights, labels.shape))
        labels[tile.core] = batch.solve(mrf)[tile.inner]
    return labels

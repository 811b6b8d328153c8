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
    """The labels of `problems.stereo(left, right, n_labels)`, solved in strips of whole rows."""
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

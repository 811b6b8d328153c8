"""The disparities of a stereo pair of any size."""

from typing import Any

import numpy as np

from sgga_core import checks, problems
from sgga_core.formats.pictures import Picture, known_pixels, with_holes
from sgga_core.photographs.tiles import Batch, cover
from sgga_core.problems.disparity import checked_pair

SOLVER = {"method": "trws", "iterations": 15}


def disparity(left: Picture, right: Picture, n_labels: int | None = None, **options: Any) -> np.ndarray:
    """The labels of `problems.stereo(left, right, n_labels)`, solved in strips of whole rows."""
    batch = Batch(SOLVER, **options)
    sides = zip((left, right), checked_pair(left, right), strict=True)
    pair = [with_holes(rgb, known_pixels(given, rgb.shape[:2])) for given, rgb in sides]
    n_labels = problems.count_disparities(*pair) if n_labels is None else checks.count(n_labels, "n_labels")
    labels = np.empty(pair[0].shape[:2], np.int64)
    for tile in batch.over(cover(labels.shape, n_labels, whole_rows=True)):
        mrf = problems.stereo(pair[0][tile.window], pair[1][tile.window], n_labels)
        labels[tile.core] = batch.solve(mrf)[tile.inner]
    return labels

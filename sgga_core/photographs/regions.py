"""Divide a photograph of any size into regions, by its colours or by strokes."""

import math
from typing import Any

import numpy as np
import scipy  # its subpackages load at first use

from sgga_core import problems
from sgga_core.formats.paintings import stroke_labels
from sgga_core.formats.pictures import Picture, as_rgb, grey_levels, known_pixels, with_holes
from sgga_core.photographs.tiles import Batch, cover
from sgga_core.problems.colour import main_colours, usual_smoothness

SOLVER = {"method": "expansion"}  # exact for two labels
EDGE_COSTS = 32  # a pixel's edges take about the memory of this many labels
DRAFT_PIXELS = 250_000  # a cut-out is first found at about this size. More keeps thinner parts
DOUBT = 2  # pixels of that draft, either side of an outline, that are then decided at full size


def segment(
    image: Picture, n_colours: int = 12, *, smoothness: float | None = None, **options: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The labels of `problems.segmentation`, and their (L, 3) colours as floats from 0 to 1."""
    batch = Batch(SOLVER, **options)
    rgb = as_rgb(image)
    known = known_pixels(image, rgb.shape[:2])
    colours = main_colours(rgb, known, n_colours) / 255
    smoothness = usual_smoothness(rgb) if smoothness is None else smoothness
    labels = np.empty(known.shape, np.int64)
    for tile in batch.over(cover(labels.shape, len(colours) + EDGE_COSTS)):
        mrf = problems.inpainting(rgb[tile.window] / 255, known[tile.window], colours, smoothness=smoothness)
        labels[tile.core] = batch.solve(mrf)[tile.inner]
    return labels, colours


def cut_out(image: Picture, strokes: Picture, **options: Any) -> np.ndarray:
    """The labels of `problems.scribbles`. A large picture is cut small first, then along the outlines."""
    batch = Batch(SOLVER, **options)
    values = np.atleast_3d(grey_levels(image))
    known, seeds = known_pixels(image, values.shape[:2]), stroke_labels(strokes, values)
    if seeds.size <= 2 * DRAFT_PIXELS:
        return _cut(batch, values, known, seeds)
    factor = math.ceil(math.sqrt(seeds.size / DRAFT_PIXELS))
    tiles = cover(seeds.shape, seeds.max() + 1 + 2 * EDGE_COSTS)
    batch.n_left = 1 + len(tiles)
    centres = (slice(factor // 2, None, factor),) * 2
    small = scipy.ndimage.uniform_filter(values, (factor, factor, 1))[centres]
    draft = _cut(batch, small, known[centres], scipy.ndimage.maximum_filter(seeds, factor)[centres])
    rows, columns = (np.arange(side) // factor for side in seeds.shape)
    enlarged = np.ix_(rows.clip(max=draft.shape[0] - 1), columns.clip(max=draft.shape[1] - 1))
    doubtful = scipy.ndimage.morphological_gradient(draft, 2 * DOUBT + 1) > 0
    settled = np.where(seeds >= 0, seeds, np.where(doubtful, -1, draft)[enlarged])
    labels = np.where(seeds >= 0, seeds, draft[enlarged])
    for tile in batch.over(tiles):
        marks, kinds = settled[tile.window], np.unique(labels[tile.window])
        if len(kinds) > 1 and np.array_equal(np.unique(marks), [-1, *kinds]):  # else the draft stands
            labels[tile.core] = _cut(batch, values[tile.window], known[tile.window], marks)[tile.inner]
    return labels


def _cut(batch: Batch, values: np.ndarray, known: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Number the strokes without gaps, so that two kinds make a binary model whatever their numbers."""
    present = np.unique(seeds[seeds >= 0])
    packed = np.ma.masked_array(np.searchsorted(present, seeds), seeds < 0)
    picture = with_holes(values, known)
    return present[batch.solve(problems.scribbles(picture, packed))]

"""Divide a photograph of any size into regions, by its colours or by strokes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sgga_core import checks
from sgga_core.formats.pictures import Picture, read_pixels
from sgga_core.formats.pixels import within_black_and_white
from sgga_core.model.lattice import NEIGHBOURHOODS, edge_ends
from sgga_core.model.mrf import MRF
from sgga_core.photographs.tiles import Batch, Tile, cover
from sgga_core.problems.colour import colour_model, main_colours, usual_smoothness
from sgga_core.problems.strokes import stroke_model, stroke_terms

SOLVER = {"method": "expansion"}  # exact for two labels
EDGE_COSTS = 32  # a pixel's edges take about the memory of this many labels
CUT_OUT_TILES = 4  # times the usual size, since strong smoothness reaches far. More takes more memory


def segment(
    image: Picture, n_colours: int = 12, *, smoothness: float | None = None, **options: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Reduce a picture of any size to flat patches of a few colours.

    Parameters
    ----------
    image : path or array
    n_colours : int
        The most to use.
    smoothness : float, optional
        As in `problems.segmentation`.
    **options
        For `solve`, such as `method` and `seed`. A `time_limit` is for all tiles together.

    Returns
    -------
    labels : array (H, W) of int
        Those of `problems.segmentation`.
    colours : array (L, 3)
        Floats where 1 is white. Those of measurements, which have no white, are in the picture's own units.

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> image = np.zeros((8, 8), np.uint8)
    >>> image[:, 4:] = 200
    >>> labels, colours = sg.photographs.segment(image, 2)
    >>> labels[0].tolist(), colours[1].round(2).tolist()
    ([0, 0, 0, 0, 1, 1, 1, 1], [0.78, 0.78, 0.78])
    """
    batch = Batch(SOLVER, **options)
    pixels = read_pixels(image)
    rgb = pixels.rgb
    known = pixels.known
    colours = main_colours(rgb, known, n_colours)
    if within_black_and_white(pixels.levels):
        colours = colours.clip(0, 255)  # only noise lies beyond
    if smoothness is None:
        smoothness = usual_smoothness(rgb, known)
    smoothness = checks.number(smoothness, "smoothness")

    def draft_model(factor: int) -> MRF:
        return colour_model(_shrunk(rgb, factor), _shrunk(known, factor) > 0.5, colours, smoothness / factor)

    def tile_model(tile: Tile) -> MRF:
        return colour_model(rgb[tile.window], known[tile.window], colours, smoothness)

    tiles = cover(pixels.shape, len(colours) + EDGE_COSTS)
    no_seeds = np.full(pixels.shape, -1)
    return _solve_in_tiles(batch, tiles, draft_model, tile_model, no_seeds), colours / pixels.full_scale


def cut_out(image: Picture, strokes: Picture, **options: Any) -> np.ndarray:
    """Cut objects out of a picture of any size, given a few strokes on each.

    Parameters
    ----------
    image, strokes : path or array
        As in `problems.scribbles`.
    **options
        For `solve`, such as `method` and `seed`. A `time_limit` is for all tiles together.

    Returns
    -------
    array (H, W) of int
        The labels of `problems.scribbles`: the kind of stroke that each pixel belongs to.

    Examples
    --------
    >>> import numpy as np
    >>> import sgga_core as sg
    >>> image = np.zeros((8, 8), np.uint8)
    >>> image[:, 4:] = 200
    >>> strokes = np.zeros((8, 8), int)
    >>> strokes[:, 0] = 1
    >>> strokes[:, 7] = 2
    >>> sg.photographs.cut_out(image, strokes)[0].tolist()
    [1, 1, 1, 1, 2, 2, 2, 2]
    """
    batch = Batch(SOLVER, **options)
    terms = stroke_terms(image, strokes)

    def draft_model(factor: int) -> MRF:
        small_weights = _weakest_links(terms.weights, terms.seeds.shape, factor)
        seeds = _blocks(terms.seeds, factor).max(axis=(1, 3))  # so that thin strokes survive
        return stroke_model(_shrunk(terms.unary, factor), small_weights, terms.smoothness / factor, seeds)

    def tile_model(tile: Tile) -> MRF:
        own_weights = tile.weights(terms.weights, terms.seeds.shape)
        return stroke_model(terms.unary[tile.window], own_weights, terms.smoothness, terms.seeds[tile.window])

    tiles = cover(terms.seeds.shape, len(terms.numbers) + EDGE_COSTS, enlarged=CUT_OUT_TILES)
    return terms.numbers[_solve_in_tiles(batch, tiles, draft_model, tile_model, terms.seeds)]


def _solve_in_tiles(
    batch: Batch,
    tiles: list[Tile],
    draft_model: Callable[[int], MRF],
    tile_model: Callable[[Tile], MRF],
    seeds: np.ndarray,
) -> np.ndarray:
    """Decide every pixel at full size. A draft of the whole picture tells each tile what lies beyond it.

    draft_model: of the picture shrunk by a factor. Areas shrink by its square and outlines only by the
        factor, so the smoothness is divided by it.
    """
    if len(tiles) == 1:
        return batch.solve(tile_model(tiles[0]))
    batch.solves_left = 1 + len(tiles)
    factor = math.ceil(math.sqrt(len(tiles)))  # so that the draft is no larger than a tile
    draft = batch.solve(draft_model(factor))
    rows, columns = (np.arange(side) // factor for side in seeds.shape)
    labels = np.where(seeds >= 0, seeds, draft[np.ix_(rows, columns)])
    for tile in batch.over(tiles):
        mrf = tile_model(tile).fixed(tile.rim(labels))
        labels[tile.core] = batch.solve(mrf)[tile.inner]
    return labels


def _weakest_links(weights: list[np.ndarray], shape: tuple[int, ...], factor: int) -> list[np.ndarray]:
    """The weights of a draft. An outline that passes between two blocks takes the cheapest edge there."""
    centre_rows = np.arange(0, shape[0], factor) + factor // 2
    centre_columns = np.arange(0, shape[1], factor) + factor // 2
    small_shape = (len(centre_rows), len(centre_columns))
    small_weights = []
    for block, (down, across) in zip(weights, NEIGHBOURHOODS[8], strict=True):
        by_first_end = np.ones(shape)
        by_first_end[edge_ends(shape, (down, across))[0]] = block
        weakest = np.full(small_shape, np.inf)
        for step in range(factor):  # along the line from one block's centre to the next one's
            rows = (centre_rows + step * down).clip(0, shape[0] - 1)
            columns = (centre_columns + step * across).clip(0, shape[1] - 1)
            weakest = np.minimum(weakest, by_first_end[np.ix_(rows, columns)])
        small_weights.append(weakest[edge_ends(small_shape, (down, across))[0]])
    return small_weights


def _shrunk(array: np.ndarray, factor: int) -> np.ndarray:
    """The mean of each block of factor x factor pixels."""
    return _blocks(array, factor).mean(axis=(1, 3))


def _blocks(array: np.ndarray, factor: int) -> np.ndarray:
    """(H / factor, factor, W / factor, factor, ...). The last row and column are repeated to fill them."""
    padding = [(0, -side % factor) for side in array.shape[:2]] + [(0, 0)] * (array.ndim - 2)
    padded = np.pad(array, padding, mode="edge")
    return padded.reshape(len(padded) // factor, factor, -1, factor, *array.shape[2:])

"""Solve a picture piece by piece, so that memory does not grow with its size."""

import itertools
import math
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sgga_core import checks, solving
from sgga_core.driver.progress import progress_bar
from sgga_core.model.mrf import MRF

TILE_COSTS = 2**24  # unary costs of one tile. More wastes less on margins, and takes more memory
MARGIN = 16  # pixels that are solved beyond a tile and dropped. More hides seams better, and takes longer

Window = tuple[slice, slice]


class Tile(NamedTuple):
    window: Window  # what is solved
    core: Window  # what is kept, in the picture
    inner: Window  # the same, in the window

    def weights(self, blocks: list[np.ndarray], shape: tuple[int, ...]) -> list[np.ndarray]:
        """Of a whole picture's weights, as `MRF.grid` takes them, those of the edges inside the window."""
        rows, columns = self.window
        inside = []
        for block in blocks:
            # A block has one row or column fewer than the picture, along each axis that its edges cross.
            bottom = rows.stop - (shape[0] - block.shape[0])
            right = columns.stop - (shape[1] - block.shape[1])
            inside.append(block[rows.start : bottom, columns.start : right])
        return inside

    def rim(self, labels: np.ndarray) -> np.ndarray:
        """The window's labels on those of its sides where the picture goes on, and -1 elsewhere."""
        rows, columns = self.window
        height, width = labels.shape
        rim = labels[self.window].copy()
        free_rows = slice(1 if rows.start > 0 else 0, -1 if rows.stop < height else None)
        free_columns = slice(1 if columns.start > 0 else 0, -1 if columns.stop < width else None)
        rim[free_rows, free_columns] = -1
        return rim


def cover(
    shape: tuple[int, ...], costs_per_pixel: int, *, whole_rows: bool = False, enlarged: int = 1
) -> list[Tile]:
    """Tiles of about equal size, whose cores fill the picture.

    enlarged: a factor on both the area of a tile and the width of its margin.
    """
    height, width = shape[:2]
    margin = enlarged * MARGIN
    most_pixels = enlarged * TILE_COSTS // costs_per_pixel
    widest = width if whole_rows or height * width <= most_pixels else math.isqrt(most_pixels)
    tallest = most_pixels // min(widest, width)
    spans = itertools.product(_spans(height, tallest, margin), _spans(width, widest, margin))
    return [Tile(*zip(rows, columns, strict=True)) for rows, columns in spans]


def _spans(length: int, longest: int, margin: int) -> list[tuple[slice, slice, slice]]:
    """The window, core and inner part of each tile along one axis."""
    longest_core = max(longest - 2 * margin, 2 * margin)
    count = 1 if length <= longest else math.ceil(length / longest_core)
    spans = []
    for start, end in itertools.pairwise(length * k // count for k in range(count + 1)):
        window = slice(max(0, start - margin), min(length, end + margin))
        spans.append((window, slice(start, end), slice(start - window.start, end - window.start)))
    return spans


class Batch:
    """A number of solves that share one time limit and one progress bar.

    `usual` holds the solver's settings unless a method is named. They favour speed, since a slightly lower
    energy would not show in the picture.
    """

    def __init__(
        self,
        usual: dict[str, Any],
        /,
        time_limit: float | None = None,
        progress: bool | None = None,
        **options: Any,
    ) -> None:
        self.seconds_left = None if time_limit is None else checks.number(time_limit, "time_limit")
        self.progress = progress
        self.solves_left = 1
        self.options = options if "method" in options else usual | options

    def over(self, tiles: list[Tile], solves_per_tile: int = 1) -> Iterator[Tile]:
        self.solves_left = len(tiles) * solves_per_tile
        with progress_bar(self.progress, total=len(tiles), unit="tile") as bar:
            for tile in tiles:
                yield tile
                bar.update()

    def solve(self, mrf: MRF) -> np.ndarray:
        share = None if self.seconds_left is None else self.seconds_left / max(1, self.solves_left)
        began = time.perf_counter()
        result = solving.solve(mrf, time_limit=share, progress=False, **self.options)
        if result.stopped == "interrupted":
            raise KeyboardInterrupt
        if self.seconds_left is not None and share is not None:  # a wait for the compiler costs no more
            self.seconds_left -= min(share, time.perf_counter() - began)
        self.solves_left -= 1
        return result.labels

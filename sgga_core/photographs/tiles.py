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


def cover(shape: tuple[int, ...], n_labels: int, *, whole_rows: bool = False) -> list[Tile]:
    """Tiles of about equal size, whose cores fill the picture."""
    height, width = shape[:2]
    pixels = TILE_COSTS // n_labels
    across = width if whole_rows or height * width <= pixels else math.isqrt(pixels)
    rows, columns = _spans(height, pixels // min(across, width)), _spans(width, across)
    return [Tile(*zip(row, column, strict=True)) for row, column in itertools.product(rows, columns)]


def _spans(length: int, longest: int) -> list[tuple[slice, slice, slice]]:
    count = 1 if length <= longest else math.ceil(length / max(longest - 2 * MARGIN, 2 * MARGIN))
    spans = []
    for start, end in itertools.pairwise(length * k // count for k in range(count + 1)):
        first = max(0, start - MARGIN)
        spans.append((slice(first, end + MARGIN), slice(start, end), slice(start - first, end - first)))
    return spans


class Batch:
    """A number of solves that share one time limit and one progress bar.

    `usual` holds the solver's settings unless a method is named: here a lower energy would not show.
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
        self.progress, self.n_left = progress, 1
        self.options = options if "method" in options else usual | options

    def over(self, tiles: list[Tile], solves_a_tile: int = 1) -> Iterator[Tile]:
        self.n_left = len(tiles) * solves_a_tile
        with progress_bar(self.progress, total=len(tiles), unit="tile") as bar:
            for tile in tiles:
                yield tile
                bar.update()

    def solve(self, mrf: MRF) -> np.ndarray:
        share = None if self.seconds_left is None else self.seconds_left / max(1, self.n_left)
        began = time.perf_counter()
        result = solving.solve(mrf, time_limit=share, progress=False, **self.options)
        if result.stopped == "interrupted":
            raise KeyboardInterrupt
        if self.seconds_left is not None and share is not None:  # a wait for the compiler costs no more
            self.seconds_left -= min(share, time.perf_counter() - began)
        self.n_left -= 1
        return result.labels

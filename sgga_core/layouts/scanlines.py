"""A model's scanlines: the rows and columns of a grid, or two covers of any graph by induced paths."""

import numpy as np

from sgga_core import checks
from sgga_core.driver.context import checkpoint
from sgga_core.kernels import subgraph
from sgga_core.kernels.band_sweep import MARGIN
from sgga_core.kernels.forms import recognise_forms
from sgga_core.kernels.lanes import LANES
from sgga_core.kernels.path_sweep import NO_MESSAGES, Paths, cover_with_paths, sweep_paths
from sgga_core.layouts.bands import Bands, band_depth
from sgga_core.layouts.grid import MAX_PAIR_LABELS, GridCosts, worth_padding
from sgga_core.model.mrf import MRF, Labels

DIRECTIONS = ("down", "right", "up", "left")


class PathLines:
    """Scanlines for the scalar kernel, which takes them strictly in order."""

    def __init__(self, mrf: MRF, paths: Paths) -> None:
        self.mrf, self.paths, self.forms = mrf, paths, recognise_forms(mrf.terms)
        self.guide = NO_MESSAGES

    def sweep(self, labels: Labels, backwards: bool, key: int, threshold: int, guided: bool) -> None:
        guide = self.guide if guided else NO_MESSAGES
        sweep_paths(
            self.mrf.terms,
            self.mrf.adjacency,
            self.forms,
            self.paths,
            guide,
            backwards,
            key,
            threshold,
            labels,
        )


class Scanlines:
    """`bands` is how many lines of a grid are minimised at once; 1 is the thesis's strict order."""

    def __init__(
        self,
        mrf: MRF,
        rng: np.random.Generator,
        bands: int = LANES,
        costs: GridCosts | None = None,
        vector: bool = True,
    ) -> None:
        if checks.count(bands, "bands") > LANES:
            raise ValueError(f"bands must be from 1 to {LANES}, not {bands}")
        self.mrf = mrf
        self.families: list[Bands] | list[PathLines]
        if vector and fits_bands(mrf, bands):
            costs = costs or GridCosts(mrf)
            self.families = [Bands(costs, columns, bands) for columns in (False, True)]
        elif mrf.lattice is not None and len(mrf.lattice.shape) == 2:
            self.families = [PathLines(mrf, _grid_paths(mrf, columns)) for columns in (False, True)]
        else:
            self.families = [PathLines(mrf, paths) for paths in _path_covers(mrf, rng)]

    def sweep(
        self, labels: Labels, direction: str, kept: float, rng: np.random.Generator, guided: bool = False
    ) -> None:
        """Minimise every line in turn, in place, on a random subgraph with this share of the cross edges."""
        checkpoint()
        family, backwards = self.families[direction in ("right", "left")], direction in ("up", "left")
        family.sweep(labels, backwards, *subgraph.draw(kept, rng), guided)


def fits_bands(mrf: MRF, bands: int = LANES) -> bool:
    if mrf.lattice is None or len(mrf.lattice.shape) != 2:
        return False
    reach = int(np.abs(mrf.lattice.offsets).max(initial=1))
    if reach > 1:  # only the vector kernel has the exact step over label pairs
        return reach <= MARGIN and mrf.max_labels <= MAX_PAIR_LABELS
    height, width = mrf.lattice.shape
    padded = LANES * (band_depth(height, bands, 1) * width + band_depth(width, bands, 1) * height) // 2
    return worth_padding(mrf, padded)


def _grid_paths(mrf: MRF, columns: bool) -> Paths:
    """Whole lines; or, where edges skip along a line, strided parts of it, which are induced paths."""
    assert mrf.lattice is not None
    nodes = np.arange(mrf.n_nodes, dtype=np.int32).reshape(mrf.lattice.shape)
    lines = nodes.T if columns else nodes
    stride = max((offset[not columns] for offset in mrf.lattice.offsets if offset[columns] == 0), default=1)
    parts = [lines[:, start::stride] for start in range(stride)]
    first = np.r_[0, np.cumsum(np.tile([part.shape[1] for part in parts], len(lines)))]
    return Paths(np.hstack(parts).ravel(), first, np.indices(nodes.shape, np.int32)[int(columns)].ravel())


def _path_covers(mrf: MRF, rng: np.random.Generator) -> list[Paths]:
    """Two random covers. The second prefers the edges that the first left out, as columns do after rows."""
    priority, covers = rng.random(mrf.n_edges), []
    for _ in range(2):
        paths = Paths(
            np.empty(mrf.n_nodes, np.int32),
            np.zeros(mrf.n_nodes + 1, np.int64),
            np.empty(mrf.n_nodes, np.int32),
        )
        count = cover_with_paths(mrf.adjacency, priority, rng.permutation(mrf.n_nodes), paths)
        covers.append(paths._replace(first=paths.first[: count + 1]))
        priority -= paths.line[mrf.edges[:, 0]] == paths.line[mrf.edges[:, 1]]
    return covers

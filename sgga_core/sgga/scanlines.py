"""A model's scanlines, and the one place that chooses between their layouts, `Bands` and `PathLines`."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.messages.trws_messages import Held
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import note
from sgga_core.runtime.lanes import LANES
from sgga_core.sgga import subgraph
from sgga_core.sgga.band_sweep import MARGIN
from sgga_core.sgga.bands import Bands, as_lines
from sgga_core.sgga.grid import MAX_PAIR_LABELS, GridCosts
from sgga_core.sgga.paths import PathLines, grid_paths, path_covers
from sgga_core.sgga.priority import Priority

# Each direction's family of lines, and whether it takes them backwards. The last two are a volume's.
SWEEPS = {
    "down": (0, False),
    "right": (1, False),
    "up": (0, True),
    "left": (1, True),
    "in": (2, False),
    "out": (2, True),
}
MAX_PADDING = 2.0  # bands may take this many times the pixels' own room, or...
SMALL = 2**20  # ...this many costs; emptier lanes are slower than the scalar kernel


class Family(Protocol):
    """Lines that cover the nodes."""

    def edge_numbers(self) -> np.ndarray:
        """The edge for each of a subgraph's handicaps, or -1."""

    def cross_edges(self) -> np.ndarray:
        """The edges between its lines."""

    def receive(self, held: Held) -> None:
        """Keep these messages, to stand in for the edges that a guided sweep drops."""

    def sweep(
        self, labels: Labels, backwards: bool, drawn: subgraph.Subgraph, whole: bool, guided: bool
    ) -> None:
        """Minimise every line in turn, in place. On the `whole` graph, a line moves only to gain."""


class Scanlines:
    """A grid's lines along each axis, or two covers of any other graph by induced paths.

    bands: how many lines of a grid are minimised at once, by default 16; 1 is the thesis's strict order.
    order: of the `directions` within an iteration.
    """

    def __init__(
        self,
        mrf: MRF,
        rng: np.random.Generator,
        bands: int | None = None,
        order: Sequence[str] | None = None,
        priority: ArrayLike | None = None,
    ) -> None:
        self.mrf, self.families = mrf, _families(mrf, rng, bands)
        usual = tuple(SWEEPS)[: 2 * len(self.families)]
        self.directions = usual if order is None else tuple(order)
        if sorted(self.directions) != sorted(usual):
            raise ValueError(f"order must be a permutation of {usual}, not {order!r}")
        self.priorities = [Priority(priority, mrf.n_edges, family) for family in self.families]

    def sweep(
        self, labels: Labels, direction: str, kept: float, rng: np.random.Generator, guided: bool = False
    ) -> None:
        """Minimise every line in turn, in place, on a random subgraph with this share of the cross edges."""
        family, backwards = SWEEPS[direction]
        self.families[family].sweep(
            labels, backwards, self.priorities[family].draw(kept, rng), kept == 1, guided
        )

    def receive(self, held: Held) -> None:
        for family in self.families:
            family.receive(held)


def _families(mrf: MRF, rng: np.random.Generator, bands: int | None) -> Sequence[Family]:
    if bands is not None and checks.count(bands, "bands") > LANES:
        raise ValueError(f"bands must be from 1 to {LANES}, not {bands}")
    axes = range(len(mrf.lattice.shape))[::-1] if mrf.lattice else range(0)
    if not (obstacle := why_no_bands(mrf, bands)):
        costs = GridCosts(mrf)
        note(f"scanlines on vectors of {np.dtype(costs.dtype)}")
        return [Bands(costs, axis, bands or LANES) for axis in axes]
    if bands not in (None, 1):
        raise ValueError(
            f"bands={bands} cannot be had, since {obstacle}; its lines are minimised one at a time"
        )
    note("scalar scanlines")
    covers = [grid_paths(mrf.lattice, axis) for axis in axes] if mrf.lattice else path_covers(mrf, rng)
    return [PathLines(mrf, paths) for paths in covers]


def why_no_bands(mrf: MRF, bands: int | None = None) -> str:
    """What keeps a model's lines from the vector kernel; empty if nothing does."""
    if (lattice := mrf.lattice) is None:
        return "the model is no grid with one label count"
    reach = int(np.abs(lattice.offsets).max(initial=1))
    if reach > (MARGIN if len(lattice.shape) == 2 else 1):
        return f"the model has edges {reach} pixels long"
    if reach > 1:  # only the vector kernel has the exact step over label pairs
        return (
            ""
            if mrf.max_labels <= MAX_PAIR_LABELS
            else f"the model has long edges and over {MAX_PAIR_LABELS} labels"
        )
    depths = [
        as_lines(lattice.shape, list(lattice.offsets), axis, bands or LANES)[2]
        for axis in range(len(lattice.shape))
    ]
    padded = LANES * np.dot(depths, lattice.shape) / len(depths)
    # A number that the user chose is kept, unless it is the 1 that the scalar kernel gives anyway.
    is_worth_it = (
        bands not in (None, 1) or padded <= MAX_PADDING * mrf.n_nodes or padded * mrf.max_labels <= SMALL
    )
    return "" if is_worth_it else "its lanes would be mostly empty"

"""A model's scanlines, in each direction of a sweep.

A *family* is a set of lines that covers the nodes: a picture's rows, or its columns. This is the one place
that chooses how a family is laid out: as `Bands`, for vectors, or as `Paths`, which suit any graph.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.messages.edge_messages import Held
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import CALL, note
from sgga_core.runtime.lanes import LANES
from sgga_core.sgga.band_edges import BandEdges, main_form
from sgga_core.sgga.band_sweep import MARGIN, pixel_work
from sgga_core.sgga.bands import Bands, mean_room
from sgga_core.sgga.paths import Paths, grid_lines, random_lines
from sgga_core.sgga.subgraph import Priority, Subgraph, checked_priority, draw
from sgga_core.sgga.trees import TreeSolver, node_work

# For each direction: the number of its family, and whether it takes the lines from the last to the first.
# So "down" minimises the rows, from the top. The last two directions are a volume's.
SWEEPS = {
    "down": (0, False),
    "right": (1, False),
    "up": (0, True),
    "left": (1, True),
    "in": (2, False),
    "out": (2, True),
}
# With edges that skip a pixel, bands take L^3 operations a pixel. Beyond so many labels, `Paths` are the
# better use of the time, though they minimise only a part of a line at once.
MAX_PAIR_LABELS = 16
MAX_PADDING = 2.0  # bands may take so many times the pixels' own room: emptier lanes waste memory and time...
SMALL = 2**20  # ...which does not matter, if they hold no more than so many costs


class Scanlines:
    """A grid's lines along each axis, or two covers of any other graph by paths. Options are as in `sgga`."""

    def __init__(
        self,
        mrf: MRF,
        rng: Generator,
        bands: int | None = None,
        order: Sequence[str] | None = None,
        priority: ArrayLike | None = None,
    ) -> None:
        self.mrf = mrf
        self.families = _families(mrf, rng, bands)

        usual = tuple(SWEEPS)[: 2 * len(self.families)]
        self.directions = usual if order is None else tuple(order)
        if sorted(self.directions) != sorted(usual):
            raise ValueError(f"order must be a permutation of {usual}, not {order!r}")

        self.priorities: dict[int, Priority] = {}  # by the number of the family
        if priority is not None:
            values = checked_priority(priority, mrf.n_edges)
            for number, family in enumerate(self.families):
                cross_edges = family.cross_edges()
                if len(cross_edges):
                    self.priorities[number] = Priority(values, cross_edges)

    def sweep(self, labels: Labels, direction: str, kept: float, rng: Generator) -> None:
        """Minimise every line in turn, in place, on a random subgraph with this share of the cross edges."""
        number, backwards = SWEEPS[direction]
        if number in self.priorities and 0 < kept < 1:
            subgraph = self.priorities[number].draw(kept, rng)
        else:
            subgraph = Subgraph(*draw(kept, rng))
        self.families[number].sweep(labels, subgraph, backwards, is_whole=kept == 1)

    def receive(self, held: Held) -> None:
        """For guided SGGA: from now on, a dropped edge contributes its message instead of nothing."""
        for family in self.families:
            family.receive(held)


def _families(mrf: MRF, rng: Generator, bands: int | None) -> Sequence[Bands | Paths]:
    if bands is not None and checks.count(bands, "bands") > LANES:
        raise ValueError(f"bands must be from 1 to {LANES}, not {bands}")
    axes = range(len(mrf.lattice.shape) if mrf.lattice else 0)[::-1]  # a row runs along the last axis

    obstacle = why_no_bands(mrf, bands)
    if not obstacle:
        edges = BandEdges(mrf)
        note(f"scanlines on vectors of {np.dtype(edges.dtype)}")
        return [Bands(mrf, edges, axis, bands or LANES) for axis in axes]
    if bands not in (None, 1):
        raise ValueError(
            f"bands={bands} cannot be had, since {obstacle}; its lines are minimised one at a time"
        )
    note("scalar scanlines")
    covers = [grid_lines(mrf.lattice, axis) for axis in axes] if mrf.lattice else random_lines(mrf, rng)
    solver = TreeSolver(mrf)
    return [Paths(mrf, solver, cover) for cover in covers]


def why_no_bands(mrf: MRF, bands: int | None = None) -> str:
    """What keeps a model's lines from being laid out as bands; empty if nothing does."""
    lattice = mrf.lattice
    if lattice is None:
        return "the model is no grid with one label count"
    longest_edge = int(np.abs(lattice.offsets).max(initial=1))
    if longest_edge > (MARGIN if len(lattice.shape) == 2 else 1):
        return f"the model has edges {longest_edge} pixels long"
    if longest_edge > 1:
        if mrf.max_labels > MAX_PAIR_LABELS:
            return f"the model has long edges and over {MAX_PAIR_LABELS} labels"
        return ""  # however empty their lanes, since only bands minimise such a line exactly
    if bands not in (None, 1):
        return ""  # the user's choice stands. One band is what `Paths` give anyway.
    room = mean_room(lattice, bands or LANES)
    if room > MAX_PADDING * mrf.n_nodes and room * mrf.max_labels > SMALL:
        return "its lanes would be mostly empty"
    return ""


def iteration_work(mrf: MRF) -> float:
    """About the operations of one sweep in each direction, with the default number of bands."""
    lattice = mrf.lattice
    if lattice is None or why_no_bands(mrf):
        sweep_work = mrf.n_nodes * node_work(mrf)
    else:
        form, _ = main_form(mrf)
        sweep_work = mean_room(lattice, LANES) * pixel_work(mrf.max_labels, form, lattice.offsets)
    n_directions = 2 * len(lattice.shape) if lattice else 4
    return n_directions * (sweep_work + CALL)

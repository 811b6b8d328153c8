"""The messages of TRW-S, laid out for a vector kernel and cut into blocks for threads."""

from typing import NamedTuple

import numpy as np

from sgga_core.driver.context import in_parallel, note, slices
from sgga_core.kernels import lanes, wiring
from sgga_core.kernels.long_pass import long_pass
from sgga_core.kernels.short_pass import short_pass
from sgga_core.layouts.blocks import Block, blocks_of
from sgga_core.layouts.parts import is_forest
from sgga_core.layouts.precision import scale_and_dtype
from sgga_core.layouts.unit_tables import unit_tables
from sgga_core.model.mrf import MRF, Labels
from sgga_core.model.scale import OPTIMAL, typical_spreads

# Of a vector that holds all of a node's labels. Each compiles on its own; fewer would waste more lanes.
WIDTHS = (4, 8, 16, 24, 32)
STRONG = (
    8  # typical edges: a margin is judged against no more, or any constraint would put its nodes in doubt
)
_NO_LABELS, _NO_MARGINS = np.empty(0, np.int32), np.empty(0, np.float32)


class Held(NamedTuple):
    """The messages of the last pass: values[start[e]:] / scale went into end into_upper[e] of edge e."""

    values: np.ndarray
    start: np.ndarray
    into_upper: np.ndarray
    scale: float


class Messages:
    """An iteration is `inward()`, against the order of the nodes, and then `outward()`, along it.

    Nodes should be numbered as `parts.in_local_order` leaves them. A `boost` above 1 passes on more of each
    belief than TRW-S does, towards belief propagation. That gives no bound, but settles on a labeling.
    """

    def __init__(self, mrf: MRF) -> None:
        self.mrf, self.uniform = mrf, len(mrf.costs) == mrf.n_nodes * mrf.max_labels
        short = self.uniform and mrf.max_labels <= WIDTHS[-1]
        self.width = next(width for width in WIDTHS if width >= mrf.max_labels) if short else lanes.LANES
        self.kernel, self.tables = (
            short_pass if short else long_pass,
            unit_tables(mrf, long_rows=not short),
        )
        self.offset = mrf.constant + mrf.cheapest_costs.sum()
        if self.tables.floors.any():
            self.offset += (mrf.weights * self.tables.floors[mrf.table_index]).sum()
        (self.scale, dtype), self.is_forest, self.last_bound = scale_and_dtype(mrf), is_forest(mrf), -np.inf
        self._lay_out(np.float64 if self.is_forest else dtype)

    def _lay_out(self, dtype: type) -> None:
        mrf, n, width, tables = self.mrf, self.mrf.n_nodes, self.width, self.tables
        longest, sizes = -(-mrf.max_labels // width), -(-mrf.n_labels[: 0 if self.uniform else n] // width)
        place = np.r_[0, np.cumsum(sizes, dtype=np.int64)]
        slot = place if self.uniform else np.r_[0, np.cumsum(sizes[mrf.edges].max(axis=1), dtype=np.int64)]
        n_costs, n_messages = (n * longest, mrf.n_edges * longest) if self.uniform else (place[-1], slot[-1])
        self.costs = wiring.Costs(
            lanes=(dtype(0),) * width,
            n_labels=mrf.n_labels,
            vectors=longest * self.uniform,
            place=place,
            slot=slot,
            unary=lanes.zeros(int(n_costs) * width, dtype),
            tables=tables.records,
            entries=lanes.zeros(len(tables.entries) + longest * width, dtype),
        )
        self.costs.entries[: len(tables.entries)] = tables.entries
        self.values = lanes.zeros(int(n_messages) * width, dtype)
        n_links, alike = (
            2 * mrf.n_edges + 1,
            len(tables.records) == 2 and tables.records[0] == tables.records[1],
        )
        self.wiring = wiring.Wiring(
            ends=np.empty((n, 3), np.uint32),
            other=np.empty(n_links, np.uint32),
            slot=np.empty(n_links, np.uint32),
            weight=np.empty(n_links, dtype),
            table=np.zeros(1 if alike else n_links + 1, np.uint32),
        )

        rows = np.isin(tables.records["reach"], (wiring.ROWS, wiring.METRIC)).any()
        self.work = 4 * (len(self.values) + len(self.costs.unary)) * (1 + rows * len(mrf.costs) / n / 16)
        self.phases = [[Block(0, n, False)]] if self.is_forest else blocks_of(mrf, self.work)
        self.scratch = {block: _scratch(longest * width, dtype) for phase in self.phases for block in phase}
        terms, links, factors = mrf.terms, mrf.adjacency, tables.factors * self.scale

        def fill(block: Block) -> None:
            for start, stop in slices(block.start, block.stop, self.work / n):
                at = (start * longest if self.uniform else int(place[start])) * width
                wiring.wire_nodes(
                    terms, mrf.cheapest_costs, self.scale, self.costs.unary, at, width, start, stop
                )
            wiring.wire_links(terms, links, self.wiring, factors, (self.costs.vectors, slot), tuple(block))

        in_parallel(fill, list(self.scratch))
        note(f"messages on vectors of {np.dtype(dtype)}")

    def inward(self, boost: float = 1) -> float:
        """Returns a lower bound, or minus infinity if boosted."""
        # In a forest a node passes its whole belief to its parent, so that one iteration is exact.
        sweep = wiring.Sweep(False, np.inf if self.is_forest else float(boost), _NO_LABELS, _NO_MARGINS, 0.0)
        bound, magnitude = np.sum(self._pass(sweep), axis=0) / self.scale
        if boost != 1:
            return -np.inf
        rounding = float(np.finfo(self.values.dtype).eps) * (magnitude + 2 / self.scale)
        # Where float32 is all that keeps a gap from closing, go on in float64.
        if (
            2 * rounding > max(OPTIMAL * bound, abs(bound - self.last_bound))
            and self.values.dtype == np.float32
        ):
            values = self.values
            self._lay_out(np.float64)
            self.values[:] = values
        self.last_bound = bound
        return float(self.offset + bound - rounding)

    def outward(
        self, labels: Labels = _NO_LABELS, boost: float = 1, margins: np.ndarray = _NO_MARGINS
    ) -> None:
        """Read off `labels`, if given; and in float32 `margins`, how clearly each was chosen."""
        strong = STRONG * typical_spreads(self.mrf)[1] * self.scale
        self._pass(wiring.Sweep(True, float(boost), labels, margins, strong))

    def held(self, outward: bool) -> Held:
        """What the last pass left, which went this way."""
        in_seam, costs = np.zeros(self.mrf.n_nodes, bool), self.costs
        for block in self.scratch:
            in_seam[block.start : block.stop] = block.is_seam
        lower, upper = in_seam[self.mrf.edges].T
        slots = np.arange(self.mrf.n_edges) * costs.vectors if costs.vectors else costs.slot[:-1]
        return Held(self.values, slots * len(costs.lanes), (lower <= upper) == outward, self.scale)

    def _pass(self, sweep: wiring.Sweep) -> list[tuple[float, float]]:
        def through(block: Block) -> list[tuple[float, float]]:
            return [
                self.kernel(self.wiring, self.costs, self.values, self.scratch[block], sweep, *part)
                for part in slices(block.start, block.stop, self.work / self.mrf.n_nodes, not sweep.outward)
            ]

        phases = self.phases if sweep.outward else self.phases[::-1]
        # Seams are too thin to be worth waking a thread for.
        done = []
        for phase in phases:
            done += [through(seam) for seam in phase] if phase[0].is_seam else in_parallel(through, phase)
        return [sums for block in done for sums in block]


def _scratch(size: int, dtype: type) -> wiring.Scratch:
    costs = lanes.zeros(size + 2 * wiring.WINDOW, dtype)
    costs[:] = wiring.FAR
    return wiring.Scratch(lanes.zeros(size, dtype), costs, np.zeros(size, np.int64), np.empty(3 * size))

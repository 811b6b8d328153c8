"""The messages of TRW-S, laid out for a vector kernel and cut into blocks for threads."""

import itertools
from functools import partial

import numpy as np

from sgga_core.messages import wiring
from sgga_core.messages.edge_messages import (
    Held,
    Reparametrisation,
    copy_held,
    empty_reparametrisation,
    move_beliefs_to_edges,
)
from sgga_core.messages.long_pass import long_pass
from sgga_core.messages.short_pass import short_pass
from sgga_core.messages.unit_tables import unit_tables
from sgga_core.model.base import Labels
from sgga_core.model.blocks import Block, blocks_of
from sgga_core.model.mrf import MRF
from sgga_core.runtime import lanes
from sgga_core.runtime.context import note, slices
from sgga_core.runtime.threads import in_parallel, in_pieces, in_rows

# Of a vector that holds all of a node's labels. Each compiles on its own; fewer would waste more lanes.
WIDTHS = (4, 8, 16, 24, 32)
# A margin is judged against at most so many typical edges, or any constraint would put its nodes in doubt.
STRONG = 8
BLURRED = 1e-6  # of the bound: float32 may not round away more than this, once the bound has all but settled
_NO_LABELS, _NO_MARGINS = np.empty(0, np.int32), np.empty(0, np.float32)


class Messages:
    """An iteration is a pass inward, against the order of the nodes, and then one outward, along it.

    Nodes should be numbered as `parts.in_local_order` leaves them. A `boost` above 1 passes on more of each
    belief than TRW-S does, towards belief propagation. That settles on a labeling.
    """

    def __init__(self, mrf: MRF) -> None:
        self.mrf, self.is_forest = mrf, mrf.analysis.forest_order is not None
        self.uniform = len(mrf.costs) == mrf.n_nodes * mrf.max_labels
        if self.uniform and mrf.max_labels <= WIDTHS[-1]:
            self.kernel, self.width = short_pass, next(width for width in WIDTHS if width >= mrf.max_labels)
        else:
            self.kernel, self.width = long_pass, lanes.LANES
        self.tables = unit_tables(mrf, long_rows=self.kernel is long_pass)
        self.offset = mrf.constant + mrf.least_costs.sum()
        if self.tables.floors.any():
            self.offset += (mrf.weights * self.tables.floors[mrf.table_index]).sum()
        self.last_total = -np.inf
        self.scale, dtype = mrf.analysis.scale, mrf.analysis.dtype
        self.strong = STRONG * mrf.analysis.typical_factor_spread * self.scale
        self._lay_out(np.float64 if self.is_forest else dtype)

    def _lay_out(self, dtype: type) -> None:
        mrf, n, width, tables = self.mrf, self.mrf.n_nodes, self.width, self.tables
        longest = -(-mrf.max_labels // width)
        if self.uniform:
            place = slot = np.zeros(1, np.int64)
            n_costs, n_messages = n * longest, mrf.n_edges * longest
        else:
            sizes = -(-mrf.n_labels // width)
            place = np.r_[0, np.cumsum(sizes, dtype=np.int64)]
            slot = np.r_[0, np.cumsum(sizes[mrf.edges].max(axis=1), dtype=np.int64)]
            n_costs, n_messages = int(place[-1]), int(slot[-1])
        self.costs = wiring.Costs(
            lanes=(dtype(0),) * width,
            n_labels=mrf.n_labels,
            vectors=longest * self.uniform,
            place=place,
            slot=slot,
            unary=lanes.empty(n_costs * width, dtype),
            tables=np.resize(tables.records, max(1, len(tables.records))),  # a pass begins with the first
            entries=lanes.zeros(len(tables.entries) + longest * width, dtype),
            diagonals=tables.diagonals,
        )
        self.costs.entries[: len(tables.entries)] = tables.entries
        self.values = lanes.empty(n_messages * width, dtype)
        in_rows(lambda values: values.fill(0), self.values)
        n_links = 2 * mrf.n_edges + 1
        alike = len(tables.records) == 2 and tables.records[0] == tables.records[1]
        self.wiring = wiring.Wiring(
            ends=np.empty((n, 3), np.uint32),
            shares=np.empty((n, 2), dtype),
            other=np.empty(n_links, np.uint32),
            slot=np.empty(n_links, np.uint32),
            weight=np.empty(n_links, dtype),
            table=np.zeros(1 if alike else n_links + 1, np.uint32),
        )

        rows = np.isin(tables.records["reach"], (wiring.ROWS, wiring.METRIC)).any()
        self.work = 4 * (len(self.values) + len(self.costs.unary)) * (1 + rows * len(mrf.costs) / n / 16)
        self.wide, self.seams = blocks_of(mrf, 0 if self.is_forest else self.work)
        self.scratch = {block: _scratch(longest * width, dtype) for block in self.wide + self.seams}
        terms, links, factors = mrf.terms, mrf.adjacency, tables.factors * self.scale

        def fill(block: Block) -> None:
            for start, stop in slices(block.start, block.stop, self.work / n):
                at = (start * longest if self.uniform else int(place[start])) * width
                wiring.wire_nodes(
                    terms, mrf.least_costs, self.scale, self.costs.unary, at, width, start, stop
                )
            wiring.wire_links(terms, links, self.wiring, factors, (self.costs.vectors, slot), tuple(block))

        in_parallel(fill, list(self.scratch))
        note(f"messages on vectors of {np.dtype(dtype)}")

    def inherit(self, whole: "Messages", nodes: np.ndarray) -> None:
        """Begin from the messages of the model that these are the `nodes` of."""
        both = [(own.wiring, own.values, own.width) for own in (whole, self)]
        copy = partial(wiring.inherit, *both, nodes, self.mrf.n_labels, self.scale / whole.scale)
        in_pieces(copy, len(nodes), self.work / len(nodes))

    def iterate(self, decoded: Labels = _NO_LABELS, boost: float = 1) -> None:
        """A backward pass and a forward pass. The second decodes a labeling into `decoded`, if given."""
        self._pass(self._sweep(False, boost=boost), self._sweep(True, decoded, boost=boost))

    def iterate_with_bound(self, decoded: Labels = _NO_LABELS, margins: np.ndarray = _NO_MARGINS) -> float:
        """An iteration that returns a lower bound, for which it passes less across the seams.

        margins: (n,) float32, filled with how clearly each decoded label was chosen.
        """
        return self._bound(*self._pass(self._sweep(False, proves=True), self._sweep(True, decoded, margins)))

    def backward_pass(self) -> float:
        """The first half of `iterate_with_bound`, for a caller who needs the messages that it leaves."""
        return self._bound(*self._pass(self._sweep(False, proves=True)))

    def forward_pass(self, decoded: Labels = _NO_LABELS) -> None:
        """The second half."""
        self._pass(self._sweep(True, decoded))

    def reparametrisation(self) -> Reparametrisation:
        """Run one more iteration, and return the reparametrisation whose least costs add up to its bound."""
        mrf = self.mrf
        result = empty_reparametrisation(mrf)
        before = self.held(forward=True)
        copy_held(mrf.terms, before, result)
        self.backward_pass()
        copy_held(mrf.terms, self.held(forward=False), result)
        gamma = np.ones(mrf.n_nodes) if self.is_forest else self.wiring.shares[:, 1].astype(np.float64)
        is_link = mrf.weights * self.tables.factors[mrf.table_index] != 0
        move_beliefs_to_edges(mrf.terms, is_link, before.into_upper, gamma, result)
        self.forward_pass()
        return result

    def held(self, forward: bool) -> Held:
        """What the last pass left, which went this way."""
        in_seam, costs = np.zeros(self.mrf.n_nodes, bool), self.costs
        for seam in self.seams:
            in_seam[seam.start : seam.stop] = True
        lower, upper = in_seam[self.mrf.edges].T
        slots = np.arange(self.mrf.n_edges) * costs.vectors if costs.vectors else costs.slot[:-1]
        return Held(self.values, slots * len(costs.lanes), (lower <= upper) == forward, self.scale)

    def _sweep(
        self,
        outward: bool,
        labels: Labels = _NO_LABELS,
        margins: np.ndarray = _NO_MARGINS,
        boost: float = 1,
        proves: bool = False,
    ) -> wiring.Sweep:
        if self.is_forest and not outward:  # a node's whole belief goes to its parent, which is exact
            boost = np.inf
        return wiring.Sweep(outward, proves, float(boost), labels, margins, self.strong)

    def _pass(self, *sweeps: wiring.Sweep) -> list[float]:
        """An inward sweep, an outward one, or both. Returns the sums of the inward one.

        Seams come first on the way in and last on the way out, so a thread takes its block both ways.
        """
        cost = self.work / self.mrf.n_nodes

        def through(block: Block, *sweeps: wiring.Sweep) -> list[tuple[float, float]]:
            return [
                self.kernel(self.wiring, self.costs, self.values, self.scratch[block], sweep, *part)
                for sweep in sweeps
                for part in slices(block.start, block.stop, cost, backwards=not sweep.outward)
            ]

        sums = [through(seam, sweeps[0]) for seam in self.seams if not sweeps[0].outward]
        sums += in_parallel(lambda block: through(block, *sweeps), self.wide)
        sums += [through(seam, sweeps[-1]) for seam in self.seams if sweeps[-1].outward]
        return [sum(column) / self.scale for column in zip(*itertools.chain(*sums), strict=True)]

    def _bound(self, total: float, magnitude: float) -> float:
        rounding = float(np.finfo(self.values.dtype).eps) * (magnitude + 2 / self.scale)
        # Where float32 is all that keeps a gap from closing, go on in float64.
        is_blurred = 2 * rounding > max(BLURRED * total, abs(total - self.last_total))
        if is_blurred and self.values.dtype == np.float32:
            values = self.values
            self._lay_out(np.float64)
            self.values[:] = values
        self.last_total = total
        return float(self.offset + total - rounding)


def _scratch(size: int, dtype: type) -> wiring.Scratch:
    costs, stages = lanes.zeros(size + 2 * wiring.WINDOW, dtype), lanes.zeros(5 * size, dtype)
    costs[:] = stages[:] = wiring.FAR
    belief, live = lanes.zeros(size, dtype), np.zeros(size, np.int64)
    return wiring.Scratch(belief, costs, live, np.empty(3 * size), stages)

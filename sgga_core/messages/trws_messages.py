"""Run the passes of TRW-S: on threads, in the cheapest precision that serves, and with a true lower bound."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from sgga_core.driver.step import score
from sgga_core.messages import wiring
from sgga_core.messages.edge_messages import (
    Held,
    Reparametrisation,
    copy_held,
    empty_reparametrisation,
    move_beliefs_to_edges,
)
from sgga_core.messages.long_pass import long_pass
from sgga_core.messages.min_sum import new_scratch
from sgga_core.messages.short_pass import short_pass
from sgga_core.messages.table_plans import METRIC, ROWS, SMALL, plan_tables
from sgga_core.messages.wiring import SLOT, Pass, Run, Wiring
from sgga_core.model.base import Labels
from sgga_core.model.blocks import Block, blocks_of
from sgga_core.model.mrf import MRF
from sgga_core.model.rows import with_spare_lanes
from sgga_core.model.table_layout import edge_views, lay_out_tables
from sgga_core.runtime import lanes
from sgga_core.runtime.context import note, slices
from sgga_core.runtime.jit import kernel
from sgga_core.runtime.lanes import LANES
from sgga_core.runtime.threads import copied, in_parallel, in_pieces, in_rows

# A margin is judged against at most so many typical edges, or any constraint would put its nodes in doubt.
STRONG_EDGE = 8
ENTRY_WORK = 4  # about the operations that a pass spends on one entry of a message through a form
# Once the bound has settled, the passes go on in float64 if float32 rounds away more than the share BLURRED
# of it, or if the gap is within NEAR_PROOF such roundings. Switching sooner would take twice the time.
BLURRED = 5e-7
NEAR_PROOF = 16
MOMENTUM = 0.9  # more would carry news further in a stride, and overshoot more often

_NO_LABELS = np.empty(0, np.int32)
_NO_MARGINS = np.empty(0, np.float32)

PassKernel = Callable[[Pass, int, int], tuple[float, float]]  # with all its arrays already bound


class Messages:
    """TRW-S's messages on a finite model. Number its nodes as `in_local_order` does, or it converges slowly.

    A `boost` above 1 passes on more of each belief than TRW-S does, towards belief propagation. That settles
    on a labeling, but gives no bound.
    """

    def __init__(self, mrf: MRF) -> None:
        analysis = mrf.analysis
        self.mrf = mrf
        self.is_forest = analysis.forest_order is not None
        self.scale = analysis.scale  # of all costs and messages in the passes
        self._strong_edge = STRONG_EDGE * analysis.typical_factor_spread * self.scale
        self._width, self._runs = wiring.width_and_runs(mrf)
        self._first_cost, self._edge_slots = wiring.allot_memory(mrf, self._width, self._runs)

        # The passes see each term's costs above its least. Mostly no edge has any to add.
        if analysis.forms.least.any() or analysis.survey.least_weight < 0:
            self._offset = mrf.constant + analysis.least_energy
        else:
            self._offset = mrf.constant + mrf.least_costs.sum()
        self._last_total = -np.inf
        self._needs_float64 = False
        self._lay_out(np.float64 if self.is_forest else analysis.dtype)

    def iterate(self, decoded: Labels = _NO_LABELS, boost: float = 1) -> None:
        """A backward pass and a forward pass. The second decodes a labeling into `decoded`, if given."""
        backward = self._backward(finds_bound=True) if self.is_forest else self._backward(False, boost)
        self._run_passes(backward, self._forward(decoded, boost=boost))

    def iterate_with_bound(self, decoded: Labels = _NO_LABELS, margins: np.ndarray = _NO_MARGINS) -> float:
        """An iteration that returns a lower bound, for which it passes less across the seams.

        margins: (n,) float32, filled with how clearly each decoded label was chosen.
        """
        sums = self._run_passes(self._backward(finds_bound=True), self._forward(decoded, margins))
        return self._lower_bound(*sums, decoded)

    def ascend(self, n_iterations: int) -> Iterator[float]:
        """Iterate with momentum, and yield a bound between *strides* of a few iterations.

        The very last iteration is left to the caller, who may want to decode in it.

        TRW-S creeps in a steady direction. So between strides the messages are moved on by most of what the
        last stride moved them, as in Nesterov's method. That about halves the iterations. Any messages give
        a true bound, so the worst that can happen is an overshoot. If the bound falls, one move is left out
        (O'Donoghue and Candes 2015). Longer strides damp the oscillations that a long run would build up.
        """
        n_strides = round(n_iterations**0.5)
        before = copied(self.values, self.values.dtype.type) if n_strides > 1 else self.values
        last_bound = -np.inf
        for stride in range(n_strides):
            for _ in range((n_iterations + stride) // n_strides - 1):
                self.iterate()
            if stride == n_strides - 1:
                return
            bound = self.iterate_with_bound()
            yield bound
            momentum = self.values.dtype.type(MOMENTUM if bound > last_bound else 0)
            before = before.astype(self.values.dtype, copy=False)  # the passes may have gone over to float64
            in_rows(partial(_extrapolate, momentum), self.values, before)
            last_bound = bound

    def backward_pass(self) -> float:
        """The first half of `iterate_with_bound`, for a caller who needs the messages that it leaves."""
        return self._lower_bound(*self._run_passes(self._backward(finds_bound=True), None), _NO_LABELS)

    def forward_pass(self, decoded: Labels = _NO_LABELS) -> None:
        """The second half."""
        self._run_passes(None, self._forward(decoded))

    def held(self, forward: bool) -> Held:
        """What the last pass left, which went this way."""
        is_in_seam = np.zeros(self.mrf.n_nodes, bool)
        for seam in self.seams:
            is_in_seam[seam.start : seam.stop] = True
        lower_in_seam, upper_in_seam = is_in_seam[self.mrf.edges].T
        upper_is_later = lower_in_seam <= upper_in_seam
        start = self._edge_slots[:-1].astype(np.int64) * SLOT
        return Held(self.values, start, upper_is_later == forward, self.scale)

    def reparametrisation(self) -> Reparametrisation:
        """Run one more iteration, and return the reparametrisation whose least costs add up to its bound."""
        mrf = self.mrf
        result = empty_reparametrisation(mrf)
        into_senders = self.held(forward=True)
        copy_held(mrf.terms, into_senders, result)
        self.backward_pass()
        copy_held(mrf.terms, self.held(forward=False), result)
        _, weights = edge_views(self._layout, mrf)
        has_links = weights.astype(self.values.dtype) != 0
        gamma = self._wiring.gamma[:, 1].astype(np.float64)
        move_beliefs_to_edges(mrf.terms, has_links, into_senders.into_upper, gamma, result)
        self.forward_pass()
        return result

    def inherit(self, whole: "Messages", nodes: np.ndarray) -> None:
        """Begin from the messages of the model that these are the `nodes` of."""
        arrays = whole._wiring, whole.values, self._wiring, self.values
        copy = partial(wiring.inherit, *arrays, nodes, self.scale / whole.scale)
        in_pieces(copy, len(nodes), self.work / len(nodes))

    def use_float64(self) -> None:
        """Go on from the same messages in float64, which takes twice the time and memory."""
        if self.values.dtype != np.float64:
            values = self.values
            self._lay_out(np.float64)
            self.values[:] = values

    def _lay_out(self, dtype: Any) -> None:
        mrf = self.mrf
        mean_labels = len(mrf.costs) / mrf.n_nodes
        layout = lay_out_tables(mrf, dtype, self.scale, row_multiple=LANES if mean_labels > SMALL else 1)
        self._layout = layout
        self._tables = plan_tables(mrf, layout.views, layout.entries)
        self.values = lanes.empty(int(self._edge_slots[-1]) * SLOT, dtype)  # the messages
        in_rows(lambda values: values.fill(0), self.values)

        n_links = 2 * mrf.n_edges + 1
        is_symmetric = mrf.tables.forms.is_symmetric
        has_one_view = len(layout.views) == 2 and is_symmetric.all()
        self._wiring = Wiring(
            n_labels=mrf.n_labels,
            first_cost=self._first_cost,
            unary=lanes.empty(int(self._first_cost[-1]), dtype),
            ends=np.empty((mrf.n_nodes, 3), np.uint32),
            gamma=np.empty((mrf.n_nodes, 2), dtype),
            neighbour=np.empty(n_links, np.uint32),
            slot=np.empty(n_links, np.uint32),
            weight=np.empty(n_links, dtype),
            link_view=np.zeros(1, np.uint32) if has_one_view else np.empty(n_links, np.uint32),
        )

        self.work = float(ENTRY_WORK * (len(self.values) + len(self._wiring.unary)))  # operations in a pass
        methods = self._tables.plans["method"]
        if ((methods == ROWS) | (methods == METRIC)).any():
            self.work *= 1 + mean_labels / LANES
        self.wide, self.seams = blocks_of(mrf, 0 if self.is_forest else self.work)
        self._kernels = {block: self._kernels_for(block) for block in self.wide + self.seams}

        links = mrf.adjacency

        def wire(block: Block) -> None:
            for start, stop in slices(block.start, block.stop, self.work / mrf.n_nodes):
                wiring.wire_nodes(mrf.terms, mrf.least_costs, self.scale, self._wiring, start, stop)
            arrays = mrf.terms, links, layout, is_symmetric, self._edge_slots, self._wiring
            wiring.wire_links(*arrays, tuple(block), self.is_forest)

        in_parallel(wire, self.wide + self.seams)
        note(f"messages on vectors of {np.dtype(dtype)}")

    def _kernels_for(self, block: Block) -> list[tuple[Run, PassKernel]]:
        """The runs of nodes within a block, each with its pass. A block's thread has buffers of its own."""
        dtype = self.values.dtype
        buffer = with_spare_lanes(max(self.mrf.max_labels, self._width), dtype)
        arrays = self._wiring, self._tables, self.values, buffer
        kernels: list[tuple[Run, PassKernel]] = []
        for start, stop, is_short in self._runs:
            run = Run(max(start, block.start), min(stop, block.stop), is_short)
            if run.start >= run.stop:
                continue
            if is_short:
                visit = partial(short_pass, *arrays, (dtype.type(0),) * self._width)
            else:
                visit = partial(long_pass, *arrays, new_scratch(self.mrf.max_labels, dtype))
            kernels.append((run, visit))
        return kernels

    def _backward(self, finds_bound: bool, boost: float = 1) -> Pass:
        return Pass(False, finds_bound, float(boost), _NO_LABELS, _NO_MARGINS, self._strong_edge)

    def _forward(self, decoded: Labels, margins: np.ndarray = _NO_MARGINS, boost: float = 1) -> Pass:
        return Pass(True, False, float(boost), decoded, margins, self._strong_edge)

    def _run_passes(self, backward: Pass | None, forward: Pass | None) -> tuple[float, float]:
        """Either pass, or both. Returns the sums of the backward one, in the model's units.

        The seams come last in the order of the nodes. So a thread can take its wide block both ways at once.
        """
        if backward and self._needs_float64:
            self.use_float64()

        def both_ways(block: Block) -> tuple[float, float]:
            sums = self._visit(block, backward)
            self._visit(block, forward)
            return sums

        sums = [self._visit(seam, backward) for seam in self.seams]
        sums += in_parallel(both_ways, self.wide)
        for seam in self.seams:
            self._visit(seam, forward)
        total = sum(part for part, _ in sums)
        magnitude = sum(part for _, part in sums)
        return total / self.scale, magnitude / self.scale

    def _visit(self, block: Block, this_pass: Pass | None) -> tuple[float, float]:
        """One pass over one block."""
        total = 0.0
        magnitude = 0.0
        if this_pass is None:
            return total, magnitude
        node_work = self.work / self.mrf.n_nodes
        backwards = not this_pass.is_forward
        for run, visit in self._kernels[block][:: -1 if backwards else 1]:
            for start, stop in slices(run.start, run.stop, node_work, backwards):
                sums = visit(this_pass, start, stop)
                total += sums[0]
                magnitude += sums[1]
        return total, magnitude

    def _lower_bound(self, total: float, magnitude: float, decoded: Labels) -> float:
        """A backward pass's total, less what rounding may have added to it."""
        rounding = float(np.finfo(self.values.dtype).eps) * (magnitude + 2 / self.scale)
        bound = float(self._offset + total - rounding)
        has_settled = abs(total - self._last_total) < 2 * rounding
        self._last_total = total
        if has_settled and self.values.dtype == np.float32:
            is_near_proof = len(decoded) > 0 and score(self.mrf, decoded) - bound < NEAR_PROOF * rounding
            self._needs_float64 = is_near_proof or rounding > BLURRED * total
        return bound


@kernel
def _extrapolate(momentum: float, messages: np.ndarray, before: np.ndarray) -> None:
    """Move the messages on, away from `before`, which then takes their place. None falls below 0."""
    for at in range(len(messages)):
        now = messages[at]
        messages[at] = max(now + momentum * (now - before[at]), np.float32(0))
        before[at] = now

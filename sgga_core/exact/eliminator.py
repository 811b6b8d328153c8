"""The memory for some buckets, and the passes over them, in slices that keep a deadline."""

from collections.abc import Iterator

import numpy as np

from sgga_core.exact.blocks import Scratch, Tables
from sgga_core.exact.buckets import Buckets
from sgga_core.exact.passes import Probabilities, pass_downward, pass_upward
from sgga_core.exact.pruning import Domains
from sgga_core.model.factors import Factors
from sgga_core.runtime.context import SLICE, checkpoint
from sgga_core.runtime.lanes import LANES

Range = tuple[int, int]


def joint_starts(factors: Factors) -> np.ndarray:
    """(F + 1,): where each factor's joint probabilities begin. They have the strides of its costs."""
    reaches = factors.strides * (factors.n_labels[factors.nodes] - 1)
    sizes = 1 + np.add.reduceat(reaches, factors.first_slot[:-1])
    return np.concatenate([[0], sizes.cumsum()])


class Eliminator:
    tables: Tables

    def __init__(self, factors: Factors, buckets: Buckets, temperature: float) -> None:
        self.factors = factors
        self.buckets = buckets
        self.temperature = temperature
        self.messages = np.empty(buckets.sizes.messages)
        repeated, block, least, sums = np.zeros((4, buckets.sizes.block + LANES))
        self.scratch = Scratch(repeated, block, least, sums, np.empty(buckets.sizes.offsets, np.int64))

    def set_domains(self, domains: Domains) -> None:
        """Before each upward pass. The counts must be those that the buckets were made for."""
        tree, layout, _ = self.buckets
        digits = np.zeros(len(domains.counts), np.int64)
        self.tables = Tables(self.factors, domains, tree, layout, 1 / self.temperature, self.messages, digits)

    def release(self) -> None:
        del self.tables, self.messages, self.scratch

    def upward(self, summing: bool) -> float:
        """The least energy over the temperature; or if summing, -log Z."""
        for buckets, blocks in self._slices():
            pass_upward(self.tables, self.scratch, summing, buckets, blocks)
        return float(self.messages[-self.buckets.sizes.roots :].sum())

    def downward(self, with_factors: bool) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities of the nodes and the factors, after a summing pass. It uses up the messages."""
        sizes = self.buckets.sizes
        starts = sizes.received + (joint_starts(self.factors) if with_factors else np.zeros(1, np.int64))
        found = Probabilities(
            nodes=np.zeros(len(self.factors.costs)),
            inputs=np.zeros(starts[-1]),
            factor_start=starts[:-1],
            total=np.zeros(sizes.block),
        )
        self.tables.digits.fill(0)
        self.messages[-sizes.roots :] = 1
        for buckets, blocks in self._slices(backwards=True):
            pass_downward(self.tables, self.scratch, found, buckets, blocks)
        return found.nodes, found.inputs[sizes.received :].copy()

    def _slices(self, backwards: bool = False) -> Iterator[tuple[Range, Range]]:
        """Cut a pass into ranges of buckets and of their blocks, with checkpoints between."""
        layout = self.buckets.layout
        n_blocks = int(layout.first_block[-1])
        step = SLICE / 4  # the work is that of minimising, and a summing pass takes longer
        if self.buckets.work <= step:
            yield (0, len(layout.row)), (0, n_blocks)
            return
        inner_cuts = np.interp(np.arange(0, self.buckets.work, step), layout.work_before, layout.first_block)
        cuts = np.unique([*inner_cuts.astype(np.int64), n_blocks])
        first_buckets = np.searchsorted(layout.first_block, cuts[:-1], side="right") - 1
        end_buckets = np.searchsorted(layout.first_block, cuts[1:])
        for at in reversed(range(len(cuts) - 1)) if backwards else range(len(cuts) - 1):
            checkpoint()
            yield (int(first_buckets[at]), int(end_buckets[at])), (int(cuts[at]), int(cuts[at + 1]))

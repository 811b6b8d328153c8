"""TRW-S's messages joined to the scanlines, so that a dropped edge can contribute its message."""

from collections.abc import Iterator

import numpy as np

from sgga_core.layouts.bands import Bands
from sgga_core.layouts.grid import GridCosts
from sgga_core.layouts.messages import GraphMessages, GridMessages, fits_wave
from sgga_core.layouts.scanlines import PathLines, Scanlines, fits_bands
from sgga_core.model.mrf import MRF


class Guide:
    """`hand_over` must follow each of the two passes whose messages are to guide the sweeps."""

    def __init__(self, mrf: MRF, rng: np.random.Generator) -> None:
        self.mrf, self.rng = mrf, rng
        self.costs = GridCosts(mrf) if fits_wave(mrf) and fits_bands(mrf) else None
        self.messages = GridMessages(self.costs, True) if self.costs else GraphMessages(mrf, True)
        self._lines: Scanlines | None = None

    def lines(self) -> Scanlines:
        """Laid out at first use. Random paths are drawn anew, so that each use has other moves."""
        if self._lines is None or self.mrf.lattice is None or len(self.mrf.lattice.shape) != 2:
            self._lines = Scanlines(self.mrf, self.rng, costs=self.costs, vector=self.costs is not None)
            if isinstance(self.messages, GraphMessages):
                for family in self._lines.families:
                    assert isinstance(family, PathLines)
                    family.guide = self.messages.messages
        return self._lines

    def hand_over(self, inward: bool) -> None:
        """A grid keeps only the last pass's messages, and in another layout than its sweeps need."""
        if isinstance(self.messages, GridMessages):
            for offset in range(len(self.messages.costs.offsets)):
                self._hand_over_offset(self.messages.stored(offset), offset, inward)

    def _hand_over_offset(self, parts: Iterator[tuple[int, np.ndarray]], offset: int, inward: bool) -> None:
        families = self.lines().families
        for first_label, stored in parts:
            for family in families:
                if isinstance(family, Bands) and (offset, inward) in family.cross:
                    family.set_guide(offset, inward, first_label, stored)

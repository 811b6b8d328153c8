"""Which cross edges a sweep keeps, when some are to come sooner than others."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.sgga.subgraph import ALL, Subgraph, draw

if TYPE_CHECKING:
    from sgga_core.sgga.scanlines import Family

# An edge is kept if a uniform number, plus so many times its rank from 0 to 1, is below a threshold. More
# would follow the priorities more strictly, and leave less to chance.
STRICTNESS = 2
POINTS = 257  # at which the kept share is tabulated against that threshold


class Priority:
    def __init__(self, priority: ArrayLike | None, n_edges: int, family: "Family") -> None:
        self.handicaps = np.empty(0, np.int64)
        if priority is None:
            return
        values = checks.real_array(priority, "priority")
        if values.shape != (n_edges,) or np.isnan(values).any():
            raise ValueError(
                f"priority has shape {values.shape}; expected {(n_edges,)}, one number an edge and no NaN"
            )
        if not len(rivals := np.sort(values[family.cross_edges()])):
            return
        # Edges of one priority share their mean rank.
        lower = np.searchsorted(rivals, values, "left") + np.searchsorted(rivals, values, "right")
        handicaps = STRICTNESS * (1 - lower / (2 * len(rivals)))
        self.handicaps = np.append(np.rint(ALL * handicaps).astype(np.int64), 0)[family.edge_numbers()]
        typical = np.quantile(handicaps[family.cross_edges()], (np.arange(POINTS) + 0.5) / POINTS)
        self.thresholds = np.linspace(handicaps.min(), handicaps.max() + 1, POINTS)
        self.shares = np.clip(self.thresholds[:, None] - typical, 0, 1).mean(axis=1)

    def draw(self, kept: float, rng: np.random.Generator) -> Subgraph:
        """A subgraph with this share of the cross edges."""
        if len(self.handicaps) and 0 < kept < 1:
            return Subgraph(*draw(float(np.interp(kept, self.shares, self.thresholds)), rng), self.handicaps)
        return Subgraph(*draw(kept, rng), self.handicaps[:0])

"""The random subgraph of one sweep: which of the cross edges it keeps.

No list of them is made. An edge is kept if a hash of its number and the sweep's random key is below a
threshold. So both of its ends get the same answer, whenever they ask.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.runtime.jit import inline

ALL = 2**32  # the number of hash values, and so the threshold that keeps every edge
NO_HANDICAPS = np.empty(0, np.int64)
# The handicap of the edge of lowest priority, in units of ALL. More would follow the priorities more
# strictly, and leave less to chance.
STRICTNESS = 2
POINTS = 257  # at which the kept share is tabulated against the threshold: more would meet it more exactly


class Subgraph(NamedTuple):
    key: int
    threshold: int
    handicaps: np.ndarray = NO_HANDICAPS  # (m,) int64: how much lower each edge's own threshold is; or empty


def draw(kept: float, rng: Generator) -> tuple[int, int]:
    """The key and the threshold of a subgraph that keeps each edge with probability `kept`."""
    return int(rng.integers(ALL)), round(kept * ALL)


@inline
def is_kept(edge: int, key: int, threshold: int) -> bool:
    """The hash multiplies by the golden ratio, and then mixes with the constants of MurmurHash3."""
    mixed = np.uint32(np.uint32(edge) * np.uint32(0x9E3779B1) + np.uint32(key))
    mixed = np.uint32(np.uint32(mixed ^ (mixed >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    mixed = np.uint32(np.uint32(mixed ^ (mixed >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return (threshold > 0) & (mixed <= np.uint32(threshold - 1))  # type: ignore[return-value]


@inline
def threshold_of(subgraph: Subgraph, edge: int) -> int:
    if len(subgraph.handicaps) == 0:
        return subgraph.threshold
    return min(max(subgraph.threshold - subgraph.handicaps[edge], 0), ALL)


def checked_priority(priority: ArrayLike, n_edges: int) -> np.ndarray:
    values = checks.real_array(priority, "priority")
    if values.shape != (n_edges,) or np.isnan(values).any():
        raise ValueError(
            f"priority has shape {values.shape}; expected {(n_edges,)}, one number an edge and no NaN"
        )
    return values


class Priority:
    """Draws subgraphs in which edges of high priority come sooner, while the kept share stays as asked.

    priority: (m,) numbers, of which only the order counts.
    cross_edges: the numbers of the edges that can be dropped. There must be some.
    """

    def __init__(self, priority: np.ndarray, cross_edges: np.ndarray) -> None:
        # Ranks run from 0 to 1, and edges of equal priority share their mean rank.
        ranked = np.sort(priority[cross_edges])
        n_below = np.searchsorted(ranked, priority, "left")
        n_not_above = np.searchsorted(ranked, priority, "right")
        ranks = (n_below + n_not_above) / (2 * len(ranked))
        handicaps = STRICTNESS * (1 - ranks)
        self.handicaps = np.rint(ALL * handicaps).astype(np.int64)

        # An edge is kept with probability threshold - handicap, cut off at 0 and 1.
        typical = np.quantile(handicaps[cross_edges], (np.arange(POINTS) + 0.5) / POINTS)
        self.thresholds = np.linspace(handicaps.min(), handicaps.max() + 1, POINTS)
        self.shares = np.clip(self.thresholds[:, None] - typical, 0, 1).mean(axis=1)

    def draw(self, kept: float, rng: Generator) -> Subgraph:
        """A subgraph with this share of the cross edges, for 0 < kept < 1."""
        threshold = float(np.interp(kept, self.shares, self.thresholds))
        return Subgraph(*draw(threshold, rng), self.handicaps)

"""From TRW-S's messages to a labeling: pass on ever more of each belief, on just the nodes that are in doubt.

TRW-S converges to beliefs that leave many nodes undecided. Belief propagation decides, but locks in its first
errors. Moving slowly from one to the other is a graduation of its own.
"""

import numpy as np

from sgga_core.auto.search import Search
from sgga_core.messages.trws_messages import Messages
from sgga_core.model.adjacency import dilated
from sgga_core.runtime.context import note

BOOST = 2  # the last one. On a 4-connected grid that is belief propagation.
EASING = 3  # the boost rises with this power of the time: a higher one lingers longer near TRW-S
INHERITED = 0.25  # the share of a part's ramp that the whole's messages stand for: more ends higher
READINGS = 3  # iterations between two labelings: each gives merging a chance, and costs about half of one
# Nodes are unclear below the first of these margins that leaves at most the share FEW so. A rim of up to RIM
# edges joins them while they stay FEW and, after its first edge, grow at most GROWTH times. More of any of
# these would miss fewer errors, at more time and memory.
MARGINS, FEW, RIM, GROWTH = (0.1, 0.05), 0.4, 4, 4


def share(mask: np.ndarray) -> float:
    """`mask.mean()`, ten times as fast."""
    return int(np.count_nonzero(mask)) / len(mask)


def sharpen(search: Search, messages: Messages, doubtful: np.ndarray | None, n_iterations: int) -> None:
    """Go on from the `messages` on the `doubtful` nodes, given the rest; with None, on all."""
    if doubtful is None:
        note("sharpening")
        unboosted = messages.values.copy()  # from which the bound goes on rising
        ramp(search, messages, n_iterations, first=n_iterations // 2)
        messages.values[:] = unboosted
    elif doubtful.any():
        note("sharpening of the nodes in doubt")
        with search.within(nodes := np.flatnonzero(doubtful).astype(np.int32)) as part:
            (own := Messages(part.mrf)).inherit(messages, nodes)
            ramp(part, own, n_iterations, first=int(INHERITED * n_iterations))


def in_doubt(search: Search, read: np.ndarray, margins: np.ndarray) -> np.ndarray | None:
    """The nodes that were `read` off unclearly or then overruled, and their neighbours; None if many."""
    masks = ((margins < margin) | (read != search.labels) for margin in MARGINS)
    if (doubtful := next((mask for mask in masks if share(mask) <= FEW), None)) is None:
        return None
    most = min(FEW, GROWTH * share(doubtful))
    for step in range(RIM):
        if share(wider := dilated(search.mrf.adjacency, doubtful)) > (most if step else FEW):
            break
        doubtful = wider
    return doubtful


def ramp(search: Search, messages: Messages, n_iterations: int, first: int = 0) -> None:
    """Pass messages with a rising boost, from iteration `first` on, and merge what is read off."""
    trial = search.labels.copy()
    for done in range(first + 1, n_iterations + 1):
        boost = 1 + (BOOST - 1) * (done / n_iterations) ** EASING
        if 2 * done > n_iterations and (n_iterations - done) % READINGS == 0:
            messages.iterate(trial, boost)
            search.merge(trial)
        else:
            messages.iterate(boost=boost)

"""From TRW-S's messages to a labeling: pass on ever more of each belief, on just the nodes that are in doubt.

TRW-S converges to beliefs that leave many nodes undecided. Belief propagation decides, but locks in its first
errors. Moving slowly from one to the other is a graduation of its own.
"""

import numpy as np

from sgga_core.driver.step import Steps, exhaust
from sgga_core.local.search import Search
from sgga_core.messages.trws_messages import Messages
from sgga_core.model.parts import around, share
from sgga_core.runtime.context import note

BOOST = 2  # the last one. On a 4-connected grid that is belief propagation.
EASING = 3  # the boost rises with this power of the time: a higher one lingers longer near TRW-S
INHERITED = 0.25  # the share of a part's ramp that the whole's messages stand for: more ends higher
READINGS = 3  # iterations between two labelings: each gives merging a chance, and costs about half of one
# Nodes are unclear below the first of these margins that leaves at most the share FEW so. A rim of up to RIM
# edges joins them while they stay FEW and, after its first edge, grow at most GROWTH times. More of any of
# these would miss fewer errors, at more time and memory.
MARGINS, FEW, RIM, GROWTH = (0.1, 0.05), 0.4, 4, 4


def sharpen(search: Search, messages: Messages, doubtful: np.ndarray | None, n_iterations: int) -> Steps:
    """Go on from the `messages` on the `doubtful` nodes, given the rest; with None, on all."""
    if doubtful is None:
        note("sharpening")
        unboosted = messages.values.copy()  # from which the bound goes on rising
        yield from ramp(search, messages, n_iterations, first=n_iterations // 2)
        messages.values[:] = unboosted
        search.spend(messages.work, n_iterations // 2)
    elif doubtful.any():
        note("sharpening of the nodes in doubt")
        with search.within(nodes := np.flatnonzero(doubtful).astype(np.int32)) as part:
            (own := Messages(part.mrf)).inherit(messages, nodes)
            exhaust(ramp(part, own, n_iterations, first=int(INHERITED * n_iterations)))
        search.spend(messages.work * share(doubtful), n_iterations)
        yield search.step()


def in_doubt(search: Search, read: np.ndarray, margins: np.ndarray) -> np.ndarray | None:
    """The nodes that were `read` off unclearly or then overruled, and their neighbours; None if many."""
    masks = ((margins < margin) | (read != search.labels) for margin in MARGINS)
    if (doubtful := next((mask for mask in masks if share(mask) <= FEW), None)) is None:
        return None
    most = min(FEW, GROWTH * share(doubtful))
    for step in range(RIM):
        if share(wider := around(search.mrf, doubtful)) > (most if step else FEW):
            break
        doubtful = wider
    return doubtful


def ramp(search: Search, messages: Messages, n_iterations: int, first: int = 0) -> Steps:
    """Pass messages with a rising boost, from iteration `first` on, and merge what is read off."""
    trial = search.labels.copy()
    for done in range(first + 1, n_iterations + 1):
        boost = 1 + (BOOST - 1) * (done / n_iterations) ** EASING
        if 2 * done > n_iterations and (n_iterations - done) % READINGS == 0:
            messages.iterate(trial, boost)
            yield from search.follow([trial])
        else:
            messages.iterate(boost=boost)

"""From TRW-S's messages to a labeling: pass on ever more of each belief, on just the nodes that are in doubt.

In TRW-S a node passes on the share gamma of its belief, and many nodes stay undecided. Belief propagation
passes on all of it. That decides, but locks in its first errors. Sharpening multiplies gamma by a *boost*
that rises slowly from 1, and so moves from the one to the other. It is a graduation of its own.
"""

import numpy as np

from sgga_core.auto.search import Search
from sgga_core.messages.trws_messages import Messages
from sgga_core.model.adjacency import dilated
from sgga_core.model.base import Labels

LAST_BOOST = 2  # on a 4-connected grid, that is belief propagation
EASING = 3  # the boost rises with this power of the time: a higher one lingers longer near TRW-S
DECODE_EVERY = 3  # iterations: each labeling gives merging a chance, and costs about half an iteration
# The share of the rise that is skipped, since TRW-S has done that work: on the whole model, and on a part,
# whose messages must first get used to its fixed rim. More is quicker, and ends higher.
SKIPPED_ON_WHOLE = 0.5
SKIPPED_ON_PART = 0.25
# Up to this much work in an iteration, all nodes are sharpened: that ends lower, and a part is no faster.
LEAST_WORK_FOR_A_PART = 2**19

# More of any of these four would put more nodes in doubt. That misses fewer errors, at more time and memory.
MARGINS = (0.1, 0.05)  # a label is unclear below the first of these margins that leaves few nodes so
FEW = 0.4  # of the nodes
RIM = 4  # edges around the unclear nodes, for as long as they stay few and...
GROWTH = 4  # ...after the first edge, grow at most so many times


def nodes_in_doubt(search: Search, decoded: Labels, margins: np.ndarray) -> np.ndarray | None:
    """The nodes whose label was decoded unclearly or then overruled, and those around them. None if many."""
    overruled = decoded != search.labels
    for margin in MARGINS:
        in_doubt = overruled | (margins < margin)
        if _share(in_doubt) <= FEW:
            break
    else:
        return None
    most = min(FEW, GROWTH * _share(in_doubt))
    for step in range(RIM):
        wider = dilated(search.model.adjacency, in_doubt)
        if _share(wider) > (most if step else FEW):
            break
        in_doubt = wider
    return np.flatnonzero(in_doubt).astype(np.int32)


def sharpen(search: Search, messages: Messages, nodes: np.ndarray | None, n_iterations: int) -> None:
    """Go on from the `messages` on these nodes, given the rest; with None, on all. The messages are kept."""
    if nodes is None or messages.work <= LEAST_WORK_FOR_A_PART:
        unboosted = messages.values.copy()  # from which the bound goes on rising
        _raise_boost(search, messages, n_iterations, SKIPPED_ON_WHOLE)
        messages.values[:] = unboosted
    elif len(nodes):
        with search.within(nodes) as part:
            own_messages = Messages(part.model)
            own_messages.inherit(messages, nodes)
            _raise_boost(part, own_messages, n_iterations, SKIPPED_ON_PART)


def _raise_boost(search: Search, messages: Messages, n_iterations: int, skipped: float) -> None:
    """Pass messages with a rising boost, and in its later half merge the labelings that they give."""
    decoded = search.labels.copy()
    for iteration in range(int(skipped * n_iterations) + 1, n_iterations + 1):
        progress = iteration / n_iterations
        boost = 1 + (LAST_BOOST - 1) * progress**EASING
        if progress > 0.5 and (n_iterations - iteration) % DECODE_EVERY == 0:
            messages.iterate(decoded, boost)
            search.merge(decoded)
        else:
            messages.iterate(boost=boost)


def _share(mask: np.ndarray) -> float:
    """`mask.mean()`, ten times as fast."""
    return int(np.count_nonzero(mask)) / len(mask)

"""Cut a model's nodes into ranges that threads can work on at once. The cut depends on the model alone.

    | wide block | seam | wide block | seam | wide block | seam | wide block |

A seam is as long as the longest edge, so no edge reaches across it from one wide block to the next.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from sgga_core.model.mrf import MRF

# More blocks would feed more cores. But news takes a pass to cross each seam, and each block costs a call.
SEAM_COST = 6  # b blocks need a model that is b * b times so many seams long
LEAST_WORK = 2**21  # operations in a block


class Block(NamedTuple):
    """The nodes from `start` to `stop` - 1."""

    start: int
    stop: int
    is_seam: bool


def blocks_of(mrf: MRF, work: float) -> tuple[list[Block], list[Block]]:
    """Wide blocks, as many as a power of two, and then the thin seams between them, if any.

    No edge joins two blocks of one list. `work` is the number of operations to share out.
    """
    n_nodes = mrf.n_nodes
    seam_length = max(1, mrf.analysis.survey.bandwidth)
    most_blocks = int(min(math.sqrt(n_nodes / seam_length / SEAM_COST), work / LEAST_WORK))
    if most_blocks < 2:
        return [Block(0, n_nodes, False)], []
    n_blocks = 2 ** (most_blocks.bit_length() - 1)
    # Each stretch is a wide block and its seam. The last seam would lie beyond the last node.
    ends = np.linspace(0, n_nodes + seam_length, n_blocks + 1).astype(int).tolist()
    wide = [Block(start, stop - seam_length, False) for start, stop in itertools.pairwise(ends)]
    seams = [Block(stop - seam_length, stop, True) for stop in ends[1:-1]]
    return wide, seams

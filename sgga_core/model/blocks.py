"""Cut a model's nodes into ranges that threads can work on at once. The cut depends on the model alone."""

import math
from typing import NamedTuple

import numpy as np

from sgga_core.model.mrf import MRF

# More blocks would feed more cores. But news takes a pass to cross each seam, and each block costs a call.
SEAM_COST = 6  # b blocks need a model that is b * b times so many seams long
LEAST_WORK = 2**21  # operations in a block


class Block(NamedTuple):
    start: int
    stop: int
    is_seam: bool


def blocks_of(mrf: MRF, work: float) -> tuple[list[Block], list[Block]]:
    """Wide blocks, as many as a power of two, and then the thin seams between them, if any.

    No edge joins two blocks of one list. `work` is the number of operations to share out.
    """
    n = mrf.n_nodes
    seam = max(1, mrf.analysis.survey.bandwidth)
    most = int(min(math.sqrt(n / seam / SEAM_COST), work / LEAST_WORK))
    if most < 2:
        return [Block(0, n, False)], []
    ends = np.linspace(0, n + seam, 2 ** (most.bit_length() - 1) + 1).astype(int).tolist()
    wide = [Block(start, stop - seam, False) for start, stop in zip(ends, ends[1:], strict=False)]
    return wide, [Block(stop - seam, stop, True) for stop in ends[1:-1]]

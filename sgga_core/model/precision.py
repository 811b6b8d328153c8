"""The range and the precision that vector kernels work in."""

import math

import numpy as np

from sgga_core.model.mrf import MRF
from sgga_core.model.scale import typical_cost, typical_spreads, widest_edge

FLOAT32_RANGE = 2.0**14  # leaves a typical cost 10 of float32's 24 bits beside the largest
FLOAT32_SIZES = 1e-12, 1e12  # unscaled, a typical cost, a weight or a table entry outside them might overflow
TABLE_SAMPLE = 100_003  # entries


def scale_and_dtype(mrf: MRF) -> tuple[float, type]:
    """A power of two that brings the widest spread of an edge's costs to about 1, and the float to use.

    That is float32 if the widest is close enough to a typical edge's and a typical node's.
    """
    pool, largest = mrf.tables, widest_edge(mrf)
    sample = np.arange(0, len(pool.values), 1 + len(pool.values) // TABLE_SAMPLE)
    floors = pool.reduce(np.minimum)
    # A table with a penalty in it has two scales of its own.
    steps = np.unique(pool.values[sample] - floors[np.searchsorted(pool.start, sample, "right") - 1])
    steps = steps[steps > 0]
    fits = largest <= FLOAT32_RANGE * min(typical_spreads(mrf))
    if len(steps):
        fits &= (pool.reduce(np.maximum) - floors).max() <= FLOAT32_RANGE * steps[len(steps) // 4]
    return math.ldexp(1, -max(math.frexp(largest or 1.0)[1], -1000)), np.float32 if fits else np.float64


def unscaled_dtype(mrf: MRF) -> type:
    """float32 takes half the time and memory, if the costs fit it as they are."""
    weight, entry = (float(np.abs(part).max(initial=0)) for part in (mrf.weights, mrf.tables.values))
    typical, (least, most) = typical_cost(mrf), FLOAT32_SIZES
    fits = all(least < size < most for size in (typical, weight, entry))
    return np.float32 if fits and weight * entry <= FLOAT32_RANGE * typical else np.float64

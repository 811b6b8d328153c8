"""Iterated conditional modes (Besag 1986)."""

import numpy as np
from numpy.random import Generator

from sgga_core.driver.step import Steps, until_stalled
from sgga_core.local.descent import descend
from sgga_core.local.link_rows import table_rows
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import slices

# A node moves only to gain, but a gain can be a rounding error, and those could go round in a circle.
MAX_IDLE_SWEEPS = 10


def icm(mrf: MRF, labels: Labels, rng: Generator) -> Steps:
    """Give each node in turn its cheapest label, given its neighbours, until none changes."""

    def sweeps() -> Steps:
        graph, stale = (mrf.terms, mrf.adjacency, table_rows(mrf)), np.ones(mrf.n_nodes, bool)
        while stale.any():
            for part in slices(0, mrf.n_nodes, mrf.analysis.sweep_work / mrf.n_nodes):
                descend(*graph, labels, stale, *part)
            yield labels

    yield from until_stalled(mrf, sweeps(), MAX_IDLE_SWEEPS)

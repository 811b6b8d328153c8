"""A model's exact tables, as each end of an edge reads them: for ICM and the trees."""

import numpy as np

from sgga_core.local.descent import FEW, Rows
from sgga_core.model.mrf import MRF


def table_rows(mrf: MRF) -> Rows:
    count, links = len(mrf.tables), mrf.adjacency
    both = mrf.tables.select(np.arange(count).repeat(2), np.tile([False, True], count), spare=FEW)
    table = 2 * mrf.table_index[links.edge] + (links.neighbour == mrf.edges[links.edge, 1])
    return Rows(
        mrf.weights[links.edge], table.astype(np.uint32), both.values, both.start, both.shapes[:, 1].copy()
    )

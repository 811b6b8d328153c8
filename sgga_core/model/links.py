"""What solvers need to know of a model's graph, found on the run's threads."""

from functools import partial
from typing import NamedTuple

import numpy as np

from sgga_core.model import graph
from sgga_core.runtime.context import current, in_parallel, in_pieces, n_pieces

EDGE_WORK = 16  # about the operations that it takes to list an edge
MOST_LISTERS = 4  # threads. Each reads all edges, so more would gain little.


class Survey(NamedTuple):
    """An edge of weight 0 is not there."""

    n_edges: int
    bandwidth: int  # the greatest difference between the numbers of two neighbours
    least_weight: float  # or 0, if that is less
    greatest_weight: float  # or 0

    @property
    def heaviest(self) -> float:
        return max(-self.least_weight, self.greatest_weight)


def survey(edges: np.ndarray, weights: np.ndarray) -> Survey:
    pieces = in_pieces(partial(graph.survey, edges, weights), len(edges), EDGE_WORK)
    counts, widths, least, most = zip(*pieces, strict=True)
    return Survey(sum(counts), max(widths), min(least), max(most))


def adjacency(n_nodes: int, edges: np.ndarray) -> graph.Adjacency:
    links = graph.Adjacency(
        np.zeros(n_nodes + 1, np.int64), *(np.empty(edges.size, np.int32) for _ in range(2))
    )
    count = min(current().threads, MOST_LISTERS, n_pieces(len(edges), EDGE_WORK))
    in_parallel(
        lambda at: graph.link(edges, links, n_nodes * at // count, n_nodes * (at + 1) // count), range(count)
    )
    return links

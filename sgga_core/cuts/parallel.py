"""One minimum cut on several threads, after Liu and Sun (2010).

The arcs between blocks of nodes are closed, and each block gets a maximum flow of its own. That does the
short paths, which on most models is nearly all of the work. One search of the whole graph then does the rest.
"""

import numpy as np

from sgga_core.cuts.graph import Graph, preflow
from sgga_core.cuts.maxflow import minimum_cut
from sgga_core.model.blocks import Block
from sgga_core.runtime.threads import in_parallel


def among(nodes: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Those of some ascending nodes that are from `start` to below `stop`."""
    first, last = np.searchsorted(nodes, np.array([start, stop], nodes.dtype))
    return nodes[first:last]


def cut_in_blocks(graph: Graph, nodes: np.ndarray, changed: np.ndarray, seams: list[Block]) -> np.ndarray:
    """As `minimum_cut`. changed: the nodes that have no good flow yet. seams: from `blocks_of`."""
    if not seams:
        preflow(graph, changed)
        return minimum_cut(graph, nodes)
    ends = [0, *(seam.stop for seam in seams), len(graph.excess)]

    def cut_block(at: int) -> None:
        preflow(graph, among(changed, ends[at], ends[at + 1]))
        minimum_cut(graph, among(nodes, ends[at], ends[at + 1]))

    crossing = np.concatenate([_arcs_across(graph, seam) for seam in seams])
    capacities = graph.residual[crossing]
    graph.residual[crossing] = 0
    try:
        in_parallel(cut_block, range(len(ends) - 1))
    finally:
        graph.residual[crossing] = capacities
    return minimum_cut(graph, nodes)


def _arcs_across(graph: Graph, seam: Block) -> np.ndarray:
    """The arcs between a seam and the nodes after it, in both directions."""
    first = graph.first[seam.start]
    forward = first + np.flatnonzero(graph.head[first : graph.first[seam.stop]] >= seam.stop)
    return np.concatenate([forward, graph.reverse[forward]])

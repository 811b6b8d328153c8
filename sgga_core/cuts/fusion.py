"""The fusion move (Lempitsky et al. 2010): every node keeps its label or takes a proposed one."""

from collections.abc import Hashable

import numpy as np

from sgga_core.cuts import moves
from sgga_core.cuts.flows import NO_FLOWS, push_flow, settle
from sgga_core.cuts.maxflow import Network
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import checkpoint


class Fusion:
    """Reusable buffers for the moves on one model with finite costs: 76 bytes a pixel on a 4-grid."""

    def __init__(self, mrf: MRF) -> None:
        self.mrf, self.network = mrf, Network.empty(mrf.n_nodes, mrf.n_edges)
        self.graph = (mrf.terms, mrf.adjacency, self.network)
        self.nodes = np.empty(mrf.n_nodes, np.uint32)
        self.flows: dict[Hashable, np.ndarray] = {}

    def fuse(self, labels: Labels, proposal: Labels, key: Hashable = None) -> float:
        """Move `labels` towards `proposal` in place, and return the fall in energy; with 0, nothing moved.

        The move is the best possible if it is submodular. Otherwise nodes that QPBO leaves open stay put.
        key: names a move that recurs, such as ("constant", 3) or ("shifted", -1). Its flow is kept, and the
            next move of that name starts from it. That saves time, and changes no result.
        """
        if key is not None and key not in self.flows and (len(self.flows) + 1) * self.mrf.n_edges <= 2**27:
            self.flows[key] = np.zeros(self.mrf.n_edges, np.float32)
        choice = moves.Choice(labels, proposal)
        nodes = self.cut(choice, self.flows.get(key, NO_FLOWS))
        return moves.accept(*self.graph, nodes, choice, labels)

    def cut(self, choice: moves.Choice, flows: np.ndarray = NO_FLOWS) -> np.ndarray:
        """Leave the decisions in the network's trees, and return the nodes that had a choice."""
        checkpoint()
        _, links, network = self.graph
        nodes = self.nodes[: moves.differing(choice, self.nodes)]
        moves.charge(self.mrf.terms, network, nodes, choice)
        n_products = moves.build(*self.graph, nodes, choice, flows)
        push_flow(links, network, nodes)
        if len(flows):
            moves.record_flows(network.residual, flows)
        if n_products:
            settle(links, network, nodes)
        return nodes

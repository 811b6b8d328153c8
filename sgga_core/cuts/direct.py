"""Graph cuts for direct use: maximum flow, QPBO, and the fusion of two labelings."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.cuts.binary import roof_dual
from sgga_core.cuts.flows import push_flow
from sgga_core.cuts.fusion import Fusion
from sgga_core.cuts.maxflow import SOURCE, Network
from sgga_core.cuts.moves import Choice
from sgga_core.model.adjacency import adjacency
from sgga_core.model.mrf import MRF, checked_pairwise
from sgga_core.model.preparation import prepare

MAX_FLOW_NODES = 2**27


class Flow(NamedTuple):
    value: float
    source_side: np.ndarray  # (n,) bool: the smallest source side of a minimum cut
    flows: np.ndarray  # (m,): along each edge


class RoofDual(NamedTuple):
    labels: np.ndarray  # 0, 1, or -1 for unlabelled
    lower_bound: float


def max_flow(edges: ArrayLike, capacities: ArrayLike, source: int, sink: int) -> Flow:
    """The maximum flow and minimum cut of a directed graph, by Boykov and Kolmogorov's algorithm.

    edges: (m, 2) node numbers, from and to. The nodes are 0 to the highest number named.
    capacities: (m,) numbers from 0 to inf.
    """
    ends, room, n_nodes = _checked_network(edges, capacities, source, sink)
    tail, head = ends.T
    is_inner = ~np.isin(np.arange(n_nodes), (source, sink))
    feeding, draining = (tail == source) & is_inner[head], (head == sink) & is_inner[tail]
    inner = is_inner[tail] & is_inner[head] & (tail != head)
    supply = np.bincount(head[feeding], room[feeding], n_nodes)
    demand = np.bincount(tail[draining], room[draining], n_nodes)

    network = Network.empty(n_nodes, int(inner.sum()))
    arcs = 2 * np.arange(inner.sum()) + (tail > head)[inner]
    network.residual[arcs], network.state["excess"] = room[inner], supply - demand
    links = adjacency(n_nodes, ends[inner].astype(np.int32))
    push_flow(links, network, np.arange(n_nodes, dtype=np.uint32))

    # Reverse arcs began at 0, so they hold the flows exactly even beside a huge capacity.
    flows = np.where((tail == source) & (head == sink), room, 0)
    flows[inner] = np.minimum(network.residual[arcs ^ 1], room[inner])
    sent = np.bincount(tail[inner], flows[inner], n_nodes) - np.bincount(head[inner], flows[inner], n_nodes)
    flows[feeding] = _shared(np.minimum(supply, demand + sent), head[feeding], room[feeding])
    flows[draining] = _shared(np.minimum(demand, supply - sent), tail[draining], room[draining])
    source_side = network.state["tree"] == SOURCE
    source_side[source] = True
    return Flow(float(flows[tail == source].sum()), source_side, flows)


def qpbo(mrf: MRF) -> RoofDual:
    """Label as much of a binary model as roof duality can, and bound its energy from below.

    The labels are persistent: written over any labeling, they do not raise its energy. So some minimiser
    agrees with them. A submodular model is labelled completely.
    """
    if checked_pairwise(mrf, "qpbo").max_labels > 2:
        raise ValueError(f"qpbo needs a binary model, but this one has up to {mrf.max_labels} labels")
    models = prepare(mrf)
    labels, bound = roof_dual(models.finite, Choice(np.zeros(mrf.n_nodes, np.int32), mrf.n_labels - 1))
    bound = models.finite.energy(labels) if bound is None else bound
    return RoofDual(labels.reshape(mrf.shape).astype(np.int64), models.offset + bound)


def fuse(mrf: MRF, a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """A labeling that takes each node's label from `a` or `b`, and is no worse than either.

    It is the best one if the choice is submodular. Nodes that QPBO leaves open follow the better of the two.
    """
    candidates = [checked_pairwise(mrf, "fuse").flat_labels(a, "a"), mrf.flat_labels(b, "b")]
    exact, soft, _ = prepare(mrf)
    better, worse = sorted(candidates, key=soft.energy)
    Fusion(soft).fuse(fused := better.copy(), worse)
    best = min([*candidates, fused], key=lambda labels: (exact.energy(labels), soft.energy(labels)))
    return best.reshape(mrf.shape).astype(np.int64)


def _shared(totals: np.ndarray, nodes: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Split each node's flow among its edges to one terminal, of which there may be several."""
    most = np.clip(totals[nodes], 0, room)
    sums = np.bincount(nodes, most, len(totals))[nodes]
    return most * np.divide(totals[nodes], sums, out=np.ones_like(most), where=sums > 0).clip(0, 1)


def _checked_network(
    edges: ArrayLike, capacities: ArrayLike, source: int, sink: int
) -> tuple[np.ndarray, np.ndarray, int]:
    from scipy.sparse import csgraph, csr_array  # slow to import

    ends, room = checks.edge_array(edges), checks.real_array(capacities, "capacities")
    if checks.count(source, "source", least=0) == checks.count(sink, "sink", least=0):
        raise ValueError(f"source and sink are both node {source}")
    if room.shape != (len(ends),):
        raise ValueError(f"capacities has shape {room.shape}; expected {(len(ends),)}, one for each edge")
    if (bad := ~(room >= 0)).any():
        raise ValueError(f"edge {bad.argmax()} has capacity {room[bad][0]}; expected a number from 0 to inf")
    n_nodes = int(max(ends.max(initial=0), source, sink)) + 1
    if ends.min(initial=0) < 0 or n_nodes > MAX_FLOW_NODES:
        raise ValueError(f"a node number is out of range: they run from 0 to {MAX_FLOW_NODES - 1:,}")
    unlimited = ends[np.isinf(room)]
    graph = csr_array((np.ones(len(unlimited)), tuple(unlimited.T)), shape=(n_nodes, n_nodes))
    if sink in csgraph.breadth_first_order(graph, source, return_predecessors=False):
        raise ValueError("the flow is unbounded: edges of infinite capacity lead from the source to the sink")
    return ends, room, n_nodes

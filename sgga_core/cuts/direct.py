"""Graph cuts for direct use: maximum flow, QPBO, and the fusion of two labelings."""

import bisect
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sgga_core import checks
from sgga_core.cuts.binary import roof_dual
from sgga_core.cuts.fusion import Fusion
from sgga_core.cuts.graph import from_edges
from sgga_core.cuts.maxflow import push_excess
from sgga_core.cuts.moves import Choice
from sgga_core.model.mrf import MRF, checked_pairwise
from sgga_core.model.preparation import prepare

MAX_FLOW_NODES = 2**27
TIER_BITS = 8  # capacities within so many bits are one tier: fewer would keep more digits, at more searches


class Flow(NamedTuple):
    value: float
    source_side: np.ndarray  # (n,) bool: the smallest source side of a minimum cut
    flows: np.ndarray  # (m,): along each edge


class RoofDual(NamedTuple):
    labels: np.ndarray  # 0, 1, or -1 for unlabelled
    lower_bound: float


def max_flow(edges: ArrayLike, capacities: ArrayLike, source: int, sink: int) -> Flow:
    """The maximum flow and minimum cut of a directed graph, by the push-relabel algorithm.

    Parameters
    ----------
    edges : array (m, 2)
        Node numbers, from and to. The nodes are 0 to the highest number named.
    capacities : array (m,)
        The most that each edge can carry, from 0 to inf.
    source, sink : int
        The nodes where the flow begins and ends.

    Returns
    -------
    value : float
        The flow from the source to the sink, which is also the capacity of a minimum cut.
    source_side : array (n,) of bool
        The smallest source side of a minimum cut.
    flows : array (m,)
        The flow along each edge.

    Examples
    --------
    >>> import sgga_core as sg
    >>> flow = sg.max_flow([(0, 1), (1, 2)], [3, 2], source=0, sink=2)
    >>> flow.value, flow.source_side.tolist()
    (2.0, [True, True, False])
    """
    ends, capacity, n_nodes = _checked_network(edges, capacities, source, sink)
    capacity = _capped(ends, capacity, n_nodes, source, sink)
    tail, head = ends.T
    is_inner = ~np.isin(np.arange(n_nodes), (source, sink))
    feeding = (tail == source) & is_inner[head]
    draining = (head == sink) & is_inner[tail]
    inner = is_inner[tail] & is_inner[head] & (tail != head)
    supply = np.bincount(head[feeding], capacity[feeding], n_nodes)
    demand = np.bincount(tail[draining], capacity[draining], n_nodes)

    # `push_excess` finds the smallest sink side, so it is given the network backwards.
    backwards = ends[inner, ::-1].astype(np.int32)
    sent, imbalance, reached = _push(backwards, capacity[inner], demand - supply)
    # What got stuck on the way returns to where it came from, by undoing some of that flow.
    undone, _, _ = _push(ends[inner].astype(np.int32), sent, np.maximum(imbalance, 0) - demand)

    flows = np.where((tail == source) & (head == sink), capacity, 0)
    flows[inner] = sent - undone
    outflow = np.bincount(tail, flows * inner, n_nodes) - np.bincount(head, flows * inner, n_nodes)
    flows[feeding] = _shared(np.minimum(supply, demand + outflow), head[feeding], capacity[feeding])
    flows[draining] = _shared(np.minimum(demand, supply - outflow), tail[draining], capacity[draining])
    source_side = np.zeros(n_nodes, bool)
    source_side[reached] = True
    source_side[source] = True
    return Flow(float(flows[tail == source].sum()), source_side, flows)


def qpbo(mrf: MRF) -> RoofDual:
    """Label as much of a binary model as roof duality can, and bound its energy from below.

    The labels are persistent: written over any labeling, they do not raise its energy. So some minimiser
    agrees with them. A submodular model is labelled completely.

    Parameters
    ----------
    mrf : MRF
        With at most two labels at each node.

    Returns
    -------
    labels : array of int
        Shaped like the model: 0, 1, or -1 where undecided.
    lower_bound : float

    Examples
    --------
    >>> import sgga_core as sg
    >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
    >>> labels, lower_bound = sg.qpbo(chain)
    >>> labels.tolist(), float(lower_bound)
    ([0, 0, 0], 1.0)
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

    Parameters
    ----------
    mrf : MRF
    a, b : array of int
        Two labelings, flat or shaped like the model.

    Returns
    -------
    array of int
        Shaped like the model.

    Examples
    --------
    >>> import sgga_core as sg
    >>> chain = sg.MRF([[0, 2], [1, 0], [0, 2]], [(0, 1), (1, 2)], sg.potts(2))
    >>> sg.fuse(chain, [0, 0, 1], [1, 0, 0]).tolist()
    [0, 0, 0]
    """
    candidates = [checked_pairwise(mrf, "fuse").flat_labels(a, "a"), mrf.flat_labels(b, "b")]
    exact, finite, _ = prepare(mrf)
    better, worse = sorted(candidates, key=finite.energy)
    fused = better.copy()
    Fusion(finite, qpbo_only=True).fuse(fused, worse)
    best = min([*candidates, fused], key=lambda labels: (exact.energy(labels), finite.energy(labels)))
    return best.reshape(mrf.shape).astype(np.int64)


def _push(edges: np.ndarray, capacity: np.ndarray, excess: np.ndarray) -> tuple[np.ndarray, ...]:
    """The flow along each directed edge, the excess that is left, and the smallest sink side."""
    graph, forward = from_edges(edges, np.column_stack([capacity, np.zeros_like(capacity)]), excess)
    sink_side = push_excess(graph, np.arange(len(excess), dtype=np.uint32))
    return np.minimum(graph.residual[graph.reverse[forward]], capacity), graph.excess, sink_side


def _capped(ends: np.ndarray, capacity: np.ndarray, n_nodes: int, source: int, sink: int) -> np.ndarray:
    """The capacities, cut down to twice that of some cut. That changes no minimum cut.

    Otherwise a huge excess would travel along huge edges, and round away the flows that it meets.
    """
    from scipy.sparse import csgraph, csr_array  # slow to import

    def reached_above(limit: float) -> np.ndarray:
        wide = ends[capacity > limit]
        matrix = csr_array((np.ones(len(wide)), tuple(wide.T)), shape=(n_nodes, n_nodes))
        is_reached = np.zeros(n_nodes, bool)
        is_reached[csgraph.breadth_first_order(matrix, source, return_predecessors=False)] = True
        return is_reached

    # Find the lowest tier whose edges, with all lower ones, cut the sink off.
    levels = np.unique(np.append(capacity[capacity < np.inf], 0))
    tiers = np.frexp(levels)[1] // TIER_BITS
    limits = levels[np.append(tiers[1:] != tiers[:-1], True) | (levels == 0)].tolist()
    lowest = bisect.bisect_left(limits, True, key=lambda limit: not reached_above(limit)[sink])
    if lowest == len(limits):
        raise ValueError("the flow is unbounded: edges of infinite capacity lead from the source to the sink")
    side = reached_above(limits[lowest])
    cut = capacity[side[ends[:, 0]] & ~side[ends[:, 1]]].sum()
    return np.minimum(capacity, 2 * cut or 1.0)


def _shared(totals: np.ndarray, nodes: np.ndarray, capacity: np.ndarray) -> np.ndarray:
    """Split each node's flow among its edges to one terminal, of which there may be several."""
    most = np.clip(totals[nodes], 0, capacity)
    sums = np.bincount(nodes, most, len(totals))[nodes]
    return most * np.divide(totals[nodes], sums, out=np.ones_like(most), where=sums > 0).clip(0, 1)


def _checked_network(
    edges: ArrayLike, capacities: ArrayLike, source: int, sink: int
) -> tuple[np.ndarray, np.ndarray, int]:
    ends = checks.edge_array(edges)
    capacity = checks.real_array(capacities, "capacities")
    if checks.count(source, "source", least=0) == checks.count(sink, "sink", least=0):
        raise ValueError(f"source and sink are both node {source}")
    if capacity.shape != (len(ends),):
        raise ValueError(f"capacities has shape {capacity.shape}; expected {(len(ends),)}, one for each edge")
    if (bad := ~(capacity >= 0)).any():
        raise ValueError(
            f"edge {bad.argmax()} has capacity {capacity[bad][0]}; expected a number from 0 to inf"
        )
    n_nodes = int(max(ends.max(initial=0), source, sink)) + 1
    if ends.min(initial=0) < 0 or n_nodes > MAX_FLOW_NODES:
        raise ValueError(f"a node number is out of range: they run from 0 to {MAX_FLOW_NODES - 1:,}")
    return ends, capacity, n_nodes

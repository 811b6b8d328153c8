"""Some of an MRF's nodes as a model of their own."""

import numpy as np

from sgga_core.model.adjacency import Adjacency, follow, links_of
from sgga_core.model.base import Labels
from sgga_core.model.edges import Edges
from sgga_core.model.mrf import MRF
from sgga_core.model.terms import TERM_WORK, Terms, conditional_costs
from sgga_core.runtime.jit import kernel
from sgga_core.runtime.short_loops import unsigned
from sgga_core.runtime.threads import in_parallel, in_pieces

EdgeArrays = tuple[np.ndarray, np.ndarray, np.ndarray]  # the ends, weights and table_index of `Edges`


def condition(mrf: MRF, nodes: np.ndarray, labels: Labels | None) -> MRF:
    """The model of these nodes, in this order, given all others' `labels`. With None, those are left out.

    It lacks what the others pay among themselves, so its energies differ from the whole's by a constant.
    """
    nodes = nodes.astype(np.int32)
    number = np.full(mrf.n_nodes, -1, np.int32)  # each node's in the new model
    number[nodes] = np.arange(len(nodes))
    given = np.full(mrf.n_nodes, -1, np.int32) if labels is None else labels.astype(np.int32)
    given[nodes] = -1
    n_labels = mrf.n_labels[nodes]
    links = mrf.adjacency

    # The nodes are shared among threads, so first count what each piece will write.
    def count(start: int, stop: int) -> tuple[int, int, int, int]:
        n_edges = _count_inner_edges(links, mrf.weights, nodes[start:stop], number)
        return start, stop, n_labels[start:stop].sum(), n_edges

    node_work = TERM_WORK * (len(mrf.costs) + 4 * mrf.n_edges) / mrf.n_nodes
    starts, stops, n_costs, n_edges = np.array(in_pieces(count, len(nodes), node_work)).T
    costs = np.empty(n_costs.sum())
    total = n_edges.sum()
    inner = np.empty((total, 2), np.int32), np.empty(total), np.empty(total, np.int32)

    def fill(piece: int) -> None:
        some = nodes[starts[piece] : stops[piece]]
        own_costs = costs[n_costs[:piece].sum() :]
        _copy_nodes(mrf.terms, links, some, number, given, own_costs, inner, n_edges[:piece].sum())

    in_parallel(fill, range(len(starts)))
    part = MRF.from_parts(costs, n_labels, Edges(*inner, mrf.tables), mrf.constant)
    part.big_m = mrf.big_m
    return part


@kernel
def _count_inner_edges(links: Adjacency, weights: np.ndarray, nodes: np.ndarray, number: np.ndarray) -> int:
    """How many edges `_copy_nodes` lists for these nodes."""
    count = 0
    for node in nodes:
        own_number = number[node]
        for link in links_of(links, node):
            is_later = number[unsigned(links.neighbour[link])] > own_number
            count += is_later & (weights[unsigned(links.edge[link])] != 0)
    return count


@kernel
def _copy_nodes(
    terms: Terms,
    links: Adjacency,
    nodes: np.ndarray,
    number: np.ndarray,
    given: np.ndarray,
    costs: np.ndarray,
    inner: EdgeArrays,
    n_edges: int,
) -> None:
    """Write these nodes' `costs`, and list their edges to later nodes of the part after the first `n_edges`.

    number: (n,) each node's in the part, or -1. given: (n,) the labels of the others, and else -1.
    """
    ends, weights, table_index = inner
    at = 0
    for node in nodes:
        conditional_costs(terms, links, node, given, costs[at:])
        at += terms.n_labels[node]
        for link in links_of(links, node):
            other, arc = follow(links, link, node, 0)
            edge = unsigned(links.edge[link])
            if number[other] > number[node] and terms.weights[edge] != 0:
                own_end = arc & 1  # the ends keep their order, which is that of the table's axes
                ends[n_edges, own_end] = number[node]
                ends[n_edges, 1 - own_end] = number[other]
                weights[n_edges] = terms.weights[edge]
                table_index[n_edges] = terms.table_index[edge]
                n_edges += 1

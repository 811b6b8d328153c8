"""Each node's neighbours, and the searches along them.

An edge has two *links*, one in the list of each of its nodes, and two *arcs*, one for each direction. Arc 2e
leaves edge e's lower node, and arc 2e + 1 is its reverse.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sgga_core.runtime.context import current
from sgga_core.runtime.jit import inline, kernel, lazy_kernel
from sgga_core.runtime.short_loops import few, unsigned
from sgga_core.runtime.threads import in_parallel, in_pieces, n_pieces

LINK_WORK = 16  # about the operations that it takes to list or to follow an edge
MOST_LISTERS = 4  # threads. Each of them reads all edges, so more would gain little.


class Adjacency(NamedTuple):
    """Node p's links are first[p] to first[p + 1] - 1, in the order of their edges."""

    first: np.ndarray  # (n + 1,) int64
    neighbour: np.ndarray  # (2m,) int32
    edge: np.ndarray  # (2m,) int32


@inline
def links_of(links: Adjacency, node: int) -> range:
    return few(links.first[node], links.first[node + 1])


@inline
def follow(links: Adjacency, link: int, node: int, reverse: int) -> tuple[np.uint32, np.uint32]:
    """The node at the far end of a link, and the arc that leads there (or back, if `reverse` is 1)."""
    other = np.uint32(links.neighbour[link])
    arc = 2 * links.edge[link] + (node > other)
    return other, np.uint32(arc ^ reverse)


def adjacency(n_nodes: int, edges: np.ndarray) -> Adjacency:
    """edges: (m, 2) int32."""
    links = Adjacency(
        first=np.zeros(n_nodes + 1, np.int64),
        neighbour=np.empty(edges.size, np.int32),
        edge=np.empty(edges.size, np.int32),
    )
    count = min(MOST_LISTERS, n_pieces(len(edges), LINK_WORK))
    if count > 1:
        count = min(count, current().threads)

    ends = edges.reshape(-1)
    ends.flags.writeable = False  # as a model's edges are. Otherwise numba would compile the kernel twice.

    def list_piece(at: int) -> None:
        _list_links(ends, links, n_nodes * at // count, n_nodes * (at + 1) // count)

    in_parallel(list_piece, range(count))
    return links


@lazy_kernel
def _list_links(ends: np.ndarray, links: Adjacency, start: int, stop: int) -> None:
    """List the links of the nodes from `start` to `stop`, by a counting sort of the edges' (2m,) `ends`.

    first[p + 1] comes as 0. It counts node p's links, then points at the next free one, and so ends up right.
    """
    cursor = links.first[1:]
    n_before = 0
    for node in ends:
        if start <= node < stop:
            cursor[unsigned(node)] += 1
        n_before += node < start
    for node in range(start, stop):
        degree = cursor[node]
        cursor[node] = n_before
        n_before += degree
    for end in range(len(ends)):
        node = ends[end]
        if start <= node < stop:
            link = cursor[unsigned(node)]
            cursor[unsigned(node)] = link + 1
            links.neighbour[unsigned(link)] = ends[unsigned(end ^ 1)]
            links.edge[unsigned(link)] = end >> 1


def breadth_first(links: Adjacency, weights: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """The nodes in the order of a search from each root in turn. An edge of weight 0 is not followed."""
    order = np.empty(len(links.first) - 1, np.int32)
    count = _search(links, weights, roots.astype(np.int32), np.zeros(len(order), bool), order)
    return order[:count]


@lazy_kernel
def _search(
    links: Adjacency, weights: np.ndarray, roots: np.ndarray, seen: np.ndarray, order: np.ndarray
) -> int:
    n_done = 0
    n_found = 0
    for root in roots:
        if seen[root]:
            continue
        seen[root] = True
        order[n_found] = root
        n_found += 1
        while n_done < n_found:
            node = order[n_done]
            n_done += 1
            for link in links_of(links, node):
                other = unsigned(links.neighbour[link])
                if not seen[other] and weights[unsigned(links.edge[link])] != 0:
                    seen[other] = True
                    order[n_found] = other
                    n_found += 1
    return n_found


def dilated(links: Adjacency, marked: np.ndarray) -> np.ndarray:
    """The marked nodes and their neighbours. Both masks are (n,) bool."""
    wider = marked.copy()
    in_pieces(partial(_mark_neighbours, links, marked, wider), len(marked), LINK_WORK)
    return wider


@kernel
def _mark_neighbours(links: Adjacency, marked: np.ndarray, wider: np.ndarray, start: int, stop: int) -> None:
    for node in range(start, stop):
        if marked[node]:
            for link in links_of(links, node):
                wider[unsigned(links.neighbour[link])] = True

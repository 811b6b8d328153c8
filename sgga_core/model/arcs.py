"""Walk a graph by its arcs: arc 2e leaves edge e's lower node, and arc 2e + 1 is its reverse.

Indices are unsigned, which spares each access numba's test for a negative one.
"""

import numpy as np

from sgga_core.model.graph import Adjacency, Terms
from sgga_core.runtime.jit import inline
from sgga_core.runtime.short_loops import few


@inline
def links_of(links: Adjacency, node: int) -> range:
    return few(links.first[node], links.first[node + 1])


@inline
def follow(links: Adjacency, link: int, node: int, reverse: int) -> tuple[np.uint32, np.uint32]:
    """The node at the far end of a link, and the arc that leads there (or back, if `reverse` is 1)."""
    other = np.uint32(links.neighbour[link])
    return other, np.uint32((2 * links.edge[link] + (node > other)) ^ reverse)


@inline
def arc_cost(terms: Terms, edge: int, arc: int, own_label: int, other_label: int) -> float:
    """An edge's cost, as seen from the node that `arc` leaves."""
    table = np.uint32(terms.table_index[edge])
    row, column = (other_label, own_label) if arc & 1 else (own_label, other_label)
    return (
        terms.weights[edge]
        * terms.values[np.uint64(terms.start[table] + row * terms.columns[table] + column)]
    )

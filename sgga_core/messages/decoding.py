"""From TRW-S's messages to a node's label, and to how clearly it was chosen. Both passes call these."""

from typing import Any

import numpy as np

from sgga_core.messages.min_sum import FAR
from sgga_core.messages.table_plans import Tables
from sgga_core.messages.wiring import Wiring, view_number
from sgga_core.runtime.jit import inline
from sgga_core.runtime.lanes import if_less, load_like, minimum
from sgga_core.runtime.short_loops import few, unsigned


@inline
def add_decoded_edges(wiring: Wiring, tables: Tables, node: int, labels: Any, costs: Any, at: int) -> Any:
    """`costs`, plus what the labels from `at` on pay beside the `labels` of the node's earlier neighbours."""
    for link in few(wiring.ends[node, 0], wiring.ends[node, 1]):
        view = tables.views[unsigned(view_number(wiring, link) ^ 1)]  # the neighbour's
        row = view.start + labels[wiring.neighbour[link]] * view.stride
        costs = costs + load_like(costs, tables.entries, row + at) * wiring.weight[link]
    return costs


@inline
def margin(wiring: Wiring, tables: Tables, node: int, lead: float, strong_edge: float) -> float:
    """The `lead` of a node's label over all its others, in units of the most that one of its edges can cost.

    An edge counts as no more than `strong_edge`.
    """
    strongest = 0.0
    for link in few(wiring.ends[node, 0], wiring.ends[node, 2]):
        strongest = max(strongest, wiring.weight[link] * tables.views[view_number(wiring, link)].cap)
    return lead / min(strongest, strong_edge) if strongest else np.inf


@inline
def least_rival(rival: Any, beliefs: Any, labels: Any, chosen: int) -> Any:
    """Lane by lane, the lesser of `rival` and the belief. The chosen label does not count."""
    distance = labels - chosen
    return minimum(rival, if_less(distance * distance, 0.5, FAR, beliefs))

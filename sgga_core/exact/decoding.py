"""Read labelings from the messages of an upward pass.

Go through the buckets from the last to the first. When a node's turn comes, its separator has labels, and its
bucket says what each of its own labels costs, with all the earlier nodes minimised or summed out.
"""

import numpy as np

from sgga_core.exact.buckets import input_numbers
from sgga_core.exact.passes import Tables, cost_of, own_cost_place
from sgga_core.exact.pruning import label_at
from sgga_core.runtime.jit import lazy_kernel, subroutine


def best_labeling(tables: Tables, labels: np.ndarray) -> None:
    """Enter the best labels of the buckets' nodes in `labels`, (n,) int32."""
    _decode(tables, len(tables.tree.order), labels, np.empty(len(tables.factors.costs)))


@subroutine
def _cost_labels(tables: Tables, bucket: int, excesses: np.ndarray) -> int:
    """Enter what each digit of a node costs above the best, given its separator. Returns the best."""
    node = tables.tree.order[bucket]
    best = 0
    for digit in range(tables.domains.counts[node]):
        tables.digits[node] = digit
        excesses[digit] = tables.scale * tables.factors.costs[own_cost_place(tables, node, digit)]
        for number in input_numbers(tables.tree, bucket):
            excesses[digit] += cost_of(tables, tables.tree.inputs[number])
        if excesses[digit] < excesses[best]:
            best = digit
    least = excesses[best]
    for digit in range(tables.domains.counts[node]):
        excesses[digit] -= least
    return best


@lazy_kernel
def _decode(tables: Tables, n_open: int, labels: np.ndarray, excesses: np.ndarray) -> None:
    """Give the nodes of the first `n_open` buckets their best digits. The others keep theirs.

    labels: (n,) takes the labeling. excesses: laid out like `domains.labels`, takes those of the open nodes.
    """
    for bucket in range(len(tables.tree.order) - 1, -1, -1):
        node = tables.tree.order[bucket]
        if bucket < n_open:
            tables.digits[node] = _cost_labels(tables, bucket, excesses[tables.factors.first_cost[node] :])
        labels[node] = label_at(tables.factors, tables.domains, node, tables.digits[node])

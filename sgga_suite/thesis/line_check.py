"""Is a labeling a local minimum? Plain dynamic programming in numpy, sharing no code with the solvers."""

import numpy as np

from sgga_core.model.mrf import MRF

CACHED_COSTS = 2**16  # lines are taken so many at a time that a step's costs stay in the processor's cache


def best_line_gain(mrf: MRF, labels: np.ndarray) -> float:
    """The most that relabeling one row or one column lowers the energy. For grids with finite costs."""
    if len(mrf.shape) != 2:
        raise ValueError(f"the model has shape {mrf.shape}; rows and columns need (H, W)")
    nodes = np.arange(mrf.n_nodes).reshape(mrf.shape)
    return max(float(_gains(mrf, mrf.flat_labels(labels), lines).max()) for lines in (nodes, nodes.T))


def _gains(mrf: MRF, labels: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """For each line, a row of `lines`: its cost as labeled (eq. 4.5) less its least possible cost."""
    n_lines, length = lines.shape
    line, place = np.divmod(np.argsort(lines.ravel()), length)
    square = (mrf.max_labels, mrf.max_labels)
    tables = np.array([*(mrf.tables[t] for t in range(len(mrf.tables))), np.zeros(square)])  # never empty
    first, second = mrf.edges.T
    along = line[first] == line[second]

    unary = mrf.unary.copy()  # eq. 4.6
    p, q, table, weight = (array[~along] for array in (first, second, mrf.table_index, mrf.weights[:, None]))
    np.add.at(unary, p, weight * tables[table, :, labels[q]])
    np.add.at(unary, q, weight * tables[table, labels[p], :])

    p, q, table, weight = (array[along] for array in (first, second, mrf.table_index, mrf.weights))
    cost = unary[lines, labels[lines]].sum(axis=1)
    cost += np.bincount(line[p], weight * tables[table, labels[p], labels[q]], n_lines)

    # The edge that reaches `back + 1` places back from each node; weight 0 where there is none.
    back = place[q] - place[p] - 1
    reach = int(back.max(initial=0)) + 1
    weights, indices = np.zeros((n_lines, length, reach)), np.zeros((n_lines, length, reach), int)
    weights[line[q], place[q], back], indices[line[q], place[q], back] = weight, table

    batch = max(1, CACHED_COSTS // mrf.max_labels ** (reach + 1))
    batches = [slice(start, start + batch) for start in range(0, n_lines, batch)]
    return cost - np.concatenate([_least(unary[lines[b]], weights[b], indices[b], tables) for b in batches])


def _least(unary: np.ndarray, weights: np.ndarray, indices: np.ndarray, tables: np.ndarray) -> np.ndarray:
    """Eq. 4.8 on several lines at once, with an axis for each of the last `reach` labels, oldest first."""
    n_lines, length, reach = weights.shape
    history = range(1, reach + 1)
    least, pairs = np.zeros((n_lines, *[1] * reach)), {}
    for i in range(length):
        total = least[..., None]
        for back in range(min(reach, i)):
            # Along most lines the table seldom changes.
            if i == back + 1 or any((a[:, i, back] != a[:, i - 1, back]).any() for a in (weights, indices)):
                pair = weights[:, i, back, None, None] * tables[indices[:, i, back]]
                pairs[back] = np.expand_dims(pair, [axis for axis in history if axis != reach - back])
            total = total + pairs[back]
        least = total.min(axis=1) + np.expand_dims(unary[:, i], tuple(history[:-1]))
    return least.reshape(n_lines, -1).min(axis=1)

"""Run the max-flow kernels: a slice at a time, on threads, and on QPBO's doubled graph."""

import numpy as np

from sgga_core.cuts import maxflow, moves, qpbo
from sgga_core.cuts.maxflow import SINK, SOURCE, Network
from sgga_core.cuts.qpbo import UNDECIDED
from sgga_core.model.adjacency import Adjacency, adjacency
from sgga_core.model.blocks import Block, blocks_of
from sgga_core.model.mrf import MRF
from sgga_core.runtime.context import checkpoint
from sgga_core.runtime.threads import in_parallel

NO_FLOWS = np.empty(0, np.float32)
STEPS = 2**15  # of a search, between two looks at the clock
# One tree that cannot grow proves the flow maximal, and in a late move the source's is tiny. But between far
# seeds, two trees find the paths several times as fast. So the sink's grows too where the share EMPTY of the
# nodes is in neither, once the source's has taken ALONE steps a node. Less of either slows ordinary moves.
EMPTY, ALONE = 0.7, 0.1
NODE_WORK = 256  # about the operations that a first cut spends on a node


def push_flow(links: Adjacency, network: Network, nodes: np.ndarray) -> None:
    """Push all that fits among `nodes`. The SOURCE tree is then the smallest source side of a minimum cut."""
    is_empty = maxflow.plant(network, nodes) > EMPTY * len(nodes)
    if is_empty and not maxflow.grow(links, network, min(STEPS, int(ALONE * len(nodes)))):
        maxflow.wake(network, nodes, SINK)
    _finish(links, network)


def _finish(links: Adjacency, network: Network) -> None:
    while not maxflow.grow(links, network, STEPS):
        checkpoint()


def cut_in_blocks(mrf: MRF, choice: moves.Choice) -> np.ndarray:
    """Each node's tree after a first cut, on threads.

    Flow is pushed in each block on its own. Then neighbours join, and their trees grow on from the seam.
    """
    network, nodes = Network.empty(mrf.n_nodes, mrf.n_edges), np.empty(mrf.n_nodes, np.uint32)
    nodes = nodes[: moves.differing(choice, nodes)]
    wide, seams = blocks_of(mrf, NODE_WORK * mrf.n_nodes)
    links, ends = mrf.adjacency, [block.start for block in wide] + [mrf.n_nodes]

    def among(start: int, stop: int) -> np.ndarray:
        return nodes[slice(*np.searchsorted(nodes, np.array([start, stop], nodes.dtype)))]

    def charge(block: Block) -> None:
        moves.charge(mrf.terms, network, among(block.start, block.stop), choice)

    def build(block: Block) -> int:
        return moves.build(mrf.terms, links, network, among(block.start, block.stop), choice, NO_FLOWS)

    def begin(at: int) -> Network:
        part, own = network.within(ends[at], ends[at + 1]), among(ends[at], ends[at + 1])
        maxflow.drift(links, part, own)
        push_flow(links, part, own)
        return part

    def join(pair: tuple[Network, Network]) -> Network:
        part = network.within(pair[0].start, pair[1].stop)
        seam = seams[0].stop - seams[0].start
        part.search[2] = max(pair[0].search[2], pair[1].search[2])  # no stamp is later
        for tree in SOURCE, SINK:
            maxflow.wake(part, among(pair[1].start - seam, pair[1].start + seam), tree)
        _finish(links, part)
        return part

    in_parallel(charge, wide + seams)
    n_products = sum(in_parallel(build, wide) + in_parallel(build, seams))
    parts = in_parallel(begin, range(len(wide)))
    while len(parts) > 1:
        parts = in_parallel(join, list(zip(parts[::2], parts[1::2], strict=True)))
    if n_products:
        settle(links, network, nodes)
    return network.state["tree"].copy()


def settle(links: Adjacency, network: Network, nodes: np.ndarray) -> None:
    """After `push_flow`, take the products into account: SOURCE then means 1, and UNDECIDED unlabelled.

    `nodes` must ascend.
    """
    count, n_links = qpbo.mark_doubtful(links, network, nodes)
    if count == 0:
        return
    doubtful, state = np.sort(network.active[:count]), network.state
    state["stamp"][doubtful] = np.arange(count)
    ends, double = np.empty((n_links, 2), np.int32), Network.empty(2 * count, n_links)
    n_edges = qpbo.double(links, network, doubtful, ends, double)
    _round_to_grid(double.residual, double.state["excess"])
    double_links = adjacency(2 * count, ends[:n_edges])
    del ends
    push_flow(double_links, double, np.arange(2 * count, dtype=np.uint32))
    # Rank the nodes so that no residual arc leads to a higher rank. Whichever of x and 1 - x ranks lower
    # can then join the source side at no cost: these are the weak persistencies.
    reached = double.state["tree"].reshape(-1, 2) == SOURCE
    rank = np.select([reached, reached[:, ::-1]], [np.int32(1), np.int32(2 * count + 2)], np.int32(0))
    qpbo.rank_components(double_links, double, rank.ravel())
    own, mirror = rank.T
    state["tree"][doubtful] = np.select([own < mirror, own > mirror], [SOURCE, SINK], UNDECIDED)


def _round_to_grid(*arrays: np.ndarray) -> None:
    """Drop the last bits, so that flows add up exactly and the two halves of the graph stay mirrored."""
    _, exponent = np.frexp(max(max(array.max(), -array.min()) for array in arrays))
    for array in arrays:
        np.rint(np.ldexp(array, 51 - exponent, out=array), out=array)

"""The default method."""

from collections.abc import Collection

import numpy as np
from numpy.random import Generator

from sgga_core.auto.search import Search
from sgga_core.auto.sharpening import in_doubt, sharpen
from sgga_core.cuts.binary import as_binary, roof_dual
from sgga_core.cuts.expansion import expansion
from sgga_core.driver.options import checked_parts, checked_tolerance
from sgga_core.driver.renumbering import in_local_order
from sgga_core.driver.step import Steps, best_of
from sgga_core.local.annealing import annealing
from sgga_core.messages.trws_messages import Messages
from sgga_core.model.base import Labels
from sgga_core.model.mrf import MRF

ROUNDS = ((5, 16), (8, 28), (20, 30), (40, 40))  # iterations of TRW-S, and of sharpening


def auto(
    mrf: MRF, labels: Labels, rng: Generator, *, tolerance: float | None = None, without: Collection[str] = ()
) -> Steps:
    """Run the stages in turn, until the gap is closed."""
    share = checked_tolerance(tolerance)

    def run(mrf: MRF, labels: Labels) -> Steps:
        search = Search(mrf, labels, rng, checked_parts(without))
        for step in _stages(search):
            yield step
            if search.gap <= share * search.size:
                return

    yield from in_local_order(mrf, labels, run)


def _stages(search: Search) -> Steps:
    mrf = search.mrf
    if choice := as_binary(mrf):
        decided, bound = roof_dual(mrf, choice)
        np.copyto(search.labels, decided, where=decided >= 0)
        search.raise_bound(search.energy if bound is None else bound)
        yield search.step()
    messages = Messages(mrf)
    decoded = search.labels.copy()
    margins = np.empty(mrf.n_nodes, np.float32)
    for n_plain, n_sharp in ROUNDS:
        for _ in range(n_plain - 1):
            messages.iterate()
        search.raise_bound(messages.iterate_with_bound(decoded, margins))
        search.merge(decoded)
        yield search.step()
        sharpen(search, messages, in_doubt(search, decoded, margins), n_sharp)
        yield search.step()
    for solver in (expansion, annealing):
        search.merge(best_of(mrf, solver(mrf, search.labels.copy(), search.rng)))
        yield search.step()

"""Whether the default is right on many kinds of model, and what an odd node or weight costs it."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import workloads
import zoo
from measure import print_table, timed

import sgga_core as sg

SLOWER, SECONDS = 3, 3.0  # a case may take so many times its quickest known way, or so long
GSET_SWEEPS, GSET_SEEDS = 10_000, 10


def _cases(builders: tuple[Callable[[], zoo.Case], ...]) -> Iterator[tuple[str, zoo.Case]]:
    for build in builders:
        try:
            yield build.__name__, build()
        except FileNotFoundError:
            print(f"({build.__name__} needs files in SGGA_DATA)")


def kinds() -> None:
    def row(name: str, case: zoo.Case) -> list[str]:
        def call(**limits: float) -> sg.Result:
            return sg.solve(case.mrf.reshaped(case.mrf.shape), init=case.init, progress=False, **limits)

        call()
        result, seconds = timed(call, repeats=1)
        way, way_seconds = case.way or ("", 0.0)
        excess = case.excess(result.energy)
        misses = ["energy"] * bool(excess > case.allowed)
        misses += ["time"] * (seconds > max(SECONDS, SLOWER * way_seconds))
        found = f"{round(100 * excess, 2) + 0:+.2f}%", f"{case.allowed:.1%}", f"{seconds:.2f}"
        return [name, *found, way and f"{way}, {way_seconds:.2f}", " and ".join(misses)]

    header = ["model", "above the reachable energy", "allowed", "seconds", "quickest known way, s", "misses"]
    print_table("Many kinds of model", header, (row(*case) for case in _cases(zoo.ALL)))


def gset() -> None:
    """The peer is dwave-samplers."""
    from dwave.samplers import SimulatedAnnealingSampler

    def row(name: str, case: zoo.Case) -> list[str]:
        mrf = case.mrf
        couplings = dict(zip(map(tuple, mrf.edges.tolist()), (-mrf.weights).tolist(), strict=True))
        cuts = []
        seconds = []
        for seed in range(GSET_SEEDS):
            began = time.perf_counter()
            spins = SimulatedAnnealingSampler().sample_ising({}, couplings, num_sweeps=GSET_SWEEPS, seed=seed)
            seconds.append(time.perf_counter() - began)
            cuts.append(-mrf.energy([spins.first.sample.get(node, 1) > 0 for node in range(mrf.n_nodes)]))
        limit = float(np.median(seconds)) / 2
        sg.solve(mrf, time_limit=2 * limit, progress=False)
        ours = [
            -sg.solve(mrf.reshaped(mrf.shape), seed=seed, time_limit=limit, progress=False).energy
            for seed in range(GSET_SEEDS)
        ]
        means = f"{np.mean(cuts):,.1f}", f"{2 * limit:.2f}", f"{np.mean(ours):,.1f}", f"{limit:.2f}"
        return [name, f"{-case.reachable:,}", *means]

    header = ["graph", "best known cut", "dwave-samplers", "its seconds", "default", "its time limit"]
    print_table("Maximum cuts", header, (row(*case) for case in _cases((zoo.g22, zoo.g32, zoo.g55))))


def cliffs() -> None:
    def row(make: Callable[[], workloads.Workload]) -> list[str]:
        load = make()
        unary = load.unary.reshape(-1, len(load.table)).astype(float)
        one_negative = load.weights.copy()
        one_negative[0] = -1
        near_potts = load.table.astype(float)
        near_potts[1, 2] = near_potts[2, 1] = 1.001
        models = [
            sg.MRF(unary, load.edges, load.table, load.weights),
            sg.MRF([*unary, [0.0, 1.0]], load.edges, load.table, load.weights),
            sg.MRF(unary, load.edges, load.table, one_negative),
            sg.MRF(unary, load.edges, near_potts, load.weights),
        ]

        def solve(mrf: sg.MRF) -> None:
            sg.solve(mrf.reshaped(mrf.shape), progress=False)

        turns = [[timed(partial(solve, mrf), repeats=1)[1] for mrf in models] for _ in range(6)]
        plain, *odd = np.median(turns[1:], axis=0)
        return [make.__name__, f"{plain:.3f}", *(f"{seconds / plain:.2f}" for seconds in odd)]

    header = [
        "model",
        "plain, s",
        "an isolated node of 2 labels",
        "one negative weight",
        "one Potts pair raised",
    ]
    print_table("One odd term", header, map(row, (workloads.scores, workloads.cloud, workloads.volume)))

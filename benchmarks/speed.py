"""The default call, model building included, beside the C++ graph cuts."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import workloads
from measure import one_core, print_table, timed
from peers import gco_call

import sgga_core as sg

CLOSE = 1.001  # of the best known energy
FEWEST_TURNS, MOST_TURNS, TURNS_SECONDS = 3, 25, 6  # more gives a steadier median, and a longer run
Build = Callable[[], sg.MRF]


def builder(mrf: sg.MRF) -> Build:
    """Builds the same model from its arrays, so that no run profits from an earlier one."""
    arrays = mrf.unary, mrf.edges, [mrf.tables[t] for t in range(len(mrf.tables))], mrf.weights
    return partial(sg.MRF, *arrays, table_index=mrf.table_index, constant=mrf.constant, shape=mrf.shape)


def run(build: Build, repeats: int = 3, **options: Any) -> tuple[sg.Result, float]:
    """The result and the seconds of the median call, after one that compiles."""

    def call() -> sg.Result:
        return sg.solve(build(), progress=False, **options)

    _, seconds = timed(call, repeats=1)
    return timed(call, 15 if seconds < 1 else repeats)


def run_on_all_and_one(build: Build) -> tuple[sg.Result, float, float]:
    """The result, and the median seconds on all cores and on one. They take turns, as the machine drifts."""
    result = sg.solve(build(), progress=False)
    times = []
    while len(times) < FEWEST_TURNS or (len(times) < MOST_TURNS and np.sum(times) < TURNS_SECONDS):
        _, on_all = timed(lambda: sg.solve(build(), progress=False), repeats=1)
        with one_core():  # building takes no `threads`
            _, on_one = timed(lambda: sg.solve(build(), progress=False, threads=1), repeats=1)
        times.append((on_all, on_one))
    return result, *np.median(times, axis=0)


def above(energy: float, reference: float) -> str:
    return f"{round(100 * (energy / reference - 1), 3) + 0:+.3f}%"


def everyday() -> None:
    def row(make: Callable[[], workloads.Workload]) -> list[str]:
        load = make()
        peer, energy, seconds = load.peer()
        if seconds < 1:
            seconds = float(np.median([load.peer()[2] for _ in range(15)]))
        result, both, one = run_on_all_and_one(load.mrf)
        times = f"{seconds:.3f}", f"{both:.3f}", f"{one:.3f}", f"{seconds / both:.1f}", f"{one / both:.2f}"
        return [make.__name__, peer, above(result.energy, energy), *times]

    header = ["model", "peer", "energy against the peer's", "peer, s", "ours, s", "on one thread, s"]
    print_table(
        "Everyday models", [*header, "times the peer's speed", "gain of threads"], map(row, workloads.ALL)
    )


def seconds_until(build: Build, energy: float) -> float:
    """The median wall time of five calls, under the least time limit at which most of them end that low."""

    def call(limit: float) -> sg.Result:
        return sg.solve(build(), time_limit=limit, progress=False)

    for limit in np.geomspace(0.05, 2, 75):
        runs = [timed(partial(call, limit), repeats=1) for _ in range(5)]
        if np.median([result.energy for result, _ in runs]) <= energy:
            return float(np.median([seconds for _, seconds in runs]))
    return np.inf


def middlebury() -> None:
    def rows(name: str) -> Iterator[list[str]]:
        data = sg.datasets.load(name)
        build, (label, call) = builder(data.mrf), gco_call(name, data.mrf)
        labels, peer = timed(call, repeats=5)

        def row(solver: str, energy: float, seconds: float) -> list[str]:
            return [name, solver, above(energy, data.best_known), f"{seconds:.3f}", f"{peer / seconds:.1f}"]

        yield row(label, data.mrf.energy(labels), peer)
        result, both, one = run_on_all_and_one(build)
        yield row("default", result.energy, both)
        yield row("default, one thread", result.energy, one)
        if name not in ("ring", "snail"):
            seconds = seconds_until(build, CLOSE * data.best_known)
            yield row("default, until within 0.1%", CLOSE * data.best_known, seconds)
            for method in ("guided", "sgga"):
                result, seconds = run(build, 1, method=method)
                yield row(method, result.energy, seconds)

    names = ("venus", "tsukuba", "penguin", "ring", "snail")
    header = ["instance", "solver", "above best known", "seconds", "times gco's speed"]
    print_table("The thesis's benchmarks", header, itertools.chain.from_iterable(map(rows, names)))


def other_kinds() -> None:
    def pair(
        name: str, rival: str, ours: tuple[sg.Result, float], theirs: tuple[sg.Result, float]
    ) -> list[str]:
        times = f"{ours[1]:.3f}", f"{theirs[1]:.3f}", f"{ours[1] / theirs[1]:.2f}"
        return [
            name,
            rival,
            f"{100 * (ours[0].energy - theirs[0].energy) / abs(theirs[0].energy):+.3f}%",
            *times,
        ]

    def rows() -> Iterator[list[str]]:
        for noise in (10, 100):
            build = builder(sg.datasets.blurred("snowman", noise=noise).mrf)
            yield pair(f"deconvolution, noise {noise}", "sgga", run(build), run(build, method="sgga"))
        rng, edges = np.random.default_rng(0), list(itertools.combinations(range(200), 2))
        for size in (2, 8):
            costs = rng.normal(size=(200, size)), np.array(edges), rng.normal(size=(len(edges), size, size))
            build = partial(sg.MRF, *costs)
            yield pair(
                f"200 nodes, all joined, {size} labels",
                "annealing",
                run(build),
                run(build, method="annealing"),
            )
        grid = workloads.scores().mrf()
        order = rng.permutation(grid.n_nodes)
        shuffled = partial(
            sg.MRF, grid.unary[order], np.argsort(order)[grid.edges], grid.tables[0], grid.weights
        )
        yield pair("scores, nodes in random order", "in their own", run(shuffled), run(builder(grid)))
        volume = workloads.volume().mrf()
        seeds = np.full(volume.shape, -1)
        seeds[10, 10, 10] = 0
        first = run(partial(volume.fixed, seeds.copy()))
        seeds[50, 50, 50] = (first[0].labels[50, 50, 50] + 2) % 4
        again = run(partial(volume.fixed, seeds), 5, init=first[0].labels)
        yield pair("volume, again after a new seed", "the first solve", again, first)

    header = ["model", "against", "energy", "default, s", "the other, s", "ratio"]
    print_table("Other kinds of model", header, rows())

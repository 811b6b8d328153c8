"""Print the tables of docs/performance.md: python benchmarks/run.py [speed] [scale] [start]

Every solver runs on one thread. Times are the wall time of a whole warm call, on a model that has
not been solved before. Run nothing else meanwhile.
"""

import copy
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
from measure import peak_bytes, print_table, timed
from peers import gco_call, pymaxflow_call

import sgga_core as sg

LIMIT_DIVISORS = {"venus": 10, "tsukuba": 5, "penguin": 10}  # the time limit is gco's time over this
OURS: dict[str, list[tuple[str, dict[str, Any]]]] = {
    "venus": [("sgga", {}), ("trws", {"iterations": 100}), ("expansion", {})],
    "tsukuba": [("sgga", {}), ("trws", {"iterations": 100}), ("expansion", {})],
    "penguin": [("sgga", {}), ("trws", {"iterations": 100}), ("expansion", {})],
    "ring": [("sgga", {}), ("expansion", {})],
    "snail": [("sgga", {}), ("expansion", {})],
}


def solve_afresh(mrf: sg.MRF, method: str, **options: Any) -> sg.Result:
    """A copy shares the model's arrays, but nothing that an earlier solve derived from them."""
    return sg.solve(copy.copy(mrf), method, progress=False, **options)


def warm_up() -> None:
    unary = np.random.default_rng(0).random((40, 40, 4))
    for method in ("guided", "sgga", "trws", "expansion"):
        sg.solve(sg.MRF.grid(unary, sg.potts(4)), method)


def speed_rows(name: str, gco_seconds: dict[str, float]) -> Iterator[list[str]]:
    dataset = sg.datasets.load(name)
    mrf = dataset.mrf

    def row(label: str, energy: float, seconds: float) -> list[str]:
        above = f"{100 * (energy / dataset.best_known - 1):+.3f}%"
        share = f"{seconds / gco_seconds[name]:.3f}" if name in gco_seconds else ""
        return [name, label, f"{energy:,.{0 if energy > 1e5 else 3}f}", above, f"{seconds:.3f}", share]

    for label, call in filter(None, [gco_call(name, mrf), pymaxflow_call(name, mrf)]):
        labels, seconds = timed(call, repeats=1 if name in ("venus", "penguin") else 3)
        if label.startswith("gco"):
            gco_seconds[name] = seconds
        yield row(label, mrf.energy(labels), seconds)
    runs: list[tuple[str, dict[str, Any]]] = [("guided", {}), *OURS[name]]
    if name in LIMIT_DIVISORS and name in gco_seconds:
        runs.insert(0, ("guided", {"time_limit": round(gco_seconds[name] / LIMIT_DIVISORS[name], 3)}))
    for method, options in runs:
        repeats = 1 if (name, method) == ("penguin", "expansion") else 3
        result, seconds = timed(lambda: solve_afresh(mrf, method, **options), repeats)  # noqa: B023
        yield row(
            ", ".join([method, *(f"`{key}={value}`" for key, value in options.items())]),
            result.energy,
            seconds,
        )


def deconvolution_rows(reference: float | None) -> Iterator[list[str]]:
    for name, noise in ((sg.datasets.DRAWINGS[0], 10), (sg.datasets.DRAWINGS[0], 100)):
        dataset = sg.datasets.blurred(name, noise=noise)
        yield [name, str(noise), "the true image", f"{dataset.mrf.energy(dataset.truth):,.0f}", "", ""]
        solve_afresh(dataset.mrf, "guided", iterations=12)
        for method in ("block_icm", "sgga", "guided"):
            result, seconds = timed(lambda: solve_afresh(dataset.mrf, method), 1 if method == "guided" else 3)  # noqa: B023
            share = f"{seconds / reference:.3f}" if reference else ""
            yield [name, str(noise), method, f"{result.energy:,.0f}", f"{seconds:.3f}", share]


def speed() -> None:
    gco_seconds: dict[str, float] = {}
    header = ["instance", "solver", "energy", "above best known", "seconds", "share of gco's time"]
    print_table("Speed", header, (row for name in OURS for row in speed_rows(name, gco_seconds)))
    header = ["image", "noise", "solver", "energy", "seconds", "share of gco's Venus time"]
    print_table("Deconvolution", header, deconvolution_rows(gco_seconds.get("venus")))


def scale_rows() -> Iterator[list[str]]:
    venus = sg.datasets.load("venus").mrf
    tiled = sg.MRF.grid(np.tile(venus.unary.reshape(*venus.shape, -1), (2, 5, 1)), venus.tables[0])
    for method in ("guided", "sgga"):
        for name, mrf in (("venus", venus), ("venus tiled 2 x 5", tiled)):
            result, seconds = timed(lambda: solve_afresh(mrf, method, iterations=5))  # noqa: B023
            peak = peak_bytes(lambda: solve_afresh(mrf, method, iterations=5))  # noqa: B023
            yield [method, name, f"{seconds / result.iterations:.3f}", f"{peak / (4 * mrf.unary.size):.1f}"]


def scale() -> None:
    header = ["solver", "instance", "seconds an iteration", "peak extra memory, in float32 unary arrays"]
    print_table("Scale", header, scale_rows())


def start_rows() -> Iterator[list[str]]:
    program = (
        "import time, sgga_core as sg; mrf = sg.datasets.load('ring').mrf; began = time.perf_counter();"
        "sg.solve(mrf, {!r}); print(time.perf_counter() - began)"
    )
    for method in ("guided", "sgga"):
        with tempfile.TemporaryDirectory() as cache:
            command, environment = (
                [sys.executable, "-c", program.format(method)],
                os.environ | {"NUMBA_CACHE_DIR": cache},
            )
            yield [
                method,
                *(f"{float(subprocess.check_output(command, env=environment)):.1f}" for _ in range(2)),
            ]


def start() -> None:
    print_table(
        "Start", ["solver", "first solve ever, seconds", "first solve of a later process"], start_rows()
    )


if __name__ == "__main__":
    sections = {"speed": speed, "scale": scale, "start": start}
    if unknown := set(sys.argv[1:]) - set(sections):
        sys.exit(f"unknown section {unknown.pop()!r}; choose from {', '.join(sections)}")
    print(f"{platform.machine()}, Python {platform.python_version()}, numba {version('numba')}")
    warm_up()
    for section in sys.argv[1:] or sections:
        sections[section]()

"""Memory, growth with size, and the wait for the first solve."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import numpy as np
import workloads
from measure import peak_bytes, print_table
from speed import builder, run

import sgga_core as sg

FIRST_SOLVE = """
import time, numpy as np, sgga_core as sg
mrf = {}
began = time.perf_counter()
energy = sg.solve(mrf, {}).energy
print(time.perf_counter() - began, energy)
"""


def scale() -> None:
    def models() -> Iterator[tuple[str, sg.MRF]]:
        venus = sg.datasets.load("venus").mrf
        yield "venus", venus
        yield (
            "venus tiled 2 × 5",
            sg.MRF.grid(np.tile(venus.unary.reshape(*venus.shape, -1), (2, 5, 1)), venus.tables[0]),
        )
        yield "volume, 60³", workloads.volume(side=60).mrf()
        yield "volume, 129³", workloads.volume(side=129).mrf()
        for make in (workloads.cloud, workloads.organ, workloads.flow, workloads.motorcycle):
            yield make.__name__, make().mrf()

    def row(name: str, mrf: sg.MRF) -> list[str]:
        seconds, fresh = run(builder(mrf), 1)[1], builder(mrf)()
        peak, unit = peak_bytes(lambda: sg.solve(fresh, progress=False)), 4 * len(mrf.costs)
        return [name, f"{seconds:.2f}", f"{peak / 1e6:.0f}", f"{peak / (6 * unit + 100 * mrf.n_edges):.2f}"]

    header = ["model", "seconds", "peak extra MB", "share of 6 float32 unary arrays + 100 bytes an edge"]
    print_table("Scale", header, (row(*model) for model in models()))


def start() -> None:
    def row(name: str, model: str, options: str) -> list[str]:
        command = [sys.executable, "-c", FIRST_SOLVE.format(model, options)]
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            calls = [subprocess.check_output(command, env=environment).split() for _ in range(2)]
        return [name, *(f"{float(seconds):.1f} s, {float(energy):,.1f}" for seconds, energy in calls)]

    ring, readme = (
        "sg.datasets.load('ring').mrf",
        "sg.MRF.grid(np.random.default_rng(0).random((200, 300, 5)), sg.potts(5, 0.2))",
    )
    cases = [
        ("the ring", ring, ""),
        ("the ring, sgga", ring, "'sgga'"),
        ("the README's model", readme, ""),
        ("the same, `time_limit=2`", readme, "time_limit=2"),
    ]
    print_table(
        "Start",
        ["call", "first ever: time, energy", "first of a later process"],
        (row(*case) for case in cases),
    )

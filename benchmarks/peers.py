"""The C++ graph-cut packages, where they are installed. Neither is a dependency: see their licences."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

import sgga_core as sg

Call = Callable[[], np.ndarray]
# gco takes integers. Its expansion aborts the interpreter on costs that are no metric; those get swap.
GCO = {  # instance: (algorithm, cycles or -1 for all, what the costs are multiplied by)
    "venus": ("swap", -1, 1),
    "tsukuba": ("expansion", -1, 1),
    "penguin": ("swap", 10, 1),
    "ring": ("expansion", -1, 100),
    "snail": ("expansion", -1, 10_000),
}
# PyMaxflow has no weight per edge, which rules out Tsukuba, and its swap takes minutes on the other two.
PYMAXFLOW = ("ring", "snail")


def gco_call(name: str, mrf: sg.MRF) -> tuple[str, Call] | None:
    if not find_spec("gco"):
        return None
    import gco

    (algorithm, cycles, factor), (height, width) = GCO[name], mrf.shape
    unary, table = ((factor * costs).round().astype(np.int32) for costs in (mrf.unary, mrf.tables[0]))
    across, down = np.split(mrf.weights.astype(np.int32), [height * (width - 1)])
    arguments = (unary.reshape(height, width, -1), table, down.reshape(-1, width), across.reshape(height, -1))
    label = f"gco {algorithm}" + (f", {cycles} cycles" if cycles > 0 else "")
    return label, lambda: gco.cut_grid_graph(*arguments, n_iter=cycles, algorithm=algorithm)


def pymaxflow_call(name: str, mrf: sg.MRF) -> tuple[str, Call] | None:
    if name not in PYMAXFLOW or not find_spec("maxflow"):
        return None
    from maxflow import fastmin

    unary, table = mrf.unary.reshape(*mrf.shape, -1).copy(), mrf.tables[0].copy()
    return "PyMaxflow expansion", lambda: fastmin.aexpansion_grid(unary, table)

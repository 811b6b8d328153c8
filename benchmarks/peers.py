"""gco on the thesis's benchmarks. It is no dependency: see its licence."""

from collections.abc import Callable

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


def gco_call(name: str, mrf: sg.MRF) -> tuple[str, Call]:
    import gco

    (algorithm, cycles, factor), (height, width) = GCO[name], mrf.shape
    unary, table = ((factor * costs).round().astype(np.int32) for costs in (mrf.unary, mrf.tables[0]))
    across, down = np.split(mrf.weights.astype(np.int32), [height * (width - 1)])
    arguments = (unary.reshape(height, width, -1), table, down.reshape(-1, width), across.reshape(height, -1))
    label = f"gco {algorithm}" + (f", {cycles} cycles" if cycles > 0 else "")
    return label, lambda: gco.cut_grid_graph(*arguments, n_iter=cycles, algorithm=algorithm)

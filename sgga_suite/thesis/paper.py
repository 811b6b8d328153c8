"""The report's first page: its sentences, as far as a folder's results bear them out, and its two figures."""

from pathlib import Path
from typing import NamedTuple

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sgga_core.lab import pictures, style
from sgga_core.lab.output import Output
from sgga_suite.thesis import reported
from sgga_suite.thesis.catalogue import NOTEBOOKS
from sgga_suite.thesis.contenders import name_of
from sgga_suite.thesis.sentences import SENTENCES, NotRunError, Results, UntrueError

RESULTS_FIGURE = "extra_thesis_beside_ours.png"
_SHARED_INSTANCES = {"5.3": "Venus", "5.5": "Ring", "5.6": "Penguin"}
_METHODS = ("sgga", "trws", "bp", "expansion", "annealing", "stga")


class Passage(NamedTuple):
    text: str
    untrue: str = ""  # what it would have said, and the results contradict


def passages(results: Results) -> dict[str, Passage]:
    """A sentence without results, or against them, is left out."""
    found = {}
    for name, sentence in SENTENCES.items():
        try:
            found[name] = Passage(sentence(results))
        except NotRunError as notebook:
            found[name] = Passage(f"(This needs a full run of {notebook}.)")
        except UntrueError as statement:
            found[name] = Passage(f"(These results no longer show that {statement}.)", str(statement))
    return found


def notebook_link(folder: Path, name: str) -> str:
    """A link where the notebooks stand beside the results, as in a clone; elsewhere the name alone."""
    path = f"../notebooks/{name}.ipynb"
    title = name.rpartition("/")[2]
    return f"[{title}]({path})" if (folder / path).is_file() else f"`{title}`"


def method_figure(folder: Path) -> str:
    name = NOTEBOOKS["method"].figure("3.1", "method") + ".png"
    if not (folder / name).is_file():
        return ""
    caption = (
        "Above, the graph grows from separate lines to the whole grid; α is the share of the edges between "
        "lines that is kept. Below are SGGA's labelings of three problems at those iterations, and their "
        "energies."
    )
    return f"![The growing graph, and SGGA's labelings]({name})\n\n*{caption}*"


def results_figure(out: Output, results: Results) -> str:
    """Write the figure of the instances that the thesis and we share, and return its Markdown."""
    try:
        shared = {table: results.table(table, "known_bound") for table in _SHARED_INSTANCES}
    except NotRunError as notebook:
        return f"(The figure needs a full run of {notebook}.)"
    with mpl.rc_context():
        style.apply()
        figure = Figure(figsize=(8.5, 3), layout="constrained")
        axes = figure.subplots(1, len(shared), sharey=True, width_ratios=(4, 6, 5))
        for ax, (table, ours) in zip(axes, shared.items(), strict=True):
            _draw_gaps(ax, table, ours)
        axes[0].set_yticks(range(len(_METHODS)), [name_of(method) for method in _METHODS])
        axes[0].invert_yaxis()
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
        out.write(RESULTS_FIGURE, pictures.png(figure))
    caption = (
        "How far each method ends above the proved optimum, or on Penguin above the best lower bound. "
        "Further left is better, and the axes are logarithmic from 0.1%. Annealing is the slow one, and our "
        "random methods are means over the seeds."
    )
    return f"![Each method's energy in the thesis and here]({RESULTS_FIGURE})\n\n*{caption}*"


def _draw_gaps(ax: Axes, table: str, ours: pd.DataFrame) -> None:
    def gaps(runs: pd.DataFrame) -> pd.Series:
        means = runs.replace({"method": {"annealing_slow": "annealing"}}).groupby("method").energy.mean()
        return 100 * (means.reindex(_METHODS) / ours.known_bound.max() - 1)

    theirs = gaps(reported.as_runs([table]))
    here = gaps(ours)
    rows = range(len(_METHODS))
    ax.hlines(rows, here, theirs, color="#BBBBBB", zorder=1)
    ax.plot(theirs, rows, "o", color="black", mfc="white", markersize=8, label="the thesis")
    ax.plot(here, rows, "o", color="black", markersize=4.5, label="ours")
    ax.set_xscale("symlog", linthresh=0.1, linscale=0.7)
    ticks = [0, 0.1, 1, 10, 100, 1000, 10_000]
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks], fontsize=8)
    ax.set_xticks([], minor=True)
    floor = "optimum" if ours.proved.all() else "bound"
    ax.set(
        title=_SHARED_INSTANCES[table],
        xlabel=f"% above the {floor}",
        xlim=(-0.05, 3 * max(theirs.max(), here.max())),
    )
    ax.grid(True, axis="x", color="#E4E4E4")

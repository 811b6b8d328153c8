"""Drawings of the method: subgraphs of a small grid, and dynamic programming on one of its lines."""

from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from sgga_core.lab.style import PALETTE

BLUE, RED, GREEN = PALETTE[:3]
GREY = "#999999"


def subgraph(ax: Axes, kept: np.ndarray, direction: str = "down", size: float = 9) -> None:
    """A sweep's graph. `kept[line, i]` says whether node i is joined to node i of the next line."""
    n_lines, length = kept.shape[0] + 1, kept.shape[1]
    lines = np.array([[(0, line), (length - 1, line)] for line in range(n_lines)])
    cross = np.array([[(i, line), (i, line + 1)] for line, i in np.argwhere(kept)]).reshape(-1, 2, 2)
    nodes = np.indices((length, n_lines)).reshape(2, -1).T
    if direction in ("right", "left"):
        lines, cross, nodes = lines[..., ::-1], cross[..., ::-1], nodes[:, ::-1]
    ax.add_collection(LineCollection(list(lines), colors=BLUE, linewidths=1.6))
    ax.add_collection(LineCollection(list(cross), colors=RED, linewidths=1.2))
    ax.scatter(nodes[:, 0], nodes[:, 1], s=size, c="white", edgecolors="black", linewidths=0.6, zorder=3)
    right, bottom = nodes.max(axis=0) + 0.4
    ax.set(aspect="equal", xticks=[], yticks=[], xlim=(-0.4, right), ylim=(bottom, -0.4))
    ax.spines[:].set_visible(False)


def edge_legend() -> list[Line2D]:
    return [Line2D([], [], color=BLUE, label="scanline"), Line2D([], [], color=RED, label="kept cross edge")]


def scanline(ax: Axes, neighbours: np.ndarray, kept: np.ndarray, current: int) -> None:
    """One line between its two fixed neighbours. `neighbours` and `kept` have a row for each of the two."""
    places = np.arange(neighbours.shape[1])
    ax.plot(places, 0 * places, color="black", linewidth=1.2)
    for y, labels, joined in zip((1, -1), neighbours, kept, strict=True):
        ax.vlines(places[joined], 0, y, color="black", linewidth=1.2)
        ax.scatter(places, 0 * places + y, s=230, c="#DDDDDD", zorder=3, label="fixed label" * (y > 0))
        for place, label in enumerate(labels):
            ax.text(place, y, str(label), ha="center", va="center", fontsize=9)
    stages = {"done": (places < current, RED, "s"), "current": (places == current, GREEN, "D")}
    for name, (which, colour, marker) in (stages | {"to come": (places > current, BLUE, "o")}).items():
        ax.scatter(places[which], 0 * places[which], s=150, c=colour, marker=marker, zorder=3, label=name)
    ax.set(ylim=(-1.5, 1.5))
    ax.set_axis_off()


def costs(ax: Axes, own: np.ndarray, conditioned: np.ndarray) -> None:
    """Each node's own cost of each label, plus what the kept edges add to it (eq. 4.6)."""
    for (place, label), cost in np.ndenumerate(own):
        added = conditioned[place, label] - cost
        ax.text(place, label, f"{cost:g} + {added:g}", ha="center", va="center", size=9)
    ax.set(yticks=range(own.shape[1]), ylim=(-0.6, own.shape[1] - 0.4), ylabel="label $x_i$")
    ax.tick_params(bottom=False)


def trellis(ax: Axes, cumulative: np.ndarray, came_from: np.ndarray, current: int) -> None:
    """The cumulative costs of eq. 4.8 up to the current node, each joined to its best predecessor."""
    for (place, label), cost in np.ndenumerate(cumulative):
        colour = RED if place < current else GREEN if place == current else BLUE
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": colour, "linewidth": 1.4}
        text = f"{cost:^4g}" if place <= current else "    "
        ax.text(place, label, text, ha="center", va="center", bbox=box, family="monospace", fontsize=9)
        if 0 < place <= current:
            ax.plot([place - 1, place], [came_from[place, label], label], color=colour, linewidth=1.4)
    length, n_labels = cumulative.shape
    ax.set(xticks=range(length), yticks=range(n_labels), xlabel="node $i$ of the line", ylabel="label $x_i$")
    ax.set(xlim=(-0.5, length - 0.5), ylim=(-0.5, n_labels - 0.5))


def rho_axis(ax: Axes, rhos: Iterable[float]) -> None:
    """Equal steps of log(1 - rho), so that values near 1 stay apart."""
    ax.set_xscale(
        "function", functions=(lambda rho: -np.log1p(-np.minimum(rho, 1 - 1e-9)), lambda x: -np.expm1(-x))
    )
    ticks = sorted(set(rhos))
    ax.set_xticks(ticks, [f"{rho:g}" for rho in ticks])
    ax.set(
        xlabel="ρ, in equal steps of log(1 − ρ)", xlim=(1 - 1.2 * (1 - ticks[0]), 1 - (1 - ticks[-1]) / 1.2)
    )


def answers(ax: Axes, cells: Mapping[tuple[str, float], tuple[str, int]]) -> None:
    """Words by row and column, coloured by their sign: 1 for SGGA, -1 for a rival, 0 for neither."""
    rows, columns = ([*dict.fromkeys(names)] for names in zip(*cells, strict=True))
    for (row, column), (words, sign) in cells.items():
        x, y = columns.index(column), rows.index(row)
        fill = {1: "#F3B183", 0: "#EEEEEE", -1: "#B9D9EE"}[sign]
        ax.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=fill, edgecolor="white", linewidth=2))
        ax.text(x, y, words, ha="center", va="center", size=8.5, weight="bold" if sign > 0 else "normal")
    ax.set_xticks(range(len(columns)), [f"{column:g}" for column in columns])
    ax.set_yticks(range(len(rows)), rows)
    ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)

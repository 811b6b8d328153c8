"""The lessons' drawings. Each function returns a Figure: end a cell with it, or hand it to a slider."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, hsv_to_rgb, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from numpy.typing import ArrayLike
from scipy import ndimage

from sgga_core.lab import plots
from sgga_core.lab.style import LOOKS, PALETTE

BLUE, RED, ORANGE, YELLOW = (PALETTE[k] for k in (0, 1, 4, 7))
GREY = "#999999"
WIDTH = 8.0  # inches
Point = tuple[float, float]
Pair = Sequence[int]


def _panels(columns: int, height: float, rows: int = 1, width: float = WIDTH) -> tuple[Figure, list[Axes]]:
    figure, axes = plt.subplots(rows, columns, figsize=(width, height), dpi=100, squeeze=False)
    plt.close(figure)  # or the notebook would show it twice
    return figure, list(axes.flat)


def _colours(cmap: str) -> Colormap:
    return plt.get_cmap(cmap).with_extremes(bad=ORANGE if cmap == "gray" else "white")


def pictures(
    images: Mapping[str, np.ndarray], columns: int | None = None, cmap: str = "gray", top: float = 1
) -> Figure:
    """Titled pictures. Those without colour share one scale, from 0 to `top`.

    NaN is orange among greys, and otherwise white.
    """
    columns = columns or len(images)
    floats = {title: image.astype(float) for title, image in images.items()}
    width = min(plots.WIDTH, 3 * columns)
    figure = plots.pictures(floats, columns, width=width, cmap=_colours(cmap), vmin=0, vmax=top)
    plt.close(figure)
    return figure


def painted(photo: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The photograph with label 0 painted blue and label 1 yellow, and left as it is at -1."""
    paint = np.array([to_rgb(BLUE), to_rgb(YELLOW)])[labels.clip(0)]
    return np.where(labels[..., None] < 0, photo, paint)


def flow_colours(flow: np.ndarray, fastest: float) -> np.ndarray:
    """An (H, W, 2) field of motions, with direction as hue and speed as saturation."""
    hue = np.arctan2(flow[..., 0], flow[..., 1]) / (2 * np.pi) % 1
    speed = np.clip(np.linalg.norm(flow, axis=-1) / fastest, 0, 1)
    return hsv_to_rgb(np.stack([hue, speed, np.ones_like(hue)], axis=-1))


def skeletons(poses: Mapping[str, tuple[np.ndarray, np.ndarray]], edges: Sequence[Pair]) -> Figure:
    """Titled (picture, row and column of each part), with the parts numbered and joined."""
    figure = pictures({title: image for title, (image, _) in poses.items()})
    for ax, (_, places) in zip(figure.axes, poses.values(), strict=True):
        for edge in edges:
            ax.plot(places[list(edge), 1], places[list(edge), 0], color=YELLOW, linewidth=2)
        for part, (row, column) in enumerate(places):
            _node(ax, (column, row), str(part), size=8)
    return figure


def _draw_curves(ax: Axes, series: Mapping[str, Any], levels: Mapping[str, float] | None) -> None:
    for name, values in series.items():
        x, y = values if isinstance(values, tuple) else (np.arange(len(values)), values)
        style: dict[str, Any] = {"label": name, "marker": "o" if len(x) <= 25 else ""}
        if look := LOOKS.get(name):
            style |= {"label": look.name, "color": look.colour, "ls": look.line}
        ax.plot(x, y, **style)
    for (name, level), line in zip((levels or {}).items(), ("--", ":", "-."), strict=False):
        ax.axhline(level, color="black", linewidth=1, linestyle=line, label=name)
    ax.grid()
    ax.legend()


def curves(series: Mapping[str, Any], levels: Mapping[str, float] | None = None, **axis: Any) -> Figure:
    """Named curves, each y or (x, y), and named horizontal levels. A method's key gives its house style."""
    figure, (ax,) = _panels(1, 3.2, width=6.5)
    _draw_curves(ax, series, levels)
    ax.set(**axis)
    return figure


def picture_and_curves(
    title: str,
    image: np.ndarray,
    series: Mapping[str, Any],
    at: float,
    top: float = 1,
    cmap: str = "viridis",
    **axis: Any,
) -> Figure:
    """One moment of a run: its picture, and its place on the curves."""
    figure, (left, right) = _panels(2, 3.1)
    left.imshow(image.astype(float), cmap=_colours(cmap), vmin=0, vmax=top)
    left.set(title=title, xticks=[], yticks=[])
    left.spines[:].set(visible=True, color=GREY)
    _draw_curves(right, series, None)
    right.axvline(at, color="black", linewidth=1)
    right.set(**axis)
    return figure


def bars(names: Sequence[str], heights: ArrayLike, **axis: Any) -> Figure:
    figure, (ax,) = _panels(1, 2.4, width=6.5)
    ax.bar_label(ax.bar(names, heights), fmt="%.3f", fontsize=9)
    ax.margins(y=0.12)
    ax.set(**axis)
    return figure


def against_exact(exact: np.ndarray, estimates: Mapping[str, np.ndarray]) -> Figure:
    """One panel an estimate of some probabilities. A perfect one lies on the diagonal."""
    figure, axes = _panels(len(estimates), 3.1)
    for ax, (title, estimate), colour in zip(axes, estimates.items(), PALETTE, strict=False):
        ax.plot([0, 1], [0, 1], color=GREY, linewidth=1)
        ax.scatter(exact, estimate, color=colour, s=20, zorder=3)
        ax.set(title=title, xlabel="exact marginal", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1], aspect=1)
    axes[0].set_ylabel("estimate")
    return figure


def fits(samples: np.ndarray, fitted: Mapping[str, np.ndarray]) -> Figure:
    """One panel a titled fit, over the samples."""
    figure, axes = _panels(1, 1.6 * len(fitted) + 0.5, rows=len(fitted))
    for ax, (title, fit), colour in zip(axes, fitted.items(), PALETTE, strict=False):
        ax.plot(samples, ".", color=GREY)
        ax.plot(fit, color=colour)
        ax.set(title=title, ylabel="grey level")
    axes[-1].set_xlabel("pixel")
    return figure


def _node(ax: Axes, place: Point, text: str, colour: str = "white", size: float = 11) -> None:
    circle = {"boxstyle": "circle,pad=0.3", "facecolor": colour, "edgecolor": "black"}
    ax.text(*place, text, ha="center", va="center", fontsize=size, bbox=circle, zorder=5)


def _frame(ax: Axes, places: ArrayLike, title: str) -> None:
    low = np.min(places, axis=0) - 0.35
    high = np.max(places, axis=0) + 0.35
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), title=title, aspect=1)
    ax.set_axis_off()


def graph(places: Sequence[Point], edges: Sequence[Pair], factors: Sequence[Pair] | None = None) -> Figure:
    """A graph, and beside it the factor graph, if each factor's variables are given."""
    points = np.array(places, float)
    figure, axes = _panels(1 if factors is None else 2, 1.9, width=4 if factors is None else 7)
    for edge in edges:
        axes[0].plot(*points[list(edge)].T, color="black")
    corners = list(points)
    for scope in factors or ():
        square = points[list(scope)].mean(axis=0) - (0, 0.6 * (len(scope) == 1))
        corners.append(square)
        for variable in scope:
            axes[1].plot(*np.c_[square, points[variable]], color="black")
        axes[1].plot(*square, "s", color=BLUE, markersize=11)
        name = rf"$\phi_{{{''.join(map(str, scope))}}}$"
        axes[1].annotate(name, tuple(square), (5, 9), textcoords="offset points", color=BLUE)
    for ax, title in zip(axes, ("Graph", "Factor graph") if factors else ("",), strict=True):
        for variable, place in enumerate(places):
            _node(ax, place, f"$x_{variable}$")
        _frame(ax, corners, title)
    joined = ", ".join(f"{i} to {j}" for i, j in edges)
    figure.set_label(f"A graph that joins {joined}" + "; and its factor graph" * bool(factors))
    return figure


def directed(places: Mapping[str, Point], parents: Mapping[str, Sequence[str]]) -> Figure:
    """A Bayesian network, and beside it the graph of the MRF that it becomes."""
    figure, (left, right) = _panels(2, 2.3, width=7)
    arrow = {"arrowstyle": "-|>", "color": "black", "shrinkA": 24, "shrinkB": 24}
    for child, causes in parents.items():
        for cause in causes:
            left.annotate("", places[child], places[cause], arrowprops=arrow)
            right.plot(*np.transpose([places[child], places[cause]]), color="black")
        for one, other in combinations(causes, 2):
            right.plot(*np.transpose([places[one], places[other]]), color=RED)
    for ax, title in ((left, "Bayesian network"), (right, "Its MRF, with the parents joined")):
        for name, place in places.items():
            _node(ax, place, name, size=9)
        _frame(ax, list(places.values()), title)
    arcs = (f"{cause} to {child}" for child, causes in parents.items() for cause in causes)
    figure.set_label(f"A network with arrows from {', '.join(arcs)}; and its MRF, which joins the parents")
    return figure


def circles(image: np.ndarray, found: Mapping[str, np.ndarray]) -> Figure:
    """The picture once for each titled set of circles, given as rows of (row, column, radius)."""
    figure = pictures(dict.fromkeys(found, image))
    for ax, rows in zip(figure.axes, found.values(), strict=True):
        for row, column, radius in rows:
            ax.add_patch(Circle((column, row), radius, fill=False, color=ORANGE, linewidth=1))
    return figure


def shaded(solid: np.ndarray, degrees: float = 25) -> np.ndarray:
    """A picture of the true voxels of an (up, across, deep) array, turned about its upright axis."""
    turned = ndimage.rotate(solid.astype(float), degrees, axes=(1, 2), reshape=False, order=1)
    filled = ndimage.zoom(turned, 2, order=1) > 0.5
    depth = np.where(filled.any(axis=2), filled.argmax(axis=2), filled.shape[2])
    down, across = np.gradient(ndimage.gaussian_filter(depth.astype(float), 0.8))
    facing = (1 - 0.4 * down - 0.4 * across) / np.sqrt(1.32 * (1 + down**2 + across**2))
    return np.where(filled.any(axis=2), 0.15 + 0.7 * facing.clip(0), 1)


def trellis(costs: np.ndarray, came_from: np.ndarray, path: Sequence[int]) -> Figure:
    """Dynamic programming's table: each cell's cost, its best predecessor, and the path read back."""
    figure, (ax,) = _panels(1, 2.6, width=5.5)
    for (node, label), cost in np.ndenumerate(costs):
        chosen = path[node] == label
        if node:
            line = {"color": RED, "linewidth": 3} if chosen else {"color": GREY}
            ax.plot([node - 1, node], [came_from[node, label], label], **line)
        _node(ax, (node, label), f"{cost:g}", "#FBD9BF" if chosen else "white")
    nodes, labels = costs.shape
    ax.set(xlabel="node", ylabel="label", xticks=range(nodes), yticks=range(labels))
    ax.set(xlim=(-0.4, nodes - 0.6), ylim=(labels - 0.5, -0.5))
    figure.set_label(f"A table of costs by node and label. The best path is {', '.join(map(str, path))}")
    return figure


def network(capacity: np.ndarray, places: Mapping[str, Point], source_side: np.ndarray) -> Figure:
    """Arcs with their capacities. The source's side is shaded, and the arcs that leave it are red."""
    points = np.array(list(places.values()), float)
    figure, (ax,) = _panels(1, 3.2, width=5)
    for tail, head in np.argwhere(capacity > 0):
        cut = source_side[tail] and not source_side[head]
        colour = RED if cut else "#555555"
        arrow = {"arrowstyle": "-|>", "color": colour, "lw": 1.2 + cut, "shrinkA": 14, "shrinkB": 14}
        ax.annotate("", points[head], points[tail], arrowprops=arrow)
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
        x, y = (points[tail] + points[head]) / 2
        ax.text(x, y, f"{capacity[tail, head]:g}", color=colour, ha="center", va="center", bbox=box)
    for (name, place), shaded in zip(places.items(), source_side, strict=True):
        _node(ax, place, name, "#BFE0F5" if shaded else "white")
    _frame(ax, points, "")
    figure.set_label("A network of arcs with their capacities, in which the minimum cut is marked")
    return figure


def subgraphs(kept: Mapping[str, np.ndarray]) -> Figure:
    """Grids of whole rows, joined where an (H - 1, W) mask keeps the vertical edge."""
    height, width = next(iter(kept.values())).shape + np.array([1, 0])
    figure, axes = _panels(len(kept), WIDTH / len(kept) * height / width + plots.TITLE)
    for ax, (title, mask) in zip(axes, kept.items(), strict=True):
        rows, columns = np.nonzero(mask)
        ax.hlines(range(height), 0, width - 1, color=BLUE)
        ax.vlines(columns, rows, rows + 1, color=RED)
        ax.plot(*np.indices((width, height)).reshape(2, -1), "o", color="black")
        ax.set_title(title)
        ax.set_axis_off()
    return figure

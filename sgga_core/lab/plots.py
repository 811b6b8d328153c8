"""Pictures of a comparison: each method's labeling, and its energy against time."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import FuncFormatter, MaxNLocator

from sgga_core.driver.results import Result, State
from sgga_core.lab import pictures as png
from sgga_core.lab import tables
from sgga_core.lab.style import METHOD_COLOURS, METHOD_LINES, METHOD_NAMES

WIDTH = 7.0  # inches
TITLE = 0.3
PLAIN_NUMBERS = FuncFormatter(lambda value, _: f"{value:,.10g}")


Images = Mapping[str, np.ndarray]


def show(figure: Figure) -> None:
    """Show a figure that is not one of the saved results."""
    plt.close(figure)
    png.show(png.png(figure, dpi="figure"), figure.get_suptitle() or "figure")


def pictures(
    images: Images, columns: int = 0, *, title: str = "", scale: str = "", width: float = WIDTH, **style: Any
) -> Figure:
    """Titled images, by default in one row. `style` goes to imshow, and `scale` labels a colour bar."""
    columns = columns or len(images)
    height = _height(images, columns, width - 0.8 * bool(scale)) + TITLE * bool(title)
    figure = plt.figure(figsize=(width, height))
    axes = _draw(figure, images, columns, title, style)
    if scale:
        ticks = MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10])
        figure.colorbar(axes[0].images[0], ax=axes, label=scale, ticks=ticks, shrink=0.5, aspect=25, pad=0.02)
    return figure


def stacked(groups: Mapping[str, Images], columns: int, **style: Any) -> Figure:
    """Titled groups of pictures, one above the other."""
    heights = [_height(images, columns, WIDTH) + TITLE for images in groups.values()]
    figure = plt.figure(figsize=(WIDTH, sum(heights)))
    parts = figure.subfigures(len(groups), height_ratios=heights, squeeze=False).ravel()
    for part, (title, images) in zip(parts, groups.items(), strict=True):
        _draw(part, images, columns, title, style)
    return figure


def labelings(results: Mapping[str, Result | State], picture: Callable = np.asarray) -> Images:
    """Each method's labeling, as `picture` paints it, under the method's name and energy."""
    return {f"{METHOD_NAMES[m]}\n{tables.energy(r.energy)}": picture(r.labels) for m, r in results.items()}


def _draw(figure: FigureBase, images: Images, columns: int, title: str, style: dict[str, Any]) -> list[Axes]:
    grid, axes = figure.add_gridspec(math.ceil(len(images) / columns), columns), []
    for place, (name, image) in enumerate(images.items()):
        ax = figure.add_subplot(grid[place], xticks=[], yticks=[])
        ax.imshow(image, **style)
        ax.set_title(name, fontsize=9, pad=3)
        ax.spines[:].set(visible=True, color="#BBBBBB", linewidth=0.5)
        axes.append(ax)
    if title:
        figure.suptitle(title)
    return axes


def _height(images: Images, columns: int, width: float) -> float:
    aspect = max(image.shape[0] / image.shape[1] for image in images.values())
    lines = max(name.count("\n") + 1 for name in images)
    return math.ceil(len(images) / columns) * ((width / columns - 0.1) * aspect + 0.16 * lines + 0.12)


def convergence(results: Mapping[str, Result], title: str = "") -> Figure:
    """Lowest energy so far against time, and its excess over the best, which parts close contenders."""
    figure, (whole, close) = plt.subplots(1, 2, figsize=(WIDTH, 3.7), sharex=True)
    lowest = min(result.energy for result in results.values())
    for name, result in results.items():
        seconds, energy = result.trace.seconds[1:], result.trace.best_energy[1:]
        style = {
            "color": METHOD_COLOURS[name],
            "linestyle": METHOD_LINES[name],
            "marker": "o",
            "markevery": [-1],
        }
        whole.plot(seconds, energy, label=METHOD_NAMES[name], drawstyle="steps-post", **style)
        close.plot(seconds, 100 * (energy / lowest - 1), drawstyle="steps-post", **style)
    low, high = whole.dataLim.intervaly
    whole.set(ylabel="lowest energy so far", yscale="log" if high > 10 * low else "linear")
    close.set_ylabel("% above the lowest found")
    close.set_yscale("symlog", linthresh=0.01, linscale=0.6)
    close.set_ylim(bottom=-0.003)
    close.yaxis.set_major_formatter(PLAIN_NUMBERS)
    for ax in (whole, close):
        ax.set(xscale="log", xlabel="CPU seconds")
        ax.xaxis.set_major_formatter(PLAIN_NUMBERS)
        ax.grid(True)
    figure.legend(loc="outside lower center", ncols=4, columnspacing=1.2)
    if title:
        figure.suptitle(title)
    return figure


def with_spread(ax: Axes, x: pd.Series, rows: pd.DataFrame, unit: float = 1, **style: Any) -> None:
    """Mean energy over the seeds, with a bar from the lowest to the highest."""
    bars = [(rows.energy - rows.energy_low).clip(lower=0), (rows.energy_high - rows.energy).clip(lower=0)]
    ax.errorbar(x, rows.energy / unit, np.array(bars) / unit, capsize=2, **style)
    ax.grid(True)


def rho_axis(ax: Axes, rhos: pd.Series) -> None:
    """Equal steps of log(1 - rho), so that values near 1 stay apart."""
    ax.set_xscale(
        "function", functions=(lambda rho: -np.log1p(-np.minimum(rho, 1 - 1e-9)), lambda x: -np.expm1(-x))
    )
    ticks = sorted(set(rhos))
    ax.set_xticks(ticks, [f"{rho:g}" for rho in ticks])
    ax.set(xlabel="ρ", xlim=(1 - 1.2 * (1 - ticks[0]), 1 - (1 - ticks[-1]) / 1.2))

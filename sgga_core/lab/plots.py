"""Titled pictures, such as each method's labeling."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import FuncFormatter, MaxNLocator

from sgga_core.driver.results import Result, State
from sgga_core.lab import tables
from sgga_core.lab.pictures import show_figure
from sgga_core.lab.style import look

WIDTH = 7.0  # inches
TITLE = 0.3  # inches
TALLEST = 2  # a panel's height over its width. A taller picture is drawn narrower, and keeps the figure short
PLAIN_NUMBERS = FuncFormatter(lambda value, _: f"{value:,.10g}")

Images = Mapping[str, np.ndarray]


def show(figure: Figure) -> None:
    """Show a figure that is not one of the saved results."""
    plt.close(figure)
    show_figure(figure)


def literal(text: str) -> str:
    """Text that matplotlib shows as it is, and does not take for a formula."""
    return text.replace("$", r"\$")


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
    return {f"{look(m).name}\n{tables.energy(r.energy)}": picture(r.labels) for m, r in results.items()}


def _draw(figure: FigureBase, images: Images, columns: int, title: str, style: dict[str, Any]) -> list[Axes]:
    grid, axes = figure.add_gridspec(math.ceil(len(images) / columns), columns), []
    for place, (name, image) in enumerate(images.items()):
        ax = figure.add_subplot(grid[place], xticks=[], yticks=[])
        ax.imshow(image, **style)
        ax.set_title(literal(name), fontsize=9, pad=3)
        ax.spines[:].set(visible=True, color="#BBBBBB", linewidth=0.5)
        axes.append(ax)
    if title:
        figure.suptitle(literal(title))
    return axes


def _height(images: Images, columns: int, width: float) -> float:
    aspect = min(TALLEST, max(image.shape[0] / image.shape[1] for image in images.values()))
    lines = max(name.count("\n") + 1 for name in images)
    return math.ceil(len(images) / columns) * ((width / columns - 0.1) * aspect + 0.16 * lines + 0.12)

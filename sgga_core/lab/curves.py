"""Energy against time, for any methods and any number of seeds."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator

from sgga_core.driver.results import Result
from sgga_core.lab import pictures, style
from sgga_core.lab.plots import PLAIN_NUMBERS, WIDTH, literal
from sgga_core.lab.runs import lowest_by

Runs = Mapping[str, Sequence[Result]]  # each method's, one a seed

DECADES = 7  # the most on a logarithmic axis: more shows finer differences, and flattens the rest
MOMENTS = 300  # at which a curve is drawn
MARKERS = "osD^vP<X>h"


class _PaperFigure(Figure):
    def savefig(self, fname: Any, **options: Any) -> None:
        """With TrueType fonts, whatever the style. PdfPages embeds its fonts later, so its type must stay."""
        with plt.rc_context({} if isinstance(fname, PdfPages) else style.TRUETYPE):
            super().savefig(fname, **options)

    def _ipython_display_(self) -> None:
        """Or a notebook would show it twice at the end of a cell: as its value, and as one of pyplot's."""
        plt.close(self)
        pictures.show_figure(self)


def figure(panels: Mapping[str, Runs], *, one_model: bool = False) -> Figure:
    """A titled panel for each set of runs. Panels of `one_model` share their axes."""
    columns = min(len(panels), 2 if len(panels) == 4 else 3)
    rows = math.ceil(len(panels) / columns)
    methods = list(dict.fromkeys(method for runs in panels.values() for method in runs))
    whole = blank_figure(rows, len(methods))
    lines: dict[str, Line2D] = {}
    for place, (title, runs) in enumerate(panels.items()):
        ax = whole.add_subplot(rows, columns, place + 1)
        scope = [r for some in (panels.values() if one_model else [runs]) for rs in some.values() for r in rs]
        lines |= _draw(ax, runs, scope, methods)
        ax.set_title(literal(title))
        if place % columns and ax.get_ylabel() == whole.axes[place - place % columns].get_ylabel():
            ax.set_ylabel("")
    names = add_legend(whole, lines)
    whole.set_label(f"Energy against time on {', '.join(panels)}, for {names}")
    return whole


def blank_figure(rows: int, n_methods: int) -> Figure:
    """With room for so many rows of panels, and for a legend below them."""
    size = (WIDTH, 2.9 * rows + 0.22 * math.ceil(n_methods / 3))
    return plt.figure(figsize=size, layout="constrained", FigureClass=_PaperFigure)


def add_legend(whole: Figure, lines: Mapping[str, Line2D]) -> str:
    """Name each method's line. Returns the names as a list in words."""
    names = [literal(style.look(method).name) for method in lines]
    whole.legend(lines.values(), names, loc="outside lower center", ncols=3, frameon=False, handlelength=3)
    return ", ".join(names)


def line_width(order: int, n_lines: int) -> float:
    """Later curves are thinner, so that one which runs along another leaves it visible."""
    return 2.6 - 1.6 * order / max(1, n_lines - 1)


def _draw(ax: Axes, runs: Runs, scope: list[Result], methods: list[str]) -> dict[str, Line2D]:
    """The runs in `scope` set the axes."""
    ends = np.array([result.energy for result in scope])
    seen = np.concatenate([ends, *(result.trace.energy[:2] for result in scope)])
    seen = seen[np.isfinite(seen)]
    lowest = min(seen, default=0.0)
    unit = abs(lowest) / 100 or 1.0
    first_steps = np.array([result.trace.seconds[:2].max() for result in scope])
    earliest = log_axis(ax, "x", first_steps, max(result.seconds for result in scope))
    log_axis(ax, "y", (ends - lowest) / unit, (max(seen, default=0.0) - lowest) / unit)
    ax.set(xlabel="seconds", ylabel=f"{'%' if lowest else 'energy'} above the lowest found")
    ax.grid(True, color="#E4E4E4")

    lines = {}
    for order, (method, results) in enumerate(runs.items()):
        last = max(earliest / 100, *(result.seconds for result in results))
        times = np.r_[0, np.geomspace(min(earliest, last) / 10, last, MOMENTS)]
        energies = [np.where(np.isnan(e := lowest_by(r, times)), r.trace.energy[0], e) for r in results]
        low, middle, high = ((f(energies, axis=0) - lowest) / unit for f in (np.min, np.median, np.max))
        look = style.look(method)
        ax.fill_between(times, low, high, step="post", color=look.colour, alpha=0.2, linewidth=0)
        width = line_width(order, len(runs))
        marker = MARKERS[methods.index(method) % len(MARKERS)]
        end: dict[str, Any] = {
            "marker": marker,
            "markevery": [-1],
            "markersize": 3 + 1.7 * width,
            "markerfacecolor": "white",
        }
        (lines[method],) = ax.step(times, middle, where="post", c=look.colour, ls=look.line, lw=width, **end)
    return lines


def log_axis(ax: Axes, which: str, small: np.ndarray, largest: float) -> float:
    """Logarithmic down to the least of `small` above 0, then linear. Returns the power of 10 between."""
    largest = largest if largest > 0 else 1.0
    top = math.ceil(math.log10(largest))
    least = min(small[small > largest * 1e-12], default=largest / 100)
    bottom = max(math.floor(math.log10(min(least, largest / 10))), top - DECADES)
    step = math.ceil((top - bottom) / (4 if which == "x" else DECADES))
    ax.set(**{f"{which}lim": (-0.15 * 10.0**bottom, 1.8 * largest)})
    getattr(ax, f"set_{which}scale")("symlog", linthresh=10.0**bottom, linscale=0.6 * step + 0.3)
    axis = ax.xaxis if which == "x" else ax.yaxis
    axis.set_major_locator(FixedLocator([0, *(10.0**power for power in range(bottom, top + 1, step))]))
    axis.set_major_formatter(PLAIN_NUMBERS)
    return 10.0**bottom

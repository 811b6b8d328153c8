"""Performance profiles (Dolan and Moré 2002): on what share of the models a method does at least so well."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter, PercentFormatter

from sgga_core.driver.results import Result
from sgga_core.lab import curves, optima, style
from sgga_core.lab.plots import PLAIN_NUMBERS


def seconds_to_reach(result: Result, best: float, within: float) -> float:
    """When the method's own labeling first came within so many percent of `best`. Infinite if none did."""
    is_close = optima.excess_percent(result.trace.energy[1:], best) <= within
    return float(result.trace.seconds[1:][is_close].min(initial=np.inf))


def figure(excess_percent: pd.DataFrame, seconds: pd.DataFrame, within: float) -> Figure:
    """Both frames have a row for each model and a column for each method. NaN or infinity is a miss."""
    methods = list(seconds.columns)
    whole = curves.blank_figure(rows=1, n_methods=len(methods))
    by_energy, by_time = whole.subplots(1, 2, sharey=True)

    excesses = _finite(excess_percent)
    curves.log_axis(by_energy, "x", excesses, excesses.max(initial=0))
    by_energy.set(title="Energy at the end", xlabel="at most this % above the best known")
    by_energy.set(ylabel=f"share of the models ({len(seconds)})", ylim=(-0.04, 1.04))
    by_energy.yaxis.set_major_formatter(PercentFormatter(1))
    _draw(by_energy, excess_percent, least=0)

    fastest = seconds.min(axis=1)
    ratios = seconds.div(fastest, axis=0).mask(seconds.eq(0), 1.0)
    by_time.set(xscale="log", xlim=(0.9, max(10, 2 * _finite(ratios).max(initial=1))))
    by_time.set(
        title=f"Time to come within {within:g}%", xlabel="at most this multiple of the fastest's time"
    )
    by_time.xaxis.set_major_formatter(PLAIN_NUMBERS)
    by_time.xaxis.set_minor_formatter(NullFormatter())
    names = curves.add_legend(whole, _draw(by_time, ratios, least=1))
    whole.set_label(f"Performance profiles by energy and by time, for {names}")
    return whole


def _finite(frame: pd.DataFrame) -> np.ndarray:
    values = frame.to_numpy(float)
    return values[np.isfinite(values)]


def _draw(ax: Axes, scores: pd.DataFrame, least: float) -> dict[str, Line2D]:
    """For each method, the share of the models whose score is at most x."""
    ax.grid(True, color="#E4E4E4")
    lines = {}
    for order, method in enumerate(scores.columns):
        reached = np.sort(_finite(scores[[method]]))
        steps = np.r_[least, reached, ax.get_xlim()[1]]
        shares = np.searchsorted(reached, steps, side="right") / len(scores)
        look = style.look(method)
        width = curves.line_width(order, len(scores.columns))
        (lines[method],) = ax.step(steps, shares, where="post", c=look.colour, ls=look.line, lw=width)
    return lines

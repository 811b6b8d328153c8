"""The figure that `Result.plot` draws. Nothing imports this file, or matplotlib, before that is called."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator


def plot_run(labels: np.ndarray, seconds: np.ndarray, energy: np.ndarray, bound: np.ndarray) -> Figure:
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    _plot_labels(figure, left, labels)
    # The start is often so high that it would flatten the rest.
    shown = slice(1, None) if len(seconds) > 1 else slice(None)
    style = {"drawstyle": "steps-post", "marker": "."}
    right.plot(seconds[shown], energy[shown], label="best energy", **style)  # type: ignore[arg-type]
    if not np.isnan(bound).all():
        right.plot(seconds[shown], bound[shown], label="lower bound", **style)  # type: ignore[arg-type]
    right.set(title="Progress", xlabel="seconds", ylabel="energy")
    right.set_xlim(left=0)
    right.locator_params(axis="x", nbins=4)  # fractions of a millisecond need the room
    right.legend()
    if plt.isinteractive():
        plt.close(figure)  # else a notebook would show it twice
    return figure


def _plot_labels(figure: Figure, axes: Axes, labels: np.ndarray) -> None:
    whole_numbers = MaxNLocator(integer=True, min_n_ticks=1)
    if labels.ndim not in (2, 3):
        axes.plot(labels.ravel(), ".")
        axes.set(title="Labels", xlabel="node", ylabel="label")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_locator(whole_numbers)
        return
    is_volume = labels.ndim == 3
    picture = axes.imshow(labels[len(labels) // 2] if is_volume else labels, interpolation="nearest")
    axes.set(title="Labels of the middle slice" if is_volume else "Labels")
    figure.colorbar(picture, ax=axes, ticks=whole_numbers, label="label")

"""Figures of a race: the inputs, each method's labeling, where it is wrong, and its energy against time."""

import math
from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import ndimage

from sgga_core.datasets import Dataset
from sgga_core.driver.results import Result
from sgga_core.lab import curves, plots, tables
from sgga_core.lab.comparison import Comparison
from sgga_suite.thesis.contenders import CONTROLS, name_of

GREYS = {"cmap": "gray", "vmin": 0, "vmax": 255}
ONE_SEED = "The pictures and their energies are of seed 0; the table has the means."
COLUMNS = 5
SIDE, GAP, LINE = 1.6, 0.08, 0.16  # inches: a picture's width, the space around it, a line of its title
_MARKS = {"cmap": LinearSegmentedColormap.from_list("", ["white", "#C1121F"]), "vmin": 0, "vmax": 1}

Panel = tuple[str, np.ndarray, Mapping[str, Any]]  # title, picture, and imshow's keywords


def lowest(results: Mapping[str, Result]) -> str:
    return min(results, key=lambda method: results[method].energy)


def results(
    data: Dataset,
    found: Mapping[str, Result],
    inputs: Mapping[str, np.ndarray],
    *,
    reference: np.ndarray | None = None,
    scale: str = "",
    outline: np.ndarray | None = None,
) -> Figure:
    """A row of inputs, then each method's labeling above a map of its wrong pixels.

    reference: stands for the truth, and the maps then show where a labeling differs.
    scale: show the labels themselves, with a colour bar of this title.
    outline: pixels to draw a line around, in every panel.
    """
    style = {"vmin": 0, "vmax": data.mrf.max_labels - 1} if scale else GREYS
    paint = np.asarray if scale else data.picture
    truth, word = (data.truth, "wrong") if reference is None else (reference, "differ")
    assert truth is not None, "without a truth, give a reference"
    rows: list[list[Panel]] = [[(title, image, GREYS) for title, image in inputs.items()]] if inputs else []
    if reference is None:
        rows[0].append(("Truth", truth if scale else paint(truth.astype(int)), style))
    for first in range(0, len(found), COLUMNS):
        some = list(found.items())[first : first + COLUMNS]
        wrong = [np.abs(result.labels - truth) > data.tolerance for _, result in some]
        maps: list[Panel] = [(_share(marks, truth, word), marks, _MARKS) for marks in wrong]
        blank = "" if np.any(wrong) else f"\n{maps[0][0]}"  # says as much as a row of empty maps
        rows.append([(_title(m, result) + blank, paint(result.labels), style) for m, result in some])
        rows += [] if blank else [maps]
    figure, axes = _grid(rows)
    if outline is not None and outline.any() and not outline.all():
        for ax in figure.axes:
            ax.contour(outline, [0.5], colors="#0072B2", linewidths=0.6)
    if scale:
        box = axes[0][-1].get_position()
        bar = figure.add_axes((box.x1 + 0.015, box.y0, 0.015, box.height))
        figure.colorbar(axes[1][0].images[0], bar, label=scale, ticks=MaxNLocator(4, integer=True))
    return figure


def differences(instances: Mapping[Dataset, Mapping[str, Result]]) -> Figure:
    """For labelings that look alike: the lowest and SGGA's, then where each differs from the lowest."""
    rows: list[list[Panel]] = []
    for data, found in instances.items():
        best = found[lowest(found)].labels
        rows.append([(f"{data.title}: input", image, GREYS) for image in data.images.values()])
        rows[-1].append((f"{data.title}: {name_of(lowest(found))}", data.picture(best), GREYS))
        if lowest(found) != "sgga":
            rows[-1].append((f"{data.title}: SGGA", data.picture(found["sgga"].labels), GREYS))
        maps: list[Panel] = []
        for method, result in found.items():
            marks = result.labels != best
            title = f"{_title(method, result)}\n{_share(marks, best, 'differ')}"
            maps.append((title, ndimage.binary_dilation(marks), _MARKS))
        rows += [maps[first : first + COLUMNS] for first in range(0, len(maps), COLUMNS)]
    return _grid(rows)[0]


def convergence(comparison: Comparison, instance: str) -> Figure:
    """Two panels on the same axes: the thesis's own methods, and what we add."""
    runs = {m: list(by_seed.values()) for (i, m), by_seed in comparison.results.items() if i == instance}
    printed = "sgga_product" if "sgga_product" in runs else "sgga"
    rivals = [method for method in runs if method not in ("sgga", printed, *CONTROLS)]
    # MCMC-GD begins as α-expansion does, and a later curve is drawn thinner and on top.
    rivals.sort(key=lambda method: method != "mcmc_gd")
    ours = "SGGA and the controls" if printed == "sgga" else "Our split, and the controls"
    panels = {
        "The thesis's methods": {method: runs[method] for method in (printed, *rivals)},
        ours: {method: runs[method] for method in ("sgga", *CONTROLS) if method in runs},
    }
    return curves.figure(panels, one_model=True)


def _title(method: str, result: Result) -> str:
    return f"{name_of(method)}\n{tables.energy(result.energy)}"


def _share(marks: np.ndarray, truth: np.ndarray, word: str) -> str:
    count = int(marks.sum())
    share = f"{100 * count / np.isfinite(truth).sum():.2f}%"
    return f"{share if count >= 20 else f'{count} of the pixels' if count else 'none'} {word}"


def _grid(rows: list[list[Panel]]) -> tuple[Figure, list[list[Axes]]]:
    """Placed by hand: a layout engine takes seconds over so many axes."""
    pictures = [SIDE * min(1.5, max(image.shape[0] / image.shape[1] for _, image, _ in row)) for row in rows]
    titles = [GAP + LINE * max(title.count("\n") + 1 for title, _, _ in row) for row in rows]
    width, height = COLUMNS * (SIDE + GAP), math.fsum([*pictures, *titles])
    figure, axes, bottom = plt.figure(figsize=(width, height), layout="constrained"), [], height
    figure.set_layout_engine("none")  # if it never had one, saving would give it the house style's
    for row, tall, above in zip(rows, pictures, titles, strict=True):
        bottom -= above + tall
        boxes = [
            (n * (SIDE + GAP) / width, bottom / height, SIDE / width, tall / height) for n in range(len(row))
        ]
        axes.append([figure.add_axes(box, xticks=[], yticks=[]) for box in boxes])
        for ax, (title, image, style) in zip(axes[-1], row, strict=True):
            ax.imshow(image, interpolation="antialiased", **style)
            ax.set_title(plots.literal(title), fontsize=8.5, pad=2, y=1)
            ax.spines[:].set(visible=True, color="#BBBBBB", linewidth=0.5)
    return figure, axes

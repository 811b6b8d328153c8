"""Pictures and labelings, as figures for a notebook and as pictures to save."""

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from sgga_core.lab import plots
from sgga_core.lab.style import PALETTE

LONGEST_SIDE = 1000  # pixels that a figure shows of a larger picture
WIDEST_PANEL = 4  # inches


def side_by_side(panels: dict[str, np.ndarray], top: float | None = None) -> Figure:
    """Pictures from 0 to 1, or uint8, under their titles. With `top`, the last is a map from 0 to that."""
    shown = {}
    for title, picture in panels.items():
        step = -(-max(picture.shape[:2]) // LONGEST_SIDE)
        shown[title] = picture[::step, ::step]
    for title in list(shown)[: None if top is None else -1]:
        shown[title] = (shown[title] / (255 if shown[title].dtype == np.uint8 else 1)).clip(0, 1)
    width = min(plots.WIDTH, WIDEST_PANEL * len(shown))
    figure = plots.pictures(shown, width=width, cmap="gray", vmin=0, vmax=1, interpolation="antialiased")
    if top is not None:
        last = figure.axes[-1].images[0]
        last.set(cmap="viridis", clim=(0, top), interpolation="nearest")
        figure.colorbar(last, shrink=0.8)
    return figure


def coloured(labels: np.ndarray) -> np.ndarray:
    """uint8 RGB. A label has the same colour in every picture, and -1 is white."""
    own = [to_rgb(colour) for colour in PALETTE]
    more = np.random.default_rng(0).random((max(0, int(labels.max()) + 1 - len(own)), 3))
    return (np.vstack([own, more, [1, 1, 1]]) * 255).round().astype(np.uint8)[labels]


def only(image: np.ndarray, region: np.ndarray) -> np.ndarray:
    """RGBA floats, transparent outside the region."""
    return np.dstack([np.broadcast_to(np.atleast_3d(image), (*region.shape, 3)), region])

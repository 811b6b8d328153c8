"""Pictures and labelings, as figures for a notebook and as pictures to save."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from sgga_core.lab.style import PALETTE

LONGEST_SIDE = 1000  # pixels that a figure shows of a larger picture


def side_by_side(panels: dict[str, np.ndarray], top: float | None = None) -> Figure:
    """Pictures from 0 to 1, or uint8, under their titles. With `top`, the last is a map from 0 to that."""
    height, width = next(iter(panels.values())).shape[:2]
    tall = np.clip(7 / len(panels) * height / width, 1.2, 4) + 0.4
    figure, axes = plt.subplots(1, len(panels), figsize=(7, tall), squeeze=False)
    for axis, (title, picture) in zip(axes[0], panels.items(), strict=True):
        step = -(-max(picture.shape[:2]) // LONGEST_SIDE)
        shown = picture[::step, ::step]
        if top is not None and axis is axes[0, -1]:
            figure.colorbar(axis.imshow(shown, vmin=0, vmax=top), shrink=0.8)
        else:
            shown = (shown / 255 if shown.dtype == np.uint8 else shown).clip(0, 1)
            axis.imshow(shown, cmap="gray", vmin=0, vmax=1, interpolation="antialiased")
        axis.set_title(title)
        axis.set_axis_off()
    return figure


def coloured(labels: np.ndarray) -> np.ndarray:
    """uint8 RGB. A label has the same colour in every picture, and -1 is white."""
    own = [to_rgb(colour) for colour in PALETTE]
    more = np.random.default_rng(0).random((max(0, int(labels.max()) + 1 - len(own)), 3))
    return (np.vstack([own, more, [1, 1, 1]]) * 255).round().astype(np.uint8)[labels]


def without_background(image: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """RGBA floats, transparent for the label that covers most of the picture's border."""
    background = np.bincount(np.r_[labels[0], labels[-1], labels[:, 0], labels[:, -1]]).argmax()
    return np.dstack([np.broadcast_to(np.atleast_3d(image), (*labels.shape, 3)), labels != background])

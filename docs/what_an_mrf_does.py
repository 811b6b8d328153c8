"""Draw the README's first picture: python docs/what_an_mrf_does.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import sgga_core as sg

GREYS = np.array([0.0, 1.0, 2.0, 3.0])  # the grey level that each label stands for
NOISE = 0.7  # its standard deviation
SMOOTHNESS = 2.0  # the cost of two neighbours with different labels


def house() -> np.ndarray:
    """The true labels: a house, a tree and the sun."""
    y, x = np.mgrid[:120, :160]
    labels = np.full(y.shape, 2)  # sky
    labels[y > 98] = 1  # ground
    labels[np.hypot(y - 22, x - 136) < 13] = 3  # sun
    labels[np.hypot(y - 66, x - 126) < 18] = 0  # tree
    labels[80:104, 122:131] = 0  # trunk
    labels[56:106, 24:89] = 3  # wall
    labels[(y < 56) & (y > 18 + 0.85 * abs(x - 56))] = 0  # roof
    labels[76:106, 34:51] = 0  # door
    labels[68:86, 61:79] = 1  # window
    return labels


def draw() -> Figure:
    truth = house()
    noisy = GREYS[truth] + np.random.default_rng(0).normal(0, NOISE, truth.shape)

    # A label costs more, the further its grey is from the pixel's. This is -log of the noise's density.
    unary = (noisy[:, :, None] - GREYS) ** 2 / (2 * NOISE**2)
    mrf = sg.MRF.grid(unary, sg.potts(len(GREYS), SMOOTHNESS))
    alone = mrf.cheapest_labels()
    together = sg.solve(mrf).labels

    panels = {
        "A noisy picture\nof four grey levels": noisy,
        f"Each pixel takes its nearest grey:\n{np.mean(alone != truth):.0%} are wrong": GREYS[alone],
        f"The MRF also asks neighbours to agree:\n{np.mean(together != truth):.1%} are wrong": GREYS[
            together
        ],
    }
    figure = Figure(figsize=(10, 3.1), dpi=100, layout="constrained")
    for axes, (title, picture) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.imshow(picture, cmap="gray", vmin=-0.3, vmax=3.3, interpolation="nearest")
        axes.set_title(title, fontsize=11)
        axes.set_axis_off()
    return figure


if __name__ == "__main__":
    draw().savefig(Path(__file__).with_suffix(".png"), bbox_inches="tight")

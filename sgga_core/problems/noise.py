"""Restoration of a noisy grey picture with holes."""

import numpy as np

from sgga_core import checks, limits
from sgga_core.formats.pictures import Picture, as_grey, known_pixels
from sgga_core.model.mrf import MRF
from sgga_core.model.potentials import truncated_quadratic


def restoration(
    image: Picture,
    mask: Picture | None = None,
    *,
    n_labels: int = 256,
    smoothness: float = 25,
    truncation: float = 200,
) -> MRF:
    """Labels stand for the grey levels v = linspace(0, 255, n_labels). The defaults are those of Penguin.

    A pixel costs (image - v)^2, or nothing where the mask is 0. An edge costs
    smoothness * min((v_a - v_b)^2, truncation).
    """
    grey = as_grey(image)
    limits.check_unary(grey.size, checks.count(n_labels, "n_labels", least=2))
    unary = (grey[..., None] - np.linspace(0, 255, n_labels)) ** 2
    unary[~known_pixels(image, grey.shape, mask)] = 0
    squared_step = (255 / (n_labels - 1)) ** 2
    table = truncated_quadratic(
        n_labels,
        weight=checks.number(smoothness, "smoothness") * squared_step,
        truncation=checks.number(truncation, "truncation") / squared_step,
    )
    return MRF.grid(unary, table)

"""Strokes as labels: from an array of numbers, or from what a paint program saved."""

import os

import numpy as np
import scipy  # its subpackages load at first use

from sgga_core import checks
from sgga_core.formats.pictures import LUMA, Picture, grey_levels

MOST_LABELS = 32  # a larger number is a shade of grey
SAME_COLOUR = 40  # grey levels in each channel. More forgives more JPEG noise, and merges similar pens
SPECKS = 0.03  # share of the paint. In a blurred painting, a rarer colour is taken for a blend
CORE, CORE_WINDOW = 0.8, 9  # a stroke's core has this share of the strongest paint in a window so wide


def stroke_labels(strokes: Picture, image: np.ndarray) -> np.ndarray:
    """(H, W) labels, -1 where there is no stroke. `image` is the picture in grey levels."""
    if isinstance(strokes, np.ma.MaskedArray) and strokes.ndim == 2:
        strokes = np.where(np.ma.getmaskarray(strokes), np.int64(-1), strokes.data)
    is_painting = isinstance(strokes, str | os.PathLike) or np.ndim(strokes) == 3
    values = grey_levels(strokes, "strokes", rescale=is_painting)
    if values.shape[:2] != image.shape[:2]:
        raise ValueError(f"strokes has shape {values.shape[:2]}; expected the picture's {image.shape[:2]}")
    if values.ndim == 3 or values.max() > MOST_LABELS:
        return _painted(*(np.broadcast_to(np.atleast_3d(x), (*image.shape[:2], 3)) for x in (values, image)))
    numbers = checks.integer_array(values, "strokes")
    return np.maximum(numbers, -1) if numbers.min() < 0 else np.where(numbers == 0, -1, numbers)


def _painted(painting: np.ndarray, image: np.ndarray) -> np.ndarray:
    def distance(colour: np.ndarray) -> np.ndarray:
        return np.abs(painting - colour).max(axis=2)

    pages = (image, _commonest(painting.reshape(-1, 3)))
    paint = min(map(distance, pages), key=lambda distances: np.count_nonzero(distances > SAME_COLOUR))
    marked = paint > SAME_COLOUR
    # Soft brushes and JPEG blend a stroke's rim with the page. Then only its solid core tells its colour.
    is_hard = len(np.unique(painting[marked].round() @ (1, 2**8, 2**16))) <= MOST_LABELS
    solid = marked if is_hard else marked & (paint > CORE * scipy.ndimage.maximum_filter(paint, CORE_WINDOW))
    tolerance, waiting = SAME_COLOUR * (1 if is_hard else 2), solid.copy()
    pens: list[np.ndarray] = []
    while waiting.sum() > (0 if is_hard else SPECKS * solid.sum()):
        if len(pens) == MOST_LABELS:
            raise ValueError("strokes has too many colours; paint in a few plain ones, on a blank page")
        pens.append(_commonest(painting[waiting]))
        waiting &= distance(pens[-1]) > tolerance
    labels = np.full(marked.shape, -1)
    for label, pen in enumerate(sorted(pens, key=lambda colour: colour @ LUMA)):
        labels[solid & (distance(pen) <= tolerance)] = label
    return labels


def _commonest(colours: np.ndarray) -> np.ndarray:
    cells = (colours.clip(0, 255) // 32).astype(np.intp) @ (1, 8, 64)
    return np.median(colours[cells == np.bincount(cells).argmax()], axis=0)

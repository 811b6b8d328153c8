"""Strokes as labels: from an array or file of numbers, or from what a paint program saved."""

import numpy as np
import scipy  # its subpackages load at first use

from sgga_core import checks
from sgga_core.formats.pictures import LUMA, Picture, from_nearest, read_pixels
from sgga_core.formats.pixels import Pixels

UNMARKED = -1
MOST_LABELS = 32  # a larger number is a shade of grey
FAINTEST = 0.25  # of the strongest opacity. Less counts more of a soft brush's halo as its stroke
SAME_COLOUR = 40  # grey levels in each channel. More forgives more JPEG noise, and merges similar pens
SPECK = 600  # grey levels beyond SAME_COLOUR, summed over a mark. More forgives more JPEG, and loses dots
CORE = 0.8  # a stroke's core has this share of the strongest paint nearby. Less lets blends in
RIM = 4  # pixels over which a stroke may blend with the page. More loses strokes that lie side by side


def stroke_labels(strokes: Picture, image: np.ndarray) -> np.ndarray:
    """(H, W) labels, -1 where there is no stroke. `image` is the picture in grey levels."""
    pixels = read_pixels(strokes, "strokes")
    if pixels.shape != image.shape[:2]:
        raise ValueError(f"strokes has shape {pixels.shape}; expected the picture's {image.shape[:2]}")
    visible = pixels.known & (pixels.opacity > FAINTEST * pixels.opacity.max())
    numbers = _stored_numbers(pixels, visible)
    if numbers is None:
        return _painted_labels(pixels, visible, image)
    if not visible.all():
        return np.where(visible & (numbers >= 0), numbers, UNMARKED)
    if numbers.min() >= 0:
        return np.where(numbers == 0, UNMARKED, numbers)
    _check_zero_is_a_label(numbers)
    return np.maximum(numbers, UNMARKED)


def _stored_numbers(pixels: Pixels, visible: np.ndarray) -> np.ndarray | None:
    """The labels, if the strokes are numbers and not colours."""
    indices = pixels.palette_indices
    if indices is not None and indices.max() <= MOST_LABELS:
        # A paint program orders its palette as it likes. Only a file of numbers is sure to leave 0 blank.
        is_blank = indices == _between_the_others(indices) if visible.all() else ~visible
        if np.array_equal(is_blank, indices == 0):
            return indices.astype(np.int64)
    if pixels.values.shape[2] > 1:
        return None
    values = np.where(visible, pixels.values[..., 0], 0)
    are_shades = values.max() > MOST_LABELS or (pixels.white == 1 and (values % 1).any())
    if not are_shades or values.min() < 0:
        return checks.integer_array(values, "strokes")
    shades = np.unique(values)
    if pixels.white != 1 and 1 in shades and len(shades) <= MOST_LABELS:  # no one paints in 1 of 255
        raise ValueError(
            f"strokes holds both 1 and {shades[-1]:g}, but a number above {MOST_LABELS} is a shade of grey. "
            "Number the strokes 1, 2, ..., with 0 for unmarked pixels"
        )
    return None


def _check_zero_is_a_label(numbers: np.ndarray) -> None:
    """scikit-image's random_walker leaves 0 unmarked and -1 out. Then the strokes lie amid the zeros."""

    def lies_amid_zeros(label: int) -> bool:
        around = numbers[scipy.ndimage.binary_dilation(numbers == label)]
        return bool(np.sum(around == 0) > np.sum(around < 0))

    positive = np.unique(numbers[numbers > 0])
    if len(positive) >= 2 and all(map(lies_amid_zeros, positive)):
        raise ValueError(
            "strokes holds both 0 and negative numbers, and either could mean unmarked. If 0 does, as for "
            "random_walker, pass np.maximum(strokes, 0). If 0 is a label, pass np.ma.masked_less(strokes, 0)"
        )


def _between_the_others(regions: np.ndarray) -> int:
    """The region with the longest outline: a page around its strokes, or the grey band of a trimap."""
    across = regions[:, 1:] != regions[:, :-1]
    down = regions[1:] != regions[:-1]
    sides = [regions[:, 1:][across], regions[:, :-1][across], regions[1:][down], regions[:-1][down]]
    return int(np.bincount(np.concatenate(sides), minlength=1).argmax())


def _painted_labels(pixels: Pixels, visible: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Labels from 0, darkest colour first. The page is transparent, the photograph, or one plain colour."""
    painting = np.broadcast_to(pixels.colours, (*pixels.shape, 3))
    if visible.mean() < 0.5:
        return _darkest_first(*_find_pens(painting, 255.0 * visible))

    # How far each pixel is from the page, for each page that it could be. The right one leaves least paint.
    plain_colour = _commonest(painting[visible])
    on_plain_page = visible * _distance(painting, plain_colour)
    on_photograph = visible * _distance_from_photograph(painting, np.atleast_3d(image))
    if np.count_nonzero(on_photograph > SAME_COLOUR) <= np.count_nonzero(on_plain_page > SAME_COLOUR):
        return _darkest_first(*_find_pens(painting, on_photograph))

    # The commonest colour need not be the page: in a trimap it is the sure background.
    regions, pens = _find_pens(painting, on_plain_page)
    regions[on_plain_page <= SAME_COLOUR] = len(pens)
    pens.append(plain_colour)
    regions[~visible] = len(pens)  # a trimap's band may be transparent
    page = _between_the_others(from_nearest(regions, regions != UNMARKED))
    regions[(regions == page) | ~visible] = UNMARKED
    return _darkest_first(regions, pens)


def _distance_from_photograph(painting: np.ndarray, image: np.ndarray) -> np.ndarray:
    """JPEG blurs the colours along every outline of the photograph, and that is no paint."""
    blurred = scipy.ndimage.uniform_filter(image, (3, 3, 1), np.float64)
    return np.minimum(_distance(painting, image), _distance(painting, blurred))


def _find_pens(painting: np.ndarray, paint: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Which pen drew each pixel, and the pens' colours. `paint` is each pixel's distance from the page."""
    marked = paint > SAME_COLOUR
    colour_codes = painting[marked].round() @ (1, 2**8, 2**16)
    if len(np.unique(colour_codes)) <= MOST_LABELS:
        regions, pens = _group_by_colour(painting, marked, SAME_COLOUR)
        return _without_rims(regions, 1), pens

    # A soft brush or JPEG has blurred the strokes, so only their cores tell their colours.
    cores = _without_specks(marked, paint) & (paint > CORE * scipy.ndimage.maximum_filter(paint, 2 * RIM + 1))
    regions, pens = _group_by_colour(painting, cores, 2 * SAME_COLOUR)
    for pen in range(len(pens)):
        drawn = regions == pen
        if np.sum(paint[drawn] - SAME_COLOUR) < SPECK:
            regions[drawn] = UNMARKED
    return _without_rims(regions, RIM), pens


def _group_by_colour(
    painting: np.ndarray, marked: np.ndarray, tolerance: float
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Number the marked pixels by their colour, commonest first."""
    colours = painting[marked]
    groups = np.full(len(colours), UNMARKED)
    pens: list[np.ndarray] = []
    while (waiting := groups == UNMARKED).any():
        if len(pens) == MOST_LABELS:
            raise ValueError("strokes has too many colours; paint in a few plain ones, on a blank page")
        pen = _commonest(colours[waiting])
        groups[waiting & (_distance(colours, pen) <= tolerance)] = len(pens)
        pens.append(pen)
    regions = np.full(marked.shape, UNMARKED)
    regions[marked] = groups
    return regions, pens


def _without_specks(marked: np.ndarray, paint: np.ndarray) -> np.ndarray:
    """JPEG shifts the colours at a photograph's sharp edges, which leaves small, faint marks."""
    marks, _ = scipy.ndimage.label(marked, np.ones((3, 3)))
    amounts = np.bincount(marks[marked], paint[marked] - SAME_COLOUR)
    return (amounts >= SPECK)[marks]


def _without_rims(regions: np.ndarray, width: int) -> np.ndarray:
    """Drop each colour that mostly lines the strokes of commoner ones. It is a blend, and no pen."""
    pens = np.unique(regions[regions != UNMARKED])
    if len(pens) <= 2:  # both are needed, even where one lines the other, as in a trimap
        return regions
    kept = np.full(regions.shape, UNMARKED)
    for pen in pens:
        drawn = regions == pen
        beside_others = scipy.ndimage.maximum_filter(kept != UNMARKED, 2 * width + 1)
        if beside_others[drawn].mean() <= 0.5:
            kept[drawn] = pen
    return kept


def _darkest_first(regions: np.ndarray, pens: list[np.ndarray]) -> np.ndarray:
    used = np.unique(regions[regions != UNMARKED])
    labels = np.full(regions.shape, UNMARKED)
    for label, region in enumerate(sorted(used, key=lambda region: pens[region] @ LUMA)):
        labels[regions == region] = label
    return labels


def _distance(painting: np.ndarray, colours: np.ndarray) -> np.ndarray:
    return np.abs(painting - colours).max(axis=-1)


def _commonest(colours: np.ndarray) -> np.ndarray:
    """The median of the fullest cell, of 8 x 8 x 8 in the colour cube."""
    cells = (colours // 32).astype(np.intp) @ (1, 8, 64)
    cells -= cells.min()
    return np.median(colours[cells == np.bincount(cells).argmax()], axis=0)

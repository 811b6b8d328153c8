"""The census matching cost (Zabih and Woodfill 1994), and the range of disparities that it finds in a pair.

It compares which neighbours are darker than a pixel, and so does not change with the exposure.
"""

import numpy as np
import scipy  # its subpackages load at first use

RADIUS = 2  # of the window. A wider one resists noise, and fattens near objects
BIT_COST = 10  # for each of the 24 neighbours that compares differently
CAP = 100  # a worse match is an occlusion, and says nothing more
UNSEEN = 80  # where the right picture has no pixel. Less would draw matches out of it, more push them in
BLUR = 0.5  # pixels. More resists noise, and loses fine texture

SEARCH_WIDTH = 250  # pixels. The range is sought at about this size; a larger one sees smaller near objects
SEARCH_SHARE = 0.4  # of the width: the largest shift that is tried, either way
SEARCH_WINDOW = 7  # pixels a side over which costs are summed, and over which a match must be consistent
LEAST_MATCHED = 0.03  # share of the pixels. Unrelated pictures stay below it
MOST_NEGATIVE = 0.1  # share of the matches that may point the wrong way
OUTLIERS = 0.001  # share of the matches that may lie beyond the range
HEADROOM = 1.15  # for near objects that were too thin to match

MOST_ROWS_OFF = 3  # the largest vertical offset that is tried, either way
PROBES = 16  # windows along each axis that measure the offset. More are steadier, and take longer
CLEARLY_BETTER = 0.85  # times the cost without an offset. Nearer to 1, chance would move a rectified pair


def matching_costs(left: np.ndarray, right: np.ndarray, n_labels: int) -> np.ndarray:
    """(H, W, n_labels), for two grey pictures."""
    costs = np.minimum(BIT_COST * _differing_bits(left, right, range(n_labels)).astype(np.float32), CAP)
    for d, plane in enumerate(costs):
        plane[:, :d] = UNSEEN
    return costs.transpose(1, 2, 0)


def _differing_bits(left: np.ndarray, right: np.ndarray, shifts: range) -> np.ndarray:
    """(shifts, H, W). Every bit differs where the match would lie outside the right picture."""
    height, width = left.shape
    left_bits = _signatures(left)
    right_bits = _signatures(right)
    counts = np.full((len(shifts), height, width), (2 * RADIUS + 1) ** 2 - 1, np.uint8)
    for plane, d in zip(counts, shifts, strict=True):
        start = max(d, 0)
        end = width + min(d, 0)
        if start < end:
            differing = left_bits[:, start:end] ^ right_bits[:, start - d : end - d]
            plane[:, start:end] = np.bitwise_count(differing)
    return counts


def _signatures(grey: np.ndarray) -> np.ndarray:
    """For each pixel, one bit for each neighbour, which is set if the neighbour is darker."""
    grey = scipy.ndimage.gaussian_filter(grey, BLUR)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(grey, RADIUS, mode="reflect"), grey.shape)
    bits: np.ndarray = np.zeros(grey.shape, np.uint32)
    for offset in np.ndindex(windows.shape[:2]):
        bits = bits << 1 | (windows[offset] < grey)
    return bits


def row_offset(left: np.ndarray, right: np.ndarray) -> int:
    """How many rows lower the right picture shows the scene. Even one row spoils most matches."""
    height, width = left.shape
    reach = SEARCH_WINDOW // 2
    border = reach + MOST_ROWS_OFF
    if min(height, width) < 2 * border + PROBES:
        return 0
    # The axes are: row and column of a probe, then row and column within its window.
    within = np.arange(-reach, reach + 1)
    rows = np.linspace(border, height - 1 - border, PROBES, dtype=int)[:, None, None, None] + within[:, None]
    columns = np.linspace(reach, width - 1 - reach, PROBES, dtype=int)[:, None, None] + within
    probes = _signatures(left)[rows, columns]
    right_bits = _signatures(right)
    shifts = range(int(SEARCH_SHARE * width))

    def cost(offset: int) -> float:
        matches = (right_bits[rows + offset, np.maximum(columns - d, 0)] for d in shifts)
        differing = [np.bitwise_count(probes ^ match).sum(axis=(2, 3)) for match in matches]
        return float(np.min(differing, axis=0).mean())

    costs = {offset: cost(offset) for offset in range(-MOST_ROWS_OFF, MOST_ROWS_OFF + 1)}
    best = min(costs, key=lambda offset: costs[offset])
    return best if costs[best] < CLEARLY_BETTER * costs[0] else 0


def count_disparities(left: np.ndarray, right: np.ndarray) -> int:
    """One more than the largest shift between two grey pictures, with some room to spare."""
    factor = max(1, min(round(left.shape[1] / SEARCH_WIDTH), len(left) // (4 * SEARCH_WINDOW)))
    small = [scipy.ndimage.uniform_filter(side, factor)[::factor, ::factor] for side in (left, right)]
    found = _sure_disparities(*small)
    if len(found) <= LEAST_MATCHED * small[0].size:
        raise ValueError(
            "left and right hardly match along their rows. Rectify them, or give the number of disparities"
        )
    low, high = np.quantile(found, [OUTLIERS, 1 - OUTLIERS])
    if (found < 0).mean() > MOST_NEGATIVE:
        columns = int((1 - low) * factor)
        raise ValueError(
            f"{(found < 0).mean():.0%} of the matches lie further right in the right picture. Swap the two; "
            f"or, if the cameras converge, cut {columns} columns off the left picture's right side "
            "and off the right picture's left side"
        )
    return int(np.ceil((HEADROOM * max(high, 0) + 1) * factor)) + 1


def _sure_disparities(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Those on which both pictures agree, and all pixels of a window too."""
    width = left.shape[1]
    reach = int(SEARCH_SHARE * width)

    def best_shifts(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        counts = _differing_bits(one, other, range(-reach, reach + 1))
        costs = scipy.ndimage.uniform_filter(counts.astype(np.float32), (1, SEARCH_WINDOW, SEARCH_WINDOW))
        return costs.argmin(axis=0) - reach

    forth = best_shifts(left, right)
    back = best_shifts(right, left)
    returned = np.take_along_axis(back, (np.arange(width) - forth).clip(0, width - 1), axis=1)
    agreed = scipy.ndimage.minimum_filter(np.abs(forth + returned) <= 1, SEARCH_WINDOW)
    spread = scipy.ndimage.morphological_gradient(forth, SEARCH_WINDOW)
    textured = scipy.ndimage.morphological_gradient(left, SEARCH_WINDOW) > 0
    return forth[agreed & textured & (spread <= 2)]

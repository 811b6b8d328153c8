"""Instances built from the pictures in scikit-image's wheel. They need no download.

`size` is the longer side in pixels.
"""

import numpy as np
from skimage import data, transform

from sgga_core import checks, problems
from sgga_core.datasets import Dataset


def _resized(image: np.ndarray, size: int, order: int = 1) -> np.ndarray:
    scale = checks.count(size, "size") / max(image.shape[:2])
    shape = [max(1, round(side * scale)) for side in image.shape[:2]]
    resized = transform.resize(image, shape, order=order, preserve_range=True, anti_aliasing=order > 0)
    return resized.round().astype(np.uint8) if image.dtype == np.uint8 else resized


def motorcycle(size: int = 247) -> Dataset:
    """A stereo pair under Venus's energy. The default size has about as many disparities as Venus."""
    left, right, disparity = data.stereo_motorcycle()
    truth = _resized(np.where(np.isfinite(disparity), disparity, -1), size, order=0) * size / left.shape[1]
    left, right = _resized(left, size), _resized(right, size)
    mrf = problems.stereo(left, right, int(np.ceil(truth.max())) + 1, cost="birchfield-tomasi")
    return Dataset(
        "motorcycle",
        "Motorcycle",
        mrf,
        mrf.cheapest_labels(),
        {"left": left, "right": right},
        truth=np.where(truth < 0, np.nan, truth).astype(float),
        tolerance=1,
        credit="Middlebury 2014 stereo data (Scharstein et al. 2014), from scikit-image",
        stand_in=True,
    )


def camera(size: int = 160) -> Dataset:
    """A crop with noise of 20 and a hole, under Penguin's energy."""
    original = _resized(data.camera()[50:370, 110:350], size)
    height, width = original.shape
    mask = np.full(original.shape, 255, np.uint8)
    mask[height // 4 : height // 3, width // 16 : width // 3] = 0
    noisy = np.random.default_rng(0).normal(original, 20).round().clip(0, 255).astype(np.uint8)
    observed = np.where(mask > 0, noisy, 0)
    return Dataset(
        "camera",
        "Camera",
        problems.restoration(observed, mask, smoothness=25, truncation=200),
        observed.astype(np.int32),
        {"observed": observed, "mask": mask, "original": original},
        truth=original.astype(float),
        tolerance=10,
        credit="Lav Varshney, CC0, from scikit-image",
        stand_in=True,
    )


def coffee(size: int = 360, n_labels: int = 12) -> Dataset:
    """Colour segmentation of a photograph. The defaults are the clownfish's size and label count."""
    image = _resized(data.coffee(), size)
    colours = problems.palette(image, n_labels)
    mrf = problems.segmentation(image, colours, smoothness=10)
    return Dataset(
        "coffee",
        "Coffee",
        mrf,
        mrf.cheapest_labels(),
        {"observed": image},
        colours=colours,
        credit="Rachel Michetti, CC0, from scikit-image",
        stand_in=True,
    )


# Which builder replaces a benchmark whose files cannot be had.
STAND_INS = {
    "venus": motorcycle,
    "tsukuba": motorcycle,
    "penguin": camera,
    "snail": coffee,
    "clownfish": coffee,
}

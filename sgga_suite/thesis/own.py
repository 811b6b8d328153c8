"""A reader's own pictures as instances of the thesis's experiments.

Ten seeds of ten methods take long, so a picture is shrunk until its longer side is at most `size`.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from skimage import transform

from sgga_core import checks, problems
from sgga_core.datasets import Dataset
from sgga_core.formats.pictures import as_grey, grey_levels, known_pixels
from sgga_core.formats.pixels import within_black_and_white
from sgga_core.lab.inputs import File, find
from sgga_core.model.mrf import MRF

CREDIT = "your own"
FEW_LEVELS = 4  # a picture with no more grey levels keeps them; more would slow the DP over pairs of labels


def shrunk(picture: np.ndarray, size: int, smooth: bool = True) -> np.ndarray:
    scale = min(1, checks.count(size, "size") / max(picture.shape[:2]))
    shape = [max(1, round(side * scale)) for side in picture.shape[:2]]
    small = transform.resize(picture, shape, order=int(smooth), preserve_range=True, anti_aliasing=smooth)
    return small.round().clip(0, 255).astype(np.uint8)


def given(build: Callable[..., Dataset], parameters: Mapping[str, Any]) -> Dataset | None:
    """The instance of those of a notebook's parameters that are set, if any is. The first names the file."""
    chosen = {name: value for name, value in parameters.items() if value is not None}
    first = next(iter(parameters))
    if chosen and first not in chosen:
        raise ValueError(f"{', '.join(chosen)} can only be set together with `{first}`, a file of your own")
    return build(**chosen) if chosen else None


def numbers(values: str | float | Iterable[float], name: str) -> list[float]:
    """papermill's `-p` passes a list as text."""
    parts = re.findall(r"[^\s,\[\]()]+", values) if isinstance(values, str) else np.ravel(values)  # type: ignore[arg-type]
    try:
        return [float(part) for part in parts]
    except ValueError:
        raise ValueError(f"{name} must be a list of numbers, not {values!r}") from None


def picture_files(where: File) -> dict[str, Path]:
    """A file, or the pictures in a folder, by name."""
    path = find(where)
    readable = {suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    readable -= {".h5", ".hdf"}  # Pillow knows their names, and cannot read them
    files = [path]
    if path.is_dir():
        files = [file for file in sorted(path.glob("[!.]*")) if file.suffix.lower() in readable]
    if not files:
        raise ValueError(f"{path} holds no picture")
    stems = [file.stem for file in files]
    return {file.stem if stems.count(file.stem) == 1 else file.name: file for file in files}


def drawing(file: File, size: int) -> np.ndarray:
    """In grey, and reduced to three levels unless it has few."""
    (whole,) = _read(file)
    grey = as_grey(whole.round().astype(np.uint8)).round()
    if len(np.unique(grey)) <= FEW_LEVELS:
        picture = shrunk(grey, size, smooth=False)
    else:
        picture = shrunk(grey, size)
        levels = problems.palette(picture, 3)[:, 0]
        picture = levels[np.abs(picture[..., None].astype(int) - levels).argmin(axis=2)]
    if picture.min() == picture.max():
        raise ValueError(f"{file} is one flat grey, so there is nothing to deconvolve")
    return picture


def stereo(left: File, right: File | None = None, disparities: int | None = None, size: int = 240) -> Dataset:
    """`disparities` counts pixels of the files; by default an eighth of their width."""
    if right is None:
        raise ValueError("a stereo pair needs both `left` and `right`")
    whole = _read(left, right)
    if whole[0].shape[:2] != whole[1].shape[:2]:
        raise ValueError(
            f"left has shape {whole[0].shape[:2]} and right {whole[1].shape[:2]}; they must be equal"
        )
    one, other = (shrunk(view, size) for view in whole)
    share = 1 / 8 if disparities is None else checks.count(disparities, "disparities") / whole[0].shape[1]
    mrf = problems.stereo(one, other, max(2, round(share * one.shape[1])))
    return _dataset(left, mrf, {"left": one, "right": other}, tolerance=1)


def colouring(
    image: File, mask: File | None = None, colours: int = 12, smoothness: float = 10, size: int = 360
) -> Dataset:
    """Segmentation, or with a mask inpainting."""
    picture, known = _with_mask(image, mask, size)
    palette = problems.palette(picture, colours, mask=known)
    mrf = problems.inpainting(picture, known, palette, smoothness=smoothness)
    picture[~known] = 128
    return _dataset(image, mrf, {"observed": picture}, colours=palette)


def restoration(image: File, mask: File | None = None, size: int = 160) -> Dataset:
    """Under Penguin's energy."""
    picture, known = _with_mask(image, mask, size)
    grey = as_grey(picture).round().astype(np.uint8) * known
    mrf = problems.restoration(grey, known, smoothness=25, truncation=200)
    return _dataset(image, mrf, {"observed": grey, "mask": 255 * known.astype(np.uint8)}, tolerance=10)


def _read(*files: File) -> list[np.ndarray]:
    """In grey levels. Pictures that reach beyond black or white are all put on one scale that holds them."""
    pictures = [grey_levels(find(file)) for file in files]
    if all(within_black_and_white(np.atleast_3d(picture)) for picture in pictures):
        return [picture.clip(0, 255) for picture in pictures]
    low = min(picture.min() for picture in pictures)
    high = max(picture.max() for picture in pictures)
    return [255 * (picture - low) / (high - low or 1) for picture in pictures]


def _with_mask(image: File, mask: File | None, size: int) -> tuple[np.ndarray, np.ndarray]:
    (whole,) = _read(image)
    known = known_pixels(find(image), whole.shape[:2], None if mask is None else find(mask))
    clear_of_hole = shrunk(255.0 * known, size) == 255  # a pixel that took in any of the hole is hole
    return shrunk(whole, size), clear_of_hole


def _dataset(file: File, mrf: MRF, images: dict[str, np.ndarray], **facts: Any) -> Dataset:
    name = Path(file).stem
    return Dataset(name, name, mrf, mrf.cheapest_labels(), images, credit=CREDIT, **facts)

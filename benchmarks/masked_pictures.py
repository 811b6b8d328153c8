"""A folder of photographs, each with its object's mask in NAME.truth.png, as in the GrabCut data set."""

from pathlib import Path

import numpy as np
from PIL import Image

TRAINING = slice(0, None, 2)  # of the pictures, in the order of their names
HELD_OUT = slice(1, None, 2)


def picture_files(folder: Path) -> list[Path]:
    files = sorted(file for file in folder.iterdir() if file.with_suffix(".truth.png").exists())
    if len(files) < 4:
        raise SystemExit(f"{folder} must hold at least four pictures, each with a mask NAME.truth.png")
    return files


def read_example(file: Path) -> tuple[np.ndarray, np.ndarray]:
    """The picture, and its labels: 1 where the mask is white, 0 where it is black, and -1 where grey."""
    picture = np.array(Image.open(file).convert("RGB"))
    mask = np.array(Image.open(file.with_suffix(".truth.png")).convert("L"))
    return picture, np.select([mask > 200, mask < 50], [1, 0], -1)

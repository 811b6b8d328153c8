"""Write a labeling as .npy, .png or a UAI solution."""

from pathlib import Path

import numpy as np
from PIL import Image

from sgga_core.formats import atomic


def check_target(path: Path, shape: tuple[int, ...]) -> None:
    """Fail now, rather than after a long run."""
    if path.suffix.lower() not in (".npy", ".png", ".mpe"):
        raise ValueError(f"cannot write labels to {path}: the name must end in .npy, .png or .MPE")
    if path.suffix.lower() == ".png" and len(shape) != 2:
        raise ValueError(f"cannot write {path}: the model is not a grid in two dimensions; use .npy or .MPE")
    atomic.check_target(path)


def write(labels: np.ndarray, n_labels: int, path: Path) -> None:
    check_target(path, labels.shape)
    with atomic.replacing(path) as temporary, temporary.open("wb") as file:
        match path.suffix.lower():
            case ".npy":
                np.save(file, labels)
            case ".png":
                _as_image(labels, n_labels).save(file, "PNG", bits=8)
            case ".mpe":
                file.write(f"MPE\n{labels.size} {' '.join(map(str, labels.ravel().tolist()))}\n".encode())


def _as_image(labels: np.ndarray, n_labels: int) -> Image.Image:
    """The pixel values are the labels. A palette, where one fits, spreads them from black to white."""
    if n_labels > 256:
        return Image.fromarray(labels.astype(np.uint16))
    image = Image.fromarray(labels.astype(np.uint8))
    image.putpalette(np.linspace(0, 255, n_labels).round().astype(np.uint8).repeat(3).tobytes())
    return image

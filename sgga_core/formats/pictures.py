"""Pictures, from files and from arrays, on one scale: 0 is black and 255 is white."""

import os
import warnings

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from sgga_core import checks, limits

Picture = ArrayLike | str | os.PathLike[str]
LUMA = np.array([299, 587, 114])  # ITU-R BT.601, in thousandths


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """The picture that a viewer shows, as uint8: (H, W) if it is grey, else (H, W, 3).

    The rotation flag is applied, 16 bits are scaled to 8, and transparent parts lie over white.
    """
    with open(path, "rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit is lower
        try:
            image = Image.open(file)
            limits.check(image.width * image.height, limits.PIXELS, "pixels")
            pixels = _as_shown(ImageOps.exif_transpose(image))
        except Image.UnidentifiedImageError:
            raise ValueError(f"{path} is not a picture in a known format, such as PNG or JPEG") from None
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise ValueError(f"cannot read the picture {path}: {error}") from None
    is_grey = pixels.ndim == 3 and (pixels == pixels[..., :1]).all()
    return pixels[..., 0].copy() if is_grey else pixels


def _as_shown(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255
        values = np.asarray(image)
        if image.mode != "F" and not 0 <= values.min() <= values.max() < 2**16:
            raise ValueError("its integers do not fit 16 bits, so it does not say which value is white")
        levels = grey_levels(values if image.mode == "F" else values.astype(np.uint16))
        levels[values == image.info.get("transparency")] = 255
        return levels.clip(0, 255).round().astype(np.uint8)
    white = Image.new("RGBA", image.size, "white")
    return np.array(Image.alpha_composite(white, image.convert("RGBA")).convert("RGB"))


def grey_levels(picture: Picture, name: str = "image", *, rescale: bool = True) -> np.ndarray:
    """A path or an array as float64 from 0 to 255, (H, W) or (H, W, 3).

    With `rescale`, white is 65535 in uint16, True in bool, and 1 in floats that all lie below 2.
    """
    if isinstance(picture, str | os.PathLike):
        picture = read_image(picture)
    values = checks.real_array(picture, name)
    if values.size == 0 or values.ndim < 2 or values.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f"{name} has shape {values.shape}; expected (H, W), or (H, W, 3) for colour")
    if (bad := ~np.isfinite(values)).any():
        raise ValueError(f"{name} holds {values[bad][0]} at {checks.position(bad)}")
    dtype = np.asarray(picture).dtype
    if rescale and dtype.kind == "u" and dtype.itemsize == 2:
        values /= 257
    elif rescale and dtype.kind in "bf" and values.max() < 2:
        values = (values * 255).round(4)  # so that float32(k / 255) comes back as k
    if values.shape[2:] == (4,):
        opacity = values[..., 3:] / 255
        return opacity * values[..., :3] + (1 - opacity) * 255
    return values[..., 0] if values.shape[2:] == (1,) else values


def as_grey(picture: Picture, name: str = "image", *, rescale: bool = True) -> np.ndarray:
    values = grey_levels(picture, name, rescale=rescale)
    return values if values.ndim == 2 else values @ LUMA / 1000


def as_rgb(picture: Picture, name: str = "image") -> np.ndarray:
    values = grey_levels(picture, name)
    return values if values.ndim == 3 else np.repeat(values[..., None], 3, axis=2)


def known_pixels(mask: Picture | None, shape: tuple[int, ...]) -> np.ndarray:
    """Where the mask is not 0; everywhere if there is none."""
    known = np.ones(shape, bool) if mask is None else as_grey(mask, "mask") != 0
    if known.shape != shape:
        raise ValueError(f"mask has shape {known.shape}; expected the picture's {shape}")
    return known

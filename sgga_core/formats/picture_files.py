"""Decode a picture file without losing any of its bits."""

import os
import struct
import warnings
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image

from sgga_core import limits

BRIGHTEST = 3 * 255  # noise may carry an unclipped picture this far; anything above is on another scale
_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TIFF_COLOURS = {0: 1, 1: 1, 2: 3}  # by photometric interpretation: white is zero, black is zero, RGB
_PNG_DEPTH_AT = 24  # the byte that holds the bits of a sample
_FIRST_FRAME_IS_THE_PICTURE = ("MPO", "PSD", "TIFF")  # the others are previews, gain maps and layers


def decode(path: str | os.PathLike[str]) -> np.ndarray:
    """The upright picture as float64, where 255 is white: (H, W, 1 to 4), with the opacity last of 2 or 4."""
    with open(path, "rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit is lower
        warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # on metadata that we do not use
        try:
            head = file.read(_PNG_DEPTH_AT + 1)
            file.seek(0)
            samples = _deep_tiff(file) if head.startswith(_TIFF_MARKS) else None
            return _through_pillow(file, head) if samples is None else samples
        except Image.UnidentifiedImageError:
            raise ValueError(f"{path} is not a picture in a known format, such as PNG or JPEG") from None
        except MemoryError:
            raise
        except Exception as error:  # the decoders raise a dozen kinds on a damaged file
            raise ValueError(f"cannot read the picture {path}: {error}") from error


def _through_pillow(file: BinaryIO, head: bytes) -> np.ndarray:
    image = Image.open(file)
    limits.check(image.width * image.height, limits.PIXELS, "pixels")
    if image.format not in _FIRST_FRAME_IS_THE_PICTURE:
        _check_single(getattr(image, "n_frames", 1))
    image.load()  # which turns a TIFF upright, and drops its flag
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, struct.error):  # viewers show a picture whose metadata is damaged
        orientation = 1
    if image.format == "PNG" and head[_PNG_DEPTH_AT] == 16:  # Pillow keeps 8 bits of a colour
        from imagecodecs import png_decode

        file.seek(0)
        samples = png_decode(file.read()) / 257
    elif image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255
        samples = _scaled(np.asarray(image))
    else:
        samples = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"), np.float64)
    return _upright(np.atleast_3d(samples), orientation)


def _deep_tiff(file: BinaryIO) -> np.ndarray | None:
    """A grey or RGB TIFF of more than 8 bits, which Pillow misreads. None for any other that is no stack."""
    from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

    with TiffFile(file) as tiff:
        if not tiff.pages:
            raise ValueError("the file is truncated or damaged")
        page = tiff.pages.first
        limits.check(page.imagewidth * page.imagelength, limits.PIXELS, "pixels")
        _check_single(
            sum(part.size // part.keyframe.size for part in tiff.series if not part.keyframe.is_reduced)
        )
        n_colours = _TIFF_COLOURS.get(page.photometric)
        has_opacity = page.extrasamples[:1] in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
        _check_single(page.imagedepth * (page.samplesperpixel - has_opacity if n_colours == 1 else 1))
        if n_colours is None or np.max(page.bitspersample) <= 8:
            return None
        planes = page.asarray(squeeze=False)[:, 0]  # (separate samples, H, W, contiguous samples)
        samples = _scaled(np.concatenate(planes, axis=2)[..., : n_colours + has_opacity], page.bitspersample)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            samples[..., 0] = 255 - samples[..., 0]
        if page.extrasamples[:1] == (EXTRASAMPLE.ASSOCALPHA,):  # the colours are already times the opacity
            samples = samples[..., :-1] + (255 - samples[..., -1:])
        return _upright(samples, page.tags.valueof("Orientation", 1))


def _check_single(n_pictures: int) -> None:
    if n_pictures > 1:
        raise ValueError(
            f"it is a stack of {n_pictures} pictures. Pass one of them as an array, "
            "or the volume's costs to MRF.grid; tifffile.imread reads a whole TIFF stack"
        )


def _scaled(samples: np.ndarray, bits: int = 16) -> np.ndarray:
    """Unsigned samples of up to 16 bits say which value is white. The others show it only by their range."""
    if not np.isfinite(samples).all():
        raise ValueError("it holds NaN or infinity. Pass it as an array, with a mask for those pixels")
    low, high, is_float = samples.min(), samples.max(), samples.dtype.kind == "f"
    if is_float and high < 2:
        return (samples.astype(np.float64) * 255).round(4)  # so that float32(k / 255) comes back as k
    if is_float and high <= BRIGHTEST:
        return samples.astype(np.float64)
    if low < 0 or high >= 2**16:
        raise ValueError(
            f"its values, from {low} to {high}, do not fit 16 bits, so it does not say which is white. "
            "Pass it as an array, scaled from 0 to 1"
        )
    return samples.astype(np.float64) / ((2 ** (16 if is_float else min(bits, 16)) - 1) / 255)


def _upright(samples: np.ndarray, orientation: object) -> np.ndarray:
    """Apply the rotation flag of EXIF and TIFF."""
    turned = samples.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else samples
    return turned[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]

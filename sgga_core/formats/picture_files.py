"""Decode a picture file without losing any of its bits."""

import io
import os
import struct
import warnings
import zlib
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image

from sgga_core import limits
from sgga_core.formats.pixels import Pixels, from_samples

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_DEPTH_AT = 24  # the byte that holds the bits of a sample
_FIRST_FRAME_IS_THE_PICTURE = ("MPO", "PSD")  # the other frames are previews, gain maps and layers


def decode(path: str | os.PathLike[str]) -> Pixels:
    """The upright picture. One whose colours are all grey has a single channel."""
    with open(path, "rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit is lower
        warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # on metadata that we do not use
        try:
            signature = file.read(len(_PNG_SIGNATURE))
            file.seek(0)
            if signature.startswith(_TIFF_SIGNATURES):
                pixels = _read_tiff(file)
            elif signature == _PNG_SIGNATURE:
                pixels = _read_png(file.read())
            else:
                pixels = _read_with_pillow(_opened(file))
        except Image.UnidentifiedImageError:
            raise ValueError(f"{path} is not a picture in a known format, such as PNG or JPEG") from None
        except MemoryError:
            raise
        except Exception as error:  # the decoders raise a dozen kinds on a damaged file
            raise ValueError(f"cannot read the picture {path}: {error}") from error
    first_channel = pixels.values[..., :1]
    if (pixels.values == first_channel).all():
        return replace(pixels, values=np.ascontiguousarray(first_channel))
    return pixels


def _opened(file: BinaryIO) -> Image.Image:
    image = Image.open(file)
    limits.check(image.width * image.height, limits.PIXELS, "pixels")
    if image.format not in _FIRST_FRAME_IS_THE_PICTURE:
        _check_single(getattr(image, "n_frames", 1))
    return image


def _read_with_pillow(image: Image.Image) -> Pixels:
    image.load()  # which turns a TIFF upright, and drops its rotation flag
    if image.mode == "I" and image.format == "PPM":  # Pillow holds these 16 bits in 32
        samples = np.asarray(image, np.uint16)
    elif image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255
        samples = _finite(np.asarray(image))
    else:
        samples = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    orientation = _orientation(image)
    pixels = from_samples(_upright(np.atleast_3d(samples), orientation))
    if image.mode == "P":
        return replace(pixels, palette_indices=_upright(np.asarray(image), orientation))
    return pixels


def _orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, struct.error):  # viewers show a picture whose metadata is damaged
        return 1


def _read_png(content: bytes) -> Pixels:
    content = _without_damaged_metadata(content)
    image = _opened(io.BytesIO(content))
    if content[_PNG_DEPTH_AT] < 16:
        return _read_with_pillow(image)
    from imagecodecs import png_decode  # Pillow would keep only 8 bits of a colour

    return from_samples(_upright(np.atleast_3d(png_decode(content)), _orientation(image)))


def _without_damaged_metadata(png: bytes) -> bytes:
    """Drop the ancillary chunks whose checksum is wrong. Viewers skip them, but Pillow refuses the file."""
    kept = [_PNG_SIGNATURE]
    start = len(_PNG_SIGNATURE)
    while start < len(png):
        length = int.from_bytes(png[start : start + 4])
        chunk = png[start : start + length + 12]  # 4 bytes each for the length, the name and the checksum
        is_ancillary = chunk[4:5].islower()
        if not is_ancillary or zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            kept.append(chunk)
        start += len(chunk)
    return b"".join(kept)


def _read_tiff(file: BinaryIO) -> Pixels:
    from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

    with TiffFile(file) as tiff:
        page, mask_page = _main_pages(tiff)
        is_grey = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MASK)
        is_jpeg = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
        is_rgb = page.photometric == PHOTOMETRIC.RGB or is_jpeg  # the JPEG decoder returns RGB
        if not (is_grey or is_rgb or page.photometric == PHOTOMETRIC.PALETTE):
            file.seek(0)
            image = Image.open(file)  # Pillow converts the other colour spaces, such as CMYK
            image.seek(page.index)
            return _read_with_pillow(image)

        first_extra = page.extrasamples[0] if page.extrasamples else None
        has_opacity = first_extra in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
        _check_single(page.imagedepth * (page.samplesperpixel - has_opacity if is_grey else 1))
        orientation = page.tags.valueof("Orientation", 1)
        planes = page.asarray(squeeze=False)[:, 0]  # (separate samples, H, W, contiguous samples)
        n_samples = (3 if is_rgb else 1) + has_opacity
        samples = _upright(_finite(np.concatenate(planes, axis=2)[..., :n_samples]), orientation)
        known = None if mask_page is None else _upright(mask_page.asarray() != 0, orientation)

        # tifffile widens the unequal samples of formats such as RGB 565 to whole bytes.
        bits = page.bitspersample if isinstance(page.bitspersample, int) else 8 * samples.itemsize
        states_white = samples.dtype.kind in "bu" and bits <= 16
        pixels = from_samples(samples, known, 2**bits - 1 if states_white else None)
        if page.photometric == PHOTOMETRIC.PALETTE:
            indices = samples[..., 0].astype(np.intp)
            white = 65535 if page.colormap.max() > 255 else 255  # some programs write only 8 of the 16 bits
            values = page.colormap.T[indices].astype(np.float64)
            return replace(pixels, values=values, white=white, palette_indices=indices)

    if first_extra == EXTRASAMPLE.ASSOCALPHA:  # the stored colours are already multiplied by the opacity
        divisor = np.where(pixels.opacity > 0, pixels.opacity, 1)
        pixels = replace(pixels, values=pixels.values / divisor[..., None])
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        pixels = replace(pixels, values=(pixels.white or 0) - pixels.values)
    return pixels


def _main_pages(tiff: Any) -> tuple[Any, Any]:
    """The page of the picture, and that of its mask or None. The other pages must be smaller previews."""
    if not tiff.pages:
        raise ValueError("the file is truncated or damaged")
    pictures = [part for part in tiff.series if not part.keyframe.is_mask] or tiff.series
    page = max((part.keyframe for part in pictures), key=lambda page: page.imagewidth * page.imagelength)
    shape = (page.imagelength, page.imagewidth)
    limits.check(page.imagelength * page.imagewidth, limits.PIXELS, "pixels")

    def is_preview(other: Any) -> bool:  # not every program flags its thumbnails
        return other.is_reduced or 2 * other.imagewidth <= page.imagewidth + 1

    full_size = [part for part in pictures if not is_preview(part.keyframe)]
    _check_single(sum(part.size // part.keyframe.size for part in full_size))
    masks = (other for other in tiff.pages[:] if other.keyframe.is_mask and other.shape == shape)
    return page, next(masks, None)


def _check_single(n_pictures: int) -> None:
    if n_pictures > 1:
        raise ValueError(
            f"it is a stack of {n_pictures} pictures. Pass one of them as an array, "
            "or the volume's costs to MRF.grid; tifffile.imread reads a whole TIFF stack"
        )


def _finite(samples: np.ndarray) -> np.ndarray:
    if not np.isfinite(samples).all():
        raise ValueError("it holds NaN or infinity. Pass it as an array, with a mask for those pixels")
    return samples


def _upright(samples: np.ndarray, orientation: object) -> np.ndarray:
    """Apply the rotation flag of EXIF and TIFF."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        samples = samples[::-1]
    if orientation in (2, 3, 6, 7):
        samples = samples[:, ::-1]
    return samples

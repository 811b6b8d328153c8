"""Draw the 17 three-level deconvolution images from the glyphs of matplotlib's DejaVu Sans.

    python data/make_images.py

Ink is black, whatever the ink encloses is white, and the background is grey. The committed files are
the reference: another FreeType version may move a few pixels.
"""

from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

SIZE, MARGIN, OVERSAMPLING = 224, 12, 4
FONT = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"
PIECES = ("king", "queen", "rook", "bishop", "knight", "pawn")
GLYPHS = {
    "snowman": "\N{SNOWMAN}",
    "cat": "\N{CAT FACE}",
    "mouse": "\N{MOUSE FACE}",
    "cow": "\N{COW FACE}",
    "monkey": "\N{MONKEY FACE}",
    **{f"white_{piece}": chr(ord("\N{WHITE CHESS KING}") + i) for i, piece in enumerate(PIECES)},
    **{f"black_{piece}": chr(ord("\N{BLACK CHESS KING}") + i) for i, piece in enumerate(PIECES)},
}


def ink(glyph: str) -> np.ndarray:
    """The glyph, centred and as large as the margin allows."""
    side = SIZE * OVERSAMPLING
    left, top, right, bottom = ImageFont.truetype(FONT, side).getmask(glyph).getbbox()
    font = ImageFont.truetype(
        FONT, side * (SIZE - 2 * MARGIN) * OVERSAMPLING // max(right - left, bottom - top)
    )
    canvas = Image.new("L", (4 * side, 4 * side))
    ImageDraw.Draw(canvas).text((side, side), glyph, fill=255, font=font)
    left, top, right, bottom = canvas.getbbox()
    x, y = (left + right - side) // 2, (top + bottom - side) // 2
    return np.asarray(canvas.crop((x, y, x + side, y + side)).reduce(OVERSAMPLING)) >= 128


def draw(glyph: str) -> np.ndarray:
    black = ink(glyph)
    return np.select([black, ndimage.binary_fill_holes(black)], [0, 255], 128).astype(np.uint8)


if __name__ == "__main__":
    folder = Path(__file__).parent / "deconvolution"
    folder.mkdir(exist_ok=True)
    for name, glyph in GLYPHS.items():
        Image.fromarray(draw(glyph)).save(folder / f"{name}.png", optimize=True)

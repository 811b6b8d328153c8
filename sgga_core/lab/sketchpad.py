"""Strokes drawn with the mouse: live in JupyterLab, a still picture in a headless run."""

import base64
import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anywidget
import matplotlib.pyplot as plt
import numpy as np
import traitlets
from imagecodecs import png_encode
from matplotlib.colors import to_hex
from matplotlib.patches import Patch
from scipy import ndimage
from skimage import transform

from sgga_core import photographs
from sgga_core.driver.progress import in_live_notebook
from sgga_core.formats.pictures import Picture, as_rgb, for_display
from sgga_core.lab import pictures, views
from sgga_core.lab.live import Drawing, LivePicture
from sgga_core.lab.strokes import PEN_WIDTH, PENS, Line, Painting, with_lines

PAD_SIDE = 480  # pixels along the longer side. A larger pad shows more, and answers later
TINT = 0.35  # of a region's colour over the picture

_LINES_ON: dict[int, list[Line]] = {}  # by the input's checksum, so that running a cell again loses no stroke


class _Canvas(anywidget.AnyWidget):
    _esm = Path(__file__).with_suffix(".js").read_text("utf-8")
    picture = traitlets.Unicode().tag(sync=True)
    prompt = traitlets.Unicode().tag(sync=True)
    ink_width = traitlets.Float(PAD_SIDE * PEN_WIDTH).tag(sync=True)
    # Buttons, as (text, colour). There are no pens while the background has to be chosen.
    pens: traitlets.List[tuple[str, str]] = traitlets.List().tag(sync=True)
    backgrounds: traitlets.List[tuple[str, str]] = traitlets.List().tag(sync=True)


class Sketchpad:
    """A picture that is cut again after each stroke. `options` go to `solve`.

    painted: strokes to begin with, as `problems.scribbles` takes them.
    lines: more of them, which Undo and Clear can take back.
    background: the colour or number of the painted strokes that mark the background. The pad asks for it.
    """

    def __init__(
        self,
        image: Picture,
        painted: Picture | None = None,
        lines: Sequence[Line] = (),
        background: str | int | None = None,
        **options: Any,
    ) -> None:
        rgb = as_rgb(image)
        self.painting = Painting(painted, rgb, background)
        self.lines = _LINES_ON.setdefault(zlib.crc32(rgb.tobytes()), list(lines))
        self.options = options
        shown = np.broadcast_to(np.atleast_3d(for_display(image)), rgb.shape)
        shape = [max(1, round(side * PAD_SIDE / max(rgb.shape[:2]))) for side in rgb.shape[:2]]
        self.small = transform.resize(shown, shape).clip(0, 1)

    @property
    def strokes(self) -> np.ndarray:
        """Each pixel's pen at the picture's full size, with -1 where there is no stroke."""
        return self._with_lines(self.painting.pens())

    @property
    def is_ready(self) -> bool:
        """Whether there are two kinds of stroke to tell apart."""
        return _kinds(self.strokes) > 1

    def cutouts(self, image: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
        """The picture without its background, by name. While that is not known, each painted region alone."""
        if self.painting.has_background:
            return {"cutout": views.only(image, labels != PENS.index("background"))}
        names = self.painting.name_of_pen()
        return {f"cutout-{name}": views.only(image, labels == pen) for pen, name in names.items()}

    def show(self) -> None:
        if in_live_notebook():
            self._live()
        else:
            pictures.show(*self._still(*self._cut()))

    def _with_lines(self, pens: np.ndarray) -> np.ndarray:
        """Lines wait for the choice of the background, since that decides which strokes their pens extend."""
        return with_lines(pens, self.lines if self.painting.has_background else [])

    def _cut(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The pad's picture, and the labels if there are strokes enough."""
        painted = self.painting.pens()
        shrink = math.ceil(max(painted.shape) / PAD_SIDE)
        widened = ndimage.maximum_filter(painted, shrink)  # so that thin strokes survive the shrinking
        shrunk = transform.resize(widened, self.small.shape[:2], order=0, preserve_range=True)
        strokes = self._with_lines(shrunk)
        inks = self.painting.inks()
        shown = 255 * self.small
        labels = None
        if _kinds(strokes) > 1:
            labels = photographs.cut_out(self.small, strokes, progress=False, **self.options)
            shown = (1 - TINT) * shown + TINT * inks[labels]
        shown[ndimage.binary_dilation(strokes >= 0)] = 255  # a white rim around each stroke
        return np.where(strokes[..., None] < 0, shown, inks[strokes]).astype(np.uint8), labels

    def _still(self, shown: np.ndarray, labels: np.ndarray | None) -> Drawing:
        panels = {"Strokes": shown}
        if labels is not None:
            for name, cutout in self.cutouts(self.small, labels).items():
                panels[name.replace("cutout", "Cut out").replace("-", ": ")] = cutout
        figure = views.side_by_side(panels)
        key = self._key()
        if key:
            patches = [
                Patch(facecolor=self._ink(pen), edgecolor="grey", label=text) for pen, text in key.items()
            ]
            figure.legend(handles=patches, loc="outside lower center", ncols=3)
        plt.close(figure)
        description = "; ".join([pictures.describe(figure), *key.values()])
        return pictures.png(figure, dpi="figure", pil_kwargs={"compress_level": 1}), description

    def _key(self) -> dict[int, str]:
        """For each pen with painted strokes, what the reader calls those."""
        key = {}
        for pen, name in sorted(self.painting.name_of_pen().items()):
            role = f": {_pen_name(pen)}" if self.painting.has_background else ""
            key[pen] = f"your strokes “{name}”{role}"
        return key

    def _ink(self, pen: int) -> str:
        return to_hex(self.painting.inks()[pen] / 255)

    def _live(self) -> None:
        canvas = _Canvas()

        def draw() -> Drawing:
            shown, labels = self._cut()
            with canvas.hold_sync():
                canvas.picture = (
                    f"data:image/png;base64,{base64.b64encode(png_encode(shown, level=1)).decode()}"
                )
                self._set_buttons(canvas, is_cut=labels is not None)
            return self._still(shown, labels)

        def receive(_canvas: _Canvas, message: dict[str, Any], _buffers: object) -> None:
            match message["action"]:
                case "stroke":
                    self.lines.append((message["pen"], message["points"]))
                case "Undo":
                    del self.lines[-1:]
                case "Clear":
                    self.lines.clear()
                case "background":
                    self.painting.choose_background(message["name"])
            live.status.value = "Cutting…"
            live.redraw()

        canvas.on_msg(receive)
        live = LivePicture([canvas], draw)

    def _set_buttons(self, canvas: _Canvas, is_cut: bool) -> None:
        painted = self.painting.name_of_pen()
        if self.painting.has_background:
            canvas.prompt = "" if is_cut else "Draw on the object and on the background."
            canvas.pens = [(_pen_name(pen), self._ink(pen)) for pen in range(len(self.painting.inks()))]
            canvas.backgrounds = []
        else:
            inks = {name: self._ink(pen) for pen, name in painted.items()}
            canvas.prompt = "Which of your strokes mark the background?"
            canvas.backgrounds = [(name, inks.get(name, "transparent")) for name in self.painting.choices]


def _kinds(strokes: np.ndarray) -> int:
    return len(np.setdiff1d(strokes, [-1]))


def _pen_name(pen: int) -> str:
    return PENS[pen] if pen < len(PENS) else f"object {pen}"

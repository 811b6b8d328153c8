"""Strokes drawn with the mouse: live in JupyterLab, a still picture in a headless run."""

import base64
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as widgets
import matplotlib.pyplot as plt
import numpy as np
import traitlets
from imagecodecs import png_encode
from IPython.display import display
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import transform

from sgga_core import photographs
from sgga_core.driver.progress import in_live_notebook
from sgga_core.formats.paintings import stroke_labels
from sgga_core.formats.pictures import Picture, as_rgb
from sgga_core.lab import pictures, sliders, views
from sgga_core.lab.style import PALETTE

PENS = ("background", "object", "second object", "third object")
PAD_SIDE = 480  # pixels along the longer side. A larger pad shows more, and answers later
PEN_WIDTH = 1 / 80  # of the longer side
TINT = 0.35  # of a region's colour over the picture

Line = tuple[int, Sequence[Sequence[float]]]  # a label, and (x, y) points as shares of the width and height
_LINES_ON: dict[int, list[Line]] = {}  # by the input's checksum, so that running a cell again loses no stroke


class _Canvas(anywidget.AnyWidget):
    _esm = Path(__file__).with_suffix(".js").read_text("utf-8")
    picture = traitlets.Unicode().tag(sync=True)
    ink = traitlets.Unicode().tag(sync=True)
    ink_width = traitlets.Float(PAD_SIDE * PEN_WIDTH).tag(sync=True)


class Sketchpad:
    """A picture that is cut again after each stroke. `options` go to `solve`.

    painted: strokes to begin with, as `problems.scribbles` takes them.
    lines: more of them, which Undo and Clear can take back.
    """

    def __init__(
        self, image: Picture, painted: Picture | None = None, lines: Sequence[Line] = (), **options: Any
    ) -> None:
        rgb = as_rgb(image)
        self.painted = np.full(rgb.shape[:2], -1) if painted is None else stroke_labels(painted, rgb)
        self.lines = _LINES_ON.setdefault(zlib.crc32(rgb.tobytes()), list(lines))
        shape = [max(1, round(side * PAD_SIDE / max(rgb.shape[:2]))) for side in rgb.shape[:2]]
        self.small, self.options = transform.resize(rgb / 255, shape).clip(0, 1), options

    @property
    def strokes(self) -> np.ndarray:
        """At the picture's full size, with -1 where there is none."""
        return self._with_lines(self.painted)

    @property
    def is_ready(self) -> bool:
        """Whether there are two kinds of stroke to tell apart."""
        return len(np.setdiff1d(self.strokes, [-1])) > 1

    def show(self) -> None:
        if in_live_notebook():
            self._live()
        else:
            pictures.show(*self._still(*self._cut()))

    def _with_lines(self, labels: np.ndarray) -> np.ndarray:
        page = Image.fromarray((labels + 1).astype(np.uint8))
        pen, width = ImageDraw.Draw(page), max(1, round(PEN_WIDTH * max(page.size)))
        for label, shares in self.lines:
            points = [(x * page.width, y * page.height) for x, y in shares]
            pen.line(points, label + 1, width)
            for x, y in points:
                pen.ellipse((x - width / 2, y - width / 2, x + width / 2, y + width / 2), label + 1)
        return np.asarray(page, np.int64) - 1

    def _cut(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The pad's picture, and the labels if there are strokes enough."""
        shrink = -(-max(self.painted.shape) // PAD_SIDE)  # thin strokes must survive it
        widened = ndimage.maximum_filter(self.painted, shrink)
        painted = transform.resize(widened, self.small.shape[:2], order=0, preserve_range=True)
        strokes = self._with_lines(painted.astype(int))
        shown, labels = 255 * self.small, None
        if len(np.setdiff1d(strokes, [-1])) > 1:
            labels = photographs.cut_out(self.small, strokes, progress=False, **self.options)
            shown = (1 - TINT) * shown + TINT * views.coloured(labels)
        shown[ndimage.binary_dilation(strokes >= 0)] = 255
        return np.where(strokes[..., None] < 0, shown, views.coloured(strokes)).astype(np.uint8), labels

    def _still(self, shown: np.ndarray, labels: np.ndarray | None) -> tuple[bytes, str]:
        panels = {"Strokes": shown}
        if labels is not None:
            panels["Cut out"] = views.without_background(self.small, labels)
        figure = views.side_by_side(panels)
        plt.close(figure)
        return pictures.png(figure, dpi="figure", pil_kwargs={"compress_level": 1}), pictures.describe(figure)

    def _live(self) -> None:
        canvas, status = _Canvas(ink=PALETTE[1]), widgets.Label()
        pen = widgets.ToggleButtons(options=PENS, index=1, style={"button_width": "auto"})
        undo, clear = widgets.Button(description="Undo"), widgets.Button(description="Clear")

        def redraw(first: bool = False) -> None:
            shown, labels = self._cut()
            canvas.picture = f"data:image/png;base64,{base64.b64encode(png_encode(shown, level=1)).decode()}"
            status.value = "Draw on the object and on the background." if labels is None else ""
            still = pictures.bundle(*self._still(shown, labels), as_html=True)
            still["text/html"] += sliders.HIDE_LOST_CONTROLS
            # An ordinary output beside the live one, since a notebook saves only that.
            display(still, raw=True, display_id=status.model_id, update=not first)

        def change(lines: list[Line]) -> None:
            self.lines[:], status.value = lines, "Cutting…"
            try:
                redraw()
            except Exception as error:  # JupyterLab would show it only in its log console
                status.value = f"{type(error).__name__}: {error}"
                raise

        canvas.on_msg(
            lambda _canvas, content, _buffers: change([*self.lines, (pen.index, content["points"])])
        )
        pen.observe(lambda _: setattr(canvas, "ink", PALETTE[pen.index]), "index")
        undo.on_click(lambda _: change(self.lines[:-1]))
        clear.on_click(lambda _: change([]))
        box = widgets.VBox([widgets.HBox([pen, undo, clear]), canvas, status])
        display(box, include=["application/vnd.jupyter.widget-view+json"])
        redraw(first=True)

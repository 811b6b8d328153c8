"""The strokes on a picture: those that a reader brings, and those drawn since with the sketchpad's pens."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import to_rgb
from PIL import Image, ImageDraw

from sgga_core.formats.paintings import stroke_labels
from sgga_core.formats.pictures import Picture, as_rgb
from sgga_core.lab import views

PENS = ("background", "object", "second object", "third object")  # a pen's place here is its label
PEN_WIDTH = 1 / 80  # of the longer side
NONE_OF_THEM = "none"  # the answer for painted strokes that mark only objects
# A painted colour is named after the nearest of these CSS colours. The name shows, and decides nothing.
PLAIN_COLOURS = (
    "black",
    "grey",
    "white",
    "red",
    "orange",
    "yellow",
    "green",
    "cyan",
    "blue",
    "purple",
    "pink",
)
COLOUR_NAMES = {name: name for name in PLAIN_COLOURS} | {
    "lime": "green",
    "magenta": "magenta",
    "sienna": "brown",
}

Line = tuple[int, Sequence[Sequence[float]]]  # a pen, and (x, y) points as shares of the width and height


class Painting:
    """Strokes that a reader brings, as `problems.scribbles` takes them, and the pen of each kind.

    Only the reader knows which colour marks the background, so `background` names it. There is no need to
    where the pens are known: in strokes that the sketchpad saved, and in numbers that include the label 0.
    """

    def __init__(self, strokes: Picture | None, image: np.ndarray, background: object = None) -> None:
        self.labels = np.full(image.shape[:2], -1) if strokes is None else stroke_labels(strokes, image)
        used = np.setdiff1d(self.labels, [-1]).tolist()
        self.names = {label: str(label) for label in used}  # what the reader calls each kind of stroke
        self.colours: dict[int, np.ndarray] = {}  # as painted, where the names are those of colours
        self.pen_of = {label: label for label in used}
        self.has_background = not used or 0 in used

        if strokes is not None and not _holds_numbers(strokes, self.labels):
            painted = as_rgb(strokes)
            self._name_by_colour({label: np.median(painted[self.labels == label], axis=0) for label in used})
        if background is not None:
            self.choose_background(str(background))

    def choose_background(self, name: str) -> None:
        """Give the background's pen to the strokes of this name, and the next pens to the others."""
        chosen = [label for label in self.names if self.names[label] == name.strip().lower()]
        if not chosen and name != NONE_OF_THEM:
            raise ValueError(f"background is {name!r}, but must be one of {', '.join(self.choices)}")
        others = [label for label in self.names if label not in chosen]
        self.pen_of = dict.fromkeys(chosen, 0) | {label: pen for pen, label in enumerate(others, start=1)}
        self.has_background = True

    @property
    def choices(self) -> list[str]:
        return [*self.names.values(), NONE_OF_THEM]

    def pens(self) -> np.ndarray:
        """Each pixel's pen, and -1 where there is no stroke."""
        pens = np.full(self.labels.shape, -1)
        for label, pen in self.pen_of.items():
            pens[self.labels == label] = pen
        return pens

    def name_of_pen(self) -> dict[int, str]:
        return {pen: self.names[label] for label, pen in self.pen_of.items()}

    def inks(self) -> np.ndarray:
        """Each pen's colour, as uint8 RGB. Until the background is chosen, strokes keep their own."""
        n_pens = max(len(PENS), max(self.pen_of.values(), default=0) + 1)
        inks = views.coloured(np.arange(n_pens))
        if not self.has_background:
            for label, colour in self.colours.items():
                inks[self.pen_of[label]] = colour
        return inks

    def _name_by_colour(self, colours: dict[int, np.ndarray]) -> None:
        inks = views.coloured(np.arange(len(PENS))).tolist()
        names = {label: _nearest_name(colour) for label, colour in colours.items()}
        if len(set(names.values())) == len(names):  # else the numbers have to tell them apart
            self.names = names
            self.colours = colours
        self.has_background = all(colour.tolist() in inks for colour in colours.values())
        if self.has_background:
            self.pen_of = {label: inks.index(colour.tolist()) for label, colour in colours.items()}


def with_lines(pens: np.ndarray, lines: Sequence[Line]) -> np.ndarray:
    """A copy of each pixel's pen, with the lines drawn over it."""
    page = Image.fromarray(pens.astype(np.int32))
    draw = ImageDraw.Draw(page)
    width = max(1, round(PEN_WIDTH * max(page.size)))
    for pen, shares in lines:
        points = [(x * page.width, y * page.height) for x, y in shares]
        draw.line(points, pen, width)
        for x, y in points:
            draw.ellipse((x - width / 2, y - width / 2, x + width / 2, y + width / 2), pen)
    return np.array(page, np.int64)


def _holds_numbers(strokes: Picture, labels: np.ndarray) -> bool:
    """Whether the strokes are an array of their labels, and not of colours or shades."""
    values = np.asarray(strokes)
    return values.ndim == 2 and np.array_equal(values[labels >= 0], labels[labels >= 0])


def _nearest_name(colour: np.ndarray) -> str:
    nearest = min(COLOUR_NAMES, key=lambda name: np.linalg.norm(255 * np.array(to_rgb(name)) - colour))
    return COLOUR_NAMES[nearest]

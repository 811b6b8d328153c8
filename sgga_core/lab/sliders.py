"""One slider helper: live in JupyterLab, a still picture in a headless run."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import ipywidgets as widgets
import matplotlib.pyplot as plt
from IPython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure

from sgga_core.lab import pictures

try_range_ends = False  # set by `lab.start` in quick runs


@dataclass(frozen=True)
class Range:
    """Numbers from low to high, starting at `value` or else at low. Integers give an integer slider."""

    low: float
    high: float
    step: float = 1
    value: float | None = None

    def __post_init__(self) -> None:
        if not (self.low <= self.first <= self.high and self.step > 0):
            raise ValueError(f"{self} needs low <= value <= high and a positive step")

    @property
    def first(self) -> float:
        return self.low if self.value is None else self.value

    @property
    def ends(self) -> tuple[float, float]:
        return self.low, self.high

    def widget(self) -> widgets.Widget:
        whole = all(isinstance(number, Integral) for number in (*self.ends, self.step, self.first))
        kind, readout = (widgets.IntSlider, "d") if whole else (widgets.FloatSlider, ".3g")
        limits = {"min": self.low, "max": self.high, "step": self.step}
        return kind(value=self.first, **limits, readout_format=readout, continuous_update=False)


class _Choices:
    def __init__(self, options: Iterable[Any]) -> None:
        self.options = list(options)
        if not self.options:
            raise ValueError("a list of choices needs at least one")
        self.first, self.ends = self.options[0], (self.options[0], self.options[-1])

    def widget(self) -> widgets.Widget:
        if isinstance(self.first, str):
            return widgets.Dropdown(options=self.options)
        return widgets.SelectionSlider(options=self.options, continuous_update=False)


_Controls = dict[str, Range | _Choices]


def slider(draw: Callable[..., Figure], /, **controls: Range | Iterable[Any]) -> None:
    """Show `draw(**values)` under one control a keyword: a Range, or a list that starts at its first item."""
    known: _Controls = {name: c if isinstance(c, Range) else _Choices(c) for name, c in controls.items()}
    if _someone_is_watching():
        display(_live(draw, known))
    else:  # live widgets can stall a headless kernel, and would swallow the function's errors
        _still(draw, known)


def _someone_is_watching() -> bool:
    """Front ends with a person at them accept `input()`; papermill and nbconvert do not."""
    kernel = getattr(get_ipython(), "kernel", None)
    return kernel is not None and bool(kernel.get_parent()["content"].get("allow_stdin"))


def _render(draw: Callable[..., Figure], values: dict[str, Any]) -> bytes:
    figure = draw(**values)
    if not isinstance(figure, Figure):
        raise TypeError(f"a slider's function must return a Figure, not {type(figure).__name__}")
    plt.close(figure)
    return pictures.png(figure, dpi="figure", pil_kwargs={"compress_level": 3})


def _live(draw: Callable[..., Figure], controls: _Controls) -> widgets.Widget:
    inputs = {name: control.widget() for name, control in controls.items()}
    picture = widgets.Image(value=_render(draw, {name: control.first for name, control in controls.items()}))
    picture.layout = {"max_width": "100%", "align_self": "flex-start"}
    status = widgets.Label()

    def redraw(_change: object) -> None:
        try:
            picture.value = _render(draw, {name: widget.value for name, widget in inputs.items()})
            status.value = ""
        except Exception as error:  # JupyterLab would show it only in its log console
            status.value = f"{type(error).__name__}: {error}"
            raise

    for name, widget in inputs.items():
        widget.description = name.replace("_", " ")
        widget.style.description_width, widget.layout.width = "9em", "36em"
        widget.observe(redraw, "value")
    return widgets.VBox([*inputs.values(), picture, status])


def _still(draw: Callable[..., Figure], controls: _Controls) -> None:
    first = {name: control.first for name, control in controls.items()}
    picture = _render(draw, first)
    redraws = {}
    for name, control in controls.items() if try_range_ends else ():
        for end in control.ends:
            began = time.perf_counter()
            _render(draw, first | {name: end})
            redraws[f"{name} = {end}"] = round(time.perf_counter() - began, 3)
    setting = ", ".join(f"{name.replace('_', ' ')} = {value}" for name, value in first.items())
    pictures.show(picture, setting, slider=setting, redraws=redraws)

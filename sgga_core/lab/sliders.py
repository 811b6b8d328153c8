"""One slider helper: live in JupyterLab, a still picture in a headless run."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import ipywidgets as widgets
import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from sgga_core.driver.progress import in_live_notebook
from sgga_core.lab import pictures
from sgga_core.lab.live import Drawing, LivePicture

try_range_ends = False  # set by `lab.start` in quick runs
QUICK_REDRAW = 1.0  # seconds. A slower slider waits for the release, or a drag would cost two redraws


@dataclass(frozen=True)
class Range:
    """The numbers that one control of a `slider` offers.

    Parameters
    ----------
    low, high : float
        The two ends.
    step : float
        If all four numbers are integers, so are the slider's values.
    value : float, optional
        Where the slider starts; by default at `low`.

    Examples
    --------
    >>> from sgga_core import lab
    >>> lab.Range(0, 1, step=0.1, value=0.5).ends
    (0, 1)
    """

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
        return kind(value=self.first, **limits, readout_format=readout)


class _Choices:
    def __init__(self, options: Iterable[Any]) -> None:
        self.options = list(options)
        if not self.options:
            raise ValueError("a list of choices needs at least one")
        self.first, self.ends = self.options[0], (self.options[0], self.options[-1])

    def widget(self) -> widgets.Widget:
        if isinstance(self.first, str):
            return widgets.Dropdown(options=self.options)
        return widgets.SelectionSlider(options=self.options)


_Controls = dict[str, Range | _Choices]


def slider(draw: Callable[..., Figure], /, *given: Any, **controls: Range | Iterable[Any]) -> None:
    """Show a figure under controls that redraw it. Outside JupyterLab, show it at their first values.

    Parameters
    ----------
    draw : function
        It is called as `draw(*given, **values)`, and returns a matplotlib Figure.
    *given
        Arguments that stay the same.
    **controls : Range or list
        One control for each keyword: a `Range` of numbers, or a list of choices.

    Examples
    --------
    >>> import sgga_core as sg
    >>> from sgga_core import lab
    >>> from matplotlib.figure import Figure
    >>> def draw(truncation):
    ...     figure = Figure(figsize=(3, 2))
    ...     figure.subplots().plot(sg.truncated_linear(9, truncation=truncation)[0])
    ...     return figure
    >>> lab.slider(draw, truncation=lab.Range(1, 8))  # doctest: +ELLIPSIS
    {'image/png': ...}
    """
    known: _Controls = {name: c if isinstance(c, Range) else _Choices(c) for name, c in controls.items()}
    # Live widgets can stall a headless kernel, and would swallow the function's errors.
    show = _live if in_live_notebook() else _still
    show(partial(draw, *given), known)


def _render(draw: Callable[..., Figure], values: dict[str, Any]) -> Drawing:
    figure = draw(**values)
    if not isinstance(figure, Figure):
        raise TypeError(f"a slider's function must return a Figure, not {type(figure).__name__}")
    plt.close(figure)
    return pictures.png(figure, dpi="figure", pil_kwargs={"compress_level": 3}), pictures.describe(figure)


def _live(draw: Callable[..., Figure], controls: _Controls) -> None:
    inputs = {name: control.widget() for name, control in controls.items()}

    def drawing() -> Drawing:
        return _render(draw, {name: widget.value for name, widget in inputs.items()})

    def redraw(change: Any) -> None:
        began = time.perf_counter()
        live.redraw()
        change.owner.continuous_update = time.perf_counter() - began < QUICK_REDRAW

    for name, widget in inputs.items():
        widget.description = name.replace("_", " ")
        widget.style.description_width = "9em"
        widget.layout.width = "36em"
        widget.observe(redraw, "value")
    live = LivePicture(list(inputs.values()), drawing)


def _still(draw: Callable[..., Figure], controls: _Controls) -> None:
    first = {name: control.first for name, control in controls.items()}
    picture, description = _render(draw, first)
    redraws = {}
    for name, control in controls.items() if try_range_ends else ():
        for end in control.ends:
            began = time.perf_counter()
            if end != first[name]:
                _render(draw, first | {name: end})
                redraws[f"{name} = {end}"] = round(time.perf_counter() - began, 3)
    setting = ", ".join(f"{name.replace('_', ' ')} = {value}" for name, value in first.items())
    pictures.show(picture, description, slider=setting, redraws=redraws)

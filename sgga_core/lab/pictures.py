"""Figures as PNG with alternative text, shown the same way in JupyterLab and in a headless run."""

import base64
import html
import io
from typing import Any

from IPython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure
from PIL import Image

from sgga_core.driver.progress import in_live_notebook


def png(figure: Figure, **options: Any) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None}, **options)
    return buffer.getvalue()


def describe(figure: Figure) -> str:
    """Alternative text: what `figure.set_label` gave, or else the titles, axes and legends in words."""
    panels = [figure.get_suptitle()]
    for ax in figure.axes:
        axes = " against ".join(filter(None, [ax.get_ylabel(), ax.get_xlabel()]))
        legend = ax.get_legend()
        curves = [text.get_text() for text in legend.get_texts()] if legend else []
        panels.append(", ".join(filter(None, [ax.get_title(), axes, *curves])))
    text = str(figure.get_label()) or "; ".join(dict.fromkeys(filter(None, panels))) or "A figure"
    return " ".join(text.replace("$", "").split())


def bundle(picture: bytes, description: str, as_html: bool) -> dict[str, str]:
    """JupyterLab drops a PNG's alternative text, but keeps that of HTML."""
    encoded = base64.b64encode(picture).decode()
    formats = {"image/png": encoded, "text/plain": description}
    if as_html:  # with its size given, the page does not jump while a new picture loads
        width, height = Image.open(io.BytesIO(picture)).size
        size = f'width="{width}" height="{height}" style="max-width: 100%; height: auto"'
        source = f"data:image/png;base64,{encoded}"
        formats["text/html"] = f'<img alt="{html.escape(description)}" {size} src="{source}">'
    return formats


def show(picture: bytes, description: str, **facts: Any) -> None:
    """`facts` stay with the picture in the executed notebook, where the runner and the book read them."""
    formats = bundle(picture, description, as_html=in_live_notebook())
    display(formats, raw=True, metadata={"image/png": {"alt": description}, "sgga": facts})


def show_figure(figure: Figure) -> None:
    show(png(figure, dpi="figure"), describe(figure))


def describe_every_figure() -> None:
    """Show through `show` those figures, too, that IPython displays by itself."""
    if (shell := get_ipython()) and hasattr(shell, "kernel"):
        shell.display_formatter.ipython_display_formatter.for_type(Figure, show_figure)

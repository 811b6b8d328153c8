"""Figures as PNG, shown the same way in JupyterLab and in a headless run."""

import io
from typing import Any

from IPython.display import Image, display
from matplotlib.figure import Figure


def png(figure: Figure, **options: Any) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None}, **options)
    return buffer.getvalue()


def show(picture: bytes, description: str, **facts: Any) -> None:
    """`facts` stay with the picture in the executed notebook, where the runner reads them."""
    display(Image(picture, alt=description), metadata={"sgga": facts})

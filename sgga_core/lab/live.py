"""Controls above a picture that follows them, in a running notebook."""

from collections.abc import Callable, Sequence

import ipywidgets as widgets
from IPython.display import display

from sgga_core.lab import pictures

Drawing = tuple[bytes, str]  # a PNG, and its alternative text

# While the widgets are there, their own picture is shown instead of the saved one. The first selector is for
# any front end, and the second for JupyterLab where it does not trust the saved picture's HTML.
_HIDE_SAVED_PICTURE = """<style class="sgga-live">
#sgga-{id}, .jp-OutputArea-child:has(.sgga-live) + .jp-OutputArea-child {{ display: none; }}
</style>"""
# A notebook saves no widgets. Reopened without its kernel, it would show an error in their place.
_HIDE_LOST_CONTROLS = """<style class="sgga-slider">
.jp-OutputArea-child:has(+ * .sgga-slider) .jp-OutputArea-output:not(:has(*)) { display: none; }
</style>"""


class LivePicture:
    """Shows the controls and what `draw` returns.

    The picture is sent twice. Only a widget finds its kernel again after the page is reloaded, and only an
    ordinary output is saved with the notebook.
    """

    def __init__(self, controls: Sequence[widgets.Widget], draw: Callable[[], Drawing]) -> None:
        self.draw = draw
        self.status = widgets.Label()
        self.picture = widgets.HTML()
        saved = self._drawn()
        box = widgets.VBox([*controls, self.status, self.picture])
        display(box, include=["application/vnd.jupyter.widget-view+json"])
        display(saved, raw=True, display_id=self.picture.model_id)

    def redraw(self) -> None:
        try:
            saved = self._drawn()
        except Exception as error:  # JupyterLab would show it only in its log console
            self.status.value = f"{type(error).__name__}: {error}"
            raise
        self.status.value = ""
        display(saved, raw=True, display_id=self.picture.model_id, update=True)

    def _drawn(self) -> dict[str, str]:
        """Draw into the widget, and return the same picture as an ordinary output."""
        formats = pictures.bundle(*self.draw(), as_html=True)
        image = formats["text/html"]
        self.picture.value = image + _HIDE_SAVED_PICTURE.format(id=self.picture.model_id)
        formats["text/html"] = f'<div id="sgga-{self.picture.model_id}">{image}</div>{_HIDE_LOST_CONTROLS}'
        return formats

"""What the notebooks use beyond the core: house style, comparisons, saved figures and tables, sliders.

Names load at their first use, so that `import sgga_core.lab.standins` works without the `notebooks` extra.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sgga_core.lab.comparing import Method, compare
    from sgga_core.lab.output import Output, start
    from sgga_core.lab.sliders import Range, slider
    from sgga_core.lab.style import METHOD_COLOURS, METHOD_LINES, METHOD_NAMES, PALETTE

_MODULE_OF = {
    "METHOD_COLOURS": "style",
    "METHOD_LINES": "style",
    "METHOD_NAMES": "style",
    "PALETTE": "style",
    "Method": "comparing",
    "compare": "comparing",
    "Output": "output",
    "Range": "sliders",
    "slider": "sliders",
    "start": "output",
}
__all__ = [
    "METHOD_COLOURS",
    "METHOD_LINES",
    "METHOD_NAMES",
    "PALETTE",
    "Method",
    "Output",
    "Range",
    "compare",
    "slider",
    "start",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)

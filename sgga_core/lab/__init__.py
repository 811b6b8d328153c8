"""What the notebooks use beyond the core: house style, comparisons, saved figures and tables, sliders.

Names load at their first use, so that `import sgga_core.lab.standins` works without the `notebooks` extra.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sgga_core.display import with_plain_signatures

if TYPE_CHECKING:
    from sgga_core.lab.comparing import Method, compare
    from sgga_core.lab.output import Output, start
    from sgga_core.lab.sliders import Range, slider
    from sgga_core.lab.style import METHOD_COLOURS, METHOD_NAMES

__all__ = ["METHOD_COLOURS", "METHOD_NAMES", "Method", "Output", "Range", "compare", "slider", "start"]
_MODULE_OF = {
    "METHOD_COLOURS": "style",
    "METHOD_NAMES": "style",
    "Method": "comparing",
    "compare": "comparing",
    "Output": "output",
    "start": "output",
    "Range": "sliders",
    "slider": "sliders",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_MODULE_OF[name]}")
    return with_plain_signatures(getattr(module, name))


def __dir__() -> list[str]:
    """What `help(lab)` and the Tab key offer."""
    return __all__

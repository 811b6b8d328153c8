"""How a result shows itself: a title and a few named facts, as text or as a table in a notebook."""

import html
import math
from abc import ABC, abstractmethod


class Summarised(ABC):
    @abstractmethod
    def summary(self) -> tuple[str, dict[str, str]]:
        """A title, and each fact by its name."""

    def __repr__(self) -> str:
        title, facts = self.summary()
        width = max(map(len, facts))
        return "\n".join([title, *(f"  {name:{width}}  {fact}" for name, fact in facts.items())])

    def _repr_html_(self) -> str:
        title, facts = self.summary()
        left = 'style="text-align: left"'
        rows = "".join(
            f"<tr><th {left}>{html.escape(name)}</th><td {left}>{html.escape(fact)}</td></tr>"
            for name, fact in facts.items()
        )
        return (
            f'<table><thead><tr><th colspan="2" {left}>{html.escape(title)}</th></tr></thead>{rows}</table>'
        )


def number(value: float) -> str:
    """About seven digits, with separators between the thousands."""
    return f"{value:,.0f}" if 1e7 <= abs(value) < 1e15 else f"{value:,.7g}"


def percent(share: float) -> str:
    """Two digits."""
    if not 0 < share < math.inf:
        return f"{share:.0%}"
    return f"{share:,.{max(0, -1 - math.floor(math.log10(share)))}%}"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def sides(shape: tuple[int, ...]) -> str:
    return " x ".join(f"{side:,}" for side in shape)

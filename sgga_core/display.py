"""How models and results show themselves, and how `help()` shows a public call."""

import decimal
import html
import inspect
import math
from abc import ABC, abstractmethod
from typing import Any, TypeVar

Public = TypeVar("Public")


class Summarised(ABC):
    """Shows itself as a title and a few named facts: as text, or as a table in a notebook."""

    @abstractmethod
    def summary(self) -> tuple[str, dict[str, str]]:
        """A title, and each fact by its name."""

    def __str__(self) -> str:
        title, facts = self.summary()
        width = max(map(len, facts))
        return "\n".join([title, *(f"  {name:{width}}  {fact}" for name, fact in facts.items())])

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        title, facts = self.summary()
        left = 'style="text-align: left"'
        rows = "".join(
            f"<tr><th {left}>{html.escape(name)}</th><td {left}>{html.escape(fact)}</td></tr>"
            for name, fact in facts.items()
        )
        head = f'<thead><tr><th colspan="2" {left}>{html.escape(title)}</th></tr></thead>'
        # Without these classes, a notebook would typeset whatever stands between two dollar signs.
        return f'<table class="tex2jax_ignore mathjax_ignore">{head}<tbody>{rows}</tbody></table>'


def with_plain_signatures(public: Public) -> Public:
    """Make `help()` show a function, or each method of a class, without its type annotations.

    Spelt out, they run to hundreds of characters, and the docstring gives the types in words.
    Type checkers and `typing.get_type_hints` still see them.
    """
    members: list[Any] = [public]
    if inspect.isclass(public):
        members = [member for _, member in inspect.getmembers(public)]
    for member in members:
        function: Any = member.__func__ if inspect.ismethod(member) else member
        if inspect.isfunction(function) and function.__module__.startswith("sgga_core"):
            parameters = inspect.signature(function).parameters.values()
            plain = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
            vars(function)["__signature__"] = inspect.Signature(plain)
    return public


def number(value: float) -> str:
    """About seven digits, with separators between the thousands."""
    return f"{value:,.0f}" if 1e7 <= abs(value) < 1e15 else f"{value:,.7g}"


def rounded_up(value: float) -> str:
    """Three digits, and still an upper limit. The last bits of a float do not count."""
    three_digits = decimal.Context(prec=3, rounding=decimal.ROUND_CEILING)
    return number(float(three_digits.create_decimal(f"{value:.9g}")))


def percent(share: float) -> str:
    """Two digits."""
    if not 0 < share < math.inf:
        return f"{share:.0%}"
    return f"{share:,.{max(0, -1 - math.floor(math.log10(share)))}%}"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def span(least: int, most: int) -> str:
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def sides(shape: tuple[int, ...]) -> str:
    return " x ".join(f"{side:,}" for side in shape)

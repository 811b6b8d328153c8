"""Tables of text as LaTeX. They need only the package booktabs."""

import re
import unicodedata
from collections.abc import Collection, Mapping

import pandas as pd

from sgga_core.lab.tables import is_numeric

_NUMBER = re.compile(r"[-+]?[\d,]+(?P<fraction>\.\d+)?")
_GREEK_SMALL = "αβγδεζηθικλμνξπρστυφχψω"
_GREEK_CAPITAL = "ΓΔΘΛΞΠΣΥΦΨΩ"


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return rf"$\{name.capitalize() if letter.isupper() else name}$"


_COMMANDS = {
    **{sign: rf"\{sign}" for sign in "&%$#_{}"},
    **{letter: _greek(letter) for letter in _GREEK_SMALL + _GREEK_CAPITAL},
    **{letter: letter for letter in "ßæÆœŒøØłŁı–—‘’“”…°"},  # LaTeX's default fonts have these
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\symbol{34}}",
    "`": r"\`{}",
    "[": "{[}",  # at the start of a row, [ and * would be read as options of the line break before it
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "→": r"$\to$",
    "∞": r"$\infty$",
}
# Unicode's combining accents, and LaTeX's commands for them.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def escaped(text: object) -> str:
    """Text that LaTeX prints as it is."""
    one_line = " ".join(unicodedata.normalize("NFC", str(text)).split())
    latex = "".join(map(_character, one_line))
    return re.sub(r"([-'])(?=\1)", r"\1{}", latex)  # or -- and '' would merge into one sign


def _character(character: str) -> str:
    if character in _COMMANDS:
        return _COMMANDS[character]
    if character.isascii() and character.isprintable():
        return character
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return rf"\{_ACCENTS[accents[0]]}{{{letter}}}"
    # pdfLaTeX stops at any other character, so it gets the code point. XeLaTeX and LuaLaTeX read Unicode.
    code_point = f"(U+{ord(character):04X})"
    if not character.isprintable():
        return code_point
    return rf"{{\ifdefined\Umathchar {character}\else {code_point}\fi}}"


def tabular(
    text: pd.DataFrame, bold: Collection[tuple[int, str]] = (), headings: Mapping[int, str] | None = None
) -> str:
    """Columns of numbers are aligned on their decimal points.

    bold: cells, as (the row's position, the column's title).
    headings: a line of text to put above the row at each of these positions.
    """
    alignment = ""
    columns = []
    for title, cells in text.astype(str).items():
        alignment += "r" if is_numeric(cells) else "l"
        column = _aligned(list(cells)) if is_numeric(cells) else [escaped(cell) for cell in cells]
        # The series b, unlike that of \textbf, has digits as wide as the plain ones.
        columns.append(
            [
                rf"{{\fontseries{{b}}\selectfont {cell}}}" if (row, title) in bold else cell
                for row, cell in enumerate(column)
            ]
        )

    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    lines.append(" & ".join(map(escaped, text.columns)) + r" \\")
    headings = headings or {}
    for row, cells_of_row in enumerate(zip(*columns, strict=True)):
        if row == 0 or row in headings:
            lines.append(r"\midrule")
        if row in headings:
            lines.append(rf"\multicolumn{{{len(columns)}}}{{l}}{{\emph{{{escaped(headings[row])}}}}} \\")
        lines.append(" & ".join(cells_of_row) + r" \\")
    lines += [r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _aligned(cells: list[str]) -> list[str]:
    """Numbers with fewer decimals than the longest are padded with invisible ones."""
    matches = [_NUMBER.fullmatch(cell) for cell in cells]
    longest = max((len(match["fraction"] or "") for match in matches if match), default=0)
    padding = ".".ljust(longest, "0")[:longest]
    aligned = []
    for cell, match in zip(cells, matches, strict=True):
        missing = padding[len(match["fraction"] or "") :] if match else ""
        number = escaped(re.sub("^-", "−", cell).replace("inf", "∞"))
        aligned.append(number + (rf"\phantom{{{missing}}}" if missing else ""))
    return aligned

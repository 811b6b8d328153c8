"""The words of a UAI file: a keyword, then numbers, and comments from # to the end of a line."""

import re
from typing import TextIO

import numpy as np

from sgga_core import limits

CHUNK = 2**20  # characters that are parsed at a time
LONG_LINE = 1000  # characters. A chunk ends at the end of a line, unless the line is longer than this
KEYWORDS = ("MARKOV", "BAYES")


class Numbers:
    """A file's numbers, parsed only as far as they are asked for, so that sizes are checked first."""

    def __init__(self, file: TextIO) -> None:
        self.keyword = ""
        self.position = 0  # how many numbers have been taken
        # The comments that share a line with a number, each with the spaces before it, by the position
        # that follows that number. They and the indentation tell which program wrote the file.
        self.comments: dict[int, str] = {}
        self.has_indented_lines = False
        self._file = file
        self._unparsed = ""
        self._ahead = np.empty(0)  # parsed, but not yet taken
        self._line = 1
        self._n_characters = 0
        self._n_parsed = 0
        self.peek(1)
        if not self.keyword:
            raise ValueError("the file is empty; a UAI model starts with MARKOV or BAYES")

    def peek(self, count: int) -> np.ndarray:
        """The next `count` numbers, or as many as are left."""
        blocks = [self._ahead]
        while self._n_parsed < self.position + count and (text := self._next_chunk()) is not None:
            blocks.append(self._parse(text))
        if len(blocks) > 1:
            self._ahead = np.concatenate(blocks)
        return self._ahead[:count]

    def take(self, count: int, what: str) -> np.ndarray:
        numbers = self.peek(count)
        if len(numbers) < count:
            raise ValueError(f"truncated: the file ends within {what}")
        self._ahead = self._ahead[count:]
        self.position += count
        return numbers

    def take_counts(self, count: int, what: str) -> np.ndarray:
        numbers = self.take(count, what)
        if (bad := (numbers != as_integers(numbers)) | (numbers < 0)).any():
            raise ValueError(f"{numbers[bad][0]:g} in {what} is out of range: expected a whole number from 0")
        return numbers.astype(np.int64)

    def _next_chunk(self) -> str | None:
        """Text that ends within neither a word nor a comment, or None at the end of the file."""
        more = self._file.read(CHUNK)
        self._n_characters += len(more)
        limits.check(self._n_characters, limits.TEXT_BYTES, "characters")
        text = self._unparsed + more
        if not more:
            self._unparsed = ""
            return text or None
        end = text.rfind("\n") + 1
        if len(text) - end > LONG_LINE:
            if (comment := text.find("#", end)) >= 0:
                end = comment
            elif text[-1].isspace() or len(last_word := text.rsplit(maxsplit=1)[-1]) > LONG_LINE:
                end = len(text)
            else:
                end = len(text) - len(last_word)
        self._unparsed = text[end : end + LONG_LINE]  # only a comment can be longer
        return text[:end]

    def _parse(self, text: str) -> np.ndarray:
        if not self.keyword:
            text = self._without_keyword(text)
        if "#" in text:
            text = self._without_comments(text)
        self.has_indented_lines |= "\n  " in "\n" + text
        words = text.split()
        try:
            numbers = np.array(words, np.float64)
        except ValueError:
            word = next(word for word in words if not _is_number(word))
            raise self._error(text, word, "is not a number") from None
        if "e-" in text or "E-" in text:
            for word in (words[at] for at in np.flatnonzero(numbers == 0)):
                mantissa = word.lower().partition("e")[0]
                if float(mantissa):
                    raise self._error(text, word, "is too small for float64, which would read it as 0")
        self._line += text.count("\n")
        self._n_parsed += len(numbers)
        return numbers

    def _without_keyword(self, text: str) -> str:
        first_word = re.search(r"^[^\S\n]*([^\s#]+)", text, re.MULTILINE)
        if not first_word:
            return text
        self.keyword = first_word[1].upper()
        if self.keyword not in KEYWORDS:
            raise ValueError(
                f"the file starts with {first_word[1][:30]!r}; a UAI model starts with MARKOV or BAYES"
            )
        return text[: first_word.start()] + text[first_word.end() :]

    def _without_comments(self, text: str) -> str:
        position = self._n_parsed
        lines = []
        for line in text.split("\n"):
            numbers = line.partition("#")[0].rstrip()
            position += len(numbers.split())
            if numbers and "#" in line:
                self.comments[position] = line[len(numbers) :][:LONG_LINE]
            lines.append(numbers)
        return "\n".join(lines)

    def _error(self, text: str, word: str, problem: str) -> ValueError:
        lines = enumerate(text.split("\n"), self._line)
        line = next(number for number, content in lines if word in content.split())
        return ValueError(f"line {line}: {word[:30]!r} {problem}")


def as_integers(numbers: np.ndarray) -> np.ndarray:
    """Whole numbers stay as they are. Any other becomes some int64, without a warning."""
    return np.nan_to_num(numbers).clip(-(2**62), 2**62).astype(np.int64)


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True

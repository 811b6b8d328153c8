"""Read the UAI text format."""

from typing import TextIO

import numpy as np

from sgga_core import checks, limits
from sgga_core.formats.arrays import TruncatedError, records, starts, table_sizes, to_costs
from sgga_core.formats.assembly import assembly_for, check_label_counts
from sgga_core.model.factor_graph import FactorGraph
from sgga_core.model.mrf import MRF

CHUNK = 2**20  # characters
MAX_WORD = 1000


class _Numbers:
    """A file's numbers, parsed only as far as they are asked for, so that sizes are checked first."""

    def __init__(self, file: TextIO) -> None:
        self.file, self.line, self.n_read, self.ahead = file, 1, 0, np.empty(0)
        text = file.read(CHUNK)
        keyword = text.split(maxsplit=1)[:1]
        if not keyword or keyword[0].upper() not in ("MARKOV", "BAYES"):
            found = f"starts with {keyword[0][:30]!r}" if keyword else "is empty"
            raise ValueError(f"the file {found}; a UAI model starts with MARKOV or BAYES")
        self.unparsed = text.replace(keyword[0], "", 1)

    def peek(self, count: int) -> np.ndarray:
        """The next `count` numbers, or as many as are left."""
        blocks, have = [self.ahead], len(self.ahead)
        while have < count and (block := self._parse_more()) is not None:
            blocks.append(block)
            have += len(block)
        self.ahead = np.concatenate(blocks) if len(blocks) > 1 else self.ahead
        return self.ahead[:count]

    def take(self, count: int, what: str) -> np.ndarray:
        numbers = self.peek(count)
        if len(numbers) < count:
            raise ValueError(f"truncated: the file ends within {what}")
        self.ahead = self.ahead[count:]
        return numbers

    def take_counts(self, count: int, what: str) -> np.ndarray:
        numbers = self.take(count, what)
        if (bad := (numbers != _as_integers(numbers)) | (numbers < 0)).any():
            raise ValueError(f"{numbers[bad][0]:g} in {what} is out of range: expected a whole number from 0")
        return numbers.astype(np.int64)

    def _parse_more(self) -> np.ndarray | None:
        more = self.file.read(CHUNK)
        self.n_read += len(more)
        limits.check(self.n_read, limits.TEXT_BYTES, "characters")
        text, self.unparsed = self.unparsed + more, ""
        if not text:
            return None
        words = text.split()
        if more and not text[-1].isspace() and len(words[-1]) < MAX_WORD:
            self.unparsed = words.pop()  # the chunk may have cut it
        try:
            numbers = np.array(words, np.float64)
        except ValueError:
            word = next(word for word in words if not _is_number(word))
            raise self._error(text, word, "is not a number") from None
        if "e-" in text or "E-" in text:
            for word in (words[i] for i in np.flatnonzero(numbers == 0)):
                if float(word.lower().partition("e")[0]):
                    raise self._error(text, word, "is too small for float64, which would read it as 0")
        self.line += text.count("\n")
        return numbers

    def _error(self, text: str, word: str, problem: str) -> ValueError:
        lines = enumerate(text.split("\n"), self.line)
        line = next(number for number, content in lines if word in content.split())
        return ValueError(f"line {line}: {word[:30]!r} {problem}")


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def _as_integers(numbers: np.ndarray) -> np.ndarray:
    return np.nan_to_num(numbers).clip(-(2**62), 2**62).astype(np.int64)


def _read_scopes(numbers: _Numbers, n_factors: int) -> np.ndarray:
    """As padded rows. Their length is not known beforehand, so this looks ever further ahead."""
    length = 3 * n_factors  # enough for a pairwise model
    while True:
        ahead = numbers.peek(length)
        try:
            scopes = records(_as_integers(ahead), n_factors, 0, "factor")
        except TruncatedError:
            if len(ahead) < length:
                raise
            length *= 2
        else:
            numbers.take_counts(scopes.end, "the scopes")
            return scopes.lists


def read(file: TextIO, entries: str) -> MRF | FactorGraph:
    numbers = _Numbers(file)
    n_nodes = int(numbers.take_counts(1, "the number of variables")[0])
    limits.check(n_nodes, limits.NODES, "nodes")
    n_labels = numbers.take_counts(n_nodes, "the label counts")
    check_label_counts(n_labels)
    n_factors = int(numbers.take_counts(1, "the number of factors")[0])
    limits.check(n_factors, limits.FACTORS, "factors")
    assembly = assembly_for(n_labels, _read_scopes(numbers, n_factors))

    sizes = table_sizes(assembly.shapes, "table entries")
    size_at, length = starts(sizes + 1), int(sizes.sum()) + n_factors
    declared = numbers.peek(length)
    declared = declared[size_at[size_at < len(declared)]]
    if (bad := declared != sizes[: len(declared)]).any():
        factor = bad.argmax()
        raise ValueError(
            f"table {factor} declares {declared[factor]:g} entries, but its variables need {sizes[factor]}"
        )
    tables = numbers.take(length, f"the tables, at number {len(declared)} of {n_factors:,}")
    if len(left := numbers.peek(1)):
        raise ValueError(
            f"numbers remain after the last of {n_factors:,} tables, from {left[0]:g} on: is a count wrong?"
        )

    costs = to_costs(tables, entries)
    if (bad := ~(costs > -np.inf)).any():
        factor = np.searchsorted(size_at, checks.position(bad)[0]) - 1
        found = "NaN" if np.isnan(costs[bad][0]) else f"{tables[bad][0]}, a cost of minus infinity"
        raise ValueError(f"table {factor} holds {found}")
    assembly.add_tables(np.arange(n_factors), costs, size_at + 1, "C")
    return assembly.finish()

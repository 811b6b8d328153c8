"""The order of a UAI table's axes, which pgmpy and pyAgrum write otherwise than the format says.

For the scope `a b c`, from the variable that changes slowest to the one that changes fastest:

| dialect | BAYES, where c is the child | MARKOV                                         |
|---------|-----------------------------|------------------------------------------------|
| uai     | a b c                       | a b c                                          |
| pgmpy   | c b a                       | a b c                                          |
| pyagrum | b a c                       | the reverse of a comment such as `# {a, c, b}` |

So a file is put right by reordering its scopes. Its tables stay as they are.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sgga_core.formats.arrays import PADDING, groups, orders, pieces, unpadded

DIALECTS = ("uai", "pgmpy", "pyagrum")
PYAGRUM_NAME = "   # "  # between a scope and its child's name
PYAGRUM_AXES = re.compile(r"\s*#\s*\{(\s*\d+\s*(?:,\s*\d+\s*)*)\}\s*")

# A distribution that was rounded may miss a sum of 1 by this much. More would refuse more files as unclear.
MAX_ROUNDING = 0.25
# A table decides between two readings if one misses 1 by so many times as much as the other.
DECISIVE_RATIO = 10
FLOAT_ERROR = 1e-9


@dataclass
class Content:
    """What a file holds. Comments are those at the end of a scope, and after a table's size, by factor."""

    keyword: str
    n_labels: np.ndarray
    scopes: np.ndarray  # padded, as listed
    costs: np.ndarray
    start: np.ndarray  # where each table begins in `costs`
    scope_comments: dict[int, str]
    size_comments: dict[int, str]
    has_indented_lines: bool

    @cached_property
    def orders(self) -> np.ndarray:
        return orders(self.scopes)

    @cached_property
    def children(self) -> np.ndarray:
        """The last variable of each scope."""
        return self.scopes[np.arange(len(self.scopes)), self.orders - 1]

    def tables(self) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
        """For each shape of two or more axes, the probabilities of its tables as rows."""
        joint = np.flatnonzero(self.orders >= 2)
        shapes = np.append(self.n_labels, PADDING)[self.scopes[joint]]
        for group in groups(*shapes.T):
            shape = unpadded(shapes[group[0]])
            costs = pieces(self.costs, self.start[joint[group]], math.prod(shape))
            with np.errstate(over="ignore"):
                probabilities = np.exp(-costs)
            yield shape, probabilities


def ordered_scopes(content: Content, dialect: str | None) -> np.ndarray:
    """The scopes, each in the order of its table's axes, with the fastest last."""
    if content.keyword == "MARKOV":
        return content.scopes if dialect in ("uai", "pgmpy") else _as_commented(content, dialect == "pyagrum")
    match dialect or _dialect_of_network(content):
        case "pgmpy":
            return _with_first_reversed(content.scopes, content.orders)
        case "pyagrum":
            return _with_first_reversed(content.scopes, content.orders - 1)
    return content.scopes


def _with_first_reversed(scopes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Reverse the first counts[f] variables of each scope f."""
    columns = np.arange(scopes.shape[1])
    source = np.where(columns < counts[:, None], counts[:, None] - 1 - columns, columns)
    return np.take_along_axis(scopes, source, axis=1)


def _as_commented(content: Content, is_required: bool) -> np.ndarray:
    """The scopes as pyAgrum's comments give them. If one table has such a comment, all need one."""
    comments = {factor: PYAGRUM_AXES.fullmatch(text) for factor, text in content.size_comments.items()}
    if not is_required and not any(comments.values()):
        return content.scopes
    scopes = content.scopes.copy()
    for factor in np.flatnonzero(content.orders >= 2).tolist():
        comment = comments.get(factor)
        axes = [int(variable) for variable in comment[1].split(",")] if comment else []
        listed = sorted(unpadded(scopes[factor]))
        if sorted(axes) != listed:
            raise _unclear(
                f"pyAgrum orders each table by a comment after its size, but table {factor} has none that "
                f"names its variables {listed}",
                "uai",
            )
        scopes[factor, : len(axes)] = axes[::-1]
    return scopes


def _dialect_of_network(content: Content) -> str:
    nodes = np.arange(len(content.n_labels))
    if not np.array_equal(np.sort(content.children), nodes):  # both programs give each node one table
        return "uai"

    # Either order of the parents gives a distribution, so only the file's looks can show pyAgrum.
    names = [comment for comment in content.scope_comments.values() if comment.startswith(PYAGRUM_NAME)]
    if len(names) == len(nodes) and np.array_equal(content.children, nodes) and content.has_indented_lines:
        return "pyagrum"
    dialect = _dialect_by_sums(content)
    may_be_pyagrum = any(content.orders[factor] > 2 for factor in content.scope_comments)
    if dialect == "uai" and may_be_pyagrum:
        raise _unclear(
            "the scopes have comments, as pyAgrum writes them, but the file is not laid out quite like "
            "pyAgrum's, whose tables have the parents in reverse",
            "uai",
            "pyagrum",
        )
    return dialect


def _dialect_by_sums(content: Content) -> str:
    """A conditional distribution sums to 1 over its child, which is the fastest axis or pgmpy's slowest.

    Evidence that is folded into a table only lowers its sums. In any other reading they then miss 1 by at
    least as much on average, so such a table never counts for pgmpy.
    """
    fits_pgmpy = True  # every table, up to rounding
    favours_uai = False  # some table
    favours_pgmpy = False
    readings_differ = False
    for shape, rows in content.tables():
        as_uai = rows.reshape(-1, *shape)
        as_pgmpy = rows.reshape(-1, *shape, order="F")
        uai_error = _distance_from_distribution(as_uai)
        pgmpy_error = _distance_from_distribution(as_pgmpy)
        fits_pgmpy &= bool(pgmpy_error.max() <= MAX_ROUNDING)
        favours_uai |= _is_decisive(uai_error, pgmpy_error)
        favours_pgmpy |= _is_decisive(pgmpy_error, uai_error)
        readings_differ |= not np.allclose(as_uai, as_pgmpy, rtol=FLOAT_ERROR, atol=0)

    counts = [str(count) for count in content.n_labels.tolist()]
    is_numbered_like_pgmpy = counts == sorted(counts)  # it sorts the variables by their label count, as text
    may_be_pgmpy = is_numbered_like_pgmpy and fits_pgmpy
    if favours_pgmpy and not favours_uai:
        if may_be_pgmpy:
            return "pgmpy"
        cause = "tables sum to 1 over their slowest variable, but the format has the child fastest"
        raise _unclear(cause, "uai", "pgmpy")
    if may_be_pgmpy and readings_differ and favours_pgmpy == favours_uai:
        cause = "their sums do not show whether the child is fastest, as in the format, or slowest (pgmpy)"
        raise _unclear(cause, "uai", "pgmpy")
    return "uai"


def _distance_from_distribution(tables: np.ndarray) -> np.ndarray:
    """For each table, by how much the sums over its last axis miss 1 on average."""
    return np.abs(tables.sum(axis=-1) - 1).reshape(len(tables), -1).mean(axis=1)


def _is_decisive(error: np.ndarray, other_error: np.ndarray) -> bool:
    return bool(((error <= MAX_ROUNDING) & (other_error > DECISIVE_RATIO * error + FLOAT_ERROR)).any())


def _unclear(cause: str, *dialects: str) -> ValueError:
    choices = " or ".join(f'dialect="{dialect}"' for dialect in dialects)
    return ValueError(
        f"the order of the tables is unclear: {cause}. Give {choices} (the command's --dialect)"
    )

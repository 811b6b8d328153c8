"""How the graph densifies."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from numbers import Real

import numpy as np

from sgga_core import checks
from sgga_core.runtime import context

Schedule = Iterable[float] | Callable[[int], float]
NEARLY_WHOLE = 1e-3  # Algorithm 1 ends once the dropped share is "about 0"
LONGEST = 10**5  # iterations: a schedule that is not nearly whole by then needs a limit from the user


def kept_shares(rho: float, schedule: Schedule | None = None) -> Iterator[float]:
    """Eq. 3.2: iteration t = 0, 1, ... keeps 1 - rho^t of the cross edges, until that is nearly all.

    A function of t takes the place of that formula, and a list is taken as it stands.
    """
    rho, run = checks.number(rho, "rho", 0, 1), context.current()
    if schedule is not None and not callable(schedule):
        return map(_checked, schedule)
    share_at = schedule or (lambda t: 1 - rho**t)
    shares = map(_checked, itertools.takewhile(_is_sparse, map(share_at, itertools.count())))
    if run.timed or run.iterations < np.inf:
        return shares
    if len(listed := list(itertools.islice(shares, LONGEST))) == LONGEST:
        cause = "this schedule" if schedule else f"rho={rho:.9g}"
        raise ValueError(f"with {cause} the graph never densifies: give iterations or time_limit")
    return iter(listed)


def _is_sparse(share: float) -> bool:
    return not (isinstance(share, Real) and share > 1 - NEARLY_WHOLE)


def _checked(share: float) -> float:
    return checks.number(share, "each share in schedule", 0, 1)

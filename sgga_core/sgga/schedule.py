"""The schedule: what share of the cross edges each iteration keeps (eq. 3.2)."""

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
    """Iteration t = 0, 1, ... keeps 1 - rho^t of the cross edges, until that is nearly all.

    Algorithm 1 writes alpha_t for the share that is dropped, rho^t.
    schedule: a function of t takes the place of that formula, and a list is taken as it stands.
    """
    rho = checks.number(rho, "rho", 0, 1)
    if schedule is not None and not callable(schedule):
        return map(_checked, schedule)
    shares = _until_nearly_whole(schedule or (lambda t: 1 - rho**t))

    run = context.current()
    if run.timed or run.iterations < np.inf:
        return shares
    # Nothing else will end this run, so make sure that the schedule does.
    listed = list(itertools.islice(shares, LONGEST))
    if len(listed) == LONGEST:
        cause = "this schedule" if schedule else f"rho={rho:.9g}"
        raise ValueError(f"with {cause} the graph never densifies: give iterations or time_limit")
    return iter(listed)


def _until_nearly_whole(share_at: Callable[[int], float]) -> Iterator[float]:
    for t in itertools.count():
        share = share_at(t)
        if isinstance(share, Real) and share > 1 - NEARLY_WHOLE:
            return
        yield _checked(share)


def _checked(share: float) -> float:
    return checks.number(share, "each share in schedule", 0, 1)

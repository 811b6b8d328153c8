"""How the graph densifies."""

import itertools
from collections.abc import Iterator

from sgga_core import checks

NEARLY_WHOLE = 1e-3  # Algorithm 1 ends once the dropped share is "about 0"


def kept_shares(rho: float) -> Iterator[float]:
    """Eq. 3.2: iteration t = 0, 1, ... keeps 1 - rho^t of the cross edges. Endless for rho = 1."""
    rho = checks.number(rho, "rho", 0, 1)
    dropped = itertools.takewhile(lambda share: share >= NEARLY_WHOLE, (rho**t for t in itertools.count()))
    return (1 - share for share in dropped)

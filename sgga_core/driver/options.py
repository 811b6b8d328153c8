"""The options that the methods which combine several others share: `tolerance` and `without`."""

from collections.abc import Collection

from sgga_core import checks
from sgga_core.runtime.context import current

PARTS = ("guidance", "merging", "restarts", "cuts")


def checked_tolerance(tolerance: float | None, default: float) -> float:
    """The share of the energy's size at which a gap counts as closed. Under a time limit that is 0."""
    if tolerance is not None:
        return checks.number(tolerance, "tolerance")
    return 0.0 if current().timed else default


def checked_parts(without: Collection[str]) -> frozenset[str]:
    if isinstance(without, str) or not set(without) <= set(PARTS):
        raise ValueError(f"without must list some of {PARTS}, not {without!r}")
    return frozenset(without)

"""One method a file. `step` describes what they have in common."""

from collections.abc import Callable

from sgga_core.solvers.step import Steps

METHODS: dict[str, Callable[..., Steps]] = {}

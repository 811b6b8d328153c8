"""Minimise the energy of a pairwise Markov random field."""

from sgga_core.driver import iterate, solve
from sgga_core.model import MRF
from sgga_core.potentials import potts, truncated_linear, truncated_quadratic
from sgga_core.results import Result, State, Trace

__all__ = [
    "MRF",
    "Result",
    "State",
    "Trace",
    "iterate",
    "potts",
    "solve",
    "truncated_linear",
    "truncated_quadratic",
]

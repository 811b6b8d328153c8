"""Minimise the energy of a pairwise Markov random field."""

from sgga_core import datasets, problems
from sgga_core.cuts import fuse, max_flow, qpbo
from sgga_core.driver import iterate, solve
from sgga_core.formats import load, save
from sgga_core.images import read_image
from sgga_core.model import MRF
from sgga_core.potentials import potts, truncated_linear, truncated_quadratic
from sgga_core.results import Result, State, Trace

__all__ = [
    "MRF",
    "Result",
    "State",
    "Trace",
    "datasets",
    "fuse",
    "iterate",
    "max_flow",
    "load",
    "potts",
    "problems",
    "read_image",
    "qpbo",
    "save",
    "solve",
    "truncated_linear",
    "truncated_quadratic",
]

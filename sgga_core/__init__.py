"""Minimise the energy of a Markov random field or a factor graph, or find its probabilities."""

from sgga_core import datasets, display, photographs, problems
from sgga_core import source as source  # it must see the files as they are imported
from sgga_core.cuts.direct import fuse, max_flow, qpbo
from sgga_core.driver.results import Result, State, Trace
from sgga_core.driver.step import Step
from sgga_core.formats import load, save
from sgga_core.formats.pictures import read_image
from sgga_core.inference import Marginals, best_labelings, marginals, sample
from sgga_core.learning import combine, learn
from sgga_core.model.contrast import contrast_weights
from sgga_core.model.factor_graph import FactorGraph
from sgga_core.model.mrf import MRF
from sgga_core.model.potentials import potts, truncated_linear, truncated_quadratic
from sgga_core.solving import iterate, solve

__version__ = "0.3.1"
__all__ = [
    "MRF",
    "FactorGraph",
    "Marginals",
    "Result",
    "State",
    "Step",
    "Trace",
    "best_labelings",
    "combine",
    "contrast_weights",
    "datasets",
    "fuse",
    "iterate",
    "learn",
    "load",
    "marginals",
    "max_flow",
    "photographs",
    "potts",
    "problems",
    "qpbo",
    "read_image",
    "sample",
    "save",
    "solve",
    "truncated_linear",
    "truncated_quadratic",
]

for _namespace in (globals(), vars(datasets), vars(photographs), vars(problems)):
    for _name in _namespace["__all__"]:
        display.with_plain_signatures(_namespace[_name])

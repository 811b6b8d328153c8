"""The methods of `sg.solve`, by name. `driver/step.py` describes what they have in common."""

from sgga_core.auto.auto import auto
from sgga_core.cuts.expansion import expansion
from sgga_core.cuts.swap import swap
from sgga_core.driver.step import Solver
from sgga_core.exact.prover import exact
from sgga_core.local.annealing import annealing
from sgga_core.local.icm import icm
from sgga_core.local.mcmc_gd import mcmc_gd
from sgga_core.messages.bp import bp
from sgga_core.messages.trws import trws
from sgga_core.sgga.block_icm import block_icm
from sgga_core.sgga.guided import guided
from sgga_core.sgga.sgga import sgga
from sgga_core.sgga.stga import stga

METHODS: dict[str, Solver] = {
    "auto": auto,
    "exact": exact,
    "guided": guided,
    "sgga": sgga,
    "block_icm": block_icm,
    "trws": trws,
    "bp": bp,
    "expansion": expansion,
    "swap": swap,
    "icm": icm,
    "annealing": annealing,
    "stga": stga,
    "mcmc_gd": mcmc_gd,
}
ANY_ORDER = {"auto", "exact", "icm", "annealing"}  # the methods that also take a FactorGraph

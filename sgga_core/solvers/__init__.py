"""One method a file. `driver.step` describes what they have in common."""

from sgga_core.driver.step import Solver
from sgga_core.solvers.annealing import annealing
from sgga_core.solvers.auto import auto
from sgga_core.solvers.block_icm import block_icm
from sgga_core.solvers.bp import bp
from sgga_core.solvers.expansion import expansion
from sgga_core.solvers.guided import guided
from sgga_core.solvers.icm import icm
from sgga_core.solvers.mcmc_gd import mcmc_gd
from sgga_core.solvers.sgga import sgga
from sgga_core.solvers.stga import stga
from sgga_core.solvers.swap import swap
from sgga_core.solvers.trws import trws

METHODS: dict[str, Solver] = {
    "auto": auto,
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

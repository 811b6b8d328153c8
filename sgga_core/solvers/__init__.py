"""One method a file. `step` describes what they have in common."""

from collections.abc import Callable

from sgga_core.driver.step import Steps
from sgga_core.solvers.annealing import annealing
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

METHODS: dict[str, Callable[..., Steps]] = {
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

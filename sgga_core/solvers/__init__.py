"""One method a file. `step` describes what they have in common."""

from collections.abc import Callable

from sgga_core.solvers.block_icm import block_icm
from sgga_core.solvers.bp import bp
from sgga_core.solvers.expansion import expansion
from sgga_core.solvers.guided import guided
from sgga_core.solvers.sgga import sgga
from sgga_core.solvers.step import Steps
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
}

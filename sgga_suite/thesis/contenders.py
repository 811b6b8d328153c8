"""The methods as they enter the thesis's tables, each with its budget in words, made from its options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sgga_core.lab.style import LOOKS, Look

SEEDS = 10  # the fewest on which a verdict may rest
DETERMINISTIC = ["bp", "trws", "expansion"]
CONTROLS = ["sgga_rho0", "block_icm", "icm"]

LOOKS.update(
    sgga_product=Look("SGGA, product split", "#8C510A", "--"),
    stga_product=Look("STGA, product split", "#7B3FE4", ":"),
    sgga_rho0=Look("SGGA, ρ = 0", "#E69F00", "--"),
    annealing_fast=Look("Fast annealing", "#999933", "-."),
    annealing_slow=LOOKS["annealing"]._replace(name="Slow annealing"),
)

_ENDINGS = {
    "sgga": "then block ICM until no line improves",
    "stga": "until under 0.1% of the edges are dropped",
    "block_icm": "until no line improves",
    "icm": "until no pixel improves",
    "expansion": "until no label's move improves",
    "annealing": "then ICM",
    "mcmc_gd": "three static anchors, then ICM",
}
_OPTIONS_IN_WORDS = {
    "rho": "ρ = {:g}",
    "iterations": "at most {:,} iterations",
    "sweeps": "{:,} Gibbs sweeps",
    "hot": "from temperature {:g}",
    "cold": "down to {:g}",
    "rounds": "{} rounds",
    "chains": "{} chains",
    "as_written": "one tree an iteration",
}

Seeds = int | Sequence[int]


@dataclass(frozen=True)
class Contender:
    """name: its row in a table. columns: what else tells it from others, such as {"rho": 0.5}."""

    name: str
    solver: str
    seeds: Seeds = 1
    options: Mapping[str, Any] = field(default_factory=dict)
    columns: Mapping[str, Any] = field(default_factory=dict)

    @property
    def budget(self) -> str:
        given = [
            words.format(self.options[option])
            for option, words in _OPTIONS_IN_WORDS.items()
            if self.options.get(option, False) is not False
        ]
        return ", ".join([*given, _ENDINGS.get(self.solver, "until it stops improving")])


def enter(solver: str, name: str = "", *, seeds: Seeds = 1, **options: Any) -> Contender:
    """A method of `sg.solve` with its options. Its row has the method's name, unless it is given another."""
    return Contender(name or solver, solver, seeds, options)


def name_of(method: str) -> str:
    return LOOKS[method].name if method in LOOKS else method


def is_stochastic(method: str) -> bool:
    """On a grid, the others draw no random number that matters."""
    return method not in (*DETERMINISTIC, *CONTROLS)


def sgga_variant(name: str, seeds: Seeds, columns: Mapping[str, Any], **options: Any) -> Contender:
    return Contender(f"sgga {name}", "sgga", seeds, options, columns)


def slowest_sgga(seeds: int, rho: float = 0.99) -> Contender:
    """It takes ten times as long as ρ = 0.9 and no verdict rests on it, so it has at most four seeds."""
    return sgga_variant(f"rho {rho:g}", min(seeds, 4), {"rho": rho}, rho=rho)

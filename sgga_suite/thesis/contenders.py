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

Seeds = int | Sequence[int]


@dataclass(frozen=True)
class Contender:
    """name: its row in a table. columns: what else tells it from others, such as {"rho": 0.5}."""

    name: str
    solver: str
    budget: str
    seeds: Seeds = 1
    options: Mapping[str, Any] = field(default_factory=dict)
    columns: Mapping[str, Any] = field(default_factory=dict)


def name_of(method: str) -> str:
    return LOOKS[method].name if method in LOOKS else method


def is_stochastic(method: str) -> bool:
    """On a grid, the others draw no random number that matters."""
    return method not in (*DETERMINISTIC, *CONTROLS)


def sgga(seeds: Seeds, rho: float, name: str = "sgga") -> Contender:
    return Contender(name, "sgga", f"ρ = {rho:g}, then block ICM until no line improves", seeds, {"rho": rho})


def sgga_variant(name: str, seeds: Seeds, columns: Mapping[str, Any], **options: Any) -> Contender:
    budget = (
        f"{options['iterations']} iterations" if "iterations" in options else "its schedule, then block ICM"
    )
    return Contender(f"sgga {name}", "sgga", budget, seeds, options, columns)


def stga(seeds: Seeds, rho: float, name: str = "stga") -> Contender:
    budget = f"ρ = {rho:g}, one tree an iteration, until under 0.1% of the edges are dropped"
    return Contender(name, "stga", budget, seeds, {"rho": rho, "as_written": True})


def controls() -> list[Contender]:
    """Local moves without the graduation."""
    return [
        Contender("sgga_rho0", "sgga", "one iteration with no cross edge, then block ICM", 1, {"rho": 0}),
        Contender("block_icm", "block_icm", "until no line improves"),
        Contender("icm", "icm", "until no pixel improves"),
    ]


def deterministic(iterations: int) -> list[Contender]:
    """`iterations` limits TRW-S and BP."""
    budget = f"until it stops improving, or {iterations:,} iterations"
    return [
        Contender("trws", "trws", budget, 1, {"iterations": iterations}),
        Contender("bp", "bp", budget, 1, {"iterations": iterations}),
        Contender("expansion", "expansion", "until no label's move improves"),
    ]


def annealing(seeds: Seeds, sweeps: int, name: str = "annealing") -> Contender:
    return Contender(name, "annealing", f"{sweeps:,} Gibbs sweeps, then ICM", seeds, {"sweeps": sweeps})


def mcmc_gd(seeds: Seeds, rounds: int = 50, chains: int = 4) -> Contender:
    budget = f"three static anchors, {rounds} rounds of {chains} chains, then ICM"
    return Contender("mcmc_gd", "mcmc_gd", budget, seeds, {"rounds": rounds, "chains": chains})


def benchmark(
    seeds: int,
    rho: float,
    quick: bool,
    *,
    iterations: int,
    fast: int,
    slow: int,
    slow_name: str = "annealing",
) -> list[Contender]:
    """The field of Tables 5.3 to 5.6. `fast` sweeps of annealing should take about as long as SGGA."""
    if quick:
        seeds, iterations, fast, slow = min(seeds, 2), 30, 20, 100
    return [
        sgga(seeds, rho),
        *deterministic(iterations),
        annealing(seeds, slow, slow_name),
        annealing(seeds, fast, "annealing_fast"),
        stga(seeds, rho),
        *controls(),
    ]

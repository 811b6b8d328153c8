"""The methods as they enter the thesis's tables, each with its budget in words, made from its options."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from sgga_core.driver.results import Result
from sgga_core.lab.style import LOOKS, Look

SEEDS = 10  # the fewest on which a verdict may rest
DETERMINISTIC = ["bp", "trws", "expansion"]
CONTROLS = ["sgga_rho0", "block_icm", "icm"]
# A time limit also counts the scoring, which a run's seconds do not. More would only be thrown away.
OVERTIME = 1.5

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


Results = Mapping[str, Sequence[Result]]  # on one instance: each contender's, one a seed
Timed = Callable[[Results], Contender]  # one that is given SGGA's time, and so has to wait for SGGA's runs


def name_of(method: str) -> str:
    return LOOKS[method].name if method in LOOKS else method


def is_stochastic(method: str) -> bool:
    """On a grid, the others draw no random number that matters."""
    return method not in (*DETERMINISTIC, *CONTROLS)


def sgga(seeds: Seeds, rho: float, name: str = "sgga") -> Contender:
    return Contender(name, "sgga", f"ρ = {rho:g}, then block ICM until no line improves", seeds, {"rho": rho})


def sgga_variant(name: str, seeds: Seeds, columns: Mapping[str, Any], **options: Any) -> Contender:
    limit = options.get("iterations")
    budget = f"{limit} iterations" if limit else "its schedule, then block ICM"
    return Contender(f"sgga {name}", "sgga", budget, seeds, options, columns)


def slowest_sgga(seeds: int, rho: float = 0.99) -> Contender:
    """It takes ten times as long as ρ = 0.9 and no verdict rests on it, so it has at most four seeds."""
    return sgga_variant(f"rho {rho:g}", min(seeds, 4), {"rho": rho}, rho=rho)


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


def sggas_time(results: Results) -> float:
    return fmean(result.seconds for result in results["sgga"])


def fast_annealing(seeds: Seeds, pacer: Contender) -> Timed:
    """A whole cooling that fills SGGA's time, at the pace of the annealing `pacer`.

    The pacer's fastest run counts, so that a busy machine does not cheat annealing of sweeps.
    """

    def sized(results: Results) -> Contender:
        setup = min(run.trace.seconds[1] for run in results[pacer.name])
        pace = (min(run.seconds for run in results[pacer.name]) - setup) / pacer.options["sweeps"]
        return annealing(seeds, max(2, math.ceil((sggas_time(results) - setup) / pace)), "annealing_fast")

    return sized


def time_limited(name: str, solver: str, **options: Any) -> Timed:
    """To be read off at SGGA's time."""

    def limited(results: Results) -> Contender:
        limit = {"time_limit": OVERTIME * sggas_time(results)}
        return Contender(name, solver, f"{OVERTIME:g} times SGGA's time", 1, options | limit)

    return limited


def mcmc_gd(seeds: Seeds, rounds: int = 50, chains: int = 4) -> Contender:
    budget = f"three static anchors, {rounds} rounds of {chains} chains, then ICM"
    return Contender("mcmc_gd", "mcmc_gd", budget, seeds, {"rounds": rounds, "chains": chains})


def benchmark(
    seeds: int, rho: float, quick: bool, *, iterations: int, sweeps: int, slow_name: str = "annealing"
) -> list[Contender | Timed]:
    """The field of Tables 5.3 to 5.6. `iterations` limits TRW-S and BP, and `sweeps` slow annealing."""
    if quick:
        seeds, iterations, sweeps = min(seeds, 2), 30, 100
    slow = annealing(seeds, sweeps, slow_name)
    return [
        sgga(seeds, rho),
        *deterministic(iterations),
        slow,
        fast_annealing(seeds, slow),
        stga(seeds, rho),
        *controls(),
    ]

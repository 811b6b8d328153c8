"""The methods as they enter the tables, each with its budget in words, made from its options."""

from typing import Any

from sgga_core.lab.compare import Contender


def sgga(seeds: int, rho: float = 0.9) -> Contender:
    budget = f"ρ = {rho:g}, then block ICM until no line improves"
    return Contender("sgga", "sgga", budget, {"rho": rho}, seeds, check_lines=True)


def sgga_variant(seeds: int, columns: dict[str, Any], **options: Any) -> Contender:
    """SGGA with other options. `columns` tell its row from the other variants'."""
    budget = (
        f"{options['iterations']} iterations" if "iterations" in options else "its schedule, then block ICM"
    )
    return Contender("sgga", "sgga", budget, options, seeds, columns)


def controls() -> list[Contender]:
    """SGGA's line moves without its graduation. Neither draws random numbers on a grid."""
    return [
        Contender("sgga_rho0", "sgga", "one iteration with no cross edge, then block ICM", {"rho": 0}),
        Contender("block_icm", "block_icm", "until no line improves"),
    ]


def deterministic(iterations: int) -> list[Contender]:
    """BP, TRW-S and α-expansion. `iterations` limits the first two."""
    budget = f"until it stops improving, or {iterations:,} forward and backward passes"
    return [
        Contender("bp", "bp", budget, {"iterations": iterations}),
        Contender("trws", "trws", budget, {"iterations": iterations}),
        Contender("expansion", "expansion", "until no label's move improves"),
    ]


def stga(seeds: int, sweeps: int = 4, rho: float = 0.9) -> Contender:
    """Algorithm 2 has one tree an iteration. Four sweeps visit each node as often as SGGA does."""
    budget = f"ρ = {rho:g}, then descent; sweeps of all nodes in an iteration: {sweeps}"
    return Contender("stga", "stga", budget, {"rho": rho, "sweeps": sweeps}, seeds)


def annealing(seeds: int, sweeps: int, name: str = "annealing") -> Contender:
    return Contender(name, "annealing", f"{sweeps:,} Gibbs sweeps, then ICM", {"sweeps": sweeps}, seeds)


def mcmc_gd(seeds: int, rounds: int = 50, chains: int = 4) -> Contender:
    budget = f"three static anchors, {rounds} rounds of {chains} chains, then ICM"
    return Contender("mcmc_gd", "mcmc_gd", budget, {"rounds": rounds, "chains": chains}, seeds)

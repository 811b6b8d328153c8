"""The thesis's claims, and the rule by which each is judged. The rules do not depend on any result.

A rule reads tables with a row for each instance and method, whose energies are means over seeds. The
same rule reads the thesis's own tables for the report's "thesis" column. The two controls, which the
thesis lacks, are mentioned beside a result but never decide a verdict.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from sgga_core.lab.style import METHOD_NAMES
from sgga_suite.thesis import reported

DETERMINISTIC = ["bp", "trws", "expansion"]
DECONVOLUTION_RIVALS = [*DETERMINISTIC, "stga"]
CONTROLS = ["block_icm", "sgga_rho0"]
TIE = 1e-9  # relative; equal energies can differ by the order of summation
ROUNDING = 1e-8  # relative; the solvers' line steps work in float32


class Finding(NamedTuple):
    holds: bool | None  # None: not comparable
    value: str
    scope: str = ""


@dataclass(frozen=True)
class Claim:
    text: str
    rule: str
    tables: tuple[str, ...]
    judge: Callable[..., Finding]
    stated: str = ""  # what the thesis says, where it has no table for the rule to read
    scope: str = ""

    def thesis(self) -> str:
        return self.stated or self.judge(*map(reported.table, self.tables)).value

    def finding(self, tables: Mapping[str, pd.DataFrame]) -> Finding:
        found = self.judge(*(tables[key] for key in self.tables))
        return found._replace(scope=found.scope or self.scope)


def verdict(finding: Finding, substitute: str = "") -> str:
    """`substitute` says why the inputs cannot judge the thesis, as in "quick run"."""
    if substitute:
        return f"not comparable ({substitute})"
    if finding.holds is None:
        return "not comparable"
    return f"{'reproduced' if finding.holds else 'not reproduced'} {finding.scope}".strip()


def energies(*tables: pd.DataFrame) -> list[pd.Series]:
    """Each instance's energies by method."""
    groups = [group for table in tables for _, group in table.groupby("instance", sort=False)]
    columns = [group.set_index("method").energy.rename(group.instance.iloc[0]) for group in groups]
    return [column for column in columns if column.notna().any()]


def below(a: float, b: float) -> bool:
    return bool(a < b - TIE * abs(b))


def percent_above(a: float, b: float) -> float:
    return float(100 * (a - b) / abs(b))


def _lowest(values: pd.Series) -> tuple[str, float]:
    return METHOD_NAMES[str(values.idxmin())], float(values.min())


def _lowest_on_each(table: pd.DataFrame) -> Finding:
    images = energies(table)
    wins = sum(below(e.sgga, e[DECONVOLUTION_RIVALS].min()) for e in images)
    value = f"lowest on {wins} of {len(images)}"
    if "block_icm" in images[0]:
        control = sum(percent_above(e.block_icm, e.sgga) for e in images) / len(images)
        value += f"; block ICM control {control:+.2f}% on average"
    return Finding(wins == len(images), value)


def _lowest_error(table: pd.DataFrame) -> Finding:
    error = table.groupby("method").error_percent.mean()
    name, rival = _lowest(error[DECONVOLUTION_RIVALS])
    control = f"; block ICM control {error.block_icm:.2f}%" if "block_icm" in error else ""
    return Finding(below(error.sgga, rival), f"SGGA {error.sgga:.2f}%, {name} {rival:.2f}%{control}")


def _lowest_in_noise(table: pd.DataFrame) -> Finding:
    (energy,) = energies(table)
    name, rival = _lowest(energy[DECONVOLUTION_RIVALS])
    value = f"best rival {name}, {percent_above(rival, energy.sgga):+.2f}%"
    if "block_icm" in energy:
        value += f"; block ICM control {percent_above(energy.block_icm, energy.sgga):+.2f}%"
    return Finding(below(energy.sgga, rival), value)


def _comparable_time(table: pd.DataFrame) -> Finding:
    seconds = table.groupby("method").seconds.mean()
    value = f"SGGA {seconds.sgga:.2f} s, α-expansion {seconds.expansion:.2f} s"
    return Finding(bool(seconds.sgga <= 3 * seconds.expansion), value)


def _against_mcmc(table: pd.DataFrame) -> Finding:
    images, seconds = energies(table), table.groupby("method").seconds.mean()
    wins = sum(below(e.sgga, e.mcmc_gd) for e in images)
    return Finding(
        None, f"lower on {wins} of {len(images)}; {seconds.sgga:.2f} s against {seconds.mcmc_gd:.2f} s"
    )


def _lowest_on_venus(table: pd.DataFrame) -> Finding:
    (energy,) = energies(table)
    name, rival = _lowest(energy.drop(["sgga", *CONTROLS], errors="ignore"))
    return Finding(below(energy.sgga, rival), f"SGGA {energy.sgga:,.0f}; best rival {name}, {rival:,.0f}")


def _near_trws(table: pd.DataFrame) -> Finding:
    excess = {str(e.name): percent_above(e.sgga, e.trws) for e in energies(table)}
    value = ", ".join(f"{round(percent, 3) + 0:+.3f}% on {name}" for name, percent in excess.items())
    if "clownfish" in excess:
        return Finding(abs(excess["clownfish"]) <= 1, value)
    return Finding(all(abs(percent) <= 1 for percent in excess.values()), value, "on other instances")


def _equal_on_ring(table: pd.DataFrame) -> Finding:
    (energy,) = energies(table)
    holds = bool((energy[DETERMINISTIC] - energy.sgga).abs().max() <= 0.001)
    value = f"SGGA {energy.sgga:.3f}, " + ", ".join(
        f"{METHOD_NAMES[m]} {energy[m]:.3f}" for m in DETERMINISTIC
    )
    return Finding(holds, value)


def _best_on_penguin(table: pd.DataFrame) -> Finding:
    (energy,) = energies(table)
    ranked = energy.drop(CONTROLS, errors="ignore").sort_values()
    excess = percent_above(energy.sgga, energy.trws)
    holds = set(ranked.index[:2]) == {"sgga", "trws"} and abs(excess) <= 0.5
    leaders = " and ".join(METHOD_NAMES[method] for method in ranked.index[:2])
    return Finding(holds, f"{leaders} are lowest; SGGA is {excess:+.2f}% from TRW-S")


def _on_all_but(what: str, instances: list[pd.Series], exceptions: list[str]) -> Finding:
    value = f"{what} on {len(instances) - len(exceptions)} of {len(instances)}"
    if 0 < len(exceptions) <= 5:
        value += f"; not on {', '.join(exceptions)}"
    return Finding(not exceptions, value)


def _annealing_is_worst(*tables: pd.DataFrame) -> Finding:
    instances = energies(*tables)
    others = ["sgga", *DETERMINISTIC]
    exceptions = [
        str(e.name) for e in instances if not below(e[others].max(), e.filter(like="annealing").min())
    ]
    return _on_all_but("worse than all four", instances, exceptions)


def _trees_are_worse(*tables: pd.DataFrame) -> Finding:
    instances = energies(*tables)
    return _on_all_but("higher", instances, [str(e.name) for e in instances if not below(e.sgga, e.stga)])


def _half_cover(trees: pd.DataFrame) -> Finding:
    cover = trees.groupby("neighbours").cover_percent.mean()
    value = ", ".join(f"{percent:.1f}% with {count} neighbours" for count, percent in cover.items())
    return Finding(bool(cover[4] <= 50), value)


def _high_rho(schedules: pd.DataFrame) -> Finding:
    rows = schedules[schedules.sweeps_fixed.eq(False)].set_index("rho").loc[[0.9, 0.5, 0.0]]
    energy, spread = rows.energy.to_numpy(), (rows.energy_high - rows.energy_low).max()
    value = (
        ", ".join(f"{e:,.0f} at ρ = {rho:g}" for rho, e in rows.energy.items()) + f"; spread {spread:,.0f}"
    )
    if rows.runs.min() < 2:
        return Finding(None, "one seed has no spread")
    return Finding(bool((energy[1:] - energy[:-1] > spread).all()), value)


def _best_rho(schedules: pd.DataFrame) -> Finding:
    images = [group.set_index("rho").energy for _, group in schedules.groupby("instance")]
    excess = max(percent_above(energy[0.9], energy.min()) for energy in images)
    return Finding(excess <= 0.1, f"at most {excess:.3f}% above the best ρ, on {len(images)} images")


def _any_order(orders: pd.DataFrame) -> Finding:
    difference = percent_above(orders.energy.max(), orders.energy.min())
    value = f"{len(orders)} orders differ by {difference:.2f}%"
    if "energy_sd" in orders:
        error = 100 * (orders.energy_sd**2 / orders.runs).mean() ** 0.5 / orders.energy.mean()
        value += f"; each has a standard error of {error:.2f}%"
    return Finding(difference < 0.2, value)


def _local_minimum(*tables: pd.DataFrame) -> Finding:
    rows = pd.concat(tables).query("method == 'sgga'")
    settled = rows.line_gain <= ROUNDING * rows.energy.abs()
    value = f"in every run on {settled.sum()} of {len(rows)} instances"
    return Finding(bool(settled.all()), value)


_OUR_IMAGES = "on our images"
_OUR_INSTANCES = "on our instances"
_BENCHMARKS = ("5.3", "5.4", "5.5", "5.6")
CLAIMS = [
    Claim(
        "SGGA has the lowest energy on every deconvolution",
        "below α-expansion, BP, TRW-S and STGA on each image",
        ("5.1",),
        _lowest_on_each,
        scope=_OUR_IMAGES,
    ),
    Claim(
        "It has the lowest deconvolution error",
        "lowest mean share of wrong pixels among those",
        ("5.1",),
        _lowest_error,
        scope=_OUR_IMAGES,
    ),
    Claim(
        "It has the lowest energy at noise 100",
        "below those four",
        ("5.2",),
        _lowest_in_noise,
        scope=_OUR_IMAGES,
    ),
    Claim(
        "Its time is comparable to the deterministic methods'",
        "mean deconvolution time at most 3 times α-expansion's",
        ("5.1",),
        _comparable_time,
        scope=_OUR_IMAGES,
    ),
    Claim(
        "It is lower and faster than MCMC-GD",
        "never judged: our MCMC-GD is a reconstruction from an outline",
        ("5.1",),
        _against_mcmc,
    ),
    Claim("It has the lowest energy on Venus", "below every rival in Table 5.3", ("5.3",), _lowest_on_venus),
    Claim(
        "It is a little worse than TRW-S on segmentation",
        "within 1% of TRW-S on the clownfish, or without that on each of our instances",
        ("5.4",),
        _near_trws,
    ),
    Claim(
        "It equals the deterministic methods on the ring",
        "within 0.001 of BP, TRW-S and α-expansion",
        ("5.5",),
        _equal_on_ring,
    ),
    Claim(
        "It and TRW-S are best on Penguin",
        "the two lowest, and within 0.5% of each other",
        ("5.6",),
        _best_on_penguin,
    ),
    Claim(
        "Annealing is worse than SGGA and the deterministic methods",
        "the best annealing is above SGGA, BP, TRW-S and α-expansion on every instance of Tables 5.3 to 5.6",
        _BENCHMARKS,
        _annealing_is_worst,
        scope=_OUR_INSTANCES,
    ),
    Claim(
        "Trees (STGA) do worse than scanlines",
        "STGA is above SGGA on every instance; a tie is not worse",
        ("5.1", "5.2", *_BENCHMARKS),
        _trees_are_worse,
        scope=_OUR_INSTANCES,
    ),
    Claim(
        "A tree covers at most half the nodes",
        "mean cover at most 50% on a grid with 4 neighbours",
        ("tree_cover",),
        _half_cover,
        stated="at most 50%",
    ),
    Claim(
        "ρ should be high",
        "on Venus, 0.9 beats 0.5 and 0.5 beats 0, each by more than the largest spread of the three",
        ("rho",),
        _high_rho,
        stated="Figure 5.18",
    ),
    Claim(
        "ρ = 0.9 is best for deconvolution",
        "within 0.1% of the best ρ on each image tried",
        ("deconvolution_rho",),
        _best_rho,
        stated="found by cross-validation",
        scope=_OUR_IMAGES,
    ),
    Claim(
        "The order of the four sweeps does not matter",
        "on Venus, the orders' means differ by under 0.2%",
        ("orders",),
        _any_order,
        stated="no figure given",
    ),
    Claim(
        "SGGA ends in a local minimum",
        f"no row or column lowers the energy by over {ROUNDING:g} of it, by a DP apart from the solver's",
        ("5.1", "5.2", *_BENCHMARKS),
        _local_minimum,
        stated="argued from block ICM's descent",
    ),
]

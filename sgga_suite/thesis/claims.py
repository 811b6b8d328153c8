"""The thesis's claims, each with its rule and readings, and the verdict that the runs give it.

The controls, which the thesis lacks, are reported beside a result but never decide a verdict.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import pandas as pd

from sgga_suite.thesis import equal_time, reported, rules
from sgga_suite.thesis.contenders import SEEDS, is_stochastic
from sgga_suite.thesis.evidence import INCONCLUSIVE, REFUTED, REPRODUCED, Condition, Finding, weigh
from sgga_suite.thesis.rules import Reading, where

DEPENDS, NOT_COMPARABLE = "depends on the reading", "not comparable"


@dataclass(frozen=True)
class Claim:
    """key: its name in the code.
    tables: the experiments whose runs the rule reads.
    readings: the first is also applied to the thesis's own numbers.
    revised: how the rule changed after results had been seen, beyond gaining intervals.
    stated: what the thesis says, where it has no table for the rule to read.
    """

    key: str
    text: str
    rule: str
    tables: tuple[str, ...]
    conditions: Callable[[pd.DataFrame], list[Condition]]
    readings: Mapping[str, Reading] = field(default_factory=lambda: {"": rules.as_run})
    revised: str = ""
    stated: str = ""
    scope: str = ""
    comparable: bool = True

    def thesis(self) -> Finding:
        """The rule on the thesis's own numbers."""
        if self.stated:
            return Finding("", self.stated)
        return weigh(self.conditions(reported.as_runs(self.tables)))

    def findings(self, runs: pd.DataFrame) -> dict[str, Finding]:
        own = runs[runs.table.isin(self.tables)]
        return {
            name: self._timed_finding(own, read) if read in rules.TIMED else self._finding(read(own))
            for name, read in self.readings.items()
        }

    def verdict(self, findings: Mapping[str, Finding], instances: Collection[str]) -> str:
        """Where the readings differ, they follow a colon."""
        if not self.comparable:
            return NOT_COMPARABLE
        readings: dict[str, list[str]] = {}
        for name, found in findings.items():
            readings.setdefault(found.outcome, []).append(name)
        theirs = "clownfish" in instances and self.tables == ("5.4",)
        scope = "" if theirs else self.scope
        if len(readings) == 1:
            return f"{next(iter(readings))} {scope}".strip()
        sides = "; ".join(f"{outcome} with {' or '.join(names)}" for outcome, names in readings.items())
        if REPRODUCED not in readings:
            return f"{REFUTED} {scope}".strip() + f": {sides}"
        return f"{DEPENDS}{f', {scope}' if scope else ''}: {sides}"

    def _timed_finding(self, runs: pd.DataFrame, read: Reading) -> Finding:
        """It stands only if it would on a machine that favours some method."""
        found = self._finding(read(runs))
        if not equal_time.is_recorded(runs):
            return Finding(INCONCLUSIVE, f"these runs went by the clock. {found.value}")
        for change, varied in equal_time.variations(runs):
            outcome = self._finding(read(varied)).outcome
            if found.outcome not in (outcome, INCONCLUSIVE):
                return Finding(INCONCLUSIVE, f"{found.value}. But it is {outcome} if {change}")
        return found

    def _finding(self, runs: pd.DataFrame) -> Finding:
        sgga = runs[runs.method.str.startswith("sgga") & ~runs.method.isin(["sgga_rho0", "sgga_product"])]
        if len(sgga) and (sgga.energy >= sgga.start_energy).all():
            return Finding(REFUTED, "SGGA did not improve on its start")
        found = weigh(self.conditions(runs))
        if not self.comparable:
            return found._replace(outcome=NOT_COMPARABLE)
        random = runs[runs.method.map(is_stochastic).astype(bool) & (runs.method != "mcmc_gd")]
        if (random.groupby(["table", "instance", "method"]).seed.nunique() < SEEDS).any():
            return Finding(INCONCLUSIVE, f"fewer than {SEEDS} seeds. {found.value}")
        return found


_OUR_IMAGES = "on our images"
_SPLITS = {"the difference split": rules.as_run, "the product split": rules.with_product_split}
_TIMES = {"each method's own end": rules.as_run, "equal time": rules.at_equal_time}
_EVERY_TABLE = ("5.1", "5.2", "5.3", "5.4", "5.5", "5.6")
_BOTH_READINGS = "both splits and a second smoothness were added, with damped BP and Algorithm 2 as written"


def _splits_and_smoothness(usual: str) -> dict[str, Reading]:
    queries = {100: usual, 1000: "smoothness == 1000"}
    return {
        f"{split} at smoothness {weight:,}": where(query, read)
        for weight, query in queries.items()
        for split, read in _SPLITS.items()
    }


CLAIMS = [
    Claim(
        "deconvolution",
        "SGGA has the lowest energy on every deconvolution, MCMC-GD aside",
        "α-expansion, BP, TRW-S and STGA are each above it on each image",
        ("5.1", "draws"),
        rules.lowest_deconvolution,
        _splits_and_smoothness("smoothness == 100"),
        _BOTH_READINGS,
        scope=_OUR_IMAGES,
    ),
    Claim(
        "error",
        "It has the lowest deconvolution error, MCMC-GD aside",
        "each of those four has a higher mean share of wrong pixels",
        ("5.1", "draws"),
        rules.lowest_error,
        _splits_and_smoothness("table == '5.1'"),
        _BOTH_READINGS,
        scope=_OUR_IMAGES,
    ),
    Claim(
        "heavy_noise",
        "It has the lowest energy at noise 100, MCMC-GD aside",
        "each of those four is above it",
        ("5.2",),
        rules.lowest_deconvolution,
        _SPLITS,
        "the product split was added, since it was seen to reverse the verdict",
        scope=_OUR_IMAGES,
    ),
    Claim(
        "time",
        "Its time is comparable to the deterministic methods'",
        f"its mean deconvolution time is under {rules.COMPARABLE} times that of the slowest of the three",
        ("5.1",),
        rules.comparable_time,
        _SPLITS,
        "it was set against α-expansion alone, which stops early because it barely moves, and failed",
        scope=_OUR_IMAGES,
    ),
    Claim(
        "mcmc_gd",
        "It is lower and faster than MCMC-GD",
        "never judged: our MCMC-GD is a reconstruction from an outline, and runs once on each noisy image",
        ("5.1", "5.2"),
        rules.below_mcmc_gd,
        _SPLITS,
        comparable=False,
    ),
    Claim(
        "venus",
        "It has the lowest energy on Venus",
        "every rival in Table 5.3 is above it",
        ("5.3",),
        rules.lowest_of_all,
        _TIMES,
        "equal time was added",
    ),
    Claim(
        "segmentation",
        "It is a little worse than TRW-S on segmentation",
        f"it is above TRW-S by less than {rules.A_LITTLE:g}% of the way, on the clownfish or else on each "
        "of ours",
        ("5.4",),
        rules.a_little_above_trws,
        revised="the margin was 1% of the energy, which the snail's start passes",
        scope="on other instances",
    ),
    Claim(
        "ring",
        "It equals the deterministic methods on the ring",
        f"it is within {rules.EQUAL:g}% of the way of BP, TRW-S and α-expansion",
        ("5.5",),
        rules.equal_to_the_deterministic,
        revised="the margin was an energy of 0.001",
    ),
    Claim(
        "penguin",
        "It and TRW-S are best on Penguin",
        "every other rival in Table 5.6 is above both",
        ("5.6",),
        rules.best_with_trws,
        _TIMES,
        "equal time was added, and a margin of 0.5% between the two was dropped",
    ),
    Claim(
        "annealing",
        "Annealing is worse than SGGA and the deterministic methods",
        "it is above SGGA, BP, TRW-S and α-expansion on every instance of Tables 5.4 to 5.6; these run "
        "to their own ends",
        ("5.4", "5.5", "5.6"),
        rules.annealing_is_worst,
        {"slow annealing": rules.as_run, "annealing in about SGGA's time": rules.with_fast_annealing},
        "Venus was left out, where the thesis's own numbers fail the rule; the short budget was added",
        scope="on our instances",
    ),
    Claim(
        "trees",
        "Trees (STGA) do worse than scanlines",
        "Algorithm 2 as written is above SGGA on every instance; a tie is not worse",
        _EVERY_TABLE,
        rules.trees_are_worse,
        {"the difference split": rules.as_run, "the product split": rules.both_with_product_split},
        "it was judged on an STGA that visits every node four times an iteration, and failed on coffee by "
        "chance",
        scope="on our instances",
    ),
    Claim(
        "cover",
        "A tree covers at most half the nodes",
        "the mean cover is below 50%",
        ("tree_cover",),
        rules.half_cover,
        {
            "4 neighbours": where("neighbours == 4"),
            "deconvolution's 24 neighbours": where("neighbours == 24"),
        },
        "only 4 neighbours counted, though the thesis does not say on which graph it measured",
        stated="at most 50%",
    ),
    Claim(
        "high_rho",
        "ρ should be high",
        "on Venus, ρ = 0 is above 0.5, and 0.5 is above 0.9",
        ("rho",),
        rules.high_rho,
        {"": where("rho <= 0.9")},  # the slowest ρ has fewer seeds
        "each step had to exceed the range of three seeds",
        stated="Figure 5.18",
    ),
    Claim(
        "best_rho",
        "ρ = 0.9 is best for deconvolution",
        "every other ρ tried is above it, on each image tried",
        ("deconvolution_rho",),
        rules.best_rho,
        {split: where(f"split == '{split.split()[1]}'") for split in _SPLITS},
        "it had only to be within 0.1% of the best, as 0.5 is too",
        stated="found by cross-validation",
        scope=_OUR_IMAGES,
    ),
    Claim(
        "order",
        "The order of the four sweeps does not matter",
        f"on Venus, each other order is within {rules.EQUAL:g}% of the way of the thesis's",
        ("orders",),
        rules.any_order,
        revised="the margin, about 0.2% of the energy, applied to the means and not to their intervals",
        stated="no figure given",
    ),
    Claim(
        "local_minimum",
        "SGGA ends in a local minimum",
        f"no row or column lowers the energy by over {rules.ROUNDING:g} of it, by a DP apart from the "
        "solver's",
        _EVERY_TABLE,
        rules.local_minimum,
        stated="argued from block ICM's descent",
    ),
]

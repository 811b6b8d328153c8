"""What each claim asks of the runs, as conditions on differences, and the readings of what is left open."""

from collections.abc import Callable, Iterable

import pandas as pd

from sgga_suite.thesis.contenders import CONTROLS, DETERMINISTIC, name_of
from sgga_suite.thesis.evidence import Condition, Difference, difference, estimate, percent_above

DECONVOLUTION_RIVALS = [*DETERMINISTIC, "stga"]
# Margins, in percent of the way from the start to the best known energy.
A_LITTLE = 2.0
EQUAL = 0.01
COMPARABLE = 3  # times as long
ROUNDING = 1e-8  # relative; the solvers' line steps work in float32
THESIS_ORDER = "down, right, up, left"

Reading = Callable[[pd.DataFrame], pd.DataFrame]


def _instances(runs: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """The same image in two tables is two instances: each has its own noise draws."""
    groups = runs.dropna(subset="energy").groupby(["table", "instance"], sort=False)
    return [(instance.replace("_", " "), rows) for (_, instance), rows in groups]


def _above(runs: pd.DataFrame, higher: Iterable[str], lower: Iterable[str]) -> list[Condition]:
    return [
        Condition(f"{name_of(a)} above {name_of(b)} on {instance}", percent_above(rows, a, b))
        for instance, rows in _instances(runs)
        for a in higher
        for b in lower
    ]


def _within(what: str, runs: pd.DataFrame, a: str, b: str, low: float, high: float) -> Condition:
    """The limits are shares of the way. The thesis gives no start, so its highest energy stands for it."""
    start = runs.start_energy.iloc[0] if "start_energy" in runs else runs.energy.max()
    found = difference(runs, a, b).percent_of(start - runs.energy.min())
    return Condition(what, found, "% of the way", low, high)


def _rivals(runs: pd.DataFrame, *but: str) -> list[str]:
    return [method for method in runs.method.unique() if method not in ("sgga", *CONTROLS, *but)]


def lowest_deconvolution(runs: pd.DataFrame) -> list[Condition]:
    return _above(runs, DECONVOLUTION_RIVALS, ["sgga"])


def lowest_error(runs: pd.DataFrame) -> list[Condition]:
    return [
        Condition(
            f"{name_of(rival)}'s wrong pixels above SGGA's",
            difference(runs, rival, "sgga", "error_percent"),
            " points",
        )
        for rival in DECONVOLUTION_RIVALS
    ]


def comparable_time(runs: pd.DataFrame) -> list[Condition]:
    seconds = runs.groupby("method").seconds.mean()
    slowest = seconds[DETERMINISTIC].idxmax()
    what = (
        f"SGGA takes {seconds.sgga:.2f} s, which is {seconds.sgga / seconds[slowest]:.2f} times "
        f"{name_of(slowest)}'s {seconds[slowest]:.2f} s"
    )
    spare = difference(runs, "sgga", slowest, "seconds", COMPARABLE)
    return [Condition(what, spare._replace(mean=-spare.mean), "")]


def below_mcmc_gd(runs: pd.DataFrame) -> list[Condition]:
    slower = percent_above(runs[runs.table == "5.1"], "mcmc_gd", "sgga", "seconds")
    return [*_above(runs, ["mcmc_gd"], ["sgga"]), Condition("MCMC-GD's time above SGGA's", slower)]


def lowest_of_all(runs: pd.DataFrame) -> list[Condition]:
    return _above(runs, _rivals(runs), ["sgga"])


def a_little_above_trws(runs: pd.DataFrame) -> list[Condition]:
    theirs = runs[runs.instance == "clownfish"]
    return [
        _within(f"SGGA above TRW-S on {name}", rows, "sgga", "trws", 0, A_LITTLE)
        for name, rows in _instances(theirs if len(theirs) else runs)
    ]


def equal_to_the_deterministic(runs: pd.DataFrame) -> list[Condition]:
    return [_within(f"SGGA above {name_of(m)}", runs, "sgga", m, -EQUAL, EQUAL) for m in DETERMINISTIC]


def best_with_trws(runs: pd.DataFrame) -> list[Condition]:
    return _above(runs, _rivals(runs, "trws"), ["sgga", "trws"])


def annealing_is_worst(runs: pd.DataFrame) -> list[Condition]:
    return _above(runs, ["annealing"], ["sgga", *DETERMINISTIC])


def trees_are_worse(runs: pd.DataFrame) -> list[Condition]:
    return _above(runs, ["stga"], ["sgga"])


def half_cover(trees: pd.DataFrame) -> list[Condition]:
    cover = estimate([trees.cover_percent.to_numpy() - 50])
    what = f"a tree covers {trees.cover_percent.mean():.2f} ± {cover.reach():.2f}% of the nodes"
    return [Condition(what, cover, "", low=-100, high=0)]


def _by_rho(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.assign(method=runs.rho.map("ρ = {:g}".format))


def high_rho(runs: pd.DataFrame) -> list[Condition]:
    return [*_above(_by_rho(runs), ["ρ = 0"], ["ρ = 0.5"]), *_above(_by_rho(runs), ["ρ = 0.5"], ["ρ = 0.9"])]


def best_rho(runs: pd.DataFrame) -> list[Condition]:
    return _above(_by_rho(runs), _rivals(_by_rho(runs), "ρ = 0.9"), ["ρ = 0.9"])


def any_order(runs: pd.DataFrame) -> list[Condition]:
    runs = runs.assign(method=runs.order)
    others = _rivals(runs, THESIS_ORDER)
    return [_within(f"{m} above the thesis's order", runs, m, THESIS_ORDER, -EQUAL, EQUAL) for m in others]


def local_minimum(runs: pd.DataFrame) -> list[Condition]:
    checked = runs[runs.method == "sgga"].dropna(subset="line_gain")
    unsettled = int((checked.line_gain > ROUNDING * checked.energy.abs()).sum())
    count = len(_instances(checked))
    what = f"a line could still gain in {unsettled} of {len(checked)} runs checked, on {count} instances"
    return [Condition(what, Difference(unsettled), "", low=-1, high=1)]


def as_run(runs: pd.DataFrame) -> pd.DataFrame:
    return runs


def at_equal_time(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.assign(energy=runs.energy_equal_time).dropna(subset="energy")


def with_fast_annealing(runs: pd.DataFrame) -> pd.DataFrame:
    energies = runs.energy_equal_time.where(runs.method == "annealing_fast", runs.energy)
    return _replacing(runs.assign(energy=energies), "annealing", "annealing_fast")


TIMED = (at_equal_time, with_fast_annealing)  # the readings that rest on a budget for equal time


def with_product_split(runs: pd.DataFrame) -> pd.DataFrame:
    """STGA keeps the difference split, with which it ends lower, where it ran with no other."""
    return _replacing(_replacing(runs, "sgga", "sgga_product"), "stga", "stga_product")


def both_with_product_split(runs: pd.DataFrame) -> pd.DataFrame:
    """Leaves out the deconvolutions on which STGA ran with the difference split alone."""
    return with_product_split(runs[~runs.table.isin(["5.1", "draws"])])


def where(query: str, then: Reading = as_run) -> Reading:
    return lambda runs: then(runs.query(query))


def _replacing(runs: pd.DataFrame, method: str, by: str) -> pd.DataFrame:
    replaced = (runs.method == method) & runs.table.isin(runs.table[runs.method == by])
    return runs[~replaced].replace({"method": {by: method}})

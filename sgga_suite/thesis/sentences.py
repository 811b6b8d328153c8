"""The sentences of the report's first page that rest on results. Each checks what it says.

A check leaves room for chance and for another processor's rounding. None reads the clock.
"""

from collections.abc import Callable, Mapping

import pandas as pd

from sgga_suite.thesis import equal_time, explanations, reported, rules
from sgga_suite.thesis.catalogue import notebook_with
from sgga_suite.thesis.contenders import DETERMINISTIC
from sgga_suite.thesis.evidence import difference, percent_above
from sgga_suite.thesis.summaries import called, listed, relative, with_descent


class NotRunError(Exception):
    """The folder lacks a full run of this notebook, by this release."""


class UntrueError(Exception):
    """What a sentence says, and the results contradict."""


class Results:
    """runs: of each notebook that ran in full, on the real instances. guesses: as `explanations.read`."""

    def __init__(self, runs: Mapping[str, pd.DataFrame], guesses: Mapping[str, pd.DataFrame]) -> None:
        self._runs = runs
        self._guesses = guesses

    def misses(self, name: str) -> pd.Series:
        """For each setting in a table of explanations, its distance in percent from the thesis's energy."""
        if name not in self._guesses:
            raise NotRunError(explanations.NOTEBOOK)
        return self._guesses[name].set_index("setting").off_percent.abs()

    def table(self, key: str, *columns: str) -> pd.DataFrame:
        """The runs behind a table. Earlier releases did not record all `columns`."""
        notebook = notebook_with(key)
        runs = self._runs.get(notebook)
        if runs is None or not set(columns) <= set(runs) or not (runs.table == key).any():
            raise NotRunError(notebook)
        return runs[runs.table == key]


SENTENCES: dict[str, Callable[[Results], str]] = {}  # by a claim's key, or by a place in pages/README.md


def sentence(function: Callable[[Results], str]) -> Callable[[Results], str]:
    SENTENCES[function.__name__] = function
    return function


def require(holds: bool, statement: str) -> None:
    if not holds:
        raise UntrueError(statement)


def _above(runs: pd.DataFrame, method: str, other: str = "sgga") -> float:
    """In percent."""
    return percent_above(runs, method, other).mean


def _gap(runs: pd.DataFrame, energy: float) -> float:
    """In percent of the optimum or bound."""
    return 100 * (energy / runs.known_bound.max() - 1)


def _mean(runs: pd.DataFrame, method: str, column: str = "energy") -> float:
    return runs[column][runs.method == method].mean()


def _count_below(runs: pd.DataFrame, method: str, *others: str) -> int:
    """The instances on which a method ends below all the others, each by its 95% interval."""
    return sum(
        all(difference(rows, method, other).sign < 0 for other in others)
        for _, rows in runs.groupby("instance")
    )


def _thesis(table: str, method: str) -> float:
    return _mean(reported.as_runs([table]), method)


@sentence
def main_finding(results: Results) -> str:
    stereo = _above(results.table("5.3"), "block_icm")
    blurred = _above(results.table("5.1"), "block_icm")
    printed = _above(results.table("5.1"), "sgga_product", "block_icm")
    require(stereo > 10, "the graduation gains a great deal on stereo")
    require(0 < blurred < 0.5, "the graduation gains little on deconvolution")
    require(printed > 0, "the graduation loses on deconvolution under the product split")
    return (
        "**The graduation gains a great deal on stereo, and little on deconvolution, the thesis's "
        f"showcase.** The same line moves without it end {stereo:.0f}% higher on the stereo pair Venus, and "
        f"{blurred:.2f}% higher on our deconvolutions. Even that gain needs our own way of writing the "
        f"energy: with the thesis's, SGGA ends {printed:.1f}% above the plain line moves."
    )


@sentence
def rivals(results: Results) -> str:
    runs = results.table("5.3", "known_bound")
    sgga = _gap(runs, _mean(runs, "sgga"))
    trws = _gap(runs, _mean(runs, "trws"))
    require(trws < sgga, "TRW-S beats SGGA on Venus")
    return (
        f"**On Venus it does not beat message passing.** SGGA ends {sgga:.1f}% above the proved optimum, "
        f"and TRW-S {trws:.2f}%. The thesis's TRW-S is {_gap(runs, _thesis('5.3', 'trws')):.0f}% above it, "
        "and we infer that it minimised the wrong model."
    )


@sentence
def deconvolution(results: Results) -> str:
    runs = results.table("5.1")
    wins = _count_below(runs, "sgga", *rules.DECONVOLUTION_RIVALS)
    smooth = results.table("draws").query("smoothness == 1000")
    require(abs(_above(smooth, "bp")) < 0.3, "BP draws level with SGGA at ten times the smoothness")
    return (
        f"It is below α-expansion, BP, TRW-S and STGA on {wins} of {runs.instance.nunique()} images, but at "
        f"ten times the smoothness BP draws level ({percent_above(smooth, 'bp', 'sgga').text()})."
    )


@sentence
def weak_rivals(results: Results) -> str:
    runs = results.table("5.1", "energy_after_descent")
    trws = runs[runs.method == "trws"]
    stuck = _above(runs, "expansion")
    freed = _above(with_descent(runs, "expansion"), "expansion")
    require((trws.energy > trws.start_energy).mean() > 0.5, "TRW-S ends above its start on deconvolution")
    require(freed < stuck / 4, "α-expansion stops on deconvolution where single pixels still gain")
    return (
        "The lead on deconvolution says less than it seems to, since BP is the only deterministic rival that "
        f"works there. TRW-S ends above the start. α-expansion stops {stuck:.0f}% above SGGA, where changes "
        f"of single pixels bring it down to {freed:.1f}%. Plain block ICM, too, is below all three on "
        f"{_count_below(runs, 'block_icm', *DETERMINISTIC)} of {runs.instance.nunique()} images."
    )


@sentence
def error(results: Results) -> str:
    wrong = results.table("5.1").groupby("method").error_percent.mean()
    require(wrong.bp < wrong.sgga, "BP gets fewer pixels wrong than SGGA")
    return (
        f"A lower energy need not be a better picture: SGGA gets {wrong.sgga:.1f}% of the pixels wrong, and "
        f"BP only {wrong.bp:.1f}%."
    )


@sentence
def heavy_noise(results: Results) -> str:
    runs = results.table("5.2")
    printed = _above(runs, "sgga_product", "bp")
    require(printed > 0, "SGGA loses to BP at noise 100 under the product split")
    return (
        f"With our split BP {relative(runs, 'bp', 'sgga')} it, but with the printed one SGGA ends "
        f"{printed:.1f}% above BP."
    )


@sentence
def time(results: Results) -> str:
    seconds = results.table("5.1").groupby("method").seconds.mean()
    times = listed(f"{called(method)} {seconds[method]:.2f} s" for method in DETERMINISTIC)
    return f"SGGA takes {seconds.sgga:.2f} s an image, against {times}."


@sentence
def mcmc_gd(results: Results) -> str:
    runs = pd.concat([results.table("5.1"), results.table("5.2")])
    printed = _count_below(runs, "mcmc_gd", "sgga_product")
    ours = _count_below(runs, "mcmc_gd", "sgga")
    return (
        f"Our MCMC-GD is only a reconstruction; it ends below SGGA on {printed} of {runs.instance.nunique()} "
        f"images with the printed split, and on {ours or 'none'} with ours."
    )


@sentence
def venus(results: Results) -> str:
    runs = results.table("5.3")
    timed = rules.at_equal_time(runs)
    require(max(_above(runs, "trws"), _above(timed, "trws")) < 0, "TRW-S ends below SGGA on Venus")
    return (
        f"TRW-S ends {-_above(runs, 'trws'):.1f}% below it, and is already {-_above(timed, 'trws'):.1f}% "
        "below in SGGA's time."
    )


@sentence
def segmentation(results: Results) -> str:
    instances = results.table("5.4").groupby("instance", sort=False)
    gaps = listed(f"{_above(runs, 'sgga', 'trws'):+.2g}% on {name}" for name, runs in instances)
    return f"Against TRW-S its energy is {gaps}."


@sentence
def ring(results: Results) -> str:
    runs = results.table("5.5")
    ends = runs.energy[runs.method.isin(["sgga", "block_icm", *DETERMINISTIC])]
    require(ends.max() < 1.0001 * runs.lower_bound.max(), "five methods reach the ring's optimum")
    return f"All four reach the optimum, {ends.min():.3f}, and so does plain block ICM."


@sentence
def penguin(results: Results) -> str:
    runs = results.table("5.6")
    lower = {method: -_above(runs, method) for method in ("trws", "annealing", "bp")}
    require(lower["trws"] > lower["annealing"] > 0, "TRW-S and then annealing are below SGGA on Penguin")
    return (
        f"TRW-S ends {lower['trws']:.1f}% below SGGA, but slow annealing too is {lower['annealing']:.1f}% "
        f"below it, and BP {relative(runs, 'bp', 'sgga')} it."
    )


@sentence
def annealing(results: Results) -> str:
    runs = pd.concat([results.table(key) for key in ("5.4", "5.5", "5.6")])
    wins = _count_below(runs, "annealing", "sgga")
    require(wins > 0, "slow annealing beats SGGA somewhere")
    return f"Given thousands of sweeps, it ends below SGGA on {wins} of {runs.instance.nunique()} instances."


@sentence
def trees(results: Results) -> str:
    runs = results.table("5.1", "energy_after_descent")
    before = _above(runs, "stga")
    after = _above(with_descent(runs, "stga"), "stga")
    require(after < before / 2, "trees do worse on deconvolution mostly for lack of a closing descent")
    return (
        f"On deconvolution STGA is {before:.1f}% above SGGA, but mostly for lack of SGGA's closing descent, "
        f"which leaves {after:.2f}%."
    )


@sentence
def cover(results: Results) -> str:
    covered = results.table("tree_cover").groupby("neighbours").cover_percent.mean()
    return (
        f"A tree covers {covered[4]:.0f}% of a grid with 4 neighbours, and {covered[24]:.0f}% with "
        "deconvolution's 24."
    )


@sentence
def high_rho(results: Results) -> str:
    runs = results.table("rho")
    none, half = (_above(runs, f"sgga rho {rho}", "sgga rho 0.9") for rho in (0, 0.5))
    require(none > half > 0, "the energy on Venus falls as ρ rises")
    return f"On Venus, ρ = 0 ends {none:.1f}% above ρ = 0.9, and ρ = 0.5 ends {half:.1f}% above it."


@sentence
def best_rho(results: Results) -> str:
    cases = results.table("deconvolution_rho").groupby(["instance", "split"])
    wins = sum(difference(runs, "sgga rho 0.99", "sgga rho 0.9").sign < 0 for _, runs in cases)
    require(wins > 0, "ρ = 0.99 beats 0.9 on some deconvolution")
    return f"The slower ρ = 0.99 ends lower in {wins} of {len(cases)} cases."


@sentence
def order(results: Results) -> str:
    runs = results.table("orders")
    means = runs.groupby("method").energy.mean()
    reach = max(percent_above(runs, method, means.index[0]).reach() for method in means.index[1:])
    return (
        f"The six orders' means span only {100 * (means.max() / means.min() - 1):.2f}% on Venus, but with "
        f"{runs.seed.nunique()} seeds a difference is uncertain by up to {reach:.2f}%."
    )


@sentence
def local_minimum(results: Results) -> str:
    runs = pd.concat([results.table(f"5.{number}") for number in range(1, 7)])
    (found,) = rules.local_minimum(runs)
    return f"After our closing descent, {found.what}."


@sentence
def why_venus(results: Results) -> str:
    runs = results.table("5.3")
    sgga, trws, bp = (100 * (_thesis("5.3", m) / _mean(runs, m) - 1) for m in ("sgga", "trws", "bp"))
    require(abs(sgga) < 2, "the thesis's SGGA on Venus agrees with ours")
    require(min(trws, bp) > 20, "the thesis's TRW-S and BP on Venus are far above ours")
    other_costs = results.misses("why_venus_other_costs")
    potts = other_costs.pop("Potts, weight 50")
    require(potts < 2 and other_costs.min() > 10, "only a Potts model gives the thesis's TRW-S on Venus")
    longer, *with_bp = results.misses("why_venus_potts")
    return (
        f"The thesis's SGGA is within {abs(sgga):.1f}% of ours, but its TRW-S is {trws:.0f}% higher and its "
        f"BP {bp:.0f}%. We gave our rivals a Potts model, which charges all unequal neighbours alike, and "
        f"scored their labelings with the true energy. TRW-S then ends {potts:.1f}% from the thesis's "
        f"figure, and {longer:.1f}% in a longer run. BP ends {min(with_bp):.0f}% or {max(with_bp):.0f}% from "
        "its own, depending on the schedule. With every other cost that we tried, TRW-S misses by "
        f"{other_costs.min():.0f}% or more. So SGGA may have beaten rivals that were given another problem."
    )


@sentence
def why_ring(results: Results) -> str:
    miss = results.misses("why_ring_trees")["One tree, from all zeros"]
    require(miss < 3, "a single tree gives the thesis's STGA on the ring")
    return (
        f"The thesis's STGA ends at {_thesis('5.5', 'stga') / _thesis('5.5', 'trws'):.0f} times the optimum. "
        f"A single tree, started from all zeros, comes within {miss:.1f}% of that figure, so its run may "
        "have left many pixels unvisited."
    )


@sentence
def why_penguin(results: Results) -> str:
    excess = 100 * (reported.as_runs(["5.6"]).energy.min() / results.table("5.6").energy.min() - 1)
    require(excess > 4, "the thesis's energies on Penguin are all well above our lowest")
    return f"On Penguin even the thesis's lowest energy is {excess:.0f}% above ours, so its model may differ."


@sentence
def when_to_use(results: Results) -> str:
    cases = list(results.table("coupling", *equal_time.FACTORS).groupby(["family", "coupling"], sort=False))
    helps = sum(equal_time.lead(runs, ["block_icm"]).sign > 0 for _, runs in cases)
    require(helps > len(cases) / 2, "the graduation usually beats block ICM")
    wins: dict[str, list[str]] = {}
    stereo_losses = []
    for (family, coupling), runs in cases:
        signs = [equal_time.lead(runs, [rival]).sign for rival in runs.method.unique() if rival != "sgga"]
        if min(signs) > 0:
            wins.setdefault(family.lower(), []).append(f"{coupling:g}")
        if family in ("Tsukuba", "Motorcycle"):
            stereo_losses.append(min(signs) < 0)
    require(sum(stereo_losses) >= len(stereo_losses) / 2, "a rival usually beats SGGA on stereo")
    places = "; ".join(f"{family} at coupling {listed(some)}" for family, some in wins.items())
    return (
        "We raced it at equal time on two stereo pairs, a deconvolution, a spin glass and a dense graph, "
        "each at four strengths of the *coupling* between neighbours. A lead counts only if it holds with "
        "two thirds of the rival's time and with 1.5 times it.\n\n"
        f"- **In place of block ICM, if you can spare the time.** It ends lower in {helps} of {len(cases)} "
        "cases.\n"
        f"- **Seldom for stereo.** A rival ends lower in {sum(stereo_losses)} of {len(stereo_losses)} "
        "cases.\n"
        f"- **It is the lowest of all methods in {sum(map(len, wins.values()))} of {len(cases)} cases**"
        f"{f': {places}' if places else ''}."
    )

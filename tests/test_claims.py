"""Each rule on the thesis's own numbers, on the start, and on samples of one distribution."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sgga_suite.thesis import claims, evidence, reported, rules
from sgga_suite.thesis.contenders import is_stochastic
from sgga_suite.thesis.equal_time import FACTORS

START = 1000.0
METHODS = ["sgga", "sgga_product", "bp", "trws", "expansion", "stga", "stga_product", "mcmc_gd"]
METHODS += ["annealing", "annealing_fast", "block_icm"]
JUDGED = [claim for claim in claims.CLAIMS if claim.comparable]


def claim(words):
    (found,) = [claim for claim in claims.CLAIMS if words in claim.text]
    return found


def named(claim):
    return claim.text


def entries(table):
    """The rows that the notebooks write for a table, before their numbers."""
    if table in ("rho", "deconvolution_rho"):
        splits = ("difference", "product")
        return [{"method": f"sgga rho {r}", "rho": r, "split": s} for r in (0, 0.5, 0.9) for s in splits]
    if table == "orders":
        return [{"method": f"sgga {order}", "order": order} for order in (rules.THESIS_ORDER, "another")]
    if table == "tree_cover":
        return [{"method": "tree", "neighbours": count} for count in (4, 24)]
    settings = {"draws": [{"smoothness": 100}, {"smoothness": 1000}]}.get(table, [{"smoothness": 100}])
    methods = [m for m in METHODS if table in ("5.1", "5.2", "draws") or not m.endswith("_product")]
    return [{"method": method} | setting for method in methods for setting in settings]


def runs_for(claim, value, seeds=10):
    """Runs in which `value(entry)` is the energy, the error, the time and the cover."""
    rows = [
        {"table": table, "instance": f"a{entry.get('smoothness', '')}", "seed": seed, "x": value(entry)}
        | entry
        for table in claim.tables
        for entry in entries(table)
        for seed in range(seeds)
    ]
    runs = pd.DataFrame(rows).assign(start_energy=START, line_gain=0.0)
    columns = ("energy", *FACTORS, "error_percent", "seconds")
    return runs.assign(**dict.fromkeys(columns, runs.x), cover_percent=runs.x / 2)


def as_claimed(claim, seeds=10, **changes):
    """Runs that agree with the claim, but for the methods in `changes`."""
    values = {"sgga": 100, "sgga_product": 100, "annealing": 120, "annealing_fast": 120, "tree": 90}
    values |= {"sgga rho 0": 120, "sgga rho 0.9": 100, "block_icm": 90}
    if "TRW-S" in claim.text:
        values["trws"] = 99
    if "the ring" in claim.text:
        values |= dict.fromkeys(("bp", "trws", "expansion"), 100)
    return runs_for(claim, lambda entry: float((values | changes).get(entry["method"], 110)), seeds)


def verdict(claim, runs):
    return claim.verdict(claim.findings(runs), set(runs.instance))


def outcomes(claim, runs):
    return {found.outcome for found in claim.findings(runs).values()}


@pytest.mark.parametrize("claim", [c for c in claims.CLAIMS if not c.stated], ids=named)
def test_a_rule_passes_on_the_thesis_own_numbers(claim):
    assert claim.thesis().outcome == "reproduced"


@pytest.mark.parametrize("claim", JUDGED, ids=named)
def test_a_rule_passes_on_runs_that_agree_with_its_claim(claim):
    assert verdict(claim, as_claimed(claim)) == f"reproduced {claim.scope}".strip()


@pytest.mark.parametrize("claim", [c for c in JUDGED if "covers" not in c.text], ids=named)
def test_a_rule_fails_on_the_start(claim):
    runs = as_claimed(claim)
    runs.loc[runs.method.str.startswith("sgga"), ["energy", *FACTORS]] = START
    assert verdict(claim, runs).startswith("not reproduced")


@pytest.mark.parametrize("claim", [c for c in JUDGED if "local minimum" not in c.text], ids=named)
def test_a_rule_is_inconclusive_on_samples_of_one_distribution(claim):
    rng = np.random.default_rng(1)  # one seed in 20 must fail, for each reading
    runs = runs_for(claim, lambda entry: rng.normal(100, 5))
    if "time is" in claim.text:  # its boundary is not at equal times
        runs.loc[runs.method.str.startswith("sgga"), "seconds"] *= rules.COMPARABLE
    assert outcomes(claim, runs) == {"inconclusive"}


def test_chance_seldom_refutes_a_claim_of_many_comparisons():
    rng = np.random.default_rng(0)

    def chance():
        return evidence.Condition("", evidence.Difference(rng.standard_t(9), 1, 9))

    found = [evidence.weigh([chance() for _ in range(20)]).outcome for _ in range(100)]
    assert found.count("inconclusive") >= 93 and "reproduced" not in found


def test_intervals_are_welchs_over_seeds_and_paired_over_noise_draws():
    rng = np.random.default_rng(0)
    a, b = rng.normal(0, 1, 10), rng.normal(0, 3, 10)
    runs = pd.DataFrame({"instance": "x", "method": ["a"] * 10 + ["b"] * 10, "energy": np.r_[a, b]})
    for frame, test in (
        (runs, stats.ttest_ind(a, b, equal_var=False)),
        (runs.assign(draw=[*range(10)] * 2), stats.ttest_rel(a, b)),
    ):
        found = evidence.difference(frame, "a", "b")
        assert (found.mean - found.reach(), found.mean + found.reach()) == pytest.approx(
            test.confidence_interval()
        )


@pytest.mark.parametrize("rival", rules.DECONVOLUTION_RIVALS)
@pytest.mark.parametrize("words", ["every deconvolution", "deconvolution error", "noise 100", "Venus"])
def test_any_one_rival_refutes_a_lowest_value_and_a_tie_is_called_a_tie(words, rival):
    runs = as_claimed(claim(words), **{rival: 100 + 1e-11, f"{rival}_product": 100})
    assert outcomes(claim(words), runs) == {"not reproduced"}
    assert all("a tie" in found.value for found in claim(words).findings(runs).values())


def test_readings_that_disagree_are_named():
    assert verdict(claim("noise 100"), as_claimed(claim("noise 100"), sgga_product=115)) == (
        "depends on the reading, on our images: reproduced with the difference split; "
        "not reproduced with the product split"
    )


def test_a_claim_that_no_reading_reproduces_does_not_depend_on_the_reading():
    runs = as_claimed(claim("noise 100"), sgga_product=115)
    runs.loc[runs.method == "bp", "energy"] = [90, 110] * 5
    assert verdict(claim("noise 100"), runs).startswith("not reproduced on our images: inconclusive with")


@pytest.mark.parametrize(
    "at_equal_time, column, changed",
    [(110, "energy_more_time", 99.5), (99.5, "energy_less_time", 110)],
)
def test_an_outcome_at_equal_time_must_survive_another_budget(at_equal_time, column, changed):
    runs = as_claimed(claim("Penguin"), bp=at_equal_time)
    assert claim("Penguin").findings(runs)["equal time"].outcome != "inconclusive"
    runs.loc[runs.method == "bp", column] = changed
    assert claim("Penguin").findings(runs)["equal time"].outcome == "inconclusive"


def test_few_seeds_decide_nothing():
    assert is_stochastic("sgga") and outcomes(claim("Venus"), as_claimed(claim("Venus"), 9)) == {
        "inconclusive"
    }


def test_mcmc_gd_is_never_judged():
    assert verdict(claim("than MCMC-GD"), as_claimed(claim("than MCMC-GD"))) == "not comparable"


def test_closeness_is_a_share_of_the_way_from_the_start():
    segmentation = claim("segmentation")
    runs = as_claimed(segmentation, sgga=99.5)
    assert outcomes(segmentation, runs) == {"reproduced"}
    near_start = runs[runs.method.isin(["sgga", "trws"])].assign(start_energy=99.8)  # as on the snail
    assert outcomes(segmentation, near_start) == {"not reproduced"}
    assert verdict(segmentation, pd.concat([near_start, runs.assign(instance="clownfish")])) == "reproduced"


@pytest.mark.parametrize(
    "words, changes",
    [
        ("time is", {"sgga": 331, "sgga_product": 331}),
        ("the ring", {"bp": 100.1}),
        ("Penguin", {"bp": 99.5}),
        ("Annealing", {"annealing": 105, "annealing_fast": 105}),
        ("Trees", {"stga": 100, "stga_product": 100}),
        ("covers", {"tree": 101}),
        ("should be high", {"sgga rho 0.5": 121}),
        ("is best for", {"sgga rho 0.5": 99.99}),
        ("order", {"sgga another": 110.1}),
    ],
)
def test_a_rule_fails_just_past_its_limit(words, changes):
    assert outcomes(claim(words), as_claimed(claim(words), **changes)) == {"not reproduced"}


def test_one_line_that_can_gain_refutes_the_local_minimum():
    runs = as_claimed(claim("local minimum"))
    runs.loc[0, "line_gain"] = 0.01
    assert outcomes(claim("local minimum"), runs) == {"not reproduced"}


def test_the_thesis_numbers_stand_only_beside_its_own_instance():
    ours = pd.DataFrame({"instance": "venus", "method": ["sgga", "block_icm"], "energy": 1.0})
    assert reported.beside(ours, "5.3").thesis_energy.fillna(0).tolist() == [3_108_280, 0]
    for other in ("motorcycle", "venus_crop"):
        assert "thesis_energy" not in reported.beside(ours.assign(instance=other), "5.3")

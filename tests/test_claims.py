"""Each rule on both sides of its threshold, and on the thesis's own tables."""

import pandas as pd
import pytest

from sgga_suite.thesis import claims, reported

RIVALS = {"bp": 110, "trws": 110, "expansion": 110, "stga": 120}


def claim(words):
    (found,) = [claim for claim in claims.CLAIMS if words in claim.text]
    return found


def table(column="energy", instance="a", **values):
    return pd.DataFrame({"instance": instance, "method": list(values), column: list(values.values())})


def verdict(words, frame, rest=None):
    """`frame` is the claim's first table, and `rest` each of its others."""
    first, *others = claim(words).tables
    return claims.verdict(claim(words).finding({first: frame} | dict.fromkeys(others, rest)))


def holds(words, frame, rest=None):
    return verdict(words, frame, rest).startswith("reproduced")


@pytest.mark.parametrize("rival", RIVALS)
@pytest.mark.parametrize("words, column", [("noise 100", "energy"), ("deconvolution error", "error_percent")])
def test_any_one_rival_can_refute_a_lowest_value(words, column, rival):
    assert verdict(words, table(column, sgga=100, **RIVALS)) == "reproduced on our images"
    assert verdict(words, table(column, sgga=100, **RIVALS | {rival: 100})) == "not reproduced on our images"


def test_one_image_refutes_lowest_on_all_but_controls_and_mcmc_gd_do_not():
    won = table(sgga=100, block_icm=90, sgga_rho0=90, mcmc_gd=90, **RIVALS)
    lost = table(instance="b", sgga=111, block_icm=200, **RIVALS)
    assert holds("every deconvolution", won)
    assert not holds("every deconvolution", pd.concat([won, lost]))


def test_comparable_time_is_three_times_expansions():
    assert holds("time is comparable", table("seconds", sgga=3, expansion=1, bp=0.1))
    assert not holds("time is comparable", table("seconds", sgga=3.01, expansion=1, bp=9))


def test_mcmc_gd_is_never_judged():
    assert verdict("MCMC-GD", table(sgga=1, mcmc_gd=2).assign(seconds=[1, 2])) == "not comparable"


def test_venus_counts_every_rival_but_no_control():
    assert holds("Venus", table(sgga=100, block_icm=90, annealing_slow=101, **RIVALS))
    assert not holds("Venus", table(sgga=100, annealing_slow=99, **RIVALS))


def test_segmentation_rests_on_the_clownfish_where_there_is_one():
    near, far = table(sgga=100.9, trws=100), table(instance="b", sgga=101.1, trws=100)
    assert verdict("segmentation", near) == "reproduced on other instances"
    assert verdict("segmentation", pd.concat([near, far])) == "not reproduced on other instances"
    assert verdict("segmentation", pd.concat([near.assign(instance="clownfish"), far])) == "reproduced"


def test_the_ring_allows_a_thousandth():
    assert holds("the ring", table(sgga=110.0009, **RIVALS))
    assert not holds("the ring", table(sgga=110.0011, **RIVALS))
    assert not holds("the ring", table(sgga=110, **RIVALS | {"bp": 111}))


def test_penguin_needs_both_the_places_and_the_distance():
    rivals = RIVALS | {"trws": 100}
    assert holds("Penguin", table(sgga=100.4, sgga_rho0=99, **rivals))
    assert not holds("Penguin", table(sgga=100.6, **rivals))
    assert not holds("Penguin", table(sgga=100.4, annealing=100.2, **rivals))


def test_the_best_annealing_must_lose_to_all_four_everywhere():
    worst = table(sgga=100, annealing=111, **RIVALS)
    assert holds("Annealing", worst, worst)
    assert not holds("Annealing", table(sgga=100, annealing_fast=200, annealing_slow=105, **RIVALS), worst)


def test_a_tie_to_rounding_is_not_worse():
    worse = table(sgga=100, stga=100.001)
    assert holds("Trees", worse, worse)
    assert not holds("Trees", table(sgga=100, stga=100 + 1e-11), worse)


def test_tree_cover_is_judged_by_its_mean_with_four_neighbours():
    assert holds("covers", pd.DataFrame({"neighbours": [4, 4, 24], "cover_percent": [45, 55, 90]}))
    assert not holds("covers", pd.DataFrame({"neighbours": [4, 4, 24], "cover_percent": [46, 55, 10]}))


def test_a_high_rho_must_win_by_more_than_the_spread():
    rows = pd.DataFrame({"rho": [0, 0.5, 0.9], "energy": [120, 105, 100], "sweeps_fixed": False})
    rows = pd.concat([rows, rows.assign(sweeps_fixed=True, energy=1)])
    rows = rows.assign(runs=3, energy_low=rows.energy - 2)
    assert holds("should be high", rows.assign(energy_high=rows.energy + 2.9))
    assert not holds("should be high", rows.assign(energy_high=rows.energy + 3.1))
    assert verdict("should be high", rows.assign(energy_high=rows.energy, runs=1)) == "not comparable"


def test_the_best_rho_and_the_orders():
    rows = pd.DataFrame({"instance": "a", "rho": [0.9, 0.99]})
    assert holds("is best for", rows.assign(energy=[100.09, 100]))
    assert not holds("is best for", rows.assign(energy=[100.11, 100]))
    assert holds("order", pd.DataFrame({"energy": [100.1, 100, 100.19]}))
    assert not holds("order", pd.DataFrame({"energy": [100.1, 100, 100.21]}))


@pytest.mark.parametrize("gain, expected", [(1e-9, True), (1, False), (float("nan"), False)])
def test_a_local_minimum_has_been_checked_and_has_no_gain(gain, expected):
    rows = table(sgga=1e7, bp=1e7).assign(line_gain=[0, 500])
    assert holds("local minimum", rows.assign(line_gain=gain), rows) is expected


def test_the_thesis_own_tables_pass_every_rule_but_the_one_on_annealing():
    tabled = [claim for claim in claims.CLAIMS if not claim.stated]
    findings = {c.text: c.finding({key: reported.table(key) for key in c.tables}) for c in tabled}
    assert [text for text, found in findings.items() if found.holds is False] == [claim("Annealing").text]
    assert claim("every deconvolution").thesis() == "lowest on 17 of 17"
    assert claim("segmentation").thesis() == "+0.337% on clownfish"

"""What the thesis's notebooks are built from: races, their prose, and a reader's own inputs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import sgga_core as sg
from sgga_core.lab.output import Output
from sgga_suite.thesis import contenders, equal_time, instances, own, racing, summaries, tabulating
from sgga_suite.thesis.contenders import enter

CONTROLS = [enter("sgga", "sgga_rho0", rho=0), enter("block_icm"), enter("icm")]


@pytest.fixture(autouse=True)
def one_worker(monkeypatch):
    monkeypatch.setenv("SGGA_WORKERS", "1")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    mrf = sg.MRF.grid(rng.random((20, 24, 5)), sg.potts(5, 0.3))
    return sg.datasets.Dataset("noise", "Noise", mrf, rng.integers(0, 5, mrf.shape))


def test_a_method_that_runs_once_does_not_depend_on_the_seed(data, tmp_path):
    rivals = [enter(method, iterations=20) for method in contenders.DETERMINISTIC]
    field = [replace(contender, seeds=3) for contender in (*CONTROLS, *rivals)]
    assert not any(contenders.is_stochastic(c.name) for c in field)
    assert (racing.race(Output(tmp_path), [data], field).runs.groupby("method").energy.nunique() == 1).all()


def test_a_race_gives_each_split_its_model_and_checks_the_lines(tmp_path):
    usual, product = (sg.datasets.blurred("cat", size=16, split=s) for s in ("difference", "product"))
    field = [*(enter("sgga", name, seeds=2, rho=0.5) for name in ("sgga", "sgga_product")), *CONTROLS]
    comparison, runs = racing.race(Output(tmp_path), [usual], field, product=[product], check_lines=1)
    for name, split in {"sgga": usual, "sgga_product": product}.items():
        expected = sg.solve(split.mrf, "sgga", 1, split.start, rho=0.5).trace.energy
        assert np.array_equal(comparison.results["cat", name][1].trace.energy, expected)
    assert runs.line_gain.notna().tolist() == [True] + [False] * 6
    row = tabulating.summarised(runs).set_index("method").loc["icm"]
    assert row.above_sgga_percent == pytest.approx(100 * (row.energy / runs.energy[:2].mean() - 1))


def timed_race(folder, data):
    field = [enter("sgga", seeds=2, rho=0.5), enter("trws", iterations=9), enter("bp", damping=0.99)]
    budget = equal_time.Budget({"trws": 3, "bp": 3}, sweeps=6, bp_settings=[{"damping": 0}])
    return racing.race(Output(folder), [data], field, budgets={data.name: budget}, descents={"bp": "icm"})


def test_equal_time_counts_iterations_and_so_repeats(data, tmp_path):
    comparison, runs = timed_race(tmp_path / "a", data)
    again = timed_race(tmp_path / "b", data).runs
    assert runs.drop(columns="seconds").equals(again.drop(columns="seconds"))

    rows = runs[runs.seed == 0].set_index("method")
    for column, count in {"energy_less_time": 2, "energy_equal_time": 3, "energy_more_time": 5}.items():
        trws = sg.solve(data.mrf, "trws", 0, data.start, iterations=count)
        undamped = sg.solve(data.mrf, "bp", 0, data.start, iterations=count, damping=0)
        assert rows[column].trws == pytest.approx(trws.energy)
        assert rows[column].bp == pytest.approx(undamped.energy)
        assert rows[column].sgga == rows.energy.sgga
    assert rows.energy_equal_time.annealing_fast == rows.energy.annealing_fast
    assert rows.energy_more_time.annealing_fast != rows.energy_less_time.annealing_fast
    descent = sg.solve(data.mrf, "icm", init=comparison.first(data.name)["bp"].labels)
    assert rows.energy_after_descent.bp == descent.energy


def test_fast_annealing_gets_temperatures_that_suit_a_deconvolution(tmp_path):
    blurred = sg.datasets.blurred("white_rook", size=32)
    field = [enter("sgga", seeds=2), enter("annealing", seeds=2, sweeps=100)]
    budgets = {blurred.name: equal_time.Budget({}, sweeps=100)}
    energy = (
        racing.race(Output(tmp_path), [blurred], field, budgets=budgets).runs.groupby("method").energy.mean()
    )
    assert energy.annealing_fast < 0.95 * energy.annealing


def test_a_lead_counts_only_at_all_three_budgets():
    runs = pd.DataFrame({"instance": "a", "method": ["sgga", "bp", "trws"]})
    runs = runs.assign(**dict.fromkeys(equal_time.FACTORS, [100.0, 110, 120]))
    assert equal_time.lead(runs, ["trws", "bp"]) == ("bp", (10, 0, np.inf), 1)
    assert equal_time.lead(runs.assign(energy_more_time=[100.0, 110, 90]), ["trws", "bp"]).sign == 0


@pytest.mark.parametrize("bound, title", [(100, "Above optimum, %"), (1, "Above bound, %")])
def test_gaps_are_from_the_proved_optimum_or_else_the_best_bound(data, tmp_path, bound, title):
    known = replace(data, best_known=100, lower_bound=bound)
    runs = racing.race(Output(tmp_path), [known], [enter("icm"), enter("trws", iterations=5)]).runs
    table = tabulating.summarised(runs)
    floor = 100 if known.is_solved else runs.lower_bound.max()
    assert table.gap_percent.tolist() == pytest.approx((100 * (table.energy / floor - 1)).tolist())
    assert title in tabulating.by_method(table)


def test_a_crop_keeps_the_costs_of_its_pixels(data):
    part = instances.crop(data, 6)
    expected = sg.MRF.grid(data.mrf.unary.reshape(20, 24, 5)[7:13, 9:15], sg.potts(5, 0.3))
    assert part.mrf.energy(part.start) == pytest.approx(expected.energy(data.start[7:13, 9:15]))
    assert instances.crop(data, 100).mrf.shape == (20, 24)


def test_the_prose_follows_the_intervals():
    energies = {"sgga": [100, 100], "trws": [80], "bp": [100], "stga": [90, 108], "icm": [110]}
    runs = pd.DataFrame(
        [("a", m, e) for m in energies for e in energies[m]], columns=["instance", "method", "energy"]
    )
    assert summaries.standing(runs) == (
        "TRW-S (-20.0%) is below SGGA; BP is tied with SGGA; "
        "STGA (-1.0 ± 114.4%) is too close to SGGA to tell; the rest are above it"
    )
    assert summaries.relative(runs, "icm", "sgga") == "is 10.0% above"
    assert summaries.relative(runs, "stga", "sgga").startswith("is indistinguishable")


def test_a_folder_gives_its_pictures_in_few_levels(tmp_path):
    rng = np.random.default_rng(0)
    Image.fromarray(rng.integers(0, 256, (50, 30, 3), np.uint8)).save(tmp_path / "a.JPG")
    Image.fromarray(np.eye(8, dtype=np.uint8) * 90).save(tmp_path / "a.png")
    for clutter in ("notes.txt", "._a.png", "Thumbs.db", "scan.pdf"):
        (tmp_path / clutter).write_text("no picture")
    photo, logo = (own.drawing(file, 20) for file in own.picture_files(tmp_path).values())
    assert photo.shape == (20, 12) and len(np.unique(photo)) == 3
    assert np.array_equal(logo, np.eye(8) * 90)
    with pytest.raises(FileNotFoundError, match="is not there"):
        own.picture_files(tmp_path / "absent")


def test_a_shrunk_picture_keeps_no_trace_of_its_hole(tmp_path):
    mask = np.full((60, 60), 255, np.uint8)
    mask[20:31, 13:40] = 0
    Image.fromarray(mask).save(tmp_path / "mask.png")
    Image.fromarray(mask // 255 * 200).save(tmp_path / "holed.png")
    data = own.given(
        own.restoration, {"image": tmp_path / "holed.png", "mask": tmp_path / "mask.png", "size": 20}
    )
    assert (sg.solve(data.mrf, "trws").labels == 200).all()


def test_a_setting_is_never_ignored():
    assert own.given(own.colouring, {"image": None, "colours": None}) is None
    with pytest.raises(ValueError, match="colours can only be set together with `image`"):
        own.given(own.colouring, {"image": None, "colours": 6})
    assert own.numbers("[0.5, 0.9]", "rhos") == own.numbers([0.5, 0.9], "rhos") == [0.5, 0.9]

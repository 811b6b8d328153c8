"""What the thesis's notebooks are built from: races, their prose, and a reader's own inputs."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import sgga_core as sg
from sgga_core.lab.output import Output
from sgga_suite.thesis import contenders, instances, own, racing, summaries, tabulating


@pytest.fixture(autouse=True)
def one_worker(monkeypatch):
    monkeypatch.setenv("SGGA_WORKERS", "1")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    mrf = sg.MRF.grid(rng.random((20, 24, 5)), sg.potts(5, 0.3))
    return sg.datasets.Dataset("noise", "Noise", mrf, rng.integers(0, 5, mrf.shape))


def test_a_method_that_runs_once_does_not_depend_on_the_seed(data, tmp_path):
    field = [replace(c, seeds=3) for c in (*contenders.controls(), *contenders.deterministic(20))]
    assert not any(contenders.is_stochastic(c.name) for c in field)
    assert (racing.race(Output(tmp_path), [data], field).runs.groupby("method").energy.nunique() == 1).all()


def test_a_race_gives_each_split_its_model_and_checks_the_lines(tmp_path):
    usual, product = (sg.datasets.blurred("cat", size=16, split=s) for s in ("difference", "product"))
    field = [contenders.sgga(2, 0.5), contenders.sgga(2, 0.5, "sgga_product"), *contenders.controls()]
    comparison, runs = racing.race(Output(tmp_path), [usual], field, product=[product], check_lines=1)
    for name, split in {"sgga": usual, "sgga_product": product}.items():
        expected = sg.solve(split.mrf, "sgga", 1, split.start, rho=0.5).trace.energy
        assert np.array_equal(comparison.results["cat", name][1].trace.energy, expected)
    assert runs.line_gain.notna().tolist() == [True] + [False] * 6
    row = tabulating.summarised(runs).set_index("method").loc["icm"]
    assert row.above_sgga_percent == pytest.approx(100 * (row.energy / runs.energy[:2].mean() - 1))


@pytest.mark.parametrize("pace, sweeps", [(0.01, 90), (0.001, 900), (5, 2)])
def test_fast_annealing_fills_sggas_time_at_any_pace(pace, sweeps):
    def run(seconds):
        return SimpleNamespace(seconds=seconds, trace=SimpleNamespace(seconds=[0, 0.1]))

    results = {"sgga": [run(0.9), run(1.0999)], "annealing": [run(0.1 + 200 * pace), run(9 + 200 * pace)]}
    fast = contenders.fast_annealing(3, contenders.annealing(2, 200))(results)
    assert (fast.options, fast.seeds) == ({"sweeps": sweeps}, 3)


def test_a_timed_contender_keeps_its_place_and_is_solved_once(data, tmp_path):
    slow = contenders.annealing(1, 20)
    field = [contenders.sgga(2, 0.5), contenders.fast_annealing(1, slow), slow]
    first, second = (racing.race(Output(tmp_path), [data], field).runs for _ in range(2))
    assert first.method.tolist() == ["sgga", "sgga", "annealing_fast", "annealing"]
    assert first.energy_equal_time[2] == first.energy[2] and first.equals(second)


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
    assert summaries.relative(runs, "stga", "sgga").startswith("cannot be told")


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

import re
import shutil
import time
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

from sgga_core.lab.output import Output
from sgga_suite import suite
from sgga_suite.thesis import report
from sgga_suite.thesis.catalogue import NOTEBOOKS
from sgga_suite.thesis.equal_time import FACTORS
from sgga_suite.thesis.experiment import Experiment

VENUS_FILES = {"fig_5_14_venus.png", "table_5_3_venus.csv"}


def stereo(folder, subject="venus", sgga=3e6, quick=False, finish=True, **settings):
    out = Output(folder, quick)
    experiment = Experiment(out, "stereo_venus", subject, "some data", subject != "venus", settings)
    experiment.figure("5.14", plt.figure(figsize=(1, 1)), "Disparities.")
    energies = [sgga] * 10 + [4e6]
    runs = pd.DataFrame({"method": ["sgga"] * 10 + ["trws"], "seed": [*range(10), 0], "energy": energies})
    runs = runs.assign(instance=subject, start_energy=9e6, seconds=1, budget="9 sweeps", known_bound=2e6)
    runs = runs.assign(**dict.fromkeys(FACTORS, energies))
    experiment.table("5.3", experiment.add_runs("5.3", runs), "Energies.", runs)
    if finish:
        experiment.finish()


def verdict(folder, since=0.0, claim="It has the lowest energy on Venus"):
    lines = report.write(folder, since).read_text(encoding="utf-8").splitlines()
    return next(line for line in lines if line.startswith(f"| {claim}")).split("|")[2].strip()


def test_the_catalogue_has_the_22_figures_and_6_tables(tmp_path):
    names = report.missing(tmp_path)
    assert len({name[:8] for name in names if name.startswith("fig_")}) == 22
    assert len({name[:9] for name in names if name.startswith("table_")}) == 6
    assert len(names) == sum(len(c.figures) + len(c.tables) for c in NOTEBOOKS.values())


def test_an_empty_folder_has_no_verdict(tmp_path):
    assert verdict(tmp_path) == "not run"


@pytest.mark.parametrize("sgga, expected", [(3e6, "reproduced"), (5e6, "not reproduced")])
def test_the_verdict_follows_the_table(tmp_path, sgga, expected):
    stereo(tmp_path, sgga=sgga)
    assert verdict(tmp_path) == expected
    runs = pd.read_csv(tmp_path / "runs.csv")[["instance", "method", "seed", "energy", "seconds"]]
    assert len(runs) == 11 and runs.iloc[9].tolist() == ["venus", "sgga", 9, sgga, 1]
    text = "".join((tmp_path / page).read_text(encoding="utf-8") for page in suite.REPORT_PAGES)
    assert all(f"({name})" in text for name in VENUS_FILES)
    assert "9 sweeps" in text and str(tmp_path) not in text
    assert not VENUS_FILES & set(report.missing(tmp_path))


def test_results_against_a_sentence_fail_the_run_that_made_them(tmp_path):
    statement = "TRW-S ends below SGGA on Venus"
    stereo(tmp_path, sgga=5e6)
    assert statement not in report.untrue(tmp_path)
    assert "TRW-S ends 20.0% below it" in report.write(tmp_path).read_text(encoding="utf-8")
    stereo(tmp_path, sgga=3e6)
    assert statement in report.untrue(tmp_path)
    assert f"no longer show that {statement}" in report.write(tmp_path).read_text(encoding="utf-8")
    assert not report.untrue(tmp_path, since=time.time() + 1)


def test_the_published_results_bear_out_a_short_paper_without_dead_links(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "figures" / "records", tmp_path / "records").parent
    for path in (Path(__file__).parents[1] / "figures").glob("*_*.*"):
        shutil.copy(path, folder)
    text = report.write(folder).read_text(encoding="utf-8")
    assert "The graduation gains a great deal" in text and len(text.split()) <= 3000
    assert "needs a full run" not in text and not report.untrue(folder)
    for page in suite.REPORT_PAGES:
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", (folder / page).read_text("utf-8")):
            target = folder / (name or page)
            assert target.is_file()
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in target.read_text("utf-8").lower()


def test_an_explanation_that_no_longer_matches_fails_the_run(tmp_path):
    statement = "a single tree gives the thesis's STGA on the ring"
    for miss, is_untrue in {-0.8: False, -60: True}.items():
        row = {"method": "stga", "setting": "One tree, from all zeros", "energy": 1, "off_percent": miss}
        Output(tmp_path).table(pd.DataFrame([row]), "why_ring_trees")
        assert (statement in report.untrue(tmp_path)) == is_untrue
    assert not report.untrue(tmp_path, since=time.time() + 1)
    assert "| -60.0 |" in (report.write(tmp_path).parent / "results.md").read_text(encoding="utf-8")


def test_a_stand_in_judges_nothing(tmp_path):
    stereo(tmp_path, "motorcycle")
    assert verdict(tmp_path) == "not comparable (stand-in motorcycle)"
    assert not list(tmp_path.glob("*_venus.*"))
    assert not [name for name in report.missing(tmp_path) if "5_14" in name]


def test_a_quick_run_judges_nothing(tmp_path):
    stereo(tmp_path, quick=True)
    assert verdict(tmp_path) == "not comparable (quick run)"
    assert not report.untrue(tmp_path)


def test_substitutes_leave_the_real_results_alone_and_mark_them_as_earlier(tmp_path):
    stereo(tmp_path, sgga=5e6)
    before = {name: (tmp_path / name).read_bytes() for name in VENUS_FILES}
    stereo(tmp_path, "motorcycle")
    with pytest.raises(ValueError, match="full-size results"):
        stereo(tmp_path, quick=True)
    assert before == {name: (tmp_path / name).read_bytes() for name in VENUS_FILES}
    assert verdict(tmp_path) == "not reproduced (earlier run)"


def test_old_files_do_not_count_as_written_by_this_run(tmp_path):
    stereo(tmp_path)
    later = time.time() + 1
    assert verdict(tmp_path, later) == "reproduced (earlier run)"
    assert set(report.missing(tmp_path, later)) >= VENUS_FILES


def test_a_notebook_that_failed_halfway_has_no_verdict(tmp_path):
    stereo(tmp_path)
    stereo(tmp_path, sgga=5e6, finish=False)
    assert verdict(tmp_path) == "not run"
    assert set(report.missing(tmp_path)) >= VENUS_FILES


def test_a_deleted_figure_is_missing(tmp_path):
    stereo(tmp_path)
    (tmp_path / "fig_5_14_venus.png").unlink()
    assert VENUS_FILES & set(report.missing(tmp_path)) == {"fig_5_14_venus.png"}
    assert verdict(tmp_path) == "not run"


def test_a_damaged_record_is_named(tmp_path):
    stereo(tmp_path)
    (tmp_path / "records" / "stereo_venus.venus.json").write_text("{")
    with pytest.raises(ValueError, match=r"stereo_venus\.venus\.json is damaged"):
        report.write(tmp_path)


def test_a_readers_own_settings_leave_the_results_and_verdicts_alone(tmp_path):
    stereo(tmp_path, sgga=5e6, rho=0.9)
    before = report.write(tmp_path).read_bytes(), (tmp_path / "runs.csv").read_bytes()
    stereo(tmp_path, rho=0.5)
    assert (report.write(tmp_path).read_bytes(), (tmp_path / "runs.csv").read_bytes()) == before
    assert {path.name for path in (tmp_path / "own").iterdir()} >= VENUS_FILES


def test_a_folder_of_the_first_release_keeps_its_figures_and_tables(tmp_path):
    shutil.copytree(Path(__file__).parent / "released_results", tmp_path, dirs_exist_ok=True)
    (tmp_path / "fig_5_16_ring.png").touch()
    stereo(tmp_path)
    assert verdict(tmp_path) == "reproduced"
    assert verdict(tmp_path, claim="It equals").startswith("not judged")
    text = "".join((tmp_path / page).read_text(encoding="utf-8") for page in suite.REPORT_PAGES)
    assert "(fig_5_16_ring.png)" in text and "| Annealing | 485.114 | 0.785 |" in text

"""lab.compare, as someone with a solver of their own uses it."""

import importlib
import os
import signal
import subprocess
import sys
import threading
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sgga_core as sg
from sgga_core import lab
from sgga_core.lab import comparing, fingerprint, parallel, tables
from sgga_core.solvers.stga import stga

METHODS = {"sgga": lab.Method("sgga", rho=0.5), "trws": lab.Method("trws", iterations=20, seeds=1)}


@pytest.fixture(autouse=True)
def one_worker(monkeypatch):
    monkeypatch.setenv("SGGA_WORKERS", "1")
    for name in ("SGGA_SCHEDULER", "SGGA_FRESH"):
        monkeypatch.delenv(name, raising=False)
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    mrf = sg.MRF.grid(rng.random((20, 24, 5)), sg.potts(5, 0.3))
    truth = mrf.cheapest_labels().astype(float)
    return sg.datasets.Dataset("noise", "Noise", mrf, rng.integers(0, 5, mrf.shape), truth=truth)


def guess(mrf, labels, rng, *, tries=3):
    for _ in range(tries):
        yield rng.integers(mrf.n_labels)


def in_a_cell(source):
    """A function that, like one from a notebook, cannot be imported."""
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["mine"]


CELL = """
import numpy as np
TRIES = 2
def draw(mrf, rng):
    return rng.integers(np.minimum(mrf.n_labels, 4))
def mine(mrf, labels, rng, *, extra=0):
    for _ in range(TRIES + extra):
        yield draw(mrf, rng)
"""


def repeatable(race):
    return race.runs().drop(columns="seconds")


def test_a_row_sums_up_the_runs_of_its_seeds(data):
    race = lab.compare(data, METHODS, seeds=3)
    row = race.table().set_index("method").loc["sgga"]
    results = [sg.solve(data.mrf, "sgga", seed, data.start, rho=0.5) for seed in range(3)]
    energies = [result.energy for result in results]
    assert len(set(energies)) > 1
    assert race.runs().query("method == 'sgga'").energy.tolist() == energies
    assert race.runs().seed.tolist() == [0, 1, 2, 0]
    interval = stats.ttest_1samp(energies, 0).confidence_interval()
    assert (row.energy - row.energy_ci, row.energy + row.energy_ci) == pytest.approx(interval)
    assert row.error_percent == pytest.approx(100 * np.mean([data.error(r.labels) for r in results]))
    bound = sg.solve(data.mrf, "trws", iterations=20).lower_bound
    assert row.gap_percent == pytest.approx(100 * (np.mean(energies) / bound - 1))
    assert row.start_energy == pytest.approx(data.mrf.energy(data.start))
    assert np.array_equal(race.first("noise")["sgga"].labels, results[0].labels)


def test_a_method_is_shown_by_its_own_labeling_and_not_by_the_start(data):
    result = lab.compare({"a": data.mrf}, [guess], seeds=1).first("a")["guess"]
    assert result.energy == data.mrf.energy(result.labels) == result.trace.energy[1:].min()
    assert result.energy > result.trace.energy[0]


def test_equal_time_reads_the_trace(data):
    race = lab.compare(data, "sgga", seeds=1)
    trace = race.first("noise")["sgga"].trace
    assert race.table(seconds=trace.seconds[2]).energy[0] == trace.energy[1:3].min() > race.table().energy[0]
    assert np.isnan(race.table(seconds=0).energy[0])


def test_a_solver_from_a_cell_gives_the_same_on_two_workers_and_is_plotted(data):
    methods = {"mine": in_a_cell(CELL), "_costs $1 or $2^": partial(guess, tries=2), **METHODS}
    alone, shared = (lab.compare({"a": data.mrf, "b": data}, methods, 2, workers=n) for n in (1, 2))
    pd.testing.assert_frame_equal(repeatable(shared), repeatable(alone), check_exact=True)
    figure = shared.plot()
    figure.canvas.draw()
    assert [text.get_text() for text in figure.legends[0].texts][::2] == ["mine", "SGGA"]
    colours = [[line.get_color() for line in ax.lines] for ax in figure.axes]
    assert colours[0] == colours[1] and len(set(colours[0])) == 4
    assert len(figure.axes[0].collections) == 4  # the spread


def test_workers_run_a_module_as_it_was_last_reloaded(data, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for label in ("1", "1 + 1"):
        (tmp_path / "edited.py").write_text(f"def flat(mrf, labels, rng):\n    yield 0 * labels + {label}\n")
        importlib.invalidate_caches()
        solver = importlib.reload(importlib.import_module("edited")).flat
        race = lab.compare(data, solver, 4, workers=2, store=tmp_path)
        assert {run.labels.max() for run in race.results["noise", "flat"].values()} == {eval(label)}


@pytest.mark.filterwarnings("ignore:.*no labeling of finite energy")
@pytest.mark.parametrize("kind", ["zero", "negative", "infeasible", "mixed labels"])
def test_awkward_models_are_tabled_and_plotted(kind):
    unary, table = {
        "zero": (np.zeros((2, 2)), sg.potts(2)),
        "negative": (-np.arange(4.0).reshape(2, 2), sg.potts(2)),
        "infeasible": (np.zeros((2, 2)), np.full((2, 2), np.inf)),
        "mixed labels": ([[0, 1], [2, 1, 0]], np.ones((2, 3))),
    }[kind]
    mrf = sg.MRF(unary, [(0, 1)], table)
    race = lab.compare(mrf, ["icm", guess], seeds=2)
    race.plot().canvas.draw()
    assert race.table().energy[0] == sg.solve(mrf, "icm").energy
    assert "ICM" in repr(race) and "guess" in race.table(text=True).to_latex()


def test_bad_labels_raise_and_name_their_run(data):
    def wild(mrf, labels, rng):
        yield labels + 5

    with pytest.raises(ValueError, match="out of range") as caught:
        lab.compare(data, [wild], seeds=[7])
    assert "wild on noise, with seed 7" in caught.value.__notes__[0]


@pytest.mark.parametrize(
    "change, words",
    [
        ({"methods": ["sgga", "sga"]}, "unknown method"),
        ({"methods": lab.Method("sgga", roh=1)}, "unknown option"),
        ({"methods": ["sgga", lab.Method("sgga", rho=0)]}, "two methods are called"),
        ({"methods": []}, "no methods"),
        ({"models": {"a": np.zeros(3)}}, "must be an MRF"),
        ({"seeds": 0}, "seeds"),
        ({"seed": 1}, "sets seed itself"),
        ({"workers": 0}, "workers"),
    ],
)
def test_bad_arguments_are_named(data, change, words):
    with pytest.raises(ValueError, match=words):
        lab.compare(**{"models": data, "methods": "sgga"} | change)


def test_a_dask_cluster_gives_the_same_table(data, monkeypatch):
    distributed = pytest.importorskip("distributed")
    alone = repeatable(lab.compare(data, METHODS))
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "processes": False}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, scheduler_kwargs=scheduler, **loopback
    ) as cluster:
        monkeypatch.setenv("SGGA_SCHEDULER", cluster.scheduler_address)
        pd.testing.assert_frame_equal(repeatable(lab.compare(data, METHODS)), alone, check_exact=True)
        assert cluster.scheduler.n_tasks >= len(alone)


@pytest.mark.parametrize("text", ["0", "-1", "two", "1.5"])
def test_a_bad_number_of_workers_is_refused(monkeypatch, text):
    monkeypatch.setenv("SGGA_WORKERS", text)
    with pytest.raises(ValueError, match="SGGA_WORKERS"):
        parallel.workers()


def test_text_in_a_table_stays_text(data):
    text = tables.markdown(pd.DataFrame({"name": ["a|b\n<i>*c*"], "energy": ["1,000.5"]}))
    assert text.splitlines()[1:] == ["| :-- | --: |", r"| a\|b \<i>\*c\* | 1,000.5 |"]
    assert "&lt;i&gt;" in lab.compare(data, {"<i>": "icm"}, 1)._repr_html_()


def kept(folder):
    return {path: path.stat().st_ino for path in folder.glob(".runs/*.npz")}


def test_kept_runs_are_reused_with_their_times_unless_fresh_is_asked_for(data, tmp_path, monkeypatch):
    first = lab.compare(data, METHODS, 2, store=tmp_path)
    again = lab.compare({"renamed": data}, METHODS, 2, store=tmp_path)
    pd.testing.assert_frame_equal(again.runs().assign(instance="noise"), first.runs(), check_exact=True)
    assert np.array_equal(again.first("renamed")["trws"].labels, first.first("noise")["trws"].labels)
    monkeypatch.setenv("SGGA_FRESH", "1")
    assert (lab.compare(data, METHODS, 2, store=tmp_path).runs().seconds != first.runs().seconds).all()


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 and no more", b"text"])
def test_a_damaged_run_is_solved_again(data, tmp_path, content):
    first = lab.compare(data, "icm", 1, store=tmp_path)
    (path,) = kept(tmp_path)
    path.write_bytes(content)
    pd.testing.assert_frame_equal(repeatable(lab.compare(data, "icm", 1, store=tmp_path)), repeatable(first))


def test_the_key_covers_model_start_options_seed_and_source(data, tmp_path):
    def count(model=data, source=CELL, seeds=1, **options):
        lab.compare(model, in_a_cell(source), seeds, store=tmp_path, **options)
        return len(kept(tmp_path))

    assert count() == count(source=f"\n\n# moved down\n{CELL}") == 1
    assert count(seeds=[1]) == 2
    assert count(extra=1) == 3
    assert count(source=CELL.replace("TRIES = 2", "TRIES = 3")) == 4
    assert count(source=CELL.replace("labels, 4", "labels, 3")) == 5
    assert count(data.mrf) == 6
    assert count(data.mrf.with_costs(data.mrf.costs, 2 * data.mrf.weights, data.mrf.tables.values)) == 7


def test_a_solver_without_a_fingerprint_runs_and_is_not_kept(data, tmp_path):
    lock = threading.Lock()

    def locked(mrf, labels, rng):
        with lock:
            yield labels

    assert len(lab.compare(data, locked, 1, store=tmp_path).runs()) == 1
    assert not kept(tmp_path)


def test_a_built_in_solver_depends_on_its_kernels_and_not_on_other_solvers(monkeypatch):
    parsed = fingerprint._parsed

    def edited(file):
        def read(path, *rest):
            digest, imports = parsed(path, *rest)
            return digest + "!" * path.as_posix().endswith(file), imports

        monkeypatch.setattr(fingerprint, "_parsed", read)
        return comparing._method_key(stga, {})

    before = edited("nothing")
    for file in ("kernels/trees.py", "kernels/forms.py", "moves/graduation.py", "driver/run.py"):
        assert edited(file) != before
    for file in ("solvers/mcmc_gd.py", "lab/curves.py"):
        assert edited(file) == before


def test_a_fingerprint_is_the_same_in_another_process():
    code = f"{CELL}\nfrom sgga_core.lab.fingerprint import *\nprint(fingerprint(mine, {{'a', 'b', 'c'}}))"
    other = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert other.stdout.strip() == fingerprint.fingerprint(in_a_cell(CELL), {"c", "b", "a"})


def test_an_interrupted_comparison_keeps_its_finished_runs_and_resumes(data, tmp_path, monkeypatch):
    def fragile(mrf, labels, rng):
        if os.getenv("PRESS_CTRL_C"):
            signal.raise_signal(signal.SIGINT)
        yield labels

    monkeypatch.setenv("PRESS_CTRL_C", "1")
    with pytest.raises(KeyboardInterrupt, match="half a run"):
        lab.compare(data, ["icm", fragile], 2, store=tmp_path)
    finished = kept(tmp_path)
    monkeypatch.delenv("PRESS_CTRL_C")
    lab.compare(data, ["icm", fragile], 2, store=tmp_path)
    assert len(finished) == 2 and len(kept(tmp_path)) == 4 and finished.items() <= kept(tmp_path).items()

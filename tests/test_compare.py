"""lab.compare, as someone with a solver of their own uses it."""

import importlib
import io
import os
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import naive
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sgga_core as sg
from sgga_core import lab
from sgga_core.lab import fingerprint, parallel, tables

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
    race.profile().canvas.draw()
    assert ("selectfont" in race.latex()) == (kind != "infeasible")
    assert "selectfont" not in race.latex(seconds=0)
    assert "ICM" in repr(race) and "guess" in race.table(text=True).to_latex()


def test_a_factor_graph_is_raced_and_kept_and_a_method_that_needs_pairs_says_so(tmp_path):
    graph = naive.wide_factor_graph(1)
    methods = ["auto", "trws", lab.Method(guess, version=1)]
    with pytest.warns(RuntimeWarning, match="trws needs a pairwise model"):
        race = lab.compare(graph, methods, seeds=1, store=tmp_path)
    energies = race.table().set_index("method").energy
    assert energies["auto"] == pytest.approx(naive.optimum(graph))
    assert energies["guess"] > energies["auto"]
    race.plot().canvas.draw()
    assert lab.compare(graph, "auto", seeds=1, store=tmp_path).table().seconds[0] == race.table().seconds[0]
    assert (
        lab.compare(naive.wide_factor_graph(2), "auto", 1, store=tmp_path).table().energy[0]
        != energies["auto"]
    )


@pytest.mark.parametrize("workers", [None, 2])
def test_the_others_finish_when_a_method_raises_and_the_failure_is_shown(data, tmp_path, workers):
    class Awkward(Exception):
        def __init__(self, what, why):  # so it cannot be unpickled
            super().__init__(f"{what} <{why}>")

    def fussy(mrf, labels, rng):
        if mrf.n_nodes == 4 or rng.random() < 0.6:  # true of seed 1, and not of seed 0
            raise Awkward("no", "reason")
        yield labels

    models = {"tiny": sg.MRF.grid(np.eye(4)[:, :2].reshape(2, 2, 2), sg.potts(2)), "noise": data}
    methods = [lab.Method(fussy, version=1), "icm"]
    with pytest.warns(RuntimeWarning, match="fussy failed on .*Awkward: no <reason>"):
        race = lab.compare(models, methods, 2, workers=workers, store=tmp_path)
    assert set(race.failures) == {("tiny", "fussy", 0), ("tiny", "fussy", 1), ("noise", "fussy", 1)}
    assert "in fussy" in race.failures["tiny", "fussy", 0].traceback
    assert len(kept(tmp_path)) == 5
    for table in (race.table(), race.table(seconds=10)):
        assert table.energy.isna().tolist() == (table.method == "fussy").tolist()
    assert race.first("noise")["icm"].energy == sg.solve(data.mrf, "icm", init=data.start).energy
    assert list(race.first("tiny")) == ["icm"]
    assert "no <reason>" in repr(race) and "no &lt;reason&gt;" in race._repr_html_()
    assert [len(ax.lines) for ax in race.plot().axes] == [1, 2]
    assert race.latex().count("fussy & failed") == 2
    assert np.isinf(race.seconds_to_reach(1e9).fussy).all()


def test_the_error_is_raised_if_no_run_finishes(data):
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
        ({"models": {"a": np.zeros(3)}}, "must be a model"),
        ({"seeds": 0}, "seeds"),
        ({"seed": 1}, "sets seed itself"),
        ({"workers": 0}, "workers"),
        ({"optima": {"nose": 1}}, "the models are noise"),
        ({"optima": np.nan}, "finite number"),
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


def one_node(*costs):
    """It starts at its last label."""
    mrf = sg.MRF.grid(np.array([[costs]], float), sg.potts(len(costs)))
    return sg.datasets.Dataset("node", "Node", mrf, np.array([[len(costs) - 1]]))


def always(label):
    return lambda mrf, labels, rng: iter([0 * labels + label])


@pytest.mark.parametrize(
    "stated, methods, optima, best, is_optimum",
    [
        ({}, {}, None, -8, False),
        ({}, {"exact": "exact"}, None, -10, True),
        ({}, {}, -10, -10, True),
        ({"best_known": -9}, {}, None, -9, False),
        ({"best_known": -5}, {}, None, -8, False),
        ({"best_known": -10, "lower_bound": -10}, {}, None, -10, True),
        ({}, {"exact": "exact"}, {"node": -10.00001}, -10, True),
    ],
)
def test_gaps_are_from_the_optimum_or_else_the_best_known(stated, methods, optima, best, is_optimum):
    data = replace(one_node(-10, -9, -8, -5), **stated)
    race = lab.compare(data, {"mine": always(2)} | methods, 1, optima=optima)
    for table in (race.table(), race.table(seconds=100)):
        row = table.iloc[0]
        assert (row.best_known, row.is_optimum, row.excess) == (best, is_optimum, -8 - best)
        assert row.excess_percent == pytest.approx(100 * (-8 - best) / -best)
    assert set(race.table(text=True)["Gap to"]) == {"optimum" if is_optimum else "best known"}


@pytest.mark.parametrize("optimum, method", [(2, always(0)), (0.5, "exact")])
def test_a_stated_optimum_that_the_runs_refute_is_ignored(optimum, method):
    with pytest.warns(RuntimeWarning, match="stated for node is ignored"):
        race = lab.compare(one_node(1, 2, 3), {"m": method}, 1, optima=optimum)
    assert race.best_known("node")[:2] == (1, method == "exact")


def test_a_profile_counts_the_models_on_which_a_method_is_close():
    models = {"a": one_node(100, 100.5, 200), "b": one_node(100, 110, 200), "c": one_node(1, 0, 5)}
    race = lab.compare(models, {"first": always(0), "second": always(1)}, 1)
    for (_, method), results in race.results.items():
        results[0].trace.seconds[1] = {"first": 3, "second": 1}[method]
    assert race.seconds_to_reach(1).to_numpy().tolist() == [[3, 1], [3, np.inf], [np.inf, 1]]

    def models_at(ax, x):
        return [round(3 * line.get_ydata()[line.get_xdata() <= x][-1]) for line in ax.lines]

    by_energy, by_time = race.profile(within=1).axes
    assert [models_at(by_energy, x) for x in (0, 1, 11)] == [[2, 1], [2, 2], [2, 3]]
    assert [models_at(by_time, x) for x in (1, 2.9, 3)] == [[1, 2], [1, 2], [2, 2]]


def test_latex_aligns_numbers_and_sets_the_lowest_in_bold():
    models = {"small": one_node(-1.5, 2, 3), "large": one_node(3e6, 2e6, 4e6)}
    lines = (
        lab.compare(models, {"a": always(0), "b": always(1)}, 1, optima={"small": -1.5}).latex().splitlines()
    )
    energies = [line.split(" & ")[:2] for line in lines if line.startswith(("a &", "b &"))]
    assert energies == [
        ["a", r"{\fontseries{b}\selectfont $-$1.50000}"],
        ["b", "2.00000"],
        ["b", r"{\fontseries{b}\selectfont 2,000,000\phantom{.00000}}"],
        ["a", r"3,000,000\phantom{.00000}"],
    ]
    assert any("small: optimum $-$1.50000" in line for line in lines)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles_whatever_the_names(tmp_path):
    names = ["[1] a_b & 5% #2", "*$x^2$ {~", r"\undefined <|>", "αβ λΩ é ř ą 中 🙂", "two\n\nlines\x00"]
    race = lab.compare(dict.fromkeys(names, one_node(1, 2)), dict.fromkeys(names, always(0)), 1)
    page = r"\documentclass{article}\usepackage{booktabs}\begin{document}" + race.latex() + r"\end{document}"
    (tmp_path / "page.tex").write_text(page, encoding="utf-8")
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", "page"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout


def test_figures_embed_truetype_fonts_without_the_house_style():
    race = lab.compare(one_node(1, 2), {"α": always(0)}, 1)
    for figure in (race.plot(), race.profile()):
        pdf = io.BytesIO()
        with plt.rc_context({"pdf.fonttype": 3}):
            figure.savefig(pdf, format="pdf")
        assert b"/FontFile2" in pdf.getvalue() and b"/Type3" not in pdf.getvalue()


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


def test_the_key_covers_model_start_options_seed_and_version(data, tmp_path):
    def count(model=data, version=1, seeds=1, **options):
        lab.compare(model, lab.Method(in_a_cell(CELL), version=version), seeds, store=tmp_path, **options)
        return len(kept(tmp_path))

    assert count(version=None) == 0
    assert count() == count() == 1
    assert count(seeds=[1]) == 2
    assert count(extra=1) == 3
    assert count(version="tidied") == 4
    assert count(data.mrf) == 5
    assert count(sg.MRF.grid(data.mrf.unary.reshape(20, 24, 5), sg.potts(5, 0.6))) == 6


def flat_label(solver, data, folder):
    """The label that a solver gives every node, in a race with default settings and a store."""
    race = lab.compare(data, {"mine": solver}, 2, store=folder)
    return race.first("noise")["mine"].labels.max()


@pytest.mark.parametrize(
    "label, change",
    [
        ("package.config.K", "package.config.K = 1"),
        ("__import__('package.config').config.K", "package.config.K = 1"),
        ("package.config.pick()", "edit(); importlib.reload(package.config)"),
        ("package.config.pick()", "edit(); race(); importlib.reload(package.config)"),
        ("getattr(mine, 'k', 0)", "mine.k = 1"),
        ("int(MASKED.mask.sum())", "MASKED[0] = np.ma.masked"),
    ],
)
def test_a_change_to_anything_that_a_solver_uses_shows_in_the_next_race(
    data, tmp_path, monkeypatch, label, change
):
    monkeypatch.setenv("SGGA_WORKERS", "2")
    monkeypatch.syspath_prepend(tmp_path)
    config = tmp_path / "package/config.py"
    config.parent.mkdir()
    config.write_text("K = 0\ndef pick(): return 0\n")
    for module in ("package", "package.config"):
        sys.modules.pop(module, None)
    cell = {
        "__name__": "__main__",
        "MASKED": np.ma.array([5, 5], mask=False),
        "edit": lambda: config.write_text("def pick(): return 0 + 1\n"),
        "race": lambda: flat_label(cell["mine"], data, tmp_path),
    }
    exec("import importlib, package.config, numpy as np", cell)
    exec(f"def mine(mrf, labels, rng): yield 0 * labels + {label}", cell)
    assert cell["race"]() == 0
    exec(change, cell)
    assert cell["race"]() == 1


def test_closures_with_one_version_are_told_apart_by_their_names(data, tmp_path):
    def flat(label):
        return lab.Method(lambda mrf, labels, rng: iter([0 * labels + label]), version=1)

    for _ in range(2):
        race = lab.compare(data, {"one": flat(1), "two": flat(2)}, 1, store=tmp_path)
        assert [result.labels.max() for result in race.first("noise").values()] == [1, 2]
    assert len(kept(tmp_path)) == 2


def test_only_data_and_our_own_code_have_a_fingerprint(data):
    for value in (guess, [partial(guess)], {"schedule": lambda t: t}, {0: 1}.get, threading.Lock(), os):
        assert fingerprint.fingerprint(value) is None
    arrays = [np.zeros(2), np.zeros((2, 1)), np.zeros(2, int), *np.ma.array(np.zeros((2, 2)), mask=np.eye(2))]
    prints = [fingerprint.fingerprint(value) for value in (*arrays, np.float32(0), range(2), data.mrf)]
    assert all(prints) and len(set(prints)) == len(prints)


RACE_AROUND_AN_EDIT = """
import sys
from pathlib import Path
import sgga_core as sg
from sgga_core import lab

def stay(mrf, labels, rng):
    print("solved")
    yield labels

def race():
    lab.compare(sg.MRF([[0, 1], [1, 0]], [(0, 1)], sg.potts(2)), lab.Method(stay, version=1), 1, store=".")

race()
if sys.argv[1:]:
    with open(sys.argv[1], "a") as file:
        file.write("EDITED = True")
    race()
    race()
"""


def test_runs_are_reused_by_another_process_until_the_library_is_edited(tmp_path):
    shutil.copytree(Path(sg.__file__).parent, tmp_path / "sgga_core")

    def times_solved(*edited):
        command = [sys.executable, "-c", RACE_AROUND_AN_EDIT, *edited]
        done = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True)
        return done.stdout.count(b"solved")

    assert times_solved() == 1
    assert times_solved("sgga_core/lab/plots.py") == 2  # re-used before the edit, and not kept after it
    assert times_solved() == 1


def test_an_interrupted_comparison_keeps_its_finished_runs_and_resumes(data, tmp_path, monkeypatch):
    def fragile(mrf, labels, rng):
        if os.getenv("PRESS_CTRL_C"):
            signal.raise_signal(signal.SIGINT)
        yield labels

    methods = ["icm", lab.Method(fragile, version=1)]
    monkeypatch.setenv("PRESS_CTRL_C", "1")
    with pytest.raises(KeyboardInterrupt, match="half a run"):
        lab.compare(data, methods, 2, store=tmp_path)
    finished = kept(tmp_path)
    monkeypatch.delenv("PRESS_CTRL_C")
    lab.compare(data, methods, 2, store=tmp_path)
    assert len(finished) == 2 and len(kept(tmp_path)) == 4 and finished.items() <= kept(tmp_path).items()

import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sgga_core as sg
from sgga_core.driver.step import Step
from sgga_core.lab import parallel, tables
from sgga_core.lab.compare import Contender, compare
from sgga_core.solvers import METHODS
from sgga_suite.thesis import contenders, instances, reported, summaries

FIELD = [contenders.sgga(3), *contenders.controls(), *contenders.deterministic(20)]


@pytest.fixture(autouse=True)
def one_worker(monkeypatch):
    monkeypatch.setenv("SGGA_WORKERS", "1")
    monkeypatch.delenv("SGGA_SCHEDULER", raising=False)


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    mrf = sg.MRF.grid(rng.random((20, 24, 5)), sg.potts(5, 0.3))
    truth = mrf.cheapest_labels().astype(float)
    return sg.datasets.Dataset("noise", "Noise", mrf, rng.integers(0, 5, mrf.shape), truth=truth)


def repeatable(data):
    return compare([data], FIELD).table().drop(columns="seconds")


def test_a_row_sums_up_the_runs_of_its_seeds(data):
    rows = compare([data], FIELD).table().set_index("method")
    results = [sg.solve(data.mrf, "sgga", seed, data.start) for seed in range(3)]
    energies = [result.energy for result in results]
    assert len(set(energies)) > 1
    assert rows.energy.sgga == np.mean(energies)
    assert rows.energy_spread.sgga == max(energies) - min(energies)
    assert rows.error_percent.sgga == pytest.approx(100 * np.mean([data.error(r.labels) for r in results]))
    bound = sg.solve(data.mrf, "trws", iterations=20).lower_bound
    assert rows.gap_percent.sgga == pytest.approx(100 * (np.mean(energies) / bound - 1))
    assert (rows.start_energy == data.mrf.energy(data.start)).all()


@pytest.mark.parametrize("contender", FIELD[1:], ids=lambda contender: contender.name)
def test_a_method_that_runs_once_does_not_depend_on_the_seed(data, contender):
    assert compare([data], [replace(contender, runs=3)]).table().energy_spread[0] == 0


def test_two_workers_give_the_same_table(data, monkeypatch):
    alone = repeatable(data)
    monkeypatch.setenv("SGGA_WORKERS", "2")
    pd.testing.assert_frame_equal(repeatable(data), alone, check_exact=True)


def test_a_dask_cluster_gives_the_same_table(data, monkeypatch):
    distributed = pytest.importorskip("distributed")
    alone = repeatable(data)
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "processes": False}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, scheduler_kwargs=scheduler, **loopback
    ) as cluster:
        monkeypatch.setenv("SGGA_SCHEDULER", cluster.scheduler_address)
        pd.testing.assert_frame_equal(repeatable(data), alone, check_exact=True)
        assert cluster.scheduler.n_tasks >= sum(contender.runs for contender in FIELD)


@pytest.mark.parametrize("text", ["0", "-1", "two", "1.5"])
def test_a_bad_number_of_workers_is_refused(monkeypatch, text):
    monkeypatch.setenv("SGGA_WORKERS", text)
    with pytest.raises(ValueError, match="SGGA_WORKERS"):
        parallel.run_all(abs, [1])


def test_an_interrupted_run_aborts_the_comparison(data, monkeypatch):
    def interrupted(mrf, labels, rng):
        signal.raise_signal(signal.SIGINT)
        yield Step(labels)

    monkeypatch.setitem(METHODS, "interrupted", interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt, match="half a run"):
            compare([data], [Contender("slow", "interrupted", "")])
    finally:
        signal.signal(signal.SIGINT, previous)


def test_a_crop_keeps_the_costs_of_its_pixels(data):
    part = instances.crop(data, 6)
    expected = sg.MRF.grid(data.mrf.unary.reshape(20, 24, 5)[7:13, 9:15], sg.potts(5, 0.3))
    assert part.mrf.energy(part.start) == pytest.approx(expected.energy(data.start[7:13, 9:15]))
    assert instances.crop(data, 100).mrf.shape == (20, 24)


def test_the_thesis_numbers_stand_only_beside_its_own_instance():
    ours = pd.DataFrame({"instance": "venus", "method": ["sgga", "block_icm"], "energy": 1.0})
    assert reported.beside(ours, "5.3").thesis_energy.fillna(0).tolist() == [3_108_280, 0]
    for other in ("motorcycle", "venus_crop"):
        assert "thesis_energy" not in reported.beside(ours.assign(instance=other), "5.3")


def test_the_prose_follows_the_numbers():
    table = pd.DataFrame(
        {"method": ["sgga", "trws", "block_icm", "sgga_rho0"], "energy": [100, 80, 110, 100]}
    )
    assert summaries.standing(table).endswith("reached by TRW-S. SGGA is 25.000% above it, behind TRW-S.")
    assert "block ICM ends 10.000% above SGGA, and ρ = 0 ends level with it" in summaries.graduation(table)
    assert summaries.standing(table.assign(energy=[1, 1, 2, 2])).endswith("reached by SGGA and TRW-S.")


def test_text_in_a_table_stays_text():
    text = tables.markdown(pd.DataFrame({"name": ["a|b\n<i>*c*"], "energy": ["1,000.5"]}))
    assert text.splitlines()[1:] == ["| :-- | --: |", r"| a\|b \<i>\*c\* | 1,000.5 |"]

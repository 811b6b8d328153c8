"""Deadlines, Ctrl-C, threads and the kernel cache. A fake clock keeps speed out of it."""

import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import naive
import numba
import numpy as np
import pytest

import sgga_core as sg
from sgga_core.driver import progress
from sgga_core.model import blocks
from sgga_core.model.submodels import condition
from sgga_core.runtime import clock, context, threads
from sgga_core.solving import METHODS


@pytest.fixture
def now(monkeypatch):
    """A clock that the test moves, and that also ticks by `now.tick` each time that it is read."""
    fake = SimpleNamespace(seconds=0.0, tick=0.0)

    def read():
        fake.seconds += fake.tick
        return fake.seconds

    monkeypatch.setattr(clock, "time", SimpleNamespace(perf_counter=read))
    return fake


def spin_glass(side=12, seed=0):
    rng = np.random.default_rng(seed)
    weights = [rng.normal(size=shape) for shape in ((side, side - 1), (side - 1, side))]
    return sg.MRF.grid(0.1 * rng.random((side, side, 3)), sg.potts(3), weights)


@pytest.mark.parametrize("method", METHODS)
def test_a_deadline_bites_within_an_iteration(method, now, monkeypatch):
    mrf = naive.random_grid(0, (40, 40), sg.truncated_linear(6, weight=20))
    sg.solve(mrf, method, iterations=2)
    monkeypatch.setattr(context, "SLICE", 1)
    now.tick = 1
    whole = sg.solve(mrf, method, iterations=1, time_limit=1e9)
    began = now.seconds
    result = sg.solve(mrf, method, time_limit=whole.seconds / 2)
    assert (result.stopped, result.iterations) == ("time_limit", 1)
    assert now.seconds - began < whole.seconds / 2 + 10
    assert result.energy == mrf.energy(result.labels) <= mrf.energy(mrf.cheapest_labels())


def test_the_default_uses_its_time_unless_the_gap_closes_or_is_tolerated(now):
    now.tick, mrf = 1e-2, spin_glass(side=40)
    searching, content = sg.solve(mrf, time_limit=10), sg.solve(mrf, time_limit=10, tolerance=10)
    assert (searching.stopped, content.stopped) == ("time_limit", "converged")
    assert searching.energy < content.energy
    assert sg.solve(naive.random_grid(0, (9, 9), sg.potts(3, 5)), time_limit=1e9).stopped == "optimal"


def compiling(on_compile):
    """A solver whose first step compiles a function, which calls `on_compile` meanwhile."""

    def stub():
        """Only its overload runs."""

    @numba.extending.overload(stub)
    def _():
        on_compile()
        return lambda: 1

    def solver(mrf, labels, rng):
        labels[0] = numba.njit(lambda: stub())()
        yield labels
        labels[1] = 1
        yield labels

    return solver


def test_compiling_does_not_count_and_the_user_is_told(now, capsys):
    def take_an_hour():
        now.seconds += 3600

    progress._explain_once.cache_clear()
    result = sg.solve(sg.MRF([[1, 0], [1, 0]], [], []), compiling(take_an_hour), init=[0, 0], time_limit=1)
    assert (result.stopped, result.energy, result.seconds) == ("converged", 0, 0)
    assert capsys.readouterr().err.count("compiling") == 1


def test_ctrl_c_while_compiling_returns_the_start():
    solver = compiling(lambda: signal.raise_signal(signal.SIGINT))
    result = sg.solve(sg.MRF([[1, 0], [1, 0]], [], []), solver, init=[0, 0])
    assert (result.stopped, result.labels.tolist()) == ("interrupted", [0, 0])


def test_ctrl_c_is_reported_even_by_a_run_that_was_ending():
    def solver(mrf, labels, rng):
        yield labels
        signal.raise_signal(signal.SIGINT)

    assert sg.solve(spin_glass(), solver).stopped == "interrupted"


def labels_on(n_threads, method="auto"):
    mrf = naive.random_grid(0, (150, 12), sg.truncated_linear(5, weight=9, truncation=2))
    return sg.solve(mrf, method, threads=n_threads, iterations=6).labels.tolist()


@pytest.mark.parametrize("method", ["auto", "guided", "trws"])
def test_labels_depend_neither_on_threads_nor_on_other_runs(method, monkeypatch):
    monkeypatch.setattr(blocks, "LEAST_WORK", 1)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(labels_on, [2, 3, 16], itertools.repeat(method))) == [labels_on(1, method)] * 3


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(5))
def test_a_model_is_scored_and_cut_in_pieces(seed, monkeypatch):
    monkeypatch.setattr(threads, "PIECE", 20)
    mrf, rng = naive.random_model(seed, max_nodes=30), np.random.default_rng(seed)
    one, other = rng.integers(mrf.n_labels, size=(2, mrf.n_nodes), dtype=np.int32)
    nodes, mixed = rng.permutation(mrf.n_nodes)[: 1 + mrf.n_nodes // 2], one.copy()
    mixed[nodes] = other[nodes]
    with context.Context(threads=3).entered():
        assert mrf.energy(one) == pytest.approx(naive.energy(mrf, one))
        assert mrf.cheapest_labels().tolist() == mrf.unary.argmin(axis=1).tolist()
        part = condition(mrf, nodes, one)
        ends, first = mrf.edges.ravel(), mrf.adjacency.first
        order = ends.argsort(kind="stable")
        assert np.diff(first).tolist() == np.bincount(ends, minlength=mrf.n_nodes).tolist()
        assert np.array_equal(mrf.adjacency[1:], [ends[order ^ 1], order // 2])
        spans = np.diff(mrf.edges)[mrf.weights != 0]
        assert mrf.analysis.survey == (
            len(spans),
            spans.max(initial=0),
            min([0, *mrf.weights]),
            max([0, *mrf.weights]),
        )
    change = naive.energy(part, other[nodes]) - naive.energy(part, one[nodes])
    assert change == pytest.approx(naive.energy(mrf, mixed) - naive.energy(mrf, one))


@pytest.mark.parametrize("shape", [(1, 40), (3, 9), (30, 2)])
def test_a_model_is_built_and_checked_in_pieces(shape, monkeypatch):
    unary = np.asfortranarray(np.random.default_rng(0).integers(9, size=(*shape, 3)))
    whole, n_threads = sg.MRF.grid(unary, sg.potts(3)), threading.active_count()
    monkeypatch.setattr(threads, "PIECE", 8)
    edges = whole.edges.astype(int)
    edges[-1] = edges[-1, ::-1]
    for mrf in sg.MRF.grid(unary, sg.potts(3)), sg.MRF(whole.unary, edges, sg.potts(3)):
        assert np.array_equal(mrf.costs, unary.ravel()) and np.array_equal(mrf.edges, whole.edges)
    assert threading.active_count() <= n_threads
    spoilt, edges[-1] = unary.astype(float), (0, whole.n_nodes)
    spoilt[-1, -1, -1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        sg.MRF.grid(spoilt, sg.potts(3))
    with pytest.raises(ValueError, match="out of range"):
        sg.MRF(whole.unary, edges, sg.potts(3))
    with context.Context(threads=3).entered(), pytest.raises(ValueError, match="out of range"):
        whole.energy(3 * (np.arange(whole.n_nodes) == whole.n_nodes - 1))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_child_can_use_threads_after_its_parent_did(monkeypatch):
    monkeypatch.setattr(blocks, "LEAST_WORK", 1)
    expected = labels_on(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(labels_on, [2]).get(timeout=120) == expected


def test_an_error_in_a_thread_reaches_the_caller():
    with context.Context(threads=3).entered(), pytest.raises(ZeroDivisionError):
        threads.in_parallel(lambda number: 1 / number, [3, 2, 1, 0, 1])


@pytest.mark.parametrize("method", METHODS)
def test_memory_follows_the_real_costs(method):
    rng, n = np.random.default_rng(0), 4000
    unary = [rng.random(1000), *rng.random((n, 2))]
    edges = [(0, 1), (0, 2), *itertools.pairwise(range(1, n + 1))]
    tables = [rng.random((1000, 2)), rng.random((2, 2))]
    mrf = sg.MRF(unary, edges, tables, table_index=[0, 0, *[1] * (n - 1)])
    sg.solve(mrf, method, iterations=2)  # compiles
    tracemalloc.start()
    sg.solve(mrf, method, iterations=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 1000 * n / 8  # an eighth of the costs, padded to one label count


def test_a_solve_may_outlive_the_main_thread():
    program = """
import threading, numpy as np, sgga_core as sg
from sgga_core.runtime import threads
threads.PIECE = 8
def solve():
    threading.main_thread().join()
    print(sg.solve(sg.MRF.grid(np.ones((9, 9, 2)), sg.potts(2)), "icm", threads=2, progress=True).energy)
threading.Thread(target=solve).start()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "81.0"


def test_threads_follow_the_cores_that_a_container_allows(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("joblib.externals.loky.backend.context._cpu_count_cgroup", lambda _: 2)
    assert context.Context(threads=None).threads == 2


@pytest.mark.parametrize("method", METHODS)
def test_slices_change_no_label(method, monkeypatch):
    mrf = naive.random_grid(0, (12, 9), sg.truncated_linear(4, weight=20))
    whole = sg.solve(mrf, method, iterations=4).labels
    monkeypatch.setattr(context, "SLICE", 2000)
    assert np.array_equal(sg.solve(mrf, method, iterations=4).labels, whole)

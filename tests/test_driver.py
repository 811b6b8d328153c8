"""What every run has in common: limits, trace, seeds, Ctrl-C, and a quick import."""

import signal
import subprocess
import sys

import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core.driver.step import Step
from sgga_core.runtime.context import checkpoint
from sgga_core.sgga.schedule import kept_shares


@pytest.fixture
def mrf():
    return naive.random_grid(0, (20, 18), sg.truncated_linear(6, weight=9, truncation=3))


def test_the_schedule_is_equation_3_2():
    assert list(kept_shares(0.5)) == [1 - 0.5**t for t in range(10)]
    assert list(kept_shares(0)) == [0]
    assert len(list(kept_shares(0.9))) == 66


def test_iterations_stop_a_run_and_do_not_rescale_it(mrf):
    whole, cut = sg.solve(mrf, "sgga"), sg.solve(mrf, "sgga", iterations=7)
    assert (whole.stopped, cut.stopped, cut.iterations) == ("converged", "iterations", 7)
    assert np.array_equal(cut.trace.energy, whole.trace.energy[:8])
    assert np.array_equal(whole.trace.best_energy, np.minimum.accumulate(whole.trace.energy))
    assert whole.energy == whole.trace.best_energy[-1] == naive.energy(mrf, whole.labels)
    assert (np.diff(whole.trace.seconds) > 0).all()


def test_an_explicit_schedule_replaces_rho(mrf):
    by_rho, explicit = sg.solve(mrf, "sgga", rho=0.5), sg.solve(mrf, "sgga", schedule=list(kept_shares(0.5)))
    assert np.array_equal(by_rho.trace.energy, explicit.trace.energy)


def test_iterate_is_the_same_run_and_its_states_stay_as_they_were(mrf):
    states, result = list(sg.iterate(mrf, "sgga", seed=3)), sg.solve(mrf, "sgga", seed=3)
    assert [mrf.energy(state.labels) for state in states] == list(result.trace.energy[1:])
    assert np.array_equal(states[-1].best_labels, result.labels)
    assert not np.array_equal(result.trace.energy, sg.solve(mrf, "sgga", seed=4).trace.energy)


def test_a_run_descends_from_the_best_labeling_it_saw(mrf):
    optimum = sg.solve(mrf)
    assert sg.solve(mrf, "sgga", rho=0, init=optimum.labels).trace.energy[-1] == optimum.energy


def test_a_spent_time_limit_still_gives_a_labeling(mrf):
    result = sg.solve(mrf, "sgga", rho=1, time_limit=0)
    assert (result.stopped, result.energy) == ("time_limit", mrf.energy(result.labels))


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_returns_the_best_so_far(mrf, presses):
    good = sg.solve(mrf).labels

    def endless(mrf, labels, rng):
        yield Step(mrf.flat_labels(good))
        for _ in range(presses):
            signal.raise_signal(signal.SIGINT)
        while True:
            checkpoint()

    result = sg.solve(mrf, endless)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert result.stopped == "interrupted"
    assert np.array_equal(result.labels, good)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"method": "sga"}, "unknown method"),
        ({"method": "sgga", "rhoo": 1}, "unknown option 'rhoo'"),
        ({"method": "sgga", "rho": 1}, "never densifies"),
        ({"method": "sgga", "rho": 1.5}, "rho must be"),
        ({"method": "sgga", "bands": 17}, "bands must be"),
        ({"method": "sgga", "schedule": [0, 2]}, "schedule"),
        ({"method": "sgga", "order": ("down", "up")}, "permutation"),
        ({"without": ["magic"]}, "without must"),
        ({"iterations": 2.5}, "iterations must"),
        ({"time_limit": -1}, "time_limit must"),
    ],
)
def test_bad_arguments_name_their_cause(mrf, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        sg.solve(mrf, **arguments)


@pytest.mark.parametrize("factor", [2.0**-200, 2.0**60, 2.0**200])
@pytest.mark.parametrize("method", ["sgga", "trws"])
def test_the_unit_of_the_costs_does_not_matter(mrf, method, factor):
    scaled = mrf.with_costs(mrf.unary * factor, mrf.weights, mrf.tables.values * factor)
    plain, large = (sg.solve(model, method, iterations=5) for model in (mrf, scaled))
    assert np.array_equal(plain.labels, large.labels)


def test_huge_costs_that_must_be_paid_are_told_apart():
    """Three nodes cannot all differ with two labels, so the cheapest of the huge costs has to be paid."""
    tables = [size * np.eye(2) for size in (3e20, 1e15, 2e20)]
    mrf = sg.MRF([[0, 1], [0, 1], [0, 9]], [(0, 1), (1, 2), (0, 2)], tables)
    assert sg.solve(mrf).energy == naive.optimum(mrf)


def test_importing_compiles_nothing_and_loads_no_plotting_package():
    program = (
        "import sys; from numba.core import event\n"
        "with event.install_recorder('numba:compile') as recorder: import sgga_core\n"
        "print(len(recorder.buffer), [name for name in ('matplotlib', 'pandas') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "0 []"


def one_node_at_a_time(mrf, labels, rng, *, passes=2):
    for _ in range(passes):
        for node in rng.permutation(mrf.n_nodes)[:50]:
            trials = [
                np.where(np.arange(mrf.n_nodes) == node, label, labels) for label in range(mrf.max_labels)
            ]
            labels = min(trials, key=mrf.energy)
        yield labels.reshape(mrf.shape).tolist()


def test_a_function_is_a_method(mrf):
    result = sg.solve(mrf, one_node_at_a_time, passes=3)
    assert (result.method, result.iterations, result.stopped) == ("one_node_at_a_time", 3, "converged")
    assert (np.diff(result.trace.energy) < 0).all() and result.energy == mrf.energy(result.labels)
    with pytest.raises(ValueError, match="unknown option 'pases' for one_node_at_a_time, which takes passes"):
        sg.solve(mrf, one_node_at_a_time, pases=3)


def test_a_function_sees_true_energies_and_its_bound_certifies():
    mrf = sg.MRF([[5, np.inf], [7, 6]], [(0, 1)], sg.potts(2, np.inf), constant=3)

    def exhaustive(model, labels, rng):
        best = min(np.ndindex(2, 2), key=model.energy)
        assert model.energy(best) == 15 and np.isfinite(naive.all_energies(model)).all()
        yield sg.Step(best, 15)

    result = sg.solve(mrf, exhaustive)
    assert (result.energy, result.lower_bound, result.stopped) == (15, 15, "optimal")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda labels: labels + 6, "out of range"),
        (lambda labels: labels - 6, "out of range"),
        (lambda labels: labels[1:], "has shape"),
        (lambda labels: labels + 0.5, "must be integers"),
        (lambda labels: None, "labeling from solver"),
        (lambda labels: Step(labels, np.nan), "not a number"),
        (lambda labels: Step(labels, 1e9), "is above an energy"),
    ],
)
def test_what_a_function_yields_is_checked(mrf, spoil, cause):
    def solver(mrf, labels, rng):
        yield spoil(labels)

    with pytest.raises(ValueError, match=cause):
        sg.solve(mrf, solver)


@pytest.mark.parametrize(
    ("function", "cause"), [(lambda mrf, labels, rng: labels, "must yield"), (lambda mrf: [], "cannot call")]
)
def test_a_function_of_the_wrong_kind_is_refused(mrf, function, cause):
    with pytest.raises(ValueError, match=cause):
        sg.solve(mrf, function)


def test_a_schedule_may_be_a_function(mrf):
    by_rho, by_function = sg.solve(mrf, "sgga", rho=0.5), sg.solve(mrf, "sgga", schedule=lambda t: 1 - 0.5**t)
    assert np.array_equal(by_rho.trace.energy, by_function.trace.energy)
    with pytest.raises(ValueError, match="never densifies"):
        sg.solve(mrf, "sgga", schedule=lambda t: 0.5)

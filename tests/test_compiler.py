"""Our quicker compiler gives what numba's own does, and leaves a user's jitted functions alone."""

import gc
import itertools
import tracemalloc

import numba
import numpy as np
import pytest

from sgga_core.runtime import compiler
from sgga_core.runtime.jit import inline, subroutine

pytestmark = pytest.mark.kernels


def ours(function, **options):
    return numba.njit(function, pipeline_class=compiler.compiler_class(), **options)


def extremes(a, b):
    return min(a, b), max(a, b), max(1, a, b)


def test_min_and_max_are_numbas():
    quick = ours(extremes)
    plain = numba.njit(extremes)
    floats = itertools.product([np.nan, -0.0, 0.0, 2.5, -np.inf], repeat=2)
    for pair in [
        *floats,
        (np.int32(-3), np.uint32(7)),
        (np.float32(0.1), 2),
        (np.uint64(2**63), np.uint64(1)),
    ]:
        assert repr(quick(*pair)) == repr(plain(*pair))


def shuffle(array, row, column):
    array[row, column] = array[-1, 0] + 2.5
    array[0][np.uint32(1)] = len(array)
    return array[row][-2]


@pytest.mark.parametrize(
    "arrange", [np.array, np.asfortranarray, lambda array: array.repeat(2, 1)[::-1, ::2]]
)
def test_entries_are_read_and_written_as_in_numpy(arrange):
    array = arrange(np.arange(12).reshape(3, 4))
    expected = array.copy()
    assert ours(shuffle)(array, np.int32(-2), np.uint8(2)) == shuffle(expected, -2, 2)
    assert np.array_equal(array, expected)


def test_bounds_are_checked_on_request():
    with pytest.raises(IndexError):
        ours(shuffle, boundscheck=True)(np.zeros((3, 4)), 0, 4)


@inline
def twice(x):
    return 2 * x


@subroutine
def last_twice(array):
    return twice(array[-1])


def test_arrays_that_a_callee_makes_are_freed():
    make = ours(lambda size: np.ones(size))
    use = ours(lambda size: last_twice(make(size)))
    assert use(1) == 2
    tracemalloc.start()
    use(10**6)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 10**5 and peak >= 8 * 10**6


def test_a_returned_view_keeps_its_array():
    array = np.arange(5.0)
    tail = ours(lambda pair: (pair[0][2:], 1))((array, 0))[0]
    assert np.shares_memory(tail, array)
    del array
    assert tail.tolist() == [2, 3, 4]


def test_a_users_function_can_call_ours_and_use_all_of_numba():
    assert ours(lambda array: last_twice(array))(np.arange(3)) == 4
    assert numba.njit(lambda array: last_twice(array) + max([x for x in array[:2]]))(np.arange(3)) == 5  # noqa: C416
    assert gc.isenabled()


def test_an_untested_release_gets_numbas_own_compiler(monkeypatch):
    monkeypatch.setattr(compiler, "NEWEST_TESTED", (0, 1))
    assert compiler.compiler_class() is numba.core.compiler.Compiler

"""The decorators that all jitted code is compiled with.

| decorator      | is for                                                                   |
|----------------|--------------------------------------------------------------------------|
| `kernel`       | a function that Python calls. It is compiled once, and cached on disk    |
| `lazy_kernel`  | the same, but small inputs are interpreted while it is not yet compiled  |
| `subroutine`   | a function that only kernels call                                        |
| `inline`       | a subroutine that is copied into each caller                             |

None of them uses fastmath, which would break infinite costs.
"""

import time
import types
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from typing import Any

import numba
import numpy as np

from sgga_core.runtime.compiler import compiler_class
from sgga_core.runtime.kernel_cache import attach_cache, fingerprint, is_cached

# Lazy kernels are interpreted on arrays of up to so many entries, and for up to so many seconds between them.
# More of either would put off the wait for the compiler, and run at a hundredth of the speed for longer.
INTERPRETED_ENTRIES = 4096
INTERPRETED_SECONDS = 1.0


def _jit(function: Callable[..., Any], **options: Any) -> Any:
    # numba names a cache file after its function, and does not notice that a callee in another file has
    # changed. With the fingerprint in the name, such a change misses the cache.
    function.__qualname__ += "_" + fingerprint(function.__module__)
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": compiler_class()}
    return numba.njit(**options)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile at the first call, and keep the result on disk. Other threads run meanwhile.

    One that makes arrays takes much longer to compile. Where it is as simple, let the caller make them.
    """
    dispatcher = _jit(function, nogil=True, _nrt=True)
    attach_cache(dispatcher)
    return dispatcher


def subroutine(function: Callable[..., Any]) -> Any:
    """Code that only kernels call. It cannot allocate, and so pays for no reference counts."""
    return _jit(function, no_cpython_wrapper=True, _nrt=False)


def inline(function: Callable[..., Any]) -> Any:
    """A subroutine that is always inlined."""
    return _jit(function, no_cpython_wrapper=True, _nrt=False, forceinline=True)


class _LazyKernel:
    seconds_interpreted = 0.0  # by all of them

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.compiled = kernel(function)

    def __call__(self, *arguments: Any) -> Any:
        if self.compiled.overloads or not self._may_interpret(arguments):
            return self.compiled(*arguments)
        began = time.perf_counter()
        with np.errstate(all="ignore"):  # compiled code does not warn either
            answer = interpreted(self.compiled)(*arguments)
        _LazyKernel.seconds_interpreted += time.perf_counter() - began
        return answer

    def _may_interpret(self, arguments: tuple[Any, ...]) -> bool:
        is_small = _largest_array(arguments) <= INTERPRETED_ENTRIES
        return is_small and self.seconds_interpreted < INTERPRETED_SECONDS and not self._is_on_disk

    @cached_property
    def _is_on_disk(self) -> bool:
        return is_cached(self.compiled)


def lazy_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that a tiny model does not have to wait for: the same source runs as plain Python.

    Only Python can call it. It must not use vectors, and its work must be in proportion to its arrays.
    """
    return _LazyKernel(function)


def _largest_array(value: Any) -> int:
    if isinstance(value, tuple):
        return max(map(_largest_array, value), default=0)
    return value.size if isinstance(value, np.ndarray) else 0


@cache
def interpreted(jitted: Any) -> Callable[..., Any]:
    """A jitted function as plain Python, with all the jitted functions that it calls."""
    function = jitted.py_func
    if not isinstance(function, types.FunctionType):  # a built-in, such as `range`
        return function
    scope = dict(function.__globals__)
    for name in function.__code__.co_names:
        if hasattr(scope.get(name), "py_func"):
            scope[name] = interpreted(scope[name])
    return types.FunctionType(function.__code__, scope, argdefs=function.__defaults__)

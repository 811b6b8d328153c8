"""The decorators that every kernel is compiled with."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

_KERNEL_IMPORT = re.compile(r"^from sgga_core\.kernels\.(\w+) import", re.MULTILINE)


@cache
def _digest(path: Path) -> str:
    """A fingerprint of one kernel file and of every kernel file that it imports."""
    source = path.read_text(encoding="utf-8")
    imported = [_digest(path.with_name(f"{name}.py")) for name in _KERNEL_IMPORT.findall(source)]
    return hashlib.sha256("".join([source, *imported]).encode()).hexdigest()[:10]


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    # numba names a cache file after the function, and does not notice that a callee in another file
    # changed. With the fingerprint in the name, such a change misses the cache.
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename))
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(**options)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile at the first call and cache on disk. No fastmath: it breaks infinite costs."""
    return _compile(function, cache=True, nogil=True, _nrt=True)


def subroutine(function: Callable[..., Any]) -> Any:
    """Code that only kernels call. It cannot allocate, and so pays for no reference counts."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False)


def inline(function: Callable[..., Any]) -> Any:
    """A subroutine that is always inlined."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False, forceinline=True)

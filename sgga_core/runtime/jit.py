"""The decorators that every kernel is compiled with."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

_IMPORT = re.compile(r"^from (sgga_core[\w.]*) import (?:\(([^)]*)\)|(.*))", re.MULTILINE)
_ROOT = Path(__file__).parents[2]


@cache
def _digest(path: Path) -> str:
    """A fingerprint of one kernel file and of every file of the package that it imports."""
    source, imported = path.read_text(encoding="utf-8"), []
    for module, listed, inline in _IMPORT.findall(source):
        folder = _ROOT.joinpath(*module.split("."))
        names = re.findall(r"\w+", listed + inline)
        imported += [folder.with_suffix(".py"), *(folder / f"{name}.py" for name in names)]
    digests = [_digest(other) for other in imported if other.is_file()]
    return hashlib.sha256("".join([source, *digests]).encode()).hexdigest()[:10]


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    # numba names a cache file after the function, and does not notice that a callee in another file
    # changed. With the fingerprint in the name, such a change misses the cache.
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename))
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(**options)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile at the first call and cache on disk. No fastmath: it breaks infinite costs."""
    dispatcher = _compile(function, nogil=True, _nrt=True)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles anew
        dispatcher.enable_caching()
    return dispatcher


def subroutine(function: Callable[..., Any]) -> Any:
    """Code that only kernels call. It cannot allocate, and so pays for no reference counts."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False)


def inline(function: Callable[..., Any]) -> Any:
    """A subroutine that is always inlined."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False, forceinline=True)

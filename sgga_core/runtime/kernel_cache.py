"""The cache of compiled kernels on disk. If it is stale, damaged or full, that costs only time."""

import hashlib
import inspect
import sys
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache


class _ForgivingCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()  # a new index, so that the kernel can be saved again
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            self._name_file_after(self._index_key(signature, compiled.library.codegen))
            super().save_overload(signature, compiled)

    def _name_file_after(self, key: Any) -> None:
        """numba would take the first number that the function's index does not list.

        Two processes could then choose the same one for different argument types, and the index would lead
        to the wrong machine code for good. Now the worst outcome is a missing entry, which is compiled again.
        """
        digest = int(hashlib.sha256(repr(key).encode()).hexdigest()[:12], 16)
        files: Any = self._cache_file
        files._data_name = lambda number: files._data_name_pattern.format(number=digest + number)


def attach_cache(dispatcher: Any) -> None:
    with suppress(RuntimeError):  # no folder is writable, so each process compiles anew
        dispatcher._cache = _ForgivingCache(dispatcher.py_func)


def is_cached(dispatcher: Any) -> bool:
    """Whether an earlier process has compiled this kernel."""
    with suppress(Exception):  # there is no cache, or it is damaged
        return bool(dispatcher._cache._cache_file._load_index())
    return False


@cache
def fingerprint(module_name: str) -> str:
    """A digest of all that a module's kernels can be compiled from.

    That is its own source, the numbers and record types that it imports, and the fingerprints of the modules
    from which it imports jitted functions or named tuples. Kernels import all of these by name.
    """
    module = sys.modules[module_name]
    parts = [inspect.getsource(module)]
    for name, value in vars(module).items():
        if name.isupper() and isinstance(value, int | float | np.dtype):
            parts.append(repr(value))
        elif _is_compiled_in(value) and value.__module__ != module_name:
            parts.append(fingerprint(value.__module__))
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:10]


def _is_compiled_in(value: Any) -> bool:
    is_jitted = type(value).__module__.startswith("numba.core.")
    is_named_tuple = isinstance(value, type) and issubclass(value, tuple)
    return (is_jitted or is_named_tuple) and not value.__module__.startswith("numba")

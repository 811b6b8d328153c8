"""A digest of a value and of the code that it would run, the same in every process."""

import ast
import dis
import hashlib
import sys
import sysconfig
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import numpy as np

_INSTALLED = [Path(sysconfig.get_path(kind)).resolve() for kind in ("stdlib", "purelib", "platlib")]
_CLASS_BOOKKEEPING = {"__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl"}


def fingerprint(*values: object) -> str:
    """Raises TypeError if a value holds something that cannot be written down, such as an open file."""
    digest = hashlib.sha256()
    for part in _parts(values, {}):
        digest.update(f"{part}\0".encode() if isinstance(part, str) else part.data)
    return digest.hexdigest()[:32]


def source_of(module: str, without: Collection[str] = ()) -> str:
    """A digest of a module and of what it imports, directly or not, short of other installed packages.

    Comments and layout do not count.
    """
    digests, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) in digests or name in without:
            continue
        path = _file(name)
        if path and (_package(name) == _package(__name__) or not _is_installed(name)):
            digests[name], imports = _parsed(path, path.stat().st_mtime_ns, sys.modules[name].__package__)
            waiting += [inner if inner in sys.modules else outer for outer, inner in imports]
    return fingerprint(sorted(digests.items()))


def _parts(value: object, open_values: dict[int, int]) -> Iterator[str | np.ndarray]:
    """`open_values` are those that we are inside of: a function may call itself."""
    yield type(value).__name__
    if value is None or value is Ellipsis or isinstance(value, int | float | complex | str | bytes):
        yield repr(value)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
        yield from (f"{value.dtype} {value.shape}", np.ascontiguousarray(value))
    elif id(value) in open_values:
        yield f"back to {open_values[id(value)]}"
    else:
        open_values[id(value)] = len(open_values)
        for inner in _contents(value):
            yield from _parts(inner, open_values)
        del open_values[id(value)]
        yield "end"


def _contents(value: object) -> list[object]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, set | frozenset):
        return [*sorted(map(fingerprint, value))]
    if isinstance(value, ModuleType):
        return [_library(value.__name__) or source_of(value.__name__)]
    if isinstance(value, CodeType):  # not its file or line numbers, which change with every kernel
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    home = getattr(value, "__module__", None) or ""
    if isinstance(value, type | FunctionType) and (library := _library(home)):
        closure = getattr(value, "__closure__", None) or ()  # a library's decorator around a user's function
        return [library, value.__qualname__, [cell.cell_contents for cell in closure]]
    if isinstance(value, FunctionType):
        used = {name: value.__globals__.get(name) for name in sorted(_globals_of(value.__code__))}
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, used]
    if isinstance(value, type):
        return [value.__bases__, {k: v for k, v in vars(value).items() if k not in _CLASS_BOOKKEEPING}]
    if isinstance(value, property):
        return [value.fget]
    if hasattr(value, "__wrapped__"):  # jitted, cached or static
        return [value.__wrapped__]
    recipe = value.__reduce_ex__(4)  # what pickle would write
    if isinstance(recipe, str):
        return [recipe]
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]


def _globals_of(code: CodeType) -> set[str]:
    inner = [_globals_of(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    loads = [step for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    return {step.argval for step in loads}.union(*inner)


def _library(module: str) -> str:
    """What stands for a library's module; empty for a user's own, whose functions are read one by one."""
    if _package(module) == _package(__name__):
        return source_of(module)
    if module == "__main__" or module not in sys.modules or not _is_installed(module):
        return ""
    path = _file(module)
    return f"{module} {_version(module)} {path.stat().st_mtime_ns if path else ''}"


def _package(module: str) -> str:
    return module.partition(".")[0]


def _version(module: str) -> str:
    return str(getattr(sys.modules.get(_package(module)), "__version__", ""))


def _file(module: str) -> Path | None:
    return _located(getattr(sys.modules.get(module), "__file__", None) or "")[0]


def _is_installed(module: str) -> bool:
    return _located(getattr(sys.modules.get(module), "__file__", None) or "")[1]


@cache
def _located(file: str) -> tuple[Path | None, bool]:
    path = Path(file).resolve() if file.endswith(".py") else None
    return path, path is None or any(path.is_relative_to(folder) for folder in _INSTALLED)


@cache
def _parsed(path: Path, modified: int, package: str | None) -> tuple[str, list[tuple[str, str]]]:
    """The file's digest and its imports. `from a import b` gives ("a", "a.b"), since b may be a module."""
    tree, imports = ast.parse(path.read_bytes()), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [(alias.name, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            above = (package or "").rsplit(".", node.level - 1)[0] if node.level else ""
            outer = ".".join(filter(None, (above, node.module)))
            imports += [(outer, f"{outer}.{alias.name}") for alias in node.names]
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest(), imports

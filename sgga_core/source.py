"""Which version of this package's code is running, for those who keep its results."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).parent


def running_digest() -> str | None:
    """A digest of all the package's source, as it was imported.

    None once a file has been changed: any mixture of old and new modules may then be running.
    """
    return _DIGEST if _modification_times() == _TIMES else None


def signed(call: Callable[[], Any]) -> tuple[Any, str | None]:
    """The call's answer, and the digest of the code that gave it. A worker's may differ from ours."""
    return call(), running_digest()


def _modification_times() -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in sorted(_ROOT.rglob("[!.]*.py"))}


def _digest(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.relative_to(_ROOT).as_posix().encode())
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


_TIMES = _modification_times()
_DIGEST = _digest(list(_TIMES))

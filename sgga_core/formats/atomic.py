"""Write a file whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def check_target(path: Path) -> None:
    if path.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if not path.resolve().parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.resolve().parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise PermissionError(f"cannot write {path}: permission denied")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` only if the block succeeds."""
    check_target(path)
    target = path.resolve()
    temporary = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield temporary
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    except OSError as error:  # it names the temporary file, or none
        cause = os.strerror(error.errno) if error.errno else f"{error}; is the disk full?"
        raise type(error)(f"cannot write {path}: {cause}") from error
    finally:
        temporary.unlink(missing_ok=True)

"""Text files that may be compressed, and read errors that name their file."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

PACKERS: dict[str, Callable[..., TextIO]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in PACKERS else path


def opener(path: Path) -> Callable[..., TextIO]:
    return PACKERS.get(path.suffix.lower(), open)


def open_text(path: Path) -> TextIO:
    return opener(path)(path, "rt", encoding="utf-8-sig")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Whatever is wrong with the file's content becomes a ValueError that starts with its name."""
    try:
        yield
    except UnicodeDecodeError:
        raise ValueError(f"{path}: not UTF-8 text; save it as UTF-8, or name it for what it holds") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        if getattr(error, "errno", None):  # the system's complaint, not an unpacker's
            raise
        raise ValueError(f"{path}: truncated or damaged {path.suffix} file: {error}") from None

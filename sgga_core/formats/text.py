"""Text files that may be compressed, and read errors that name their file."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

PACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in PACKERS else path


def open_text(path: Path) -> TextIO:
    return PACKERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig")


@contextmanager
def writing(temporary: Path, name: Path) -> Iterator[TextIO]:
    """Write to `temporary` what is to be called `name`, compressed as that name says."""
    packing = name.suffix.lower()
    with temporary.open("wb") as file:
        packed: Any = file
        if packing == ".gz":  # its header holds the name of what is inside
            packed = gzip.GzipFile(name.stem, "wb", fileobj=file)
        elif packing in PACKERS:
            packed = PACKERS[packing](file, "wb")
        with io.TextIOWrapper(packed, encoding="ascii", newline="\n") as text:
            yield text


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

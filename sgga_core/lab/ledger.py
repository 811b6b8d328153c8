"""A folder's list of the files that sgga wrote there, with checksums, so that it replaces no others."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

NAME = ".sgga-written"


def exists(folder: Path) -> bool:
    return (folder / NAME).is_file()


def add(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Only ever appends, so that notebooks which run side by side lose none of each other's lines."""
    lines = "".join(f"{_line(name, content)}\n" for name, content in files)
    with (folder / NAME).open("a", encoding="utf-8") as ledger:
        ledger.write(lines)


def unlisted(folder: Path, names: Iterable[str]) -> list[str]:
    """Those of the named files that exist, but not as sgga wrote them."""
    present = {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}
    lines = set((folder / NAME).read_text("utf-8").splitlines())
    return [name for name, content in present.items() if _line(name, content) not in lines]


def guard(folder: Path, names: Iterable[str]) -> None:
    """In a folder that has a ledger, refuse to replace a file that it does not list."""
    if exists(folder):
        refuse_to_replace(folder, unlisted(folder, names))


def refuse_to_replace(folder: Path, names: list[str]) -> None:
    if names:
        more = f" (and {len(names) - 1} more)" if names[1:] else ""
        raise FileExistsError(
            f"{folder / names[0]}{more} would be replaced, but sgga did not write it or it was edited since:"
            " move it, or choose another folder"
        )


def _line(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {name}"

"""A folder's list of the files that sgga wrote there, with checksums. Nothing else proves a file ours."""

import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path

from sgga_core.formats.atomic import replacing

NAME = ".sgga-written"
PUBLISHED = ".sgga-published"  # a second list, of the files that git brings, which is committed with them
BACKUP = "sgga-backup"


def exists(folder: Path) -> bool:
    return (folder / NAME).is_file()


def read(folder: Path) -> dict[str, set[str]]:
    """For each file that sgga has written, every checksum that it has had."""
    checksums: dict[str, set[str]] = {}
    for path in (folder / NAME, folder / PUBLISHED):
        if path.is_file():
            for line in path.read_text("utf-8", "surrogateescape").splitlines():
                digest, _, name = line.partition("  ")
                checksums.setdefault(name, set()).add(digest)
    return checksums


def add(folder: Path, name: str, content: bytes) -> None:
    """Only ever appends, so that notebooks which run side by side lose none of each other's lines."""
    with (folder / NAME).open("a", encoding="utf-8", errors="surrogateescape") as ledger:
        ledger.write(_line(name, content))


def publish(folder: Path, names: Iterable[str]) -> None:
    """Write the list that is committed, for these files as they now stand."""
    lines = [_line(name, (folder / name).read_bytes()) for name in sorted(names)]
    with replacing(folder / PUBLISHED) as temporary:
        temporary.write_bytes("".join(lines).encode())


def unlisted(folder: Path, names: Iterable[str]) -> list[str]:
    """Those of the named files that exist, but not as sgga wrote them."""
    listed = read(folder)
    present = [name for name in names if (folder / name).is_file()]
    return [name for name in present if checksum((folder / name).read_bytes()) not in listed.get(name, ())]


def back_up(folder: Path, name: str) -> Path:
    """Copy a file to where nothing replaces it: the copy's name holds its checksum."""
    original = folder / name
    digest = checksum(original.read_bytes())[:12]
    copy = (folder / BACKUP / name).with_stem(f"{original.stem}.{digest}")
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(original, copy)
    return copy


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


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _line(name: str, content: bytes) -> str:
    return f"{checksum(content)}  {name}\n"

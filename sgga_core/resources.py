"""Find the project's `data`, `notebooks` and `docs` folders: inside an installed wheel, or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def folder(name: str) -> Path:
    bundled = _PACKAGE / "_bundled"
    return (bundled if bundled.is_dir() else _PACKAGE.parent) / name


DATA = folder("data")
NOTEBOOKS = folder("notebooks")

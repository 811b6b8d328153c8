"""Copies of the notebooks that work away from the clone, with or without solutions."""

import json
import posixpath
import re
from collections.abc import Callable
from pathlib import Path

from sgga_core import resources
from sgga_core.formats.atomic import replacing
from sgga_suite import solutions, suite

_LINK = re.compile(r"(!?\[([^\[\]]*)\])\(([\w./-]+\.\w+)(#[^)\s]*)?\)")  # to a file, not to an address
_SOLUTION = re.compile(rb'"(solution|hide-cell)"')  # the second is the tag in copies from 0.1.0


def copy_to(folder: Path, with_solutions: bool = True) -> tuple[list[Path], list[Path]]:
    """Copy the files that are not there yet. Returns those, and the ones kept although they differ."""
    contents = {folder / name: content for name, content in everything(with_solutions).items()}
    kept = [path for path, content in contents.items() if path.exists() and path.read_bytes() != content]
    for path in kept:
        if not with_solutions and path.suffix == ".ipynb" and _SOLUTION.search(path.read_bytes()):
            raise FileExistsError(f"{path} holds solutions: choose a new folder for the students' copies")
    copied = [path for path in contents if not path.exists()]
    for path in copied:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as temporary:
            temporary.write_bytes(contents[path])
    return copied, kept


def everything(with_solutions: bool) -> dict[str, bytes]:
    """The notebooks, and under reference/ the manual and the published report, to which they link."""
    root = resources.NOTEBOOKS.parent
    places = {f"notebooks/{n.name}.ipynb": f"{n.name}.ipynb" for n in suite.everything()}
    for pattern in ("docs/*.md", "figures/README.md", "figures/*.png", "figures/*.csv"):
        names = (path.relative_to(root).as_posix() for path in sorted(root.glob(pattern)))
        places |= {name: f"reference/{name}" for name in names}
    return {place: _moved(name, places, with_solutions) for name, place in places.items()}


def alone(notebook: suite.Notebook, with_solutions: bool) -> bytes:
    """One notebook, whose links to other files are plain text."""
    return _moved(f"notebooks/{notebook.name}.ipynb", {}, with_solutions)


def _moved(name: str, places: dict[str, str], with_solutions: bool) -> bytes:
    def relinked(link: re.Match[str]) -> str:
        shown, words, path, anchor = link.groups("")
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), path))
        if target not in places:
            return words
        return f"{shown}({posixpath.relpath(places[target], posixpath.dirname(places[name]) or '.')}{anchor})"

    source = resources.NOTEBOOKS.parent / name
    if source.suffix == ".md":
        return _LINK.sub(relinked, source.read_text("utf-8")).encode()
    if source.suffix == ".ipynb":
        return _notebook(source, relinked, with_solutions)
    return source.read_bytes()


def _notebook(source: Path, relinked: Callable[[re.Match[str]], str], with_solutions: bool) -> bytes:
    notebook = json.loads(source.read_bytes())  # nbformat comes only with an extra
    if not with_solutions:
        notebook["cells"] = [cell for cell in notebook["cells"] if not solutions.tagged(cell, solutions.TAG)]
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            cell["source"] = _LINK.sub(relinked, "".join(cell["source"])).splitlines(keepends=True)
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()

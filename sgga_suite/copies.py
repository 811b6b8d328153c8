"""Copies of the notebooks that work away from the clone. Those without solutions are a handout."""

import posixpath
import re
from pathlib import Path

from sgga_core.formats.atomic import replacing
from sgga_suite import solutions, suite, wheel

_LINK = re.compile(r"(!?\[([^\[\]]*)\])\(([\w./-]+\.\w+)(#[^)\s]*)?\)")  # to a file, not to an address
_HEADING = re.compile(r"^##+ (.+)$", re.MULTILINE)
_README = """# The SGGA course

In this folder, in a virtual environment of Python 3.11 or newer:

    python -m pip install "./{wheel}[notebooks]"
    sgga lab --dir .

The lessons are in `course/`, and the manual is in `reference/docs/`.
"""


def copy_to(folder: Path, with_solutions: bool = True) -> tuple[list[Path], list[Path]]:
    """Copy the files that are not there yet. Returns those, and the ones kept although they differ."""
    contents = {folder / name: content for name, content in everything(with_solutions).items()}
    kept = [path for path, content in contents.items() if path.exists() and path.read_bytes() != content]
    if kept and not with_solutions:
        raise FileExistsError(
            f"{kept[0]} differs from the handout's, and may hold answers or solutions: choose a new folder"
        )
    copied = [path for path in contents if not path.exists()]
    for path in copied:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as temporary:
            temporary.write_bytes(contents[path])
    return copied, kept


def everything(with_solutions: bool) -> dict[str, bytes]:
    """The notebooks, and under reference/ the manual and the report. A handout also has the package."""
    notebooks = suite.everything()
    reference = suite.reference(with_solutions)
    places = {_name_in_clone(notebook): f"{notebook.name}.ipynb" for notebook in notebooks}
    places |= {name: f"reference/{name}" for name in reference}

    contents = {}
    for notebook in notebooks:
        contents[places[_name_in_clone(notebook)]] = _notebook(notebook, places, with_solutions)
    for name, path in reference.items():
        if path.suffix == ".md":
            text = _relinked(path.read_text("utf-8"), name, places)
            contents[places[name]] = _HEADING.sub(_anchored, text).encode()
        else:
            contents[places[name]] = path.read_bytes()
    if not with_solutions:
        wheel_name, package = wheel.build(with_solutions=False)
        contents[wheel_name] = package
        contents["README.md"] = _README.format(wheel=wheel_name).encode()
    return contents


def alone(notebook: suite.Notebook, with_solutions: bool) -> bytes:
    """One notebook, whose links to other files are plain text."""
    return _notebook(notebook, {}, with_solutions)


def _name_in_clone(notebook: suite.Notebook) -> str:
    return f"notebooks/{notebook.name}.ipynb"


def _notebook(notebook: suite.Notebook, places: dict[str, str], with_solutions: bool) -> bytes:
    copy = solutions.pristine(notebook.path, with_solutions)
    for cell in copy["cells"]:
        if cell["cell_type"] == "markdown":
            text = _relinked("".join(cell["source"]), _name_in_clone(notebook), places)
            cell["source"] = text.splitlines(keepends=True)
    return solutions.as_file(copy)


def _anchored(heading: re.Match[str]) -> str:
    """Our links name a heading as GitHub does, `#the-rules`. JupyterLab would know only `#The-rules`."""
    anchor = re.sub(r"[^\w -]", "", heading[1].lower()).replace(" ", "-")
    return f'<a id="{anchor}"></a>\n\n{heading[0]}'


def _relinked(text: str, name: str, places: dict[str, str]) -> str:
    """The Markdown of the file `name`, with its links following the files to their new `places`.

    A link to a file that is not copied becomes plain text.
    """

    def moved(link: re.Match[str]) -> str:
        shown, words, path, anchor = link.groups("")
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), path))
        if target not in places:
            return words
        folder = posixpath.dirname(places[name]) or "."
        return f"{shown}({posixpath.relpath(places[target], folder)}{anchor})"

    return _LINK.sub(moved, text)

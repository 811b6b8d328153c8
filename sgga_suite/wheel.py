"""The running package as a wheel, for the book and the handouts to offer.

hatchling builds it from pyproject.toml, as pip does, and needs no network. An installed package carries that
file, so its own files can be laid out as a clone again.
"""

import shutil
import tempfile
from pathlib import Path

from sgga_core import resources
from sgga_suite import solutions, suite

_PROJECT_FILES = ("pyproject.toml", "README.md", "LICENSE")
_BY_PRODUCTS = shutil.ignore_patterns(".*", "__pycache__", "_bundled")


def build(with_solutions: bool) -> tuple[str, bytes]:
    """The wheel's file name and content."""
    from hatchling.builders.wheel import WheelBuilder  # here, so that the other commands start without it

    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        _lay_out(project, with_solutions)
        (built,) = WheelBuilder(str(project)).build(directory=scratch, versions=["standard"])
        return Path(built).name, Path(built).read_bytes()


def _lay_out(project: Path, with_solutions: bool) -> None:
    for folder in (*suite.PACKAGES, resources.DATA):
        shutil.copytree(folder, project / folder.name, ignore=_BY_PRODUCTS)

    contents = {name: (resources.DATA.parent / name).read_bytes() for name in _PROJECT_FILES}
    for name, path in suite.reference(with_solutions).items():
        contents[name] = path.read_bytes()
    for notebook in suite.everything():
        pristine = solutions.pristine(notebook.path, with_solutions)
        contents[f"notebooks/{notebook.name}.ipynb"] = solutions.as_file(pristine)

    for name, content in contents.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(content)

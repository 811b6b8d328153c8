"""Which notebooks there are, and where their results go."""

import os
from dataclasses import dataclass
from pathlib import Path

import sgga_core
from sgga_core import resources

PACKAGES = (Path(sgga_core.__file__).parent, Path(__file__).parent)
PARTS = {"thesis": "The thesis", "beyond": "Beyond the thesis", "course": "The course"}
REPORT_PAGES = ("README.md", "results.md", "evidence.md", "methods.md")  # in a folder of results
_REFERENCE = (
    "docs/*.md",
    "docs/*.png",
    *(f"figures/{page}" for page in REPORT_PAGES),
    "figures/*.png",
    "figures/*.csv",
)
_FOR_TEACHERS = "docs/teaching.md"


@dataclass(frozen=True)
class Notebook:
    name: str  # such as "course/04_graph_cuts"
    path: Path

    @property
    def part(self) -> str:
        return self.name.rpartition("/")[0]

    def executed(self, out: Path) -> Path:
        return out / "executed" / f"{self.name}.ipynb"


def everything() -> list[Notebook]:
    """The index, then each part in the order in which the index last mentions its notebooks."""
    root = resources.NOTEBOOKS
    found = [Notebook(path.stem, path) for path in root.glob("00_index.ipynb")]
    index = "".join(notebook.path.read_text("utf-8") for notebook in found)
    for part in PARTS:
        own = [Notebook(f"{part}/{path.stem}", path) for path in sorted((root / part).glob("[!.]*.ipynb"))]
        found += sorted(own, key=lambda notebook: index.rfind(f"({notebook.name}.ipynb)"))
    return found


def reference(with_solutions: bool) -> dict[str, Path]:
    """The files of the manual and of the published report, by their names in a clone."""
    root = resources.NOTEBOOKS.parent
    files = {}
    for pattern in _REFERENCE:
        for path in sorted(root.glob(pattern)):
            files[path.relative_to(root).as_posix()] = path
    if not with_solutions:
        files.pop(_FOR_TEACHERS, None)
    return files


def select(names: tuple[str, ...]) -> list[Notebook]:
    """The notebooks given by folder, path or any piece of their name; without names, all."""
    known = everything()
    if not names:
        return known
    chosen = set()
    for name in names:
        piece = Path(name.lower()).as_posix().removesuffix(".ipynb")
        exact = [n for n in known if piece == n.part or Path(name).resolve() in (n.path, n.path.parent)]
        found = exact or [n for n in known if piece in n.name]
        if not found:
            raise ValueError(f"no notebook matches {name!r}; there are {', '.join(n.name for n in known)}")
        chosen.update(found)
    return [notebook for notebook in known if notebook in chosen]


def checkout() -> Path | None:
    """The clone that the package runs from, if it does."""
    root = resources.NOTEBOOKS.parent
    return root if _is_clone(root) else None


def _is_clone(folder: Path) -> bool:
    return (folder / "run_all.sh").is_file()


def home() -> Path:
    """Where the default folders are: at the top of the clone, or else in the current folder."""
    return checkout() or Path.cwd()


def is_published(folder: Path) -> bool:
    """Whether this is a clone's figures/."""
    return folder.resolve().name == "figures" and _is_clone(folder.resolve().parent)


def results_folder(quick: bool, out: Path | None) -> Path:
    published = (home() / "figures").resolve()
    if out is None:
        return home() / "build" / "quick" if quick else published
    if quick and _is_clone(home()) and out.resolve().is_relative_to(published):
        raise ValueError("a --quick run may not replace the full results in figures/: give another --out")
    return out.resolve()


def environment() -> dict[str, str]:
    """The settings that name folders, made absolute: kernels start in folders of their own."""
    names = ("SGGA_DATA", "SGGA_CACHE", "NUMBA_CACHE_DIR")
    return {name: str(Path(os.environ[name]).expanduser().resolve()) for name in names if os.getenv(name)}

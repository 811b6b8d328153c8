"""Whether a run may write to a folder. All is checked before anything runs, and a check changes nothing."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sgga_core.lab import ledger
from sgga_suite import suite

_OUR_TITLE = re.compile(rb"<title>(.* - )?SGGA( \(quick run.*)?</title>")


@dataclass(frozen=True)
class Layout:
    """What a command writes. `Output.write` still guards any file that the patterns do not foresee."""

    patterns: tuple[str, ...]
    recognises: Callable[[Path, str], bool]  # a file of ours, in a folder that has no ledger

    def check(self, folder: Path) -> None:
        names = self._present(folder)
        if ledger.exists(folder) and not suite.is_published(folder):
            theirs = ledger.unlisted(folder, names)
        else:
            theirs = [name for name in names if not self.recognises(folder, name)]
        ledger.refuse_to_replace(folder, theirs)

    def claim(self, folder: Path) -> None:
        """Make the folder and start its ledger. A clone's figures/ gets none, since git writes there too."""
        self.check(folder)
        folder.mkdir(parents=True, exist_ok=True)
        if not ledger.exists(folder) and not suite.is_published(folder):
            ledger.add(folder, ((name, (folder / name).read_bytes()) for name in self._present(folder)))

    def _present(self, folder: Path) -> list[str]:
        paths = (path for pattern in self.patterns for path in sorted(folder.glob(pattern)))
        return [path.relative_to(folder).as_posix() for path in paths if path.is_file()]


def check_results(folder: Path, quick: bool) -> None:
    RESULTS.check(folder)
    if quick and any(not stamp["quick"] for stamp in _stamps(folder)):
        raise ValueError(
            f"{folder} holds full-size results, which --quick may not replace: give another --out"
        )


def _stamps(folder: Path) -> list[dict[str, Any]]:
    """What each finished notebook noted about its run."""
    paths = [*folder.glob("records/*.*.json"), *(n.executed(folder) for n in suite.everything())]
    return [stamp for stamp in map(_stamp, paths) if "quick" in stamp]


def _stamp(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        return content["metadata"]["sgga"] if path.suffix == ".ipynb" else dict(content)
    except (OSError, ValueError, TypeError, KeyError):
        return {}


def _is_result(folder: Path, name: str) -> bool:
    if name == "README.md":
        return b"`sgga reproduce` writes this page" in (folder / name).read_bytes()
    if name.endswith((".ipynb", ".json")):
        return "quick" in _stamp(folder / name)
    # A run makes executed/<part> first, so even an interrupted one leaves its mark.
    ran = any((folder / "executed" / part).is_dir() for part in ("thesis", "beyond"))
    if name == "batch.csv":
        return (folder / "executed" / "beyond").is_dir()
    if name == "runs.csv":
        return any(folder.glob("records/*.csv"))
    return ran or any(folder.glob("records/*.*.json"))


def _is_page(folder: Path, name: str) -> bool:
    page = folder / (name if name.endswith(".html") else "notebooks/00_index.html")
    return page.is_file() and bool(_OUR_TITLE.search(page.read_bytes()))


_FIGURES_AND_TABLES = ("fig_[0-9]_*", "table_[0-9]_*", "extra_*", "guided_*")
RESULTS = Layout(
    (
        *("README.md", "batch.csv", "runs.csv"),
        *("records/*.*.json", "records/*.*.csv", "executed/00_index.ipynb"),
        *(f"executed/{part}/*.ipynb" for part in suite.PARTS),
        *(f"{stem}.{suffix}" for stem in _FIGURES_AND_TABLES for suffix in ("png", "pdf", "csv", "tex")),
    ),
    _is_result,
)
SITE = Layout(
    (
        *("index.html", "search.html", "searchindex.js", "objects.inv", ".buildinfo"),
        *("docs/*.html", "figures/README.html", "notebooks/**/*.html"),
        *("_static/**/*", "_images/*", "_downloads/**/*"),
    ),
    _is_page,
)

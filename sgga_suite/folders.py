"""Whether a run may write to a folder. All is checked before anything runs, and a check changes nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sgga_core.lab import ledger
from sgga_suite import earlier, suite


@dataclass(frozen=True)
class Layout:
    """What a command writes. `Output.write` backs up any file that the patterns do not foresee."""

    patterns: tuple[str, ...]
    is_earlier: Callable[[Path, str], bool]  # whether a release that kept no checksums wrote this file

    def check(self, folder: Path) -> list[str]:
        """Refuse a file that is not ours. Returns those of an earlier release, which have no checksum yet."""
        listed = ledger.read(folder)
        unproven = ledger.unlisted(folder, self._present(folder))
        theirs = [name for name in unproven if name in listed or not self.is_earlier(folder, name)]
        ledger.refuse_to_replace(folder, theirs)
        return unproven

    def claim(self, folder: Path) -> None:
        """Make the folder, and take over an earlier release's files.

        Nothing shows whether those were edited since, so each is backed up.
        """
        names = self.check(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            ledger.back_up(folder, name)
        for name in names:
            ledger.add(folder, name, (folder / name).read_bytes())
        if names:
            print(f"Copied {len(names)} files of an earlier release to {folder / ledger.BACKUP}.")

    def _present(self, folder: Path) -> list[str]:
        paths = (path for pattern in self.patterns for path in sorted(folder.glob(pattern)))
        return [path.relative_to(folder).as_posix() for path in paths if path.is_file()]


def check_results(folder: Path, quick: bool) -> None:
    RESULTS.check(folder)
    stamped = [
        *folder.glob("records/*.*.json"),
        *(notebook.executed(folder) for notebook in suite.everything()),
    ]
    if quick and any(earlier.stamp(path).get("quick") is False for path in stamped):
        raise ValueError(
            f"{folder} holds full-size results, which --quick may not replace: give another --out"
        )


def publish(folder: Path) -> None:
    """List the results that git tracks, so that every clone can prove them ours."""
    names = [name for name in ledger.read(folder) if (folder / name).is_file()]
    tracked = [name for name in names if not name.endswith((".pdf", ".tex", ".ipynb"))]
    ledger.publish(folder, set(tracked) - set(ledger.unlisted(folder, tracked)))


_FIGURES_AND_TABLES = ("fig_[0-9]_*", "table_[0-9]_*", "extra_*", "guided_*", "write_a_solver_race")
RESULTS = Layout(
    (
        *suite.REPORT_PAGES,
        "runs.csv",
        "records/*.*.json",
        "records/*.*.csv",
        "executed/00_index.ipynb",
        *(f"executed/{part}/*.ipynb" for part in suite.PARTS),
        *(f"{stem}.{suffix}" for stem in _FIGURES_AND_TABLES for suffix in ("png", "pdf", "csv", "tex")),
    ),
    earlier.is_result,
)
SITE = Layout(
    (
        *("index.html", "search.html", "searchindex.js", "objects.inv", ".buildinfo"),
        *("docs/*.html", "figures/*.html", "notebooks/**/*.html"),
        *("_static/**/*", "_images/*", "_downloads/**/*"),
    ),
    earlier.is_part_of_site,
)

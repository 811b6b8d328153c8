"""What a notebook leaves beside its files when it has run to its end. The report trusts nothing else."""

import json
import platform
import shutil
import subprocess
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from joblib import cpu_count
from llvmlite.binding import get_host_cpu_name

import sgga_core
from sgga_core import resources
from sgga_core.lab import parallel
from sgga_suite.thesis.catalogue import NOTEBOOKS, Contents


@dataclass
class Record:
    notebook: str
    subject: str
    data: str
    quick: bool = False
    stand_in: bool = False
    finished: float = 0.0  # seconds since 1970
    machine: str = ""
    sections: dict[str, str] = field(default_factory=dict)  # Markdown, by the name of the file that it shows
    findings: list[str] = field(default_factory=list)
    code: str = ""  # the commit
    inputs: dict[str, str] = field(default_factory=dict)  # each instance's checksum

    @property
    def contents(self) -> Contents:
        return NOTEBOOKS[self.notebook]

    @property
    def path(self) -> str:
        return f"records/{self.notebook}.{self.subject}.json"

    @property
    def runs_path(self) -> str:
        return f"records/{self.notebook}.{self.subject}.csv"

    @property
    def substitute(self) -> str:
        """Why these results cannot judge the thesis; empty if they can."""
        reasons = ["quick run"] * self.quick + [f"stand-in {self.subject}"] * self.stand_in
        return ", ".join(reasons)

    def absent(self, folder: Path) -> list[str]:
        """What should be in the folder and is not. A record without `code` is from the first release."""
        files = self.contents.files(self.subject) if self.code else list(self.sections)
        return [name for name in files if name not in self.sections or not (folder / name).is_file()]

    def runs(self, folder: Path) -> pd.DataFrame | None:
        """The first release kept means alone."""
        path = folder / self.runs_path
        return read_runs(path) if self.code and path.is_file() else None

    def text(self) -> str:
        return json.dumps(asdict(self), indent=1, ensure_ascii=False) + "\n"


def read(folder: Path, notebook: str) -> list[Record]:
    """A notebook's records, one for each subject, the newest first."""
    found = []
    for path in folder.glob(f"records/{notebook}.*.json"):
        try:
            found.append(Record(**json.loads(path.read_bytes())))
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path} is damaged ({error}): delete it and run {notebook} again") from None
    return sorted(found, key=lambda record: -record.finished)


def read_runs(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype={"table": str, "instance": str})


def this_code() -> str:
    """The version, and in a clone the commit. Results that were written since do not count as a change."""
    git = ["git", "-C", str(resources.NOTEBOOKS.parent)]
    code = ["sgga_core", "sgga_suite", "notebooks", "data"]
    if not (resources.NOTEBOOKS.parent / ".git").exists() or not shutil.which("git"):
        return f"sgga {sgga_core.__version__}"
    commit, changes = (
        subprocess.run([*git, *command], capture_output=True, text=True).stdout.strip()
        for command in (["rev-parse", "--short=12", "HEAD"], ["status", "--porcelain", "-uno", *code])
    )
    return f"sgga {sgga_core.__version__}, commit {commit or 'unknown'}{' with changes' if changes else ''}"


def this_machine() -> str:
    processor = f"{platform.system()} {platform.machine()} ({get_host_cpu_name()}), {cpu_count()} cores"
    workers = "solved on a Dask cluster" if parallel.scheduler() else f"workers: {parallel.workers()}"
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scipy", "scikit-image"))
    return f"{processor}, {workers}; Python {platform.python_version()}, {packages}"

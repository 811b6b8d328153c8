"""What a notebook leaves beside its files when it has run to its end. The report trusts nothing else."""

import json
import platform
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from joblib import cpu_count
from llvmlite.binding import get_host_cpu_name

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

    @property
    def contents(self) -> Contents:
        return NOTEBOOKS[self.notebook]

    @property
    def path(self) -> str:
        return f"records/{self.notebook}.{self.subject}.json"

    @property
    def substitute(self) -> str:
        """Why these results cannot judge the thesis; empty if they can."""
        reasons = ["quick run"] * self.quick + [f"stand-in {self.subject}"] * self.stand_in
        return ", ".join(reasons)

    def absent(self, folder: Path) -> list[str]:
        files = self.contents.files(self.subject)
        return [name for name in files if name not in self.sections or not (folder / name).is_file()]

    def tables(self, folder: Path) -> dict[str, pd.DataFrame]:
        names = {key: self.contents.table(key, self.subject) for key in self.contents.tables}
        return {key: pd.read_csv(folder / f"{name}.csv") for key, name in names.items()}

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


def this_machine() -> str:
    processor = f"{platform.system()} {platform.machine()} ({get_host_cpu_name()}), {cpu_count()} cores"
    workers = "solved on a Dask cluster" if parallel.scheduler() else f"workers: {parallel.workers()}"
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scipy", "scikit-image"))
    return f"{processor}, {workers}; Python {platform.python_version()}, {packages}"

"""Finished runs on disk, so that an interrupted comparison resumes and a figure is redrawn without solving.

SGGA_FRESH=1 re-uses none.
"""

import os
import platform
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numba
import numpy as np
from IPython.display import display
from llvmlite.binding import get_host_cpu_name

from sgga_core import checks
from sgga_core.driver.progress import progress_bar
from sgga_core.formats.atomic import replacing
from sgga_core.lab import parallel
from sgga_core.lab.fingerprint import fingerprint
from sgga_core.lab.output import Output

Answer = Mapping[str, Any]  # arrays, numbers and text
Place = Output | str | os.PathLike[str] | None


class Job(NamedTuple):
    call: Callable[[], Answer]
    key: str = ""  # a fingerprint of all that decides the answer; without one, the answer is not kept


def run_all(
    jobs: Sequence[Job], place: Place, workers: int | None = None, progress: bool | None = None
) -> list[Answer]:
    """Each job's answer: from the store at `place` if it is there, or else from a worker."""
    n_workers = parallel.workers() if workers is None else checks.count(workers, "workers")
    store = _Store.at(place)
    fresh = os.environ.get("SGGA_FRESH", "") not in ("", "0")
    answers = [None if fresh or not store else store.read(job.key) for job in jobs]
    due = {number: job.call for number, job in enumerate(jobs) if answers[number] is None}
    finished = parallel.as_finished(due, n_workers)
    with progress_bar(progress, total=len(due), desc="compare", unit="run") as bar, closing(finished):  # type: ignore[type-var]
        if due:  # at once, since nothing else would draw it until the first run ends
            bar.delay = 0
            bar.refresh()
        for number, answer in finished:
            answers[number] = answer
            if store and jobs[number].key:
                store.write(jobs[number].key, answer)
            bar.update()
    if isinstance(place, Output):  # `sgga reproduce` adds these up
        facts = {"runs": len(jobs), "reused": len(jobs) - len(due)}
        text = "Re-used {reused} of {runs} runs.".format(**facts) if facts["reused"] else ""
        display({"text/plain": text}, metadata={"sgga": facts}, raw=True)
    return [answer for answer in answers if answer is not None]


@dataclass(frozen=True)
class _Store:
    folder: Path
    machine: str  # one table should not mix the times of two processors, or the random numbers of two numpys

    @classmethod
    def at(cls, place: Place) -> "_Store | None":
        if place is None:
            return None
        folder = (place.folder if isinstance(place, Output) else Path(place).expanduser()) / ".runs"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
        versions = platform.python_version(), np.__version__, numba.__version__
        return cls(folder, fingerprint(get_host_cpu_name(), parallel.scheduler(), versions))

    def read(self, key: str) -> Answer | None:
        try:
            with self._path(key).open("rb") as file, np.load(file) as arrays:
                return {name: array if array.ndim else array.item() for name, array in arrays.items()}
        except (OSError, ValueError, EOFError, BadZipFile, zlib.error):  # absent or damaged: solve it again
            return None

    def write(self, key: str, answer: Answer) -> None:
        with replacing(self._path(key)) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, **answer)

    def _path(self, key: str) -> Path:
        return self.folder / f"{fingerprint(self.machine, key)}.npz"

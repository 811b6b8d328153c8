"""Finished runs on disk, so that an interrupted comparison resumes and a figure is redrawn without solving.

SGGA_FRESH=1 re-uses none.
"""

import os
import platform
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numba
import numpy as np
import scipy
from IPython.display import display
from llvmlite.binding import get_host_cpu_name

from sgga_core import checks, source
from sgga_core.driver.progress import progress_bar
from sgga_core.formats.atomic import replacing
from sgga_core.lab import parallel
from sgga_core.lab.fingerprint import fingerprint
from sgga_core.lab.output import Output

Answer = Mapping[str, Any]  # arrays, numbers and text. One with the entry "failure" is never kept
Place = Output | str | os.PathLike[str] | None


class Job(NamedTuple):
    call: Callable[[], Answer]
    key: str | None = None  # a fingerprint of all that decides the answer; without one, it is not kept
    in_this_process: bool = False


def run_all(
    jobs: Sequence[Job], place: Place, workers: int | None = None, progress: bool | None = None
) -> list[Answer]:
    """Each job's answer: from the store at `place` if it is there, or else computed."""
    n_workers = parallel.workers() if workers is None else checks.count(workers, "workers")
    store = _Store.at(place)
    answers: dict[int, Answer] = {}
    if store and os.environ.get("SGGA_FRESH", "") in ("", "0"):
        for number, job in enumerate(jobs):
            if job.key and (answer := store.read(job.key)):
                answers[number] = answer
    due = {number: job for number, job in enumerate(jobs) if number not in answers}

    finished = _as_finished(due, n_workers)
    with progress_bar(progress, total=len(due), desc="compare", unit="run") as bar, closing(finished):  # type: ignore[type-var]
        if due:  # at once, since nothing else would draw it until the first run ends
            bar.delay = 0
            bar.refresh()
        for number, (answer, source_digest) in finished:
            answers[number] = answer
            key = jobs[number].key
            if store and key and source_digest == store.source_digest and "failure" not in answer:
                store.write(key, answer)
            bar.update()

    if isinstance(place, Output):  # `sgga reproduce` adds these up
        reused = len(jobs) - len(due)
        text = f"Re-used {reused} of {len(jobs)} runs." if reused else ""
        display({"text/plain": text}, metadata={"sgga": {"runs": len(jobs), "reused": reused}}, raw=True)
    return [answers[number] for number in range(len(jobs))]


def _as_finished(jobs: Mapping[int, Job], n_workers: int) -> Iterator[tuple[int, tuple[Answer, str | None]]]:
    for_workers = {
        number: partial(source.signed, job.call) for number, job in jobs.items() if not job.in_this_process
    }
    yield from parallel.as_finished(for_workers, n_workers)
    for number, job in jobs.items():
        if job.in_this_process:
            yield number, source.signed(job.call)


@dataclass(frozen=True)
class _Store:
    folder: Path
    source_digest: str
    # One table should not mix the times of two processors, or the random numbers of two versions of numpy.
    machine: tuple[str, ...]

    @classmethod
    def at(cls, place: Place) -> "_Store | None":
        source_digest = source.running_digest()
        if place is None or source_digest is None:
            return None
        folder = (place.folder if isinstance(place, Output) else Path(place).expanduser()) / ".runs"
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")
        versions = platform.python_version(), np.__version__, scipy.__version__, numba.__version__
        return cls(folder, source_digest, (get_host_cpu_name(), parallel.scheduler(), *versions))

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
        return self.folder / f"{fingerprint(self.source_digest, self.machine, key)}.npz"

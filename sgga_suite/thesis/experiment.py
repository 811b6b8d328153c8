"""One notebook's results: saved under the thesis's numbering, captioned for the report, and judged."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import Markdown, display
from matplotlib.figure import Figure

from sgga_core.datasets import Dataset
from sgga_core.lab import inputs, tables
from sgga_core.lab.output import Output
from sgga_suite.thesis import claims, instances, racing, records
from sgga_suite.thesis.catalogue import PUBLISHED
from sgga_suite.thesis.contenders import Contender

_FILE_SETTINGS = ("image", "images", "mask", "left", "right")


def say(text: str) -> None:
    """Show prose that was computed from a result."""
    display(Markdown(text))


def save_runs(out: Output, notebook: str, subject: str, runs: pd.DataFrame) -> None:
    """Hand a notebook's runs to the report, which joins them all in runs.csv."""
    out.write(f"records/{notebook}.{subject}.csv", runs.to_csv(index=False, lineterminator="\n"))


class Experiment:
    """subject: the instance that names the files. stand_in: it replaces one that could not be had.

    settings: the notebook's parameters. If one is not the published one, the results are the reader's own:
    they go to the subfolder own/, and neither judge a claim nor enter the report.
    """

    def __init__(
        self,
        out: Output,
        notebook: str,
        subject: str,
        data: str,
        stand_in: bool = False,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        settings = settings or {}
        self.own = [name for name, value in settings.items() if value != PUBLISHED.get(name)]
        self.record = records.Record(notebook, _slug(subject), data, out.quick, stand_in)
        self.store = out
        self.out = replace(out, folder=_own_folder(out, self.record, settings)) if self.own else out
        self._runs: list[pd.DataFrame] = []
        if self.own:
            out.note(
                f"With your own {', '.join(self.own)}, no claim is judged. Results go to {self.out.folder}."
            )
        if out.quick and any(not record.quick for record in records.read(self.out.folder, notebook)):
            raise ValueError(f"{self.out.folder} holds full-size results, which a quick run would replace")

    def race(
        self,
        table: str,
        datasets: Sequence[Dataset],
        contenders: Sequence[Contender],
        columns: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> racing.Race:
        """Run the contenders for one table. `columns` are added to each run, and `options` go to `race`."""
        comparison, runs = racing.race(self.store, datasets, contenders, **options)
        if table[0].isdigit():
            self.note_inputs(*datasets)
        return racing.Race(comparison, self.add_runs(table, runs.assign(**columns or {})))

    def add_runs(self, table: str, runs: pd.DataFrame) -> pd.DataFrame:
        self._runs.append(runs.assign(table=table))
        return self._runs[-1]

    def note_inputs(self, *datasets: Dataset) -> None:
        self.record.inputs = {data.name: instances.checksum(data) for data in datasets} | self.record.inputs

    def finding(self, text: str) -> None:
        """A computed sentence or two, shown here and above this notebook's tables in the report."""
        say(text)
        self.record.findings.append(text)

    def figure(self, key: str, figure: Figure, caption: str, pictured: str = "") -> None:
        """`pictured` names the file where the notebook shows several images."""
        name = self.record.contents.figure(key, self.record.subject, _slug(pictured))
        if self._substitute:  # a picture travels without its caption
            stamp = f"{self._substitute}: not the thesis's result"
            figure.text(0.5, 1, stamp, ha="center", va="bottom", fontsize=8, color="#555555")
        text, alt = self._begin("Figure", key, caption), re.split(r"(?<=\w)\. ", caption)[0]
        self.out.figure(figure, name, alt=alt)
        say(text)
        self.record.sections[f"{name}.png"] = f"![{tables.plain(alt)}]({name}.png)\n\n{text}"

    def table(self, key: str, frame: pd.DataFrame, caption: str, printed: pd.DataFrame) -> None:
        """Save `frame` as CSV, and show `printed`."""
        name = self.record.contents.table(key, self.record.subject)
        text, body = self._begin("Table", key, caption), tables.markdown(printed)
        self.out.table(frame, name, printed=printed)
        say(f"{text}\n\n{body}")
        self.record.sections[f"{name}.csv"] = f"{text} ([CSV]({name}.csv))\n\n{body}"

    def finish(self) -> None:
        """Hand the results to the report, and show the verdicts that rest on this notebook alone."""
        record, runs = self.record, pd.concat(self._runs, ignore_index=True)
        record.finished = time.time()
        record.machine, record.code = records.this_machine(), records.this_code()
        save_runs(self.out, record.notebook, record.subject, runs)
        self.out.write(record.path, record.text())
        if self._substitute:
            say(f"No claim is judged on these results ({self._substitute}).")
            return
        for claim in (claim for claim in claims.CLAIMS if set(claim.tables) <= set(runs.table)):
            findings = claim.findings(runs)
            verdict = claim.verdict(findings, set(runs.instance))
            rows = [(name or "ours", found.value, found.outcome) for name, found in findings.items()]
            evidence = tables.markdown(pd.DataFrame(rows, columns=["Reading", "Evidence", "Outcome"]))
            say(f"**{claim.text}:** {verdict}. The rule: {claim.rule}.\n\n{evidence}")

    @property
    def _substitute(self) -> str:
        return ", ".join(filter(None, [self.record.substitute, "your own settings" * bool(self.own)]))

    def _begin(self, kind: str, key: str, caption: str) -> str:
        """The full caption. The old record goes now: the files are about to be a mixture of two runs."""
        for path in (self.record.path, self.record.runs_path):
            self.out.remove(path)
        label = f"{kind} {key}" if key[0].isdigit() else f"Extra {kind.lower()}"
        warning = f" ({self._substitute})" if self._substitute else ""
        return f"**{label}{warning}.** {tables.plain(caption)}"


def _own_folder(out: Output, record: records.Record, settings: Mapping[str, Any]) -> Path:
    """own/, or a numbered folder within it if other files have given results of the same name."""
    folder = out.folder / "own"
    files = [inputs.find(settings[name]) for name in _FILE_SETTINGS if settings.get(name) is not None]
    number = inputs.number_among_namesakes(folder, f"{record.notebook}.{record.subject}", files)
    return folder if number == 1 else folder / str(number)


def _slug(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)

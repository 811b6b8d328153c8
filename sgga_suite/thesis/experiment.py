"""One notebook's results: saved under the thesis's numbering, captioned for the report, and judged."""

import time

import pandas as pd
from IPython.display import Markdown, display
from matplotlib.figure import Figure

from sgga_core.lab import tables
from sgga_core.lab.output import Output
from sgga_suite.thesis import claims, records


def say(text: str) -> None:
    """Show prose that was computed from a result."""
    display(Markdown(text))


class Experiment:
    """subject: the instance that names the files. stand_in: it replaces one that could not be had."""

    def __init__(self, out: Output, notebook: str, subject: str, data: str, stand_in: bool = False) -> None:
        self.out = out
        self.record = records.Record(notebook, subject, data, out.quick, stand_in)
        self._tables: dict[str, pd.DataFrame] = {}
        if out.quick and any(not record.quick for record in records.read(out.folder, notebook)):
            raise ValueError(f"{out.folder} holds full-size results, which a quick run would replace")

    def figure(self, key: str, figure: Figure, caption: str) -> None:
        name = self.record.contents.figure(key, self.record.subject)
        if self.record.substitute:  # a picture travels without its caption
            stamp = f"{self.record.substitute}: not the thesis's result"
            figure.text(0.5, 1, stamp, ha="center", va="bottom", fontsize=8, color="#555555")
        text = self._begin("Figure", key, caption)
        self.out.figure(figure, name)
        say(text)
        self.record.sections[f"{name}.png"] = f"![Figure {key}]({name}.png)\n\n{text}"

    def table(self, key: str, frame: pd.DataFrame, caption: str, printed: pd.DataFrame | None = None) -> None:
        """Save `frame` as CSV, and show `printed`, by default a row for each method."""
        name = self.record.contents.table(key, self.record.subject)
        printed = tables.by_method(frame) if printed is None else printed
        text, body = self._begin("Table", key, caption), tables.markdown(printed)
        self.out.table(frame, name, printed=printed)
        say(f"{text}\n\n{body}")
        self._tables[key] = frame
        self.record.sections[f"{name}.csv"] = f"{text} ([CSV]({name}.csv))\n\n{body}"

    def finish(self) -> None:
        """Hand the results to the report, and show the verdicts that rest on this notebook alone."""
        self.record.finished, self.record.machine = time.time(), records.this_machine()
        self.out.write(self.record.path, self.record.text())
        rows = []
        for claim in claims.CLAIMS:
            if set(claim.tables) <= set(self._tables):
                found = claim.finding(self._tables)
                rows.append(
                    (claim.text, claim.rule, found.value, claims.verdict(found, self.record.substitute))
                )
        say(tables.markdown(pd.DataFrame(rows, columns=["Claim", "Rule", "Ours", "Verdict"])))

    def _begin(self, kind: str, key: str, caption: str) -> str:
        """The full caption. The old record goes now: the files are about to be a mixture of two runs."""
        (self.out.folder / self.record.path).unlink(missing_ok=True)
        label = f"{kind} {key}" if key[0].isdigit() else f"Extra {kind.lower()}"
        warning = f" ({self.record.substitute})" if self.record.substitute else ""
        return f"**{label}{warning}.** {caption}"

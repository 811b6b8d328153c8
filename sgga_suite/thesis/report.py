"""The replication report, README.md in the output folder, made from the notebooks' records and tables."""

from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from string import Template

import pandas as pd

from sgga_core.lab import tables
from sgga_core.lab.output import Output
from sgga_core.lab.style import METHOD_NAMES
from sgga_suite.thesis import claims, records
from sgga_suite.thesis.catalogue import NOTEBOOKS, notebook_with
from sgga_suite.thesis.records import Record


def write(out_dir: str | Path, since: float = 0.0) -> Path:
    """Write the report on whatever the folder holds. Results from before the time `since` are marked."""
    report = _Report(Path(out_dir), since)
    template = Template((files("sgga_suite.thesis") / "report.md").read_text(encoding="utf-8"))
    text = template.substitute(
        status=report.status(),
        verdicts=report.verdicts(),
        results=report.results(),
        rules=_table([(claim.text, claim.rule) for claim in claims.CLAIMS], "Claim", "Reproduced if"),
        budgets=report.budgets(),
        origins=report.origins(),
    )
    return Output(Path(out_dir)).write("README.md", text)


def missing(out_dir: str | Path, since: float = 0.0) -> list[str]:
    """The figures and tables that a run of everything, begun at the time `since`, should have written."""
    folder, absent = Path(out_dir), []
    for notebook, contents in NOTEBOOKS.items():
        fresh = [record for record in records.read(folder, notebook) if record.finished >= since]
        absent += fresh[0].absent(folder) if fresh else contents.files(contents.subject)
    return absent


class _Report:
    def __init__(self, folder: Path, since: float) -> None:
        self.since = since
        self.records = {
            notebook: [record for record in records.read(folder, notebook) if not record.absent(folder)]
            for notebook in NOTEBOOKS
        }
        # A claim rests on the newest run of the real instance, however many substitutes came after it.
        self.evidence = {
            notebook: min(found, key=lambda record: (record.quick, record.stand_in))
            for notebook, found in self.records.items()
            if found
        }
        self.tables = {
            key: t for record in self.evidence.values() for key, t in record.tables(folder).items()
        }

    def is_earlier(self, record: Record) -> bool:
        return record.finished < self.since or record is not self.records[record.notebook][0]

    def status(self) -> str:
        every = [record for found in self.records.values() for record in found]
        groups = {
            "Quick run on reduced inputs, which judges no claim": [r.notebook for r in every if r.quick],
            "Stand-ins, which judge no claim": [f"{r.subject} in {r.notebook}" for r in every if r.stand_in],
            "Kept from an earlier run": [f"{r.notebook} ({_about(r)})" for r in every if self.is_earlier(r)],
            "Not run": [notebook for notebook in NOTEBOOKS if notebook not in self.evidence],
        }
        lines = [f"- **{what}:** {', '.join(names)}." for what, names in groups.items() if names]
        return "\n".join(lines) or "Every experiment ran at full size, and none on a stand-in."

    def verdicts(self) -> str:
        rows = [(claim.text, claim.thesis(), *self._judged(claim)) for claim in claims.CLAIMS]
        return _table(rows, "Claim", "Thesis", "Ours", "Verdict")

    def _judged(self, claim: claims.Claim) -> tuple[str, str]:
        if not set(claim.tables) <= set(self.tables):
            return "", "not run"
        sources = [self.evidence[notebook_with(key)] for key in claim.tables]
        reasons = dict.fromkeys(reason for r in sources for reason in r.substitute.split(", ") if reason)
        found = claim.finding(self.tables)
        verdict = claims.verdict(found, ", ".join(reasons))
        if any(map(self.is_earlier, sources)):
            verdict += " (earlier run)"
        return "" if reasons else found.value, verdict

    def results(self) -> str:
        parts = []
        for notebook, found in self.records.items():
            title = NOTEBOOKS[notebook].title
            if not found:
                parts += [f"### {title}", f"Not run. `sgga reproduce {notebook}` makes it."]
            for record in found:
                remarks = [record.substitute, f"earlier run of {_about(record)}" * self.is_earlier(record)]
                remark = "; ".join(filter(None, remarks))
                parts += [f"### {title} ({remark})" if remark else f"### {title}", *_in_order(record)]
        return "\n\n".join(parts)

    def budgets(self) -> str:
        numbered = [table.assign(key=key) for key, table in self.tables.items() if key[0].isdigit()]
        if not numbered:
            return "No comparison has run."
        runs = pd.concat(numbered).groupby(["method", "budget", "runs"]).key.unique()
        rows = [
            (METHOD_NAMES[method], budget, n, ", ".join(keys)) for (method, budget, n), keys in runs.items()
        ]
        return _table(rows, "Method", "Budget", "Runs", "Tables")

    def origins(self) -> str:
        every = [record for found in self.records.values() for record in found]
        machines = {machine: n for n, machine in enumerate(dict.fromkeys(r.machine for r in every), 1)}
        rows = [(r.notebook, r.data, _date(r), machines[r.machine]) for r in every]
        listed = "\n".join(f"{n}. {tables.plain(machine)}" for machine, n in machines.items())
        return f"{_table(rows, 'Notebook', 'Data', 'Run on', 'Machine')}\n\n{listed}"


def _table(rows: list, *header: str) -> str:
    return tables.markdown(pd.DataFrame(rows, columns=list(header)))


def _in_order(record: Record) -> list[str]:
    """The thesis's tables, its figures, then the extras."""
    names = sorted(
        record.sections, key=lambda name: (not name.startswith("table"), name.startswith("extra"), name)
    )
    return [record.sections[name] for name in names]


def _date(record: Record) -> str:
    return datetime.fromtimestamp(record.finished, UTC).date().isoformat()


def _about(record: Record) -> str:
    return _date(record) if record.subject == record.notebook else f"{record.subject}, {_date(record)}"

"""The replication report, made from the notebooks' records: a short paper, and three appendices."""

from collections import Counter
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from string import Template

import pandas as pd

from sgga_core.datasets.files import REGISTRY
from sgga_core.lab import tables
from sgga_core.lab.output import Output
from sgga_suite.suite import REPORT_PAGES
from sgga_suite.thesis import claims, explanations, paper, records
from sgga_suite.thesis.catalogue import NOTEBOOKS, notebook_with
from sgga_suite.thesis.contenders import name_of
from sgga_suite.thesis.evidence import INCONCLUSIVE, REFUTED, REPRODUCED, Finding
from sgga_suite.thesis.records import Record
from sgga_suite.thesis.sentences import Results
from sgga_suite.thesis.summaries import listed


def write(out_dir: str | Path, since: float = 0.0) -> Path:
    """Write the report on whatever the folder holds. Results from before the time `since` are marked."""
    folder = Path(out_dir)
    report = _Report(folder, since)
    results = Results(report.full_runs, explanations.read(folder))
    passages = paper.passages(results)
    reasons = [(claim.text, report.headline(claim), passages[claim.key].text) for claim in claims.CLAIMS]
    rules = [(claim.text, claim.rule, claim.revised) for claim in claims.CLAIMS]
    parts = {name: passage.text for name, passage in passages.items()} | {
        "status": report.status(),
        "tally": report.tally(),
        "method_figure": paper.method_figure(folder),
        "results_figure": paper.results_figure(Output(folder), results),
        "why_notebook": paper.notebook_link(folder, "thesis/why_numbers_differ"),
        "when_notebook": paper.notebook_link(folder, "beyond/when_graduation_helps"),
        "reasons": _table(reasons, "Claim", "Verdict", "Why"),
        "verdicts": report.verdicts(),
        "evidence": report.evidence_table(),
        "results": report.results(),
        "explanations": explanations.section(folder),
        "rules": _table(rules, "Claim", "Reproduced if", "Also revised"),
        "budgets": report.budgets(),
        "equal_time": report.equal_time_budgets(),
        "origins": report.origins(),
        "checksums": report.checksums(),
    }
    _write_runs(folder)
    for page in REPORT_PAGES:
        template = Template((files("sgga_suite.thesis") / "pages" / page).read_text(encoding="utf-8"))
        Output(folder).write(page, template.substitute(parts))
    return folder / REPORT_PAGES[0]


def untrue(out_dir: str | Path, since: float = 0.0) -> list[str]:
    """What the paper says, and results made wholly since the time `since` contradict."""
    report = _Report(Path(out_dir), since)
    fresh = {name: runs for name, runs in report.full_runs.items() if report.evidence[name].finished >= since}
    results = Results(fresh, explanations.read(Path(out_dir), since))
    return [passage.untrue for passage in paper.passages(results).values() if passage.untrue]


def _write_runs(folder: Path) -> None:
    """runs.csv: a row for every run of every notebook that has finished in this folder."""
    paths = sorted(folder.glob("records/*.*.csv"))
    if frames := [records.read_runs(path).assign(notebook=path.name.partition(".")[0]) for path in paths]:
        runs = pd.concat(frames)
        first = ["notebook", "table", "instance", "method", "seed", "energy", "seconds"]
        runs = runs.reindex(columns=[*first, *(column for column in runs if column not in first)])
        text = runs.dropna(subset="energy").to_csv(index=False, lineterminator="\n", float_format="%.12g")
        Output(folder).write("runs.csv", text)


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
        self.runs = {
            notebook: runs
            for notebook, record in self.evidence.items()
            if (runs := record.runs(folder)) is not None
        }
        self.full_runs = {
            name: runs for name, runs in self.runs.items() if not self.evidence[name].substitute
        }
        self._found: dict[str, dict[str, Finding]] = {}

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
        return "\n".join(lines) or "Every experiment has run."

    def verdicts(self) -> str:
        rows = [(claim.text, self._verdict(claim) + self._age(claim)) for claim in claims.CLAIMS]
        return _table(rows, "Claim", "Verdict")

    def headline(self, claim: claims.Claim) -> str:
        """The verdict without its readings."""
        return self._verdict(claim).partition(":")[0] + self._age(claim)

    def tally(self) -> str:
        words = {
            REPRODUCED: "reproduced",
            REFUTED: "not reproduced",
            claims.DEPENDS: "reproduced only under some readings of the thesis",
            INCONCLUSIVE: "inconclusive",
        }
        counts = Counter(
            next(
                (said for kind, said in words.items() if self._verdict(claim).startswith(kind)), "not judged"
            )
            for claim in claims.CLAIMS
        )
        found = [
            f"{counts[said]} {'is' if counts[said] == 1 else 'are'} {said}"
            for said in (*words.values(), "not judged")
            if counts[said]
        ]
        return f"Of its {len(claims.CLAIMS)} claims, {listed(found)}."

    def evidence_table(self) -> str:
        rows = []
        for claim in claims.CLAIMS:
            theirs = claim.thesis()
            source = "the thesis's own numbers" if theirs.outcome else "the thesis"
            rows.append((claim.text, source, theirs.value, ""))
            if not self._obstacle(claim):
                findings = self._findings(claim).items()
                rows += [("", name or "ours", found.value, found.outcome) for name, found in findings]
        return _table(rows, "Claim", "Reading", "Evidence", "Outcome")

    def _verdict(self, claim: claims.Claim) -> str:
        if obstacle := self._obstacle(claim):
            return obstacle
        instances = {name for notebook in _sources(claim) for name in self.runs[notebook].instance.unique()}
        return claim.verdict(self._findings(claim), instances)

    def _findings(self, claim: claims.Claim) -> dict[str, Finding]:
        if claim.key not in self._found:
            self._found[claim.key] = claim.findings(self._runs_of(claim))
        return self._found[claim.key]

    def _age(self, claim: claims.Claim) -> str:
        sources = [self.evidence.get(notebook) for notebook in _sources(claim)]
        return " (earlier run)" if all(sources) and any(r and self.is_earlier(r) for r in sources) else ""

    def _obstacle(self, claim: claims.Claim) -> str:
        """Why the folder cannot judge the claim; empty if it can."""
        if not set(_sources(claim)) <= set(self.evidence):
            return "not run"
        substitutes = [self.evidence[notebook].substitute.split(", ") for notebook in _sources(claim)]
        if reasons := dict.fromkeys(reason for some in substitutes for reason in some if reason):
            return f"{claims.NOT_COMPARABLE} ({', '.join(reasons)})"
        if without_runs := [notebook for notebook in _sources(claim) if notebook not in self.runs]:
            return f"not judged: the folder holds no single runs of {', '.join(without_runs)}"
        return ""

    def _runs_of(self, claim: claims.Claim) -> pd.DataFrame:
        return pd.concat([self.runs[notebook] for notebook in _sources(claim)], ignore_index=True)

    def results(self) -> str:
        parts = []
        for notebook, found in self.records.items():
            title = NOTEBOOKS[notebook].title
            if not found:
                parts += [f"## {title}", f"Not run. `sgga reproduce {notebook}` makes it."]
            for record in found:
                remarks = [record.substitute, f"earlier run of {_about(record)}" * self.is_earlier(record)]
                remark = "; ".join(filter(None, remarks))
                parts += [f"## {title} ({remark})" if remark else f"## {title}"]
                parts += ["\n".join(f"- {finding}" for finding in record.findings), *_in_order(record)]
        return "\n\n".join(filter(None, parts))

    def budgets(self) -> str:
        numbered = [runs[runs.table.str.match(r"\d")] for runs in self.runs.values()]
        if not any(map(len, numbered)):
            return "No comparison has run."
        counts = pd.concat(numbered).groupby(["method", "budget", "table", "instance"]).size().rename("n")
        where = counts.reset_index().groupby(["method", "budget", "n"]).table.unique()
        rows = [(name_of(method), budget, n, ", ".join(keys)) for (method, budget, n), keys in where.items()]
        return _table(rows, "Method", "Budget", "Runs", "Tables")

    def equal_time_budgets(self) -> str:
        timed = [
            runs[runs.table.str.match(r"\d")] for runs in self.runs.values() if "equal_time_budget" in runs
        ]
        if not any(map(len, timed)):
            return "No comparison at equal time has run."
        runs = pd.concat(timed).dropna(subset="equal_time_budget")
        cells = runs.pivot_table("equal_time_budget", "instance", "method", aggfunc="first", sort=False)
        return tables.markdown(cells.rename(columns=name_of).rename_axis("Instance").reset_index())

    def checksums(self) -> str:
        inputs = {name: digest for record in self.evidence.values() for name, digest in record.inputs.items()}
        files = pd.read_csv(REGISTRY, sep="\t")
        used = files[files.file.str.partition("-")[0].isin(inputs)]
        models = ", ".join(f"{tables.plain(name)} `{digest}`" for name, digest in inputs.items())
        sums = _table(used[["file", "sha256"]].to_numpy().tolist(), "File", "SHA-256")
        return f"{models or 'None was recorded'}.\n\n{sums}"

    def origins(self) -> str:
        every = [record for found in self.records.values() for record in found]
        machines = {machine: n for n, machine in enumerate(dict.fromkeys(r.machine for r in every), 1)}
        rows = [(r.notebook, r.data, _date(r), r.code, machines[r.machine]) for r in every]
        numbered = "\n".join(f"{n}. {tables.plain(machine)}" for machine, n in machines.items())
        return f"{_table(rows, 'Notebook', 'Data', 'Run on', 'Code', 'Machine')}\n\n{numbered}"


def _sources(claim: claims.Claim) -> list[str]:
    return list(dict.fromkeys(map(notebook_with, claim.tables)))


def _table(rows: list, *header: str) -> str:
    return tables.markdown(pd.DataFrame(rows, columns=list(header)))


def _in_order(record: Record) -> list[str]:
    """The thesis's tables, its figures, then the extras."""
    numbered = [name for name in record.sections if not name.startswith("extra")]
    names = sorted(numbered, key=lambda name: (not name.startswith("table"), name))
    names += [name for name in record.sections if name not in numbered]
    return [record.sections[name] for name in names]


def _date(record: Record) -> str:
    return datetime.fromtimestamp(record.finished, UTC).date().isoformat()


def _about(record: Record) -> str:
    return _date(record) if record.subject == record.notebook else f"{record.subject}, {_date(record)}"

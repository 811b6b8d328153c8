"""The files that earlier releases wrote without a checksum.

The first release kept no checksums, and the second none in a clone's figures/. Such a file counts as ours
only if it says so itself, or if the record of the notebook that wrote it names it.
"""

import json
import re
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from sgga_core.lab import ledger

_SIGNATURES = {
    "README.md": b"`sgga reproduce` writes this page",
    "runs.csv": b"notebook,table,instance,method,seed,energy,seconds,",
}
# A figure's PDF and a table's LaTeX: the suffix of the file that records name instead, and their signature.
_SECOND_FORMATS = {".pdf": (".png", b"/Creator (Matplotlib"), ".tex": (".csv", b"\\begin{tabular}")}
# Two notebooks leave no record but their executed copy. This is what they wrote.
_WRITTEN_BY = {
    "guided_race_*": "guided",
    "guided_ablation_*": "guided",
    "records/guided.*.csv": "guided",
    "write_a_solver_race.png": "write_a_solver",
    "records/write_a_solver.motorcycle.csv": "write_a_solver",
}
# The checksums of those files in the releases' own figures/, which came without executed copies.
_RELEASED = {
    "a79bdb0fdd672604ee8e9d8ecc0e402692dc57d6df7c1e7a41c4f388e7503ec8",
    "a8ecfa5d8e979b557c81bbf4291db6b5d8f2b21f79a78d7962effa83de4b73c0",
    "63da2b123a5c9564cdb4a6500a288a6bc0f12be900c7509a7f458a6fcce7d5a1",
    "542cb5b71a5aac97849812fdef2fbc894cebc21855d3a637091ee0702ec5c89b",
    "e8a1106702514973781d8bfc1dc1f644a50f0d73f1aeccdc27d847e32b57769c",
    "3f95a925c8469ae387df7aa5ed4bb6b754820f6b33fa245726a05e57b93a0ce6",
    "1fc2d77185c1190cdbc8afbbb8e32fb6a9bbdfc7a2d13694296085df89301ddd",
    "6f64cd5f7b794577861d54c5f1182b0845b91a0e2976797f576616af4d50ca2e",
    "ae5c21f2d349fa47763c67cd14e92ea597f60499e88f6d2e5d2569e62198885c",
}
_OUR_TITLE = re.compile(rb"<title>(.* - )?SGGA( \(quick run.*)?</title>")


def is_result(folder: Path, name: str) -> bool:
    path = folder / name
    if name in _SIGNATURES:
        return _SIGNATURES[name] in path.read_bytes()
    if path.suffix in (".ipynb", ".json"):
        return bool(stamp(path))
    if path.suffix in _SECOND_FORMATS:
        first_format, signature = _SECOND_FORMATS[path.suffix]
        return signature in path.read_bytes() and _is_named(folder, path.with_suffix(first_format).name)
    return _is_named(folder, name)


def is_part_of_site(folder: Path, name: str) -> bool:
    """A page has our title. Styles, scripts and pictures count as part of the index page."""
    page = folder / (name if name.endswith(".html") else "notebooks/00_index.html")
    return not ledger.exists(folder) and page.is_file() and bool(_OUR_TITLE.search(page.read_bytes()))


def stamp(path: Path) -> dict[str, Any]:
    """What a record or an executed notebook says of its run. Empty for any other file."""
    try:
        content = json.loads(path.read_bytes())
        if path.suffix == ".ipynb":
            return dict(content["metadata"]["sgga"])
        return content if content.keys() >= {"notebook", "subject", "quick", "sections"} else {}
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return {}


def _is_named(folder: Path, name: str) -> bool:
    if name in ledger.read(folder):
        return True
    for path in folder.glob("records/*.*.json"):
        record = stamp(path)
        if name in record.get("sections", ()):
            return True
        if name == f"records/{path.stem}.csv" and record.get("code"):  # the first release wrote neither
            return True
    for pattern, notebook in _WRITTEN_BY.items():
        if fnmatch(name, pattern) and stamp(folder / f"executed/beyond/{notebook}.ipynb"):
            return True
    return (folder / name).is_file() and ledger.checksum((folder / name).read_bytes()) in _RELEASED

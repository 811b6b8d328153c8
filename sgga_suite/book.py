"""The executed notebooks, the report and the manual as one static site."""

import base64
import html
import tempfile
import textwrap
from pathlib import Path

import nbformat
from sphinx.application import Sphinx
from sphinx.util.console import nocolor
from sphinx.util.docutils import docutils_namespace

from sgga_core.lab import ledger
from sgga_core.lab.output import Output
from sgga_suite import copies, execution, folders, solutions, suite, wheel

_INDEX = "notebooks/00_index"
_SETTINGS = {
    "project": "SGGA",
    "extensions": ["myst_nb", "sphinx-mathjax-offline"],
    "exclude_patterns": ["downloads"],
    "root_doc": _INDEX,
    "nb_execution_mode": "off",
    "nb_render_markdown_format": "myst",  # the default knows no tables
    "nb_merge_streams": True,
    "myst_enable_extensions": ["dollarmath", "amsmath"],
    "myst_dmath_double_inline": True,
    "myst_heading_anchors": 4,
    "html_theme": "furo",
    "html_static_path": ["_static"],
    "html_css_files": ["book.css"],
    "html_js_files": ["book.js"],
    "html_copy_source": False,
    "html_show_copyright": False,
    "html_use_index": False,
}
_STYLE = """
@media (min-width: 82em) { .content { width: min(58em, 100vw - 35em); padding: 0 2em; } }
:is(.cell_input, details) pre { white-space: pre-wrap; }
details { border-left: 3px solid #009E73; padding-left: 0.7em; margin: 1em 0; }
summary { cursor: pointer; font-weight: bold; }
.cell_output { overflow-x: auto; }
/* A formula within a line cannot wrap, so on a phone its paragraph scrolls. */
@media (max-width: 46em) { p:has(span.math) { overflow: auto hidden; padding-block: 0.2em; } }
.cell_output img { background: white; }
.dataframe { border: none; border-collapse: collapse; font-size: 0.8em; }
.dataframe :is(th, td) { border: none; padding: 0.25em 0.7em; text-align: right; }
.dataframe tr { border-bottom: 1px solid var(--color-background-border); }
table.docutils { font-size: 0.9em; }
.sgga-still { color: var(--color-foreground-secondary); font-size: 0.85em; }
.sgga-note { border-left: 3px solid #E69F00; padding-left: 0.7em; }
"""
_SCRIPT = r"""
// Sphinx would split "TRW-S" in two, and every page has an "s".
var splitQuery = (query) => query.split(/[^\p{Letter}\p{Number}_]+/u).filter((word) => word.length > 1);

// From a file: address, a browser would show a notebook as text. The copy inside the page gets saved.
addEventListener("DOMContentLoaded", () => {
  for (const holder of location.protocol === "file:" ? document.querySelectorAll("[data-copy]") : []) {
    const link = holder.querySelector("a");
    link.download = decodeURIComponent(link.pathname.split("/").pop());
    link.href = `data:application/x-ipynb+json;base64,${holder.dataset.copy}`;
  }
});
"""
_INSTALL = """Save {notebook} and {package} in one folder.
There, in a virtual environment of Python 3.11 or newer:

    python -m pip install "./{wheel}[notebooks]"
    python -m jupyterlab {file}
"""
_REDIRECT = f'<!doctype html><meta http-equiv="refresh" content="0; url={_INDEX}.html"><title>SGGA</title>'


def outdated(results: Output) -> list[suite.Notebook]:
    """The notebooks that have not run yet, or not since they or the package's code changed."""
    changed = max(path.stat().st_mtime for package in suite.PACKAGES for path in package.rglob("*.py"))
    return [
        notebook
        for notebook in suite.everything()
        if not execution.is_current(notebook, results)
        or notebook.executed(results.folder).stat().st_mtime < changed
    ]


def build(results: Output, site: Path) -> Path:
    """Write the site and return its first page."""
    nocolor()
    title = "SGGA (quick run, small inputs)" if results.quick else "SGGA"
    with tempfile.TemporaryDirectory() as scratch, docutils_namespace():
        source = Output(Path(scratch, "source"))
        built = Path(scratch, "site")
        _gather(results, source)
        settings = _SETTINGS | {"html_title": title}
        Sphinx(source.folder, None, built, Path(scratch, "trees"), "html", settings, status=None).build()
        (built / "index.html").write_text(_REDIRECT)
        _publish(built, site)
    return site / "index.html"


def _publish(built: Path, site: Path) -> None:
    names = [path.relative_to(built).as_posix() for path in built.rglob("*") if path.is_file()]
    folders.SITE.claim(site)
    ledger.guard(site, names)  # before the first page, not half way
    for name in names:
        Output(site).write(name, (built / name).read_bytes())


def _gather(results: Output, source: Output) -> None:
    """Lay the pages out as in the repository, so that the links between them hold."""
    for name, path in suite.reference(with_solutions=True).items():
        if name.startswith("docs/"):  # the report comes from these results instead
            source.write(name, path.read_bytes())
    for pattern in (*suite.REPORT_PAGES, "*.png", "*.csv"):
        for path in results.folder.glob(pattern):
            source.write(f"figures/{path.name}", path.read_bytes())
    wheel_name, content = wheel.build(with_solutions=True)
    source.write(f"downloads/{wheel_name}", content)
    for notebook in suite.everything():
        page = _for_reading(notebook.executed(results.folder))
        page.cells.insert(1, nbformat.v4.new_markdown_cell(_offer(notebook, wheel_name, source)))
        if not notebook.part:
            page.cells.append(nbformat.v4.new_markdown_cell(_contents(results.folder)))
        source.write(f"notebooks/{notebook.name}.ipynb", nbformat.writes(page))
    source.write("_static/book.css", _STYLE)
    source.write("_static/book.js", _SCRIPT)


def _offer(notebook: suite.Notebook, wheel_name: str, source: Output) -> str:
    """Put the notebook among the downloads, and return the box that links to it."""
    names = {"wheel": wheel_name, "file": notebook.path.name}
    how = _INSTALL.format(
        notebook="this notebook", package="the package from the same page of the book", **names
    )

    def link(words: str, folder: str, with_solutions: bool) -> str:
        download = nbformat.reads(copies.alone(notebook, with_solutions), as_version=4)
        download.cells.insert(1, nbformat.v4.new_markdown_cell(f"*To run it:* {how}"))
        path = f"downloads/{folder}/{notebook.name}.ipynb"
        copy = base64.b64encode(source.write(path, nbformat.writes(download)).read_bytes()).decode()
        lines = "\n".join(textwrap.wrap(copy, 1000))  # docutils refuses very long lines
        return f'<span data-copy="{lines}">{{download}}`{words} </{path}>`</span>'

    links = link("this notebook", "whole", with_solutions=True)
    if notebook.part == "course":
        links += f" (or {link('the copy without solutions', 'handouts', with_solutions=False)})"
    text = _INSTALL.format(
        notebook=links, package=f"{{download}}`the package </downloads/{wheel_name}>`", **names
    )
    return f"```{{admonition}} Run it yourself\n:class: tip\n\n{text}```"


def _contents(results: Path) -> str:
    """The sidebar, as Sphinx directives for the index."""
    report = [page for page in suite.REPORT_PAGES if (results / page).is_file()]
    sections = {"Replication": [f"/figures/{Path(page).stem}" for page in report]}
    for part, title in suite.PARTS.items():
        sections[title] = [notebook.name for notebook in suite.everything() if notebook.part == part]
    sections["Manual"] = ["/docs/*"]
    return "".join(
        "\n".join(["```{toctree}", ":hidden:", ":glob:", f":caption: {title}", "", *pages, "```\n"])
        for title, pages in sections.items()
    )


def _for_reading(path: Path) -> nbformat.NotebookNode:
    """Show the parameters once, and the exercises blank, without what they or their checks printed."""
    executed = nbformat.read(path, as_version=4)
    executed.cells = [cell for cell in executed.cells if not solutions.tagged(cell, "injected-parameters")]
    for cell in executed.cells:
        if executed.metadata.sgga.quick and solutions.tagged(cell, "parameters"):
            cell.source = cell.source.replace("quick = False", "quick = True")
        if solutions.tagged(cell, "exercise") or solutions.tagged(cell, "check"):
            cell.source = solutions.unanswered(cell)
            cell.outputs = []
        for output in cell.get("outputs", [])[:]:
            if output.get("text", "").startswith("sgga is compiling") and output.text.count("\n") == 1:
                cell.outputs.remove(output)  # true of the machine that built the book, and of no reader's
            elif "data" in output:
                _as_html(output)
    return executed


def _as_html(output: nbformat.NotebookNode) -> None:
    """Wrap a note, give a picture its alternative text, and caption a slider's still."""
    facts = output.metadata.get("sgga", {})
    if "note" in facts:
        output.data["text/html"] = f'<p class="sgga-note">{html.escape(facts["note"])}</p>'
    elif alt := output.metadata.get("image/png", {}).get("alt"):
        picture = f'<img src="data:image/png;base64,{output.data.pop("image/png")}" alt="{html.escape(alt)}">'
        if "slider" in facts:
            caption = f"A still at {html.escape(facts['slider'])}. In JupyterLab you can vary it."
            picture += f'<p class="sgga-still">{caption}</p>'
        output.data["text/html"] = picture

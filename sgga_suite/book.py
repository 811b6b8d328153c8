"""The executed notebooks, the report and the manual as one static site."""

import html
import shutil
import tempfile
from pathlib import Path

import nbformat
from sphinx.application import Sphinx
from sphinx.util.console import nocolor
from sphinx.util.docutils import docutils_namespace

from sgga_core import resources
from sgga_core.lab.output import Output
from sgga_suite import suite
from sgga_suite.execution import outputs_with_facts

_INDEX = "notebooks/00_index"
_SETTINGS = {
    "project": "SGGA",
    "extensions": ["myst_nb", "sphinx-mathjax-offline"],
    "root_doc": _INDEX,
    "nb_execution_mode": "off",
    "nb_render_markdown_format": "myst",  # the default knows no tables
    "nb_merge_streams": True,
    "nb_code_prompt_show": "Show the solution",
    "nb_code_prompt_hide": "Hide the solution",
    "myst_enable_extensions": ["dollarmath", "amsmath"],
    "myst_dmath_double_inline": True,
    "myst_heading_anchors": 4,
    "html_theme": "furo",
    "html_static_path": ["_static"],
    "html_css_files": ["book.css"],
    "html_copy_source": False,
    "html_show_copyright": False,
    "html_use_index": False,
}
_STYLE = """
@media (min-width: 82em) { .content { width: 58em; } .toc-drawer { display: none; } }
.cell_input pre { white-space: pre-wrap; }
.cell_output { overflow-x: auto; }
.cell_output img { background: white; }
.dataframe { border: none; border-collapse: collapse; font-size: 0.8em; }
.dataframe :is(th, td) { border: none; padding: 0.25em 0.7em; text-align: right; }
.dataframe tr { border-bottom: 1px solid var(--color-background-border); }
table.docutils { font-size: 0.9em; }
.sgga-still { color: var(--color-foreground-secondary); font-size: 0.85em; }
.sgga-note { border-left: 3px solid #E69F00; padding-left: 0.7em; }
"""
_REDIRECT = f'<!doctype html><meta http-equiv="refresh" content="0; url={_INDEX}.html"><title>SGGA</title>'


def build(results: Output, site: Path) -> Path:
    """Write the site and return its first page."""
    nocolor()
    site = site.resolve()
    title = "SGGA (quick run, small inputs)" if results.quick else "SGGA"
    with tempfile.TemporaryDirectory() as scratch, docutils_namespace():
        source, built = Output(Path(scratch, "source")), Path(scratch, "site")
        _gather(results, source)
        settings = _SETTINGS | {"html_title": title}
        Sphinx(source.folder, None, built, Path(scratch, "trees"), "html", settings, status=None).build()
        (built / "index.html").write_text(_REDIRECT)
        shutil.copytree(built, site, dirs_exist_ok=True)
    return site / "index.html"


def _gather(results: Output, source: Output) -> None:
    """Lay the pages out as in the repository, so that the links between them hold."""
    shutil.copytree(resources.NOTEBOOKS.with_name("docs"), source.folder / "docs")
    for pattern in ("README.md", "*.png", "*.csv"):
        for path in results.folder.glob(pattern):
            source.write(f"figures/{path.name}", path.read_bytes())
    for notebook in suite.everything():
        page = _for_reading(notebook.executed(results.folder))
        if not notebook.part:
            page.cells.append(nbformat.v4.new_markdown_cell(_contents()))
        source.write(f"notebooks/{notebook.name}.ipynb", nbformat.writes(page))
    source.write("_static/book.css", _STYLE)


def _contents() -> str:
    """The sidebar, as Sphinx directives for the index."""
    sections = {"Replication": ["/figures/README"]}
    for part, title in suite.PARTS.items():
        sections[title] = [notebook.name for notebook in suite.everything() if notebook.part == part]
    sections["Manual"] = ["/docs/*"]
    return "".join(
        "\n".join(["```{toctree}", ":hidden:", ":glob:", f":caption: {title}", "", *pages, "```\n"])
        for title, pages in sections.items()
    )


def _for_reading(path: Path) -> nbformat.NotebookNode:
    """Show the parameters once, caption the sliders' stills, and wrap the notes."""
    executed = nbformat.read(path, as_version=4)
    executed.cells = [c for c in executed.cells if "injected-parameters" not in c.metadata.get("tags", [])]
    for cell in executed.cells:
        if executed.metadata.sgga.quick and "parameters" in cell.metadata.get("tags", []):
            cell.source = cell.source.replace("quick = False", "quick = True")
    for output, facts in outputs_with_facts(executed):
        if "note" in facts:
            output.data["text/html"] = f'<p class="sgga-note">{html.escape(facts["note"])}</p>'
        elif "slider" in facts:
            setting, picture = html.escape(facts["slider"]), output.data.pop("image/png")
            output.data["text/html"] = (
                f'<img src="data:image/png;base64,{picture}" alt="{setting}">'
                f'<p class="sgga-still">A still at {setting}. In JupyterLab you can vary it.</p>'
            )
    return executed

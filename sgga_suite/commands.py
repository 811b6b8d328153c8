"""The notebook commands of `sgga`. Each imports the extras that it needs only when it runs."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import click

from sgga_suite import copies, folders, suite

_EXTRAS = {
    "notebooks": [
        "papermill",
        "ipykernel",
        "ipywidgets",
        "anywidget",
        "matplotlib",
        "pandas",
        "joblib",
        "skimage",
    ],
    "book": ["myst_nb", "furo", "sphinx-mathjax-offline"],
    "cluster": ["distributed"],
}
_FOLDER = click.Path(file_okay=False, path_type=Path)
_quick = click.option("--quick", is_flag=True, help="Small inputs; results go to build/quick.")
_out = click.option("--out", type=_FOLDER, metavar="DIR", help="Where results go, instead of figures/.")
_workers = click.option("--workers", type=click.IntRange(1), metavar="N", help="Cores to use; default all.")


@click.command()
@click.argument("names", nargs=-1)
@_quick
@_out
@_workers
@click.option("--scheduler", metavar="ADDRESS", help="Send the independent runs to this Dask scheduler.")
@click.option("--fresh", is_flag=True, help="Solve again, re-using none of the runs kept with the results.")
def reproduce(
    names: tuple[str, ...],
    quick: bool,
    out: Path | None,
    workers: int | None,
    scheduler: str | None,
    fresh: bool,
) -> None:
    """Run the notebooks, and write every figure, table and verdict.

    NAMES choose some: a folder (thesis, beyond, course) or any piece of a name (venus).
    """
    chosen = suite.select(names)
    folder = suite.results_folder(quick, out)
    folders.check_results(folder, quick)
    _require("notebooks")
    settings = {"SGGA_FRESH": "1"} if fresh else {}
    if scheduler:
        settings["SGGA_SCHEDULER"] = scheduler
        _require("cluster")
        from distributed import Client

        Client(scheduler, timeout=10).close()  # a wrong address fails here, not once in every notebook
    from sgga_core.lab import Output
    from sgga_suite import runner

    if not runner.reproduce(chosen, Output(folder, quick), workers, settings):
        sys.exit(1)


@click.command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
@click.option("--no-solutions", is_flag=True, help="Make copies for students.")
def notebooks(folder: Path, no_solutions: bool) -> None:
    """Copy the notebooks to DIR, with the manual and the report. Files already there are left alone."""
    _copy_notebooks(folder, with_solutions=not no_solutions)


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--dir", "folder", type=_FOLDER, metavar="DIR", help="Instead of sgga-notebooks.")
@click.argument("jupyter_options", nargs=-1, type=click.UNPROCESSED)
def lab(folder: Path | None, jupyter_options: tuple[str, ...]) -> None:
    """Open copies of the notebooks in JupyterLab. A folder that has notebooks already opens as it is.

    Meanwhile the code that the lessons need is compiled in the background, once.
    """
    _require("notebooks", "jupyterlab")
    from jupyterlab.labapp import main

    from sgga_suite import warming

    # Never the originals: what is typed here would reach the handouts and the book.
    folder = folder or suite.home() / "sgga-notebooks"
    if any(folder.glob("*.ipynb")) or any(folder.glob("*/*.ipynb")):  # no deeper: a venv has ours too
        click.echo(f"Opening {folder} as it is. For fresh copies, give a new folder with --dir.")
    else:
        _copy_notebooks(folder)
    if (folder / "00_index.ipynb").exists():
        jupyter_options = ("--LabApp.default_url=/lab/tree/00_index.ipynb", *jupyter_options)
    os.environ.update(suite.environment(), JUPYTER_PREFER_ENV_PATH="1")
    os.environ.pop("MPLBACKEND", None)
    os.chdir(folder)
    lessons = [notebook.path for notebook in suite.everything() if notebook.part == "course"]
    with warming.in_background(lessons):
        main(list(jupyter_options))


@click.command()
@_quick
@_out
@_workers
@click.option("--site", type=_FOLDER, metavar="DIR", help="Where the pages go, instead of build/book.")
def book(quick: bool, out: Path | None, workers: int | None, site: Path | None) -> None:
    """Build the notebooks, the report and the manual into a site that works offline.

    Notebooks that have not run yet, or not since they or the package changed, run first.
    """
    folder = suite.results_folder(quick, out)
    site = (site or suite.home() / "build" / "book").resolve()
    folders.check_results(folder, quick)
    folders.SITE.check(site)
    _require("notebooks")
    _require("book")
    from sgga_core.lab import Output
    from sgga_suite import runner
    from sgga_suite.book import build, outdated

    results = Output(folder, quick)
    due = outdated(results)
    if due and not runner.reproduce(due, results, workers):
        sys.exit(1)
    click.echo(f"Open {build(results, site).as_uri()}")


def _copy_notebooks(folder: Path, with_solutions: bool = True) -> None:
    copied, kept = copies.copy_to(folder, with_solutions)
    count = sum(path.suffix == ".ipynb" for path in copied)
    click.echo(f"Copied {count} of {len(suite.everything())} notebooks to {folder}.")
    for path in kept:
        click.echo(f"Kept your {path}, which differs from ours.")


def _require(extra: str, *more: str) -> None:
    for module in (*_EXTRAS[extra], *more):
        if find_spec(module) is None:
            raise click.ClickException(
                f"{module} is not installed: install sgga with its '{extra}' extra"
                f' (in a clone, pip install ".[{extra}]")'
            )


COMMANDS: list[click.Command] = [reproduce, notebooks, lab, book]

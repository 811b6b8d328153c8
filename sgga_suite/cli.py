"""The `sgga` command."""

import itertools
import json
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from sgga_core import __version__, formats, inference, solving
from sgga_core.driver.results import Result
from sgga_core.formats import joint_factors, labelings, probabilities, uai_evidence
from sgga_core.formats.arrays import ENTRIES
from sgga_core.formats.uai_dialects import DIALECTS
from sgga_core.model.factor_graph import FactorGraph
from sgga_core.model.mrf import MRF
from sgga_core.solving import METHODS
from sgga_suite.commands import COMMANDS

INTERRUPTED = 130  # the shell's exit status for Ctrl-C


@contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        raise click.UsageError(error.format_message()) from None  # without its context it prints no usage
    except BrokenPipeError:
        raise  # click ends quietly
    except OSError as error:
        named = error.filename and error.strerror
        raise click.ClickException(f"{error.filename}: {error.strerror}" if named else str(error)) from None
    except (ValueError, MemoryError) as error:
        raise click.ClickException(str(error) or "out of memory") from None


class _Group(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _one_line_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _one_line_errors():
            return super().invoke(ctx)


@click.group(cls=_Group, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="sgga %(version)s")
def main() -> None:
    """Minimise the energy of an MRF or a factor graph, and reproduce the SGGA thesis."""


_PATH = click.Path(path_type=Path)
_group = click.option("--group", help="Which model, if an HDF5 file holds several.")
_entries = click.option(
    "--entries",
    type=click.Choice(ENTRIES),
    help="What the file's numbers are, if not what its extension implies.",
)
_dialect = click.option(
    "--dialect",
    type=click.Choice(DIALECTS),
    help="Whose order a UAI file's tables are in, if the file does not show it.",
)
_evidence = click.option("--evidence", type=_PATH, help="A UAI evidence file, if not MODEL.evid.")
_no_evidence = click.option("--no-evidence", is_flag=True, help="Ignore the evidence file beside the model.")


def _load(
    path: Path, targets: list[Path], evidence: Path | None, no_evidence: bool, **options: Any
) -> MRF | FactorGraph:
    """The model, once it is certain that writing the targets destroys no input."""
    if evidence and no_evidence:
        raise ValueError("give either --evidence or --no-evidence")
    beside = formats.evidence_file(path)
    sources = [source for source in (path, evidence, beside) if source]
    for target, source in itertools.product(targets, sources):
        if target.exists() and target.samefile(source):
            raise ValueError(f"{target} is the input {source} itself; choose another name")
    evidence = None if no_evidence else evidence or beside
    model = formats.load(path, evidence=evidence or False, **options)
    if evidence:
        share = f"{uai_evidence.count(evidence):,} of {model.n_nodes:,}"
        click.echo(f"Used the evidence in {evidence}, which observes {share} variables.", err=True)
    return model


@main.command()
@click.argument("path", metavar="MODEL", type=_PATH)
@click.option(
    "-m", "--method", type=click.Choice(list(METHODS)), default=solving.DEFAULT_METHOD, show_default=True
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option(
    "-t", "--time-limit", type=click.FloatRange(0), help="Seconds for solving, without loading or compiling."
)
@click.option("--iterations", type=click.IntRange(0), help="Stop after this many.")
@click.option("--threads", type=click.IntRange(1), help="The most to use; by default all cores.")
@click.option("-o", "--output", type=_PATH, help="Write the labels as .npy, .png or UAI .MPE.")
@click.option("--marginals", type=_PATH, help="Also write each label's probability, as .npy or UAI .MAR.")
@click.option(
    "--marginals-method",
    type=click.Choice(list(inference.METHODS)),
    help="By default exact where that is affordable, and else the best estimate.",
)
@click.option(
    "--temperature", type=click.FloatRange(0, min_open=True), help="Of the marginals; by default 1."
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
@click.option("--transpose", is_flag=True, help="Transpose .npy and .png: the grid is numbered by columns.")
@_group
@_entries
@_dialect
@_evidence
@_no_evidence
def solve(
    path: Path,
    output: Path | None,
    marginals: Path | None,
    marginals_method: str | None,
    temperature: float | None,
    as_json: bool,
    transpose: bool,
    group: str | None,
    entries: str | None,
    dialect: str | None,
    evidence: Path | None,
    no_evidence: bool,
    **settings: Any,
) -> None:
    """Minimise the energy of MODEL, an OpenGM (.h5) or UAI (.uai, .LG) file."""
    if not marginals and (marginals_method or temperature):
        raise ValueError("--marginals-method and --temperature need --marginals FILE")
    if output and marginals and output.resolve() == marginals.resolve():
        raise ValueError(f"the labels and the marginals cannot both go to {output}")
    targets = [target for target in (output, marginals) if target]
    model = _load(path, targets, evidence, no_evidence, group=group, entries=entries, dialect=dialect)
    if output:
        labelings.check_target(output, model.shape)

    found = None
    if marginals:
        probabilities.check_target(marginals)
        solving.iterate(model, settings["method"])  # runs nothing, but refuses a method that needs pairs
        if settings["time_limit"] is not None:
            settings["time_limit"] /= 2  # for the marginals, and again for the labels
        found = _marginals(
            model,
            method=marginals_method,
            temperature=temperature,
            time_limit=settings["time_limit"],
            seed=settings["seed"],
        )
        probabilities.write(found, model.n_labels, marginals, transpose)

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*no labeling of finite energy")  # an error here, below
        result = solving.solve(model, **settings)
    click.echo(_as_json(result, found) if as_json else _as_text(result, found))
    if result.stopped == "infeasible":
        raise click.ClickException("the model has no labeling of finite energy")
    if not result.feasible:
        raise click.ClickException(f"{result.method} found no labeling of finite energy")
    if output:
        upright = transpose and output.suffix.lower() != ".mpe"  # a solution follows the file's numbering
        labelings.write(result.labels.T if upright else result.labels, model.max_labels, output)
    if result.stopped == "interrupted":
        raise click.exceptions.Exit(INTERRUPTED)


def _marginals(model: MRF | FactorGraph, **options: Any) -> inference.Marginals:
    """An option that is None keeps the library's default. A warning becomes one line on standard error."""
    given = {name: value for name, value in options.items() if value is not None}
    with warnings.catch_warnings(record=True, action="always", category=RuntimeWarning) as caught:
        try:
            found = inference.marginals(model, **given)
        except KeyboardInterrupt:
            raise click.exceptions.Exit(INTERRUPTED) from None
    if found.stopped == "interrupted":  # unfinished marginals would pass for an answer
        raise click.exceptions.Exit(INTERRUPTED)
    for warning in caught:
        click.echo(f"Warning: {warning.message}", err=True)
    return found


@main.command()
@click.argument("source", type=_PATH)
@click.argument("target", type=_PATH)
@click.option("--flat", is_flag=True, help="Drop a shape that UAI cannot keep.")
@click.option("--transpose", is_flag=True, help="Renumber a grid that is numbered by columns.")
@_group
@_entries
@_dialect
@_evidence
@_no_evidence
def convert(source: Path, target: Path, flat: bool, **options: Any) -> None:
    """Write the model in SOURCE to TARGET, in the format that TARGET's extension names.

    Evidence becomes part of the model: TARGET forbids the labels that were not observed.
    """
    model = _load(source, [target], **options)
    formats.save(model.reshaped([model.n_nodes]) if flat else model, target)
    terms = "edges" if isinstance(model, MRF) else "factors of two or more nodes"
    click.echo(f"wrote {target}: {model.n_nodes:,} nodes, {joint_factors.count(model):,} {terms}")


def _as_json(result: Result, found: inference.Marginals | None) -> str:
    """JSON has no infinity, so that becomes null."""

    def fields(source: object, names: str) -> dict[str, Any]:
        values = {name: getattr(source, name) for name in names.split()}
        return {name: None if value in (math.inf, -math.inf) else value for name, value in values.items()}

    report = fields(result, "energy lower_bound gap feasible method stopped iterations seconds path")
    if found:
        report["marginals"] = fields(found, "method log_z log_z_is probabilities_are converged")
        report["marginals"]["doubt"] = found.doubt or None
    return json.dumps(report)


def _as_text(result: Result, found: inference.Marginals | None) -> str:
    bound = f"none from {result.method}"
    gap = "unknown"
    if result.lower_bound is not None and result.gap is not None:
        bound = f"{result.lower_bound:.12g}"
        gap = f"{result.gap:.6g}"
        if result.feasible and result.energy:
            gap += f" ({result.gap / abs(result.energy):.4%})"
    text = (
        f"energy       {result.energy:.12g}\n"
        f"lower bound  {bound}\n"
        f"gap          {gap}\n"
        f"stopped      {result.stopped} ({result.method}, {result.seconds:.2f} s)\n"
        f"path         {result.path or result.method}"
    )
    if found:
        how = found.method
        if found.probabilities_are != "exact":
            how += ", converged" if found.converged else ", not converged"
        text += (
            f"\nmarginals    {found.probabilities_are} (method {how})"
            f"\nlog Z        {found.log_z:.12g} ({found.log_z_is})"
        )
    return text

"""Run many notebooks, side by side where that helps, then write the report and sum up."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait

import joblib
from tqdm import tqdm

from sgga_core.lab.output import Output
from sgga_suite import folders, suite
from sgga_suite.execution import Execution, Outcome
from sgga_suite.suite import Notebook
from sgga_suite.thesis import catalogue, report

# Like the lessons, these race nothing.
UNTIMED = ("thesis/method", "thesis/why_numbers_differ", "beyond/own_problem", "beyond/own_regions")


def reproduce(
    notebooks: list[Notebook], out: Output, workers: int | None = None, settings: dict[str, str] | None = None
) -> bool:
    """Run them all, whichever fail, with these environment variables. Returns whether all went well."""
    began = time.time()
    folders.RESULTS.claim(out.folder)
    outcomes = _run_all(notebooks, out, workers or joblib.cpu_count(), settings or {})
    errors = [f"{outcome.notebook.name} {outcome.failure}" for outcome in outcomes if outcome.failure]
    finished = len(outcomes) - len(errors)
    if any(notebook.part == "thesis" or notebook.path.stem in catalogue.NOTEBOOKS for notebook in notebooks):
        report.write(out.folder, since=began)
        print(f"Report: {out.folder / 'README.md'}")
        errors += [
            f"the report says that {words}, but the results do not"
            for words in report.untrue(out.folder, since=began)
        ]
        if notebooks == suite.everything() and (missing := report.missing(out.folder, since=began)):
            errors.append(f"the run did not write {', '.join(missing)}")
    if suite.is_published(out.folder):
        folders.publish(out.folder)
    elapsed = tqdm.format_interval(time.time() - began)
    print(f"{finished} of {len(outcomes)} notebooks ran in {elapsed}. Results: {out.folder}")
    if runs := sum(outcome.runs for outcome in outcomes):
        print(f"Re-used {sum(outcome.reused for outcome in outcomes)} of {runs} runs.")
    for note in dict.fromkeys(note for outcome in outcomes for note in outcome.notes):
        print(f"Note: {note}")
    sys.stdout.flush()
    for error in errors:
        print(f"Error: {error}", file=sys.stderr)
    return not errors


def batches(notebooks: list[Notebook], quick: bool) -> list[list[Notebook]]:
    """Groups that run side by side. A full experiment runs alone: it spreads its own runs, or times them."""
    together = [n for n in notebooks if quick or n.part in ("", "course") or n.name in UNTIMED]
    # They go first, so that kernels compile on all cores.
    return [together] * bool(together) + [[notebook] for notebook in notebooks if notebook not in together]


def _run_all(notebooks: list[Notebook], out: Output, workers: int, settings: dict[str, str]) -> list[Outcome]:
    groups = []
    for batch in batches(notebooks, out.quick):
        environment = suite.environment() | settings | {"SGGA_WORKERS": str(max(1, workers // len(batch)))}
        groups.append([Execution(notebook, out, environment) for notebook in batch])
    executions = [execution for group in groups for execution in group]
    cells = sum(len(execution.source.cells) for execution in executions)
    layout = "{desc} {bar} cell {n} of {total}, {elapsed}"
    outcomes: list[Outcome] = []
    print(f"Running {len(notebooks)} of {len(suite.everything())} notebooks.", flush=True)
    with tqdm(total=cells, bar_format=layout, leave=False, disable=None) as bar:

        def run(execution: Execution) -> Outcome:
            def advance() -> None:
                bar.set_description_str(execution.notebook.name, refresh=False)
                bar.update()

            return execution.run(advance)

        pool = ThreadPoolExecutor(workers)
        try:
            for group in groups:
                running = {pool.submit(run, execution) for execution in group}
                while running:
                    done, running = wait(running, timeout=0.5)  # keeps the clock going, and Ctrl-C heard
                    bar.refresh()
                    for future in done:
                        outcomes.append(future.result())
                        bar.write(f"[{len(outcomes):2}/{len(notebooks)}] {_describe(outcomes[-1])}")
                        sys.stdout.flush()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for execution in executions:
                execution.stop()
            pool.shutdown()
    return outcomes


def _describe(outcome: Outcome) -> str:
    if outcome.failure:
        return f"{outcome.notebook.name} {outcome.failure}\n{outcome.details}"
    redraw = f"   slowest slider redraw {max(outcome.redraws):.2f} s" if outcome.redraws else ""
    return f"{outcome.notebook.name:34} {outcome.seconds:4.0f} s{redraw}"

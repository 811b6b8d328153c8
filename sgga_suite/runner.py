"""Run many notebooks, side by side where that helps, then write the report and sum up."""

import sys
import time
from collections import deque
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from typing import NamedTuple

import joblib
from tqdm import tqdm

from sgga_core.lab.output import Output
from sgga_suite import folders, suite
from sgga_suite.execution import Execution, Outcome
from sgga_suite.suite import Notebook
from sgga_suite.thesis import catalogue, report

# The notebooks that can spread their runs over several workers, with the minutes that each takes in full on
# one core. Only the proportions matter: they decide the order, and how many run at a time.
EXPERIMENTS = {
    "thesis/deconvolution": 8,
    "thesis/stereo_venus": 6,
    "thesis/restoration_penguin": 5,
    "beyond/when_graduation_helps": 4,
    "thesis/segmentation": 2,
    "thesis/rho_schedule": 1.5,  # it re-uses runs of stereo_venus, which has ended by then
    "beyond/guided": 1,
    "beyond/write_a_solver": 0.4,
    "thesis/inpainting": 0.3,
}
# Each core has a process of its own. More threads would only disturb its neighbour's times, and the number
# of them could change the rounding of a sum.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Batch(NamedTuple):
    """Notebooks that start in this order, so many `at_a_time`, and share the workers equally.

    from_both_ends: every second lane of notebooks begins at the end of the list, and works backwards.
    """

    notebooks: list[Notebook]
    at_a_time: int
    from_both_ends: bool = False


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


def batches(notebooks: list[Notebook], quick: bool, workers: int) -> list[Batch]:
    """The short notebooks, which compile the kernels, and then the full experiments, which time them."""
    short = [notebook for notebook in notebooks if quick or notebook.name not in EXPERIMENTS]
    experiments = [notebook for notebook in notebooks if notebook not in short]
    found = []
    if short:
        found.append(_unlike_side_by_side(short, workers))
    if experiments:
        found.append(_longest_first(experiments, workers))
    return found


def _unlike_side_by_side(notebooks: list[Notebook], workers: int) -> Batch:
    """The thesis from one end and the course from the other, with the rest between them.

    The thesis's notebooks all begin with the same methods. Two of them at once would compile each kernel
    twice, whereas the lessons need little at first, and later find it on disk.
    """
    thesis = [notebook for notebook in notebooks if notebook.part == "thesis"]
    course = [notebook for notebook in notebooks if notebook.part == "course"]
    rest = [notebook for notebook in notebooks if notebook not in thesis + course]
    return Batch(thesis + rest + course[::-1], min(workers, len(notebooks)), from_both_ends=True)


def _longest_first(experiments: list[Notebook], workers: int) -> Batch:
    """As many at a time as can share the workers equally, without leaving the longest to finish alone.

    An experiment that had all the workers would leave them idle while it draws, or waits for its last run.
    """
    ordered = sorted(experiments, key=lambda notebook: -EXPERIMENTS[notebook.name])
    minutes = [EXPERIMENTS[notebook.name] for notebook in ordered]
    most = int(sum(minutes) / max(minutes))
    return Batch(ordered, max(count for count in range(1, most + 1) if workers % count == 0))


def _run_all(notebooks: list[Notebook], out: Output, workers: int, settings: dict[str, str]) -> list[Outcome]:
    planned = batches(notebooks, out.quick, workers)
    executions: dict[Notebook, Execution] = {}
    for batch in planned:
        share = {"SGGA_WORKERS": str(workers // batch.at_a_time)}
        environment = suite.environment() | ONE_THREAD | settings | share
        executions |= {notebook: Execution(notebook, out, environment) for notebook in batch.notebooks}
    cells = sum(len(execution.source.cells) for execution in executions.values())
    layout = "{desc} {bar} cell {n} of {total}, {elapsed}"
    outcomes: list[Outcome] = []
    print(f"Running {len(notebooks)} of {len(suite.everything())} notebooks.")
    print("A first run also compiles the solvers, which takes a minute or two.", flush=True)
    with tqdm(total=cells, bar_format=layout, leave=False, disable=None) as bar:
        for batch in planned:
            group = [executions[notebook] for notebook in batch.notebooks]
            with closing(_as_finished(batch, group, bar)) as finished:
                for outcome in finished:
                    outcomes.append(outcome)
                    bar.write(f"[{len(outcomes):2}/{len(notebooks)}] {_describe(outcome)}")
                    sys.stdout.flush()
    return outcomes


def _as_finished(batch: Batch, executions: list[Execution], bar: tqdm) -> Generator[Outcome, None, None]:
    """However it ends, it leaves no kernel running."""

    def run(execution: Execution) -> Outcome:
        def advance() -> None:
            bar.set_description_str(execution.notebook.name, refresh=False)
            bar.update()

        return execution.run(advance)

    waiting = deque(executions)
    lanes: dict[Future[Outcome], int] = {}  # of the notebooks that are running
    pool = ThreadPoolExecutor(batch.at_a_time)

    def start_next(lane: int) -> None:
        if waiting:
            execution = waiting.pop() if batch.from_both_ends and lane % 2 else waiting.popleft()
            lanes[pool.submit(run, execution)] = lane

    try:
        for lane in range(batch.at_a_time):
            start_next(lane)
        while lanes:
            done, _ = wait(lanes, 0.5, FIRST_COMPLETED)  # the timeout keeps the clock going, and Ctrl-C heard
            bar.refresh()
            for future in done:
                outcome = future.result()
                start_next(lanes.pop(future))
                yield outcome
    finally:
        for execution in executions:
            execution.stop()
        pool.shutdown()


def _describe(outcome: Outcome) -> str:
    if outcome.failure:
        return f"{outcome.notebook.name} {outcome.failure}\n{outcome.details}"
    redraw = f"   slowest slider redraw {max(outcome.redraws):.2f} s" if outcome.redraws else ""
    return f"{outcome.notebook.name:34} {outcome.seconds:4.0f} s{redraw}"

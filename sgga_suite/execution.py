"""Run one notebook through papermill, in a kernel of this very Python."""

import hashlib
import logging
import os
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
import papermill
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from sgga_core.lab.output import Output
from sgga_suite import solutions
from sgga_suite.suite import Notebook

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
# A quick run consists of imports and figures, whose many small objects keep the garbage collector busy for
# a tenth of the time. A full run keeps Python's default, since its garbage may hold large arrays.
_COLLECT_SELDOM = "--IPKernelApp.exec_lines=__import__('gc').set_threshold(100_000)"


@dataclass
class Outcome:
    notebook: Notebook
    seconds: float = 0.0
    notes: list[str] = field(default_factory=list)
    redraws: list[float] = field(default_factory=list)  # seconds, one for each end of each slider
    runs: int = 0  # of solvers, in comparisons that keep them
    reused: int = 0
    failure: str = ""  # one line
    details: str = ""


class Execution:
    """One run of one notebook. `run` blocks; another thread may `stop` it."""

    def __init__(self, notebook: Notebook, out: Output, environment: dict[str, str]) -> None:
        self.notebook = notebook
        self.out = out
        self.source = nbformat.read(notebook.path, as_version=4)
        for place, code in reversed(solutions.trials(self.source.cells).items()):
            trial = nbformat.v4.new_code_cell(code, metadata={"tags": [solutions.TRIAL_TAG]})
            self.source.cells.insert(place + 1, trial)
        self.environment = os.environ | environment
        self.environment.pop("MPLBACKEND", None)  # a user's Agg would remove the inline figures
        self.kernel: AsyncKernelManager | None = None
        self.stopped = False
        self.cell_number = 0
        self.cell_source = ""

    def run(self, on_cell: Callable[[], object]) -> Outcome:
        began = time.perf_counter()
        target = self.notebook.executed(self.out.folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        name = target.relative_to(self.out.folder).as_posix()
        self.out.remove(name)
        if not self._takes_parameters():  # papermill would only warn, and run on the defaults
            failure = "needs a cell tagged `parameters` that sets `quick` and `out_dir`"
            return Outcome(self.notebook, failure=failure)
        try:
            executed = self._execute(target.parent, on_cell)
        except papermill.PapermillExecutionError as error:
            return self._failed(f"{error.ename}: {error.evalue}", "\n".join(error.traceback))
        except DeadKernelError:
            return self._failed("the kernel died", self.cell_source)
        finally:
            self.kernel = None
        if failure := _remove_trials(executed):
            return Outcome(self.notebook, failure=failure)
        executed.metadata["sgga"] = _stamp(self.notebook, self.out)
        self.out.write(name, nbformat.writes(executed))
        facts = [facts for _, facts in outputs_with_facts(executed)]
        notes = [fact["note"] for fact in facts if "note" in fact]
        redraws = [seconds for fact in facts for seconds in fact.get("redraws", {}).values()]
        runs, reused = (sum(fact.get(count, 0) for fact in facts) for count in ("runs", "reused"))
        return Outcome(self.notebook, time.perf_counter() - began, notes, redraws, runs, reused)

    def stop(self) -> None:
        """Terminate, not interrupt: `solve` answers Ctrl-C with its best so far, which would be saved."""
        self.stopped = True
        if (kernel := self.kernel) and kernel.provisioner:
            logging.getLogger("papermill").setLevel(logging.CRITICAL)  # this death is no news
            run_sync(kernel.provisioner.terminate)()

    def _takes_parameters(self) -> bool:
        cells = [cell for cell in self.source.cells if solutions.tagged(cell, "parameters")]
        return bool(cells) and {"quick", "out_dir"} <= set(re.findall(r"(?m)^\w+", cells[0].source))

    def _execute(self, cwd: Path, on_cell: Callable[[], object]) -> NotebookNode:
        execution = self

        class OwnKernel(AsyncKernelManager):
            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                # With no folder to search, a user's own "python3" kernelspec cannot take over.
                self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
                self.transport_encryption = "auto" if zmq.has("curve") else "disabled"
                execution.kernel = self
                if execution.out.quick:
                    options["extra_arguments"] = [*options.get("extra_arguments", []), _COLLECT_SELDOM]
                await super().start_kernel(**options, env=execution.environment, cwd=str(cwd))

            async def shutdown_kernel(self, **_: Any) -> None:  # type: ignore[override]
                # The inherited method interrupts first, which now and then prints a false error.
                await self.request_shutdown()
                await self.finish_shutdown()

        def on_cell_start(cell: NotebookNode, **_: object) -> None:
            if self.stopped:
                raise DeadKernelError
            if not solutions.tagged(cell, "injected-parameters"):
                self.cell_number += not solutions.tagged(cell, solutions.TRIAL_TAG)
                self.cell_source = cell.source
                on_cell()

        return papermill.execute_notebook(
            self.source,
            None,
            {"quick": self.out.quick, "out_dir": str(self.out.folder)},
            kernel_name="python3",
            language="python",
            progress_bar=False,
            kernel_manager_class=OwnKernel,
            on_cell_start=on_cell_start,
        )

    def _failed(self, cause: str, details: str) -> Outcome:
        opening = self.cell_source.strip().partition("\n")[0]
        failure = f"failed in cell {self.cell_number} (`{opening}`): {cause.splitlines()[0]}"
        return Outcome(self.notebook, failure=failure, details=_COLOUR_CODE.sub("", details))


def _remove_trials(executed: NotebookNode) -> str:
    """Take the solutions' runs out again. Returns the failure, if one did not pass its check."""
    trials = [cell for cell in executed.cells if solutions.tagged(cell, solutions.TRIAL_TAG)]
    executed.cells = [cell for cell in executed.cells if cell not in trials]
    for number, trial in enumerate(trials, start=1):
        verdicts = {output.get("metadata", {}).get("sgga", {}).get("verdict") for output in trial.outputs}
        if verdicts - {None} != {"right"}:
            return f"has a solution that does not pass its check: number {number}"
    return ""


def is_current(notebook: Notebook, out: Output) -> bool:
    """Whether the folder holds a finished run of the notebook as it now stands."""
    path = notebook.executed(out.folder)
    return path.exists() and nbformat.read(path, as_version=4).metadata.get("sgga") == _stamp(notebook, out)


def outputs_with_facts(executed: NotebookNode) -> Iterator[tuple[NotebookNode, dict[str, Any]]]:
    """The outputs of `Output.figure`, `Output.note` and `slider`, with what each recorded."""
    for cell in executed.cells:
        for output in cell.get("outputs", []):
            if "sgga" in output.get("metadata", {}):
                yield output, output.metadata["sgga"]


def _stamp(notebook: Notebook, out: Output) -> dict[str, object]:
    return {"source": hashlib.sha256(notebook.path.read_bytes()).hexdigest(), "quick": out.quick}

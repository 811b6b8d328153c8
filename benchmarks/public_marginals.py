"""Marginals of the UAI 2014 models, beside pyAgrum's: python benchmarks/public_marginals.py FOLDER [PATTERN]

FOLDER holds each NAME.uai with its evidence, NAME.uai.evid, and its reference, NAME.MAR. A model and its
reference may be packed as .xz. PATTERN, such as "Grids*", picks some of them.

A time is the wall time of one warm call, without reading the file. pyAgrum (pip install pyagrum) runs
meanwhile on a second core, so run nothing else. It is left out if it is not installed.
"""

import importlib.util
import lzma
import pickle
import resource
import subprocess
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measure import print_table, timed

import sgga_core as sg
from sgga_core.model.base import Model

TIME_LIMIT = 20
MATCH = 0.001  # the largest error of a probability that counts as a match
# pyAgrum is ended after so many seconds of inference, or so many in all. More would let it finish more
# models, and make the benchmark far longer.
PEER_SECONDS = 4
PEER_SECONDS_IN_ALL = 8
PEER_BYTES = 4 * 2**30


class Answer(NamedTuple):
    probabilities: np.ndarray
    seconds: float


class Outcome(NamedTuple):
    name: str
    is_exact: bool
    error: float
    ours: Answer


def read_reference(model_path: Path, model: Model) -> np.ndarray:
    """A .MAR file ends with each node's label count and probabilities."""
    path = next(model_path.parent.glob(model_path.name.split(".")[0] + ".MAR*"))
    words = (lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()).split()
    numbers = np.array(words[-(model.n_nodes + len(model.costs)) :], float)
    return np.delete(numbers, model.first_cost[:-1] + np.arange(model.n_nodes))


def by_pyagrum(model: Model) -> Answer | None:
    if isinstance(model, sg.MRF):
        factors = [(tuple(ends.tolist()), model.edge_table(edge)) for edge, ends in enumerate(model.edges)]
    else:
        factors = [model.factor(number) for number in range(model.n_factors)]
    evidence = {}
    for node, costs in enumerate(np.split(model.costs, model.first_cost[1:-1])):
        factors.append(((node,), costs))
        if np.isfinite(costs).sum() == 1 < len(costs):
            evidence[node] = int(costs.argmin())
    task = pickle.dumps((model.n_labels.tolist(), factors, evidence, PEER_SECONDS, PEER_BYTES))
    command = [sys.executable, str(Path(__file__).with_name("pyagrum_peer.py"))]
    try:
        done = subprocess.run(
            command, input=task, capture_output=True, timeout=PEER_SECONDS_IN_ALL, check=True
        )
    except subprocess.SubprocessError:
        return None
    return Answer(*pickle.loads(done.stdout))


def spin_glass(side: int) -> sg.MRF:
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(side, side - 1)), rng.normal(size=(side - 1, side))
    return sg.MRF.grid(rng.normal(size=(side, side, 2)), sg.potts(2), weights)


def refusal_of_a_spin_glass() -> str:
    try:
        sg.marginals(spin_glass(30), "exact")
    except ValueError as error:
        return str(error)
    return "it was not refused"


def warm_up() -> None:
    """Compile or load every kernel, on models too large to be interpreted."""
    sg.marginals(sg.MRF(np.zeros((5000, 2)), [(node, node + 1) for node in range(4999)], sg.potts(2)))
    sg.marginals(spin_glass(100), iterations=2)
    sg.marginals(sg.FactorGraph([2, 2, 2], [((0, 1, 2), np.zeros((2, 2, 2)))]), "gibbs", iterations=2)


def our_rows(models: dict[Path, Model], outcomes: list[Outcome]) -> Iterator[list[str]]:
    for path, model in models.items():
        found, seconds = timed(lambda: sg.marginals(model, time_limit=TIME_LIMIT), repeats=1)  # noqa: B023
        differences = np.abs(found.flat - read_reference(path, model))
        errors = np.maximum.reduceat(differences, model.first_cost[:-1])
        name = path.name.split(".")[0]
        outcomes.append(Outcome(name, found.method == "exact", errors.max(), Answer(found.flat, seconds)))
        method = found.method + (", in doubt" if found.doubt else "")
        yield [name, method, f"{seconds:.3f}", f"{errors.max():.1e}", f"{errors.mean():.1e}"]


def compare(outcomes: list[Outcome], answers: list[Answer | None]) -> None:
    finished = [(outcome, theirs) for outcome, theirs in zip(outcomes, answers, strict=True) if theirs]
    rows = []
    for outcome, theirs in finished:
        difference = np.abs(outcome.ours.probabilities - theirs.probabilities).max()
        rows.append(
            [outcome.name, f"{outcome.ours.seconds:.3f}", f"{theirs.seconds:.3f}", f"{difference:.1e}"]
        )
    print_table("Beside pyAgrum", ["model", "our seconds", "pyAgrum's", "largest difference"], rows)
    our_time = sum(outcome.ours.seconds for outcome, _ in finished)
    their_time = sum(theirs.seconds for _, theirs in finished)
    print(f"\npyAgrum finished {len(finished)} within {PEER_SECONDS} s each, in {their_time:.1f} s together.")
    if finished:
        print(f"We took {our_time:.1f} s over those: {their_time / our_time:.1f} times as fast.")


def main(folder: str, pattern: str = "*") -> None:
    warnings.filterwarnings("ignore", "these marginals may be far off")  # the table says so
    paths = sorted(path for suffix in (".uai", ".uai.xz") for path in Path(folder).glob(pattern + suffix))
    if not paths:
        sys.exit(f"no model in {folder} matches {pattern}.uai or {pattern}.uai.xz")
    models = {path: sg.load(path) for path in paths}
    warm_up()
    refusal, seconds = timed(refusal_of_a_spin_glass)
    print(f"A 30 x 30 spin glass, after {seconds:.2f} s: {refusal}")

    has_peer = importlib.util.find_spec("pyagrum") is not None
    outcomes: list[Outcome] = []
    with ThreadPoolExecutor(1) as second_core:
        answers = second_core.map(by_pyagrum, models.values() if has_peer else [])
        header = ["model", "method", "seconds", "largest error", "mean error of a node"]
        print_table(f"Marginals with time_limit={TIME_LIMIT}", header, our_rows(models, outcomes))
    n_matches = sum(outcome.error <= MATCH for outcome in outcomes)
    unmatched = [outcome.name for outcome in outcomes if outcome.is_exact and outcome.error > MATCH]
    print(f"\n{n_matches} of {len(outcomes)} match their reference to {MATCH}.")
    print(f"Called exact, but unlike the reference: {', '.join(unmatched) or 'none'}.")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB.")
    if has_peer:
        compare(outcomes, list(answers))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])

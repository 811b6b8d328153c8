"""What "exact" proves: python benchmarks/proofs.py [FOLDER]

FOLDER holds UAI models, as NAME.uai or NAME.uai.xz, each perhaps with a NAME.uai.evid. By default it is mar/
in the folder that SGGA_UAI_MODELS names. The peers are gco-wrapper and pytoulbar2.
"""

import json
import lzma
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measure import print_table, timed
from peers import gco_call

import sgga_core as sg
from sgga_core.model.base import Model

SECONDS = 5  # for each solver, on each UAI model
PICTURE_SECONDS = 30
WARM_UP = 0.2  # seconds
# toulbar2 does not say whether it finished, so a run that ends before this share of its limit is a proof.
IN_TIME = 0.95
AS_LOW = 1e-6  # of the energy. toulbar2 rounds its costs to 7 decimals.


class Outcome(NamedTuple):
    energy: float
    is_proved: bool
    seconds: float


def exact(model: Model, time_limit: float) -> Outcome:
    """The first, shorter call compiles whatever this model needs. A fresh copy has cached nothing."""
    sg.solve(model.replaced(), "exact", time_limit=WARM_UP)
    result, seconds = timed(lambda: sg.solve(model.replaced(), "exact", time_limit=time_limit), repeats=1)
    return Outcome(result.energy, result.stopped in ("optimal", "infeasible"), seconds)


def plain_default(model: Model) -> Outcome:
    """With a time limit it would use all the time. So it gets none, and is cut off from outside."""
    sg.solve(model.replaced(), time_limit=WARM_UP)
    began = time.perf_counter()
    for state in sg.iterate(model.replaced()):
        if state.seconds > SECONDS:
            break
    return Outcome(state.best_energy, state.lower_bound == state.best_energy, time.perf_counter() - began)


def toulbar2(path: Path, model: Model) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "model.uai")
        plain.write_bytes(lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes())
        evidence = path.with_name(path.name.removesuffix(".xz") + ".evid")
        if evidence.exists():
            shutil.copyfile(evidence, f"{plain}.evid")
        command = [
            sys.executable,
            str(Path(__file__).with_name("toulbar2_peer.py")),
            str(plain),
            str(SECONDS),
        ]
        output = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    answer = json.loads(output.splitlines()[-1])
    energy = model.energy(answer["labels"]) if answer["labels"] else np.inf
    return Outcome(energy, answer["seconds"] < IN_TIME * SECONDS, answer["seconds"])


def mirrored(mrf: sg.MRF) -> sg.MRF:
    """A 4-connected grid with one symmetric table, with left and right exchanged."""
    height, width = mrf.shape
    across, down = np.split(mrf.weights, [height * (width - 1)])
    weights = across.reshape(height, -1)[:, ::-1], down.reshape(-1, width)[:, ::-1]
    return sg.MRF.grid(mrf.unary.reshape(height, width, -1)[:, ::-1], mrf.tables[0], weights)


def pictures() -> None:
    venus = sg.datasets.load("venus").mrf
    label, call = gco_call("venus", venus)
    labels, peer_seconds = timed(call, repeats=1)

    def rows() -> Iterator[list[str]]:
        yield ["venus", label, f"{venus.energy(labels):,.0f}", "no", f"{peer_seconds:.2f}"]
        sg.solve(venus, "exact", time_limit=PICTURE_SECONDS)  # a short run would not compile the cores
        for name in ("venus", "tsukuba", "ring", "snail"):
            mrf = sg.datasets.load(name).mrf
            models = {name: mrf}
            if name in ("venus", "tsukuba"):
                models[f"{name}, mirrored"] = mirrored(mrf)
            for title, model in models.items():
                energy, is_proved, seconds = exact(model, PICTURE_SECONDS)
                yield [title, "exact", f"{energy:,.9g}", "yes" if is_proved else "no", f"{seconds:.2f}"]

    print_table("Proofs on pictures", ["instance", "solver", "energy", "proved", "seconds"], rows())


def public_models(folder: Path) -> None:
    paths = sorted([*folder.glob("*.uai"), *folder.glob("*.uai.xz")])
    if not paths:
        sys.exit(f"{folder} holds no UAI models")
    runs: dict[str, list[Outcome]] = {"toulbar2": [], "exact": [], "default": []}
    for path in paths:
        model = sg.load(path)
        runs["toulbar2"].append(toulbar2(path, model))
        runs["exact"].append(exact(model, SECONDS))
        runs["default"].append(plain_default(model))

    peer_energy, peer_proved, _ = np.array(runs["toulbar2"]).T
    as_low = peer_energy + AS_LOW * np.maximum(1, np.abs(peer_energy))
    rows = []
    exceptions = []
    for solver, outcomes in runs.items():
        energy, is_proved, seconds = np.array(outcomes).T
        times = f"{seconds[peer_proved == 1].sum():.2f}", f"{seconds.sum():.1f}"
        rows.append([solver, f"{is_proved.sum():.0f}", f"{(energy <= as_low).mean():.0%}", *times])
        for at in np.flatnonzero(energy > as_low):
            exceptions.append([paths[at].name, solver, f"{energy[at]:.4f}", f"{peer_energy[at]:.4f}"])

    header = [
        "solver",
        "proved",
        "as low as toulbar2",
        "seconds on those that toulbar2 proves",
        "seconds on all",
    ]
    print_table(f"{len(paths)} UAI models, with {SECONDS} s each", header, rows)
    print_table("Where toulbar2 ends lower", ["model", "solver", "energy", "toulbar2's"], exceptions)


def proofs(folder: Path | None = None) -> None:
    pictures()
    if folder is None and "SGGA_UAI_MODELS" in os.environ:
        folder = Path(os.environ["SGGA_UAI_MODELS"], "mar")
    if folder is None:
        print("\nTo compare with toulbar2, name a folder of UAI models.")
    else:
        public_models(folder)


if __name__ == "__main__":
    proofs(Path(sys.argv[1]) if len(sys.argv) > 1 else None)

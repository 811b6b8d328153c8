import dataclasses
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import naive
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import sgga_core as sg
from sgga_core import inference, solving
from sgga_suite.cli import main

FOLDER = Path(__file__).parent / "opengm"
EXAMPLE = FOLDER / "00_worked_example.h5"
GRID = FOLDER / "02_grid4_rowmajor_potts.h5"
THIRD_ORDER = FOLDER / "11_third_order.h5"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def test_solve_prints_energy_bound_and_gap():
    result = run("solve", EXAMPLE, "--method", "trws", "--seed", 3, "--time-limit", 60)
    assert result.exit_code == 0
    values = {line[:13].strip(): line[13:].split()[0] for line in result.stdout.splitlines()}
    assert [float(values[name]) for name in ("energy", "lower bound", "gap")] == pytest.approx(
        [10.5, 10.5, 0], abs=1e-4
    )


def test_the_version_the_threads_and_the_path(monkeypatch):
    assert run("--version").stdout == f"sgga {sg.__version__}\n"

    def solve(mrf, **settings):
        return dataclasses.replace(sg.solve(mrf, **settings), path=f"{settings['threads']} threads")

    monkeypatch.setattr(solving, "solve", solve)
    assert json.loads(run("solve", GRID, "--threads", 3, "--json").stdout)["path"] == "3 threads"
    assert "path         1 threads" in run("solve", GRID, "--threads", 1).stdout


def test_marginals_of_a_tree_are_exact_in_both_formats():
    mrf = sg.load(EXAMPLE)
    joint = np.exp(
        [[-mrf.energy([a, b]) / 9 for b in range(mrf.n_labels[1])] for a in range(mrf.n_labels[0])]
    )
    rows = [joint.sum(axis=axis) / joint.sum() for axis in (1, 0)]
    report = json.loads(run("solve", EXAMPLE, "--marginals", "a.MAR", "--temperature", 9, "--json").stdout)
    assert report["energy"] == 10.5 and report["marginals"]["log_z"] == pytest.approx(np.log(joint.sum()))
    task, *numbers = Path("a.MAR").read_text().split()
    assert task == "MAR" and list(map(float, numbers)) == pytest.approx(
        [2, len(rows[0]), *rows[0], len(rows[1]), *rows[1]]
    )
    assert "marginals    exact" in run("solve", EXAMPLE, "--marginals", "a.npy", "--temperature", 9).stdout
    assert np.load("a.npy")[0, : len(rows[0])] == pytest.approx(rows[0])


def test_marginals_are_transposed_like_the_labels():
    run("solve", GRID, "--marginals", "a.npy", "--transpose")
    assert np.load("a.npy") == pytest.approx(sg.marginals(sg.load(GRID)).probabilities.swapaxes(0, 1))


def test_json_without_a_bound():
    report = json.loads(run("solve", EXAMPLE, "-m", "sgga", "--json").stdout)
    assert (report["energy"], report["lower_bound"], report["method"]) == (10.5, None, "sgga")


def test_a_run_without_time_to_solve_still_answers():
    result = run("solve", GRID, "-m", "sgga", "--time-limit", 0, "--json")
    assert result.exit_code == 0 and json.loads(result.stdout)["stopped"] == "time_limit"


def test_every_output_holds_the_same_labels():
    for name in ("a.NPY", "a.png", "a.MPE"):
        energy = json.loads(run("solve", GRID, "-o", name, "--json").stdout)["energy"]
    labels = np.load("a.NPY")
    assert labels.shape == (3, 4) and sg.load(GRID).energy(labels) == energy
    with Image.open("a.png") as image:
        assert np.array_equal(image, labels)
    assert np.array_equal(sg.read_image("a.png"), np.array([0, 128, 255])[labels])
    assert Path("a.MPE").read_text().split() == ["MPE", "12", *map(str, labels.flat)]
    for name in ("b.npy", "b.MPE"):
        run("solve", GRID, "-o", name, "--transpose")
    assert np.array_equal(np.load("b.npy"), labels.T)
    assert Path("b.MPE").read_text() == Path("a.MPE").read_text()


def test_a_png_holds_labels_above_255():
    sg.save(sg.MRF.grid(-np.eye(300)[[[0, 299]]], sg.potts(300, 0)), "model.h5")
    run("solve", "model.h5", "--iterations", 0, "-o", "a.png")
    with Image.open("a.png") as image:
        assert np.asarray(image).tolist() == [[0, 299]]


def test_no_finite_labeling_is_said_and_the_json_stays_valid():
    sg.save(sg.MRF(np.zeros((3, 2)), [(0, 1), (1, 2), (0, 2)], [[np.inf, 0], [0, np.inf]]), "model.uai")
    result = run("solve", "model.uai", "--json", "-o", "a.npy")
    assert result.exit_code == 1 and "no labeling of finite energy" in result.stderr
    report = json.loads(result.stdout, parse_constant=pytest.fail)
    assert (report["energy"], report["stopped"]) == (None, "infeasible")
    assert not Path("a.npy").exists()


def test_convert_through_every_format():
    names = [EXAMPLE, "a.uai", "b.LG.gz", "c.h5"]
    for source, target in zip(names, names[1:], strict=False):
        assert run("convert", source, target).exit_code == 0
    assert sg.load("c.h5").energy([1, 2]) == pytest.approx(30.5)


def test_a_factor_graph_is_converted_and_solved_with_its_evidence():
    assert "5 nodes" in run("convert", THIRD_ORDER, "a.uai").stdout
    Path("a.uai.evid").write_text("1 2 0")
    energies = naive.all_energies(sg.load(THIRD_ORDER))[:, :, 0]
    report = json.loads(run("solve", "a.uai", "--json", "-o", "a.npy").stdout)
    assert report["energy"] == pytest.approx(energies.min())
    assert report["stopped"] == "optimal"
    assert sg.load(THIRD_ORDER).energy(np.load("a.npy")) == pytest.approx(energies.min())


def test_the_marginals_of_a_factor_graph_are_exact_by_default():
    joint = np.exp(-naive.all_energies(sg.load(THIRD_ORDER)))
    report = json.loads(run("solve", THIRD_ORDER, "--marginals", "a.npy", "--json").stdout)["marginals"]
    assert (report["probabilities_are"], report["doubt"]) == ("exact", None)
    assert report["log_z"] == pytest.approx(np.log(joint.sum()))
    assert np.load("a.npy")[2] == pytest.approx(joint.sum(axis=(0, 1, 3, 4)) / joint.sum())


def test_doubtful_marginals_are_said_to_be(monkeypatch):
    def doubtful(model, **options):
        warnings.warn("two starts disagree", RuntimeWarning, stacklevel=1)
        found = sg.marginals(model, **options)
        return dataclasses.replace(found, probabilities_are="estimate", doubt="two starts disagree")

    monkeypatch.setattr(inference, "marginals", doubtful)
    result = run("solve", EXAMPLE, "--marginals", "a.npy", "--json")
    assert result.stderr == "Warning: two starts disagree\n"
    assert json.loads(result.stdout)["marginals"]["doubt"] == "two starts disagree"


def test_a_dialect_settles_an_unclear_file():
    Path("a.uai").write_text("BAYES 2 3 3 2 1 0 2 0 1  3 1 0 0  9 0 1 0  0 0 1  1 0 0")
    assert "--dialect" in run("solve", "a.uai").stderr
    run("solve", "a.uai", "--dialect", "pgmpy", "-o", "a.npy")
    assert np.load("a.npy").tolist() == [0, 2]


def test_convert_drops_a_shape_only_when_asked():
    sg.save(sg.MRF.grid(np.zeros((1, 3, 2)), sg.potts(2)), "row.h5")
    assert "--flat" in run("convert", "row.h5", "row.uai").stderr
    assert run("convert", "row.h5", "row.uai", "--flat").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["solve"], "Missing argument"),
        (["slove"], "No such command"),
        (["--verbose"], "No such option"),
        (["solve", "absent.h5"], "absent.h5: No such file"),
        (["solve", FOLDER / "expected.json"], "unknown extension"),
        (["solve", THIRD_ORDER, "-m", "trws", "--marginals", "a.npy"], "needs a pairwise model"),
        (["solve", EXAMPLE, "--method", "magic"], "'sgga'"),
        (["solve", EXAMPLE, "--seed", "-1"], "--seed"),
        (["solve", EXAMPLE, "--time-limit", "nan"], "time_limit"),
        (["solve", EXAMPLE, "--group", "x"], "no model in the group"),
        (["solve", EXAMPLE, "-o", "a.txt"], ".npy, .png or .MPE"),
        (["solve", EXAMPLE, "-o", "a.png"], "not a grid"),
        (["solve", EXAMPLE, "-o", "absent/a.npy"], "no folder"),
        (["solve", EXAMPLE, "--threads", "0"], "--threads"),
        (["solve", EXAMPLE, "--marginals", "a.txt"], ".npy or .MAR"),
        (["solve", EXAMPLE, "--marginals", "a.npy", "-o", "a.npy"], "both"),
        (["solve", EXAMPLE, "--temperature", "2"], "need --marginals"),
        (["convert", EXAMPLE, "a.txt"], "unknown extension"),
        (["convert", EXAMPLE, EXAMPLE], "is the input"),
    ],
)
def test_a_mistake_gives_one_line(arguments, cause):
    result = run(*arguments)
    assert result.exit_code != 0 and result.stdout == ""
    assert len(result.stderr.splitlines()) == 1 and cause in result.stderr
    assert not list(Path().iterdir())


def test_the_real_ring_from_the_command_line(request):
    path = (
        request.config.invocation_params.dir / os.environ.get("SGGA_DATA", "") / "triplepoint4-plain-ring.h5"
    )
    if not path.is_file():
        pytest.skip(f"{path.name} is not in SGGA_DATA")
    command = [sys.executable, "-m", "sgga_suite", "solve", path, "--json"]
    output = subprocess.run(command, cwd=FOLDER.parents[1], capture_output=True, check=True).stdout
    assert round(json.loads(output)["energy"], 3) == 484.591

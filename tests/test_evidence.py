import gzip
import json
import lzma
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import sgga_core as sg
from sgga_suite.cli import main

MODEL = "MARKOV 2 2 2 2 1 0 2 0 1  2 0.9 0.1  4 0.4 0.1 0.1 0.4"
FREE, OBSERVED = -np.log(0.9 * 0.4), -np.log(0.1 * 0.4)


@pytest.fixture(autouse=True)
def beside_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("m.uai", MODEL)


def write(name, text):
    pack = {".gz": gzip.compress, ".xz": lzma.compress}.get(Path(name).suffix, bytes)
    Path(name).write_bytes(pack(text.encode()))


def least_energy(name, **options):
    mrf = sg.load(name, **options)
    return min(mrf.energy(labels) for labels in np.ndindex(2, 2))


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    "text", ["1 0 1", "1\n1 0 1\n", "\ufeff1\r\n0\t1\r\n\r\n", "2 0 1 1 1", "1 2 0 1 0 1"]
)
def test_both_dialects_fix_the_observed_label(text):
    write("m.uai.evid", text)
    assert least_energy("m.uai") == pytest.approx(OBSERVED)
    assert least_energy("m.uai", evidence=False) == pytest.approx(FREE)


@pytest.mark.parametrize("text", ["", "0\n", "1\n0\n"])
def test_a_file_may_observe_nothing(text):
    write("m.uai.evid", text)
    assert least_energy("m.uai") == pytest.approx(FREE)


@pytest.mark.parametrize("name", ["x.uai.xz.evid", "x.uai.evid", "x.uai.evid.gz", "x.evid", "x.uai.EVID"])
def test_a_compressed_model_finds_its_evidence(name):
    write("x.uai.xz", MODEL)
    write(name, "1 0 1")
    assert least_energy("x.uai.xz") == pytest.approx(OBSERVED)
    assert least_energy("m.uai") == pytest.approx(FREE)
    assert least_energy("m.uai", evidence=name) == pytest.approx(OBSERVED)


def test_evidence_follows_the_numbering_of_the_file():
    sg.save(sg.MRF.grid(np.zeros((2, 3, 2)), sg.potts(2)), "grid.uai")
    write("grid.uai.evid", "1 2 1")
    assert sg.load("grid.uai", transpose=True).cheapest_labels().tolist() == [[0, 0], [0, 0], [1, 0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 0", "variable 2 is out of range"),
        ("1 0 2", "labels 0 to 1, not 2"),
        ("1 0 -1", "'-1' is not a whole number"),
        ("1 0 0.5", "'0.5' is not a whole number"),
        ("2 0 1 0 0", "both 1 and 0"),
        ("2 0 1 1", "announces 2 observed variables"),
        ("1 0 1 1", "announces 1 observed variables"),
        ("2\n1 0 1\n1 0 0", "2 samples"),
        ("1 0 0", "the model forbids"),
        pytest.param(" " * 10**5, "over the limit", id="long"),
    ],
)
def test_bad_evidence_names_its_file_and_cause(text, cause):
    write("m.uai", MODEL.replace("0.9", "0"))
    write("m.uai.evid", text)
    with pytest.raises(ValueError, match=f"m.uai.evid: .*{cause}"):
        sg.load("m.uai")


def test_the_command_says_that_it_used_the_file():
    write("m.uai.evid", "1 0 1")
    result = run("solve", "m.uai", "--json", "-o", "m.MPE")
    assert json.loads(result.stdout)["energy"] == pytest.approx(3.219, abs=1e-3)
    assert "m.uai.evid, which observes 1 of 2" in result.stderr
    assert Path("m.MPE").read_text() == "MPE\n2 1 1\n"
    result = run("solve", "m.uai", "--json", "--no-evidence")
    assert json.loads(result.stdout)["energy"] == pytest.approx(FREE) and "evid" not in result.stderr
    assert "absent.evid: No such file" in run("solve", "m.uai", "--evidence", "absent.evid").stderr


@pytest.mark.parametrize("target", ["n.uai", "m.uai.gz", "m.LG", "m.h5"])
def test_convert_carries_the_evidence_along(target):
    write("m.uai.evid", "1 0 1")
    assert "m.uai.evid" in run("convert", "m.uai", target).stderr
    assert least_energy(target, evidence=False) == least_energy(target) == pytest.approx(OBSERVED)
    assert Path("m.uai").read_text() == MODEL and Path("m.uai.evid").read_text() == "1 0 1"


@pytest.mark.parametrize("stale", ["1 0 1", "1 7 0"])
def test_no_model_is_saved_beside_evidence_that_would_change_it(stale):
    write("n.uai.evid", stale)
    with pytest.raises(ValueError, match="cannot write n.uai.*n.uai.evid"):
        sg.save(sg.load("m.uai"), "n.uai")
    assert not Path("n.uai").exists() and Path("n.uai.evid").read_text() == stale


@pytest.mark.parametrize("victim", ["m.uai", "m.uai.evid"])
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_no_output_replaces_an_input(victim, link):
    write("m.uai.evid", "1 0 1")
    before = Path(victim).read_text()
    for name, arguments in {"a.MPE": ("solve", "m.uai", "-o"), "a.LG": ("convert", "m.uai")}.items():
        link(Path(name), victim)
        assert "is the input" in run(*arguments, name).stderr
    assert Path(victim).read_text() == before

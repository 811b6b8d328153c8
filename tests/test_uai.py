import functools
import gzip
import itertools
import json
import lzma
import os
from pathlib import Path

import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core import limits
from sgga_core.formats import uai_numbers

MODEL = "MARKOV\n2\n3 2\n2\n1 1\n2 1 0\n\n2\n0.25 1\n6\n1 2 0\n0.5 8 4e-1\n"
PRODUCTS = [[0.25, 0.5], [0.5, 8], [0, 0.4]]
PUBLIC = ["simple5.uai", "Grids_12.uai", "Segmentation_12.uai", "DBN_11.uai", "1cb6.LG.xz"]


@pytest.fixture
def load(tmp_path):
    def load(content, name="model.uai", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return sg.load(tmp_path / name, **options)

    return load


def public_file(name):
    """SGGA_UAI_MODELS names a folder with these models and their energies in expected.json."""
    path = Path(os.environ.get("SGGA_UAI_MODELS", ""), name)
    if not path.is_file():
        pytest.skip(f"{name} is not in SGGA_UAI_MODELS")
    return path


@functools.cache
def public_model(name):
    return sg.load(public_file(name)), json.loads(public_file("expected.json").read_text())[name]


@pytest.mark.parametrize("name", PUBLIC)
def test_public_models_have_their_recorded_energies(name):
    mrf, facts = public_model(name)
    assert (mrf.n_nodes, mrf.n_edges) == (facts["n_variables"], facts["n_pairwise"])
    assert mrf.energy(np.arange(mrf.n_nodes) % mrf.n_labels) == pytest.approx(
        facts["probe"]["energy"], abs=1e-6
    )
    assert mrf.energy(facts["optimum"]["labeling"]) == pytest.approx(facts["optimum"]["energy"], abs=1e-6)
    assert sg.solve(mrf).energy == pytest.approx(facts["optimum"]["energy"], abs=1e-6)
    assert mrf.shape == ((10, 10) if name == "Grids_12.uai" else (mrf.n_nodes,))


@pytest.mark.parametrize("name", ["Alchemy_11", "Pedigree_11", "Promedus_11", "linkage_11", "relational_3"])
def test_public_factor_graphs_agree_with_a_plain_reading(name):
    path = public_file(f"mar/{name}.uai.xz")
    numbers = map(float, lzma.decompress(path.read_bytes()).split()[1:])

    def counted_list(kind):
        return [kind(next(numbers)) for _ in range(int(next(numbers)))]

    counts = np.array(counted_list(int))
    scopes = [counted_list(int) for _ in range(int(next(numbers)))]
    tables = [np.reshape(counted_list(float), counts[scope]) for scope in scopes]
    graph = sg.load(path, evidence=False)
    assert list(map(list, graph.scopes)) == scopes
    joint = [table for table in tables if table.ndim > 1]
    for number, table in enumerate(joint):
        assert np.allclose(np.exp(-graph.factor(number)[1]), table, rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (MODEL, "model.uai"),
        (MODEL, "MODEL.UAI"),
        (MODEL, "ein größeres.v2.uai"),
        (MODEL.replace("\n", "\r\n"), "model.uai"),
        (MODEL.replace("\n", "\r"), "model.uai"),
        ("\ufeff" + MODEL, "model.uai"),
        ("\n \n" + MODEL.replace(" ", "\t"), "model.uai"),
        (" ".join(MODEL.split()), "model.uai"),
        ("# Größe\n#\n" + MODEL.replace("\n", " # 1 2\n") + "# the end", "model.uai"),
        (MODEL.replace("MARKOV", "BAYES"), "model.uai"),
        (MODEL.replace(" 0\n0.5", " 0.0E-400\n0.5"), "model.uai"),
        (gzip.compress(("\ufeff" + MODEL).encode(), mtime=0), "model.Uai.GZ"),
    ],
)
def test_however_it_was_saved(load, content, name):
    assert np.exp(-naive.all_energies(load(content, name))) == pytest.approx(np.array(PRODUCTS))


def test_logarithms(load):
    text = "MARKOV 1 4 1 1 0 4 2.5 0 -inf -1e30"
    for mrf in (load(text, "model.LG"), load(text, "model.lg"), load(text, entries="log-probabilities")):
        assert mrf.unary.tolist() == [[-2.5, 0, np.inf, np.inf]]


def random_file(rng):
    """The words of a file with scopes of every kind, and its label counts and factors."""
    counts = rng.integers(1, 4, rng.integers(1, 6))
    max_order = rng.choice([2, 5])
    scopes = [rng.permutation(len(counts))[: rng.integers(max_order + 1)] for _ in range(rng.integers(9))]
    tables = [np.array(rng.integers(0, 12, counts[scope]) / 4) for scope in scopes]
    words = ["MARKOV", len(counts), *counts, len(scopes)]
    words += [word for scope in scopes for word in (len(scope), *scope)]
    words += [
        word
        for table in tables
        for word in (table.size, *(f"{v:{rng.choice(['e', 'g'])}}" for v in table.flat))
    ]
    return [str(word) for word in words], counts, list(zip(scopes, tables, strict=True))


@pytest.mark.parametrize("seed", range(40))
def test_random_files_in_chunks_of_any_length(load, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(uai_numbers, "CHUNK", int(rng.integers(1, 60)))
    monkeypatch.setattr(uai_numbers, "LONG_LINE", int(rng.choice([15, 1000])))
    words, counts, factors = random_file(rng)
    gaps = [" ", " ", " ", "\n", "\t", "\r\n", "  ", "# 7\n", " # 1 2 3, a longer remark # and more\n"]
    mrf = load("".join(word + rng.choice(gaps) for word in words).rstrip())
    assert isinstance(mrf, sg.MRF) == all(len(scope) <= 2 for scope, _ in factors)
    for labels in map(np.array, itertools.product(*map(range, counts))):
        product = np.prod([table[tuple(labels[scope])] for scope, table in factors])
        assert np.exp(-mrf.energy(labels)) == pytest.approx(product, rel=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_every_truncation_is_refused_and_no_wrong_word_crashes(load, seed):
    rng = np.random.default_rng(seed)
    words, _, _ = random_file(rng)
    for cut in range(len(words)):
        with pytest.raises(ValueError, match="truncated|empty"):
            load(" ".join(words[:cut]))
        wrong = rng.choice(["-1", "0", "3", "0.5", "nan", "inf", "1e19", "x", ""])
        try:
            mrf = load(" ".join([*words[:cut], wrong, *words[cut + 1 :]]))
        except ValueError as error:
            assert "model.uai: " in str(error)
        else:
            assert not np.isnan(naive.all_energies(mrf)).any()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("<html>", "starts with '<html>'"),
        (MODEL.encode("utf-16"), "UTF-8"),
        (MODEL.replace("0.25", "0,25"), "line 9: '0,25' is not a number"),
        (MODEL.replace("0.25", "-0.25"), r"negative.*\.LG"),
        (MODEL.replace("0.25", "nan"), "table 0 holds NaN"),
        (MODEL.replace("4e-1", "inf"), "table 1 .*minus infinity"),
        (MODEL.replace("4e-1", "4e-999"), "line 12: .*too small"),
        (MODEL.replace("\n6\n", "\n5\n"), "table 1 declares 5 entries"),
        (MODEL.replace("2 1 0", "2 1 1"), "self-loop"),
        (MODEL.replace("2 1 0", "2 1 2"), "variable 2, out of range"),
        (MODEL.replace("2 1 0", "2 1 -1"), "out of range"),
        (MODEL.replace("3 2", "3 2.5"), "whole number"),
        (MODEL + "7", "remain after the last"),
        ("MARKOV 3 2 2 2 1 3 0 1 0 8 1 1 1 1 1 1 1 1", "factor 0 names variable 0 twice"),
        ("MARKOV 1 2 1 99 0", "factor 0 has order 99"),
        (f"MARKOV 32 {'4 ' * 32} 1 32 {' '.join(map(str, range(32)))}", "entries is over the limit"),
        ("MARKOV 0 0", "no variables"),
        ("MARKOV 99999999999", "nodes is over the limit"),
        ("MARKOV 1 99999999999 0", "labels is over the limit"),
        ("MARKOV 1 2 99999999999", "factors is over the limit"),
        ("MARKOV 2 4000 4000 99" + " 2 0 1" * 99, "entries is over the limit"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_bad_file_names_its_fault(load, content, cause):
    with pytest.raises(ValueError, match=cause):
        load(content)


@pytest.mark.parametrize("packing", ["gz", "bz2", "xz"])
def test_a_damaged_archive_is_refused(load, packing, tmp_path):
    sg.save(load(MODEL), tmp_path / f"whole.uai.{packing}")
    for content in ((tmp_path / f"whole.uai.{packing}").read_bytes()[:-9], MODEL):
        with pytest.raises(ValueError, match="truncated or damaged"):
            load(content, f"model.uai.{packing}")


@pytest.mark.parametrize("name", ["m.uai.gz", "m.uai.GZ"])
def test_a_gzip_file_holds_its_own_name(load, name, tmp_path):
    sg.save(load(MODEL), tmp_path / name)
    assert (tmp_path / name).read_bytes()[10:16] == b"m.uai\0"


def test_an_archive_is_not_unpacked_past_the_limit(load, monkeypatch):
    monkeypatch.setattr(limits, "TEXT_BYTES", 10**6)
    with pytest.raises(ValueError, match="characters is over the limit"):
        load(gzip.compress(b"MARKOV" + b" " * 10**7, 1), "model.uai.gz")


@pytest.mark.parametrize("name", PUBLIC)
def test_the_default_method_comes_close_to_the_proven_optimum(name):
    mrf, facts = public_model(name)
    optimum, result = facts["optimum"]["energy"], sg.solve(mrf)
    assert result.lower_bound - 1e-6 <= optimum
    assert result.energy <= optimum + max(0.02 * abs(optimum), 1)

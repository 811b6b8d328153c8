"""OpenGM files: those in tests/opengm, written by the library itself, and random ones written here."""

import itertools
import json
import os
import shutil
import tracemalloc
from pathlib import Path

import h5py
import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core.model.lattice import grid_edges

FOLDER = Path(__file__).parent / "opengm"
RECORDED = {
    name: facts
    for name, facts in json.loads((FOLDER / "expected.json").read_text()).items()
    if name[0] != "_"
}
PAIRWISE = [name for name, facts in RECORDED.items() if facts["max_order"] <= 2]


def write(path, n_labels, factors, dtype=np.float64):
    """factors: (type id, indices, values, variables), each with a function of its own."""
    kinds = sorted({kind for kind, *_ in factors})
    of_kind, numbers = {kind: [] for kind in kinds}, []
    for kind, indices, values, variables in factors:
        numbers += [len(of_kind[kind]), kinds.index(kind), len(variables), *variables]
        of_kind[kind].append((indices, values))
    slots = [number for kind in kinds for number in (kind, len(of_kind[kind]))]
    with h5py.File(path, "w") as file:
        file["gm/header"] = np.array([2, 0, len(n_labels), len(factors), len(kinds), *slots, 1], np.uint64)
        file["gm/numbers-of-states"] = np.array(n_labels, np.uint64)
        file["gm/factors"] = np.array(numbers, np.uint64)
        for kind in kinds:
            indices, values = (np.concatenate(part) for part in zip(*of_kind[kind], strict=True))
            file[f"gm/function-id-{kind}/indices"] = indices.astype(np.uint64)
            file[f"gm/function-id-{kind}/values"] = values.astype(dtype)
    return path


def edited(tmp_path, **datasets):
    """The worked example, with datasets replaced, or deleted by None."""
    path = Path(shutil.copyfile(FOLDER / "00_worked_example.h5", tmp_path / "edited.h5"))
    names = {
        "states": "numbers-of-states",
        "indices": "function-id-16000/indices",
        "potts": "function-id-16006/values",
    }
    with h5py.File(path, "r+") as file:
        for name, data in datasets.items():
            del file["gm"][names.get(name, name)]
            if isinstance(data, int):  # that many zeros, which take no room in the file
                file["gm"].create_dataset(names.get(name, name), (data,), np.uint64, chunks=(64,))
            elif data is not None:
                file["gm"][names.get(name, name)] = data
    return path


def load_recorded(name):
    """The model, and a function from the file's recorded energies to ours."""
    if RECORDED[name]["operator"] == "product":
        return sg.load(FOLDER / name, entries="probabilities"), lambda value: -np.log(value)
    return sg.load(FOLDER / name), float


@pytest.mark.parametrize("name", RECORDED)
def test_recorded_energies(name):
    mrf, as_energy = load_recorded(name)
    facts = RECORDED[name]
    assert type(mrf) is (sg.MRF if name in PAIRWISE else sg.FactorGraph)
    if name not in PAIRWISE:
        assert naive.optimum(mrf) == pytest.approx(facts["optimum"]["energy"])
    assert mrf.n_labels.tolist() == facts["n_labels"]
    for case in (*facts["labelings"], facts["optimum"]):
        assert mrf.energy(case["labeling"]) == pytest.approx(
            as_energy(case["energy"]), rel=facts.get("rtol", 1e-11)
        )
    if grid := facts.get("grid"):
        upright = sg.load(FOLDER / name, transpose=grid["order"] == "F")
        labels = np.reshape(
            facts["optimum"]["labeling"], (grid["height"], grid["width"]), order=grid["order"]
        )
        assert upright.energy(labels) == pytest.approx(facts["optimum"]["energy"])
        assert (len(upright.lattice.offsets), len(upright.tables)) == (grid["connectivity"] // 2, 1)


def test_the_generated_ring_is_the_benchmarks_file():
    path = Path(os.environ.get("SGGA_DATA", ""), "triplepoint4-plain-ring.h5")
    if not path.is_file():
        pytest.skip(f"{path.name} is not in SGGA_DATA")
    real, ours = sg.load(path), sg.datasets.load("ring").mrf
    assert np.array_equal(real.unary, ours.unary)
    labels = np.random.default_rng(0).integers(4, size=(120, 120))
    assert real.energy(labels) == pytest.approx(ours.energy(labels), rel=1e-12)


def random_factor(rng, n_labels, max_order):
    """A factor of any type for `write`, and its value as a plain function of its labels."""
    kind = rng.choice([*range(16000, 16009), 16011])
    variables = rng.permutation(len(n_labels))[: 2 if 16002 <= kind <= 16006 else rng.integers(max_order + 1)]
    shape = n_labels[variables].tolist()
    head, table = [len(shape), *shape], rng.integers(1, 9, shape)
    p, q = rng.integers(1, 6, 2)
    if kind == 16001:
        keys = np.flatnonzero(table.ravel(order="F") != p)
        stored = [*head, len(keys), *keys], [p, *table.ravel(order="F")[keys]]
        return (kind, *stored, variables), lambda *x: table[x]
    if kind == 16011 and len(shape) == 3:
        values = rng.integers(1, 9, 5)  # all differ, x0 = x1, x0 = x2, x1 = x2, all equal
        return (kind, head, values, variables), lambda a, b, c: values[
            4 if a == b == c else (a == b) + 2 * (a == c) + 3 * (b == c)
        ]
    *stored, value = {
        16000: (head, table.ravel(order="F"), lambda *x: table[x]),
        16002: (shape, [p], lambda a, b: p * abs(a - b)),
        16003: (shape, [p, q], lambda a, b: q * min(abs(a - b), p)),
        16004: (shape, [p], lambda a, b: p * (a - b) ** 2),
        16005: (shape, [p, q], lambda a, b: q * min((a - b) ** 2, p)),
        16006: (shape, [p, q], lambda a, b: p if a == b else q),
        16007: (head, [p, q], lambda *x: p if len(set(x)) < 2 else q),
        16008: (head, [p], lambda *x: p),
        16011: (head, [q, p] if len(shape) == 2 else [p], lambda *x: p if len(set(x)) < 2 else q),
    }[kind]
    return (kind, *stored, variables), value


@pytest.mark.parametrize("seed", range(40))
def test_random_files_of_every_function_and_value_type(seed, tmp_path):
    rng = np.random.default_rng(seed)
    n_labels = rng.integers(1, 5, 3)
    factors, values = zip(*(random_factor(rng, n_labels, 2 + seed % 2) for _ in range(12)), strict=True)
    path = write(tmp_path / "model.h5", n_labels, factors, ["<f4", "<f8", "<u8", "<i8", ">f8"][seed % 5])
    sums, products = sg.load(path), sg.load(path, entries="probabilities")
    for labels in map(np.array, itertools.product(*map(range, n_labels))):
        terms = [float(value(*labels[factor[3]])) for factor, value in zip(factors, values, strict=True)]
        assert sums.energy(labels) == pytest.approx(sum(terms), rel=1e-12)
        assert np.exp(-products.energy(labels)) == pytest.approx(np.prod(terms), rel=1e-12)


@pytest.mark.parametrize("seed", range(60))
def test_a_file_with_a_wrong_number_loads_or_is_refused(seed, tmp_path):
    rng = np.random.default_rng(seed)
    n_labels = rng.integers(1, 5, 3)
    path = write(
        tmp_path / "model.h5", n_labels, [random_factor(rng, n_labels, 2 + seed % 2)[0] for _ in range(8)]
    )
    with h5py.File(path, "r+") as file:
        names = []
        file.visititems(lambda name, item: names.append(name) if isinstance(item, h5py.Dataset) else None)
        name = str(rng.choice(names))
        data = file[name][:]
        data[rng.integers(len(data))] = [0, 1, 2, 3, 7, 2**32, 2**63 - 1, 2**64 - 1][rng.integers(8)]
        del file[name]
        file[name] = data[: rng.choice([len(data), rng.integers(len(data))], p=[0.8, 0.2])]
    try:
        mrf = sg.load(path)
    except ValueError as error:
        assert str(error).startswith(f"{path}: ") and "damaged" not in str(error)
    else:
        assert not np.isnan(naive.all_energies(mrf)).any()


@pytest.mark.parametrize("kind", [16000, 16005, 16006])
def test_a_grid_with_a_function_for_each_edge_gets_one_table(kind, tmp_path):
    rng = np.random.default_rng(0)
    edges = rng.permutation(
        np.concatenate([grid_edges((4, 5), step).reshape(-1, 2) for step in [(0, 1), (1, 0)]])
    )
    edges, weights = rng.permuted(edges, axis=1), rng.normal(size=31) * (np.arange(31) % 7 > 0)
    table = sg.potts(4) if kind == 16006 else sg.truncated_quadratic(4, truncation=7)
    stored = {16000: lambda w: ([2, 4, 4], w * table.ravel()), 16005: lambda w: ([4, 4], [7, w])}
    factors = [
        (kind, *stored.get(kind, lambda w: ([4, 4], [0, w]))(w), edge)
        for w, edge in zip(weights, edges, strict=True)
    ]
    mrf, labels = sg.load(write(tmp_path / "grid.h5", [4] * 20, factors)), rng.integers(4, size=20)
    assert (mrf.shape, len(mrf.tables)) == ((4, 5), 1)
    assert mrf.energy(labels) == pytest.approx(weights @ table[*labels[edges].T])


def test_forbidding_potts_costs_do_not_swamp_the_others(tmp_path):
    factors = [(16006, [2, 2], [1e20, 1], [0, 1]), (16006, [2, 2], [2, np.inf], [1, 2])]
    mrf = sg.load(write(tmp_path / "model.h5", [2, 2, 2], factors))
    assert [mrf.energy(x) for x in ([0, 1, 1], [1, 1, 1], [0, 1, 0])] == [3, 1e20, np.inf]


@pytest.mark.parametrize(
    "header", [[2, 0, 2, 3, 2, 16000, 2, 16006, 1], [2, 0, 2, 3, 3, 16000, 2, 16006, 1, 9, 0, 1]]
)
def test_an_old_header_or_an_unused_unknown_type_loads(header, tmp_path):
    assert sg.load(edited(tmp_path, header=header)).energy([1, 2]) == 30.5


def test_groups(tmp_path):
    path = edited(tmp_path)
    with h5py.File(path, "r+") as file:
        file.copy("gm", "deep/down")
        file["deep/down/function-id-16006/values"][1] = 8
    assert [sg.load(path, group=name).energy([1, 2]) for name in ("gm", "/deep/down")] == [30.5, 31.5]
    for group, cause in ((None, "several models"), ("other", "no model in the group")):
        with pytest.raises(ValueError, match=f"{cause}.*deep/down"):
            sg.load(path, group=group)


FACTORS = [0, 0, 1, 0, 1, 0, 2, 0, 1, 0, 1, 2, 0, 1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"header": None}, "no OpenGM model"),
        ({"header": [3, 0, 2, 3, 0, 1]}, "version"),
        ({"header": [2, 0, 2]}, "header's length"),
        ({"header": [2, 0, 2, 3, 2, 16000, 2, 16033, 1, 1]}, "field of experts"),
        ({"header": [2, 0, 2, 3, 2, 16000, 2, 77, 1, 1]}, r"77 \(unknown\)"),
        ({"states": [2, 3, 4]}, "declares 2 variables"),
        ({"states": [2, 0]}, "variable 1 has 0 labels"),
        ({"states": [2, 4]}, r"shape \[2, 3\], but its variables have \[2, 4\]"),
        ({"states": [[2, 3]]}, "expected a list"),
        ({"factors": None}, "factors is missing"),
        ({"factors": FACTORS[:-1]}, "truncated: factor 2"),
        ({"factors": FACTORS + [0, 0, 1, 0]}, "more than the 3"),
        ({"factors": FACTORS[:-1] + [2]}, "variable 2, out of range"),
        ({"factors": FACTORS[:-1] + [0]}, "self-loop"),
        ({"factors": [5] + FACTORS[1:]}, "function 5"),
        ({"factors": [0, 9] + FACTORS[2:]}, "slot 9"),
        ({"indices": [1, 2, 2, 2, 3, 1]}, "indices holds 6"),
        ({"potts": [0.0]}, "values holds 1"),
        ({"potts": [0, np.nan]}, "NaN"),
        ({"potts": [0, -np.inf]}, "minus infinity"),
        ({"potts": [b"a", b"b"]}, "expected a list of numbers"),
    ],
)
def test_an_inconsistent_file_names_its_fault(change, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        sg.load(edited(tmp_path, **change))


def test_a_truncated_file_is_refused(tmp_path):
    whole = (FOLDER / "00_worked_example.h5").read_bytes()
    for length in range(0, len(whole), 500):
        (tmp_path / "cut.h5").write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated|not an HDF5 file"):
            sg.load(tmp_path / "cut.h5")


def test_a_huge_declaration_is_refused_before_the_memory_is_taken(tmp_path):
    changes = [{name: 10**11} for name in ("header", "states", "factors", "indices", "potts")]
    changes += [{"states": [2, 10**9]}, {"header": [2, 0, 2, 10**11, 0, 1]}]
    changes += [{"header": [2, 0, 10**5, 0, 0, 1], "states": np.full(10**5, 4000)}]
    many_tables = [(16003, [4000, 4000], [truncation, 1], [0, 1]) for truncation in range(99)]
    many_sums = [(kind, [300, 300], [node], [0, node]) for node in range(1, 4000) for kind in (16002, 16004)]
    high_orders = [
        ([40] * 30, [(16007, [30, *[40] * 30], [0, 1], range(30))]),
        ([40] * 9, [(16001, [9, *[40] * 9, 0], [1], range(9))]),
        ([2] * 20, [(16011, [20, *[2] * 20], [1], range(20))]),
        ([100] * 3, [(16007, [3, 100, 100, 100], [0, weight], range(3)) for weight in range(1, 300)]),
    ]
    tracemalloc.start()
    try:
        for change in changes:
            with pytest.raises(ValueError, match="over the limit|functions need 2"):
                sg.load(edited(tmp_path, **change))
        for n_labels, factors in [([4000] * 2, many_tables), ([300] * 4000, many_sums), *high_orders]:
            with pytest.raises(ValueError, match="over the limit"):
                sg.load(write(tmp_path / "model.h5", n_labels, factors))
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_what_we_write_has_the_types_that_opengm_insists_on(tmp_path):
    sg.save(naive.random_grid(0, (3, 4), sg.truncated_linear(5, weight=3, truncation=2)), tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5") as file:
        model = file["gm"]
        assert model["header"][:].tolist() == [2, 0, 12, 29, 2, 16000, 12, 16003, 4, 1]
        assert model["function-id-16003/values"][:].tolist() == [2, 0, 2, 3, 2, 6, 2, 9]
        for name in ("header", "numbers-of-states", "factors", "function-id-16000/indices"):
            assert model[name].dtype == np.uint64
        assert model["function-id-16000/values"].dtype == np.float64


def test_a_factor_graph_is_written_with_ascending_scopes_and_shared_tables(tmp_path):
    table = np.arange(8).reshape(2, 2, 2)
    sg.save(sg.FactorGraph([2] * 4, [((2, 0, 1), table), ((3, 0, 2), table)]), tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5") as file:
        assert file["gm/header"][:].tolist() == [2, 0, 4, 6, 1, 16000, 5, 1]
        assert file["gm/factors"][16:].tolist() == [4, 0, 3, 0, 1, 2, 4, 0, 3, 0, 2, 3]


def test_the_clownfish_comes_from_sgga_data(tmp_path, monkeypatch):
    monkeypatch.setenv("SGGA_DATA", str(tmp_path))
    monkeypatch.setenv("SGGA_CACHE", str(tmp_path / "cache"))
    with pytest.raises(sg.datasets.MissingDataError, match="color-seg-n.zip"):
        sg.datasets.load("clownfish")
    shutil.copyfile(FOLDER / "02_grid4_rowmajor_potts.h5", tmp_path / "clownfish-small.h5")
    with pytest.raises(ValueError, match="240 x 360"):
        sg.datasets.load("clownfish")
    by_columns = naive.random_grid(0, (360, 240), sg.potts(12))
    sg.save(by_columns.reshaped([86400]), tmp_path / "clownfish-small.h5")
    data = sg.datasets.load("clownfish")
    assert data.mrf.energy(data.start) == by_columns.energy(data.start.T)


@pytest.mark.parametrize("name", RECORDED)
def test_the_default_method_reaches_the_recorded_optimum(name):
    (mrf, as_energy), facts = load_recorded(name), RECORDED[name]
    assert sg.solve(mrf).energy == pytest.approx(
        as_energy(facts["optimum"]["energy"]), rel=facts.get("rtol", 1e-11)
    )

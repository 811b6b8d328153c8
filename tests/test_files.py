"""Saving and loading, in every format."""

from functools import partial

import h5py
import naive
import numpy as np
import pytest

import sgga_core as sg
from sgga_core.formats import labelings, sharing, uai_write

FORMATS = ["h5", "uai", "LG"]


@pytest.fixture
def round_trip(tmp_path):
    def round_trip(mrf, extension):
        sg.save(mrf, tmp_path / f"model.{extension}")
        return sg.load(str(tmp_path / f"model.{extension}"))

    return round_trip


@pytest.mark.parametrize("extension", [*FORMATS, "HDF5", "uai.gz", "LG.bz2", "lg.xz"])
def test_every_labeling_keeps_its_energy(round_trip, extension):
    for seed in range(25 if extension in FORMATS else 2):
        mrf = naive.random_model(seed, infinite=0.2 * (seed % 2))
        assert np.allclose(
            naive.all_energies(round_trip(mrf, extension)), naive.all_energies(mrf), 1e-12, 1e-12
        )


@pytest.mark.parametrize("extension", FORMATS)
def test_every_labeling_of_a_factor_graph_keeps_its_energy(round_trip, extension):
    for seed in range(30):
        graph = naive.random_factor_graph(seed, max_nodes=6, infinite=0.2 * (seed % 2), feasible=seed % 3)
        loaded = round_trip(graph, extension)
        assert isinstance(loaded, sg.MRF) == all(len(scope) <= 2 for scope in graph.scopes)
        assert np.allclose(naive.all_energies(loaded), naive.all_energies(graph), 1e-12, 1e-12)


@pytest.mark.parametrize("extension", FORMATS)
def test_a_factor_graph_keeps_its_tables_shared(round_trip, extension):
    parity = np.where(np.indices((2, 2, 2)).sum(axis=0) % 2, np.inf, 1000)
    graph = sg.FactorGraph([2] * 9, [(range(first, first + 3), parity) for first in range(7)])
    loaded = round_trip(graph, extension)
    assert loaded.values.size == 8
    assert np.allclose(naive.all_energies(loaded), naive.all_energies(graph))


def test_the_shape_of_a_factor_graph_is_kept_or_refused(round_trip):
    graph = sg.FactorGraph([2] * 4, [(range(4), np.ones((2, 2, 2, 2)))]).reshaped((2, 2))
    assert round_trip(graph, "h5").shape == (2, 2)
    with pytest.raises(ValueError, match="stores no shape"):
        round_trip(graph, "LG")


TABLES = {
    "potts": sg.potts(4, 3),
    "linear": sg.truncated_linear(4, weight=0.3, truncation=2.5),
    "quadratic": sg.truncated_quadratic(4, weight=5),
    "asymmetric": np.arange(16).reshape(4, 4) % 7,
}


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(("shape", "connectivity"), [((2, 2), 4), ((5, 12), 4), ((4, 2), 8), ((3, 5), 8)])
def test_a_grid_keeps_its_shape_and_one_table(round_trip, extension, table, shape, connectivity):
    mrf = naive.random_grid(1, shape, TABLES[table], connectivity)
    loaded = round_trip(mrf, extension)
    assert (loaded.shape, loaded.lattice.offsets, len(loaded.tables)) == (shape, mrf.lattice.offsets, 1)
    for labels in np.random.default_rng(0).integers(4, size=(5, *shape)):
        assert loaded.energy(labels) == pytest.approx(mrf.energy(labels), rel=1e-12)


@pytest.mark.parametrize("extension", ["h5", "LG"])
def test_deconvolution_keeps_its_lattice(round_trip, extension):
    data = sg.datasets.blurred("cat", size=9)
    loaded = round_trip(data.mrf, extension)
    assert loaded.lattice.offsets == data.mrf.lattice.offsets
    assert len(loaded.tables) <= len(data.mrf.tables)
    assert loaded.energy(data.truth) == pytest.approx(data.mrf.energy(data.truth), rel=1e-12)


@pytest.mark.parametrize("extension", FORMATS)
def test_a_shared_table_with_mixed_label_counts_and_hard_edges(round_trip, extension):
    unary, edges = [[1, 2], [3, 1, 2], [0], [2, 2, 1]], [(0, 1), (1, 2), (3, 1), (0, 3), (2, 3)]
    for table in (sg.potts(3, np.inf), sg.truncated_linear(3)):
        mrf = sg.MRF(unary, edges, table, [2, 0, np.inf, 1, 0])
        assert np.allclose(naive.all_energies(round_trip(mrf, extension)), naive.all_energies(mrf))


@pytest.mark.parametrize("extension", FORMATS)
def test_a_graph_that_only_resembles_a_grid_stays_flat(round_trip, extension):
    edges = sg.MRF.grid(np.zeros((4, 5, 2)), sg.potts(2)).edges.tolist()
    for changed in (edges[1:], [*edges, (4, 5)], [*edges[1:], (4, 5)], [*edges, (0, 15)]):
        loaded = round_trip(sg.MRF(np.zeros((20, 2)), changed, sg.potts(2)), extension)
        assert (loaded.shape, loaded.lattice) == ((20,), None)


@pytest.mark.parametrize("shape", [(1, 6), (6, 1), (1, 1)])
def test_a_shape_that_the_edges_do_not_show_is_kept_or_refused(round_trip, shape):
    mrf = naive.random_grid(0, shape, sg.potts(2))
    assert round_trip(mrf, "h5").shape == shape
    with pytest.raises(ValueError, match="stores no shape"):
        round_trip(mrf, "uai")


@pytest.mark.parametrize("costs", [[1000, 1001], [-5000, -4999.5], [1e6, np.inf], [1e-7, 2e-7], [np.inf] * 2])
@pytest.mark.parametrize("extension", FORMATS)
def test_costs_beyond_the_range_of_exp_survive(round_trip, costs, extension):
    loaded = round_trip(sg.MRF([costs], [], []), extension)
    assert [loaded.energy([0]), loaded.energy([1])] == pytest.approx(
        costs, rel=1e-9 if costs[0] < 1 else 1e-12
    )


@pytest.mark.parametrize(
    ("costs", "extension", "remedy"),
    [
        ([0, 1000], "uai", "LG"),
        ([1e-20, 2e-20], "uai", "LG"),
        ([1e15, 1e15], "uai", "LG"),
        ([0, 1e31], "LG", "h5"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_and_nothing_is_lost(
    round_trip, tmp_path, costs, extension, remedy
):
    mrf, path = sg.MRF([costs], [], []), tmp_path / f"model.{extension}"
    path.write_text("precious")
    with pytest.raises(ValueError, match=f"use .{remedy}"):
        sg.save(mrf, path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "precious"
    assert round_trip(mrf, remedy).unary.tolist() == [costs]


def test_an_interrupted_save_leaves_no_file(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(uai_write, "_logarithms", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sg.save(naive.random_model(0), tmp_path / "model.LG")
    assert not list(tmp_path.iterdir())


def test_wrong_paths(tmp_path):
    mrf = naive.random_model(0)
    for name in ("model.txt", "model", "model.h5.gz"):
        with pytest.raises(ValueError, match="unknown extension"):
            sg.save(mrf, tmp_path / name)
    for extension in FORMATS:
        with pytest.raises(FileNotFoundError):
            sg.load(tmp_path / f"absent.{extension}")
    with pytest.raises(FileNotFoundError, match="no folder"):
        sg.save(mrf, tmp_path / "absent" / "model.h5")
    with pytest.raises(ValueError, match="expected an MRF"):
        sg.save(tmp_path / "model.h5", mrf)


@pytest.mark.parametrize("seed", range(30))
def test_sharing_changes_no_entry(seed):
    rng = np.random.default_rng(seed)
    bases = rng.choice([0, 0, 1, 2, 0.1, -3, 1e20, 1e-20, 1 + 1e-9, np.inf], (4, rng.integers(1, 6)))
    rows = bases[rng.integers(4, size=50)] * rng.choice([1, 1, 2, 0.3, 1e-9, 1e280], (50, 1))
    np.multiply(rows, rng.choice([1, 1, -1, 0], (50, 1)), out=rows, where=np.isfinite(rows))
    rows += rng.choice([0, 0, 5], (50, 1))
    tables, index, weights, offsets = sharing.share(rows)
    assert np.allclose(offsets[:, None] + weights[:, None] * tables[index], rows, rtol=1e-13, atol=0)


def test_an_hdf5_file_keeps_what_else_it_holds(tmp_path):
    path, models = tmp_path / "a.h5", [sg.MRF([[k, 9]], [], sg.potts(2)) for k in range(3)]
    with h5py.File(path, "w") as file:
        file["runs/picture"], file.attrs["note"], file["latest"] = [1, 2], "mine", h5py.SoftLink("/runs/b")
    for mrf, group in zip(models, ["runs/a", "runs/b", "runs/a"], strict=True):
        sg.save(mrf, path, group=group)
    with pytest.raises(ValueError, match="holds a dataset /runs/picture"):
        sg.save(models[0], path, group="runs/picture")
    assert [sg.load(path, group=group).energy([0]) for group in ("runs/a", "runs/b")] == [2, 1]
    with h5py.File(path) as file:
        assert file["runs/picture"][:].tolist() == [1, 2] and file.attrs["note"] == "mine"
        assert file["latest"] == file["runs/b"]


@pytest.mark.parametrize("name", ["a.h5", "a.uai", "a.LG.gz", "a.npy", "a.png", "a.MPE"])
def test_a_failed_write_names_the_file_and_keeps_the_old_one(tmp_path, name):
    resource, rng = pytest.importorskip("resource"), np.random.default_rng(0)
    mrf, path = sg.MRF.grid(rng.random((100, 100, 4)), sg.potts(4)), tmp_path / name
    labels = mrf.cheapest_labels()
    write = (
        partial(sg.save, mrf) if name in ("a.h5", "a.uai", "a.LG.gz") else partial(labelings.write, labels, 4)
    )
    write(path)
    before, limits_before = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match=f"cannot write .*{name}: "):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1024, limits_before[1]))
        try:
            write(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits_before)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before

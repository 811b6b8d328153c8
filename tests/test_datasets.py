from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import sgga_core as sg
from sgga_core import resources


def load_or_skip(name):
    try:
        return sg.datasets.load(name)
    except sg.datasets.MissingDataError:
        pytest.skip(f"the files of {name} are not in SGGA_DATA")


@pytest.mark.parametrize(
    ("name", "shape", "unary_sum", "weight_sums", "all_zero", "start", "decimals"),
    [
        ("venus", (383, 434, 20), 322468866, (165839, 165788), 19156133, 66197115, None),
        ("tsukuba", (288, 384, 16), 78196440, (195721, 196849), 5046306, 8330840, None),
        ("penguin", (179, 122, 256), None, None, 247671304, 154307000, None),
        # The start cuts 681 edges: 534.85615, which float32 rounds up to the published 534.8562.
        ("ring", (120, 120, 4), 2250456, None, 542553, round(681 * np.pi / 4, 6), 6),
        ("snail", (240, 320, 3), 63913.08, None, 19398.44, 13211.75, 2),
    ],
)
def test_check_values(name, shape, unary_sum, weight_sums, all_zero, start, decimals):
    data = load_or_skip(name)
    mrf = data.mrf

    def as_published(value):
        return value if decimals is None else round(float(value), decimals)

    assert (*mrf.shape, mrf.max_labels) == shape
    assert as_published(mrf.energy(np.zeros(mrf.shape, int))) == all_zero
    assert as_published(mrf.energy(data.start)) == start
    if unary_sum:
        assert as_published(mrf.unary.sum()) == unary_sum
    if weight_sums:
        horizontal = mrf.edges[:, 1] - mrf.edges[:, 0] == 1
        assert (mrf.weights[horizontal].sum(), mrf.weights[~horizontal].sum()) == weight_sums
    assert data.lower_bound <= data.best_known < start
    assert data.picture(data.start).shape[:2] == mrf.shape


@pytest.mark.parametrize("name", ["venus", "tsukuba", "penguin", "ring", "snail"])
def test_no_recorded_run_ends_below_the_best_known_energy(name):
    runs = pd.read_csv(Path(__file__).parents[1] / "figures" / "runs.csv", usecols=["instance", "energy"])
    energies = runs.energy[runs.instance.str.lower().isin([name, f"{name} × 1"])]
    assert energies.min() >= load_or_skip(name).best_known * (1 - 1e-9)


@pytest.mark.parametrize("name", ["ring", "snail"])
def test_the_exact_search_proves_the_optimum(name):
    data = load_or_skip(name)
    result = sg.solve(data.mrf, "exact")
    assert data.is_solved and result.stopped == "optimal"
    assert result.energy == pytest.approx(data.best_known, rel=1e-9)


@pytest.mark.parametrize("name", ["venus", "tsukuba", "penguin"])
def test_the_truth_has_no_error(name):
    data = load_or_skip(name)
    assert data.error(np.nan_to_num(data.truth).astype(int)) == 0
    assert data.error(data.start) > 0.2


def test_unknown_truth_is_left_out_of_the_error():
    mrf = sg.MRF.grid(np.zeros((1, 3, 5)), sg.potts(5))
    data = sg.datasets.Dataset(
        "a", "A", mrf, mrf.cheapest_labels(), truth=np.array([[1, np.nan, 1]]), tolerance=1
    )
    assert data.error([[2, 4, 3]]) == 0.5
    assert data.rms_error([[2, 4, 3]]) == pytest.approx(2.5**0.5)
    assert sg.datasets.load("ring").error(np.zeros((120, 120))) is None


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match="unknown dataset 'mars'.*venus"):
        sg.datasets.load("mars")


def test_there_are_17_different_drawings_in_the_thesis_sets():
    assert [len(names) for names in sg.datasets.DRAWING_SETS.values()] == [5, 6, 6]
    images = [sg.read_image(resources.DATA / "deconvolution" / f"{n}.png") for n in sg.datasets.DRAWINGS]
    assert len({image.tobytes() for image in images}) == 17
    for image in images:
        assert image.shape == (224, 224)
        assert {0, 128} <= set(np.unique(image)) <= {0, 128, 255}


@pytest.mark.parametrize(("noise", "sigma"), [(10, 3), (100, 7)])
def test_a_drawing_is_blurred_as_in_the_thesis(noise, sigma):
    data = sg.datasets.blurred("white_rook", noise=noise, size=64)
    clean = ndimage.gaussian_filter(data.images["original"].astype(float), sigma, radius=1)
    residual = data.images["observed"] - clean
    boundary = sum(np.count_nonzero(np.diff(data.truth, axis=axis)) for axis in (0, 1))
    assert residual.std() == pytest.approx(noise, rel=0.05)
    assert data.mrf.energy(data.truth) == pytest.approx((residual**2).sum() + noise**2 * boundary)
    assert np.array_equal(data.picture(data.truth), data.images["original"])


def test_the_noise_is_seeded():
    first, again, other = (sg.datasets.blurred("cat", size=9, seed=s).images["observed"] for s in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_split_moves_costs_between_nodes_and_edges_and_nothing_else():
    ours, printed = (sg.datasets.blurred("cat", size=24, split=split) for split in ("difference", "product"))
    assert np.array_equal(ours.start, printed.start)
    assert printed.mrf.energy(ours.start) == pytest.approx(ours.mrf.energy(ours.start))
    assert not ours.mrf.edge_table(0).diagonal().any()
    far = printed.mrf.edge_table(printed.mrf.n_edges - 1)
    assert far / far[2, 2] == pytest.approx(np.outer([0, 128, 255], [0, 128, 255]) / 255**2)

import itertools

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from sgga_core import problems


def unequal_neighbours(labels):
    return np.count_nonzero(np.diff(labels, axis=0)) + np.count_nonzero(np.diff(labels, axis=1))


def picture(seed, shape=(6, 9, 3)):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (6, 1), (2, 2), (8, 11)])
@pytest.mark.parametrize("kernel_shape", [(1, 1), (3, 3), (2, 4), (1, 5), (5, 3)])
@pytest.mark.parametrize("split", ["difference", "product"])
def test_deconvolution_equals_the_direct_formula(shape, kernel_shape, split):
    rng = np.random.default_rng([*shape, *kernel_shape])
    kernel = rng.random(kernel_shape) * (rng.random(kernel_shape) < 0.7)
    kernel[0, 0] += 0.1
    observed, levels = rng.normal(100, 80, shape), np.array([0, 90.5, 255, 30])
    mrf = problems.deconvolution(observed, kernel, levels, 70, split=split)
    assert mrf.shape == shape
    for labels in rng.integers(0, 4, (4, *shape)):
        residual = observed - ndimage.convolve(levels[labels], kernel, mode="reflect")
        assert mrf.energy(labels) == pytest.approx(
            (residual**2).sum() + 70 * unequal_neighbours(labels), rel=1e-9
        )


def test_deconvolution_is_a_lattice_of_few_tables_that_charge_nothing_for_equal_labels():
    mrf = problems.deconvolution(picture(0, (40, 50)), problems.gaussian_kernel(), [0, 128, 255], 100)
    assert len(mrf.lattice.offsets) == 12
    assert len(mrf.tables) < 16
    assert not any(mrf.tables[t].diagonal().any() for t in range(len(mrf.tables)))


@pytest.mark.parametrize("power", [1, 2])
def test_stereo_costs_are_birchfield_tomasi(power):
    left, right = picture(1).astype(int) // 8, picture(2).astype(int) // 8

    def outside(value, row, x):
        samples = [(row[x] + row[min(max(x + step, 0), len(row) - 1)]) // 2 for step in (-1, 0, 1)]
        return max(0, value - max(samples), min(samples) - value)

    unary = problems.stereo(left, right, 11, power=power, data_cap=90).unary.reshape(6, 9, 11)
    for y, x, d in itertools.product(range(6), range(9), range(11)):
        rows = [(left[y, :, c], right[y, :, c]) for c in range(3) if x >= d]
        total = sum(min(outside(a[x], b, x - d), outside(b[x - d], a, x)) ** power for a, b in rows)
        assert unary[y, x, d] == (min(90, total) if rows else 90)


@pytest.mark.parametrize("shape", [(5, 4), (5, 4, 3)])
def test_restoration_energy(shape):
    image, mask, labels = picture(0, shape), picture(1, (5, 4)) > 99, picture(2, shape) % 18
    grey = labels * 15.0
    pairs = sum(np.minimum(np.diff(grey, axis=axis) ** 2, 900).sum() for axis in (0, 1))
    mrf = problems.restoration(image, mask, n_labels=18, smoothness=2, truncation=900)
    assert mrf.energy(labels) == pytest.approx(((image - grey) ** 2)[mask].sum() + 2 * pairs)


def test_segmentation_and_inpainting_energy():
    image, colours, labels = picture(0), picture(1, (4, 3)), picture(2, (6, 9)) % 4
    mask = picture(3, (6, 9)) > 99
    distance, boundary = (
        np.abs(image - colours[labels].astype(float)).mean(axis=2),
        7 * unequal_neighbours(labels),
    )
    assert problems.segmentation(image, colours, smoothness=7).energy(labels) == pytest.approx(
        distance.sum() + boundary
    )
    assert problems.inpainting(image, mask, colours, smoothness=7).energy(labels) == pytest.approx(
        distance[mask].sum() + boundary
    )
    assert len(problems.segmentation(image, 3, connectivity=8).lattice.offsets) == 4


def test_palette_finds_the_colours_of_the_known_pixels():
    colours = np.array([[0, 0, 9], [200, 0, 0], [0, 250, 250]], np.uint8)
    labels = picture(0, (9, 9)) % 3
    assert np.array_equal(problems.palette(colours[labels], 5), colours)
    assert np.array_equal(problems.palette(colours[labels], 2, mask=labels != 1), colours[[0, 2]])


BUILDERS = {
    "stereo": lambda image: problems.stereo(image, np.flip(picture(0), 1), 3),
    "restoration": lambda image: problems.restoration(image, n_labels=8),
    "segmentation": lambda image: problems.segmentation(image, 3),
    "inpainting": lambda image: problems.inpainting(image, np.eye(6, 9), 3),
    "scribbles": lambda image: problems.scribbles(image, np.eye(6, 9) + 2 * np.eye(6, 9, 4)),
    "deconvolution": lambda image: problems.deconvolution(image, [[0.5, 0.5]], [0, 255], 9),
}


@pytest.mark.parametrize("shape", [(6, 9), (6, 9, 3)])
@pytest.mark.parametrize("name", BUILDERS)
def test_every_form_of_a_picture_gives_the_same_model(name, shape, tmp_path):
    image, path = picture(0, shape), tmp_path / "picture.png"
    Image.fromarray(image).save(path)
    rgb = image if image.ndim == 3 else np.dstack([image] * 3)
    forms = [path, str(path), image.astype(np.float32), image.tolist(), np.asfortranarray(image)]
    if name != "restoration" or image.ndim == 3:  # which keeps the channels that it is given
        forms += [rgb, np.dstack([rgb, np.full((6, 9), 255, np.uint8)])]
    if name != "deconvolution":  # there the levels set the scale
        forms += [image / 255, image.astype(np.float32) / 255, image.astype(np.uint16) * 257]
    for form in forms:
        assert np.array_equal(BUILDERS[name](form).unary, BUILDERS[name](image).unary)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: problems.stereo(picture(0), picture(0)[1:]), "must be equal"),
        (lambda: problems.stereo(picture(0), picture(0), 0), "n_labels"),
        (lambda: problems.stereo(picture(0), picture(0), 3, power=3), "power"),
        (lambda: problems.stereo(picture(0), picture(0), 10**9), "over the limit"),
        (lambda: problems.restoration(np.zeros((2000, 2000))), "over the limit"),
        (lambda: problems.stereo(picture(0), picture(0), 3, cost="census", power=1), "only birchfield"),
        (lambda: problems.stereo(picture(0), picture(0), 3, smothness=1), "unknown option 'smothness'"),
        (lambda: problems.stereo(picture(0), picture(0), 3, cost="sad"), "cost must be"),
        (lambda: problems.restoration(picture(0), noise=5, smoothness=1), "either it or them"),
        (lambda: problems.restoration(picture(0) * 16.0), "white is 255"),
        (lambda: problems.restoration(picture(0), np.zeros((6, 9))), "no pixel is known"),
        (lambda: problems.deconvolution(picture(0) / 255, [[1]], [0, 255], 1), "same units"),
        (lambda: problems.deconvolution(picture(0), [[1]], [0, 1], 1), "same units"),
        (lambda: problems.scribbles(picture(0), np.eye(6, 9)), "at least two"),
        (lambda: problems.scribbles(picture(0), np.eye(6)), "strokes has shape"),
        (lambda: problems.scribbles(picture(0), np.eye(6, 9) * 2.5), "integers"),
        (lambda: problems.restoration([[1, np.nan]]), r"nan at \[0, 1\]"),
        (lambda: problems.restoration(np.zeros((3, 8, 8))), "expected"),
        (lambda: problems.restoration(picture(0), np.ones((2, 2))), "mask has shape"),
        (lambda: problems.restoration(picture(0), smoothness=-1), "smoothness"),
        (lambda: problems.inpainting(picture(0), np.zeros((6, 9))), "no colour is known"),
        (lambda: problems.segmentation(picture(0), [[1, 2]]), "colours"),
        (lambda: problems.deconvolution(picture(0), [[1, -1]], [0, 1], 1), "non-negative"),
        (lambda: problems.deconvolution(picture(0), [1, 1], [0, 1], 1), "kernel has shape"),
        (lambda: problems.deconvolution(picture(0), [[1]], [0], 1, split="sum"), "split must be"),
        (lambda: problems.deconvolution(picture(0), [[1]], 3, 1), "levels has shape"),
        (
            lambda: problems.deconvolution(np.zeros((900, 900)), np.ones((31, 31)), [0, 1], 1),
            "over the limit",
        ),
    ],
)
def test_bad_input_names_its_cause(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()


@pytest.mark.parametrize("name", BUILDERS)
def test_what_lies_under_the_mask_of_an_array_does_not_count(name):
    hidden = np.zeros((6, 9, 3), bool)
    hidden[2:4, 2:4] = True
    one, other = (
        BUILDERS[name](np.ma.masked_array(np.where(hidden, fill, picture(0)), hidden))
        for fill in (np.nan, 255.0)
    )
    assert np.array_equal(one.costs, other.costs) and np.array_equal(one.weights, other.weights)
    if name not in ("scribbles", "deconvolution"):
        assert not one.unary.reshape(6, 9, -1)[2:4, 2:4].any()


def test_deconvolution_leaves_out_the_residuals_of_masked_pixels():
    observed, kernel = np.ma.masked_greater(picture(0, (6, 9)), 170), problems.gaussian_kernel()
    labels = picture(1, (6, 9)) % 2
    residual = observed - ndimage.convolve(255.0 * labels, kernel, mode="reflect")
    energy = problems.deconvolution(observed, kernel, [0, 255], 7).energy(labels)
    assert energy == pytest.approx((residual**2).sum() + 7 * unequal_neighbours(labels))


def test_census_costs_count_the_neighbours_that_compare_differently():
    left, right = picture(1, (6, 9)), picture(2, (6, 9))
    padded = [np.pad(ndimage.gaussian_filter(1.0 * side, 0.5), 2, "reflect") for side in (left, right)]
    unary = problems.stereo(left, right, 11).unary.reshape(6, 9, 11)
    for y, x, d in itertools.product(range(2, 4), range(9), range(11)):
        expected = 80
        if d <= x:
            one, other = padded[0][y : y + 5, x : x + 5], padded[1][y : y + 5, x - d : x - d + 5]
            expected = min(100, 10 * np.sum((one < one[2, 2]) != (other < other[2, 2])))
        assert unary[y, x, d] == expected

"""`photographs.refine` and `learn_refinement`, on drawn scenes."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, special

import sgga_core as sg
from sgga_core.photographs import learn_refinement, refine, refinement, tiles
from sgga_core.photographs.scores import scored_picture


def scene(shape=(48, 64), n_classes=3, seed=0):
    """A noisy picture of random regions, scores that are shifted and blurred, and the truth."""
    rng = np.random.default_rng(seed)
    axes = range(len(shape))
    truth = ndimage.gaussian_filter(rng.normal(size=(*shape, n_classes)), 6, axes=axes).argmax(axis=-1)
    colours = rng.uniform(30, 220, (n_classes, 3))
    colours[:, 0] = np.linspace(30, 220, n_classes)
    image = rng.normal(colours[truth], 12).clip(0, 255).astype(np.uint8)
    shifted = ndimage.shift(truth, 2, order=0, mode="nearest")
    return image, ndimage.gaussian_filter(np.eye(n_classes)[shifted], 2.5, axes=axes), truth


IMAGE, P, TRUTH = scene()


def wrong(labels, truth=TRUTH):
    assert labels.shape == truth.shape
    return (labels != truth).mean()


@pytest.mark.parametrize(("shape", "n_classes"), [((48, 64), 2), ((80, 96), 21), ((20, 24, 28), 3)])
@pytest.mark.parametrize("is_grey", [False, True])
def test_outlines_move_onto_the_pictures(shape, n_classes, is_grey):
    image, p, truth = scene(shape, n_classes)
    labels = refine(image[..., 0] if is_grey else image, p)
    assert wrong(labels, truth) < (0.7 if is_grey else 0.3) * wrong(p.argmax(axis=-1), truth)


def test_speckles_go():
    p = special.softmax(np.random.default_rng(0).normal(1.5 * np.eye(3)[TRUTH]), axis=-1)
    assert wrong(refine(IMAGE, p)) < 0.01 < 0.2 < wrong(p.argmax(axis=-1))


def test_a_twin_that_the_network_is_sure_of_stays_background():
    image = np.zeros((60, 120))
    image[20:40, 20:40] = image[20:40, 80:100] = 1
    truth = image * (np.arange(120) < 60)
    assert wrong(refine(image, ndimage.gaussian_filter(truth, 3).clip(0.02, 0.98)), truth) == 0


@pytest.mark.parametrize(
    ("image", "p", "channel_axis"),
    [
        (IMAGE, P.astype(np.float16), -1),
        (IMAGE, P / 2, -1),
        (IMAGE, np.moveaxis(P, -1, 0), 0),
        (np.moveaxis(IMAGE, -1, 0) / 255, np.moveaxis(P, -1, 0), 0),
        (1e6 + 1e-3 * IMAGE, P, -1),
        (np.dstack([IMAGE, np.full(TRUTH.shape, 255)]), P, -1),
        (np.dstack([IMAGE] * 3), P, -1),
    ],
)
def test_the_same_input_in_another_form_gives_the_same_labels(image, p, channel_axis):
    assert wrong(refine(image, p, channel_axis=channel_axis), refine(IMAGE, P)) < 0.002


def test_a_file_and_a_single_channel(tmp_path):
    image, p, _ = scene(n_classes=2)
    Image.fromarray(image).save(tmp_path / "photo.png")
    for one in (p[..., 1], p[..., 1:]):
        assert wrong(refine(tmp_path / "photo.png", one), refine(image, p)) < 0.002


def test_coarse_probabilities_are_interpolated_over_the_same_area():
    coarse = P.reshape(12, 4, 8, 8, 3).mean(axis=(1, 3))
    expected = ndimage.zoom(coarse, (4, 8, 1), order=1, mode="nearest", grid_mode=True)
    window = np.s_[5:30:2, 7:]
    assert np.allclose(
        scored_picture(IMAGE, coarse, -1).probabilities_in(window), expected[window], atol=1e-6
    )
    assert wrong(refine(IMAGE, coarse)) < 0.4 * wrong(expected.argmax(axis=-1))


@pytest.mark.parametrize("width", [1, 5, 20])
def test_the_blur_of_a_ramp_is_its_width(width):
    ramp = np.tile(np.interp(np.arange(50), [10, 10 + width], [0.2, 0.7]), (9, 1))
    assert np.isclose(scored_picture(ramp, ramp, None).blur(), width, rtol=1e-3)


def test_absent_classes_empty_pixels_and_blank_pictures():
    p = np.dstack([P, np.zeros(TRUTH.shape)])
    p[:2] = 0
    assert wrong(refine(IMAGE, p)) < 0.03
    assert (refine(np.zeros((5, 6)), np.tile([0.2, 0.8], (5, 6, 1))) == 1).all()
    assert refine([[3]], [[[0.1, 0.2, 0.7]]]).tolist() == [[2]]


@pytest.mark.parametrize("shape", [(100, 120), (70, 80, 6)])
def test_tiles_leave_no_seams(shape, monkeypatch):
    image, p, _ = scene(shape)
    whole = refine(image, p)
    monkeypatch.setattr(tiles, "TILE_COSTS", 2**14)
    monkeypatch.setattr(tiles, "MARGIN", 6)
    assert len(refinement.Energy(scored_picture(image, p, -1)).tiles) > 4
    assert wrong(refine(image, p), whole) < 0.003


def test_learning_and_refining_use_the_same_energy():
    energy = refinement.Energy(scored_picture(IMAGE, P, -1))
    terms = energy.terms(window=())
    weights = np.array([0.5, 2, 3])
    learnt_on = sg.combine(terms.separate_models(), weights)
    model = sg.photographs.refinement_model(IMAGE, P, weights)
    assert np.isclose(learnt_on.energy(TRUTH), model.energy(TRUTH))
    assert wrong(sg.solve(model).labels, refine(IMAGE, P, weights)) < 0.01


@pytest.mark.parametrize("n_classes", [2, 4])
def test_learnt_weights_beat_the_defaults_on_a_network_that_is_too_sure(n_classes):
    def example(seed):
        image, p, truth = scene(n_classes=n_classes, seed=seed)
        return image, np.eye(n_classes)[p.argmax(axis=-1)], truth

    examples = [example(seed) for seed in range(2)]
    examples[0][2][:5] = -1
    weights = learn_refinement(examples)
    image, p, truth = example(2)
    assert wrong(refine(image, p, weights), truth) < 0.5 * wrong(refine(image, p), truth)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: refine(IMAGE, np.log(P + 0.1)), "softmax"),
        (lambda: refine(IMAGE, P * np.nan), "probabilities holds nan"),
        (lambda: refine(IMAGE * np.nan, P), "image holds nan"),
        (lambda: refine(IMAGE, np.moveaxis(P, -1, 0)), "pass channel_axis=0"),
        (lambda: refine(IMAGE, P.swapaxes(0, 1)), "same order"),
        (lambda: refine(IMAGE, P[None]), "batch axis"),
        (lambda: refine(np.zeros((6, 7, 8)), np.full((6, 7, 8), 0.3)), "pass channel_axis=None"),
        (lambda: refine(IMAGE, P, [1, 1]), r"expected \(3,\)"),
        (lambda: refine(IMAGE, P, [1, 1, -1]), "must not be negative"),
        (lambda: learn_refinement([]), "at least one"),
        (lambda: learn_refinement([(IMAGE, P, TRUTH), (IMAGE, P)]), "example 1: expected a triple"),
        (lambda: learn_refinement([(IMAGE, P, TRUTH), (IMAGE, P, TRUTH.T)]), "example 1: truth has shape"),
        (lambda: learn_refinement([(IMAGE, P, 255 * (TRUTH > 0))]), "example 0: truth holds 255"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()

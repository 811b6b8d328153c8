"""The builders' defaults on real photographs, whole and in tiles."""

import functools
import io

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from skimage import data, metrics, restoration

import sgga_core as sg
from sgga_core import photographs, problems
from sgga_core.lab import standins
from sgga_core.photographs import tiles

QUICK = {"method": "trws", "iterations": 10}
FACE = data.astronaut()[60:156, 170:266]
motorcycle = functools.cache(standins.motorcycle)


def eight_bits(values):
    return values.round().clip(0, 255).astype(np.uint8)


def with_noise(image, noise):
    return eight_bits(np.random.default_rng(0).normal(image, noise))


def through_jpeg(image, quality=85):
    Image.fromarray(image).save(content := io.BytesIO(), "JPEG", quality=quality)
    return np.array(Image.open(content))


def psnr(clean, found):
    return metrics.peak_signal_noise_ratio(clean / 255, found, data_range=1)


@pytest.mark.parametrize("exposure", [1, 0.9])
def test_stereo_needs_only_the_pair(exposure):
    pair = motorcycle(370)
    mrf = problems.stereo(pair.images["left"], eight_bits(exposure * pair.images["right"]))
    assert np.nanmax(pair.truth) < mrf.max_labels < 1.4 * np.nanmax(pair.truth)
    wrong = np.abs(sg.solve(mrf, **QUICK).labels - pair.truth) > 1
    assert wrong[~np.isnan(pair.truth)].mean() < 0.15


def test_a_pair_that_cannot_match_is_refused_with_a_remedy_that_works():
    left, right = motorcycle(160).images.values()
    with pytest.raises(ValueError, match="Swap the two"):
        problems.stereo(right, left)
    with pytest.raises(ValueError, match="Rectify"):
        problems.stereo(left, right[::-1])
    left, right = left[:, 8:], right[:, :-8]
    with pytest.raises(ValueError, match=r"cut \d+ columns") as refusal:
        problems.stereo(left, right)
    columns = int(str(refusal.value).split("cut ")[1].split()[0])
    assert problems.count_disparities(left[:, :-columns], right[:, columns:]) > 8


@pytest.mark.parametrize("noise", [5, 20, 35])
@pytest.mark.parametrize("save", [np.asarray, through_jpeg])
def test_the_noise_is_measured(noise, save):
    picture = save(with_noise(data.camera()[:200, 200:] // 2 + 64, noise))
    assert problems.noise_level(picture) == pytest.approx(noise, rel=0.3)


@pytest.mark.parametrize("clean", [FACE, FACE[..., 1]], ids=["colour", "grey"])
def test_denoising_beats_total_variation(clean):
    noisy = through_jpeg(with_noise(clean, 20))
    rival = restoration.denoise_tv_chambolle(noisy, channel_axis=-1 if clean.ndim == 3 else None)
    assert psnr(clean, photographs.denoise(noisy)) > psnr(clean, rival)


def test_restoration_keeps_colour_and_follows_the_noise():
    clean = FACE[40:64, 40:64]
    for noise, gain in ((6, 1), (25, 4)):
        noisy = with_noise(clean, noise)
        labels = sg.solve(problems.restoration(noisy), "trws", iterations=4).labels
        assert psnr(clean, labels / 255) > psnr(clean, noisy / 255) + gain


@pytest.mark.parametrize("clean", [FACE, np.eye(20, dtype=np.uint8) * 255, np.full((1, 3), 9, np.uint8)])
def test_a_clean_picture_stays_as_it_is(clean):
    assert np.abs(255 * photographs.denoise(clean) - clean).mean() < 1.5


def test_twelve_bits_in_sixteen_give_what_eight_give():
    noisy = with_noise(FACE[:48], 15)
    deep = noisy.astype(np.uint16) * 16
    assert photographs.denoise(deep).clip(0, 16 / 257) * 257 / 16 == pytest.approx(
        photographs.denoise(noisy), abs=0.01
    )
    assert (
        photographs.segment(deep, 4, **QUICK)[0] == photographs.segment(noisy, 4, **QUICK)[0]
    ).mean() > 0.97


def test_a_hole_is_filled_from_its_rim():
    ramp, known = np.tile(np.arange(60.0, 180, 2), (50, 1)), np.ones((50, 60), bool)
    known[20:32, 20:32] = False
    assert np.abs(255 * photographs.denoise(with_noise(ramp, 5) * known, known) - ramp)[~known].max() < 10


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (700, 3), (333, 257)])
@pytest.mark.parametrize("whole_rows", [False, True])
def test_the_cores_of_the_tiles_fill_the_picture_once(shape, whole_rows):
    numbers, visits = np.arange(np.prod(shape)).reshape(shape), np.zeros(shape)
    for tile in tiles.cover(shape, 2000, whole_rows=whole_rows):
        assert np.array_equal(numbers[tile.window][tile.inner], numbers[tile.core])
        visits[tile.core] += 1
    assert (visits == 1).all()


TASKS = {
    "denoise": lambda: 255 * photographs.denoise(with_noise(FACE, 20)),
    "disparity": lambda: photographs.disparity(*motorcycle(160).images.values(), **QUICK),
    "segment": lambda: 9 * photographs.segment(FACE, 4, **QUICK)[0],
    "deblur": lambda: (
        9
        * photographs.deblur(
            sg.datasets.blurred("cat", size=70).images["observed"],
            problems.gaussian_kernel(),
            [0, 128, 255],
            1000,
            method="icm",
        )
    ),
}


@pytest.mark.parametrize("name", TASKS)
def test_tiles_leave_no_seams(name, monkeypatch):
    whole = TASKS[name]()
    monkeypatch.setattr(tiles, "TILE_COSTS", 2**16)
    assert len(tiles.cover(whole.shape, 16, whole_rows=True)) > 1
    assert (np.abs(TASKS[name]() - whole) > 1).mean() < 0.01


def test_ctrl_c_gives_no_half_picture():
    def interrupted(mrf, labels, rng):
        yield labels
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        photographs.denoise(FACE, method=interrupted)


def horse_on_grass():
    """Two textures that overlap in colour, the truth, and a stroke on each."""
    horse = ~data.horse()[::2, ::2]
    height, width = horse.shape
    image = np.where(
        horse[..., None],
        data.chelsea()[100:, 100:][:height, :width],
        data.grass()[:height, :width, None] * (0.6, 0.8, 0.5),
    )
    strokes = np.zeros(horse.shape, np.uint8)
    strokes[8:13, 10:120], strokes[62:68, 35:140] = 1, 2
    return eight_bits(image), horse, strokes


def test_strokes_cut_out_an_object_and_labels_are_their_numbers():
    image, horse, strokes = horse_on_grass()
    for given, label in ((strokes, 2), (strokes.astype(int) - 1, 1)):
        labels = sg.solve(problems.scribbles(image, given), "expansion").labels
        assert ((labels == label) == horse).mean() > 0.96
        assert np.array_equal(labels[strokes > 0], given[strokes > 0])


def test_a_cut_out_ignores_the_colour_of_masked_pixels():
    image, _, strokes = (array[::3, ::3] for array in horse_on_grass())
    holed = np.ma.masked_array(image)
    holed[25:, 30:] = np.ma.masked
    mrf = problems.scribbles(holed, strokes)
    assert mrf.energy(photographs.cut_out(holed, strokes)) == pytest.approx(sg.solve(mrf, "expansion").energy)


@pytest.mark.parametrize("connectivity", [8, 2])
def test_a_diagonal_counts_less_by_either_name(connectivity):
    mrf = problems.segmentation(FACE[:2, :2], 2, connectivity=connectivity)
    assert sorted(mrf.weights) == pytest.approx([0.5**0.5] * 2 + [1] * 4)


def test_a_large_picture_is_cut_as_finely_as_a_small_one(monkeypatch):
    image, horse, strokes = horse_on_grass()
    monkeypatch.setattr(tiles, "TILE_COSTS", 2**16)
    labels = photographs.cut_out(image, strokes, method="expansion")
    outline = ndimage.morphological_gradient(horse.astype(int), 3) > 0
    assert ((labels == 2) == horse).mean() > 0.96 and ((labels == 2) == horse)[outline].mean() > 0.88


def test_a_wire_thinner_than_the_draft_survives(monkeypatch):
    y, x = np.mgrid[:200, :200]
    red = (np.hypot(y - 100, x - 60) < 40) | ((y == 100) & (x > 60) & (x < 195))
    image = with_noise(np.where(red[..., None], (200, 40, 40), (40, 60, 200)), 4)
    strokes = np.zeros(red.shape, int)
    strokes[5:8, 5:195] = 1
    strokes[98:102, 40:80] = 2
    monkeypatch.setattr(tiles, "TILE_COSTS", 2**16)
    assert np.array_equal(photographs.cut_out(image, strokes) == 2, red)


def test_tiles_agree_inside_a_large_hole(monkeypatch):
    y, x = np.mgrid[:160, :160]
    known = (np.abs(y - 80) > 50) | (np.abs(x - 75) > 50)
    ramp = with_noise(40 + 0.8 * x, 10)
    bands = np.ma.masked_array(with_noise(np.where(y < 60, 50, 200), 5), ~known)
    denoised = photographs.denoise(ramp, known)
    monkeypatch.setattr(tiles, "TILE_COSTS", 2**20)
    assert 255 * np.abs(photographs.denoise(ramp, known) - denoised).max() < 2
    monkeypatch.setattr(tiles, "TILE_COSTS", 2**16)
    assert np.mean(photographs.segment(bands, 2)[0] == (y >= 60)) > 0.99


SPOT = np.hypot(*np.mgrid[-20:20, -30:30]) < 12
NOISY_SPOT = np.random.default_rng(0).normal(SPOT, 0.08)
RANGES = {
    "12 bits as float32": (np.float32, 1000, 2000),
    "12 bits as int32": (np.int32, 1000, 2000),
    "CT": (np.int16, -1000, 1040),
    "thermal": (np.float32, 30000, 300),
    "from -1 to 1": (np.float64, -0.8, 1.6),
    "z-scored": (np.float64, -0.5, 2.6),
    "negative": (np.float32, -90, 40),
}


@pytest.mark.parametrize("from_file", [False, True])
@pytest.mark.parametrize("name", RANGES)
def test_any_range_of_values_is_kept(tmp_path, name, from_file):
    dtype, dark, contrast = RANGES[name]
    image = (dark + contrast * NOISY_SPOT).astype(dtype)
    if from_file:
        tifffile.imwrite(tmp_path / "a.tif", image)
        image = tmp_path / "a.tif"
    labels, colours = photographs.segment(image, 2)
    assert np.array_equal(labels, SPOT)
    assert colours[:, 0] == pytest.approx([dark, dark + contrast], abs=0.02 * contrast)
    assert np.abs(photographs.denoise(image) - (dark + contrast * SPOT)).mean() < 0.03 * contrast
    for clipping in (problems.restoration, functools.partial(problems.palette, n_colours=2)):
        with pytest.raises(ValueError, match="runs from .* black is 0"):
            clipping(image)


def test_colours_for_measurements_are_in_their_units():
    mrf = problems.segmentation(1001 * NOISY_SPOT - 1000, [-1000.0, 1.0])
    assert np.array_equal(mrf.cheapest_labels(), SPOT)


@pytest.mark.parametrize("white", [1, 255])
def test_noise_beyond_black_and_white_leaves_a_picture_a_picture(white):
    clean = photographs.denoise(white * NOISY_SPOT)
    assert clean.min() >= 0 and clean.max() <= 1
    assert np.abs(clean - SPOT).mean() < 0.02


def test_restoration_refuses_to_round_twelve_bits_to_four():
    with pytest.raises(ValueError, match="reaches only"):
        problems.restoration(FACE.astype(np.uint16) * 16)


@pytest.mark.parametrize("offset", [1, -2])
def test_rows_that_are_off_are_moved_into_line(offset):
    pair = motorcycle(160)
    left, right = pair.images.values()
    moved = np.roll(right, offset, axis=0)
    for labels in (
        photographs.disparity(left, moved),
        sg.solve(problems.stereo(left, moved), **QUICK).labels,
    ):
        wrong = np.abs(labels - pair.truth) > 1
        assert wrong[~np.isnan(pair.truth)].mean() < 0.15


@pytest.mark.parametrize("shape", [(1, 9), (9, 1)])
def test_a_single_row_or_column_is_denoised(shape):
    assert 255 * photographs.denoise(np.full(shape, 90, np.uint8)) == pytest.approx(90, abs=0.5)

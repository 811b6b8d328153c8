"""Strokes as people draw and save them."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from skimage import data

from sgga_core import photographs
from sgga_core.formats.paintings import stroke_labels

RADIUS = np.hypot(*np.mgrid[-60:60, -80:80])
DISC = RADIUS < 35
IMAGE = np.random.default_rng(0).normal(np.where(DISC[..., None], (190, 90, 60), (70, 130, 170)), 6)
IMAGE = IMAGE.round().astype(np.uint8)
STROKES = np.full(DISC.shape, -1)
STROKES[8:13, 10:150] = 0
STROKES[58:63, 60:100] = 1

BLACK = (0, 0, 0)
WHITE = (255, 255, 255)
BLUE = (0, 0, 255)
RED = (255, 0, 0)


def painted(page, pens, strokes=STROKES):
    page = np.broadcast_to(page, IMAGE.shape)
    return np.where(strokes[..., None] >= 0, np.array(pens)[strokes], page).astype(np.uint8)


@pytest.fixture
def saved(tmp_path):
    def saved(picture, name="strokes.png", **options):
        picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
        picture.save(tmp_path / name, **options)
        return tmp_path / name

    return saved


def assert_agrees(labels, strokes=STROKES):
    """Blur may cost a stroke its rim, but must add neither a label nor a mark."""
    assert np.array_equal(labels[labels >= 0], strokes[labels >= 0])
    assert all((labels == label).sum() > 40 for label in range(strokes.max() + 1))


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
@pytest.mark.parametrize(
    ("page", "pens"), [(WHITE, [BLUE, RED]), (BLACK, [BLUE, RED]), (128, [BLACK, WHITE])]
)
def test_strokes_on_a_plain_page(saved, page, pens, name):
    assert_agrees(stroke_labels(saved(painted(page, pens), name), IMAGE))


@pytest.mark.parametrize("quality", [75, 90])
@pytest.mark.parametrize("pens", [[BLACK, WHITE], [BLUE, (0, 255, 0)]])
@pytest.mark.parametrize("image", [IMAGE, data.astronaut()[::3, ::3][:120, :160]], ids=["disc", "astronaut"])
def test_jpeg_adds_no_pen_to_strokes_on_the_photograph(saved, image, pens, quality):
    assert_agrees(stroke_labels(saved(painted(image, pens), "a.jpg", quality=quality), image))


@pytest.mark.parametrize("pens", [[BLACK, WHITE], [BLACK, RED, WHITE], [BLUE, RED]])
@pytest.mark.parametrize("hidden", [BLACK, WHITE])
def test_any_colour_is_paint_on_a_transparent_layer(saved, pens, hidden):
    strokes = STROKES.copy()
    strokes[105:110, 10:60] = len(pens) - 1 if len(pens) > 2 else 0
    layer = np.dstack([painted(hidden, pens, strokes), np.uint8(255) * (strokes >= 0)])
    for given in (layer, layer / 255, saved(layer), saved(layer, "a.tif")):
        assert np.array_equal(stroke_labels(given, IMAGE), strokes)


def test_the_blended_rim_of_a_stroke_is_no_pen():
    rims = ndimage.maximum_filter(STROKES, 3)
    painting = painted(painted(WHITE, [(128, 128, 255), (255, 128, 128)], rims), [BLUE, RED])
    assert np.array_equal(stroke_labels(painting, IMAGE), STROKES)


@pytest.mark.parametrize("half_width", [1, 4, 22])
def test_the_grey_band_of_a_trimap_is_unmarked(saved, half_width):
    trimap = np.select([35 - half_width > RADIUS, 35 + half_width > RADIUS], [255, 128]).astype(np.uint8)
    expected = np.where(trimap == 128, -1, DISC)
    with_palette = Image.fromarray(trimap // 127)
    with_palette.putpalette([0] * 3 + [128] * 3 + [255] * 3)
    for given in (trimap, trimap / 255, saved(trimap), saved(with_palette, "b.png"), expected):
        assert np.array_equal(stroke_labels(given, IMAGE), expected)
    assert np.array_equal(photographs.cut_out(IMAGE, trimap), DISC)


def test_a_little_transparency_is_the_page_only_where_it_parts_the_colours():
    corners_erased = np.dstack([painted(WHITE, [BLUE, RED]), np.uint8(255) * (RADIUS < 95)])
    assert np.array_equal(stroke_labels(corners_erased, IMAGE), STROKES)
    sure = np.abs(RADIUS - 35) > 3
    band_erased = np.uint8(255) * np.dstack([DISC, DISC, DISC, sure])
    assert np.array_equal(stroke_labels(band_erased, IMAGE), np.where(sure, DISC, -1))


def test_grey_strokes_on_black_are_no_trimap():
    assert np.array_equal(stroke_labels(painted(BLACK, [(128,) * 3, WHITE])[..., 0], IMAGE), STROKES)


def test_numbers_stay_the_same_in_any_file(saved, tmp_path):
    numbers = np.array([1, 4, 0], np.uint8)[STROKES]
    with_palette = Image.fromarray(numbers)
    with_palette.putpalette([0, 0, 0, 0, 200, 0, 9, 9, 9, 9, 9, 9, 120, 0, 0])
    files = [saved(with_palette), saved(with_palette, "b.png", transparency=0), saved(with_palette, "c.tif")]
    files += [saved(numbers, "d.png"), saved(numbers.astype(np.uint16), "e.png")]
    for dtype in ("int32", "int8", "float32"):
        files.append(tmp_path / f"{dtype}.tif")
        tifffile.imwrite(files[-1], numbers.astype(dtype))
    for given in (numbers, *files):
        assert np.array_equal(stroke_labels(given, IMAGE), np.array([1, 4, -1])[STROKES])


def test_a_paint_programs_palette_is_read_by_its_colours(saved):
    picture = Image.fromarray(np.array([1, 0, 2], np.uint8)[STROKES])
    picture.putpalette([*RED, *BLUE, *WHITE])
    assert np.array_equal(stroke_labels(saved(picture), IMAGE), STROKES)


@pytest.mark.parametrize("left_out", [RADIUS > 90, ndimage.maximum_filter(STROKES, 9) < 0])
def test_markers_for_random_walker_are_refused_with_a_remedy_that_works(left_out):
    markers = np.where(left_out, -1, STROKES + 1)
    with pytest.raises(ValueError, match=r"random_walker, pass np.maximum\(strokes, 0\)"):
        photographs.cut_out(IMAGE, markers)
    assert np.array_equal(photographs.cut_out(IMAGE, np.maximum(markers, 0)) == 2, DISC)
    assert np.array_equal(stroke_labels(np.ma.masked_less(markers, 0), IMAGE), markers)


def test_three_kinds_of_stroke_may_count_from_zero():
    strokes = STROKES.copy()
    strokes[100:104, 20:50] = 2
    assert np.array_equal(stroke_labels(strokes, IMAGE), strokes)


def test_a_translucent_brush_paints_too():
    layer = np.dstack([painted(BLACK, [BLUE, RED]), np.uint8(90) * (STROKES >= 0)])
    assert np.array_equal(stroke_labels(layer, IMAGE), STROKES)


def test_numbers_are_not_lost_beside_shades():
    with pytest.raises(ValueError, match="both 1 and 255"):
        stroke_labels(np.array([0, 1, 255])[STROKES], IMAGE)

import numpy as np
import pytest
from PIL import Image

import sgga_core as sg
from sgga_core import limits

RGB = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
GREY = RGB[..., 0].copy()


@pytest.fixture
def reread(tmp_path):
    def reread(image, name, **options):
        (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(tmp_path / name, **options)
        pixels = sg.read_image(tmp_path / name)
        assert pixels.dtype == np.uint8 and pixels.flags.writeable
        return pixels

    return reread


@pytest.mark.parametrize("name", ["a.png", "A.PNG", "a.pnm", "a.tiff", "a.bmp"])
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])
def test_eight_bits(reread, pixels, name):
    assert np.array_equal(reread(pixels, name), pixels)


@pytest.mark.parametrize("name", ["a.png", "a.pgm", "a.tif"])
def test_sixteen_bits_are_scaled_not_clipped(reread, name):
    assert np.array_equal(reread(GREY.astype(np.uint16) * 257, name), GREY)


@pytest.mark.parametrize("pixels", [(GREY.astype(np.uint16) * 257).astype(">u2"), GREY / np.float32(255)])
def test_big_endian_and_float_tiff(reread, pixels):
    assert np.array_equal(reread(pixels, "a.tif"), GREY)


@pytest.mark.parametrize("content", [b"P2\n# note\n3 1\n15\n0 5 15\n", b"P5 3 1 1023\n\0\0\1\x55\3\xff"])
def test_a_pgm_says_which_value_is_white(tmp_path, content):
    (tmp_path / "a.pgm").write_bytes(content)
    assert sg.read_image(tmp_path / "a.pgm").tolist() == [[0, 85, 255]]


def test_a_palette_gives_its_colours(reread):
    image = Image.fromarray(GREY % 3)
    image.putpalette([9, 8, 7, 200, 0, 0, 0, 0, 90])
    assert np.array_equal(reread(image, "a.png"), np.array([[9, 8, 7], [200, 0, 0], [0, 0, 90]])[GREY % 3])
    assert (reread(image, "a.png", transparency=1)[GREY % 3 == 1] == 255).all()
    image.putpalette([50] * 3 + [0] * 3 + [99] * 3)
    assert np.array_equal(reread(image, "a.png"), np.array([50, 0, 99])[GREY % 3])


def test_one_bit(reread):
    assert np.array_equal(reread(GREY > 99, "a.png"), 255 * (GREY > 99))


def test_transparent_parts_lie_over_white(reread):
    rgba = np.array([[[10, 20, 30, 255], [10, 20, 30, 0], [0, 0, 255, 51]]], np.uint8)
    assert reread(rgba, "a.png").tolist() == [[[10, 20, 30], [255, 255, 255], [204, 204, 255]]]
    assert reread(rgba[..., [0, 3]], "a.png").tolist() == [[10, 255, 204]]


@pytest.mark.parametrize("name", ["a.jpg", "a.tif", "a.png"])
@pytest.mark.parametrize("flag", range(1, 9))
def test_the_rotation_flag_is_applied_once(reread, flag, name):
    stored, exif = GREY.repeat(8, axis=0).repeat(8, axis=1), Image.Exif()
    exif[0x0112] = flag
    shown = (stored.T if flag > 4 else stored)[:: -1 if flag in (3, 4, 7, 8) else 1]
    shown = shown[:, ::-1] if flag in (2, 3, 6, 7) else shown
    assert np.allclose(reread(stored, name, exif=exif), shown, atol=2)


def test_bad_files_are_named(reread, tmp_path, monkeypatch):
    reread(RGB, "whole.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:80])
    (tmp_path / "text.png").write_text("no picture")
    (tmp_path / "huge.pgm").write_bytes(b"P5 10000 10000 255\n")
    for name, cause in {"cut": "truncated", "text": "not a picture", "huge": "over the limit"}.items():
        with pytest.raises(ValueError, match=f"{name}.*{cause}"):
            sg.read_image(next(tmp_path.glob(f"{name}.*")))
    with pytest.raises(FileNotFoundError):
        sg.read_image(tmp_path / "absent.png")
    monkeypatch.setattr(limits, "PIXELS", 34)
    with pytest.raises(ValueError, match="35 pixels"):
        sg.read_image(tmp_path / "whole.png")

import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

import sgga_core as sg
from sgga_core import limits
from sgga_core.formats.pictures import known_pixels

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


DEEP = np.array([[0, 1028, 2056, 4095]], np.uint16)
DEEP_RGB = np.random.default_rng(1).integers(0, 4096, (5, 7, 3), np.uint16)


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (np.array([[0, 64, 128, 255]], np.uint16) * 257, {"compression": "lzw", "byteorder": ">"}),
        (np.array([[255, 191, 127, 0]], np.uint16) * 257, {"photometric": "miniswhite"}),
        (np.array([[255, 191, 127, 0]], np.uint8), {"photometric": "miniswhite"}),
        (np.array([[0, 64, 128, 255]]) / 255, {}),
        (np.array([[0, 64, 128, 255]], np.float64), {"bigtiff": True}),
        (np.array([[0, 64, 128, 255]], np.float32) * 257, {}),
        (np.array([[0, 64, 128, 255]], np.int32), {}),
        (np.array([[0, 64, 128, 255]], np.float32) - 300, {}),
        (np.array([[0, 64, 128, 255]], np.float32) / 127.5 - 1, {}),
        (np.array([[-128, -64, 0, 127]], np.int8), {}),
        (np.array([[0, 64, 128, 255]], np.int16) * 10 - 1000, {}),
        (np.array([[0, 64, 128, 255]], np.uint8), {"bigtiff": True, "byteorder": ">"}),
        (np.array([[255], [128], [64], [0]], np.uint16) * 257, {"extratags": [(274, "H", 1, 6)]}),
    ],
)
def test_any_tiff_shows_what_its_eight_bit_twin_shows(tmp_path, stored, options):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert sg.read_image(tmp_path / "a.tif").tolist() == [[0, 64, 128, 255]]


def test_a_tiff_of_twelve_bits_reaches_white(tmp_path):
    bits = "".join(f"{value:012b}" for value in DEEP[0])
    tifffile.imwrite(
        tmp_path / "a.tif", np.frombuffer(int(bits, 2).to_bytes(6), np.uint8)[None], metadata=None
    )
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        tiff.pages.first.tags["BitsPerSample"].overwrite(12)
        tiff.pages.first.tags["ImageWidth"].overwrite(4)
    assert sg.read_image(tmp_path / "a.tif").tolist() == [[0, 64, 128, 255]]


@pytest.mark.parametrize("stored", [DEEP_RGB, DEEP_RGB[..., 0].copy()], ids=["rgb", "grey"])
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_camera_data_in_sixteen_bits_reaches_the_costs_whole(tmp_path, name, stored):
    (tifffile if name == "a.tif" else imagecodecs).imwrite(tmp_path / name, stored)
    assert sg.read_image(tmp_path / name, as_float=True) * 65535 == pytest.approx(stored)
    costs = sg.problems.segmentation(tmp_path / name, [0, 255]).unary[:, 0]
    assert costs * 257 == pytest.approx(np.atleast_3d(stored).mean(axis=2).ravel())


def test_planes_opacity_and_previews_of_a_deep_tiff(tmp_path):
    path, rgb = tmp_path / "a.tif", RGB.astype(np.uint16) * 257
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(rgb.transpose(2, 0, 1), photometric="rgb", planarconfig="separate", metadata=None)
        tiff.write(RGB[::2, ::2], subfiletype=1, metadata=None)
    assert np.array_equal(sg.read_image(path), RGB)
    for kind, blue in (("unassalpha", 255), ("assocalpha", 51)):
        tifffile.imwrite(path, np.uint16([[[0, 0, blue, 51]]]) * 257, photometric="rgb", extrasamples=[kind])
        assert sg.read_image(path).tolist() == [[[204, 204, 255]]]


@pytest.mark.parametrize("stored", [GREY * np.int16(8) - 1000, GREY - np.float32(300), GREY * np.int32(16)])
def test_measurements_keep_their_values_as_floats(tmp_path, stored):
    tifffile.imwrite(tmp_path / "a.tif", stored)
    assert sg.read_image(tmp_path / "a.tif", as_float=True) == pytest.approx(stored)


@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])
@pytest.mark.parametrize("compression", ["jpeg2000", "lzw", "zstd", "png"])
def test_a_compressed_tiff(tmp_path, pixels, compression):
    tifffile.imwrite(tmp_path / "a.tif", pixels, compression=compression)
    assert np.array_equal(sg.read_image(tmp_path / "a.tif"), pixels)


def test_the_other_colour_spaces_of_tiff(reread, tmp_path):
    assert np.array_equal(reread(Image.fromarray(RGB).convert("CMYK"), "a.tif"), RGB)
    assert np.array_equal(reread(GREY > 99, "a.tif", compression="group4"), 255 * (GREY > 99))
    flat = np.full((16, 16, 3), (200, 40, 90), np.uint8)
    assert np.allclose(reread(flat, "a.tif", compression="jpeg"), flat, atol=3)
    tifffile.imwrite(tmp_path / "a.tif", flat, compression="jpeg")
    assert np.allclose(sg.read_image(tmp_path / "a.tif"), flat, atol=3)


@pytest.mark.parametrize("scale", [1, 257])
def test_a_tiff_palette_of_eight_or_sixteen_bits(tmp_path, scale):
    palette = np.random.default_rng(2).integers(0, 256, (3, 256), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", GREY, colormap=palette * scale)
    assert np.array_equal(sg.read_image(tmp_path / "a.tif"), palette.T[GREY])


@pytest.mark.parametrize("metadata", [None, {}])
@pytest.mark.parametrize("options", [{"subfiletype": 1}, {}, {"subfiletype": 1, "subifds": 1}])
def test_a_thumbnail_in_front_is_passed_over(tmp_path, options, metadata):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(RGB[::2, ::2], metadata=metadata, **options)
        tiff.write(RGB, metadata=metadata)
    assert np.array_equal(sg.read_image(tmp_path / "a.tif"), RGB)


@pytest.mark.parametrize("metadata", [None, {}])
def test_a_mask_page_marks_missing_pixels(tmp_path, metadata):
    path = tmp_path / "a.tif"
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(RGB, metadata=metadata)
        tiff.write(GREY > 99, photometric="mask", subfiletype=4, metadata=metadata)
    assert np.array_equal(sg.read_image(path), RGB)
    assert np.array_equal(known_pixels(path, GREY.shape), GREY > 99)


@pytest.mark.parametrize("pixels", [RGB, GREY.astype(np.uint16) * 257], ids=["8 bits", "16 bits"])
def test_a_bad_checksum_on_a_comment_does_not_hide_the_picture(tmp_path, pixels):
    png = bytes(imagecodecs.png_encode(pixels))
    comment = (5).to_bytes(4) + b"tEXta\0bcd" + b"oops"
    (tmp_path / "a.png").write_bytes(png[:33] + comment + png[33:])
    assert np.array_equal(sg.read_image(tmp_path / "a.png"), pixels.astype(np.uint8))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"planarconfig": "separate"}])
def test_a_stack_is_never_taken_for_its_first_slice(tmp_path, dtype, options):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((6, 5, 7), dtype), photometric="minisblack", **options)
    with pytest.raises(ValueError, match="a.tif.*stack of 6"):
        sg.read_image(tmp_path / "a.tif")


def test_an_animation_is_refused_but_a_camera_preview_is_not(reread):
    more = {"save_all": True, "append_images": [Image.fromarray(255 - GREY)]}
    for name in ("a.gif", "a.png", "a.tif"):
        with pytest.raises(ValueError, match="stack of 2"):
            reread(GREY, name, **more)
    assert np.allclose(reread(GREY, "a.mpo", quality=100, **more), GREY, atol=2)


def test_damaged_metadata_does_not_hide_the_picture(reread):
    fields = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    resolution_as_text = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + fields + bytes(4)
    assert np.allclose(
        reread(GREY, "a.jpg", exif=resolution_as_text, quality=100), np.rot90(GREY, -1), atol=2
    )
    for short in (b"II*\0", b"MM", b"II*\0\x08\0\0\0\x05"):
        assert np.array_equal(reread(GREY, "a.png", exif=short), GREY)


KNOWN = np.hypot(*np.mgrid[-20:25, -30:27]) > 13


@pytest.mark.parametrize("quality", [60, 75, 100])
@pytest.mark.parametrize("colour", [(255, 255, 255), (200, 200, 200)])
def test_a_mask_saved_as_jpeg_has_the_same_hole(tmp_path, quality, colour):
    Image.fromarray(np.uint8(KNOWN[..., None] * colour)).save(tmp_path / "mask.jpg", quality=quality)
    for mask in (tmp_path / "mask.jpg", sg.read_image(tmp_path / "mask.jpg")):
        assert np.array_equal(known_pixels(KNOWN, KNOWN.shape, mask), KNOWN)


@pytest.mark.parametrize("values", [[1], [1, 2, 20], [254, 255], [100, 255]])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, float])
def test_a_sharp_mask_is_missing_only_where_it_is_0(values, dtype):
    mask = KNOWN * np.resize(values, KNOWN.shape).astype(dtype)
    assert np.array_equal(known_pixels(KNOWN, KNOWN.shape, mask), KNOWN)


PHOTOGRAPH = np.random.default_rng(3).integers(0, 256, (*KNOWN.shape, 3), np.uint8)
PHOTOGRAPH[:3] = 0


@pytest.mark.parametrize("name", ["mask.png", "mask.tif"])
@pytest.mark.parametrize(
    ("colours", "opaque"),
    [(np.full_like(PHOTOGRAPH, 255), KNOWN), (PHOTOGRAPH, KNOWN), (0 * PHOTOGRAPH, ~KNOWN)],
    ids=["erased from white", "erased from the photograph", "black on an empty layer"],
)
def test_a_mask_with_transparency_has_the_same_hole(tmp_path, name, colours, opaque):
    rgba = np.dstack([colours, np.uint8(255) * opaque])
    Image.fromarray(rgba).save(tmp_path / name)
    for mask in (tmp_path / name, rgba, rgba / 255):
        assert np.array_equal(known_pixels(KNOWN, KNOWN.shape, mask), KNOWN)

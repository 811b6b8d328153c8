"""The notebooks for a reader's own files, from a shell. test_browser.py draws on one in JupyterLab."""

from pathlib import Path

import numpy as np
import papermill
import pytest
import tifffile
from PIL import Image

import sgga_core as sg
from sgga_core import resources
from sgga_core.lab import Output, sketchpad, standins
from sgga_core.lab.desk import Desk, check_parameters
from sgga_core.lab.sketchpad import Sketchpad
from sgga_core.lab.views import coloured
from sgga_suite.thesis import own
from sgga_suite.thesis.experiment import Experiment

DISC = np.hypot(*np.mgrid[-30:30, -40:40]) < 18
PHOTO = (
    np.random.default_rng(0)
    .normal(np.where(DISC[..., None], (200, 60, 40), (50, 90, 160)), 10)
    .astype(np.uint8)
)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sketchpad, "_LINES_ON", {})
    monkeypatch.setenv("PYTHONPATH", str(Path(sg.__file__).parents[1]))


def run(name, **parameters):
    source = resources.NOTEBOOKS / "beyond" / f"{name}.ipynb"
    settings = {"quick": True, "out_dir": "out"} | parameters
    papermill.execute_notebook(source, "run.ipynb", settings, progress_bar=False)


def test_own_pictures_and_models_give_labels_and_pictures():
    pair = standins.motorcycle(80)
    for name, picture in {**pair.images, "noisy": PHOTO[..., 0].astype(np.uint16) * 16, "page": DISC}.items():
        Image.fromarray(picture).save(f"{name}.png")
    Path("models").mkdir()
    Path("models/m.uai").write_text("MARKOV 1 2 1 1 0 2 0.9 0.1")
    Path("models/m.uai.evid").write_text("1 0 1")
    pictures = {"left": "left.png", "right": "right.png", "noisy": "noisy.png", "blurred": "page.png"}
    earlier_batch = "file,energy\nother.uai,3.5\n"
    Output(Path("out")).write("batch.csv", earlier_batch)
    run("own_problem", **pictures, levels=[0, 255], blur_size=1, folder="models")
    assert pair.error(np.load("out/left.png.disparity.npy")) < 0.2
    assert sg.read_image("out/left.png.disparity.png").shape == pair.images["left"].shape
    restored = sg.read_image("out/noisy.png.restored.png", as_float=True) * 65535 / 16
    assert np.abs(restored - np.where(DISC, 200, 50)).mean() < 3
    assert np.array_equal(sg.read_image("out/page.png.deblurred.png"), 255 * DISC)
    assert np.load("out/m.uai.labels.npy").tolist() == [1] and "evid" not in Path("out/batch.csv").read_text()
    assert [table.read_text() for table in Path("out/sgga-backup").glob("batch.*.csv")] == [earlier_batch]


def test_own_strokes_scores_and_volumes_give_labels_and_pictures():
    rng, painting = np.random.default_rng(0), np.full_like(PHOTO, 255)
    painting[3, 5:70], painting[30, 35:45] = (0, 200, 0), (0, 0, 0)
    Image.fromarray(PHOTO).save("photo.jpg", quality=95)
    Image.fromarray(painting).save("strokes.png")
    np.save("logits.npy", rng.normal([[2 * ~DISC, 2 * DISC]]).astype(np.float16))
    tifffile.imwrite("scan.tif", rng.normal(1000 + 300 * np.stack([DISC] * 6), 100).astype(np.uint16))
    files = {"photo": "photo.jpg", "strokes": "strokes.png", "scores": "logits.npy", "volume": "scan.tif"}
    run("own_regions", **files, background="green", colours=2, classes=2, spacing=[0.003, 0.001, 0.001])
    with Image.open("out/photo.jpg.cutout.png") as cutout:
        found = [np.asarray(cutout)[..., 3] > 0, sg.read_image("out/photo.jpg.segments.png")[..., 0] > 128]
    found += [np.load("out/logits.npy.labels.npy"), np.load("out/scan.tif.classes.npy")]
    assert [(labels == DISC).mean() > 0.98 for labels in found] == [True] * 4
    assert tifffile.imread("out/scan.tif.classes.tif").shape == (6, *PHOTO.shape)


def painted(subject, behind):
    """Strokes in two colours, on the disc and above it."""
    painting = np.full_like(PHOTO, 255)
    painting[29:32, 35:45] = subject
    painting[2:5, 5:70] = behind
    return painting


def opaque_parts(pad):
    labels = sg.photographs.cut_out(PHOTO, pad.strokes)
    return {name: cutout[..., 3] > 0 for name, cutout in pad.cutouts(PHOTO / 255, labels).items()}


def test_the_background_pens_region_is_dropped_though_the_object_holds_the_border():
    pad = Sketchpad(PHOTO, lines=[(0, [(0.45, 0.5), (0.55, 0.5)]), (1, [(0.1, 0.1), (0.9, 0.1)])])
    assert np.array_equal(opaque_parts(pad)["cutout"], ~DISC)


@pytest.mark.parametrize(
    ("strokes", "subject", "behind"),
    [
        (painted((237, 28, 36), (34, 177, 76)), "red", "green"),
        (painted((0, 255, 0), (0, 0, 255)), "green", "blue"),
        (painted(1, 4)[..., 0] % 255, "1", "4"),
    ],
)
def test_painted_strokes_get_their_pens_from_the_reader(strokes, subject, behind):
    unanswered = opaque_parts(Sketchpad(PHOTO, strokes))
    assert set(unanswered) == {f"cutout-{subject}", f"cutout-{behind}"}
    assert np.array_equal(unanswered[f"cutout-{subject}"], DISC)

    pad = Sketchpad(PHOTO, strokes, background=behind)
    assert np.array_equal(opaque_parts(pad)["cutout"], DISC)
    pad.lines.append((1, [(0.1, 0.9), (0.9, 0.9)]))
    assert pad.strokes[54, 40] == pad.strokes[30, 40] == 1 and pad.strokes[3, 40] == 0
    with pytest.raises(ValueError, match=f"background is 'mauve', but must be one of .*{behind}"):
        Sketchpad(PHOTO, strokes, background="mauve")


def test_saved_strokes_are_found_by_name_and_keep_their_pens(tmp_path):
    strokes = np.full(DISC.shape, -1)
    for pen in range(4):
        strokes[10 * pen + 5 : 10 * pen + 8, 10:70] = pen
    desk = Desk(Output(tmp_path / "out"))
    desk.save("dog.jpg", "strokes", strokes.astype(np.int8), coloured(strokes))
    for saved in (desk.array("dog.jpg.strokes.npy"), desk.find("dog.jpg.strokes.png")):
        pad = Sketchpad(PHOTO, saved)
        assert pad.painting.has_background and np.array_equal(pad.strokes, strokes)


def test_inputs_of_one_name_keep_their_own_results(tmp_path):
    out = Output(tmp_path / "out")
    for number, folder in enumerate("abab"):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "IMG_1.jpg").touch()
        desk = Desk(out)
        desk.find(f"{folder}/IMG_1.jpg")
        desk.save(f"{folder}/IMG_1.jpg", "cutout", np.array(number))
        desk.find(folder)
        desk.save("IMG_1.jpg", "labels", np.array(number))  # as a batch names it
        experiment = Experiment(out, "segmentation", "IMG_1", "", settings={"image": f"{folder}/IMG_1.jpg"})
        assert experiment.out.folder == out.folder / {"a": "own", "b": "own/2"}[folder]
    saved = {path.stem: np.load(path).item() for path in out.folder.glob("*.npy")}
    assert saved == {
        "IMG_1.jpg.cutout": 2,
        "IMG_1.jpg.labels": 2,
        "IMG_1.jpg.2.cutout": 3,
        "IMG_1.jpg.2.labels": 3,
    }


def test_the_thesis_notebooks_find_an_upload_at_the_top_of_the_clone(tmp_path, monkeypatch):
    Image.fromarray(PHOTO).save("photo.png")
    Image.fromarray(~DISC).save("mask.png")
    Path("notebooks/thesis").mkdir(parents=True)
    monkeypatch.chdir("notebooks/thesis")
    assert own.stereo("photo.png", "photo.png").mrf.shape == DISC.shape
    assert np.array_equal(own.restoration("photo.png", "mask.png").images["mask"] == 0, DISC)
    assert own.picture_files("photo.png") == {"photo": tmp_path / "photo.png"}


@pytest.mark.parametrize(("gain", "offset"), [(1 / 40, -3), (16, 0), (10, -3000)])
def test_measurements_beyond_black_and_white_are_not_clipped(tmp_path, gain, offset):
    values = gain * PHOTO[..., 0].astype(np.float32) + offset
    tifffile.imwrite("scan.tif", values)
    for picture in (
        own.restoration("scan.tif").images["observed"],
        Desk(Output(tmp_path)).picture("scan.tif"),
    ):
        assert np.corrcoef(picture.ravel(), values.ravel())[0, 1] > 0.9999
    assert np.ptp(Sketchpad(values).small[0]) > 0.05  # the background's noise still shows


def test_a_parameter_that_would_be_ignored_is_refused():
    declared = "out_dir = None\nnoisy = None  # a path\nmask = None"
    with pytest.raises(ValueError, match="no parameter 'nosy'; it has out_dir, noisy, mask"):
        check_parameters({"In": ["", declared, '# Parameters\nnosy = "a.png"\n']})
    with pytest.raises(ValueError, match="mask is given, but has no effect without noisy"):
        check_parameters({"mask": "a.png", "noisy": None}, mask="noisy")


def test_a_missing_file_says_where_it_was_sought(tmp_path):
    with pytest.raises(FileNotFoundError) as refusal:
        Desk(Output(tmp_path)).find("absent.jpg")
    assert all(str(folder / "absent.jpg") in str(refusal.value) for folder in (tmp_path, tmp_path.parent))


def test_stop_ends_the_cell_before_it_can_save(tmp_path):
    def stopped(mrf, labels, rng):
        yield labels
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Desk(Output(tmp_path), stopped).solve(sg.MRF.grid(PHOTO, sg.potts(3)))

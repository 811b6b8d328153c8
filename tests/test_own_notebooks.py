"""The notebooks for a reader's own files, from a shell. test_browser.py draws on one in JupyterLab."""

from pathlib import Path

import numpy as np
import papermill
import pytest
import tifffile
from PIL import Image

import sgga_core as sg
from sgga_core import resources
from sgga_core.lab import Output, standins
from sgga_core.lab.desk import Desk, check_parameters

DISC = np.hypot(*np.mgrid[-30:30, -40:40]) < 18
PHOTO = (
    np.random.default_rng(0)
    .normal(np.where(DISC[..., None], (200, 60, 40), (50, 90, 160)), 10)
    .astype(np.uint8)
)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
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
    run("own_problem", **pictures, levels=[0, 255], blur_size=1, folder="models")
    assert pair.error(np.load("out/left.png.disparity.npy")) < 0.2
    assert sg.read_image("out/left.png.disparity.png").shape == pair.images["left"].shape
    restored = sg.read_image("out/noisy.png.restored.png", as_float=True) * 65535 / 16
    assert np.abs(restored - np.where(DISC, 200, 50)).mean() < 3
    assert np.array_equal(sg.read_image("out/page.png.deblurred.png"), 255 * DISC)
    assert np.load("out/m.uai.labels.npy").tolist() == [1] and "evid" not in Path("out/batch.csv").read_text()


def test_own_strokes_scores_and_volumes_give_labels_and_pictures():
    rng, painting = np.random.default_rng(0), np.full_like(PHOTO, 255)
    painting[3, 5:70], painting[30, 35:45] = (0, 200, 0), (0, 0, 0)
    Image.fromarray(PHOTO).save("photo.jpg", quality=95)
    Image.fromarray(painting).save("strokes.png")
    np.save("logits.npy", rng.normal([[2 * ~DISC, 2 * DISC]]).astype(np.float16))
    tifffile.imwrite("scan.tif", rng.normal(1000 + 300 * np.stack([DISC] * 6), 100).astype(np.uint16))
    files = {"photo": "photo.jpg", "strokes": "strokes.png", "scores": "logits.npy", "volume": "scan.tif"}
    run("own_regions", **files, colours=2, classes=2, spacing=[0.003, 0.001, 0.001])
    with Image.open("out/photo.jpg.cutout.png") as cutout:
        found = [np.asarray(cutout)[..., 3] > 0, sg.read_image("out/photo.jpg.segments.png")[..., 0] > 128]
    found += [np.load("out/logits.npy.labels.npy"), np.load("out/scan.tif.classes.npy")]
    assert [(labels == DISC).mean() > 0.98 for labels in found] == [True] * 4
    assert tifffile.imread("out/scan.tif.classes.tif").shape == (6, *PHOTO.shape)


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
